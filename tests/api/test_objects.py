"""Graphs and labels as other libraries hold them."""

import inspect
from types import SimpleNamespace

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from formats.kit import EDGES, TRUTH, groups, named_edges
from gpufair import Graph, InputError, detect, evaluate, load

ORDER = [3, 0, 5, 1, 4, 2]
SIDES = [TRUTH[node] for node in ORDER]
FRAME = pd.DataFrame(EDGES, columns=["src", "dst"])
MATRIX = nx.to_numpy_array(nx.Graph(EDGES))


class GpuTable:
    """What gpufair uses of a cuDF frame or series."""

    def __init__(self, table):
        self.to_host = table

    def to_pandas(self):
        return self.to_host


class GpuGraph:
    """What gpufair uses of a cuGraph graph. Its `nodes` has the isolated ones too."""

    __module__ = "cugraph.structure.graph_classes"

    vertex_columns, weight_column = ("src", "dst"), "minutes"

    def view_edge_list(self):
        return GpuTable(FRAME.astype(np.int32).assign(minutes=2.5))

    def nodes(self):
        return GpuTable(pd.Series([*ORDER, 6], dtype=np.int64))

    def is_directed(self):
        return False

    def is_weighted(self):
        return True


def test_the_stand_ins_use_only_what_rapids_has():
    cugraph, cudf = pytest.importorskip("cugraph"), pytest.importorskip("cudf")
    from cugraph.structure.graph_implementation import simpleGraphImpl

    assert cugraph.Graph.__module__ == GpuGraph.__module__
    calls = [cudf.DataFrame.to_pandas, cudf.Series.to_pandas, simpleGraphImpl.view_edge_list, simpleGraphImpl.nodes]
    for call in [*calls, cugraph.Graph.is_directed, cugraph.Graph.is_weighted]:
        inspect.signature(call).bind("self")


def shuffled_graph(name=int):
    graph = nx.Graph()
    graph.add_nodes_from(map(name, ORDER))
    graph.add_edges_from((name(source), name(target)) for source, target in EDGES)
    return graph


GRAPHS = {
    "list": EDGES,
    "edge view": nx.Graph(EDGES).edges,
    "weighted list": [(*edge, 0.5) for edge in EDGES],
    "edge index": np.array(EDGES).T,
    "floats": np.array(EDGES, float),
    "text": np.array(EDGES).astype(str),
    "frame": FRAME,
    "frame with numbered columns": pd.DataFrame(EDGES),
    "frame with the ends last": FRAME.assign(weight=2)[["weight", "dst", "src"]],
    "frame of categories": FRAME.astype("category"),
    "frame of two types": FRAME.astype({"src": float, "dst": str}),
    "frame indexed by the ends": FRAME.assign(weight=2).set_index(["src", "dst"]),
    "Arrow": pa.table(FRAME),
    "cuDF": GpuTable(FRAME),
    "networkx": shuffled_graph(),
    "igraph": igraph.Graph(EDGES),
    "igraph from networkx": igraph.Graph.from_networkx(shuffled_graph()),
    "dense matrix": MATRIX,
    "matrix frame": nx.to_pandas_adjacency(shuffled_graph()),
    "sparse matrix": sparse.csr_matrix(MATRIX),
    "sparse triangle with a stored zero": sparse.coo_array(([1] * 7 + [0], np.array([*EDGES, (0, 5)]).T), (6, 6)),
}


@pytest.mark.parametrize("kind", GRAPHS)
def test_graph_objects(kind):
    graph = load(GRAPHS[kind]).graph
    assert (graph.n_nodes, graph.n_duplicates, named_edges(graph)) == (6, 0, set(map(frozenset, EDGES)))


def test_an_array_of_neighbours_is_asked_about():
    rows = np.array([[0, 1, 2], [1, 2, 3], [2, 3, 0], [3, 0, 1]])
    with pytest.raises(InputError, match="--format adjlist"):
        load(rows)
    assert (load(rows, format="adjlist").graph.n_edges, load(rows, format="edgelist").graph.n_edges) == (6, 3)


def test_cugraph_keeps_its_isolated_nodes():
    data = load(GpuGraph())
    assert (data.graph.n_nodes, data.graph.n_edges) == (7, 7)
    assert (data.graph.weights_name, set(data.graph.weights)) == ("minutes", {2.5})


