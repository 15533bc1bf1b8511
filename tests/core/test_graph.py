"""Building the canonical graph."""

import pickle
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpufair
from gpufair import Dataset, Graph, InputError

NODES = st.one_of(st.integers(0, 6), st.sampled_from([-3, 10**12]))


@given(st.lists(st.tuples(NODES, NODES), max_size=20))
def test_edges_are_simple_sorted_and_counted(pairs):
    graph = Graph.from_edges(pairs)
    distinct = sorted({tuple(sorted(pair)) for pair in pairs if pair[0] != pair[1]})
    n_loops = sum(first == second for first, second in pairs)
    assert graph.node_ids.tolist() == sorted({node for pair in pairs for node in pair})
    assert list(map(tuple, graph.node_ids[graph.edges].tolist())) == distinct
    assert (graph.n_self_loops, graph.n_duplicates) == (n_loops, len(pairs) - n_loops - len(distinct))
    assert graph.digest == Graph.from_edges([pair[::-1] for pair in reversed(pairs)]).digest


def test_ids_are_names_unless_the_node_count_is_given():
    assert Graph.from_edges([(1, 2), (2, 4)]).n_nodes == 3
    assert Graph.from_edges([(1, 2), (2, 4)], n_nodes=6).n_isolated == 3
    assert Graph.from_edges([("b", "a"), ("c", "b")]).edges.tolist() == [[0, 1], [1, 2]]


def test_the_callers_array_is_left_alone_and_the_graphs_cannot_change():
    edges = np.array([[1, 0], [2, 1]], np.int32)
    graph = Graph.from_edges(edges, 3)
    assert edges.tolist() == [[1, 0], [2, 1]]
    with pytest.raises(ValueError, match="read-only"):
        graph.edges[0, 0] = 2


@pytest.mark.parametrize(
    ("edges", "n_nodes", "message"),
    [
        ([[0, 1, 2], [1, 2, 0]], None, r"shape \(2, 3\)"),
        ([[0, 1], [2]], None, "differ in length"),
        ([[0, 1.5]], None, "fractional"),
        ([[0, np.nan]], None, "missing"),
        ([[0, None]], None, "none missing"),
        ([[0, 3]], 3, "names node 3"),
        ([[-1, 0]], 3, "names node -1"),
        ([["a", "b"]], 2, "node numbers"),
        ([[0, 1]], 2**31, "n_nodes must be"),
    ],
)
def test_what_is_no_edge_list_is_refused(edges, n_nodes, message):
    with pytest.raises(InputError, match=message):
        Graph.from_edges(edges, n_nodes)


@pytest.mark.parametrize("edges", [[[0, 5]], [[-1, 1]], [[0, 1, 2]], [["a", "b"]]])
def test_a_graph_built_directly_refuses_what_the_kernels_could_not_index(edges):
    with pytest.raises(InputError):
        Graph(3, np.array(edges))


def test_a_graph_built_directly_is_canonical():
    graph = Graph(3, np.array([[2, 1], [1, 0], [0, 1], [2, 2]]), groups=np.array([7, -3, 7]))
    assert (graph.edges.tolist(), graph.edges.dtype) == ([[0, 1], [1, 2]], np.int32)
    assert (graph.groups.tolist(), graph.group_ids.tolist()) == ([1, 0, 1], [-3, 7])
    assert gpufair.Dataset(graph, np.array([10**9, -4, -4])).truth.tolist() == [1, 0, 0]
    for wrong in ({"groups": np.zeros(2, int)}, {"ids": np.arange(4)}, {"n_nodes": 2}):
        with pytest.raises(InputError):
            replace(graph, **wrong)
    with pytest.raises(InputError, match="shape"):
        gpufair.Dataset(graph, np.zeros(5, int))


@pytest.fixture
def people():
    network = nx.relabel_nodes(nx.karate_club_graph(), lambda node: f"p{node}")
    for age, (_, values) in enumerate(network.nodes(data=True)):
        values.update(age=age, sex="fm"[age % 2], side=values["club"] == "Officer")
    return network, gpufair.load(network, truth_column="club", groups="sex")


def test_attributes_leave_out_the_truth_and_its_copies(people):
    network, data = people
    assert data.graph.attributes.columns.tolist() == ["age", "sex"]
    assert data.graph.attributes["age"].to_dict() == dict(network.nodes(data="age"))


@pytest.mark.parametrize("kept", [["p8", "p2", "p32", "p30"], ["p1"], []])
def test_a_subgraph_keeps_ids_groups_and_attributes(people, kept):
    network, graph = people[0], people[1].graph
    mask = np.isin(graph.ids, kept)
    for nodes in (kept, mask, np.flatnonzero(mask)[::-1]):
        part = graph.subgraph(nodes)
        assert part.node_ids.tolist() == sorted(kept)
        assert set(map(frozenset, part.node_ids[part.edges].tolist())) == set(
            map(frozenset, network.subgraph(kept).edges)
        )
        assert part.group_ids[part.groups].tolist() == [network.nodes[node]["sex"] for node in sorted(kept)]
        assert part.attributes["age"].tolist() == [network.nodes[node]["age"] for node in sorted(kept)]
    with pytest.raises(InputError, match="numbers from 0"):
        graph.subgraph([34])


