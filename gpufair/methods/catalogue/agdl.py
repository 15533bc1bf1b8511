"""AGDL, graph degree linkage: from nearest-neighbour components, merge the clusters of highest affinity until k remain.

The affinity of clusters a and b is pull(a, b) / |a|² + pull(b, a) / |b|², where pull(a, b) sums, over b's nodes,
in-degree from a × out-degree to a. In an undirected graph, both are the weight of the node's edges to a. Every linked
pair of clusters is a candidate here, so these are the exact merges that AGDL's short lists of candidates approximate.
"""

import heapq
from collections import defaultdict

import numpy as np

from gpufair.core import Graph, Labels
from gpufair.core.arcs import arc_ends
from gpufair.core.components import component_labels
from gpufair.methods.common_parameters import K
from gpufair.methods.components import on_linked_nodes
from gpufair.methods.method import Method, SeedBySeed
from gpufair.methods.relative_weights import weights_or_ones, with_relative_weights


class _Clusters:
    """`links[a][node]` is the weight of the node's edges to a, and `pull[a][b]` sums their squares over b's nodes."""

    def __init__(self, graph: Graph, labels: Labels) -> None:
        self.label: list[int] = labels.tolist()
        self.members: dict[int, list[int]] = {cluster: [] for cluster in self.label}
        self.links: dict[int, dict[int, float]] = {cluster: defaultdict(float) for cluster in self.members}
        self.pull: dict[int, dict[int, float]] = {cluster: defaultdict(float) for cluster in self.members}
        for node, cluster in enumerate(self.label):
            self.members[cluster].append(node)
        for (first, second), weight in zip(graph.edges.tolist(), weights_or_ones(graph).tolist(), strict=True):
            self._link(self.label[first], second, weight)
            self._link(self.label[second], first, weight)

    def _link(self, cluster: int, node: int, weight: float) -> None:
        if self.label[node] != cluster:
            before = self.links[cluster][node]
            self.links[cluster][node] = before + weight
            self.pull[cluster][self.label[node]] += weight * (2 * before + weight)

    def size(self, cluster: int) -> int:
        return len(self.members.get(cluster, ()))

    def closest(self, cluster: int) -> tuple[float, int]:
        """Return the cluster's highest affinity, and the cluster that it has it with. It must have a neighbour."""
        pull = self.pull
        members = self.members
        own = self.size(cluster) ** 2
        return max(
            (value / own + pull[other][cluster] / len(members[other]) ** 2, other)
            for other, value in pull[cluster].items()
        )

    def merge(self, first: int, second: int) -> int:
        """Move the smaller cluster into the larger, and return the larger."""
        small, large = sorted((first, second), key=self.size)
        for node in self.members[small]:
            self.label[node] = large
        self.members[large] += self.members.pop(small)
        for other in self.pull.pop(small):
            moved = self.pull[other].pop(small)
            if other != large:
                self.pull[other][large] += moved
        for node, weight in self.links.pop(small).items():
            self._link(large, node, weight)
        return large


def merge_by_affinity(graph: Graph, labels: Labels, k: int) -> Labels:
    """Merge the clusters of `labels` until there are k, or no two are linked."""
    clusters = _Clusters(graph, labels)
    offers: list[tuple[float, int, int, int, int]] = []

    def offer(cluster: int) -> None:
        if clusters.pull[cluster]:
            affinity, other = clusters.closest(cluster)
            heapq.heappush(offers, (-affinity, cluster, other, clusters.size(cluster), clusters.size(other)))

    for cluster in clusters.members:
        offer(cluster)
    # A merge changes only the merged cluster's affinities, and its new offer covers those. An offer is stale if either
    # cluster's size has changed since it was made.
    while offers and len(clusters.members) > k:
        _, cluster, other, size, other_size = heapq.heappop(offers)
        if clusters.size(cluster) == size:
            offer(clusters.merge(cluster, other) if clusters.size(other) == other_size else cluster)
    return np.array(clusters.label, np.int32)


def _nearest_neighbour_components(graph: Graph, seed: int, k: int) -> Labels:
    # A node's nearest neighbour is the one with the heaviest edge. Ties, which are the rule without weights, are broken
    # by a random ranking of the nodes.
    rank = np.random.default_rng(seed).permutation(graph.n_nodes)
    best = np.full(graph.n_nodes, graph.n_nodes)
    source, target = arc_ends(graph)
    weights = np.tile(weights_or_ones(graph), 2)
    heaviest = np.zeros(graph.n_nodes)
    np.maximum.at(heaviest, source, weights)
    is_nearest = weights == heaviest[source]
    np.minimum.at(best, source[is_nearest], rank[target[is_nearest]])
    forest = Graph.from_edges(np.column_stack([np.arange(graph.n_nodes), np.argsort(rank)[best]]), graph.n_nodes)
    links = forest.edges
    if graph.n_nodes - len(links) < k:
        # There are too few components, and merging cannot make more. Cut the links between hubs until there are 2k, so
        # that affinity still decides the last merges.
        order = np.lexsort((rank[links].max(axis=1), forest.degrees[links].min(axis=1)))
        links = links[order[: max(graph.n_nodes - 2 * k, 0)]]
    return component_labels(graph.n_nodes, links)


def _numpy(graph: Graph, *, seed: int, k: int) -> Labels:
    return on_linked_nodes(
        with_relative_weights(graph),
        lambda linked: merge_by_affinity(linked, _nearest_neighbour_components(linked, seed, k), k),
    )


METHOD = Method(
    name="agdl",
    family="hierarchical",
    reference="Zhang, Wang, Zhao and Tang (2012)",
    engines={"numpy": SeedBySeed(_numpy, weighted=True)},
    parameters=[K],
    revision=2,
)
