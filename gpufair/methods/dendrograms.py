"""Cutting a dendrogram: where modularity is highest, and at the other scales at which its communities are stable."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Floats, Graph, Labels
from gpufair.core.arcs import arc_ends, first_arcs
from gpufair.core.components import component_labels
from gpufair.methods.relative_weights import weights_or_ones

# Resolutions from 1/64 to 256, with four steps to each doubling.
_STEPS_PER_DOUBLING = 4
_RESOLUTIONS = 2.0 ** (np.arange(-24, 33) / _STEPS_PER_DOUBLING)
# A scale is stable if doubling the resolution multiplies the number of communities by no more than this.
_STABLE_GROWTH = 1.1


class Dendrogram:
    """A dendrogram, given as pairs of nodes whose clusters are joined in order of height.

    Joins of equal height are made together.
    """

    def __init__(self, graph: Graph, pairs: NDArray[Any], heights: NDArray[Any]) -> None:
        order = np.argsort(heights, kind="stable")
        heights = heights[order]
        self._n_nodes = graph.n_nodes
        self._pairs = pairs[order]
        self._observed, self._expected = _terms_of_modularity(graph, self._pairs)
        self._n_joins = 1 + np.flatnonzero(np.append(heights[1:] != heights[:-1], True))

    def best_cut(self) -> Labels:
        """Return the cut of greatest modularity."""
        return self._cut(self._best_n_joins(1))

    def stable_cuts(self) -> list[Labels]:
        """Return a cut for each range of resolutions over which the best cut hardly changes.

        The range around a resolution of 1 is left to `best_cut`. A range is also left out if it reaches an end of the
        resolutions tried, or if its clusters average under three nodes.
        """
        n_joins = np.array([self._best_n_joins(resolution) for resolution in _RESOLUTIONS])
        n_clusters = self._n_nodes - n_joins
        is_stable = n_clusters[_STEPS_PER_DOUBLING:] <= _STABLE_GROWTH * n_clusters[:-_STEPS_PER_DOUBLING]
        changes = np.flatnonzero(np.diff(is_stable, prepend=False, append=False))
        cuts = []
        for first, stop in changes.reshape(-1, 2):
            last = stop - 1 + _STEPS_PER_DOUBLING
            is_at_an_end = first == 0 or last == len(_RESOLUTIONS) - 1
            middle = (first + last) // 2
            is_trivial = is_at_an_end or n_clusters[middle] > self._n_nodes / 3
            if not (is_trivial or _RESOLUTIONS[first] <= 1 <= _RESOLUTIONS[last]):
                cuts.append(self._cut(n_joins[middle]))
        return cuts

    def _best_n_joins(self, resolution: float) -> int:
        modularity = np.cumsum(self._observed - resolution * self._expected)
        return int(self._n_joins[np.argmax(modularity[self._n_joins - 1])])

    def _cut(self, n_joins: int) -> Labels:
        return component_labels(self._n_nodes, self._pairs[:n_joins])


def pairs_of_nodes(merged: NDArray[Any], n_nodes: int) -> NDArray[np.int64]:
    """Turn pairs of clusters, where row i makes cluster n_nodes + i, into pairs of nodes that stand for them."""
    member = list(range(n_nodes))
    for cluster in merged[:, 0].tolist():
        member.append(member[cluster])
    return np.take(member, merged)


def _terms_of_modularity(graph: Graph, pairs: NDArray[Any]) -> tuple[Floats, Floats]:
    """Return the weight between the clusters of each join, and the weight expected there.

    Both are multiplied by 2m, which makes them whole numbers if the graph has no weights.
    """
    cluster_of = np.arange(graph.n_nodes)
    source, target = arc_ends(graph)
    order = np.argsort(source, kind="stable")
    targets = target[order].astype(np.intp)
    weights = np.tile(weights_or_ones(graph), 2)[order]
    # For each cluster: its nodes, and arrays that together hold its arcs.
    members = [[node] for node in range(graph.n_nodes)]
    arcs = [[np.arange(start, stop)] for start, stop in pairwise(first_arcs(graph).tolist())]
    sizes = graph.degrees.tolist()
    volumes = graph.strengths.tolist()
    total = float(graph.strengths.sum())
    observed = np.zeros(len(pairs))
    expected = np.zeros(len(pairs))
    for join, (first, second) in enumerate(pairs.tolist()):
        small, large = cluster_of.item(first), cluster_of.item(second)
        if small == large:
            continue
        # Only the smaller cluster is visited, so no edge is visited more than log m times.
        if sizes[small] > sizes[large]:
            small, large = large, small
        leaving = np.concatenate(arcs[small])
        between = float(weights[leaving] @ (cluster_of[targets[leaving]] == large))
        observed[join] = total * between
        expected[join] = volumes[small] * volumes[large]
        cluster_of[members[small]] = large
        members[large] += members[small]
        arcs[large].append(leaving)
        sizes[large] += sizes[small]
        volumes[large] += volumes[small]
        members[small] = []
        arcs[small] = []
    return observed, expected
