"""The block models. `.ci/graph-tool` runs the tests that need graph-tool."""

from functools import cache
from itertools import combinations, pairwise
from math import log

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import gpufair
from gpufair.backend import get_device
from gpufair.methods.catalogue.sbm import szekeres_table
from gpufair.methods.catalogue.sbm_nested import block_levels
from gpufair.methods.libraries import GRAPH_TOOL
from samples import same_partition

both_models = pytest.mark.parametrize("name", ["sbm", "sbm-nested"])
needs_graph_tool = pytest.mark.skipif(not GRAPH_TOOL.is_installed, reason="graph-tool is not installed")


def planted(chances, size, seed=0):
    """Return a graph whose blocks link with these chances, and its blocks."""
    blocks = np.arange(size * len(chances)) % len(chances)
    draws = np.random.default_rng(seed).random((len(blocks), len(blocks)))
    edges = np.argwhere(np.triu(draws < np.array(chances)[blocks[:, None], blocks], 1))
    return gpufair.Graph.from_edges(edges, len(blocks)), blocks


def with_sides(n_sides, n_nodes, mean_degree):
    """Return a random graph with no edges inside its sides, and the sides."""
    n_draws = n_nodes * mean_degree * n_sides // (2 * (n_sides - 1))
    edges = np.random.default_rng(0).integers(n_nodes, size=(n_draws, 2))
    edges = edges[edges[:, 0] % n_sides != edges[:, 1] % n_sides]
    return gpufair.Graph.from_edges(edges, n_nodes), np.arange(n_nodes) % n_sides


def ring_of_cliques(count):
    inside = [(8 * clique + a, 8 * clique + b) for clique in range(count) for a, b in combinations(range(8), 2)]
    return gpufair.Graph.from_edges([*inside, *((8 * one, (8 * one + 9) % (8 * count)) for one in range(count))])


def by_kernel(graph, n_seeds=3, name="sbm"):
    return gpufair.detect(graph, name, engine="kernel", seeds=range(n_seeds), device="cpu")


@both_models
@pytest.mark.parametrize(
    "chances",
    [
        pytest.param(0.004 + 0.05 * np.eye(4), id="communities"),
        pytest.param([[0, 0.03], [0.03, 0]], id="two sides"),
        pytest.param(np.kron(0.002 + 0.05 * np.eye(3), [[0, 1], [1, 0]]), id="communities of two sides"),
        pytest.param(0.03 * (1 - np.eye(4)), id="four sides"),
        pytest.param(0.02 * (np.roll(np.eye(5), 1, 0) + np.roll(np.eye(5), -1, 0)), id="a cycle of blocks"),
    ],
)
def test_the_kernel_finds_blocks_of_any_shape(name, chances):
    graph, blocks = planted(chances, 300)
    assert min(adjusted_rand_score(blocks, labels) for labels in by_kernel(graph, 2, name)) > 0.97


@pytest.mark.parametrize(
    ("n_sides", "n_nodes", "mean_degree"),
    [(4, 2000, 20), (5, 2500, 30), (6, 1800, 50), pytest.param(3, 39_000, 15, marks=pytest.mark.slow)],
)
def test_the_kernel_finds_many_sides_of_a_sparse_graph(n_sides, n_nodes, mean_degree):
    graph, sides = with_sides(n_sides, n_nodes, mean_degree)
    assert min(adjusted_rand_score(sides, labels) for labels in by_kernel(graph, 2)) > 0.97


@both_models
def test_the_kernel_finds_one_block_in_a_random_graph(name):
    assert not by_kernel(planted([[0.02]], 1000)[0], 2, name).any()


@both_models
def test_more_components_than_blocks_leave_the_large_ones_blocks_alone(name):
    graph, blocks = planted(0.004 + 0.1 * np.eye(3), 200)
    pairs = np.arange(600, 2600).reshape(-1, 2)
    for labels in by_kernel(gpufair.Graph.from_edges(np.concatenate([graph.edges, pairs]), 2602), 3, name):
        assert adjusted_rand_score([*blocks, *[3] * 2000, 4, 5], labels) == 1


