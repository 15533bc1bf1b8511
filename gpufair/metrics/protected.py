"""Fairness between protected groups, which are given for each node and need no true communities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import GroupReductions
from gpufair.core import Cover, Floats, Graph, LabelBatch
from gpufair.core.groups import Grouping
from gpufair.metrics.layout import PlacedData, Rows

GROUP_SCORES = ("ib_mean", "ib_g", "modularity", "excess")
MIX_SCORES = ("group_imbalance", "group_balance", "group_proportional_balance")


def reduce_by_group(placed: PlacedData, batch: LabelBatch, grouping: Grouping) -> dict[str, Floats]:
    """Return the `GROUP_SCORES` as [row, group], and each row's `MIX_SCORES`."""

    def measure(rows: Rows) -> dict[str, Floats]:
        reductions = rows.layout.reducer.reduce_groups(rows.labels, grouping.of_node, grouping.is_known)
        return group_scores(reductions, placed.data.graph, grouping) | mix_scores(reductions, grouping)

    return placed.gather(batch, measure)


def group_scores(reductions: GroupReductions, graph: Graph, grouping: Grouping) -> dict[str, Floats]:
    """Return [partition, group] scores.

    `ib_mean` and `ib_g` are the mean and spread of the group's IB. `modularity` is Gkartzios, Pitoura and Tsaparas's
    group modularity: the terms of modularity whose first node is in the group, so that the groups' values add up to
    the partition's. `excess` is the share of the nodes of known group by which the group is over-represented in
    communities.
    """
    return {
        "ib_mean": reductions.bias_mean,
        "ib_g": reductions.bias_spread,
        "modularity": (reductions.inside - reductions.expected_inside) * (1 if graph.n_edges else np.nan),
        "excess": _excess(reductions, grouping),
    }


def _excess(reductions: GroupReductions, grouping: Grouping) -> Floats:
    return reductions.excess / (float(grouping.sizes[grouping.is_known].sum()) or np.nan) ** 2


def mix_scores(reductions: GroupReductions, grouping: Grouping) -> dict[str, Floats]:
    """Return each partition's `MIX_SCORES`, over the nodes of known group. Balance needs at least two groups."""
    balances = reductions.balance, reductions.proportional_balance
    if grouping.is_known.sum() < 2:
        balances = reductions.balance * np.nan, reductions.proportional_balance * np.nan
    return dict(zip(MIX_SCORES, (_excess(reductions, grouping).sum(axis=1), *balances), strict=True))


def gaps(scores: dict[str, Floats], grouping: Grouping, labelled: NDArray[np.bool_] | None) -> dict[str, Floats]:
    """Return each partition's gaps between these [partition, group] scores."""
    return {
        "group_ib_gap": widest_gap(scores["ib_mean"], grouping.compared(labelled)),
        "group_unfairness": widest_gap(scores["modularity"], grouping.compared()),
    }


def widest_gap(values: Floats, compared: NDArray[np.bool_]) -> Floats:
    """Return the range of [partition, group] values over the groups that are compared."""
    return np.ptp(values[:, compared], axis=1) if compared.any() else np.full(len(values), np.nan)


def community_balance(grouping: Grouping, predicted: Cover) -> dict[str, NDArray[Any]]:
    """Return a row for each predicted community and known group, with Manolis and Pitoura's balance.

    That is the group's share of the community less its share of the graph, from −1 to 1, among the nodes of known
    group. A community is named by its lowest node.
    """
    cover = predicted.filled()
    n_groups = len(grouping.names)
    community = cover.communities.astype(np.int64)
    lowest_node = cover.nodes[np.unique(community, return_index=True)[1]]
    counts = np.bincount(community * n_groups + grouping.of_node[cover.nodes], minlength=len(lowest_node) * n_groups)
    counts = counts.reshape(-1, n_groups)[:, grouping.is_known]
    order = np.argsort(lowest_node)
    order = order[counts[order].any(axis=1)]
    counts = counts[order]
    names = grouping.names[grouping.is_known]
    size = counts.sum(axis=1)
    totals = grouping.sizes[grouping.is_known]
    return {
        "first_node": np.repeat(lowest_node[order], len(names)),
        "size": np.repeat(size, len(names)),
        "group": np.tile(names, len(size)),
        "members": counts.ravel(),
        "balance": (counts / size[:, np.newaxis] - totals / max(totals.sum(), 1)).ravel(),
    }
