"""Overlapping communities, from rows that name a node several times and from objects in node order."""

from typing import Any

import numpy as np
import pyarrow as pa

from gpufair.core import UNASSIGNED, Cover, InputError, Labels
from gpufair.formats.labels.label_tables import Labelling
from gpufair.formats.tables.cells import as_cells
from gpufair.formats.tables.names import Names


def as_cover(codes: Labels, names: Names, rows: Labels, n_nodes: int) -> Cover | None:
    """Return the cover that these rows give, or None if no node is in two communities."""
    is_present = (codes != UNASSIGNED) & (rows >= 0)
    if np.bincount(rows[is_present], minlength=1).max() < 2:
        return None
    cover = Cover.from_pairs(rows[is_present], codes[is_present], n_nodes, names)
    return cover if cover.overlaps else None


def from_cover(name: str, cover: Cover) -> Labelling:
    """Give each node a row for each of its communities, or an empty one."""
    repeats = np.maximum(cover.counts, 1)
    is_blank, numbers = np.repeat(cover.counts == 0, repeats), np.zeros(repeats.sum(), np.int64)
    numbers[~is_blank] = cover.communities
    cells = pa.array(numbers, mask=is_blank)
    cells = cells if cover.names is None else as_cells(cover.names).take(cells)
    return Labelling(name, None, {"": cells}, may_overlap=True, repeats=repeats)


def from_matrix(name: str, matrix: Any) -> Labelling:
    """Read a sparse matrix of nodes × communities."""
    entries = (matrix.get() if type(matrix).__module__.startswith("cupyx") else matrix).tocoo()
    if entries.ndim != 2 or not np.isin(entries.data, (0, 1)).all():
        raise InputError(
            f"{name} must be a matrix of nodes × communities that holds only 0 and 1. For degrees of membership, "
            "choose a threshold, as in matrix > 0.5."
        )
    is_member = entries.data != 0
    return from_cover(name, Cover.from_pairs(entries.row[is_member], entries.col[is_member], entries.shape[0]))
