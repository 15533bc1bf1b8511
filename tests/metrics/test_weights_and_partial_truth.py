"""Scores with weights, direction and a truth for only some nodes, on every device."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_mutual_info_score

import literal_scores
from gpufair import Dataset, Graph
from gpufair.backend import get_device
from gpufair.metrics import Scorer
from samples import BARBELL, GROUP_COLUMNS, noisy_partitions

TRIANGLES = np.array([0, 0, 0, 1, 1, 1])


def test_worked_case_with_weights(device):
    graph = Graph.from_edges(BARBELL.edges, 6, [1, 1, 1, 0.5, 2, 2, 4])
    scorer, labels = Scorer(Dataset(graph, TRIANGLES), device), np.array([[0, 0, 0, 0, 1, 1]])
    assert scorer.summary(labels)["modularity"] == pytest.approx([0.1512287335], abs=1e-10)
    assert scorer.properties()["conductance"] == pytest.approx([1 / 13, 1 / 33])
    assert scorer.communities(labels)["fcce"][0] == pytest.approx([1, 1 / 2])


def test_worked_case_with_direction(device):
    graph = Graph.from_edges([(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (2, 3)], directed=True)
    for one, expected in ((graph, 18 / 49), (graph.undirected(), 5 / 14)):
        assert Scorer(Dataset(one), device).summary(TRIANGLES[None])["modularity"] == pytest.approx([expected])


@pytest.mark.parametrize(
    ("network", "directed", "expected"),
    [
        ("primary_school", False, 0.6193184915),
        ("highschool_diaries", True, 0.7348199762),
        ("highschool_diaries", False, 0.7347460166),
    ],
)
def test_the_modularity_of_school_classes(device, test_data, network, directed, expected):
    edges, nodes = (pd.read_csv(test_data / "real" / network / f"{name}.csv") for name in ("edges", "nodes"))
    graph = Graph.from_edges(edges.iloc[:, :2].to_numpy(), weights=edges.iloc[:, 2], directed=directed)
    classes = pd.factorize(nodes.set_index(nodes.columns[0]).filter(like="class").iloc[:, 0][graph.node_ids])[0]
    assert Scorer(Dataset(graph), device).summary(classes[None])["modularity"] == pytest.approx([expected], abs=1e-10)


@pytest.mark.parametrize("directed", [False, True])
def test_group_modularity_counts_weight(device, directed):
    data, labels = noisy_partitions(120, 3)
    rng = np.random.default_rng(0)
    arcs = rng.permuted(data.graph.edges, axis=1)
    graph = Graph.from_edges(arcs, 120, 10 ** rng.uniform(-6, 6, len(arcs)), directed=directed)
    groups = rng.integers(3, size=120)
    found = Scorer(replace(data, graph=replace(graph, groups=groups)), device).groups(labels)["modularity"]
    matrix = literal_scores.weight_matrix(graph.undirected())
    excess = (matrix - np.outer(matrix.sum(axis=0), matrix.sum(axis=0)) / matrix.sum()) / matrix.sum()
    for row, own in zip(labels, found, strict=True):
        together = (np.equal.outer(row, row) & (row != -1)) | np.eye(120, dtype=bool)
        assert own == pytest.approx(np.bincount(groups, (excess * together).sum(axis=1)), abs=1e-12)


def test_a_common_factor_changes_nothing(device):
    data, labels = noisy_partitions()
    uneven = np.random.default_rng(0).uniform(1, 9, data.graph.n_edges)

    def scores(weights):
        graph = Graph.from_edges(data.graph.edges, data.graph.n_nodes, weights)
        return pd.DataFrame(Scorer(replace(data, graph=graph), device).summary(labels))

    pd.testing.assert_frame_equal(scores(0 * uneven + 0.3), scores(None), rtol=0, atol=1e-12)
    for factor in (1e-200, 1e100):
        pd.testing.assert_frame_equal(scores(factor * uneven), scores(uneven), rtol=0, atol=1e-12)


def test_a_partial_truth_scores_the_labelled_nodes_and_the_whole_graph(device):
    data, labels = noisy_partitions()
    data = replace(data, graph=replace(data.graph, groups=np.arange(300) % 3))
    labelled = np.arange(300) % 6 % 4 == 0  # None of the third group.
    scorer = Scorer(Dataset.from_labels(data.graph, data.truth, labelled=labelled), device)
    part = Scorer(Dataset.from_labels(data.graph.subgraph(labelled), data.truth[labelled]), device)
    found, whole, cut = scorer.summary(labels), Scorer(data, device).summary(labels), part.summary(labels[:, labelled])
    assert list(found) == list(whole)
    for name in found:
        is_of_graph = name in ("modularity", "n_communities", "n_unassigned", *GROUP_COLUMNS[1:])
        assert found[name] == pytest.approx((whole if is_of_graph else cut)[name], abs=1e-12), name
    assert np.isnan(scorer.node_bias(labels)[:, ~labelled]).all()
    np.testing.assert_equal(scorer.node_bias(labels)[:, labelled], part.node_bias(labels[:, labelled]))
    np.testing.assert_equal(scorer.communities(labels), part.communities(labels[:, labelled]))


@pytest.mark.parametrize("name", ["numpy", "cpu"])
def test_ami_is_scikit_learns_with_large_cells(name):
    rng = np.random.default_rng(0)
    truth = (rng.random(20_000) ** 4 * 12).astype(int)
    labels = np.where(
        rng.random((3, 20_000)) < [[0.1], [0.9], [1]], (rng.random((3, 20_000)) ** 6 * 30).astype(int), truth
    )
    found = Scorer(Dataset.from_labels(Graph.from_edges([], 20_000), truth), get_device(name)).summary(labels)["ami"]
    assert found == pytest.approx([adjusted_mutual_info_score(truth, row) for row in labels], abs=1e-10)