LABELS = {
    "words": list("aaabbb"),
    "booleans": np.array(TRUTH, bool),
    "floats": np.array(TRUTH, float),
    "generator": lambda: iter(TRUTH),
    "dict": dict(zip(ORDER, SIDES, strict=True)),
    "dict of a node's communities": {node: [side] for node, side in zip(ORDER, SIDES, strict=True)},
    "dict of a node's fellows": {node: {0, 1, 2} if node < 3 else {3, 4, 5} for node in ORDER},
    "dict of members": {"a": {0, 1, 2}, "b": [3, 4, 5]},
    "dict of numbered members": {0: [3, 4, 5], 1: [0, 1, 2]},
    "lists of members": [[3, 4, 5], [0, 1, 2]],
    "arrays of members": [np.array([3, 4, 5]), np.array([0, 1, 2])],
    "components": lambda: nx.connected_components(nx.Graph(EDGES[:3] + EDGES[4:])),
    "series": pd.Series(SIDES, ORDER),
    "series of categories": pd.Series(SIDES, ORDER, "category"),
    "categorical": pd.Categorical(list("aaabbb")),
    "frame by index": pd.DataFrame({"side": SIDES}, ORDER),
    "frame by column": pd.DataFrame({"who": ORDER, "side": SIDES}),
    "cuGraph's result": GpuTable(pd.DataFrame({"partition": SIDES, "vertex": ORDER})),
    "igraph": igraph.VertexClustering(igraph.Graph(EDGES), TRUTH),
    "igraph with names": igraph.VertexClustering(igraph.Graph.from_networkx(shuffled_graph()), SIDES),
    "igraph cover": igraph.VertexCover(igraph.Graph(EDGES), [[0, 1, 2], [3, 4, 5]]),
    "CDlib": SimpleNamespace(communities=[[3, 4, 5], [0, 1, 2]], method_name="Louvain"),
}


@pytest.mark.parametrize("kind", LABELS)
def test_label_objects(kind):
    make = LABELS[kind] if inspect.isfunction(LABELS[kind]) else lambda: LABELS[kind]
    for graph in (EDGES, Graph.from_edges(EDGES)):
        assert groups(load(graph, truth=make())) == {frozenset({0, 1, 2}), frozenset({3, 4, 5})}
        assert evaluate(graph, TRUTH, make()).summary["ari"].tolist() == [1]


@pytest.mark.parametrize(
    ("batch", "names"),
    [
        ([TRUTH, [0] * 6], ["0", "1"]),
        ([np.array(TRUTH), np.zeros(6, np.int8)], ["0", "1"]),
        (np.array([list("aaabbb"), list("aaaaaa")]), ["0", "1"]),
        ([LABELS["dict"], [set(range(6))]], ["0", "1"]),
        ({"good": LABELS["series"], "bad": [0] * 6}, ["good", "bad"]),
        (pd.DataFrame({"good": SIDES, "bad": 0}, ORDER), ["good", "bad"]),
    ],
)
def test_batches(batch, names):
    summary = evaluate(EDGES, TRUTH, batch).summary
    assert (summary["name"].tolist(), summary["nmi"].tolist()) == (names, [1, 0])


@pytest.mark.parametrize("name", [int, "n{}".format, lambda node: (node, "x")])
def test_arrays_follow_the_order_of_the_graph_that_is_passed(name):
    graph = shuffled_graph(name)
    by_id = {name(node): side for node, side in enumerate(TRUTH)}
    for truth, predicted in (
        (SIDES, by_id),
        (by_id, SIDES),
        (by_id, np.array(SIDES)),
        (by_id, detect(graph, "leiden")),
    ):
        assert evaluate(graph, truth, predicted).summary["ari"].tolist() == [1]
    assert evaluate(load(graph).graph, by_id, TRUTH).summary["ari"].tolist() == [1]


def test_an_attribute_may_hold_a_community_s_members():
    graph = shuffled_graph()
    nx.set_node_attributes(graph, LABELS["dict of a node's fellows"], "community")
    assert load(graph, truth_column="community").n_true_communities == 2
    graph.nodes[3]["community"] = {0, 1}
    with pytest.raises(InputError, match="several communities"):
        load(graph, truth_column="community")


def test_an_igraph_clustering_without_names_follows_its_graph_s_order():
    graph = shuffled_graph()
    clustering = igraph.Clustering(SIDES)
    for source in (graph, igraph.Graph.from_networkx(graph)):
        assert evaluate(source, dict(enumerate(TRUTH)), clustering).summary["ari"].tolist() == [1]


@pytest.mark.parametrize(
    ("graph", "predicted", "message"),
    [
        (np.array(EDGES[:3]).T, TRUTH, r"shape \(2, 3\)"),
        ([(0, 1), (1, 2, 3)], TRUTH, "differ in length"),
        (np.array([[0, 1], [1, np.nan]]), TRUTH, "row 2 has only one end"),
        (sparse.csr_array((2, 3)), TRUTH, "square"),
        (42, TRUTH, "Cannot read a graph from int"),
        (nx.Graph([(1, "1")]), TRUTH, "several nodes have the id"),
        (nx.Graph(), TRUTH, "0 nodes"),
        (EDGES, np.zeros((6, 2), int), "2 labels, but the graph has 6"),
        (EDGES, np.zeros((0, 6), int), "no partition"),
        (EDGES, np.zeros((1, 1, 6), int), "shape"),
        (EDGES, np.linspace(0, 1, 6), "fractions"),
        (EDGES, [0, 0, 0, 1, 1, None], "node 5"),
        (EDGES, np.ma.array(TRUTH, mask=[0] * 5 + [1]), "node 5"),
        (EDGES, [list(range(6))], "one community of all nodes"),
        (EDGES, dict(enumerate([*TRUTH, 1])), "node 6, which neither"),
        (EDGES, 3, "cannot be read from int"),
    ],
)
def test_bad_objects(graph, predicted, message):
    with pytest.raises(InputError, match=message):
        evaluate(graph, TRUTH, predicted)
