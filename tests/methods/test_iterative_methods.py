"""EM, DER, belief propagation and Markov clustering against literal versions, and all array methods on a GPU."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.special import softmax, xlogy

from gpufair import GpufairError, Graph, generate
from gpufair.backend import get_device, propagate_beliefs
from gpufair.methods import METHODS, array_engine
from gpufair.methods.array_engine import ArrayEngine
from gpufair.methods.catalogue import em
from gpufair.methods.catalogue.belief import critical_beta
from samples import cliques, published, run_method, same_partition, star
from standins.cupy import gpu

CLUB = Graph.from_edges(list(nx.karate_club_graph().edges))
PLANTED = generate("abcd", n=240, xi=0.2, max_degree=20, min_community=30, max_community=80, seed=0)
WEIGHTED_CLUB = replace(CLUB, weights=nx.to_numpy_array(nx.karate_club_graph())[*CLUB.edges.T])
GROUPED = replace(PLANTED.graph, groups=np.arange(240) % 3)
ON_ARRAYS = [name for name, method in METHODS.all().items() if isinstance(method.engines.get("scipy"), ArrayEngine)]


def detect(name, graph, seed=0, **parameters):
    return run_method(name, graph, [seed], get_device("numpy"), "auto", **parameters)[0]


def modularity(graph, labels):
    parts = [np.flatnonzero(labels == label) for label in set(labels)]
    return nx.community.modularity(nx.Graph(graph.edges.tolist()), parts)


@pytest.mark.parametrize(("graph", "k"), [(CLUB, 2), (PLANTED.graph, 4)])
@pytest.mark.parametrize("rounds", [3, 100])
def test_em_follows_newman_and_leichts_equations(graph, k, rounds):
    matrix = graph.adjacency().toarray()
    pi, theta = np.ones(k) / k, 1 + 0.1 * np.random.default_rng(0).random((graph.n_nodes, k))
    theta /= theta.sum(axis=0)
    for _ in range(rounds):
        q = pi * np.array([theta[row > 0].prod(axis=0) for row in matrix])
        q /= q.sum(axis=1, keepdims=True)
        pi, theta = q.mean(axis=0), matrix.T @ q / (graph.degrees @ q)
    assert same_partition(detect("em", graph, k=k, rounds=rounds), q.argmax(axis=1))


@pytest.mark.parametrize("nudge", [0.1, 1e-6])
def test_em_stops_once_it_has_converged_and_not_before(monkeypatch, nudge):
    products = []
    monkeypatch.setattr(em, "sparse_product", lambda _, matrix, dense: products.append(1) or matrix @ dense)
    early = detect("em", PLANTED.graph, k=4, nudge=nudge, rounds=300)
    assert len(products) < 300
    monkeypatch.setattr(em, "_SETTLED", -1)
    assert np.array_equal(early, detect("em", PLANTED.graph, k=4, nudge=nudge, rounds=300))


def test_em_finds_groups_that_link_only_to_each_other():
    graph = Graph.from_edges(list(nx.bipartite.random_graph(20, 20, 0.4, seed=0).edges))
    assert same_partition(detect("em", graph, k=2, starts=5), np.arange(40) // 20)


@pytest.mark.parametrize(
    ("graph", "k", "steps"), [(CLUB, 2, 3), (CLUB, 8, 1), (WEIGHTED_CLUB, 3, 3), (PLANTED.graph, 5, 3)]
)
def test_der_follows_its_dense_definition(graph, k, steps):
    walk = graph.adjacency().toarray() / graph.strengths[:, None]
    measures = sum(np.linalg.matrix_power(walk, step + 1) for step in range(steps)) / steps
    labels = np.random.default_rng(0).permutation(graph.n_nodes) % k
    for _ in range(50):
        centres = [np.average(measures, 0, graph.strengths * (labels == label)) for label in np.unique(labels)]
        labels = np.argmax([xlogy(measures, centre).sum(axis=1) for centre in centres], axis=0)
    assert same_partition(detect("der", graph, k=k, steps=steps), labels)


def literal_marginals(graph, q):
    """Return β and the marginals after message-by-message updates of Zhang and Moore's equations."""
    beta, matrix, strengths = critical_beta(graph, q), graph.adjacency().toarray(), graph.strengths
    rng, neighbours = np.random.default_rng(1), nx.Graph(graph.edges.tolist())
    messages = {(i, j): rng.dirichlet(np.ones(q)) for i in neighbours for j in neighbours[i]}
    marginals = np.full((graph.n_nodes, q), 1 / q)
    for i in list(neighbours) * 60:
        heard = np.log1p(
            np.array([messages[j, i] for j in neighbours[i]]) * np.expm1(beta * matrix[i, list(neighbours[i]), None])
        )
        total = heard.sum(axis=0) - beta * strengths[i] / strengths.sum() * (strengths @ marginals)
        for j, message in zip(neighbours[i], softmax(total - heard, axis=1), strict=True):
            messages[i, j] = (messages[i, j] + message) / 2
        marginals[i] = (marginals[i] + softmax(total)) / 2
    return beta, marginals


