"""The price of balance, and the marks of methods that saw the groups."""

from dataclasses import replace

import numpy as np
import pytest

import gpufair
from gpufair.api.protected import like_the_truth
from samples import cliques
from sweep.kit import sweep  # noqa: F401

# ruff: noqa: F811


def test_each_step_is_priced_from_the_best_ordinary_method(tmp_path):
    data = gpufair.generate(
        "abcd", n=300, xi=0.3, min_community=20, max_community=60, max_degree=15, group_shares=[2, 1], segregation=0.9
    )
    scores = gpufair.compare(
        data, ["leiden", *({"name": "fair-leiden", "alpha": alpha} for alpha in (0.5, 0.8))], seeds=3
    )
    report, means = gpufair.Report(scores), scores.summary.groupby("method").mean(numeric_only=True)
    steps, route = report.table("price"), ["leiden", "fair-leiden alpha=0.8", "fair-leiden alpha=0.5"]
    assert [steps["from"][0], *steps["to"]] == route
    expected = means.loc[route, ["group_proportional_balance", "ami"]].diff()[1:]
    assert steps[["fairness", "ami"]].to_numpy() == pytest.approx(expected.to_numpy())
    assert scores.marks() == [""] * 3 + ["§"] * 6
    assert "fair-leiden saw the protected groups" in report.answer()
    page = report.write(tmp_path, figures="none").read_text()
    assert "from leiden to alpha 0.8, proportional balance rises from" in page
    assert f"AMI falls from {means['ami']['leiden']:.3f} to {means['ami'][route[2]]:.3f}" in page


@pytest.mark.parametrize(
    ("groups", "said"),
    [("aaabbbccc", "just the true communities"), ("aaaaa?bbb", "made of whole true communities"), ("aaaaabbbb", None)],
)
def test_groups_that_follow_from_the_truth_are_named(groups, said):
    data = cliques([3, 3, 3])
    found = list(like_the_truth(replace(data, graph=replace(data.graph, groupings={"side": np.array(list(groups))}))))
    assert [said in sentence for sentence in found] == ([True] if said else [])


@pytest.mark.slow
def test_the_preset_shows_balance_bought_with_accuracy(sweep, tmp_path):
    assert "fair-leiden§" in str(sweep("fairness", tmp_path))
    report = gpufair.Report(tmp_path, graphs="*0.9")
    steps = report.table("price").query("score == 'group_proportional_balance'")[:3]
    assert (steps["fairness_low"] > 0).all()
    assert (steps["ib_rms"] > 0).all()
    report.chart("price").save(tmp_path / "price.svg")
    assert "fair-leiden alpha=0.9" in (tmp_path / "price.svg").read_text()
