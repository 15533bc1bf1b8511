"""Label files: a table, one label per line, one community per line, and what Infomap and Pajek write."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from gpufair.core import InputError
from gpufair.core.wording import counted
from gpufair.formats.advice import Doubt, idle_note
from gpufair.formats.labels.array_files import from_array_file
from gpufair.formats.labels.community_lines import lists_communities, read_communities
from gpufair.formats.labels.covers import OVERLAPPING, are_binary, join_columns
from gpufair.formats.labels.label_tables import id_remedies, labelling_from_table, names_ids
from gpufair.formats.labels.labelling import Labelling, LabelRequest
from gpufair.formats.tables.arrays import read_arrays
from gpufair.formats.tables.cells import (
    NOTHING,
    NUMBER,
    TEXT,
    Cells,
    as_cells,
    as_mask,
    is_number,
    matches,
    split_heads,
)
from gpufair.formats.tables.containers import read_cells
from gpufair.formats.tables.files import Member, open_file
from gpufair.formats.tables.headers import Clues, find_head
from gpufair.formats.tables.names import as_names, plain_integers
from gpufair.formats.tables.table import Head, Table, plain_word
from gpufair.formats.tables.text import Text

_LABEL_MEMBERS = {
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
_TREE_SUFFIXES = (".tree", ".ftree")
_UNQUOTED_NA = re.compile(rb"""(?<![\w"'])NA(?![\w"'])""")
# NA with an invisible mark, by which a cell that was quoted is still known after parsing.
_QUOTED_NA = "NA\u2060"


def read_label_file(path: Path, request: LabelRequest) -> list[Labelling]:
    wanted_member = Member(request.sheet, f"{request.role}_sheet", _LABEL_MEMBERS[request.role])
    file = open_file(path, wanted_member, request.encoding)
    has_parts = file.member is not None
    has_rows = False
    if (arrays := read_arrays(file)) is not None:
        found = from_array_file(file.name, arrays, request)
    else:
        is_marked = not file.is_binary and b"*" in file.utf8
        bare = replace(file, content=_NO_LABELS.sub(b"", file.utf8)) if is_marked else file
        cells = read_cells(bare, wanted_member, comments=request.comments)
        if isinstance(cells, Text):
            found = [_read_text_with_na(cells, request, file.suffix)]
            has_parts |= cells.sheet is not None
            has_rows = True
        else:
            found = [labelling_from_table(cells, request)]
    unheeded = {"sheet": None if has_parts else request.sheet, "header": None if has_rows else request.header}
    idle = {f"{request.role}_{name}": value for name, value in unheeded.items() if value is not None}
    return [replace(one, is_file=True).noting(*file.notes, *idle_note(idle, file.name)) for one in found]


def _read_text_with_na(text: Text, request: LabelRequest, suffix: str) -> Labelling:
    """Read text in which an unquoted NA is no label, as R writes it. Among groups it is unknown in any case."""
    # Looking for one byte is many times faster than for several.
    has_na = b"N" in text.content and b"NA" in text.content and _UNQUOTED_NA.search(text.content)
    if request.role == "groups" or not has_na:
        return _read_text(text, request, suffix)
    marked = text.content.replace(b'"NA"', f'"{_QUOTED_NA}"'.encode())
    found = _read_text(replace(text, content=marked), request, suffix)
    columns = dict(found.columns)
    n_among_words = 0
    for title, cells in found.columns.items():
        if cells.type != TEXT:
            continue
        is_na = as_mask(pc.equal(cells, "NA"))
        labels = pc.unique(cells).drop_null()
        if not (matches(labels, NUMBER) | matches(labels, NOTHING)).all():
            n_among_words += int(is_na.sum())
        # A workbook has no quotes, and leaves a cell empty for no label.
        cells = cells if text.sheet is not None else pc.if_else(is_na, None, cells)
        columns[title] = pc.replace_substring(cells, _QUOTED_NA, "NA")
    ids = (
        found.ids
        if found.ids is None or found.ids.dtype != object
        else np.where(found.ids == _QUOTED_NA, "NA", found.ids)
    )
    found = replace(found, ids=ids, columns=columns)
    if n_among_words and text.sheet is not None:
        return found.noting(f"{text.name}: NA is scored as a community. Empty its cells if it means no label.")
    if n_among_words:
        cells_with_na = counted(n_among_words, "cell")
        return found.noting(
            f'An unquoted NA, as in {cells_with_na} of {text.name}, is no label. Write "NA" if it is one.'
        )
    return found


def _read_text(text: Text, request: LabelRequest, suffix: str) -> Labelling:
    head = find_head(text, _clues(request), request.header)
    if head.widths == {1} and not (head.title(1) or request.columns) and request.layout in ("auto", "lines"):
        return _read_lines(text.table(head), request)
    if request.layout in ("communities", "named-communities"):
        return read_communities(text, head, request)
    # Where neither a header nor an option names a column, the first may not be ids.
    is_bare = head.header is None and request.id_column is None and not request.columns
    if is_bare and request.layout != "table" and not (suffix in _TREE_SUFFIXES and head.widths == {4}):
        return _read_bare(text, head, request, suffix)
    return _read_table(_parse_table(text, head, request), request, suffix)


def _read_bare(text: Text, head: Head, request: LabelRequest, suffix: str) -> Labelling:
    """Read rows of several cells under no header."""
    later_cells = set(chain.from_iterable(row[1:] for row in head.rows))
    could_be_matrix = len(head.widths) == 1 and all(re.fullmatch(r"[01](\.0*(e\+00)?)?", cell) for cell in later_cells)
    if request.layout == "auto" and not could_be_matrix and lists_communities(head, request):
        return read_communities(text, head, request)
    has_lists = max(head.widths) > 2 and (len(head.widths) > 1 or request.role == "truth")
    if request.overlapping and has_lists and not could_be_matrix:
        ids, labels = split_heads(text.rows(head.first_line))
        note = f"Read each line of {text.name} as a node and its communities."
        return Labelling(text.name, as_names(ids), {"": labels}, notes=(note,))
    if batch := _read_batch(text, head, request):
        return batch
    table = _parse_table(text, head, request)
    if request.layout in ("auto", "matrix") and _lacks_ids(table, request):
        return _read_without_ids(table, request)
    if request.layout == "auto":
        _refuse_louvain_levels(table)
    return _read_table(table, request, suffix)


def _read_batch(text: Text, head: Head, request: LabelRequest) -> Labelling | None:
    """Read a partition on each line, as numpy.savetxt writes a batch, if the first column cannot be the ids."""
    n_nodes = request.n_nodes
    if head.widths != {n_nodes} or len(set(head.column(0))) > n_nodes / 2:
        return None
    rows = text.rows(head.first_line)
    if len(rows) == n_nodes or len(rows.flatten()) != len(rows) * n_nodes:
        return None
    columns = {
        f"line {number}" if len(rows) > 1 else "": row.values for number, row in enumerate(rows, head.first_line)
    }
    batch = Labelling(text.name, None, columns, form="lines")
    return join_columns(batch, request) or batch.noting(f"Read each line of {text.name} as a label for every node.")


def _clues(request: LabelRequest) -> Clues:
    wanted = {str(name).casefold() for name in (*request.columns, request.id_column or 0) if not str(name).isdecimal()}

    def has_node(cells: list[str]) -> bool:
        return request.count_nodes(as_cells(cells)) > 0

    def has_header_word(cells: list[str]) -> bool:
        return any(re.search(_HEADER_WORDS, plain_word(cell)) for cell in cells)

    def is_usual(cells: list[str]) -> bool:
        # pandas writes nothing above its index.
        if cells[0] == "":
            return True
        is_named = names_ids(cells) or bool(wanted & {cell.casefold() for cell in cells})
        return is_named and not is_number(cells[0]) and (names_ids(cells[:1]) or not has_node(cells[:1]))

    def is_likely(cells: list[str]) -> bool | None:
        # In a truth, a first row with no header word may be a node with no edge, which a truth is allowed to add.
        return request.role != "truth" or has_header_word(cells) or None

    return Clues(is_usual, is_likely, has_node, f"{request.role}_header", is_commented=has_header_word)


def _parse_table(text: Text, head: Head, request: LabelRequest) -> Table:
    least = min(head.widths)
    is_spaced = text.separator == " "
    # The short rows of a saved table end in empty cells.
    is_ragged = len(head.widths) > 1 and (is_spaced or text.separator.encode() + b"\n" not in text.content + b"\n")
    for index, row in enumerate(head.rows):
        if head.header is None and len(row) > max(2, least) and is_ragged:
            # Words that follow each other are more likely one label with a space in it.
            are_words = is_spaced and not all(map(is_number, row[1:]))
            are_members = request.count_nodes(as_cells(row)) == len(row)
            hint = " Put quotes around a label that holds spaces." if are_words else ""
            remedies = [OVERLAPPING]
            if are_members:
                remedies.append(request.remedy("each line is a community", format="communities"))
            raise Doubt(f"{head.where(index)}: node {row[0]} has several labels.{hint}", *remedies)
        if head.header and is_spaced and 1 < len(row) < len(head.header):
            raise InputError(
                f"{head.where(index)} has fewer cells than the header, and spaces do not show which is missing. "
                "Write NA for no label, or separate the cells by commas."
            )
    return text.table(head)


def _lacks_ids(table: Table, request: LabelRequest) -> bool:
    return request.is_node_count(table.n_rows) and len(pc.unique(table.column(0))) <= table.n_rows / 2


def _read_without_ids(table: Table, request: LabelRequest) -> Labelling:
    """Read a table with no header whose first column repeats, if it is plainly a matrix of memberships."""
    columns = Labelling(table.name, None, {table.title(index): table.column(index) for index in range(table.width)})
    is_binary = are_binary(columns)
    if (is_binary or request.layout == "matrix") and (cover := join_columns(columns, request)):
        return cover
    remedies = list(id_remedies(table, 0, request))
    if is_binary:
        remedies.append(request.remedy("each column is a community, with 1 for a member", format="matrix"))
    remedies.append(request.remedy("the rows are in node order and each column is a partition", format="lines"))
    raise Doubt(
        f"{table.name} has a row for each node, but its first column repeats, so that cannot hold the ids.", *remedies
    )


def _refuse_louvain_levels(table: Table) -> None:
    """Refuse pairs whose ids start again from 0, and then number the communities of the pairs before."""
    ids = plain_integers(table.column(0))
    if ids is None or table.width != 2 or ids[0] != 0:
        return
    restarts = np.flatnonzero(np.diff(ids) != 1) + 1
    if len(restarts) == 0 or ids[restarts].any():
        return
    n_first = restarts[0]
    n_second = np.append(restarts, len(ids))[1] - n_first
    if n_second == len(pc.unique(table.column(1)[:n_first])):
        raise InputError(
            f"{table.name} holds several levels of communities, as Louvain's C++ program writes them. "
            "Save one level with its program hierarchy."
        )


def _read_table(table: Table, request: LabelRequest, suffix: str) -> Labelling:
    """Read any table. Of Infomap's .clu take the modules, and of its .tree the paths to them."""
    words = [plain_word(name) for name in table.header or ()]
    is_infomap = "flow" in words and bool({"module", "path"} & set(words))
    if not words and (suffix, table.width) == (".clu", 3):
        words = ["nodeid", "module", "flow"]
    elif not words and suffix in _TREE_SUFFIXES and table.width == 4:
        words = ["path", "flow", "name", "nodeid"]
        request = replace(request, id_column=request.id_column or 4)
    elif not is_infomap:
        return labelling_from_table(table, request)
    index = words.index("module" if "module" in words else "path")
    labelling = labelling_from_table(table, replace(request, columns=request.columns or [index + 1]))
    # Infomap knows the nodes of a Pajek file by their numbers.
    labelling = replace(labelling, naming="number")
    if request.columns:
        return labelling
    if "module" in words:
        return replace(labelling, columns={"": table.column(index)})
    # The last step of a path is the node's own rank in its module.
    paths = pc.replace_substring_regex(table.column(index).cast(TEXT), ":[^:]*$", "")
    return replace(labelling, columns={"": paths}, is_tree=True)


def _read_lines(table: Table, request: LabelRequest) -> Labelling:
    """Read one column, in which the number of labels shows best whether the first is a header."""
    cells = table.column(0)
    title = table.header[0] if table.header else ""
    first = str(cells[0].as_py())
    has_extra_line = request.is_node_count(len(cells) - 1) and not request.is_node_count(len(cells))
    may_have_header = request.header is None and not title
    remedies = []
    if may_have_header and is_number(first) and has_extra_line and (first == "0" or _stands_alone(cells)):
        remedies = [request.remedy("the first line is a header, as pandas writes one", header=True)]
    elif may_have_header and not is_number(first) and _stands_alone(cells):
        is_usual = re.fullmatch(f"({_HEADER_WORDS})s?", plain_word(first)) or matches(cells[1:100], NUMBER).all()
        if has_extra_line or is_usual:
            title = first
            cells = cells[1:]
    if names_ids([title]) and request.count_nodes(cells) == len(cells):
        raise InputError(f"{table.name} has ids but no labels.")
    return Labelling(table.name, None, {title: cells}, form="lines", other_readings=lambda: remedies)


def _stands_alone(cells: Cells) -> bool:
    """Tell whether no other cell repeats the first."""
    return bool(pc.index(cells[1:], cells[0]).as_py() < 0)
