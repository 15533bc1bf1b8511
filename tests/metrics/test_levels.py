"""Several truths and hierarchies, against the worked values and dense literal versions."""

import math
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpufair
from gpufair import Graph, Hierarchy, InputError, Levels

TRUTH = [[0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 1, 1, 2, 2, 3, 3]]
FOUND = [[0, 0, 0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1, 2, 2]]


def path(n_nodes):
    return Graph.from_edges([(node, node + 1) for node in range(n_nodes - 1)], n_nodes)


def random_levels(rng, n_nodes, n_levels):
    return np.cumsum(rng.integers(3, size=(n_levels, n_nodes)) * 3 ** np.arange(n_levels)[:, None], axis=0)


def literal_bias(truth, found):
    true_rows, found_rows = (sum(np.equal.outer(level, level) * 1.0 for level in side) for side in (truth, found))
    return 1 - (true_rows * found_rows).sum(1) / np.linalg.norm(true_rows, axis=1) / np.linalg.norm(found_rows, axis=1)


def literal_information(one, other, nodes):
    """Perotti, Almeira and Saracco's recursion: the information at one level, and then that inside each cell."""
    if len(one) == len(other) == 0:
        return 0
    a, b = (side[0][nodes] if len(side) else np.zeros(len(nodes)) for side in (one, other))
    total = 0
    for x, y in set(zip(a, b, strict=True)):
        share = np.mean((a == x) & (b == y))
        inner = literal_information(one[1:], other[1:], nodes[(a == x) & (b == y)])
        total += share * (math.log(share / np.mean(a == x) / np.mean(b == y)) + inner)
    return total


def test_the_worked_values(device):
    summary = gpufair.evaluate(path(8), Hierarchy(TRUTH), Hierarchy(FOUND), device=device.name).summary
    assert summary["level"].tolist() == ["1", "2", "all"]
    assert summary.loc[2, ["ib_mean", "ib_g", "hmi"]].tolist() == pytest.approx(
        [0.2048455956, 0.1128249669, 0.2622188834], abs=1e-10
    )


@given(st.integers(0, 10**6), st.integers(2, 30), st.integers(2, 3), st.integers(1, 4))
def test_the_whole_hierarchy_follows_the_dense_definitions(seed, n_nodes, n_true_levels, n_levels):
    rng = np.random.default_rng(seed)
    truth, found = random_levels(rng, n_nodes, n_true_levels), random_levels(rng, n_nodes, n_levels)
    scores = gpufair.evaluate(path(n_nodes), Hierarchy(truth), Hierarchy(found))
    bias, nodes = literal_bias(truth, found), np.arange(n_nodes)
    assert scores.nodes.query("level == 'all'")["ib"].tolist() == pytest.approx(bias, abs=1e-12)
    own = (literal_information(truth, truth, nodes) + literal_information(found, found, nodes)) / 2
    hmi = literal_information(truth, found, nodes) / own if own else 1
    row = scores.summary.iloc[-1]
    assert row[["ib_mean", "ib_g", "hmi"]].tolist() == pytest.approx([bias.mean(), bias.std(), hmi], abs=1e-12)
    for level, labels in enumerate(truth):
        each = gpufair.evaluate(path(n_nodes), labels, found).summary
        best, row = each["ib_rms"].round(12).argmin(), scores.summary.iloc[level]
        assert row["predicted_level"] == best + 1
        assert row[each.columns[1:]].tolist() == pytest.approx(each.iloc[best, 1:].tolist(), nan_ok=True)


def test_on_one_level_each_the_scores_are_ib_and_nmi():
    truth, found = np.random.default_rng(0).integers(4, size=(2, 50))
    whole = gpufair.evaluate(path(50), Hierarchy([truth]), found).summary.set_index("level")
    assert whole.loc["all", ["ib_rms", "hmi"]].tolist() == pytest.approx(whole.loc["1", ["ib_rms", "nmi"]].tolist())


def test_a_cover_against_a_whole_hierarchy_has_the_cosine_of_its_rows():
    cover = [{0, 1, 2, 3}, {3, 4, 5}, {5, 6, 7}]
    members = np.array([[node in own for own in cover] for node in range(8)], float)
    rows, true_rows = members @ members.T, sum(np.equal.outer(level, level) * 1.0 for level in TRUTH)
    expected = 1 - (rows * true_rows).sum(1) / np.linalg.norm(rows, axis=1) / np.linalg.norm(true_rows, axis=1)
    scores = gpufair.evaluate(path(8), Hierarchy(TRUTH), cover)
    assert scores.nodes.query("level == 'all'")["ib"].tolist() == pytest.approx(expected)


