"""Evaluating with no truth, with protected groups and with the optimal matching."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpufair
from gpufair import InputError
from samples import BARBELL
from sweep.kit import command  # noqa: F401

# ruff: noqa: F811

TRUTH, FOUND, SEX = [0, 0, 0, 1, 1, 1], [0, 0, 0, 0, 1, 1], list("fmffmm")


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(BARBELL.edges, columns=["source", "target"]).to_csv("edges.csv", index=False)
    pd.DataFrame({"id": range(6), "truth": TRUTH, "sex": SEX})[::-1].to_csv("nodes.csv", index=False)
    pd.DataFrame({"id": range(6), "one": TRUTH, "two": FOUND}).to_csv("found.csv", index=False)
    (tmp_path / "sex.txt").write_text("".join(f"{node} {sex}\n" for node, sex in enumerate(SEX)))
    return tmp_path


def test_with_no_truth_runs_are_compared_with_each_other(device):
    labels = device.to_device(np.array([TRUTH, FOUND], np.int32))
    scores = gpufair.evaluate(BARBELL, None, labels, device=device.name)
    expected = gpufair.evaluate(BARBELL, TRUTH, FOUND).nodes["ib"].to_numpy()
    assert gpufair.instability(labels, device=device.name) == pytest.approx(expected)
    assert scores.instability["instability"].to_numpy() == pytest.approx(expected)
    assert scores.summary["instability"].tolist() == pytest.approx([expected.mean()] * 2)
    assert scores.summary["modularity"].tolist() == pytest.approx([5 / 14, 6 / 49])
    assert scores.summary[["ib_g", "nmi", "phi_size_f1"]].isna().all(axis=None)


def test_each_method_is_compared_only_with_itself(command, files):
    arguments = "evaluate", "edges.csv", "--method", "single", "--method", "leiden", "--seeds", "3", "--json"
    status, output, notes = command(*arguments)
    assert [row["instability"] for row in json.loads(output)["partitions"]] == [None, 0, 0, 0]
    assert (status, "There is no truth" in notes) == (0, True)


@pytest.mark.parametrize(
    "options",
    [{"groups": "sex"}, {"groups": "sex.txt"}, {"groups": "nodes.csv", "groups_column": "sex"}, {"groups": SEX}],
)
def test_groups_come_from_any_source(files, options):
    scores = gpufair.evaluate("edges.csv", "nodes.csv", FOUND, **options)
    by_sex = scores.nodes.groupby(np.array(SEX))["ib"]
    assert scores.groups[["group", "size"]].to_numpy().tolist() == [["f", 3], ["m", 3]]
    assert scores.groups["ib_mean"].tolist() == pytest.approx(by_sex.mean().tolist())
    assert scores.summary["group_ib_gap"][0] == pytest.approx(np.ptp(by_sex.mean()))
    assert scores.balance["balance"].tolist() == [0.25, -0.25, -0.5, 0.5]


def test_groups_follow_their_nodes_and_stay_with_the_graph():
    network = nx.Graph([("z", "y"), ("y", "x"), ("x", "w"), ("far", "away")])
    nx.set_node_attributes(network, {"z": "old", "y": "old", "w": "young", "far": "other"}, "age")
    data = gpufair.load(network, groups="age", largest_component=True)
    assert data.group_ids[data.graph.groups].tolist() == ["young", "", "old", "old"]
    assert "none for 1 node" in data.notes[-1]
    assert gpufair.evaluate(data.graph, [0, 0, 1, 1], [0, 0, 0, 1]).groups["group"].tolist() == [
        "old",
        "young",
        "(none)",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "gender"}, "no column"),
        ({"groups": "absent.csv"}, "neither a file nor a node attribute"),
        ({"groups": "nodes.csv"}, "--groups-column sex reads 2 groups"),
        ({"groups": SEX[:5]}, "has 5 labels"),
        ({"groups_column": "sex"}, "given as --groups"),
        ({"matching": "best"}, "Choose from: greedy, optimal"),
    ],
)
def test_bad_groups_and_matchings_are_refused(files, options, message):
    with pytest.raises(InputError, match=message):
        gpufair.evaluate("edges.csv", "nodes.csv", FOUND, **options)


def test_out_holds_only_this_runs_tables_and_spares_the_users_files(command, files):
    start = "evaluate", "edges.csv", "--predicted", "found.csv", "--out", "scores"
    assert command(*start, "--truth", "nodes.csv", "--groups", "sex", "--no-report")[0] == 0
    assert len(pd.read_csv("scores/trends.csv")) == 18
    (files / "scores" / "balance.csv").write_text("mine\n")
    assert command(*start, "--overwrite", "--no-report")[0] == 0
    assert {path.name for path in files.glob("scores/*.csv")} == {"summary.csv", "instability.csv", "balance.csv"}


def test_the_optimal_matching_reaches_every_table():
    truth, labels = np.repeat([0, 0, 1], [3, 5, 3]), np.repeat([0, 1, 1], [3, 5, 3])
    scores = gpufair.evaluate(gpufair.Graph.from_edges([(0, 1)], 11), truth, labels, matching="optimal")
    assert scores.communities["overlap"].tolist() == [3, 3]
    trend = scores.trends.iloc[0]
    assert (trend["property"], trend["score"], trend["phi"]) == ("size", "fccn", scores.summary["phi_size_fccn"][0])
    assert trend[["r2", "rho"]].tolist() == pytest.approx([1, -1])
