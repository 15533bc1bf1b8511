"""Our Combo against its definition, against pycombo, and against the partitions that a published study found."""

from dataclasses import replace
from itertools import product

import igraph
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpufair
from gpufair import Graph
from gpufair.core import NotApplicableError
from samples import cliques, published, same_partition, star
from strategies import graphs


def modularity(graph, labels, resolution=1):
    return igraph.Graph(n=graph.n_nodes, edges=graph.edges).modularity(labels.tolist(), resolution=resolution)


@given(graph=graphs(25), resolution=st.sampled_from([0, 0.4, 1, 3, 1e6]), seed=st.integers(0, 100))
def test_no_merge_and_no_move_of_one_node_gains(graph, resolution, seed):
    labels = gpufair.detect(graph, "combo", seeds=[seed], resolution=resolution)[0]
    moves = [*np.eye(graph.n_nodes, dtype=bool), *(labels == label for label in set(labels))]
    reached = modularity(graph, labels, resolution)
    for moved, destination in product(moves, range(labels.max() + 2)) if graph.n_edges else ():
        assert modularity(graph, np.where(moved, destination, labels), resolution) <= reached + 1e-7


def test_searches_by_bits_and_by_arcs_find_the_same_communities():
    # With weights, searches always follow arcs. These differ from 1 too little to change what is best.
    data = gpufair.generate("abcd", n=600, xi=0.2, min_degree=10, max_degree=30, min_community=50, max_community=120)
    weighted = replace(data.graph, weights=1 + 1e-6 * (np.arange(data.graph.n_edges) % 2))
    for graph in (data.graph, weighted):
        assert same_partition(gpufair.detect(graph, "combo")[0], data.truth)


@pytest.mark.parametrize("xi", [0.2, 0.4, 0.6])
def test_modularity_is_as_high_as_pycombos(xi):
    graph = gpufair.generate("abcd", n=400, xi=xi, max_degree=20, min_community=20, max_community=60).graph
    ours, theirs = (
        np.mean([modularity(graph, row) for row in gpufair.detect(graph, "combo", seeds=range(4), engine=engine)])
        for engine in ("kernel", "pycombo")
    )
    assert ours == pytest.approx(theirs, abs=0.004)


@pytest.mark.parametrize("network", ["football", "polbooks"])
def test_the_published_partition_is_the_best_of_a_few_seeds(test_data, network):
    data, partitions = published(test_data, network)
    best = max(gpufair.detect(data, "combo", seeds=range(5)), key=lambda row: modularity(data.graph, row))
    assert same_partition(best, partitions["Combo"].to_numpy())


def test_a_graph_past_the_limit_is_refused():
    with pytest.raises(NotApplicableError, match="at most 100,000 nodes with edges, not 100,001"):
        gpufair.detect(star(100_000), "combo")


def test_many_components_come_apart():
    data = cliques([2, 3, 5] * 100, linked=False)
    assert same_partition(gpufair.detect(data, "combo")[0], data.truth)


def test_hubs_whose_degrees_multiply_past_single_precision_come_apart():
    edges = star(5000).edges
    graph = Graph.from_edges(np.concatenate([edges, edges + 5001, [(0, 5001)]]))
    assert same_partition(gpufair.detect(graph, "combo")[0], np.arange(graph.n_nodes) // 5001)
