"""Listing the edges of delimited text, a sheet or a frame, as its layout says."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufair.core import InputError
from gpufair.core.wording import counted
from gpufair.formats.graphs.layout import Layout, decide_layout, find_ends, is_matrix
from gpufair.formats.graphs.listing import Listing, list_matrix, list_names
from gpufair.formats.options import SEPARATORS, ReadOptions
from gpufair.formats.tables.cells import (
    NOTHING,
    SPREADSHEET_ERROR,
    TEXT,
    Cells,
    as_cells,
    first_missing,
    is_number,
    matches,
    nth_cells,
    split_heads,
)
from gpufair.formats.tables.headers import Clues, find_head, is_counter
from gpufair.formats.tables.names import as_names, as_numbers, plain_integers, show
from gpufair.formats.tables.table import Head, Table, plain_word
from gpufair.formats.tables.text import Text

_ONE_END = (
    "has only one end of an edge. If the file is not cut short, check --separator, or pass --format adjlist for a "
    "node and its neighbours on each line."
)
# What a spreadsheet leaves of an id: an error, or a long number rounded as 1.23457E+11.
_LOST_ID = rf"{SPREADSHEET_ERROR}|^\d([.,]\d{{1,5}})?E\+[1-9]\d$"
# A number with thousands separators, or several numbers in one cell.
_BROKEN_NUMBER = r"^\d{1,3}([,. '\x{202f}]\d{3})+$|^\d+([\s,;:|]+\d+)+$"
# KONECT's first line, or SNAP's.
_DIRECTION_COMMENT = r"(?im)^[%#]\s*((?P<arcs>asym|directed graph)|sym|undirected graph)\b"


def list_text(text: Text, options: ReadOptions, is_sheet: bool) -> Listing:
    head = find_head(text, _clues(text, options), options.header)
    comments = "\n".join(" ".join(line.cells) for line in text.remarks[:5])
    if options.format == "auto" and re.search(r"(?m)^%\s*bip\b", comments):
        raise _two_kinds(text.name, "KONECT says that it is bipartite, and numbers each side from 1")
    if options.format == "auto" and head.header is None and options.header is None:
        _check_for_counts(text, head)
    layout = decide_layout(head, options)
    if layout.form == "adjlist":
        listing = _list_adjacency(text, head, options)
    else:
        # A header may leave out the last columns.
        width = min(head.widths) if options.format == "auto" else max(head.widths)
        header = head.header and head.header + [""] * (width - len(head.header))
        listing = list_table(text.table(replace(head, header=header)), options, layout)
    if options.format == "auto":
        _check_names(text, head, listing)
    if stated := re.search(_DIRECTION_COMMENT, comments):
        listing = replace(listing, is_arc=bool(stated["arcs"]))
    return replace(listing, form=f"{listing.form} ({_describe('' if is_sheet else text.separator, head, layout)})")


def _describe(separator: str, head: Head, layout: Layout) -> str:
    settings = [f"{name}s" for name, mark in SEPARATORS.items() if mark == separator]
    settings += [f"a title of {counted(head.n_title_lines, 'line')}"] if head.n_title_lines else []
    settings.append("a header" if head.header else "no header")
    if layout.form == "edgelist" and (layout.ends != (0, 1) or (head.header and not find_ends(head.header))):
        first, second = (show(head.title(end) or end + 1) for end in layout.ends)
        settings.append(f"one kind of node in columns {first} and {second}")
    return ", ".join(settings)


def list_table(table: Table, options: ReadOptions, layout: Layout | None = None) -> Listing:
    layout = layout or decide_layout(table.head(), options)
    if layout.form == "matrix":
        return _list_entries(table)
    if layout.form == "adjlist" and table.width > 1 and table.column(0).null_count == 0:
        heads, *others = (table.column(index).cast(TEXT) for index in range(table.width))
        sources, targets = pa.concat_arrays([heads] * len(others)), pa.concat_arrays(others)
        return list_names("an adjacency list", sources.filter(targets.is_valid()), targets.drop_null(), heads)
    ends = [table.filled(index, _ONE_END) for index in layout.ends]
    if layout.form == "bipartite":
        ends = _with_kinds(table, layout)
    elif options.format == "auto" and table.header:
        _check_kinds(table, layout)
    form = "a bipartite edge list" if layout.form == "bipartite" else "an edge list"
    facts = {"values": _with_dicts_spread(table), "taken": layout.ends, "weight_column": layout.weights}
    return list_names(form, *ends, is_arc=_stated_direction(table), **facts)


def _with_kinds(table: Table, layout: Layout) -> list[Cells]:
    """Return the two ends, with the name of its column before each id."""
    first, second = map(table.title, layout.ends)
    kinds = (first, second) if table.header and first != second else ("left", "right")
    ids = (as_names(table.column(index)).tolist() for index in layout.ends)
    return [as_cells([f"{kind} {name}" for name in own]) for kind, own in zip(kinds, ids, strict=True)]


def _clues(text: Text, options: ReadOptions) -> Clues:
    wanted = {str(column).casefold() for column in options.columns or () if not str(column).isdecimal()}
    rows = [line.cells for line in text.sample]
    # Where nodes are called user3 and user4, "user1,user2" is an edge.
    numbered = (cell for row in rows[:200] for cell in row[:2] if re.search(r"\D([03-9]|\d\d+)$", cell))
    stems = {cell.rstrip("0123456789") for cell in numbered}

    def is_usual(cells: list[str]) -> bool:
        if wanted and wanted <= {cell.casefold() for cell in cells}:
            return True
        if cells[0] == "":
            # Either a header over an index, in which pandas numbers unnamed columns, or an edge that lacks an end.
            over_index = ["0", "1"], [row[0] for row in rows[1:3]]
            return len(cells) > 2 and (not is_number(cells[1]) or cells[1:3] in over_index)
        if any(map(is_number, cells[:3])):
            below = Head(text.name, None, rows[1:], True, str)
            return is_counter(cells) and below.widths == {len(cells)} == {len(rows) - 1} and is_matrix(below)
        if ends := find_ends(cells):
            source = cells[ends[0]]
            # Where nodes are letters, u and v may well be two of them.
            is_letter = len(source) == 1 and ends != (0, 1) and not is_number(rows[-1][0])
            return not (is_letter or (source.endswith("1") and source[:-1] in stems))
        return len(cells) > 1 and re.match("neighbo|adjacen", plain_word(cells[1])) is not None

    # In an adjacency list, a row that shares no name with the rest is a component.
    return Clues(is_usual, is_likely=lambda _: False if options.format == "adjlist" else None)


def _list_adjacency(text: Text, head: Head, options: ReadOptions) -> Listing:
    rows = text.rows(head.first_line)
    heads, (sources, targets) = nth_cells(rows, 0), split_heads(rows)
    if heads.null_count:
        raise InputError(f"{head.where(first_missing(heads))} does not start with a node.")
    if matches(heads, ":$").all():
        heads, sources = pc.utf8_rtrim(heads, ":"), pc.utf8_rtrim(sources, ":")
    elif options.format == "auto" and len(pc.unique(heads)) < len(heads):
        raise InputError(f"{text.name} starts as an adjacency list, but a node heads several lines. Pass --format.")
    return list_names("an adjacency list", sources, targets, heads)


def _list_entries(table: Table) -> Listing:
    first = int(table.header is not None and table.width == table.n_rows + 1)
    if table.width - first != table.n_rows:
        raise InputError(
            f"{table.name} is a {table.n_rows:,} × {table.width:,} matrix, but an adjacency matrix is square. "
            "For two kinds of node, list the edges and pass --format bipartite. If each row is an edge, pass --columns."
        )
    ids = None if table.header is None else as_cells(table.header[first : table.width])
    if ids is not None and (first or table.n_index_columns):
        row_names = table.column(0 if first else -1).cast(TEXT).to_pylist()
        if row_names != ids.to_pylist() and not is_counter(row_names):
            raise InputError(f"{table.name} is a matrix whose rows and columns differ in their names or order.")
    columns = [table.column(index) for index in range(first, table.width)]
    entries = [as_numbers(cells.fill_null(pa.scalar(0).cast(cells.type)), table.where) for cells in columns]
    return list_matrix(table.name, "an adjacency matrix", np.stack(entries, axis=1), ids)


def _with_dicts_spread(table: Table) -> Table:
    """Give each key of networkx's dicts a column."""
    if table.header or table.width != 3 or not matches(table.column(2)[:1], r"^\{.*\}$").all():
        return table
    dicts = table.column(2).cast(TEXT)
    keys = list(dict.fromkeys(re.findall(r"[{ ]'(\w+)':", " ".join(dicts.drop_null().unique()[:1000].to_pylist()))))
    # NumPy prints a number as np.float64(0.5).
    found = (pc.extract_regex(dicts, rf"[{{ ]'{key}': (?:np\.\w+\()?(?P<value>[^,)}}]*)") for key in keys)
    values = [pc.struct_field(one, 0) for one in found]
    return replace(table, header=["source", "target", *keys], columns=[*table.columns[:2], *values])


