"""Cutting a hierarchy of merges where modularity is highest."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Graph, Labels
from gpufair.core.arcs import arc_ends, first_arcs
from gpufair.core.components import component_labels
from gpufair.methods.relative_weights import weights_or_ones


def best_cut(graph: Graph, pairs: NDArray[Any], heights: NDArray[Any]) -> Labels:
    """Join the clusters of each pair of nodes, lowest height first, up to the height of greatest modularity."""
    order = np.argsort(heights, kind="stable")
    pairs, heights = pairs[order], heights[order]
    modularity = np.cumsum(_gains(graph, pairs))
    cuts = np.flatnonzero(np.append(heights[1:] != heights[:-1], True))
    return component_labels(graph.n_nodes, pairs[: cuts[np.argmax(modularity[cuts])] + 1])


def _gains(graph: Graph, pairs: NDArray[Any]) -> list[float]:
    """Return what each join adds to modularity, times 2m², which without weights makes it a whole number."""
    cluster_of = np.arange(graph.n_nodes)
    source, target = arc_ends(graph)
    order = np.argsort(source, kind="stable")
    targets, weights = target[order].astype(np.intp), np.tile(weights_or_ones(graph), 2)[order]
    # For each cluster: its nodes, and arrays that together hold its arcs.
    members = [[node] for node in range(graph.n_nodes)]
    arcs = [[np.arange(start, stop)] for start, stop in pairwise(first_arcs(graph).tolist())]
    sizes, volumes, total = graph.degrees.tolist(), graph.strengths.tolist(), float(graph.strengths.sum())
    gains: list[float] = []
    for first, second in pairs.tolist():
        small, large = cluster_of.item(first), cluster_of.item(second)
        if small == large:
            gains.append(0)
            continue
        # Only the smaller cluster is visited, so no edge is visited more than log m times.
        if sizes[small] > sizes[large]:
            small, large = large, small
        leaving = np.concatenate(arcs[small])
        between = float(weights[leaving] @ (cluster_of[targets[leaving]] == large))
        gains.append(total * between - volumes[small] * volumes[large])
        cluster_of[members[small]] = large
        members[large] += members[small]
        arcs[large].append(leaving)
        sizes[large] += sizes[small]
        volumes[large] += volumes[small]
        members[small], arcs[small] = [], []
    return gains
