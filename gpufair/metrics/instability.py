"""Individual fairness with no ground truth: how much a node's community changes from run to run."""

import numpy as np

from gpufair.backend import Comparison, Device, sum_pair_bias
from gpufair.core import DeviceArray, Floats, InputError, LabelBatch, Labels
from gpufair.metrics.hierarchies import NestedCells, as_full_cover

# Each run is compared with at most twice this many others, which keeps the cost linear in the number of runs.
_N_OFFSETS = 8


def measure_instability(labels: LabelBatch | DeviceArray, device: Device) -> tuple[Floats, Floats]:
    """Return the mean IB between pairs of runs: for each node, and for each run over its pairs and all nodes.

    0 means that every run puts a node with the same other nodes. With up to 17 runs, every pair of runs counts. With
    more, each run is paired with 16 others. An error that all the runs share does not show.
    """
    batch = LabelBatch.of(labels).as_int32()
    if len(batch) < 2 or batch.n_nodes == 0:
        raise InputError(f"Instability needs two runs or more, of at least one node, not shape {batch.labels.shape}.")
    pairs = _pairs(len(batch))
    if batch.upper_levels or batch.overlaps.any():
        by_node, by_pair = _sum_pair_bias_on_host(batch, pairs)
    else:
        by_node, by_pair = sum_pair_bias(device, batch.labels, pairs)
    by_run = np.bincount(pairs.ravel(), np.repeat(by_pair, 2)) / np.bincount(pairs.ravel())
    return by_node / len(pairs), by_run / batch.n_nodes


def _sum_pair_bias_on_host(batch: LabelBatch, pairs: Labels) -> tuple[Floats, Floats]:
    covers = [as_full_cover(batch, row) for row in range(len(batch))] if batch.overlaps.any() else None
    by_node = np.zeros(batch.n_nodes)
    by_pair = np.zeros(len(pairs))
    for index, (one, other) in enumerate(pairs.tolist()):
        compared = (
            Comparison(covers[one], covers[other]) if covers else NestedCells(batch.levels(one), batch.levels(other))
        )
        by_node += compared.bias
        by_pair[index] = compared.bias.sum()
    return by_node, by_pair


def _pairs(n_runs: int) -> Labels:
    if n_runs <= 2 * _N_OFFSETS + 1:
        return np.column_stack(np.triu_indices(n_runs, 1)).astype(np.int32)
    # Runs next to each other in a batch may be alike, so partners are neighbours on a shuffled ring.
    ring = np.random.RandomState(0).permutation(n_runs).astype(np.int32)
    return np.concatenate([np.column_stack([ring, np.roll(ring, offset + 1)]) for offset in range(_N_OFFSETS)])