def _stated_direction(table: Table) -> np.ndarray | None:
    """Read the column in which Gephi says of each edge whether it is directed."""
    for index, name in enumerate(table.header or ()):
        if name.lower() == "type" and matches(table.column(index).unique(), "(?i)^(un)?directed$").all():
            return matches(table.column(index), "(?i)^directed")
    return None


def _check_kinds(table: Table, layout: Layout) -> None:
    """Refuse to merge the nodes of two columns with unlike names that are each numbered from the start."""
    titles = [table.title(index) for index in layout.ends]
    if find_ends(titles) or len({re.sub(r"\d+|_[ab]$", "", title.casefold()) for title in titles}) == 1:
        return
    left, right = (plain_integers(table.column(index)) for index in layout.ends)
    if left is None or right is None or len(left) == 0 or not 0 <= left.min() == right.min() <= 1:
        return
    are_whole = all(len(pc.unique(side)) == np.ptp(side) + 1 for side in (left, right))
    if (left == right).any() or (are_whole and left.max() != right.max()):
        raise _two_kinds(table.name, f"{show(titles[0])} and {show(titles[1])} are both numbered from {left.min()}")


def _two_kinds(name: str, reason: str) -> InputError:
    return InputError(
        f"{name}: {reason}, so one number may name two nodes. Pass --format bipartite to keep the two kinds apart, "
        "or --format edgelist if a number is the same node in both columns."
    )


