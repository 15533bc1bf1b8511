"""Whether the gaps between protected groups, and the mix of communities, are more than chance would give."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import to_host
from gpufair.core import Counts, Dataset, Floats, LabelBatch
from gpufair.core.groups import Grouping
from gpufair.metrics.instability import measure_instability
from gpufair.metrics.protected import MIX_SCORES
from gpufair.metrics.scorer import Scorer
from gpufair.metrics.shuffles import shuffled_sums

# The scores that are tested for each partition. With no truth, `instability` is also tested, over a method's runs.
TESTED_SCORES = ("ib_mean", "modularity")
# Under any method, a node's modularity and instability depend on its degree. So for these scores, groups are shuffled
# only within strata of this many nodes of similar degree, and a gap that degree alone explains is not significant.
_STRATUM_NODES = 10
# The number of shuffles behind the mix expected by chance. A mean needs fewer than a p-value does, and a large graph
# fewer still, so it is _MIXED_NODES divided by the number of nodes, kept within these limits.
_LEAST_MIXES = 5
_MOST_MIXES = 40
_MIXED_NODES = 20_000
_MOST_LABELS = 2**22

Columns = dict[str, NDArray[Any]]


def node_scores(scorer: Scorer, labels: LabelBatch) -> dict[str, Floats]:
    """Return each node's IB and its term of the modularity, as [partition, node]. Undefined values are NaN."""
    modularity = scorer.node_modularity(labels)
    bias = np.full(modularity.shape, np.nan) if scorer.data.truth is None else scorer.node_bias(labels)
    return {"ib_mean": bias, "modularity": modularity}


def node_scores_of_runs(scorer: Scorer, runs: LabelBatch) -> dict[str, Floats]:
    """Return each node's mean scores over one method's runs, and its instability.

    Instability is NaN unless there are several runs and no truth.
    """
    means = {name: values.mean(axis=0) for name, values in node_scores(scorer, runs).items()}
    is_measured = scorer.data.truth is None and len(runs) > 1
    instability = measure_instability(runs, scorer.device)[0] if is_measured else np.full(runs.n_nodes, np.nan)
    return means | {"instability": instability}


def measure_gaps(data: Dataset, grouping: Grouping, score: str, values: Floats) -> Columns:
    """Return for each row of node scores its `worst` and `best` group, their values, the `gap`, `chance` and `p_value`.

    A group's `ib_mean` and `instability` are the means of its nodes'. Its `modularity` is the sum of its nodes' over
    their share of the edge ends, so that a group does not score more for having more edges. A row of NaN has no test.
    """
    found: Columns = {end: np.full(len(values), None) for end in ("worst", "best")}
    found |= {
        name: np.full(len(values), np.nan) for name in ("at_worst", "at_best", "gap", "chance", "p_value", "p_tail")
    }
    is_tested = ~np.isnan(values).all(axis=1)
    values = values[is_tested]
    has_value = np.asarray(~np.isnan(values).any(axis=0) & is_tested.any())
    if score == "modularity":
        has_value &= data.graph.degrees > 0
    compared = grouping.compared(has_value)
    if compared.sum() < 2:
        return found
    nodes = np.flatnonzero(compared[grouping.of_node] & has_value)
    strata = np.zeros(len(nodes), np.int64)
    if score != "ib_mean":
        nodes, strata = _by_degree(data, nodes)
    groups = grouping.numbered(compared)[nodes].astype(np.int64)
    values = values[:, nodes]
    sizes = np.ones(len(nodes)) if data.stands_for is None or score != "ib_mean" else data.stands_for[nodes]
    overall = np.zeros(len(values))
    if score == "modularity":
        shares = (data.graph.arc_strengths / data.graph.arc_strengths.sum())[nodes]
        # Shuffle only the excess of each node's modularity over that of an average node with as many edges.
        overall = values.sum(axis=1) / shares.sum()
        values = values - np.outer(overall, shares)
        weights = 1 / np.bincount(groups, shares)[groups]
    else:
        weights = sizes / np.bincount(groups, sizes)[groups]
    observed = overall + np.array([np.bincount(groups, row * weights) for row in values]).T
    by_chance = np.ptp(shuffled_sums(values, groups, weights, strata), axis=1)
    order = np.argsort(observed.round(12), axis=0, kind="stable")
    worst, best = order[[0, -1] if score == "modularity" else [-1, 0]]
    gap = np.ptp(observed, axis=0)
    rows = np.arange(len(values))
    names = grouping.names[compared].astype(object)
    tested = {
        "worst": names[worst],
        "best": names[best],
        "at_worst": observed[worst, rows],
        "at_best": observed[best, rows],
        "gap": gap,
        "chance": by_chance.mean(axis=0),
        **_p_values(gap, by_chance),
    }
    for name, column in tested.items():
        found[name][is_tested] = column
    return found


