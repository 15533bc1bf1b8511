"""Listing the edges of delimited text, a sheet or a frame."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufair.core import InputError
from gpufair.core.wording import counted
from gpufair.formats.advice import Doubt, Remedy
from gpufair.formats.graphs import slips
from gpufair.formats.graphs.columns import choose_ends, unnamed_weights
from gpufair.formats.graphs.layout import (
    AS_NEIGHBOURS,
    AS_SIF,
    could_list_neighbours,
    could_list_relations,
    find_ends,
    find_form,
    header_clues,
)
from gpufair.formats.graphs.listing import Listing, list_names, with_kind
from gpufair.formats.graphs.matrices import is_named_by_index, list_entries
from gpufair.formats.options import SEPARATORS, ReadOptions
from gpufair.formats.tables.cells import TEXT, Cells, first_missing, is_number, matches, nth_cells, split_heads
from gpufair.formats.tables.headers import find_head
from gpufair.formats.tables.names import show
from gpufair.formats.tables.table import Head, Table
from gpufair.formats.tables.text import Text

# KONECT's first line, or SNAP's.
_DIRECTION_COMMENT = r"(?im)^[%#]\s*((?P<arcs>asym|directed graph)|sym|undirected graph)\b"


def list_text(text: Text, options: ReadOptions, most_bytes: int | None = None) -> Listing:
    """List delimited text or, for a trial, as many of its first rows as fit in `most_bytes`."""
    head = find_head(text, header_clues(text, options), options.header)
    comments = "\n".join(" ".join(line.cells) for line in text.remarks[:5])
    if options.format == "auto" and re.search(r"(?m)^%\s*bip\b", comments):
        raise slips.two_kinds(text.name, "KONECT says that it is bipartite, and numbers each side from 1")
    may_have_header = head.header is None and options.header is None and options.format not in ("adjlist", "matrix")
    if may_have_header:
        slips.check_for_counts(text, head)
    form = find_form(head, options)
    is_shortened = most_bytes is not None and form != "matrix" and len(text.content) > most_bytes
    if is_shortened:
        text = replace(text, content=text.content[: text.content.rfind(b"\n", 0, most_bytes)])

    listing = _list_adjacency(text, head, options) if form == "adjlist" else _list_rows(text, head, form, options)
    if may_have_header and form == "edgelist" and options.format != "bipartite":
        slips.check_for_numbered_header(head, listing)
    if options.format == "auto" and form != "matrix":
        slips.check_ids(text, head, listing)
    if options.format == "auto" and form == "adjlist":
        slips.check_lines_connect(text.name, listing)
    if stated := re.search(_DIRECTION_COMMENT, comments):
        listing = replace(listing, is_arc=bool(stated["arcs"]))
    heeded = (*listing.heeded, "header")
    if text.sheet is None:
        heeded += ("separator",)
    return replace(
        listing,
        form=f"{listing.form} ({_describe(text, head, listing)})",
        heeded=heeded,
        is_shortened=is_shortened,
    )


def _describe(text: Text, head: Head, listing: Listing) -> str:
    separators = [f"{name}s" for name, mark in SEPARATORS.items() if mark == text.separator]
    settings = separators if text.sheet is None else [f"sheet {show(text.sheet)}"]
    if head.n_title_lines:
        settings.append(f"a title of {counted(head.n_title_lines, 'line')}")
    settings.append("a header" if head.header else "no header")
    ends = tuple(listing.taken[:2])
    is_plain = ends == (0, 1) and (head.header is None or find_ends(head.header))
    if "edgelist" in listing.heeded and not is_plain:
        first, second = (show(head.title(end) or end + 1) for end in ends)
        settings.append(f"one kind of node in columns {first} and {second}")
    return ", ".join(settings)


def _list_rows(text: Text, head: Head, form: str, options: ReadOptions) -> Listing:
    # A header may leave out the last columns.
    width = min(head.widths) if options.format == "auto" else max(head.widths)
    header = head.header and head.header + [""] * (width - len(head.header))
    table = text.table(replace(head, header=header))
    if form == "matrix":
        return list_entries(table, options)
    # Text separated by blanks cannot show an empty cell, so there a short row is how a writer leaves out a weight of 1.
    cannot_mark_gaps = text.separator == " " or (text.separator == "\t" and b"\t\n" not in text.content)
    return replace(list_edges(table, options, head), may_omit_ones=cannot_mark_gaps)


def list_table(table: Table, options: ReadOptions) -> Listing:
    """List a table whose own format says where its header and its columns are."""
    head = table.head()
    form = find_form(head, options)
    if form == "matrix" or (options.format == "bipartite" and not options.columns and is_named_by_index(table)):
        return list_entries(table, options)
    if form == "adjlist" and table.width > 1 and table.column(0).null_count == 0:
        heads, *others = (table.column(index).cast(TEXT) for index in range(table.width))
        sources = pa.concat_arrays([heads] * len(others))
        targets = pa.concat_arrays(others)
        ends = sources.filter(targets.is_valid()), targets.drop_null()
        return list_names("an adjacency list", *ends, heads, heeded=("adjlist",))
    return list_edges(table, options, head)


def list_edges(table: Table, options: ReadOptions, head: Head | None = None) -> Listing:
    """List a table with an edge in each row."""
    ends = choose_ends(table, options)
    cells = [_filled_end(table, index, head) for index in ends]
    is_bipartite = options.format == "bipartite"
    if is_bipartite:
        first, second = map(table.title, ends)
        kinds = (first, second) if table.header and first != second else ("left", "right")
        cells = [with_kind(kind, own) for kind, own in zip(kinds, cells, strict=True)]
    elif options.format == "auto" and table.header:
        slips.check_kinds(table, ends)
    weight_column, notes = unnamed_weights(table, ends) if options.weights is None else (None, ())
    direction_column = _find_direction(table)
    return list_names(
        "a bipartite edge list" if is_bipartite else "an edge list",
        *cells,
        values=_with_dicts_spread(table),
        is_arc=None if direction_column is None else matches(table.column(direction_column), "(?i)^directed"),
        taken=ends if direction_column is None else (*ends, direction_column),
        weight_column=weight_column,
        notes=notes,
        heeded=("columns", "bipartite" if is_bipartite else "edgelist"),
    )


def _filled_end(table: Table, index: int, head: Head | None) -> Cells:
    cells = table.column(index)
    if cells.null_count == 0:
        return cells
    remedies = []
    if head is not None and could_list_relations(head):
        remedies = [AS_SIF]
    elif head is not None and head.header is None and head.rows[0][1:] == [] and is_number(head.rows[0][0]):
        remedies = [Remedy({"header": True}, "it is the number of nodes")]
    elif head is not None and could_list_neighbours(head):
        is_plain = max(head.widths) <= 2
        remedies = [Remedy(AS_NEIGHBOURS.changes, "that is a node with no edge") if is_plain else AS_NEIGHBOURS]
    raise Doubt(f"{table.where(first_missing(cells))} has only one end of an edge.", *remedies)


def _list_adjacency(text: Text, head: Head, options: ReadOptions) -> Listing:
    rows = text.rows(head.first_line)
    heads = nth_cells(rows, 0)
    sources, targets = split_heads(rows)
    if heads.null_count:
        raise InputError(f"{head.where(first_missing(heads))} does not start with a node.")
    if matches(heads, ":$").all():
        heads = pc.utf8_rtrim(heads, ":")
        sources = pc.utf8_rtrim(sources, ":")
    elif options.format == "auto" and len(pc.unique(heads)) < len(heads):
        raise Doubt(f"{text.name} starts as an adjacency list, but a node heads several lines.", AS_NEIGHBOURS)
    return list_names("an adjacency list", sources, targets, heads, heeded=("adjlist",))


def _with_dicts_spread(table: Table) -> Table:
    """Give each key of the attribute dicts that networkx writes after each edge a column of its own."""
    if table.header or table.width != 3 or not matches(table.column(2)[:1], r"^\{.*\}$").all():
        return table
    dicts = table.column(2).cast(TEXT)
    keys = list(dict.fromkeys(re.findall(r"[{ ]'(\w+)':", " ".join(dicts.drop_null().unique()[:1000].to_pylist()))))
    # NumPy prints a number as np.float64(0.5).
    found = (pc.extract_regex(dicts, rf"[{{ ]'{key}': (?:np\.\w+\()?(?P<value>[^,)}}]*)") for key in keys)
    values = [pc.struct_field(one, 0) for one in found]
    return replace(table, header=["source", "target", *keys], columns=[*table.columns[:2], *values])


def _find_direction(table: Table) -> int | None:
    """Return the column in which Gephi says of each edge whether it is directed."""
    for index, name in enumerate(table.header or ()):
        if name.lower() == "type" and np.all(matches(table.column(index).unique(), "(?i)^(un)?directed$")):
            return index
    return None
