"""The price of balance, and what the answer says of protected groups."""

from dataclasses import replace

import numpy as np
import pytest

import gpufair
from samples import cliques

FAIR = {"name": "fair-leiden", "alpha": [0.5, 0.8]}


@pytest.fixture(scope="module")
def segregated():
    shape = {"n": 300, "xi": 0.3, "min_community": 20, "max_community": 60, "max_degree": 15}
    return gpufair.generate("abcd", **shape, group_shares=[2, 1], segregation=0.9)


def test_each_step_is_priced_from_plain_leiden(segregated):
    scores = gpufair.compare(segregated, ["consensus", {"name": "leiden", "resolution": [1, 2]}, FAIR], seeds=3)
    report = gpufair.Report(scores)
    steps = report.table("price")
    assert [steps["from"][0], *steps["to"]] == [
        "leiden resolution=1.0",
        "fair-leiden alpha=0.8",
        "fair-leiden alpha=0.5",
    ]
    means = scores.summary.groupby("method").mean(numeric_only=True).loc[[steps["from"][0], *steps["to"]]]
    balance, harm = means["group_proportional_balance"], means["ib_rms"]
    assert steps[["fairness", "ib_rms"]].to_numpy() == pytest.approx(np.diff([balance, harm]).T)
    assert (
        "Against plain Leiden, fair-leiden at alpha 0.8 takes proportional balance from {:.3f} to {:.3f} and RMS IB "
        "from {:.3f} to {:.3f}".format(*balance[:2], *harm[:2])
    ) in report.answer()
    assert "alpha: modularity's share of the objective; 1 is plain Leiden." in report.answer()
    assert scores.marks()[-7:] == [""] + ["§"] * 6


def test_no_other_method_stands_in_for_plain_leiden(segregated):
    report = gpufair.Report(gpufair.compare(segregated, ["louvain", FAIR]))
    assert report.table("price")["from"].tolist() == ["fair-leiden alpha=0.8"]
    assert "Against alpha 0.8, the highest that was run" in report.answer()


@pytest.mark.parametrize(("groups", "is_said"), [("aaabbbccc", True), ("aaaaa?bbb", True), ("aaaaabbbb", False)])
def test_groups_that_follow_from_the_truth_are_named(groups, is_said):
    data = cliques([3, 3, 3])
    data = replace(data, graph=replace(data.graph, groupings={"side": np.array(list(groups))}))
    answer = gpufair.Report(gpufair.compare(data, ["fair-leiden"])).answer()
    assert ("Each true community lies within one group by side" in answer) == is_said


def test_the_drug_users_network(sweep, test_data, tmp_path):
    edges, nodes = (str(test_data / "real" / "drugnet" / f"{name}.csv") for name in ("edges", "nodes"))
    graph = {"name": "drugnet", "file": edges, "groups": nodes, "groups_column": ["ethnicity", "gender"]}
    sweep({"seeds": 2, "graphs": [graph, {"dataset": "karate"}], "methods": ["leiden", FAIR]}, tmp_path)
    report = gpufair.Report(tmp_path)
    page = report.write().read_text()
    answer = report.answer("drugnet")
    for text in (answer, report.answer()):
        assert "81 of the groups' 293 members" in text
        assert "43% of gender = 2, against 20% of gender = 1" in text
        assert "segregated by ethnicity" in text
    assert page.count("81 of the groups&#39; 293 members") == 4
    assert "Balance means little here" in answer
    assert set(report.table("price", "drugnet")["score"]) == {"group_imbalance"}
    assert "served worst" not in answer


@pytest.mark.slow
def test_the_preset_shows_balance_bought_with_accuracy(sweep, tmp_path):
    assert "Price of balance: It is highest on abcd segregation=0.9." in str(sweep("fairness", tmp_path))
    report = gpufair.Report(tmp_path, graphs="*0.9")
    steps = report.table("price").query("score == 'group_proportional_balance'")[:3]
    assert (steps["fairness_low"] > 0).all()
    assert (steps["ib_rms"] > 0).all()
    report.chart("price").save(tmp_path / "price.svg")
    assert "fair-leiden alpha=0.9" in (tmp_path / "price.svg").read_text()
