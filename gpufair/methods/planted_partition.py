"""Judging and improving a partition by how well it explains the edges.

The model is a degree-corrected planted partition: each community has its own rate of edges inside, and all pairs of
communities share one rate between them. A rate is a multiple of what the configuration model expects.
A weight counts as that many edges.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import Links, get_device
from gpufair.core import Counts, Floats, Graph, Labels
from gpufair.core.arrays import sum_by
from gpufair.methods.attribute_evidence import Mixes
from gpufair.methods.kernel_engine import kernel_runner
from gpufair.methods.relative_weights import weights_or_ones

_NEGLIGIBLE_NATS_PER_EDGE = 0.01
_MAX_ROUNDS = 15
# Nodes decide together, so some wait each round. Otherwise two neighbours could swap places for ever.
MOVING_SHARE = 0.8


def as_counts(graph: Graph) -> Graph:
    """Scale the weights so that they add up to Kish's effective sample size.

    That is the number of equal edges that would be as much evidence.
    """
    if graph.weights is None:
        return graph
    shares = graph.weights / graph.weights.max()
    return replace(graph, weights=shares * (shares.sum() / (shares**2).sum()))


class Evidence:
    """A graph that has edges, with the values of any attributes. All the fits to the graph share this object."""

    def __init__(self, graph: Graph, attributes: Sequence[Labels] = ()) -> None:
        self.graph = graph
        self.attributes = attributes
        self.total = graph.n_edges if graph.weights is None else float(graph.weights.sum())
        self.links = Links(kernel_runner(get_device("cpu")), graph)

    @cached_property
    def pointless_length(self) -> float:
        """The length at which a partition has found nothing: it is hardly shorter than with one big community."""
        return Fit(self, np.zeros(self.graph.n_nodes, np.int32)).length - _NEGLIGIBLE_NATS_PER_EDGE * self.total


class Fit:
    """The model fitted to labels."""

    def __init__(self, evidence: Evidence, labels: Labels) -> None:
        self.evidence = evidence
        self.graph = evidence.graph
        self.total = evidence.total
        is_used = np.bincount(labels) > 0
        self.labels = (np.cumsum(is_used, dtype=np.int32) - 1).take(labels)
        self.size = np.bincount(self.labels)
        self.volume = np.bincount(self.labels, self.graph.strengths)
        self.n_own_edges = evidence.links.own_edges(self.labels)
        self.inside = sum_by(self.labels, self.n_own_edges) / 2
        self.expected = self.volume**2 / (4 * self.total)
        # Adding 1 keeps the rate above zero when no edge is cut.
        self.rate_between = (self.total - self.inside.sum() + 1) / (self.total - self.expected.sum() + 1)
        self._mixes = [Mixes(values, self.labels) for values in evidence.attributes]

    def relabelled(self, labels: Labels) -> "Fit":
        return Fit(self.evidence, labels)

    @cached_property
    def ends(self) -> Labels:
        """[end, edge]: the communities that each edge joins."""
        return np.ascontiguousarray(self.labels.take(self.graph.edges).T)

    @cached_property
    def length(self) -> float:
        """The nats that describe the labels, the edges and the attributes, up to a constant. Less is better."""
        between = self.total * (np.log(self.rate_between) + 1 - self.rate_between)
        return float(self.costs(self).sum() - between)

    def costs(self, other: "Fit") -> Floats:
        """Return what each community of `other` adds to its length, at this fit's rate between communities."""
        saved = sum(mixes.saved(mixes.counts) for mixes in other._mixes)
        return self._cost(other.size, other.inside, other.expected) - saved

    def _cost(self, size: Counts, inside: Floats, expected: Floats) -> Floats:
        """Return the nats needed to name a community's members and its rate, minus the nats that the rate saves."""
        chance = self.rate_between * expected
        ratio = np.divide(inside, chance, out=np.ones(len(inside)), where=inside > chance)
        saved = inside * np.log(ratio) - chance * (ratio - 1)
        return np.asarray(size * np.log(self.graph.n_nodes / size) + np.log(self.total) / 2 - saved)

    def _options(self, nodes: NDArray[np.intp]) -> tuple[NDArray[np.intp], Labels, Floats]:
        """Return arrays of node, community and edge weight, for each community next to one of these nodes.

        A node's own community is always listed.
        """
        from scipy.sparse import csr_array

        links = self.evidence.links.matrix
        n_nodes = self.graph.n_nodes
        members = csr_array((np.ones(n_nodes), self.labels, np.arange(n_nodes + 1, dtype=np.int32)))
        counts = links[nodes] @ members
        return nodes.repeat(np.diff(counts.indptr)), counts.indices, counts.data

    def majority_labels(self) -> Labels:
        """Return the labels with each node moved to any community that gets over half of its edges."""
        node, option, n_edges = self._options(np.flatnonzero(2 * self.n_own_edges < self.graph.strengths))
        labels = self.labels.copy()
        is_majority = 2 * n_edges > self.graph.strengths[node]
        labels[node[is_majority]] = option[is_majority]
        return labels

    def paired_labels(self) -> Labels:
        """Return the labels with pairs of neighbours moved together, where each only holds the other in its community.

        A pair moves if each node then has at least half of its edges inside, and the two have more inside than before.
        """
        weights = weights_or_ones(self.graph)
        strengths = self.graph.strengths
        labels = self.labels.copy()
        node, option, n_edges = self._options(np.flatnonzero(2 * (self.n_own_edges - weights.max()) <= strengths))
        near = np.flatnonzero((option != labels[node]) & (2 * (n_edges + weights.max()) >= strengths[node]))
        near = near[np.lexsort((option[near], -n_edges[near], node[near]))]
        near = near[np.diff(node[near], prepend=-1) > 0]
        rival = np.full(len(labels), -1)
        pull = np.zeros(len(labels))
        rival[node[near]], pull[node[near]] = option[near], n_edges[near]
        goals = rival.take(self.graph.edges)
        pairs = np.flatnonzero((goals[:, 0] == goals[:, 1]) & (goals[:, 0] >= 0) & (self.ends[0] == self.ends[1]))
        ends = self.graph.edges[pairs]
        after = pull[ends] + weights[pairs, np.newaxis]
        moving = ends[(2 * after >= strengths[ends]).all(axis=1) & ((after - self.n_own_edges[ends]).sum(axis=1) > 0)]
        labels[moving] = rival[moving]
        return labels

    def likeliest_labels(self, nodes: NDArray[np.intp]) -> Labels:
        """Return the labels with each of these nodes in the community that its evidence makes likeliest."""
        # One edge at the overall rate steadies the rates of tiny communities.
        overall = (self.inside.sum() + 1) / (self.expected.sum() + 1)
        rate = np.maximum((self.inside + 1) / (self.expected + 1 / overall), self.rate_between)
        per_volume = (rate - self.rate_between) / (2 * self.total)
        joining = np.column_stack([np.log(rate / self.rate_between), self.volume * per_volume, np.log(self.size + 0.5)])
        # A node's own community is judged without that node in it. On a tie the node stays.
        labels = self.labels.copy()
        own = self.labels[nodes]
        staying = joining.take(own, axis=0)
        staying[:, 1] -= self.graph.strengths[nodes] * per_volume.take(own)
        staying[:, 2] = (np.log(self.size - 0.5) + 1e-9).take(own)
        labels[nodes] = self.evidence.links.likeliest(self.labels, nodes, joining, staying, self._attributes_by_arc())
        return labels

    def _attributes_by_arc(self) -> Floats | None:
        """Return the log probability of each arc's first node's attributes in the community of its second."""
        if not self._mixes:
            return None
        matrix = self.evidence.links.matrix
        node = np.arange(len(self.labels)).repeat(np.diff(matrix.indptr))
        option = self.labels[matrix.indices]
        return np.asarray(
            np.sum([mixes.evidence(node, option, option == self.labels[node]) for mixes in self._mixes], axis=0)
        )

    def merged_labels(self) -> Labels:
        """Return the labels with pairs of neighbouring communities merged, wherever that shortens the description."""
        is_cut = self.ends[0] != self.ends[1]
        ends = self.ends.compress(is_cut, axis=1)
        pairs, pair = np.unique(
            np.minimum(*ends).astype(np.int64) * len(self.size) + np.maximum(*ends), return_inverse=True
        )
        n_between = sum_by(pair, weights_or_ones(self.graph)[is_cut])
        first, second = np.divmod(pairs, len(self.size))
        together = self._cost(
            self.size[first] + self.size[second],
            self.inside[first] + self.inside[second] + n_between,
            (self.volume[first] + self.volume[second]) ** 2 / (4 * self.total),
        )
        for mixes in self._mixes:
            together -= mixes.saved(mixes.counts[first] + mixes.counts[second])
        apart = self.costs(self)
        gain = apart[first] + apart[second] - together
        target = np.arange(len(self.size), dtype=np.int32)
        taken: set[int] = set()
        gaining = np.flatnonzero(gain > 0)
        order = gaining[np.argsort(-gain[gaining], kind="stable")]
        for one, other in zip(first[order].tolist(), second[order].tolist(), strict=True):
            if one not in taken and other not in taken:
                target[other] = one
                taken.update((one, other))
        return np.asarray(target[self.labels])


def settle(fit: Fit, rng: np.random.Generator) -> Fit:
    """Move nodes to their likeliest communities until none would move."""
    for _ in range(_MAX_ROUNDS):
        likeliest = fit.likeliest_labels(np.arange(fit.graph.n_nodes))
        if np.array_equal(likeliest, fit.labels):
            break
        fit = fit.relabelled(np.where(rng.random(len(likeliest)) < MOVING_SHARE, likeliest, fit.labels))
    return fit


def mend(fit: Fit) -> Fit:
    """Put nodes and linked pairs where most of their edges are, unless that clearly lengthens the description."""
    # Where one community holds most of the graph, a majority can be mere chance.
    plain = fit.relabelled(fit.relabelled(fit.paired_labels()).majority_labels())
    return plain if plain.length < fit.length + _NEGLIGIBLE_NATS_PER_EDGE * fit.total else fit


def polish(fit: Fit, rng: np.random.Generator) -> Fit:
    """Settle nodes and merge communities in turn, for as long as that shortens the description."""
    best = min(fit, settle(fit, rng), key=lambda one: one.length)
    while not np.array_equal(merged := best.merged_labels(), best.labels):
        if (fit := settle(best.relabelled(merged), rng)).length >= best.length:
            break
        best = fit
    return best
