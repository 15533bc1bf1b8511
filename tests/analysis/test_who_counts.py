"""Recommending by nodes, by communities, or by the worst-served group."""

import json

import numpy as np
import pandas as pd
import pytest

import gpufair
from analysis.made_up import GOOD, WORSE, rows_of
from samples import cliques

# Four common types and four rare ones.
DATA = cliques([60] * 4 + [3] * 4)
TRUTH = np.asarray(DATA.truth)
GROUPS = np.where((TRUTH < 4) & (np.arange(len(TRUTH)) % 60 > 0), "many", "few")
PREDICTED = {"coarse": TRUTH % 4, "fine": np.where(TRUTH < 4, 10 + np.arange(len(TRUTH)) // 30, TRUTH)}


@pytest.fixture(scope="module")
def scores():
    return gpufair.evaluate(DATA, None, PREDICTED, groups=GROUPS)


def test_each_way_of_ranking_has_its_pick_and_the_answer_says_what_the_others_cost(scores):
    reports = {rank_by: gpufair.Report(scores, rank_by=rank_by) for rank_by in ("nodes", "communities", "groups")}
    assert [report.best() for report in reports.values()] == ["coarse", "fine", "fine"]
    rows = scores.summary.set_index("name")
    gain, cost = ("from {:.3f} to {:.3f}".format(*rows[score]) for score in ("ib_rms_balanced", "ib_rms"))
    assert (
        f"If every community counts alike (--rank-by communities), use fine. That takes balanced RMS IB {gain}, but "
        f"RMS IB {cost}. The number of lost communities goes from 4 to 0."
    ) in reports["nodes"].answer()
    assert "If the worst-served group counts (--rank-by groups), use fine." in reports["nodes"].answer()
    assert "If every node counts alike (--rank-by nodes), use coarse." in reports["communities"].answer()


def test_the_worst_group_is_measured_from_its_nodes(scores):
    squares = scores.nodes.assign(group=np.tile(GROUPS, 2), square=scores.nodes["ib"] ** 2)
    expected = np.sqrt(squares.groupby(["name", "group"])["square"].mean().groupby("name").max())
    table = gpufair.Report(scores, rank_by="groups").table("answer").set_index("method")
    assert table["group_worst_ib_rms"].to_dict() == pytest.approx(expected.to_dict())


def test_where_the_picks_agree_nothing_is_said():
    answer = gpufair.Report(gpufair.evaluate(DATA, None, {"exact": TRUTH, **PREDICTED}, groups=GROUPS)).answer()
    assert "--rank-by" not in answer


def test_another_pick_that_had_help_from_the_truth_is_said_to_have_had_it(report_on):
    helped = WORSE | {"ib_rms_balanced": 0.2, "given_true_k": True, "parameters": '{"k": 3}'}
    methods = {"plain": GOOD | {"ib_rms_balanced": 0.4}, "helped": helped}
    one_kind = rows_of(methods)
    for rows in (one_kind, one_kind + rows_of(methods, graph="h", random_seed=1)):
        assert "use helped, which had help from the truth. That takes balanced RMS IB" in report_on(rows).answer()


def test_a_ranking_that_cannot_be_measured_is_refused(command):
    with pytest.raises(gpufair.InputError, match="cannot be ranked by groups"):
        gpufair.Report(gpufair.evaluate(DATA, None, PREDICTED), rank_by="groups")
    status, _, notes = command("evaluate", "karate", "--method", "cnm", "--rank-by", "groups")
    assert (status, "--groups" in notes) == (2, True)


@pytest.mark.parametrize("rank_by", ["communities", "groups"])
def test_evaluate_sweep_and_report_take_the_option(command, tmp_path, rank_by):
    edges, people, settings = (tmp_path / name for name in ("edges.csv", "people.csv", "sweep.toml"))
    pd.DataFrame(DATA.graph.edges, columns=["source", "target"]).to_csv(edges, index=False)
    pd.DataFrame({"id": range(len(TRUTH)), "type": TRUTH, "kin": GROUPS, **PREDICTED}).to_csv(people, index=False)
    inputs = edges, "--truth", people, "--truth-column", "type", "--groups", people, "--groups-column", "kin"
    predicted = "--predicted", people, "--predicted-column", "coarse", "--predicted-column", "fine"
    printed = command("evaluate", *inputs, *predicted, "--rank-by", rank_by, "--out", tmp_path / "out")[1]
    assert "\nUse fine." in printed
    assert "Use fine." in (tmp_path / "out" / "report.html").read_text()
    assert command("report", tmp_path / "out", "--rank-by", rank_by)[1] == printed
    assert "\nUse coarse." in command("report", tmp_path / "out")[1]
    found = json.loads(command("evaluate", *inputs, *predicted, "--rank-by", rank_by, "--json")[1])["findings"]
    assert (found["rank_by"], found["recommended"]) == (rank_by, "fine")

    settings.write_text(
        'seeds = 1\n[[graphs]]\nfile = "edges.csv"\ntruth = "people.csv"\ntruth_column = "type"\n'
        'groups = "people.csv"\ngroups_column = "kin"\n[[methods]]\nname = "leiden"\n'
    )
    printed = command("sweep", settings, "--out", tmp_path / "runs", "--rank-by", rank_by)[1]
    title = {"communities": "balanced", "groups": "worst-group"}[rank_by]
    assert f"Its {title} RMS IB is" in printed
    assert f"Its {title} RMS IB is" in (tmp_path / "runs" / "report.html").read_text()
