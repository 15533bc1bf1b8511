"""The kernel engine of walktrap makes igraph's mergers, from a matrix and from lists alike."""

import numpy as np
import pytest

import gpufair
from gpufair import Graph
from gpufair.backend import get_device
from gpufair.backend.devices.host import HostDevice
from gpufair.methods.catalogue.walktrap import mergers_of
from samples import same_partition


class Watched(HostDevice):
    def __init__(self):
        super().__init__()
        self.launched = []

    def _run(self, program, kernel, *more):
        self.launched.append(kernel)
        super()._run(program, kernel, *more)


def dense_and_random(rng):
    return rng.integers(150, size=(1500, 2))


def long_and_thin(rng):
    sources = np.arange(900).repeat(2)
    return np.column_stack([sources, sources + rng.integers(1, 5, len(sources))])


@pytest.mark.parametrize("steps", [2, 4, 7])
@pytest.mark.parametrize(
    ("edges", "kernel"), [(dense_and_random, "merge_by_matrix"), (long_and_thin, "merge_by_lists")]
)
def test_every_merger_is_igraphs_where_weights_leave_no_ties(monkeypatch, edges, kernel, steps):
    rng, host = np.random.default_rng(steps), Watched()
    monkeypatch.setattr("gpufair.methods.catalogue.walktrap.get_device", lambda name: host)
    rows = edges(rng)
    graph = Graph.from_edges(rows, weights=10 ** rng.uniform(-1, 1, len(rows)))
    expected = graph.to_igraph().community_walktrap(weights="weight", steps=steps).merges
    assert mergers_of(graph, host, steps).communities.tolist() == [sorted(pair) for pair in expected]
    assert kernel in host.launched


def test_the_costs_add_up_to_the_spread_of_the_profiles_and_the_gains_to_modularity():
    graph = gpufair.load("karate").graph
    links = graph.adjacency().toarray() + np.eye(graph.n_nodes)
    strengths = links.sum(axis=1)
    profiles = np.linalg.matrix_power(links / strengths[:, np.newaxis], 4) / np.sqrt(strengths)
    mergers = mergers_of(graph, get_device("cpu"), 4)
    assert mergers.costs.sum() == pytest.approx(np.square(profiles - profiles.mean(axis=0)).sum(), rel=1e-5)
    of_singletons = graph.to_igraph().modularity(range(graph.n_nodes))
    assert mergers.gains.sum() / (2 * graph.n_edges**2) == pytest.approx(-of_singletons)


def has_igraphs_partition(graph, **parameters):
    ours, theirs = (gpufair.detect(graph, "walktrap", engine=name, **parameters)[0] for name in ("kernel", "igraph"))
    return same_partition(ours, theirs)


@pytest.mark.parametrize("xi", [0.2, 0.6])
def test_the_partition_is_igraphs_on_a_graph_in_pieces(xi):
    edges = gpufair.generate("abcd", n=600, xi=xi).graph.edges
    assert has_igraphs_partition(Graph.from_edges([*edges.tolist(), (600, 601), (602, 603), (603, 604)], 607))


@pytest.mark.parametrize("weights", ["none", "duration"])
def test_the_partition_is_igraphs_on_a_real_network(test_data, weights):
    assert has_igraphs_partition(gpufair.load(test_data / "real" / "primary_school" / "edges.csv", weights=weights))


def test_the_partition_is_igraphs_after_walks_that_have_all_but_forgotten_their_start():
    assert has_igraphs_partition(Graph.from_edges(dense_and_random(np.random.default_rng(0))), steps=25)


def test_a_large_graph_whose_walks_stay_near_needs_no_matrix():
    # A matrix for these nodes would take 160 GB.
    nodes = np.arange(200_000)
    labels = gpufair.detect(Graph.from_edges(np.column_stack([nodes[1:], nodes[:-1]])), "walktrap")[0]
    assert np.count_nonzero(np.diff(labels)) == labels.max() > 100