def test_a_branch_that_ends_early_repeats_its_last_community():
    whole = Hierarchy([TRUTH[0], [0, 0, 1, 1, 2, 2, 2, 2], [0, 1, 2, 2, 3, 3, 3, 3]])
    ragged = [TRUTH[0], [0, 0, 1, 1, -1, -1, -1, -1], [5, 6, -1, -1, -1, -1, -1, -1]]
    by_id = Hierarchy([{node: str(label) for node, label in enumerate(level) if label >= 0} for level in ragged])
    for given_levels in (Hierarchy(ragged), by_id):
        for graph in (path(8), path(8).to_networkx()):
            for truth, found in ((whole, given_levels), (given_levels, whole)):
                assert gpufair.evaluate(graph, truth, found).summary["ib_mean"].tolist() == [0] * 4


def test_levels_that_do_not_nest_are_no_hierarchy():
    crossing = [TRUTH[0], [0, 1] * 4]
    for truth, found in (
        (Hierarchy(crossing), TRUTH[0]),
        (TRUTH[0], Hierarchy(crossing)),
        (Hierarchy(TRUTH[::-1]), TRUTH[0]),
    ):
        with pytest.raises(InputError, match="does not nest"):
            gpufair.evaluate(path(8), truth, found)
    assert gpufair.evaluate(path(8), Levels(crossing), TRUTH[0]).summary["ari"].round(2).tolist() == [1, -0.17]


@pytest.fixture
def school():
    graph = nx.relabel_nodes(nx.connected_caveman_graph(4, 6), lambda node: f"p{(7 * node) % 24}")
    for position, node in enumerate(graph):
        graph.nodes[node].update(grade=position // 12, room="ABCD"[position // 6], sex="fm"[position % 2])
    return graph


def test_several_columns_are_scored_from_one_detection(school):
    calls = []

    def mine(graph, *, seed):
        calls.append(set(graph.node_values))
        return gpufair.detect(graph, "leiden", seeds=[seed], resolution=1 + seed)[0]

    data = gpufair.load(school, truth_column=["room", "grade"], groups="sex")
    assert (type(data.truth), data.truth.names, data.n_true_communities) == (Hierarchy, ("grade", "room"), 4)
    scores = pickle.loads(pickle.dumps(gpufair.compare(data, [mine], seeds=2)))
    assert calls == [{"sex"}] * 2
    for level in ("grade", "room"):
        alone = gpufair.compare(gpufair.load(school, truth_column=level, groups="sex"), [mine], seeds=2)
        for name in ("summary", "communities", "nodes", "trends", "groups", "group_tests", "gap_parts", "balance"):
            table, expected = getattr(scores, name), getattr(alone, name)
            own = table[table["level"] == level].reset_index(drop=True)[expected.columns]
            pd.testing.assert_frame_equal(own, expected, check_dtype=False)
            pd.testing.assert_frame_equal(getattr(scores.by_level[level], name), expected)
    assert scores.summary.query("level == 'all'")[["ib_rms", "hmi", "group_ib_gap"]].notna().all(axis=None)


@pytest.mark.parametrize("columns", [["grade", "room"], ["room", "sex"]])
def test_truths_and_hierarchies_are_read_back_beside_other_forms(school, columns):
    data = gpufair.load(school, truth_column=columns)
    tree = Hierarchy(
        {"coarse": nx.get_node_attributes(school, "grade"), "fine": nx.get_node_attributes(school, "room")}
    )
    scores = gpufair.compare(data, [lambda graph, *, seed: tree, "leiden"])
    (found,) = gpufair.detect(school, lambda graph, *, seed: tree)
    assert found.node_ids.tolist() == list(school)
    expected = scores.summary[["level", "ib_rms"]]
    for form in (school, data.graph, data.graph.edges, nx.to_scipy_sparse_array(school)):
        for labels in (scores.labels, [found, scores.labels[1]]):
            pd.testing.assert_frame_equal(
                gpufair.evaluate(form, data.truth, labels).summary[["level", "ib_rms"]], expected
            )
    assert gpufair.instability([found, scores.labels[0]]).max() == 0
    assert gpufair.load(data, truth_column="room").truth.names.tolist() == list("ABCD")


def test_with_no_truth_a_hierarchy_is_scored_by_its_level_of_highest_modularity(school):
    grade, room = (nx.get_node_attributes(school, name) for name in ("grade", "room"))
    summary = gpufair.evaluate(
        school, None, [Hierarchy([grade, room, dict(zip(school, range(24), strict=True))]), room]
    ).summary
    assert summary["predicted_level"].tolist() == pytest.approx([2, np.nan], nan_ok=True)
    assert summary["modularity"][0] == summary["modularity"][1]


@pytest.mark.filterwarnings("error")
def test_against_the_whole_a_node_with_no_finer_label_is_listed_in_its_last_community():
    people = pd.DataFrame({"id": range(8), "floor": [*"aaaabbbb"], "team": ["x", "x", "y", None, "z", "z", "w", "w"]})
    ring = [(node, (node + 1) % 8) for node in range(8)]
    data = gpufair.load(ring, truth=people, truth_column=["floor", "team"], unlabelled="keep")
    nodes = gpufair.evaluate(data, None, [0, 0, 0, 0, 1, 1, 1, 1]).nodes.query("level == 'all'")
    assert nodes["community"].tolist() == ["x", "x", "y", "a (from level floor)", "z", "z", "w", "w"]
