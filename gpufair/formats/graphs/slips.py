"""Checks that a table which was read as edges holds nothing else: no counts, no header, no slips among its ids."""

import re
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from gpufair.formats.advice import Doubt, Remedy
from gpufair.formats.graphs.layout import AS_NEIGHBOURS, find_ends
from gpufair.formats.graphs.listing import Listing
from gpufair.formats.tables.cells import NOTHING, SPREADSHEET_ERROR, TEXT, Cells, as_cells, as_mask, matches
from gpufair.formats.tables.headers import header_or_data, is_counter
from gpufair.formats.tables.names import plain_integers, show
from gpufair.formats.tables.table import SAMPLED_ROWS, Head, Table, repeats_header
from gpufair.formats.tables.text import Text

# What a spreadsheet leaves of an id: an error, or a long number rounded as 1.23457E+11.
_LOST_ID = rf"{SPREADSHEET_ERROR}|^\d([.,]\d{{1,5}})?E\+[1-9]\d$"
# A number with thousands separators, or several numbers in one cell.
_BROKEN_NUMBER = r"^\d{1,3}([,. '\x{202f}]\d{3})+$|^\d+([\s,;:|]+\d+)+$"
# Brackets, arrows and the like, which are some format's syntax.
_SYNTAX = r"^[[:punct:]]+$"
_TITLES = [spelling(title) for title in ("id", "node", "name", "source") for spelling in (str, str.title, str.upper)]


def check_for_counts(text: Text, head: Head) -> None:
    """Refuse to take a first line that counts the nodes and edges below it for an edge."""
    first, *rows = head.rows
    if len(rows) < 3 or len(first) < 2 or not re.fullmatch(r"\d{1,18}( \d{1,18}){1,2}", " ".join(first)):
        return
    if not all(re.fullmatch(r"\d{1,18}", cell) for row in rows for cell in row[:2]):
        return
    counts = list(map(int, first))
    highest = [max((int(cell) for row in rows for cell in row[end : end + 1]), default=0) for end in (0, 1)]
    # Nodes and edges, and perhaps METIS's code of 0s and 1s. Or else rows, columns and entries, as in Matrix Market.
    has_counts = max(highest) <= counts[0] and re.fullmatch("[01]*", "".join(first[2:])) is not None
    has_sizes = len(counts) == 3 and highest[0] <= counts[0] and highest[1] <= counts[1]
    if not (has_counts or has_sizes):
        return
    n_rows = len(rows) if head.is_whole else text.content.rstrip().count(b"\n") + 1 - head.first_line
    has_row_count = (has_counts and counts[1] == n_rows) or (has_sizes and counts[2] == n_rows)
    counts_the_rows = has_row_count and len(set(map(len, rows))) == 1
    # METIS lists each edge from both ends, on a line for each node.
    lists_both_ends = 2 * counts[1] == sum(map(len, rows)) if head.is_whole else len(head.widths) > 2
    is_metis = has_counts and n_rows <= counts[0] and lists_both_ends
    if is_metis or counts_the_rows:
        remedies = []
        if is_metis:
            remedies.append(Remedy({"format": "metis"}, "each further line lists a node's neighbours"))
        if counts_the_rows:
            remedies.append(Remedy({"header": True}, "a list of edges follows it"))
        remedies.append(Remedy({"header": False}, "it is an edge"))
        raise Doubt(f"{head.where(0)} could be the counts of nodes and edges.", *remedies)


def check_for_numbered_header(head: Head, listing: Listing) -> None:
    """Refuse to take the header 0,1 that pandas writes for an edge, where the other ids do not go on from there."""
    first = head.rows[0]
    if first[0] != "0" or len(first) < 2 or not is_counter(first) or len(listing.ends) < 2:
        return
    ids = np.asarray(listing.namings["id"])
    if not np.isin(ids[:100].astype(str), "2").any() and not np.isin(listing.ends[1:].T, listing.ends[0]).any():
        raise header_or_data(f"{head.where(0)}: 0 and 1 occur in no other row, so they could be a header or an edge.")


