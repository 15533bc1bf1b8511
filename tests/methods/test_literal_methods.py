"""AGDL, Head/Tail, MCODE and Ricci flow, each against a slow, literal version of its definition."""

from dataclasses import replace
from fractions import Fraction
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import linprog

import gpufair
from gpufair.backend import Transporter, get_device
from gpufair.methods.catalogue import ricci
from gpufair.methods.catalogue.agdl import merge_by_affinity
from samples import cliques, same_partition, star


@pytest.fixture(params=range(3))
def graph(request):
    small = {"mean_degree": 6, "max_degree": 14, "min_community": 12, "max_community": 30}
    return gpufair.generate("lfr", n=90, mu=0.25, seed=request.param, **small).graph


def network_of(graph):
    network = nx.empty_graph(graph.n_nodes)
    network.add_edges_from(graph.edges.tolist(), length=1.0)
    return network


def with_weights(graph):
    return replace(graph, weights=np.random.default_rng(0).uniform(0.2, 3, graph.n_edges))


def labels_of(groups, n_nodes):
    labels = np.full(n_nodes, -1)
    for label, group in enumerate(groups):
        labels[list(group)] = label
    return labels


@pytest.mark.parametrize("has_weights", [False, True])
def test_agdl_makes_the_merge_of_highest_affinity_each_time(graph, has_weights):
    graph = with_weights(graph) if has_weights else graph
    matrix = graph.adjacency().toarray()

    def affinity(pair):
        return sum((matrix[np.ix_(a, b)] @ matrix[np.ix_(b, a)]).sum() / len(a) ** 2 for a, b in (pair, pair[::-1]))

    # Unequal sizes keep affinities from tying.
    start = np.repeat(np.arange(12, dtype=np.int32), np.arange(2, 14))
    clusters = [np.flatnonzero(start == label).tolist() for label in range(12)]
    while len(clusters) > 2:
        first, second = max(combinations(clusters, 2), key=affinity)
        clusters = [first + second, *(other for other in clusters if other not in (first, second))]
        assert same_partition(merge_by_affinity(graph, start, len(clusters)), labels_of(clusters, 90))


@pytest.mark.parametrize("graph", [gpufair.load("karate").graph, star(33), cliques([34]).graph])
def test_agdl_finds_k_communities_even_where_nearest_neighbours_form_fewer(graph):
    for k in range(1, 35):
        assert (gpufair.detect(graph, "agdl", seeds=range(3), k=k).max(axis=1) == k - 1).all()


def test_head_tail_recurses_on_the_edges_of_low_betweenness(graph):
    def kept(network):
        for nodes in nx.connected_components(network):
            scores = nx.edge_betweenness_centrality(network.subgraph(nodes), normalized=False)
            tail = [edge for edge, score in scores.items() if score <= sum(scores.values()) / len(scores) + 1e-9]
            yield from kept(nx.Graph(tail)) if 0.4 * len(scores) < len(tail) < len(scores) else tail

    remains = nx.empty_graph(90)
    remains.add_edges_from(kept(network_of(graph)))
    assert same_partition(gpufair.detect(graph, "head-tail")[0], labels_of(nx.connected_components(remains), 90))


def test_mcode_grows_complexes_from_the_heaviest_nodes(graph):
    network, weights, complexes = network_of(graph), {}, []
    for node in network:
        core = nx.k_core(nx.ego_graph(network, node))
        density = Fraction(2 * core.size(), max(len(core) * (len(core) - 1), 1))
        weights[node] = min(degree for _, degree in core.degree) * density
    while weights:
        start = max(weights, key=weights.get)
        heavy = [start, *(node for node in weights if weights[node] > Fraction(4, 5) * weights[start])]
        grown = nx.node_connected_component(network.subgraph(heavy), start)
        weights = {node: weight for node, weight in weights.items() if node not in grown}
        complexes.append(nx.k_core(network.subgraph(grown), 2))
    expected, labels = labels_of(complexes, 90), gpufair.detect(graph, "mcode")[0]
    assert 0 < (expected < 0).sum() < 90
    assert np.array_equal(labels < 0, expected < 0)
    assert same_partition(labels, expected)


@pytest.mark.parametrize("has_weights", [False, True])
@pytest.mark.parametrize("shape", [nx.florentine_families_graph(), nx.complete_multipartite_graph(1, 1, 18)])
def test_ricci_flow_moves_mass_along_shortest_paths(shape, has_weights):
    graph = gpufair.Graph.from_edges(list(shape.edges))
    network, ends = network_of(graph), list(map(tuple, graph.edges.tolist()))
    if has_weights:
        graph = with_weights(graph)
        nx.set_edge_attributes(
            network, dict(zip(ends, 1 / graph.weights / np.mean(1 / graph.weights), strict=True)), "length"
        )

    def masses(node):
        weights = np.exp([-(data["length"] ** 2) for data in network[node].values()])
        return [node, *network[node]], np.append(0.3, 0.7 * weights / weights.sum())

    for _ in range(4):
        distances, costs = nx.floyd_warshall_numpy(network, weight="length"), []
        for (sources, supply), (targets, demand) in (map(masses, edge) for edge in graph.edges.tolist()):
            n, m = len(sources), len(targets)
            sums = np.vstack([np.kron(np.eye(n), np.ones(m)), np.kron(np.ones(n), np.eye(m))])
            costs.append(linprog(distances[np.ix_(sources, targets)].ravel(), A_eq=sums, b_eq=[*supply, *demand]).fun)
        lengths = np.array(costs) / np.mean(costs)
        nx.set_edge_attributes(network, dict(zip(ends, lengths, strict=True)), "length")
    assert ricci.ricci_flow(get_device("cpu"), graph, alpha=0.3, rounds=4) == pytest.approx(lengths, rel=1e-5)


def test_ricci_samples_keep_each_neighbours_mean_mass_and_the_communities():
    transporter = Transporter(get_device("cpu"), gpufair.load("karate").graph)
    rng = np.random.default_rng(0)
    masses = (0.5 + rng.random(len(transporter.edges))) * (transporter.edges >= 0)
    draws = np.array([ricci.sampled(masses, transporter, 5, rng) for _ in range(2000)])
    n_kept, n_neighbours = (np.add.reduceat(one > 0, transporter.starts, axis=-1) for one in (draws, masses))
    assert (n_kept == np.minimum(n_neighbours, 5)).all()
    assert draws.mean(axis=0) == pytest.approx(masses, rel=0.25)
    data = cliques([30, 25, 35])
    assert same_partition(gpufair.detect(data, "ricci", neighbours=6)[0], data.truth)


def test_ricci_flow_stretches_only_the_bridges():
    data = cliques([6, 5, 7])
    is_bridge = np.not_equal(*data.truth[data.graph.edges.T])
    lengths = ricci.ricci_flow(get_device("cpu"), data.graph, alpha=0.5, rounds=10)
    assert lengths[is_bridge].min() > 5 * lengths[~is_bridge].max()