def _by_degree(data: Dataset, nodes: Counts) -> tuple[Counts, Counts]:
    """Return these nodes sorted by weighted degree, and the stratum of each."""
    # Ids may be correlated with groups or communities, so break ties in degree at random and not by id.
    nodes = np.random.default_rng(0).permutation(nodes)
    nodes = nodes[np.argsort(data.graph.arc_strengths[nodes], kind="stable")]
    # The nodes that are left over join the lowest stratum, where degrees differ least.
    return nodes, np.maximum(np.arange(len(nodes)) - len(nodes) % _STRATUM_NODES, 0) // _STRATUM_NODES


def _p_values(gap: Floats, by_chance: Floats) -> Columns:
    """Return as `p_value` the share of shuffles that reach each gap, and as `p_tail` a finer estimate if none does.

    A correction for many tests needs p-values below 1 / shuffles. They are extrapolated with an exponential tail, which
    errs on the high side.
    """
    n_reached = (by_chance >= gap - 1e-12).sum(axis=0)
    p_value = (1 + n_reached) / (1 + len(by_chance))
    top = np.sort(by_chance, axis=0)[-len(by_chance) // 10 :]
    scale = (top - top[0]).mean(axis=0)
    tail = np.exp(-np.maximum(gap - top[0], 0) / np.maximum(scale, 1e-12)) / 10
    return {"p_value": p_value, "p_tail": np.where(n_reached | (scale < 1e-12), p_value, np.minimum(p_value, tail))}


def mix_by_chance(scorer: Scorer, grouping: Grouping, labels: LabelBatch) -> dict[str, Floats]:
    """Return each partition's mean imbalance and balances when the known groups are shuffled among their nodes."""
    nodes = np.flatnonzero(grouping.is_known[grouping.of_node])
    on_host = to_host(scorer.flattened(labels)[0].labels)
    n_shuffles = int(np.clip(_MIXED_NODES // on_host.shape[1], _LEAST_MIXES, _MOST_MIXES))
    totals = np.zeros((len(MIX_SCORES), len(on_host)))
    for orders in _shuffles(nodes, n_shuffles, max(1, _MOST_LABELS // on_host.size)):
        # Shuffling the labels is equivalent to shuffling the groups, and spares uploading new groups to the device.
        shuffled = np.repeat(on_host[:, np.newaxis], len(orders), axis=1)
        shuffled[:, :, nodes] = on_host[:, orders]
        found = scorer.mix(shuffled.reshape(-1, on_host.shape[1]), grouping)
        totals += np.reshape(list(found.values()), (*totals.shape, -1)).sum(axis=2)
    return dict(zip(MIX_SCORES, np.where(labels.overlaps, np.nan, totals / n_shuffles), strict=True))


def _shuffles(nodes: Counts, count: int, n_at_once: int) -> Iterator[Counts]:
    random = np.random.default_rng(0)
    for start in range(0, count, n_at_once):
        yield random.permuted(np.tile(nodes, (min(n_at_once, count - start), 1)), axis=1)
