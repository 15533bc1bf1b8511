"""Label files with a community on each line: its members, perhaps after its name or number."""

from itertools import chain

import pyarrow.compute as pc

from gpufair.formats.advice import Doubt
from gpufair.formats.labels.labelling import Labelling, LabelRequest
from gpufair.formats.tables.cells import NUMBER, Cells, Rows, as_cells, matches, nth_cells, split_heads
from gpufair.formats.tables.headers import is_counter
from gpufair.formats.tables.names import as_names, show
from gpufair.formats.tables.table import Head
from gpufair.formats.tables.text import Text


def lists_communities(head: Head, request: LabelRequest) -> bool:
    """Tell lines of members from lines of a node and its labels, by which reading accounts for the graph's nodes."""
    heads = head.column(0)
    most = max(head.widths)
    n_by_heads = request.count_nodes(as_cells(heads))
    has_line_each = n_by_heads >= max(request.n_connected, 1) or (not head.is_whole and is_counter(heads))
    if has_line_each and min(head.widths) > 1:
        return False
    cells = list(filter(None, chain.from_iterable(head.rows)))
    n_by_all = request.count_nodes(as_cells(cells))
    if n_by_all == n_by_heads or _has_one_column_of_nodes(head, request):
        return False
    are_distinct = len(set(cells)) == len(cells)
    if (n_by_heads == 0 or are_distinct) and (most > 2 or n_by_all >= request.n_connected):
        return True
    if are_distinct and n_by_all == len(cells):
        raise Doubt(
            f"{head.where(0)} could be a node and its label, or a community of two.",
            request.remedy("it is a node and its label", format="table"),
            request.remedy("it is a community", format="communities"),
        )
    # Members repeat only where communities overlap, while labels repeat all the time.
    return most > 2 and n_by_all > (1.5 * n_by_heads if len(head.widths) > 1 else 0.7 * len(cells))


def _has_one_column_of_nodes(head: Head, request: LabelRequest) -> bool:
    """Tell whether this is a table with the nodes in a later column, and other things in all the rest."""
    if len(head.widths) > 1 or not 1 < max(head.widths) <= 20 or len(set(head.column(0))) == len(head.rows):
        return False
    return sum(request.count_nodes(as_cells(head.column(index))) > 0 for index in range(max(head.widths))) == 1


def read_communities(text: Text, head: Head, request: LabelRequest) -> Labelling:
    rows = text.rows(head.first_line)
    if all(row[1:2] and row[1].endswith(":") for row in head.rows):
        # Of "Community 3:", the number is enough of a name.
        rows = pc.list_slice(rows, 1)
    if _start_with_names(rows, head, request):
        names, members = split_heads(rows)
        labels = pc.utf8_rtrim(names, ":")
        form = "named-communities"
        note = f"Read each line of {text.name} as a community's name and its members."
    else:
        members = rows.flatten()
        labels = rows.value_parent_indices().filter(members.is_valid())
        members = members.drop_null()
        form = "communities"
        note = f"Read each line of {text.name} as a community."
    return Labelling(text.name, as_names(members), {"": labels}, form=form, may_overlap=True, notes=(note,))


def _start_with_names(rows: Rows, head: Head, request: LabelRequest) -> bool:
    """Tell whether the first cell of each line is the community's name or number, and no member."""
    heads = nth_cells(rows, 0)
    if request.layout == "named-communities":
        return True
    if heads.null_count or len(rows.flatten().drop_null()) == len(heads):
        return False
    as_names_first = request.remedy("each line starts with its community's name", format="named-communities")
    if request.count_nodes(heads) == 0:
        if matches(heads, NUMBER).all() and request.layout == "auto":
            raise Doubt(f"{head.where(0)}: {show(heads[0].as_py())} is no node of the graph.", as_names_first)
        return True
    if len(heads) < 2 or not is_counter(heads.to_pylist()):
        return False
    owners, members = split_heads(rows)
    # A first cell that recurs in its own line must be a name, since no line lists a member twice.
    if pc.any(pc.equal(owners, members)).as_py():
        return True
    if request.layout == "auto" and _all_recur(heads, members):
        raise Doubt(
            f"The lines of {head.name} start with {heads[0]}, {heads[1]} and so on: their numbers, or nodes.",
            as_names_first,
            request.remedy("these are members", format="communities"),
        )
    return False


def _all_recur(heads: Cells, members: Cells) -> bool:
    return bool(pc.all(pc.is_in(heads, members.drop_null())).as_py())
