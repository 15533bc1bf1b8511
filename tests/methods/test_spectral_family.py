"""The spectral methods and their shared parts, against dense algebra and scikit-learn."""

from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.metrics import adjusted_rand_score, silhouette_score

from gpufair import Graph, InputError, generate, load
from gpufair.backend import algebra_on, get_device
from gpufair.core import NotApplicableError
from gpufair.methods import array_engine, eigenvectors
from gpufair.methods.array_engine import Run
from gpufair.methods.catalogue.fiedler import best_intervals, silhouette
from gpufair.methods.catalogue.rsc_sse import nearest_rows
from gpufair.methods.eigenvectors import leading_eigenvectors
from samples import cliques, run_method, same_partition, star

PLANTED = generate("abcd", n=300, xi=0.2, min_degree=8, max_degree=25, min_community=40, max_community=80, seed=1)
K = PLANTED.n_true_communities
DENSE = PLANTED.graph.adjacency().toarray()


def host_run():
    return Run(get_device("numpy"), algebra_on(get_device("numpy")), 0, np.random.default_rng(0))


def detect(name, graph=PLANTED.graph, **parameters):
    return run_method(name, graph, [0], get_device("numpy"), "scipy", **parameters)[0]


def normalised(matrix, tau=0):
    degrees = matrix.sum(axis=1) + tau
    return matrix / np.sqrt(np.outer(degrees, degrees))


def top_vectors(matrix, k, tau=0):
    return np.linalg.eigh(normalised(matrix, tau))[1][:, ::-1][:, :k]


def path(n_nodes):
    return Graph.from_edges(np.column_stack([np.arange(n_nodes - 1), np.arange(1, n_nodes)]))


@pytest.fixture
def impatient(monkeypatch):
    """Make the filter give up at once, as it does after half a minute on a long path."""
    monkeypatch.setattr(eigenvectors, "_MAX_ROUNDS", 1)
    monkeypatch.setattr(eigenvectors, "_MAX_DEGREE", 2)


@pytest.mark.parametrize("solver", ["filter", "inverse"])
@pytest.mark.parametrize(("k", "tau"), [(2, 0), (9, 0), (9, 5), (45, 0)])
@pytest.mark.parametrize(
    "graph",
    [
        PLANTED.graph,
        star(260),
        cliques([240]).graph,
        cliques([10] * 24).graph,
        cliques([8] * 30, linked=False).graph,
        Graph.from_edges([(node, (node + 1) % 400) for node in range(400)]),
    ],
    ids=["planted", "star", "complete", "chain", "pieces", "ring"],
)
def test_eigenvectors_are_found_even_where_eigenvalues_repeat(graph, k, tau, solver, request):
    if solver == "inverse":
        request.getfixturevalue("impatient")
    matrix = normalised(graph.adjacency().toarray(), tau)
    vectors = leading_eigenvectors("test", graph.adjacency(), k, host_run(), tau=tau)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(k), atol=1e-9)
    np.testing.assert_allclose(matrix @ vectors, vectors * np.linalg.eigvalsh(matrix)[::-1][:k], atol=2e-6)


@pytest.mark.parametrize(("name", "count"), [("spectral", "k"), ("rsc-k", "k"), ("rsc-v", "k"), ("fiedler", "kmax")])
def test_a_path_too_long_for_the_filter_is_cut_in_the_middle(impatient, name, count):
    cuts = np.flatnonzero(np.diff(detect(name, path(50_000), **{count: 2})))
    # k-means stops a little short of its best cut.
    assert cuts.tolist() == [pytest.approx(25_000, abs=250)]


def test_inverse_iteration_hands_its_vectors_back_to_a_gpu(impatient, emulated):
    found = run_method("spectral", path(500), [0], emulated, "scipy", k=3)[0]
    assert np.array_equal(found, detect("spectral", path(500), k=3))


