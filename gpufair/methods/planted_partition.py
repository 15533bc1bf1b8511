"""Judging and improving a partition by how well it explains the edges.

The model is a degree-corrected planted partition: each community has its own rate of edges inside, and all pairs of
communities share one rate between them. A rate is a multiple of what the configuration model expects.
A weight counts as that many edges.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Counts, Floats, Graph, Labels
from gpufair.core.arrays import sum_by
from gpufair.methods.relative_weights import weights_or_ones

_MAX_ROUNDS = 15
# Nodes decide together, so some wait each round. Otherwise two neighbours could swap places for ever.
_MOVING_SHARE = 0.8


def as_counts(graph: Graph) -> Graph:
    """Scale weights to add up to the number of equal edges that would be as much evidence, as in Kish's sample size."""
    if graph.weights is None:
        return graph
    shares = graph.weights / graph.weights.max()
    return replace(graph, weights=shares * (shares.sum() / (shares**2).sum()))


class Fit:
    """The model fitted to labels of a graph that has edges."""

    def __init__(self, graph: Graph, labels: Labels) -> None:
        is_used = np.bincount(labels) > 0
        self.graph, self.labels = graph, (np.cumsum(is_used, dtype=np.int32) - 1)[labels]
        self.size = np.bincount(self.labels)
        self.volume = np.bincount(self.labels, graph.strengths)
        self.total = graph.n_edges if graph.weights is None else float(graph.weights.sum())
        self.ends = self.labels[graph.edges[:, 0]], self.labels[graph.edges[:, 1]]
        is_inside = self.ends[0] == self.ends[1]
        self.inside = sum_by(self.ends[0][is_inside], _chosen(graph.weights, is_inside), len(self.size))
        self.expected = self.volume**2 / (4 * self.total)
        # The ones keep the rate above zero when no edge is cut.
        self.rate_between = (self.total - self.inside.sum() + 1) / (self.total - self.expected.sum() + 1)

    @property
    def length(self) -> float:
        """The nats that describe the labels and the edges, up to a constant. Less is better."""
        between = self.total * (np.log(self.rate_between) + 1 - self.rate_between)
        return float(self._cost(self.size, self.inside, self.expected).sum() - between)

    def _cost(self, size: Counts, inside: Floats, expected: Floats) -> Floats:
        """Return the nats that naming a community's members and its rate takes, less those that its rate saves."""
        chance = self.rate_between * expected
        ratio = np.divide(inside, chance, out=np.ones(len(inside)), where=inside > chance)
        saved = inside * np.log(ratio) - chance * (ratio - 1)
        return np.asarray(size * np.log(self.graph.n_nodes / size) + np.log(self.total) / 2 - saved)

    def _options(self) -> tuple[Labels, Labels, Floats]:
        """Return each node with its own and its neighbours' communities, in order, and its edges into each."""
        from scipy.sparse import csr_array

        graph, nodes = self.graph, np.arange(self.graph.n_nodes, dtype=np.int32)
        rows, columns = np.concatenate([*graph.edges.T, nodes]), np.concatenate([*self.ends[::-1], self.labels])
        counts = csr_array((np.concatenate([*[weights_or_ones(graph)] * 2, 0 * nodes]), (rows, columns)))
        return np.repeat(nodes, np.diff(counts.indptr)), counts.indices, counts.data

    def majority_labels(self) -> Labels:
        """Return the labels with each node that has over half of its edges into one community put there."""
        (node, option, n_edges), labels = self._options(), self.labels.copy()
        is_majority = 2 * n_edges > self.graph.strengths[node]
        labels[node[is_majority]] = option[is_majority]
        return labels

    def paired_labels(self) -> Labels:
        """Return the labels with two neighbours moved together wherever they only hold each other in place.

        That is where, after the move, each has at least half of its edges inside and the two have more in all.
        """
        (node, option, n_edges), labels = self._options(), self.labels.copy()
        is_own = option == labels[node]
        weights, strengths = weights_or_ones(self.graph), self.graph.strengths
        near = np.flatnonzero(~is_own & (2 * (n_edges + weights.max()) >= strengths[node]))
        near = near[np.lexsort((-n_edges[near], node[near]))]
        near = near[np.diff(node[near], prepend=-1) > 0]
        rival, pull = np.full(len(labels), -1), np.zeros(len(labels))
        rival[node[near]], pull[node[near]] = option[near], n_edges[near]
        ends = one, other = self.graph.edges.T
        after = pull[ends] + weights
        moves = (self.ends[0] == self.ends[1]) & (rival[one] == rival[other]) & (rival[one] >= 0)
        moves &= (2 * after >= strengths[ends]).all(axis=0) & ((after - n_edges[is_own][ends]).sum(axis=0) > 0)
        moving = self.graph.edges[moves].ravel()
        labels[moving] = rival[moving]
        return labels

    def likeliest_labels(self) -> Labels:
        """Return, for each node, the community that its edges make likeliest."""
        graph, labels, (node, option, n_edges) = self.graph, self.labels, self._options()
        is_own, degree = option == labels[node], graph.strengths[node]

        # One edge at the overall rate steadies the rates of tiny communities.
        overall = (self.inside.sum() + 1) / (self.expected.sum() + 1)
        rate = np.maximum((self.inside + 1) / (self.expected + 1 / overall), self.rate_between)
        penalty = degree * (self.volume[option] - is_own * degree) / (2 * self.total)
        evidence = n_edges * np.log(rate / self.rate_between)[option] - penalty * (rate - self.rate_between)[option]
        if graph.weights is not None:
            # A node's edges are as much evidence about it whether they are all light or all heavy.
            evidence *= degree / np.maximum(sum_by(graph.edges.ravel(), graph.weights.repeat(2) ** 2)[node], 1e-300)
        evidence += np.log(self.size[option] - is_own + 0.5) + 1e-9 * is_own
        best = np.flatnonzero(
            evidence == np.maximum.reduceat(evidence, np.flatnonzero(np.diff(node, prepend=-1)))[node]
        )
        return np.asarray(option[best[np.diff(node[best], prepend=-1) > 0]], np.int32)

    def merged_labels(self) -> Labels:
        """Return the labels with pairs of neighbouring communities merged, wherever that shortens the description."""
        low, high = np.minimum(*self.ends).astype(np.int64), np.maximum(*self.ends)
        pairs, pair = np.unique((low * len(self.size) + high)[low != high], return_inverse=True)
        n_between = sum_by(pair, _chosen(self.graph.weights, low != high))
        first, second = np.divmod(pairs, len(self.size))
        together = self._cost(
            self.size[first] + self.size[second],
            self.inside[first] + self.inside[second] + n_between,
            (self.volume[first] + self.volume[second]) ** 2 / (4 * self.total),
        )
        apart = self._cost(self.size, self.inside, self.expected)
        gain = apart[first] + apart[second] - together
        target, taken = np.arange(len(self.size), dtype=np.int32), set[int]()
        order = np.argsort(-gain, kind="stable")[: np.count_nonzero(gain > 0)]
        for one, other in zip(first[order].tolist(), second[order].tolist(), strict=True):
            if one not in taken and other not in taken:
                target[other] = one
                taken.update((one, other))
        return np.asarray(target[self.labels])


def _chosen(weights: Floats | None, edges: NDArray[np.bool_]) -> Floats | None:
    return None if weights is None else weights[edges]


def settle(fit: Fit, rng: np.random.Generator) -> Fit:
    """Move nodes to their likeliest communities until none would move."""
    for _ in range(_MAX_ROUNDS):
        likeliest = fit.likeliest_labels()
        if np.array_equal(likeliest, fit.labels):
            break
        fit = Fit(fit.graph, np.where(rng.random(len(likeliest)) < _MOVING_SHARE, likeliest, fit.labels))
    return fit


def polish(fit: Fit, rng: np.random.Generator) -> Fit:
    """Settle nodes and merge communities in turn, for as long as that shortens the description."""
    best = min(fit, settle(fit, rng), key=lambda one: one.length)
    while not np.array_equal(merged := best.merged_labels(), best.labels):
        if (fit := settle(Fit(best.graph, merged), rng)).length >= best.length:
            break
        best = fit
    return best