def check_ids(text: Text, head: Head, listing: Listing) -> None:
    """Refuse ids that are more likely a slip than a name."""
    ids = np.asarray(listing.namings["id"])
    could_be_rounded = ids.dtype != object and ids[-1] >= 10**11 and b"E+" in text.content
    if ids.dtype != object and not could_be_rounded:
        return
    cells = as_cells(ids).cast(TEXT)
    _refuse_lists(text.name, cells)
    _refuse_second_table(text, head, cells)
    is_whole = matches(cells, r"^-?\d+(\.0+)?$")
    odd = ids[~is_whole & ~matches(cells, NOTHING)]
    are_few = len(odd) <= min(4, is_whole.sum() / 2.5 - 1)
    are_broken = is_whole.any() and (is_whole | matches(cells, _BROKEN_NUMBER)).all()
    # Among words, a mark may be a node, as in a network of a text's tokens.
    is_syntax = matches(cells, _SYNTAX) if is_whole.mean() > 0.25 else np.zeros(len(ids), bool)
    slips = set(odd if are_few or are_broken else ids[is_syntax])
    if not (slips or could_be_rounded or matches(cells, _LOST_ID).any()):
        return
    form = "edgelist" if listing.taken else "adjlist"
    for number, row in text.lines(head.first_line):
        for cell in [row[index] for index in listing.taken if index < len(row)] or row:
            if cell in slips or re.match(_LOST_ID, cell):
                raise Doubt(
                    f"{text.name}, line {number}: {show(cell)} is unlike the other ids. It may be a total, have a "
                    "thousands separator, or be what a spreadsheet left of an id.",
                    *([] if is_syntax.any() else [Remedy({"format": form}, "it is an id after all")]),
                )


def _refuse_lists(name: str, ids: Cells) -> None:
    """Refuse ids of which many are made of other ids: several neighbours in one cell, or a neighbour and a weight."""
    some = ids.take(np.linspace(0, len(ids) - 1, min(len(ids), SAMPLED_ROWS), dtype=np.intp))
    joined = some.filter(matches(some, r"[,;|]|:[\d.]+$"))
    if len(joined) < max(2, len(some) / 5):
        return
    bare = pc.replace_substring_regex(joined, r":[\d.]+$|^[\[{]|[\]}]$|'", "")
    listed_ids = pc.utf8_trim_whitespace(pc.split_pattern_regex(bare, "[,;|]").flatten())
    if as_mask(pc.is_in(listed_ids, ids)).mean() > 0.5:
        raise Doubt(f"{name} has cells such as {show(joined[0].as_py())}, which hold more than one node's id.")


def _refuse_second_table(text: Text, head: Head, ids: Cells) -> None:
    """Refuse a row of column titles after a gap among the edges, as where a table of nodes follows them."""
    if not pc.any(pc.is_in(ids, as_cells(_TITLES))).as_py():
        return
    for above, line in pairwise(text.lines(head.first_line)):
        if line.number > above.number + 1 and line.cells[0] in _TITLES and not repeats_header(line.cells, head.header):
            raise Doubt(f"{text.name}, line {line.number}: a second table starts here, with {show(line.cells[0])}.")


def check_lines_connect(name: str, listing: Listing) -> None:
    """Refuse an adjacency list in which no name stands twice. Nothing then says that the first name is special."""
    n_heads = len(listing.namings["id"]) - len(listing.ends)
    if n_heads < 2 or len(listing.ends) <= n_heads:
        return
    heads, neighbours = listing.ends.T
    if len(np.unique(heads)) == n_heads and len(np.unique(neighbours)) == len(neighbours):
        raise Doubt(f"No two lines of {name} share a name, as in a list of communities.", AS_NEIGHBOURS)


def check_kinds(table: Table, ends: tuple[int, int]) -> None:
    """Refuse to merge the nodes of two columns with unlike names that are each numbered from the start."""
    titles = [table.title(index) for index in ends]
    if find_ends(titles) or len({re.sub(r"\d+|_[ab]$", "", title.casefold()) for title in titles}) == 1:
        return
    left, right = (plain_integers(table.column(index)) for index in ends)
    if left is None or right is None or len(left) == 0 or not 0 <= left.min() == right.min() <= 1:
        return
    have_no_gaps = all(len(pc.unique(side)) == np.ptp(side) + 1 for side in (left, right))
    if (left == right).any() or (have_no_gaps and left.max() != right.max()):
        raise two_kinds(table.name, f"{show(titles[0])} and {show(titles[1])} are both numbered from {left.min()}")


def two_kinds(name: str, reason: str) -> Doubt:
    return Doubt(
        f"{name}: {reason}, so one number may name two nodes.",
        Remedy({"format": "bipartite"}, "the columns hold two kinds of node"),
        Remedy({"format": "edgelist"}, "a number is the same node in both"),
    )
