"""The kernels' other objectives reach what their libraries reach, and follow weights and direction."""

import infomap
import leidenalg
import numpy as np
import pytest

import gpufair
from gpufair import Graph
from gpufair.methods import METHODS, resolve
from samples import cliques, same_partition

DATA = gpufair.generate("lfr", n=400, mu=0.35, weight_mu=0.3, mean_degree=10, max_degree=40, max_community=50)
WEIGHTED = DATA.graph
DIRECTED = Graph.from_edges(
    np.random.default_rng(0).permuted(WEIGHTED.edges, axis=1), 400, WEIGHTED.weights, directed=True
)


def by_engine(graph, method, library):
    return (gpufair.detect(graph, method, seeds=range(8), engine=engine) for engine in ("kernel", library))


@pytest.mark.parametrize("graph", [WEIGHTED.unweighted(), WEIGHTED, DIRECTED], ids=["plain", "weighted", "directed"])
def test_infomap_describes_a_walk_as_briefly_as_its_library(graph):
    def length(labels):
        network = infomap.Network()
        network.add_links(graph.arcs if graph.weights is None else np.column_stack([graph.arcs, graph.arc_weights]))
        options = {"two_level": True, "directed": graph.directed, "no_infomap": True}
        return infomap.run(network, initial_partition=dict(enumerate(labels.tolist())), **options).codelength

    ours, theirs = (np.mean(list(map(length, found))) for found in by_engine(graph, "infomap", "infomap"))
    assert ours == pytest.approx(theirs, rel=0.005)


def test_infomap_finds_no_modules_in_a_random_graph():
    edges = np.random.default_rng(0).integers(200, size=(3000, 2))
    labels = gpufair.detect(Graph.from_edges(np.concatenate([edges, edges + 200]), 401), "infomap", seeds=range(3))
    assert all(same_partition(row, np.arange(401) // 200) for row in labels)


@pytest.mark.parametrize(("method", "weights"), [("significance", None), ("surprise", None), ("surprise", "weight")])
def test_statistical_objectives_are_as_high_as_leidenalgs(method, weights):
    graph, options = (WEIGHTED, {"weights": weights}) if weights else (WEIGHTED.unweighted(), {})
    kind, network = getattr(leidenalg, f"{method.title()}VertexPartition"), graph.to_igraph()
    ours, theirs = (
        np.mean([kind(network, row, **options).quality() for row in found.tolist()])
        for found in by_engine(graph, method, "leidenalg")
    )
    assert ours == pytest.approx(theirs, rel=0.005)


@pytest.mark.parametrize("method", ["louvain", "leiden"])
def test_direction_alone_can_hold_the_communities(method):
    # Leicht and Newman's example: arcs fall evenly, but those between the halves all point one way.
    rng, half = np.random.default_rng(0), np.arange(60) // 30
    arcs = rng.permuted(np.argwhere(np.triu(rng.random((60, 60)) < 0.6, 1)), axis=1)
    arcs = np.where((half[arcs[:, 0]] != half[arcs[:, 1]])[:, None], np.sort(arcs), arcs)
    graph = Graph.from_edges(arcs, directed=True)
    scores = gpufair.compare(gpufair.Dataset(graph, half), [method], seeds=5)
    assert scores.summary["nmi"].min() > 0.7
    assert all(scores.runs["used_direction"])
    assert gpufair.compare(gpufair.Dataset(graph.undirected(), half), [method], seeds=5).summary["nmi"].max() < 0.2


def test_directed_modularity_is_as_high_as_leidenalgs():
    ours, theirs = (
        gpufair.evaluate(DIRECTED, predicted=found).summary["modularity"].mean()
        for found in by_engine(DIRECTED, "rb", "leidenalg")
    )
    assert ours == pytest.approx(theirs, abs=0.002)


def test_auto_keeps_direction_where_cugraph_would_drop_it():
    leiden, large = METHODS.find("leiden"), {"has_rapids": True, "n_edges": 10**7}
    assert [resolve(leiden, {}, directed=way, **large).engine_name for way in (False, True)] == ["cugraph", "kernel"]


@pytest.mark.parametrize(
    "method", ["louvain", "leiden", "infomap", "label-propagation", "ecg", "combo", "spinglass", "consensus"]
)
def test_a_light_node_follows_the_heavier_of_its_light_edges(method):
    edges = cliques([8, 9]).graph.edges
    graph = Graph.from_edges(
        [*edges.tolist(), (17, 0), (17, 1), (17, 9), (17, 10), (17, 11)],
        18,
        [1e6] * len(edges) + [4e-6, 4e-6, 1e-6, 1e-6, 1e-6],
    )
    for labels in gpufair.detect(graph, method, seeds=range(5)):
        assert same_partition(labels, np.array([0] * 8 + [1] * 9 + [0]))
