"""A batch of labels as the lists that `labels/` holds.

A partition's list has a label for each node. A cover's starts likewise, with each node's first community, and goes on
with a node and a community for every further membership. It may end in pairs of −1, and has at least one pair.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpufair.core import UNASSIGNED, Cover, LabelBatch, Labels


def cover_as_list(cover: Cover) -> Labels:
    is_further = np.diff(cover.nodes, prepend=-1) == 0
    further = np.column_stack([cover.nodes[is_further], cover.communities[is_further]]).ravel()
    return np.concatenate([cover.first, further if len(further) else [UNASSIGNED] * 2]).astype(np.int32)


def as_lists(batch: LabelBatch) -> pa.ListArray:
    """Return a list for each row of a batch that is on the host."""
    if batch.covers:
        rows = [cover_as_list(batch.covers[at]) if at in batch.covers else row for at, row in enumerate(batch.labels)]
        lengths, values = np.array([len(row) for row in rows]), np.concatenate(rows)
    else:
        lengths, values = np.full(len(batch), batch.n_nodes), batch.labels.reshape(-1)
    offsets = pa.array(np.append(0, lengths.cumsum()), pa.int32())
    return pa.ListArray.from_arrays(offsets, values.astype(np.int32, copy=False))


def from_lists(lists: pa.ListArray, n_nodes: int) -> LabelBatch:
    """Return the batch that these lists hold, for a graph of this many nodes."""
    values, lengths = lists.flatten().to_numpy(), lists.value_lengths().to_numpy()
    if (lengths == n_nodes).all():
        return LabelBatch(values.reshape(-1, n_nodes))
    rows = np.split(values, lengths.cumsum()[:-1])
    return LabelBatch.join([row if len(row) == n_nodes else _cover_from_list(row, n_nodes) for row in rows])


def _cover_from_list(row: NDArray[Any], n_nodes: int) -> Cover:
    nodes = np.concatenate([np.arange(n_nodes), row[n_nodes::2]])
    communities = np.concatenate([row[:n_nodes], row[n_nodes + 1 :: 2]])
    is_member = communities != UNASSIGNED
    return Cover.from_pairs(nodes[is_member], communities[is_member], n_nodes)