@pytest.mark.parametrize("graph", [CLUB, WEIGHTED_CLUB])
def test_belief_reaches_the_fixed_point_of_message_by_message_updates(graph):
    beta, marginals = literal_marginals(graph, 2)
    gains = np.expm1(beta * graph.adjacency().data)
    assert graph.degrees.mean() * np.mean((gains / (gains + 2)) ** 2) == pytest.approx(1)
    found = propagate_beliefs(get_device("cpu"), graph.adjacency(), 2, beta, 300, np.random.default_rng(1))
    np.testing.assert_allclose(found[:, found[0].argmax()], marginals[:, marginals[0].argmax()], atol=2e-3)


@pytest.mark.parametrize("network", ["karate", "polbooks"])
def test_belief_adds_communities_while_the_literal_updates_gain_modularity(network, request):
    graph = CLUB if network == "karate" else published(request.getfixturevalue("test_data"), network)[0].graph
    expected = np.zeros(graph.n_nodes, int)
    for q in range(2, 8):
        labels = literal_marginals(graph, q)[1].argmax(axis=1)
        if modularity(graph, labels) < modularity(graph, expected) + 0.005:
            break
        expected = labels
    assert expected.any()
    assert same_partition(detect("belief", graph), expected)


def test_belief_finds_no_communities_in_a_random_graph():
    graph = Graph.from_edges(list(nx.gnm_random_graph(1000, 3000, seed=0).edges))
    assert not detect("belief", graph, kmax=3).any()


@pytest.mark.parametrize("graph", [CLUB, WEIGHTED_CLUB, PLANTED.graph])
@pytest.mark.parametrize(("expansion", "inflation", "prune"), [(2, 2, 0.001), (2, 1.5, 0), (3, 2.5, 0.01)])
def test_markov_follows_its_dense_definition(graph, expansion, inflation, prune, monkeypatch):
    monkeypatch.setattr(array_engine, "_ENTRIES_AT_ONCE", 20_000)
    flow = graph.adjacency().toarray()
    flow += np.diag(flow.max(axis=0))
    for _ in range(60):
        flow = np.linalg.matrix_power(flow / flow.sum(axis=0), expansion) ** inflation
        flow[flow < max(prune, 1e-30) * flow.sum(axis=0)] = 0
    found = detect("markov", graph, expansion=expansion, inflation=inflation, prune=prune)
    assert same_partition(found, (flow > 0).argmax(axis=0))


def test_markov_keeps_rows_that_lie_wholly_below_the_pruning_threshold():
    assert not detect("markov", cliques([30]).graph, prune=0.1).any()
    assert not detect("markov", star(50), prune=0.1).any()


@pytest.mark.parametrize("name", ON_ARRAYS)
def test_cupy_gives_the_labels_of_numpy(emulated, name):
    before = gpu.bytes_to_device
    found, expected = (run_method(name, GROUPED, [3], on, "scipy", 4) for on in (emulated, get_device("numpy")))
    assert np.array_equal(found, expected)
    assert gpu.bytes_to_device - before > PLANTED.graph.edges.nbytes


@pytest.mark.parametrize("name", [*ON_ARRAYS, "belief", "deepwalk", "ricci"])
def test_a_run_that_cannot_fit_is_refused(name, monkeypatch):
    monkeypatch.setattr("gpufair.core.memory.SMALL_BYTES", 0)
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 1000}))
    with pytest.raises(GpufairError, match=f"{name} needs about"):
        run_method(name, GROUPED, [0], get_device("numpy"), "scipy" if name in ON_ARRAYS else "kernel", 4)