def _check_names(text: Text, head: Head, listing: Listing) -> None:
    """Refuse ids that are more likely a slip than a name."""
    ids = np.asarray(next(iter(listing.namings.values())))
    if ids.dtype != object and not (ids[-1] >= 10**11 and b"E+" in text.content):
        return
    cells = as_cells(ids)
    is_whole = matches(cells, r"^-?\d+(\.0+)?$")
    odd = ids[~is_whole & ~matches(cells, NOTHING)]
    are_few = len(odd) <= min(4, is_whole.sum() / 2.5 - 1)
    are_broken = is_whole.any() and (is_whole | matches(cells, _BROKEN_NUMBER)).all()
    slips = set(odd if are_few or are_broken else ())
    is_suspect = slips or ids.dtype != object or matches(cells, _LOST_ID).any()
    for number, row in text.lines(head.first_line) if is_suspect else ():
        for cell in row[: max(listing.taken, default=len(row)) + 1]:
            if cell in slips or re.match(_LOST_ID, cell):
                raise InputError(
                    f"{text.name}, line {number}: {show(cell)} is unlike the other ids. It may be a total, have a "
                    "thousands separator, or be what a spreadsheet left of an id. Mend it or, if the id is right, "
                    f"pass --format {'edgelist' if listing.taken else 'adjlist'}."
                )


def _check_for_counts(text: Text, head: Head) -> None:
    """Refuse to take a first line that counts the nodes and edges below it for an edge."""
    first, *rows = head.rows
    if len(rows) < 3 or not re.fullmatch(r"\d{1,18}( \d{1,18}){1,2}", " ".join(first)) or len(first) < 2:
        return
    n_nodes, n_edges = int(first[0]), int(first[-1] if first[0] == first[1] else first[1])
    if not all(cell.isdecimal() and int(cell[:20]) <= n_nodes for row in rows for cell in row[:2]):
        return
    n_rows = len(rows) if head.is_whole else text.content.rstrip().count(b"\n") + 1 - head.first_line
    is_metis = n_rows <= n_nodes and (2 * n_edges == sum(map(len, rows)) if head.is_whole else len(head.widths) > 2)
    if is_metis or (n_edges == n_rows and len(set(map(len, rows))) == 1):
        raise InputError(
            f"{head.where(0)} could be the counts of nodes and edges. Pass --no-header if it is data, --header if an "
            "edge list follows it, or --format metis if each line lists a node's neighbours."
        )