def test_conversions_hold_the_same_graph(people):
    network, graph = people[0], people[1].graph
    expected = nx.to_numpy_array(network, graph.ids.tolist())
    assert (graph.adjacency().toarray() == expected).all()
    assert (nx.to_numpy_array(graph.to_networkx()) == expected).all()
    assert graph.to_igraph().get_adjacency(attribute="weight").data == expected.tolist()
    assert graph.to_networkx().nodes["p3"] == {"group": "m", "age": 3, "sex": "m"}
    assert graph.to_igraph().vs.find(name="p3")["age"] == 3


def test_a_copy_of_the_truth_keeps_its_names_and_a_computed_array_does_not(people):
    data = pickle.loads(pickle.dumps(people[1]))

    def names(truth):
        return gpufair.evaluate(data.graph, truth, data.truth).communities["community"].tolist()

    assert names(data.truth) == names(data.truth.copy()) == ["Mr. Hi", "Officer"]
    assert names(1 - data.truth) == [0, 1]
    assert not data.graph.edges.flags.writeable


def test_repeated_weights_add_up_alike_in_any_order():
    rng = np.random.default_rng(0)
    ends, weights = rng.integers(6, size=(400, 2)), 10 ** rng.uniform(-6, 6, 400)
    graph = Graph.from_edges(ends, 6, weights)
    dense = np.zeros((6, 6))
    np.add.at(dense, tuple(ends.T), weights * (ends[:, 0] != ends[:, 1]))
    np.testing.assert_allclose(graph.adjacency().toarray(), dense + dense.T)
    np.testing.assert_allclose(graph.strengths, (dense + dense.T).sum(axis=1))
    np.testing.assert_allclose(Graph.from_edges(ends, 6, weights, directed=True).adjacency().toarray(), dense)
    order = rng.permutation(400)
    assert Graph.from_edges(ends[order, ::-1], 6, weights[order]).digest == graph.digest != graph.unweighted().digest
    assert graph.unweighted().digest == Graph.from_edges(ends, 6).digest


def test_weight_zero_is_no_edge_but_keeps_its_nodes():
    graph = Graph.from_edges([["a", "b"], ["b", "c"], ["a", "a"], ["b", "a"]], weights=[2, 0, 1, 3])
    assert (graph.n_nodes, graph.edges.tolist(), graph.weights.tolist()) == (3, [[0, 1]], [5])
    assert (graph.n_zero_weights, graph.n_self_loops, graph.n_duplicates) == (1, 1, 1)


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, None])
def test_a_faulty_weight_is_named_with_its_row(weight):
    with pytest.raises(InputError, match=r"Edge 2 has .*must be a number"):
        Graph.from_edges([[0, 1], [1, 2]], weights=[1, weight])


def test_direction_and_weights_follow_the_graph():
    graph = Graph.from_edges([[1, 0], [0, 1], [3, 1], [1, 2]], weights=[1, 2, 4, 8], directed=True)
    arcs = {(0, 1): 2, (1, 0): 1, (1, 2): 8, (3, 1): 4}
    assert dict(zip(map(tuple, graph.arcs.tolist()), graph.arc_weights, strict=True)) == arcs
    assert {(u, v): w for u, v, w in graph.to_networkx().edges(data="weight")} == arcs
    assert {edge.tuple: edge["weight"] for edge in graph.to_igraph().es} == arcs
    assert graph.undirected().weights.tolist() == [3, 8, 4]
    assert graph.subgraph([1, 3]).adjacency().toarray().tolist() == [[0, 0], [4, 0]]
    assert graph.unweighted().adjacency().sum() == 4
    assert pickle.loads(pickle.dumps(graph)).digest == graph.digest != graph.undirected().digest


def test_a_partial_truth_survives_being_passed_apart():
    graph = Graph.from_edges([[0, 1], [1, 2], [2, 3]])
    data = Dataset.from_labels(graph, np.array(["b", None, "a", "a"]), labelled=np.array([1, 0, 1, 1], bool))
    for same in (data, Dataset.from_labels(graph, data.truth), pickle.loads(pickle.dumps(data))):
        assert (same.truth.tolist(), same.community_ids.tolist()) == ([1, -1, 0, 0], ["a", "b"])
        assert (same.labelled_part.graph.edges.tolist(), same.labelled_part.truth.tolist()) == ([[1, 2]], [1, 0, 0])
