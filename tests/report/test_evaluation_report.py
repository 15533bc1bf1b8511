"""The report on one graph, from `evaluate`."""

import json

import pandas as pd
import pytest

import gpufair
from samples import PHI_COLUMNS
from sweep.kit import command  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.xdist_group("report")


def test_evaluate_writes_it_with_seeds_as_runs(command, tmp_path):
    methods = "--method", "louvain", "--method", "spectral", "--method", "single"
    status, _, notes = command("evaluate", "karate", *methods, "--seeds", 4, "--out", tmp_path)
    assert (status, notes.splitlines()[-1]) == (0, f"The report is {tmp_path / 'report.html'}.")
    table = pd.read_csv(tmp_path / "tables" / "answer.csv").set_index("method")
    assert table["runs"].to_dict() == {"spectral": 4, "louvain": 4, "single": 1}
    assert table["notes"][["spectral", "single"]].tolist() == ["front, given true k", "fails everyone alike"]
    assert not (tmp_path / "figures").exists()
    command("report", tmp_path, "--method", "s*", "--figures", "svg")
    assert "spectral*" in (tmp_path / "figures" / "1-karate-tradeoff.svg").read_text()


@pytest.mark.parametrize("options", [[], ["--no-report"]])
def test_report_takes_the_folder_of_an_evaluation(command, tmp_path, options):
    methods = "--method", "louvain", "--method", "spectral", "--method", "slpa"
    printed = command("evaluate", "karate", *methods, "--seeds", 40, "--out", tmp_path, *options)[1]
    assert command("report", tmp_path)[:2] == (0, printed)
    expected = gpufair.Report(gpufair.compare("karate", ["louvain", "spectral", "slpa"], seeds=40))
    assert json.loads(command("report", tmp_path, "--json")[1]) == expected.findings()
    assert gpufair.Report(tmp_path).table("worst_nodes").equals(expected.table("worst_nodes"))


def test_a_folder_of_tables_alone_is_refused_with_the_remedy(command, tmp_path):
    (tmp_path / "summary.csv").write_text("name,ib_g,ib_mean\n")
    status, _, notes = command("report", tmp_path)
    assert (status, "Run `gpufair evaluate` again" in notes) == (2, True)


def test_a_notebook_shows_the_answer_and_keeps_names_as_text():
    scores = gpufair.compare("karate", {"<b>mine": "cnm", "other": "single"})
    for html in (scores._repr_html_(), gpufair.Report(scores)._repr_html_()):
        assert "Use &lt;b&gt;mine." in html
        assert f"{scores.summary['ib_rms'][0]:.3f}</td>" in html
        assert "<b>" not in html
        assert "<script" not in html


def test_a_tie_can_reverse_phi_and_the_report_says_so():
    # One block has the same Jaccard index with two communities of one size, of which one is denser.
    edges, truth = [(0, 1), (1, 2), (0, 2), (3, 4), (4, 5), (2, 3)], [0, 0, 0, 1, 1, 1]
    report = gpufair.Report(gpufair.evaluate(edges, truth, {"block": [0] * 6, "perfect": truth}))
    (row,) = report.table("ties").to_dict("records")
    assert (row["method"], row["lowest"], row["highest"]) == ("block", pytest.approx(-0.5), pytest.approx(0.5))
    assert report.table("missing")["detail"].str.contains("Φ size").all()


def test_the_parts_use_the_matching_of_the_scores():
    # Greedy matching gives the large predicted community to x, and leaves y with none.
    truth, predicted = list("xxxxxxxyyy"), [0, 0, 0, 0, 0, 1, 1, 0, 0, 0]
    edges = [(node, node + 1) for node in range(9)]
    for matching in ("greedy", "optimal"):
        scores = gpufair.evaluate(edges, truth, predicted, matching=matching)
        worst = gpufair.Report(scores).table("worst_communities").set_index("community")["f1"]
        assert worst.to_dict() == pytest.approx(scores.communities.set_index("community")["f1"].to_dict())
        assert (worst["y"] == 0) == (matching == "greedy")


@pytest.mark.parametrize("truth", [None, [0, 0, 0, 0]])
def test_undefined_scores_give_a_page(tmp_path, truth):
    scores = gpufair.evaluate([(0, 1), (1, 2), (2, 3)], truth, {"halves": [0, 0, 1, 1], "whole": [0, 0, 0, 0]})
    assert scores.summary[list(PHI_COLUMNS)].isna().all(axis=None)
    page = gpufair.write_report(scores, tmp_path, figures="none").read_text()
    assert ("runs from 1 (whole) to 2 (halves)" if truth is None else "Use whole.") in page
