"""Gaps between protected groups beside what chance gives: on real networks, and by simulation."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import gpufair
from gpufair.core.groups import Grouping
from gpufair.metrics.group_tests import measure_gaps, node_scores_of_runs
from samples import noisy_partitions
from sweep.kit import command  # noqa: F401

# ruff: noqa: F811


def with_attributes(data, **attributes):
    return replace(data, graph=replace(data.graph, groupings=attributes))


def ring(n_nodes):
    return gpufair.Dataset(gpufair.Graph.from_edges([(node, (node + 1) % n_nodes) for node in range(n_nodes)]))


def said(data, labels):
    scores = gpufair.evaluate(data, predicted=labels)
    return gpufair.Report(scores).answer()


def test_chance_and_p_are_those_of_all_reassignments():
    values = np.array([0.0, 0.1, 0.1, 0.3, 0.4, 0.7, 0.9, 0.9, 0.5])
    grouping = Grouping("side", np.array([0, 0, 0, 1, 0, 1, 0, 1, 2]), np.array(["a", "b", "NA"]))
    found = measure_gaps(ring(len(grouping.of_node)), grouping, "ib_mean", values[None])
    gaps = [abs(values[list(b)].mean() - np.delete(values[:8], b).mean()) for b in combinations(range(8), 3)]
    assert (found["worst"][0], found["best"][0], found["gap"][0]) == ("b", "a", pytest.approx(1 / 3))
    assert found["chance"][0] == pytest.approx(np.mean(gaps), abs=0.015)
    assert found["p_value"][0] == pytest.approx(np.mean(np.array(gaps) > 1 / 3 - 1e-9), abs=0.04)


@pytest.mark.parametrize("score", ["ib_mean", "modularity"])
def test_groups_at_random_raise_a_false_alarm_5_percent_of_the_time(score):
    random = np.random.default_rng(0)
    grouping = Grouping("side", np.repeat([0, 1, 2], [80, 14, 6]), np.array(list("abc")))
    skewed = random.random((4000, 100)) * (random.random((4000, 100)) < 0.2)
    found = measure_gaps(ring(len(grouping.of_node)), grouping, score, skewed)
    assert np.mean(found["p_value"] <= 0.05) == pytest.approx(0.05, abs=0.012)
    assert np.mean(found["p_tail"] <= 0.0005) < 0.002
    assert found["gap"].mean() == pytest.approx(found["chance"].mean(), rel=0.03)


@pytest.mark.parametrize("score", ["ib_mean", "modularity"])
def test_the_normal_limit_for_large_groups_agrees_with_shuffling(score, monkeypatch):
    grouping = Grouping("side", np.repeat([0, 1, 2], [1000, 1000, 1010]), np.array(list("abc")))
    values = np.random.default_rng(0).random((5, 3010))
    values[0, 3:] = 0
    shuffled = measure_gaps(ring(len(grouping.of_node)), grouping, score, values)
    monkeypatch.setattr("gpufair.metrics.shuffles._LEAST_NORMAL_NODES", 0)
    normal = measure_gaps(ring(len(grouping.of_node)), grouping, score, values)
    assert (normal["chance"] == shuffled["chance"]).tolist() == [True, False, False, False, False]
    assert normal["chance"] == pytest.approx(shuffled["chance"], rel=0.07)
    assert normal["p_value"] == pytest.approx(shuffled["p_value"], abs=0.06)


@pytest.mark.slow
def test_the_sentence_allows_for_several_attributes():
    (data, labels), random = noisy_partitions(200), np.random.default_rng(0)
    drawn = (with_attributes(data, a=random.integers(2, size=200), b=random.integers(3, size=200)) for _ in range(150))
    assert 0.01 < np.mean(["served worst" in said(one, labels[1]) for one in drawn]) < 0.09


def test_a_gap_planted_in_the_crossing_is_found_and_named():
    data, random = noisy_partitions(600)[0], np.random.default_rng(0)
    gender, age = random.choice(["f", "m", "n/a"], 600, p=[0.48, 0.48, 0.04]), random.choice(["old", "young"], 600)
    age[np.flatnonzero(gender == "f")[:2]] = "baby"
    labels = np.where((gender == "f") & (age == "old") & (random.random(600) < 0.3), -1, data.truth)
    labels = np.where(labels < 0, 1000 + np.arange(600), labels)
    data = with_attributes(data, gender=gender, age=age)
    assert "nodes with gender × age = f × old are served worst: their mean IB" in said(data, labels)
    scores = gpufair.evaluate(data, predicted=[labels, data.truth])
    tests = scores.group_tests
    assert list(tests) == ["name", "attribute", "score", "worst", "best", "gap", "chance", "p_value"]
    assert tests["attribute"][:6].tolist() == ["gender"] * 2 + ["age"] * 2 + ["gender × age"] * 2
    assert tests["gap"][0] == pytest.approx(scores.summary["group_ib_gap"][0])
    assert tests.query("name == '1' and score == 'ib_mean'")["p_value"].tolist() == [1, 1, 1]
    assert scores.groups.query("name == '0' and not compared")["group"].tolist() == [
        "n/a",
        "baby",
        "f × baby",
        "(none)",
    ]


def test_with_a_partial_truth_only_labelled_nodes_set_the_gap_in_ib():
    (data, labels), side = noisy_partitions(), np.resize(list("abc"), 300)
    known = (np.arange(300) % 2 == 0) & ((side != "c") | (np.arange(300) < 12))
    data = gpufair.Dataset.from_labels(with_attributes(data, side=side).graph, np.asarray(data.truth), labelled=known)
    scores = gpufair.evaluate(data, predicted=labels[1])
    means = scores.nodes.groupby(side[known])["ib"].mean()
    assert [scores.group_tests["gap"][0], scores.summary["group_ib_gap"][0]] == pytest.approx(
        [abs(means["a"] - means["b"])] * 2
    )


def test_unknown_pupils_set_no_gap_between_girls_and_boys(command, test_data):
    edges, nodes = (test_data / "real" / "primary_school" / f"{name}.csv" for name in ("edges", "nodes"))
    _, table, _ = command(
        "evaluate", edges, "--truth", nodes, "--truth-column", "class", "--groups", "gender", "--method", "leiden"
    )
    table = " ".join(table.split())
    assert "14 nodes with no known value (Unknown)" in table
    assert "no gap between protected groups exceeds chance under leiden (it is 0.014," in table


def test_the_balances_are_those_of_their_authors_code(device, test_data):
    edges, nodes = (test_data / "real" / "highschool_facebook" / f"{name}.csv" for name in ("edges", "nodes"))
    data = gpufair.load(edges, truth=nodes, truth_column="class", groups="gender")
    mix = gpufair.evaluate(data, predicted=data.truth, device=device.name).group_mix
    assert mix["value"][1:].tolist() == pytest.approx([0.4597852474, 0.6250839374], abs=1e-10)
    assert (np.sign(mix["value"] - mix["chance"]) == [1, -1, -1]).all()


def test_the_chance_level_of_the_mix_is_its_mean_over_random_groups():
    (data, labels), random = noisy_partitions(), np.random.default_rng(1)
    side = np.repeat(["a", "b"], [90, 210])
    drawn = [
        gpufair.evaluate(with_attributes(data, side=random.permutation(side)), predicted=labels[0]) for _ in range(30)
    ]
    means = np.mean(
        [one.summary.iloc[0][["group_imbalance", "group_balance"]].to_numpy(float) for one in drawn], axis=0
    )
    assert drawn[0].group_mix["chance"][:2].tolist() == pytest.approx(means, abs=0.015)


def test_modularity_is_compared_per_edge_end_among_nodes_of_like_degree(test_data):
    folder = test_data / "real" / "twitch_de"
    data = gpufair.load(folder / "edges.csv", groups=folder / "nodes.csv", groups_column="mature")
    scores = gpufair.compare(data, ["leiden"], seeds=3)
    groups, test = scores.groups[:2].set_index("group"), scores.group_tests.set_index("score").loc["modularity"].iloc[0]
    per_end = groups["modularity"] / (np.bincount(data.graph.groups, data.graph.degrees) / (2 * data.graph.n_edges))
    assert groups["modularity"].idxmin() == per_end.idxmax() == test["best"]
    assert (test["gap"], test["p_value"] < 0.01) == (pytest.approx(np.ptp(per_end)), True)


@pytest.mark.parametrize("score", ["modularity", "instability"])
def test_groups_that_only_follow_degree_raise_few_false_alarms_with_no_truth(score):
    data, random = gpufair.generate("abcd", n=1000, xi=0.5, seed=1), np.random.default_rng(0)
    runs = gpufair.compare(data.graph, ["leiden"], seeds=4)
    values = node_scores_of_runs(runs.scorer, runs.batch)[score][np.newaxis]
    chance_of_a = np.argsort(np.argsort(data.graph.degrees + random.random(1000))) / 1000

    def p_value(is_a):
        return measure_gaps(runs.data, Grouping("side", is_a.astype(np.int32), np.array(["b", "a"])), score, values)[
            "p_value"
        ][0]

    assert np.mean([p_value(random.random(1000) < chance_of_a) <= 0.05 for _ in range(100)]) <= 0.1
    assert (
        p_value(
            values[0] / data.graph.degrees ** (score == "modularity")
            > np.median(values[0] / data.graph.degrees ** (score == "modularity"))
        )
        < 0.01
    )


def test_with_no_truth_the_tables_have_each_groups_instability():
    data = with_attributes(gpufair.Dataset(noisy_partitions()[0].graph), side=np.resize(list("abc"), 300))
    scores = gpufair.compare(data, ["label-propagation", "cnm"], seeds=3)
    by_node = scores.instability["instability"].to_numpy()
    assert scores.groups["instability"][:3].tolist() == pytest.approx([by_node[start::3].mean() for start in range(3)])
    tests = scores.group_tests.query("score == 'instability'")
    assert tests["gap"].tolist() == pytest.approx(
        [np.ptp(scores.groups["instability"][:3])] * 3 + [np.nan], nan_ok=True
    )
