"""What the report concludes from scores that the tests choose."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import gpufair
from gpufair.report.analysis.findings import Findings
from gpufair.report.analysis.overall import Overall
from gpufair.report.analysis.sources import Kind
from gpufair.report.content.sentences import answer, headline
from samples import SCORE_COLUMNS, cliques

GOOD = {"ami": 0.9, "ari": 0.9, "ib_g": 0.1, "ib_mean": 0.05, "ib_rms": 0.11}
WORSE = {"ami": 0.6, "ari": 0.6, "ib_g": 0.2, "ib_mean": 0.2, "ib_rms": 0.28}
UNFIT = {"ami": 0.05, "ari": 0.05, "ib_g": 0.3, "ib_mean": 0.6, "ib_rms": 0.67}


def unreadable(jobs):
    raise gpufair.InputError("No labels.")


def findings(methods, *, n_graphs=8, n_seeds=3, noise=0.002, edit=lambda jobs: jobs, title="g"):
    """Return the findings on methods with these true scores. `given_true_k` and `family` may stand among them."""
    random, rows = np.random.default_rng(0), []
    for name, scores in methods.items():
        for graph, seed in np.ndindex(n_graphs, n_seeds):
            drawn = {key: value + random.normal(0, noise) for key, value in scores.items() if key in SCORE_COLUMNS}
            rows.append({"method": name, "graph_key": graph, "seed": seed, "status": "ok", **drawn})
    jobs = pd.DataFrame(rows, columns=["method", "graph_key", "seed", "status", *SCORE_COLUMNS])
    jobs = jobs.assign(used_weights=False, used_direction=False, detect_seconds=np.nan, n_nodes=100)
    described = {"family": "flow", "given_true_k": False, "is_fixed": False, "uses_groups": False, "n_not_run": 0}
    table = pd.DataFrame([described | scores for scores in methods.values()], pd.Index(methods, name="method"))
    return Findings(
        Kind(title, "g", {}, table[[*described]], edit(jobs), unreadable, unreadable), "ami", most_points=20
    )


def said(*arguments, **options):
    return str(answer(findings(*arguments, **options)))


def test_a_clear_lead_and_a_tie_are_told_apart_with_their_sizes():
    found = findings({"b": WORSE, "a": GOOD, "close": GOOD | {"ib_rms": 0.125}}, noise=0.05)
    assert headline(found) == "a (tied with 1 more)"
    text = answer(found).points["How sure"]
    assert re.fullmatch(
        r"Over 8 graphs, a clearly beats b; the RMS IB of b is higher by 0\.1\d+ \(95% interval 0\.1\d+ to 0\.\d+\)\. "
        r"a cannot be told apart from close; .* −0\.0\d+ to 0\.0\d+\)\. About \d+ more graphs would settle it.*",
        text,
    )
    pairs = found.compare("ib_rms").set_index(["method", "other"])["verdict"]
    assert [pairs["a", "b"], pairs["b", "a"], pairs["a", "close"], pairs["b", "close"]] == [
        "lower",
        "higher",
        "tie",
        "higher",
    ]


def test_levelling_down_earns_nothing():
    found = findings({"a": GOOD, "even": {"ami": 0.8, "ari": 0.8, "ib_g": 0.01, "ib_mean": 0.3, "ib_rms": 0.3}})
    assert found.standings["on_front"].to_dict() == {"a": True, "even": False}


def test_quality_that_is_given_up_is_named_as_the_cost():
    text = answer(findings({"a": GOOD, "exact": GOOD | {"ami": 0.97, "ib_rms": 0.2}}, noise=0)).points["What it costs"]
    assert text == "exact has a higher AMI, 0.970 against 0.900."


@st.composite
def harmed_partitions(draw):
    """Draw two partitions near a truth, and one that splits the second, which most nodes then fare worse under."""
    sizes = draw(st.lists(st.integers(3, 12), min_size=2, max_size=4))
    truth, random = np.repeat(np.arange(len(sizes)), sizes), np.random.default_rng(draw(st.integers(0, 999)))
    merged = random.integers(draw(st.integers(1, 6)), size=len(sizes))[truth]
    noisy = np.where(random.random(len(truth)) < draw(st.floats(0, 0.4)), random.permutation(truth), truth)
    near = draw(st.sampled_from([truth, noisy, merged]))
    return sizes, [merged, noisy, near * 9 + np.arange(len(truth)) % draw(st.integers(2, 4))]


@settings(max_examples=25)
@given(harmed_partitions())
@example(([9, 9], [np.zeros(18, int), np.arange(18) // 3]))
def test_a_method_under_which_every_node_fares_worse_is_never_recommended(case):
    sizes, partitions = case
    scores = gpufair.evaluate(cliques(sizes), predicted=np.array(partitions))
    bias, best = scores.nodes["ib"].to_numpy().reshape(len(partitions), -1), gpufair.Report(scores).best()
    if best is not None:
        gains = bias[int(best)] - bias
        assert not ((gains.min(axis=1) > -1e-9) & (gains.max(axis=1) > 1e-9)).any()


def test_methods_with_the_same_results_count_once():
    report = gpufair.Report(gpufair.compare("karate", ["leiden", "rb", "single"], seeds=3))
    table = report.table("answer").set_index("method")
    assert table["verdict"][:2].to_dict() == {"leiden": "recommended", "rb": "same as leiden"}
    assert table["notes"][:2].tolist() == ["front", ""]
    assert report.table("overall")["rank"].tolist() == [1, 1, 2]
    pairs = report.compare("ami").set_index(["method", "other"])["verdict"]
    assert [pairs["leiden", "rb"], pairs["leiden", "single"], pairs["single", "rb"]] == ["same", "higher", "lower"]


def test_overall_a_method_must_fit_and_kinds_where_none_does_have_no_say():
    kinds = [
        findings({"steady": WORSE, "brittle": GOOD, "close": WORSE | {"ib_rms": 0.3}}, title="easy"),
        findings(
            {"steady": WORSE | {"ib_rms": 0.45}, "brittle": UNFIT | {"ib_rms": 0.5}, "close": WORSE | {"ib_rms": 0.47}},
            title="hard",
        ),
        findings({"steady": UNFIT | {"ib_rms": 0.9}, "brittle": UNFIT, "close": UNFIT}, title="hopeless"),
    ]
    overall = Overall(kinds)
    assert overall.standings["n_fits"].to_dict() == {"steady": 2, "close": 2, "brittle": 1}
    assert overall.leader == "steady"
    assert overall.versus_first.loc["close", ["difference", "verdict"]].tolist() == [
        pytest.approx(0.02, abs=0.002),
        "higher",
    ]
    assert Overall(kinds[2:]).leader is None


def test_a_method_gains_nothing_by_failing_on_the_hard_graphs():
    def edit(jobs):
        jobs.loc[jobs["graph_key"] < 4, "ib_rms"] += 0.5
        return jobs[(jobs["method"] == "a") | (jobs["graph_key"] >= 4)]

    text = said({"lucky": WORSE, "a": GOOD}, edit=edit)
    assert text.startswith("Use a.")
    assert "lucky has a lower mean only for not having run on the same graphs" in text


def test_one_run_each_claims_no_difference():
    text = said({"a": GOOD, "b": WORSE}, n_graphs=1, n_seeds=1)
    assert "too few runs" in text
    assert "beats" not in text


@pytest.mark.parametrize(
    ("scores", "reason"),
    [
        (UNFIT | {"ib_g": 0.01}, "fails everyone alike"),
        ({"ami": 0.0, "ari": 0.0, "ib_g": 0.05, "ib_mean": 0.07, "ib_rms": 0.09}, "poor fit"),
        (UNFIT | {"ami": 0.95, "ari": 0.3}, "poor fit"),
        (GOOD | {"ib_g": 0.01, "family": "baseline"}, "baseline"),
    ],
)
def test_false_fairness_is_marked_and_never_recommended(scores, reason):
    found = findings({"false": scores, "a": GOOD})
    assert found.standings[["label", "on_front", "barred"]].to_numpy().tolist() == [
        ["a", True, ""],
        ["false†", False, reason],
    ]
    assert headline(findings({"false": scores})) == "No method fits"


def test_far_less_agreement_than_the_best_is_a_poor_fit_however_low_the_ib():
    assert findings({"merger": GOOD | {"ami": 0.25, "ari": 0.25}, "b": WORSE}).leader == "b"


def test_the_true_k_is_marked_and_the_best_without_it_is_named():
    found = findings({"helped": GOOD | {"given_true_k": True}, "b": WORSE})
    assert headline(found) == "helped*"
    assert "If you do not know that, use b." in str(answer(found))


def test_a_lean_is_named_only_when_it_is_established():
    leaning = {"a": GOOD | {"phi_size_f1": 0.3, "phi_conductance_f1": -0.2, "phi_density_f1": 0.01}}
    assert re.search(r"that are smaller \(Φ \+0.30, .*\) and less separated \(Φ −0.20, ", said(leaning))
    assert "Φ" not in said(leaning, n_graphs=1, n_seeds=30)


def test_a_lean_on_one_graph_must_not_rest_on_one_community():
    def answer_if_split(sizes, n_split):
        data = cliques(sizes)
        labels = np.where(data.truth < n_split, 100 + np.arange(data.graph.n_nodes) // 2, data.truth)
        return gpufair.Report(gpufair.evaluate(data, predicted=[labels] * 10, names=["a"] * 10)).answer()

    assert "No lean against" in answer_if_split([8, *range(20, 30)], 1)
    assert "communities that are smaller" in answer_if_split([6, 7, 8, 8, 9, *range(20, 30)], 5)


def test_each_graph_counts_once_and_what_is_missing_is_said():
    def edit(jobs):
        jobs["ami"] = np.where(jobs["graph_key"] == 0, 0.6, 0.9)
        jobs.loc[(jobs["graph_key"] == 0) & (jobs["seed"] > 0), ["status", "ami"]] = "failed", np.nan
        return jobs

    found = findings({"a": GOOD}, n_graphs=2, edit=edit)
    assert found.estimates.loc[("ami", "a"), ["mean", "unit", "n_units"]].tolist() == [0.75, "graph", 2]
    assert found.estimates.loc[("rmi", "a"), "n_undefined"] == 4
    assert "Some results are missing for a." in answer(found).points["Beware"]


def test_seeds_are_the_unit_on_one_graph():
    row = findings({"a": GOOD}, n_graphs=1, n_seeds=5).estimates.loc["ami", "a"]
    assert (row["unit"], row["n_units"]) == ("seed", 5)
    assert row["low"] < row["mean"] < row["high"]
    assert np.isnan(row["graph_variance"])