@pytest.mark.parametrize("name", ["spectral", "rsc-k", "rsc-v", "rsc-sse", "fiedler", "kcut"])
def test_vectors_that_do_not_converge_are_refused(impatient, monkeypatch, name):
    monkeypatch.setattr(eigenvectors, "_MAX_INVERSIONS", 1)
    with pytest.raises(InputError, match=f"{name} did not converge"):
        detect(name, path(1000), true_k=2)


def test_factors_that_might_not_fit_are_refused(impatient, monkeypatch):
    monkeypatch.setattr("gpufair.core.memory.free_bytes", lambda: 10**8)
    with pytest.raises(InputError, match="To converge on this graph, spectral needs about"):
        detect("spectral", generate("abcd", n=10_000, xi=0.4).graph, k=2)


@pytest.mark.parametrize(("name", "last_step"), [("spectral", "kmeans"), ("rsc-v", "discretize")])
def test_unregularised_clustering_agrees_with_scikit_learn(name, last_step):
    peer = SpectralClustering(K, affinity="precomputed", assign_labels=last_step, random_state=0)
    assert same_partition(detect(name, k=K), peer.fit_predict(DENSE))


def test_rsc_k_ignores_the_dangling_chain_that_misleads_plain_spectral_clustering():
    graph = Graph.from_edges([*PLANTED.graph.edges, *((node, node + 1) for node in range(299, 312))])
    matrix = graph.adjacency().toarray()
    literal = KMeans(K, n_init=10, random_state=0).fit_predict(top_vectors(matrix, K, matrix.sum(axis=1).mean()))
    assert same_partition(detect("rsc-k", graph, k=K), literal)
    assert adjusted_rand_score(PLANTED.truth, literal[:300]) > 0.95
    assert adjusted_rand_score(PLANTED.truth, detect("spectral", graph, k=K)[:300]) < 0.9


@pytest.mark.parametrize("graph", [PLANTED.graph, star(30), cliques([2, 3, 4] * 4, linked=False).graph])
@pytest.mark.parametrize("has_weights", [False, True])
def test_nearest_rows_are_those_of_all_pairs_distances(graph, has_weights, monkeypatch):
    graph = replace(graph, weights=np.arange(graph.n_edges) % 4 / 2 + 0.5) if has_weights else graph
    monkeypatch.setattr(array_engine, "_ENTRIES_AT_ONCE", 500)
    matrix, rank = graph.adjacency().toarray(), np.random.default_rng(0).permutation(graph.n_nodes)
    for node, found in enumerate(nearest_rows(graph, 9, rank).toarray()):
        order = np.lexsort((rank, ((matrix - matrix[node]) ** 2).sum(axis=1)))
        assert set(np.flatnonzero(found)) == set(order[order != node][:9])


@pytest.mark.filterwarnings("ignore:The spectral clustering API")
def test_rsc_sse_agrees_with_scikit_learn_but_for_ties():
    peer = SpectralClustering(K, affinity="nearest_neighbors", n_neighbors=10, random_state=0)
    assert adjusted_rand_score(detect("rsc-sse", k=K), peer.fit_predict(DENSE)) > 0.95


@pytest.mark.parametrize("n_values", [2, 5, 8, 9, 13])
def test_intervals_are_the_best_of_all_cuts_and_have_scikit_learns_silhouette(n_values):
    values = np.sort(np.random.default_rng(n_values).normal(size=n_values))

    def error(cuts):
        return sum(part.var() * len(part) for part in np.split(values, cuts))

    for k, bounds in enumerate(best_intervals(values, min(5, n_values)), 2):
        assert tuple(bounds[1:-1]) == min(combinations(range(1, n_values), k - 1), key=error)
        if k < n_values:
            labels = np.repeat(np.arange(k), np.diff(bounds))
            assert silhouette(values, bounds) == pytest.approx(silhouette_score(values[:, None], labels))


