"""What a user's method may return."""

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpufair
from gpufair import Graph, InputError
from gpufair.api.returned_labels import as_labels
from samples import same_partition

PATH = Graph.from_edges([(0, 1), (1, 2)])


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        ([5, 5, -1], [5, 5, -1]),
        (np.array([1.0, 0.0, 1.0]), [1, 0, 1]),
        (np.array([True, False, True]), [1, 0, 1]),
        (["b", "a", "b"], [1, 0, 1]),
        (pd.Series(["b", "a", "b"]), [1, 0, 1]),
        (np.array([2, 0, 2], object), [1, 0, 1]),
        ([2**32, 0, -1], [2, 1, -1]),
        (np.array([2**64 - 1, 0, 0], np.uint64), [1, 0, 0]),
        (np.array([1.0, -1.0, 1.0]), [1, 0, 1]),
        (np.array([[4, 4, 2]]), [4, 4, 2]),
        ([[0, 2], [1]], [0, 1, 0]),
        ((members for members in ({1}, {0, 2})), [1, 0, 1]),
        ({2: 7, 0: 7, 1: -1}, [1, -1, 1]),
        (igraph.Clustering([1, 0, 1]), [1, 0, 1]),
    ],
)
def test_any_form_of_labels_is_read(returned, expected):
    labels = as_labels(returned, PATH)
    assert (labels.dtype, labels.tolist()) == (np.int32, expected)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (None, "returned None"),
        ([0, 1], "2 labels, but the graph has 3 nodes"),
        ("abc", "returned str"),
        (3, "returned int"),
        (object(), "cannot be read from object"),
        ([0, None, 1], "no label for node 1"),
        ([{0, 1}], "no label for node 2"),
        ({0: 1, 1: 1, 2: 1, 9: 2}, "a label for node 9"),
        (pd.DataFrame({"a": [0, 0, 1], "b": [0, 1, 1]}), "one partition"),
        ([0, np.nan, 1], "no label for node 1"),
        ([0.2, 0.5, 0.9], "fractions"),
        (np.ma.array([0, 1, 1], mask=[0, 1, 0]), "no label for node 1"),
    ],
)
def test_anything_else_is_refused_with_a_reason(returned, message):
    with pytest.raises(InputError, match=message):
        as_labels(returned, PATH)


@pytest.mark.parametrize("rename", [lambda node: node, lambda node: node + 1, lambda node: f"n{node}"])
def test_what_carries_ids_is_matched_by_id_and_else_by_node_number(rename):
    data = gpufair.load(nx.relabel_nodes(nx.karate_club_graph(), rename), truth_column="club")
    graph, truth = data.graph, np.asarray(data.truth)
    by_id = pd.Series(truth, graph.node_ids).sample(frac=1, random_state=0)
    forms = {
        "a Series by id": by_id,
        "a Series in node order": pd.Series(truth),
        "a frame": by_id.rename("found").rename_axis("node").reset_index(),
        "a dict": by_id.to_dict(),
        "sets of ids": [set(graph.node_ids[truth == side].tolist()) for side in (0, 1)],
        "sets of node numbers": [set(np.flatnonzero(truth == side).tolist()) for side in (0, 1)],
        "a clustering": igraph.VertexClustering(graph.to_igraph(), truth.tolist()),
    }
    for name, returned in forms.items():
        assert same_partition(as_labels(returned, graph), truth), name
