"""Fairness between protected groups, which are given for each node and need no true communities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import GroupReductions
from gpufair.core import Floats, Graph, Labels
from gpufair.metrics.labels import numbered


def group_scores(reductions: GroupReductions, graph: Graph) -> dict[str, Floats]:
    """Return [partition, group] scores.

    `ib_mean` and `ib_g` are the mean and spread of the group's IB. `modularity` is Gkartzios, Pitoura and Tsaparas's
    group modularity: the terms of modularity whose first node is in the group, so that the groups' values add up to
    the partition's. `excess` is the share of all nodes by which the group is over-represented in communities.
    """
    return {
        "ib_mean": reductions.bias_mean,
        "ib_g": reductions.bias_spread,
        "modularity": (reductions.inside - reductions.expected_inside) * (1 if graph.n_edges else np.nan),
        "excess": reductions.excess / float(graph.n_nodes) ** 2,
    }


def community_balance(groups: Labels, labels: Labels) -> dict[str, NDArray[Any]]:
    """Return a row for each predicted community and group, with Manolis and Pitoura's balance.

    That is the group's share of the community less its share of the graph, from −1 to 1. A community is named by its
    lowest node.
    """
    community = numbered(labels).astype(np.int64)
    _, lowest_node, size = np.unique(community, return_index=True, return_counts=True)
    overall, order = np.bincount(groups) / len(groups), np.argsort(lowest_node)
    counts = np.bincount(community * len(overall) + groups, minlength=len(size) * len(overall))
    counts = counts.reshape(len(size), -1)[order]
    return {
        "first_node": np.repeat(lowest_node[order], len(overall)),
        "size": np.repeat(size[order], len(overall)),
        "group": np.tile(np.arange(len(overall)), len(size)),
        "members": counts.ravel(),
        "balance": (counts / size[order, np.newaxis] - overall).ravel(),
    }
