"""What the gaps between protected groups, and the mix of communities, would be if groups were given at random."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import to_host
from gpufair.core import Counts, Floats, LabelBatch
from gpufair.core.groups import Grouping
from gpufair.metrics.protected import MIX_SCORES
from gpufair.metrics.scorer import Scorer

TESTED_SCORES = ("ib_mean", "modularity")
# A large graph gets the fewest, with which the least p-value is 0.004.
_LEAST_SHUFFLES, _MOST_SHUFFLES, _SHUFFLED_NODES = 249, 999, 20_000_000
# A mean needs fewer than a p-value does, and fewer still where each averages over many nodes.
_LEAST_MIXES, _MOST_MIXES, _MIXED_NODES = 5, 40, 20_000
# Shuffling takes seconds on a graph this large, where the sums of large groups are as good as normal.
_LEAST_NORMAL_NODES, _NODES_PER_KURTOSIS = 20_000, 50
_CHUNK = 2**22

Columns = dict[str, NDArray[Any]]


def node_scores(scorer: Scorer, labels: LabelBatch) -> dict[str, Floats]:
    """Return each node's IB and its part of the modularity, as [partition, node]. Undefined ones are NaN."""
    modularity = scorer.node_modularity(labels)
    bias = np.full(modularity.shape, np.nan) if scorer.data.truth is None else scorer.node_bias(labels)
    return {"ib_mean": bias, "modularity": modularity}


def measure_gaps(grouping: Grouping, score: str, values: Floats) -> Columns:
    """Return for each row of node scores its `worst` and `best` group, their values, the `gap`, `chance` and `p_value`.

    The groups that are compared are shuffled among their nodes. The shuffles are the same in every call.
    """
    has_value = ~np.isnan(values[0])
    compared = grouping.compared(has_value)
    nodes = np.flatnonzero(compared[grouping.of_node] & has_value)
    if compared.sum() < 2:
        nothing, nobody = np.full(len(values), np.nan), np.full(len(values), None)
        return {"worst": nobody, "best": nobody} | dict.fromkeys(
            ("at_worst", "at_best", "gap", "chance", "p_value", "p_tail"), nothing
        )
    nodes = nodes[np.argsort(grouping.of_node[nodes], kind="stable")]
    sizes, by_node = np.bincount(grouping.of_node[nodes])[np.flatnonzero(compared)], np.ascontiguousarray(values.T)
    weights = np.repeat(1 / sizes if score == "ib_mean" else np.ones(len(sizes)), sizes)
    observed = _group_sums(nodes[np.newaxis], sizes, weights, by_node)[0]
    n_shuffles = int(np.clip(_SHUFFLED_NODES // len(nodes), _LEAST_SHUFFLES, _MOST_SHUFFLES))
    by_chance, is_normal = np.empty((n_shuffles, len(values))), np.zeros(len(values), bool)
    for row in range(len(values)) if len(nodes) >= _LEAST_NORMAL_NODES else ():
        if (sums := _normal_sums(values[row, nodes], sizes, n_shuffles)) is not None:
            by_chance[:, row], is_normal[row] = np.ptp(sums * weights[sizes.cumsum() - 1], axis=1), True
    if not is_normal.all():
        batch, rest = _CHUNK // max(len(nodes), len(sizes) * len(values)), np.ascontiguousarray(by_node[:, ~is_normal])
        shuffled = (_group_sums(orders, sizes, weights, rest) for orders in _shuffles(nodes, n_shuffles, batch))
        by_chance[:, ~is_normal] = np.concatenate([np.ptp(sums, axis=1) for sums in shuffled])
    order = np.argsort(observed.round(12), axis=0, kind="stable")
    worst, best = order[[-1, 0] if score == "ib_mean" else [0, -1]]
    gap, rows, names = np.ptp(observed, axis=0), np.arange(len(values)), grouping.names[compared].astype(object)
    return {
        "worst": names[worst],
        "best": names[best],
        "at_worst": observed[worst, rows],
        "at_best": observed[best, rows],
        "gap": gap,
        "chance": by_chance.mean(axis=0),
        **_p_values(gap, by_chance),
    }


def _normal_sums(values: Floats, sizes: Counts, count: int) -> Floats | None:
    """Draw [shuffle, group] sums from their normal limit, or return None if a group is too small for that."""
    deviations, spread = values - values.mean(), values.std(ddof=1)
    if sizes.min() * spread**4 < _NODES_PER_KURTOSIS * np.mean(np.square(deviations * deviations)):
        return None
    noise = np.random.default_rng(0).standard_normal((count, len(sizes))) * np.sqrt(sizes) * spread
    return np.asarray(noise + sizes * (values.mean() - noise.sum(axis=1, keepdims=True) / len(values)))


def _p_values(gap: Floats, by_chance: Floats) -> Columns:
    """Return the share of shuffles that reach each gap, and as `p_tail` a finer one where none does.

    A correction for many tests needs values below 1 / shuffles. An exponential tail errs on the high side for them.
    """
    n_reached, top = (by_chance >= gap - 1e-12).sum(axis=0), np.sort(by_chance, axis=0)[-len(by_chance) // 10 :]
    p_value, scale = (1 + n_reached) / (1 + len(by_chance)), (top - top[0]).mean(axis=0)
    tail = np.exp(-np.maximum(gap - top[0], 0) / np.maximum(scale, 1e-12)) / 10
    return {"p_value": p_value, "p_tail": np.where(n_reached | (scale < 1e-12), p_value, np.minimum(p_value, tail))}


def _shuffles(nodes: Counts, count: int, batch: int) -> Iterator[Counts]:
    random, batch = np.random.default_rng(0), max(batch, 1)
    for start in range(0, count, batch):
        yield random.permuted(np.tile(nodes, (min(batch, count - start), 1)), axis=1)


def _group_sums(orders: Counts, sizes: Counts, weights: Floats, by_node: Floats) -> Floats:
    """Cut each order of the nodes into groups of these sizes, and return their sums as [order, group, row]."""
    from scipy.sparse import csr_array

    starts = np.concatenate([[0], np.tile(sizes, len(orders)).cumsum()])
    members = csr_array((np.tile(weights, len(orders)), orders.ravel(), starts), shape=(len(starts) - 1, len(by_node)))
    return np.asarray(members @ by_node).reshape(len(orders), len(sizes), -1)


def mix_by_chance(scorer: Scorer, grouping: Grouping, labels: LabelBatch) -> dict[str, Floats]:
    """Return each partition's mean imbalance and balances when the known groups are shuffled among their nodes."""
    nodes = np.flatnonzero(grouping.is_known[grouping.of_node])
    on_host = to_host(labels.labels)
    defined = np.where(labels.overlaps, np.nan, 1)
    n_shuffles = int(np.clip(_MIXED_NODES // on_host.shape[1], _LEAST_MIXES, _MOST_MIXES))
    totals = np.zeros((len(MIX_SCORES), len(on_host)))
    for orders in _shuffles(nodes, n_shuffles, _CHUNK // on_host.size):
        # Moving the labels instead comes to the same, and leaves the groups where they are on the device.
        shuffled = np.repeat(on_host[:, np.newaxis], len(orders), axis=1)
        shuffled[:, :, nodes] = on_host[:, orders]
        found = scorer.mix(shuffled.reshape(-1, on_host.shape[1]), grouping)
        totals += np.reshape(list(found.values()), (*totals.shape, -1)).sum(axis=2)
    return dict(zip(MIX_SCORES, totals / n_shuffles * defined, strict=True))