def test_a_ring_of_cliques_is_found_while_its_blocks_repay_their_description():
    assert adjusted_rand_score(np.arange(80) // 8, by_kernel(ring_of_cliques(10), 1)[0]) == 1
    assert 20 < by_kernel(ring_of_cliques(200), 1).max() < 76


def test_the_nested_model_finds_cliques_that_are_too_many_for_the_plain_one():
    assert adjusted_rand_score(np.arange(1600) // 8, by_kernel(ring_of_cliques(200), 1, "sbm-nested")[0]) > 0.98


def test_the_nested_kernel_returns_every_level():
    chances = 0.002 + np.kron(np.eye(3), 0.15 + 0.75 * np.eye(4))
    graph, blocks = planted(chances, 16)
    graph = gpufair.Graph.from_edges(graph.edges, graph.n_nodes + 1)
    (levels,) = block_levels(graph, [0], get_device("cpu"))
    np.testing.assert_array_equal(levels[0], by_kernel(graph, 1, "sbm-nested")[0])
    assert len(levels) == 2
    assert same_partition(levels[0], np.append(blocks, 12))
    assert same_partition(levels[1], np.append(blocks // 4, 3))


@pytest.mark.parametrize(("total", "n_parts"), [(40, 3), (120, 12), (200, 60), (150, 150)])
def test_the_table_gives_the_number_of_ways_to_split_a_sum(total, n_parts):
    @cache
    def ways(rest, most):
        return 1 if rest == 0 else 0 if most == 0 or rest < 0 else ways(rest, most - 1) + ways(rest - most, most)

    place = (n_parts**2 / total) ** 0.25
    g, log_f = (np.interp(place, np.linspace(0, 4, 1025), column) for column in szekeres_table().T)
    assert g * total**0.5 + log_f - log(total) == pytest.approx(log(ways(total, n_parts)), abs=0.1)


@needs_graph_tool
@pytest.mark.parametrize(("generator", "mixing"), [("abcd", {"xi": 0.3}), ("lfr", {"mu": 0.3})])
def test_the_kernels_description_is_as_short_as_graph_tools(generator, mixing):
    import graph_tool.all as graph_tool

    graph = gpufair.generate(generator, n=1000, **mixing).graph
    network = graph_tool.Graph(graph.edges.astype(np.int64), directed=False)
    ours, theirs = (
        graph_tool.BlockState(network, b=network.new_vp("int", labels[0])).entropy()
        for labels in (by_kernel(graph, 1), gpufair.detect(graph, "sbm", engine="graph-tool"))
    )
    assert ours < 1.002 * theirs


@needs_graph_tool
def test_the_nested_kernels_description_is_as_short_as_graph_tools():
    import graph_tool.all as graph_tool

    graph = gpufair.generate("lfr", n=1500, mu=0.3).graph
    network = graph_tool.Graph(graph.edges.astype(np.int64), directed=False)
    (levels,) = block_levels(graph, [0], get_device("cpu"))
    # graph-tool takes each level's blocks by the blocks of the level below.
    levels = [np.arange(graph.n_nodes), *levels, np.zeros(graph.n_nodes, int)]
    parents = [upper[np.unique(lower, return_index=True)[1]] for lower, upper in pairwise(levels)]
    ours = graph_tool.NestedBlockState(network, bs=parents).entropy()
    assert ours < 1.002 * graph_tool.minimize_nested_blockmodel_dl(network).entropy()


@needs_graph_tool
@both_models
def test_groups_with_no_edges_inside_are_found(name):
    graph, sides = planted([[0, 0.7], [0.7, 0]], 30)
    assert adjusted_rand_score(sides, gpufair.detect(graph, name, engine="graph-tool")[0]) > 0.9


@needs_graph_tool
def test_the_nested_model_returns_its_finest_level():
    data = gpufair.generate("lfr", n=400, mu=0.05, mean_degree=12, max_degree=15, max_community=25)
    assert adjusted_rand_score(data.truth, gpufair.detect(data, "sbm-nested", engine="graph-tool")[0]) > 0.9


@needs_graph_tool
def test_numpys_global_generator_is_left_as_it_was():
    before = np.random.get_state()  # noqa: NPY002
    gpufair.detect("karate", "sbm", engine="graph-tool")
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002
