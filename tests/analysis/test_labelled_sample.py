"""The answer where only a random sample of the nodes is labelled."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

import gpufair
from gpufair.analysis import Analysis, kinds_of_scores
from gpufair.analysis.findings import Verdict
from gpufair.analysis.pairs import compare_pairs
from samples import cliques

DATA = cliques([20] * 30)
TRUTH = np.asarray(DATA.truth) // 5
N_NODES = len(TRUTH)


def sampled(graph, truth, nodes, **options):
    is_labelled = np.isin(np.arange(graph.n_nodes), nodes)
    partly = gpufair.Dataset.from_labels(graph, truth, labelled=is_labelled)
    data = gpufair.Dataset(graph, partly.truth, stands_for=is_labelled * 1.0)
    return gpufair.load(data, **options) if options else data


def with_errors(share, seed):
    random = np.random.default_rng(seed)
    return np.where(random.random(N_NODES) < share, random.permutation(TRUTH), TRUTH)


def drawn(n_labelled, seed=0):
    return np.random.default_rng(seed).permutation(N_NODES)[:n_labelled]


def test_intervals_are_the_jackknife_over_the_labelled_nodes_and_differences_are_paired():
    nodes = drawn(30)
    predicted = {"a": with_errors(0.2, 1), "b": with_errors(0.4, 1)}

    def summary(kept):
        return gpufair.evaluate(sampled(DATA.graph, TRUTH, kept), predicted=predicted).summary

    def half_width(left_out):
        return stats.t.ppf(0.975, 29) * np.sqrt(29 * np.var(left_out) * (1 - 30 / N_NODES))

    rms = np.array([summary(np.delete(nodes, at))["ib_rms"] for at in range(30)])
    kept = [np.delete(nodes, at) for at in range(30)]
    ari = [adjusted_rand_score(TRUTH[own], predicted["b"][own]) for own in kept]
    scores = gpufair.evaluate(sampled(DATA.graph, TRUTH, nodes), predicted=predicted)
    b = gpufair.Report(scores).table("answer").set_index("method").loc["b"]
    assert b["ib_rms_high"] - b["ib_rms"] == pytest.approx(half_width(rms[:, 1]))
    assert b["ari_high"] - b["ari"] == pytest.approx(half_width(ari))
    assert b["behind_high"] - b["behind"] == pytest.approx(half_width(rms[:, 1] - rms[:, 0]))


def test_seeds_that_agree_do_not_make_a_few_labels_sure():
    predicted = [with_errors(0.2, 1)] * 10 + [with_errors(0.3, 2)] * 10

    def answer(n_labelled):
        data = sampled(DATA.graph, TRUTH, drawn(n_labelled))
        return gpufair.Report(gpufair.evaluate(data, predicted=predicted, names=["a"] * 10 + ["b"] * 10)).answer()

    assert re.search(r"too few labels to tell it from . \(.*\)\. About \d+ more labels would", answer(30))
    assert "On the 500 labelled nodes, it clearly beats b" in answer(500)
    assert "AMI" not in answer(30)


def test_a_method_with_under_half_the_best_ari_is_not_picked():
    predicted = {"merges": TRUTH // 3, "errs": with_errors(0.1, 1)}
    report = gpufair.Report(gpufair.evaluate(sampled(DATA.graph, TRUTH, drawn(80)), predicted=predicted))
    assert report.table("answer")["verdict"].tolist() == ["recommended", "does not fit: ARI < half best"]


def test_a_gap_between_groups_has_an_interval():
    groups = np.resize(["left", "right"], N_NODES)
    uneven = np.where(groups == "left", with_errors(0.6, 1), TRUTH)
    data = sampled(DATA.graph, TRUTH, drawn(100), groups=groups)
    scores = gpufair.evaluate(data, predicted={"uneven": uneven})
    gap = scores.intervals.set_index("score").loc["group_ib_gap"]
    report = gpufair.Report(scores)
    assert f"with a 95% interval from {gap['low']:.3f} to {gap['high']:.3f}" in report.answer()
    assert report.table("group_tests")["gap_low"][0] == pytest.approx(gap["low"])
    even = gpufair.Report(gpufair.evaluate(data, predicted=[with_errors(0.2, 1)])).answer()
    assert re.search(r"The labels establish no gap .* 95% interval from −", even)


@pytest.mark.parametrize("keep", ["all", "scores"])
def test_a_sweep_gives_the_answer_of_compare_or_says_that_it_cannot(sweep, tmp_path, keep):
    data = sampled(DATA.graph, TRUTH, drawn(60), groups=np.resize(["left", "right"], N_NODES))
    methods = [{"name": "leiden", "resolution": [0.002, 0.02]}]
    sweep({"seeds": 3, "keep": keep, "graphs": [{"data": data}], "methods": methods}, tmp_path)
    report = gpufair.Report(tmp_path)
    assert report.warnings == []
    if keep == "scores":
        assert "cannot be measured without the stored graph" in report.answer()
        assert report.table("answer")["ib_rms_low"].isna().all()
    else:
        columns = ["ib_rms", "ib_rms_low", "behind_high", "verdict"]
        expected = gpufair.Report(gpufair.compare(data, methods, seeds=3)).table("answer")
        pd.testing.assert_frame_equal(report.table("answer")[columns], expected[columns])
    assert report.write().exists()


def trials(data, n_trials, n_labelled=50):
    """Yield counts of what the answer claims from a sample, and of how often all the labels bear that out."""
    methods = [{"name": "leiden", "resolution": [0.25, 0.5, 1, 2, 4]}, "louvain", "infomap", "significance"]
    whole = gpufair.compare(data, methods, seeds=1)
    names = whole.summary["method"].tolist()
    exact = whole.summary.set_index("method")

    def standings(nodes):
        scores = gpufair.evaluate(sampled(data.graph, np.asarray(data.truth), nodes), None, whole.labels, names=names)
        (kind,) = Analysis(kinds_of_scores(scores)).kinds.values()
        return kind

    for seed in range(n_trials):
        order = np.random.default_rng(seed).permutation(data.graph.n_nodes)
        first, *others = standings(order[:n_labelled]).standings
        behind = exact["ib_rms"] - exact["ib_rms"][first.method]
        rivals = [one for one in others if one.contends and one.behind and not one.same_as]
        verdicts = {one.method: one.behind.verdict for one in rivals}
        _, low, high = first.scores["ib_rms"]
        counts = Counter(
            trials=1,
            regret=-behind[exact["ami"] >= exact["ami"].max() / 2].min(),
            covered=int(low <= exact["ib_rms"][first.method] <= high),
            false_beats=int(any(verdicts[one] == Verdict.HIGHER and behind[one] <= 0 for one in verdicts)),
            false_ties=int(any(verdicts[one] == Verdict.TIE and abs(behind[one]) > 0.02 for one in verdicts)),
        )
        if close := [one for one in rivals if one.behind.verdict == Verdict.UNSETTLED]:
            rival = min(close, key=lambda one: one.behind.difference.value)
            later = standings(order[: n_labelled + int(rival.behind.more_units)])
            verdict = compare_pairs(later, "ib_rms").set_index(["method", "other"])["verdict"]
            is_settled = verdict[first.method, rival.method] != Verdict.UNSETTLED
            counts.update(close_calls=1, settled=int(is_settled), more=rival.behind.more_units)
        yield counts


@pytest.mark.slow
def test_on_real_networks_the_claims_of_50_labels_hold_and_the_labels_asked_for_settle_a_close_call(test_data):
    total = Counter()
    for network in ("cora", "openflights", "addhealth_13", "addhealth_84", "congress_twitter"):
        folder = test_data / "real" / network
        data = gpufair.load(folder / "edges.csv", truth=folder / "nodes.csv", truth_column="truth")
        for counts in trials(data, 60):
            total.update(counts)
    print(dict(total))
    assert total["regret"] / total["trials"] <= 0.02
    assert total["covered"] / total["trials"] >= 0.9
    assert max(total["false_beats"], total["false_ties"]) / total["trials"] <= 0.05
    assert total["settled"] / total["close_calls"] >= 0.8
