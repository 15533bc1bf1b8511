"""The answer for a graph with several truths."""

import json

import numpy as np
import pandas as pd
import pytest

import gpufair
from samples import cliques

# Three grades of four classes, with ten pupils in each class.
GRAPH = cliques([10] * 12).graph
CLASSES = np.arange(120) // 10
GRADES = CLASSES // 4
PEOPLE = pd.DataFrame(
    {"id": range(120), "grade": GRADES, "class": CLASSES, "sex": np.resize(["f", "m"], 120), "team": CLASSES % 3}
)


def by_grade(graph, seed):
    return np.arange(120) // 40


def by_class(graph, seed):
    return np.arange(120) // 10


def by_both(graph, seed):
    return gpufair.Hierarchy([np.arange(120) // 40, np.arange(120) // 10])


def school(*columns):
    return gpufair.load(GRAPH, truth=PEOPLE, truth_column=list(columns), groups=PEOPLE["sex"].to_numpy())


def test_each_level_has_its_pick_and_the_levels_stand_side_by_side():
    scores = gpufair.compare(school("grade", "class"), [by_grade, by_class])
    report = gpufair.Report(scores)
    assert [kind.removeprefix(scores.data.name) for kind in report.graphs] == [
        " by grade",
        " by class",
        " at all levels",
    ]
    assert report.answer().startswith("Use by_grade by grade and by_class by class.")
    assert "no gap between protected groups exceeds chance under these methods by grade and class" in report.answer()
    table = report.table("levels").set_index("method")
    for row in scores.summary.to_dict("records"):
        assert table[f"by {row['level']}"][row["method"]] == pytest.approx(row["ib_rms"])
    assert f"If one method must serve them all, use {table['by all'].idxmin()}." in report.answer()
    assert len(report.as_text().splitlines()) <= 30


@pytest.mark.parametrize(
    ("predicted", "share", "words"),
    [
        (CLASSES // 2, 1, "stay within the coarser level: 100%"),
        (CLASSES % 6, 0, "mostly cross the coarser level: 0%"),
        ((CLASSES + 1) // 2 % 6, 0.5, "mostly cross the coarser level: 50%"),
    ],
)
def test_errors_are_said_to_stay_within_the_coarser_level_only_where_they_do(predicted, share, words):
    report = gpufair.Report(gpufair.evaluate(school("grade", "class"), None, {"pairs": predicted}))
    assert report.table("levels")["within grade"][0] == pytest.approx(share)
    # Of the 110 pupils outside one's class, 30 are in one's grade.
    assert f"{words} of the nodes that it wrongly puts together share their grade (27% by chance)" in report.answer()


def test_truths_that_do_not_nest_have_no_hierarchy():
    report = gpufair.Report(gpufair.compare(school("grade", "team"), [by_grade]))
    assert report.table("levels").columns.tolist() == ["method", "by grade", "by team", "n_communities"]
    assert report.answer().startswith("by_grade fits the true communities by grade, but not by team.")


def test_a_method_whose_level_the_truth_chose_is_marked():
    report = gpufair.Report(gpufair.compare(school("grade", "class"), [by_both, by_grade]))
    assert report.best() == "by_both"
    assert report.table("answer", report.graphs[0])["verdict"].tolist() == ["recommended", "same as by_grade"]
    assert "by_both¶" in report.as_text()
    assert "found several levels, and the truth chose among them" in report.answer()


def test_a_sweep_gives_the_answer_of_compare_and_counts_each_run_once(sweep, tmp_path):
    data = school("grade", "class")
    methods = [by_grade, by_class, by_both]
    outcome = sweep({"seeds": 2, "graphs": [{"data": data, "name": "g"}], "methods": methods}, tmp_path)
    report = gpufair.Report(tmp_path)
    expected = gpufair.Report(gpufair.compare(data, methods, seeds=2))
    assert report.answer() == expected.answer()
    pd.testing.assert_frame_equal(report.table("levels"), expected.table("levels"))
    assert outcome.summary["graph"].unique().tolist()[:2] == ["g by grade", "g by class"]
    assert outcome.summary[["n_ok", "n_planned"]].to_numpy().tolist() == [[2, 2]] * 9
    assert "6 runs of 3 methods on 1 graph" in report.write().read_text()


def test_in_a_study_nested_levels_count_as_one_kind(sweep, tmp_path):
    graphs = [{"data": school("grade", "class"), "name": "levels"}, {"data": school("class"), "name": "flat"}]
    sweep({"seeds": 1, "graphs": graphs, "methods": [by_grade, by_class]}, tmp_path)
    answer = gpufair.Report(tmp_path).answer()
    assert "It fits 2 of 2 kinds of graph" in answer
    assert "On levels, the best is by_grade by grade and by_class by class." in answer


def test_evaluate_can_be_run_again_into_its_folder_and_reported_from_it(command, tmp_path):
    edges = tmp_path / "edges.csv"
    people = tmp_path / "people.csv"
    pd.DataFrame(GRAPH.edges, columns=["source", "target"]).to_csv(edges, index=False)
    PEOPLE.to_csv(people, index=False)
    arguments = "evaluate", edges, "--truth", people, "--method", "leiden", "--out", tmp_path / "out"
    levels = "--truth-column", "grade", "--truth-column", "class"
    assert command(*arguments, *levels, "--groups", people, "--groups-column", "sex")[0] == 0
    assert command(*arguments, "--truth-column", "class")[0] == 0
    assert not (tmp_path / "out" / "groups.csv").exists()
    status, printed, _ = command(*arguments, *levels)
    assert (status, "By class: Its RMS IB is 0.000." in printed) == (0, True)
    assert command("report", tmp_path / "out")[1] == printed
    (found,) = json.loads(command("report", tmp_path / "out", "--json")[1])["levels"]
    assert found["recommended"] == "leiden"
