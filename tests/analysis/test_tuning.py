"""Each method at its best setting, chosen on some graphs and scored on the others."""

import pytest

import gpufair
from analysis.made_up import GOOD, UNFIT, WORSE, rows_of, without_result


def test_the_setting_is_chosen_without_the_graphs_that_score_it(report_on):
    rows = rows_of({"mine r=1": GOOD, "mine r=2": WORSE, "other": WORSE | {"ib_rms": 0.3}}, n_graphs=6, noise=0)
    # The first setting is the best only on the graphs that choose.
    rows = [
        row | {"ib_rms": 0.4} if row["method_key"] == "mine r=1" and row["graph_seed"] % 2 == 0 else row for row in rows
    ]
    table = report_on(rows).table("tuned")
    assert table[["method", "setting", "settings_tried"]].to_numpy().tolist() == [
        ["other", "default", 1],
        ["mine", "r=1", 2],
    ]
    assert table["ib_rms"].tolist() == pytest.approx([0.3, 0.4])


def test_a_setting_must_fit_and_each_kind_counts_alike(report_on):
    rows = []
    for graph, n_graphs, harm in (("few", 2, 0.2), ("many", 8, 0.4)):
        methods = {"mine r=1": UNFIT | {"ib_rms": 0.01}, "mine r=2": WORSE | {"ib_rms": harm}}
        rows += rows_of(methods, graph=graph, n_graphs=n_graphs, noise=0)
    report = report_on(rows)
    assert report.table("tuned")[["setting", "ib_rms", "graphs"]].iloc[0].tolist() == ["r=2", pytest.approx(0.3), 5]
    assert report.table("tuned", "many")["ib_rms"].item() == pytest.approx(0.4)


def test_the_latex_has_margins_and_the_best_of_the_complete_methods_in_bold(report_on):
    rows = rows_of({"my_method r=1": GOOD, "my_method r=2": WORSE, "rival": WORSE, "flaky": GOOD | {"ib_rms": 0.05}})
    rows = [
        without_result(row, "failed") if (row["method"], row["graph_seed"]) == ("flaky", 0) else row for row in rows
    ]
    latex = report_on(rows).latex("tuned")
    first, _, last = latex.split("\\midrule\n")[1].splitlines()[:3]
    assert first.startswith(r"my\_method & r=1 & \textbf{0.110} {\scriptsize $\pm$ 0.00")
    assert (last.startswith("flaky"), "textbf" in last) == (True, False)
    assert "chosen on 4 graphs and scored on 4 others" in latex
    assert latex.isascii()


def test_one_graph_cannot_be_tuned_on():
    with pytest.raises(gpufair.InputError, match="at least two graphs"):
        gpufair.Report(gpufair.compare("karate", [{"name": "leiden", "resolution": [1, 2]}])).table("tuned")
