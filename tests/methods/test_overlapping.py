"""The methods that find covers, and the generator that plants them."""

from itertools import combinations

import networkx
import numpy as np
import pytest

import gpufair
from gpufair import Cover, Graph, InputError
from gpufair.methods.catalogue.ego_splitting import _copies
from gpufair.methods.cover_engine import without_nested
from samples import AWKWARD

NAMES = ["slpa", "ego-splitting"]


@pytest.mark.parametrize("name", NAMES)
def test_every_node_of_any_graph_is_placed_and_a_seed_repeats(name):
    for title, graph in AWKWARD.items():
        first, _, again = gpufair.detect(graph, name, seeds=[2**63 - 1, 1, 2**63 - 1])
        assert first.counts.min() >= 1, title
        assert first.sets() == again.sets(), title
        assert not any(one <= other or other <= one for one, other in combinations(first.sets(), 2)), title
        assert all({node} in first.sets() for node in np.flatnonzero(graph.degrees == 0)), title


@pytest.mark.parametrize("name", NAMES)
def test_the_gpu_finds_the_same_cover(name, emulated):
    here, there = (gpufair.detect("karate", name, device=device)[0] for device in ("cpu", "cuda"))
    assert here.sets() == there.sets()


def test_ego_splitting_puts_a_node_in_each_of_its_cliques():
    cliques = [set(range(start, start + 6)) for start in (0, 5, 10)]
    graph = Graph.from_edges([pair for clique in cliques for pair in combinations(clique, 2)])
    assert sorted(gpufair.detect(graph, "ego-splitting", base="louvain")[0].sets(), key=min) == cliques
    with pytest.raises(InputError, match="base must be"):
        gpufair.detect(graph, "ego-splitting", base="slpa")


@pytest.mark.parametrize("n_edges", [150, 900])
def test_a_node_has_a_copy_for_each_component_of_its_neighbours(n_edges):
    graph = Graph.from_edges(np.random.default_rng(0).integers(50, size=(n_edges, 2)), 50)
    network, found = graph.to_networkx(), {}
    for copy, ends in zip(
        _copies(graph).ravel(), np.hstack([graph.edges, graph.edges[:, ::-1]]).reshape(-1, 2), strict=True
    ):
        found.setdefault((copy, ends[0]), set()).add(ends[1])
    assert len({copy for copy, _ in found}) == len(found)
    assert {(node, frozenset(own)) for (_, node), own in found.items()} == {
        (node, frozenset(own))
        for node in network
        for own in networkx.connected_components(network.subgraph(network[node]))
    }


def test_nested_and_repeated_communities_are_dropped():
    cover = Cover.from_pairs([0, 1, 0, 1, 2, 0, 1, 2, 2, 3], [0, 0, 1, 1, 1, 2, 2, 2, 3, 3], 4)
    assert without_nested(cover).sets() == [{0, 1, 2}, {2, 3}]


def test_slpa_recovers_the_published_benchmark(test_data):
    folder = test_data / "real" / "lfr_overlap_10k"
    assert gpufair.compare(folder / "g.nse", "slpa", truth=folder / "g.cnl", weights="none").summary["onmi"][0] >= 0.94


@pytest.mark.parametrize(("mu", "n_overlapping", "memberships"), [(0.1, 200, 2), (0.4, 1000, 4), (0.3, 2000, 2)])
def test_overlapping_lfr_has_what_was_asked_for(mu, n_overlapping, memberships):
    data = gpufair.generate("lfr", n=2000, mu=mu, n_overlapping=n_overlapping, memberships=memberships, weight_mu=0.2)
    counts, graph, members = data.truth.counts, data.graph, data.truth.matrix().toarray()
    assert sorted(counts) == [1] * (2000 - n_overlapping) + [memberships] * n_overlapping
    assert (data.mixing, graph.degrees.mean() / 20) == pytest.approx((mu, 1), abs=0.07)
    assert data.mixing == pytest.approx(mu, abs=0.02)
    assert graph.weights[data.crosses()].sum() / graph.weights.sum() == pytest.approx(0.2)
    inner = (graph.unweighted().adjacency() @ members)[counts > 1][members[counts > 1] > 0].reshape(-1, memberships)
    assert np.median(inner.min(axis=1) / inner.max(axis=1)) > 0.6


@pytest.mark.parametrize("given", [{"n_overlapping": 501}, {"n_overlapping": 5, "memberships": 90}, {"memberships": 3}])
def test_impossible_overlap_is_refused(given):
    with pytest.raises(InputError, match=r"n_overlapping|memberships"):
        gpufair.generate("lfr", n=500, mu=0.2, **given)
