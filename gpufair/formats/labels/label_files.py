"""Label files: a table, one label per line, one community per line, and the .clu of Infomap and of Pajek."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufair.core import InputError
from gpufair.formats.labels.label_tables import Labelling, LabelRequest, labelling_from_table, names_ids
from gpufair.formats.tables.cells import NUMBER, as_cells, is_number, matches, nth_cells, split_heads
from gpufair.formats.tables.containers import read_cells
from gpufair.formats.tables.files import Member, open_file
from gpufair.formats.tables.headers import Clues, find_head, is_counter
from gpufair.formats.tables.names import as_names, plain_integers, show
from gpufair.formats.tables.table import Head, Table, plain_word
from gpufair.formats.tables.text import Text

_LABEL_PARTS = {
    "truth": r"node|label|truth|communit|cmty",
    "groups": r"node|group|attribute",
    "predicted": r"node|label|predict|partition|\.clu$",
}
# The count above Pajek's partition, and the links between modules with which Infomap's .ftree goes on.
_NO_LABELS = re.compile(rb"(?m)^[ \t]*(?i:\*vertices) +\d.*|^\*Links(?s:.*)")
_HEADER_WORDS = (
    "name|user|person|student|member|author|character|gene|protein|"
    "label|community|cluster|module|block|partition|truth|class|group|category|type|club|department|team|party"
)


def read_label_file(path: Path, request: LabelRequest) -> Labelling:
    part = Member(request.sheet, f"--{request.role}-sheet", _LABEL_PARTS[request.role])
    file = open_file(path, part, request.encoding)
    is_marked = not file.is_binary and b"*" in file.utf8
    bare = replace(file, content=_NO_LABELS.sub(b"", file.utf8)) if is_marked else file
    cells = read_cells(bare, part, comments=request.comments)
    found = _read_text(cells, request, file.suffix) if isinstance(cells, Text) else labelling_from_table(cells, request)
    return replace(found, is_file=True, notes=found.notes + file.notes)


def _read_text(text: Text, request: LabelRequest, suffix: str) -> Labelling:
    head = find_head(text, _clues(request), request.header)
    if head.widths == {1} and not (head.title(1) or request.columns) and request.format in ("auto", "lines"):
        return _read_lines(text.table(head), request)
    if request.format == "communities":
        return _read_communities(text, head, request)
    # Where neither a header nor an option names a column, the first may not be ids.
    if head.header is None and request.id_column is None and not request.columns and request.format != "table":
        return _read_bare(text, head, request, suffix)
    return _read_table(_parse_table(text, head, request), request, suffix)


def _read_bare(text: Text, head: Head, request: LabelRequest, suffix: str) -> Labelling:
    if request.format == "auto" and _lists_communities(head, request):
        return _read_communities(text, head, request)
    if request.overlapping and max(head.widths) > 2 and (len(head.widths) > 1 or request.role == "truth"):
        ids, labels = split_heads(text.rows(head.first_line))
        note = f"Read each line of {text.name} as a node and its communities."
        return Labelling(text.name, as_names(ids), {"": labels}, notes=(note,))
    if batch := _read_batch(text, head, request.n_nodes):
        return batch
    table = _parse_table(text, head, request)
    if request.format == "auto":
        _check_ids(table, request)
    return _read_table(table, request, suffix)


def _read_batch(text: Text, head: Head, n_nodes: int) -> Labelling | None:
    """Read a partition on each line, as numpy.savetxt writes a batch, if the first column cannot be the ids."""
    if head.widths != {n_nodes} or len(set(head.column(0))) > n_nodes / 2:
        return None
    rows = text.rows(head.first_line)
    if len(rows) == n_nodes or len(rows.flatten()) != len(rows) * n_nodes:
        return None
    columns = {
        f"line {number}" if len(rows) > 1 else "": row.values for number, row in enumerate(rows, head.first_line)
    }
    return Labelling(text.name, None, columns, notes=(f"Read each line of {text.name} as a label for every node.",))


def _clues(request: LabelRequest) -> Clues:
    wanted = {str(name).casefold() for name in (*request.columns, request.id_column or 0) if not str(name).isdecimal()}

    def has_node(cells: list[str]) -> bool:
        return request.count_nodes(as_cells(cells)) > 0

    def is_usual(cells: list[str]) -> bool:
        # pandas writes nothing above its index.
        is_named = names_ids(cells) or bool(wanted & {cell.casefold() for cell in cells})
        return cells[0] == "" or (
            is_named and not is_number(cells[0]) and (names_ids(cells[:1]) or not has_node(cells[:1]))
        )

    def is_likely(cells: list[str]) -> bool | None:
        # Otherwise the row may be a node with no edge, which only a truth can add.
        return request.role != "truth" or any(re.search(_HEADER_WORDS, plain_word(cell)) for cell in cells) or None

    return Clues(is_usual, is_likely, has_node, f"{request.role}-")


def _parse_table(text: Text, head: Head, request: LabelRequest) -> Table:
    least, is_spaced = min(head.widths), text.separator == " "
    # The short rows of a saved table end in empty cells.
    is_ragged = len(head.widths) > 1 and (is_spaced or text.separator.encode() + b"\n" not in text.content + b"\n")
    for index, row in enumerate(head.rows):
        if head.header is None and len(row) > max(2, least) and is_ragged:
            raise InputError(
                f"{head.where(index)}: node {row[0]} has several labels. If communities overlap, pass --overlapping. "
                f"Quote labels that hold spaces; for a community per line, pass --{request.role}-format communities."
            )
        if head.header and is_spaced and 1 < len(row) < len(head.header):
            raise InputError(
                f"{head.where(index)} has fewer cells than the header, and spaces do not show which is missing. "
                "Write NA for no label, or separate the cells by commas."
            )
    return text.table(head)


def _check_ids(table: Table, request: LabelRequest) -> None:
    """Refuse a table with no header whose first column cannot be the ids."""
    if table.n_rows == request.n_nodes and len(pc.unique(table.column(0))) <= request.n_nodes / 2:
        raise InputError(
            f"{table.name} has a row for each node, but its first column repeats. Pass --id-column if the ids are in "
            f"another, or --{request.role}-format lines if there are none."
        )
    ids = plain_integers(table.column(0))
    if ids is not None and table.width == 2 and ids[0] == 0 and len(restarts := np.flatnonzero(np.diff(ids) != 1) + 1):
        n_first = restarts[0]
        n_second = np.append(restarts, len(ids))[1] - n_first
        if not ids[restarts].any() and n_second == len(pc.unique(table.column(1)[:n_first])):
            raise InputError(
                f"{table.name} holds several levels of communities, as Louvain's C++ program writes them. "
                "Save one level with its program hierarchy."
            )


def _read_table(table: Table, request: LabelRequest, suffix: str) -> Labelling:
    """Read any table. Of Infomap's .clu take the modules, and of its .tree the top modules."""
    words = [plain_word(name) for name in table.header or ()]
    if not (("flow" in words and {"module", "path"} & set(words)) or (suffix, words, table.width) == (".clu", [], 3)):
        return labelling_from_table(table, request)
    index = words.index("module" if "module" in words else "path") if words else 1
    labelling = labelling_from_table(table, replace(request, columns=request.columns or [index + 1]))
    modules = pc.replace_substring_regex(table.column(index).cast(pa.large_string()), ":.*", "")
    # Infomap knows the nodes of a Pajek file by their numbers.
    return replace(labelling, columns=labelling.columns if request.columns else {"": modules}, naming="number")


