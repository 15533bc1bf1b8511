"""A batch of labels as the lists that `labels/` holds.

A partition's list has a label for each node. A cover's starts likewise, with each node's first community, and goes on
with a node and a community for every further membership. It may end in pairs of −1, and has at least one pair.
A hierarchy's starts with its finest level, and goes on with −2 and then each of its other levels, coarsest first.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpufair.core import UNASSIGNED, Cover, Hierarchy, LabelBatch, Labels

_LEVELS_FOLLOW = -2


def cover_as_list(cover: Cover) -> Labels:
    is_further = np.diff(cover.nodes, prepend=-1) == 0
    further = np.column_stack([cover.nodes[is_further], cover.communities[is_further]]).ravel()
    return np.concatenate([cover.first, further if len(further) else [UNASSIGNED] * 2]).astype(np.int32)


def as_lists(batch: LabelBatch) -> pa.ListArray:
    """Return a list for each row of a batch that is on the host."""
    if not batch.is_plain:
        rows = [_as_list(batch, row) for row in range(len(batch))]
        lengths = np.array([len(row) for row in rows])
        values = np.concatenate(rows)
    else:
        lengths = np.full(len(batch), batch.n_nodes)
        values = batch.labels.reshape(-1)
    offsets = pa.array(np.append(0, lengths.cumsum()), pa.int32())
    return pa.ListArray.from_arrays(offsets, values.astype(np.int32, copy=False))


def _as_list(batch: LabelBatch, row: int) -> NDArray[Any]:
    if row in batch.covers:
        return cover_as_list(batch.covers[row])
    if row in batch.upper_levels:
        return np.concatenate([batch.labels[row], [_LEVELS_FOLLOW], batch.upper_levels[row].ravel()])
    return np.asarray(batch.labels[row])


def from_lists(lists: pa.ListArray, n_nodes: int) -> LabelBatch:
    """Return the batch that these lists hold, for a graph of this many nodes."""
    values = lists.flatten().to_numpy()
    lengths = lists.value_lengths().to_numpy()
    if (lengths == n_nodes).all():
        return LabelBatch(values.reshape(-1, n_nodes))
    rows = np.split(values, lengths.cumsum()[:-1])
    return LabelBatch.join([_from_list(row, n_nodes) for row in rows])


def _from_list(row: NDArray[Any], n_nodes: int) -> NDArray[Any] | Cover | Hierarchy:
    if len(row) == n_nodes:
        return row
    if row[n_nodes] == _LEVELS_FOLLOW:
        return Hierarchy([*row[n_nodes + 1 :].reshape(-1, n_nodes), row[:n_nodes]])
    nodes = np.concatenate([np.arange(n_nodes), row[n_nodes::2]])
    communities = np.concatenate([row[:n_nodes], row[n_nodes + 1 :: 2]])
    is_member = communities != UNASSIGNED
    return Cover.from_pairs(nodes[is_member], communities[is_member], n_nodes)
