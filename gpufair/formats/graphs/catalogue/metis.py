"""METIS: a line of counts, then line i lists the neighbours of node i, from 1. A blank line is an isolated node."""

import re

import numpy as np

from gpufair.formats.advice import Doubt, Remedy
from gpufair.formats.graphs.listing import Format, Listing, check_declared, edge_values
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.cells import Rows
from gpufair.formats.tables.files import File
from gpufair.formats.tables.names import plain_integers
from gpufair.formats.tables.text import Line, Text

# The numbers of nodes and of edges, and perhaps a format code and the number of weights for each node.
_COUNTS = re.compile(r"(\d{1,30}) (\d{1,30})(?: ([01]{1,3})(?: (\d{1,6}))?)?")


def _read(file: File, options: ReadOptions) -> Listing:
    name = file.name
    text = Text(file.name, file.utf8)
    first, counts = next(text.lines(), Line(0, []))
    rows = text.rows(first + 1)
    values = plain_integers(rows.flatten())
    owners = rows.value_parent_indices().to_numpy()
    if values is None or not (stated := _COUNTS.fullmatch(" ".join(counts))):
        raise _not_metis(f"{name} is not METIS, which has only whole numbers and starts with counts.", rows)
    n_nodes = int(stated[1])
    n_edges = int(stated[2])
    code = int(stated[3] or 0)
    n_weights = int(stated[4] or 1)
    check_declared(name, n_nodes, n_edges, len(file.utf8))

    marks = [line.lstrip()[:1] for line in file.utf8.decode().split("\n")[first:]]
    nodes = np.flatnonzero([bool(mark) for mark in marks if mark not in ("%", "#")])
    # The digits of the code say whether there are node sizes, node weights and edge weights.
    place = np.arange(len(owners)) - np.searchsorted(owners, owners) - code // 100 - code // 10 % 10 * n_weights
    neighbours = np.flatnonzero((place >= 0) & (place % (1 + code % 10) == 0))
    ends = np.stack([nodes[owners[neighbours]], values[neighbours] - 1], axis=1)
    if ((ends < 0) | (ends >= n_nodes)).any():
        raise _not_metis(f"{name}: as METIS, its first line allows only nodes 1 to {n_nodes:,}.", rows)
    forward, backward = ends[:, 0] << 32 | ends[:, 1], ends[:, 1] << 32 | ends[:, 0]
    is_first = ends[:, 0] <= ends[:, 1]
    is_whole = n_edges in (is_first.sum(), len(ends) // 2) and (place >= 0).sum() == len(ends) * (1 + code % 10)
    if not is_whole or not np.array_equal(np.sort(forward), np.sort(backward)):
        raise _not_metis(
            f"{name} does not list each of {n_edges:,} edges from both ends, as METIS with its first line would. "
            "A line that is missing, or a blank one too many, has that effect.",
            rows,
        )
    weights = edge_values(name, {"weight": values[neighbours[is_first] + 1]} if code % 10 else {})
    return Listing("METIS", ends[is_first], {"id": np.arange(1, n_nodes + 1)}, {}, weights, False)


def _not_metis(cause: str, rows: Rows) -> Doubt:
    """Return the doubt about a file that is not METIS. Some programs give its ending to an ordinary edge list."""
    if rows.value_lengths().unique().to_pylist() in ([2], [3]):
        return Doubt(cause, Remedy({"format": "edgelist"}, "it is not METIS but an edge list"))
    return Doubt(cause)


FORMAT = Format("metis", None, (".graph", ".metis"), _read)