def _read_lines(table: Table, request: LabelRequest) -> Labelling:
    """Read one column, in which the number of labels shows best whether the first is a header."""
    cells, n_input_nodes = table.column(0), request.n_nodes + request.n_dropped
    title, first = table.header[0] if table.header else "", str(cells[0].as_py())
    if request.header is None and not title:
        has_extra_line = len(cells) - 1 in (request.n_nodes, n_input_nodes) and len(cells) != n_input_nodes
        if is_number(first) and has_extra_line:
            raise InputError(
                f"{table.name} has {len(cells):,} labels, but the graph has {request.n_nodes:,} nodes. If the first "
                f"line is a header, as pandas writes, pass --{request.role}-header."
            )
        is_lone_word = not is_number(first) and pc.index(cells[1:], first).as_py() < 0
        is_usual = re.fullmatch(f"({_HEADER_WORDS})s?", plain_word(first)) or matches(cells[1:100], NUMBER).all()
        if is_lone_word and (has_extra_line or is_usual):
            title, cells = first, cells[1:]
    if names_ids([title]) and request.count_nodes(cells) == len(cells):
        raise InputError(f"{table.name} has ids but no labels.")
    return Labelling(table.name, None, {title: cells})


def _lists_communities(head: Head, request: LabelRequest) -> bool:
    """Tell lines of members from lines of a node and its labels, by which reading accounts for the graph's nodes."""
    heads, most = head.column(0), max(head.widths)
    n_by_heads = request.count_nodes(as_cells(heads))
    has_line_each = n_by_heads >= max(request.n_connected, 1) or (not head.is_whole and is_counter(heads))
    if has_line_each and min(head.widths) > 1:
        return False
    cells = list(filter(None, chain.from_iterable(head.rows)))
    n_by_all = request.count_nodes(as_cells(cells))
    if n_by_all == n_by_heads:
        return False
    are_distinct = len(set(cells)) == len(cells)
    if (n_by_heads == 0 or are_distinct) and (most > 2 or n_by_all >= request.n_connected):
        return True
    if are_distinct and n_by_all == len(cells):
        raise InputError(
            f"{head.where(0)} could be a node and its label, or a community of two. "
            f"Pass --{request.role}-format table or --{request.role}-format communities."
        )
    # Members repeat only where communities overlap, while labels repeat all the time.
    return most > 2 and n_by_all > (1.5 * n_by_heads if len(head.widths) > 1 else 0.7 * len(cells))


def _read_communities(text: Text, head: Head, request: LabelRequest) -> Labelling:
    rows = text.rows(head.first_line)
    heads, members = nth_cells(rows, 0), rows.flatten()
    labels, members = rows.value_parent_indices().filter(members.is_valid()), members.drop_null()
    if heads.null_count == 0 and request.count_nodes(heads) == 0 and len(members) > len(heads):
        if matches(heads, NUMBER).all() and request.format == "auto":
            raise InputError(
                f"{head.where(0)}: {show(heads[0].as_py())} is no node of the graph. If each line starts with its "
                f"community's name, pass --{request.role}-format communities."
            )
        labels, members = split_heads(rows)
        labels = pc.utf8_rtrim(labels, ":")
    return Labelling(
        text.name,
        as_names(members),
        {"": labels},
        may_overlap=True,
        notes=(f"Read each line of {text.name} as a community.",),
    )