@pytest.mark.parametrize("kmax", [2, 6])
def test_fiedler_follows_its_dense_definition(kmax):
    vector = top_vectors(DENSE, 2)[:, 1:] / np.sqrt(PLANTED.graph.degrees)[:, None]
    fits = [KMeans(k, n_init=20, tol=0, random_state=0).fit_predict(vector) for k in range(2, kmax + 1)]
    assert same_partition(detect("fiedler", kmax=kmax), max(fits, key=lambda fit: silhouette_score(vector, fit)))


def test_fiedler_halves_a_long_path_although_its_eigenvalues_crowd_together():
    labels = detect("fiedler", path(4000))
    # The squared error barely changes as the cut moves by a node.
    assert np.flatnonzero(np.diff(labels)).tolist() == [pytest.approx(1999, abs=2)]


def test_kcut_splits_recursively_and_comes_near_the_karate_clubs_best_modularity(best_club_modularity):
    many = cliques([7] * 9)
    assert same_partition(detect("kcut", many.graph), many.truth)
    club = nx.karate_club_graph()
    labels = detect("kcut", Graph.from_edges(list(club.edges)))
    parts = [np.flatnonzero(labels == label) for label in set(labels)]
    assert nx.community.modularity(club, parts, weight=None) == pytest.approx(best_club_modularity, abs=0.005)


@pytest.mark.parametrize("solver", ["dense", "filter", "inverse"])
def test_barred_eigenvectors_are_those_of_the_space_that_is_left(solver, request, monkeypatch):
    if solver == "inverse":
        request.getfixturevalue("impatient")
    monkeypatch.setattr(eigenvectors, "_DENSE_NODES", 1000 if solver == "dense" else 200)
    basis = np.linalg.qr(np.eye(K)[PLANTED.truth][:, :2] + np.random.default_rng(0).random((300, 2)), "complete")[0]
    expected = basis[:, 2:] @ np.linalg.eigh(basis[:, 2:].T @ normalised(DENSE) @ basis[:, 2:])[1][:, :-6:-1]
    found = leading_eigenvectors("test", PLANTED.graph.adjacency(), 5, host_run(), barred=basis[:, :2])
    np.testing.assert_allclose(abs(found.T @ expected), np.eye(5), atol=1e-3)


def test_fair_spectral_cuts_across_groups_that_plain_spectral_would_separate():
    nodes = np.arange(240)
    groups, truth = nodes % 2, nodes // 120
    odds = 0.02 + 0.5 * np.equal.outer(groups, groups) + 0.3 * np.equal.outer(truth, truth)
    graph = Graph.from_edges(np.argwhere(np.triu(np.random.default_rng(0).random(odds.shape) < odds)))
    assert same_partition(detect("spectral", graph, k=2), groups)
    assert same_partition(detect("fair-spectral", replace(graph, groups=groups), k=2), truth)
    # As a group of their own, these nodes would have to be spread over both communities.
    named = np.where(nodes < 100, "unknown", groups.astype(str))
    assert adjusted_rand_score(detect("fair-spectral", replace(graph, groupings={"sex": named}), k=2), truth) > 0.5
    with pytest.raises(NotApplicableError, match="Give them with --groups"):
        detect("fair-spectral", graph, k=2)
    with pytest.raises(NotApplicableError, match="cannot balance 240 groups"):
        detect("fair-spectral", replace(graph, groups=nodes), k=2)


@pytest.mark.parametrize(("k", "published"), [(2, 0.439), (5, 0.500)])
def test_fair_spectral_has_the_modularity_that_the_dfnmf_repository_records(test_data, k, published):
    folder = test_data / "real" / "highschool_facebook"
    data = load(folder / "edges.csv", truth=folder / "nodes.csv", truth_column="class", groups="gender")
    labels = detect("fair-spectral", data.graph, k=k)
    assert data.graph.to_igraph().modularity(labels.tolist()) == pytest.approx(published, abs=0.001)
