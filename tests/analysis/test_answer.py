"""What the answer concludes from scores that the tests choose."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import gpufair
from analysis.made_up import GOOD, UNFIT, WORSE, rows_of, without_result
from samples import cliques


def verdicts(report, table="answer"):
    return report.table(table).set_index("method")["verdict"].to_dict()


def test_a_clear_lead_a_tie_and_too_few_graphs_are_told_apart(report_on):
    rows = rows_of({"b": WORSE, "a": GOOD, "close": GOOD | {"ib_rms": 0.112}}, noise=0.008)
    rows += rows_of({"wild": GOOD | {"ib_rms": 0.15}}, noise=0.1)
    report = report_on(rows)
    assert verdicts(report) == {"a": "recommended", "close": "tie", "wild": "too few to tell", "b": "worse"}
    assert re.search(
        r"Over 8 graphs, it clearly beats b \(0\.1\d\d behind\)\. close is within 0\.02 of it\. "
        r"There are too few graphs to tell it from wild \(0\.0\d\d behind\)\. About \d+ more would settle that",
        report.answer(),
    )
    pairs = report.compare("ib_rms").set_index(["method", "other"])["verdict"]
    assert pairs[[("a", "b"), ("b", "a"), ("a", "close"), ("b", "close")]].tolist() == [
        "lower",
        "higher",
        "tie",
        "higher",
    ]


def test_a_method_far_behind_is_no_tie_and_its_interval_is_possible(report_on):
    rows = rows_of({"perfect": GOOD | {"ib_rms": 0.0}, "far": WORSE}, n_graphs=3, n_seeds=1, noise=0)
    for row, value in zip(rows[3:], (0.05, 0.4, 0.78), strict=True):
        row["ib_rms"] = value
    far = report_on(rows).table("answer").iloc[1]
    assert far[["verdict", "behind", "behind_low", "behind_high"]].tolist() == [
        "too few to tell",
        pytest.approx(0.41),
        0,
        1,
    ]


def test_levelling_down_earns_nothing(report_on):
    even = {"ami": 0.8, "ari": 0.8, "ib_g": 0.01, "ib_mean": 0.3, "ib_rms": 0.3}
    assert report_on(rows_of({"even": even, "a": GOOD})).table("answer")["notes"].tolist() == ["front", ""]


def test_quality_that_is_given_up_is_named_as_the_cost(report_on):
    report = report_on(rows_of({"a": GOOD, "exact": GOOD | {"ami": 0.97, "ib_rms": 0.2}}, noise=0))
    assert "Its AMI is 0.900." in report.answer()
    assert "exact has a better AMI, 0.970." in report.answer()


@st.composite
def harmed_partitions(draw):
    """Draw two partitions near a truth, and one that splits the second, which most nodes then fare worse under."""
    sizes = draw(st.lists(st.integers(3, 12), min_size=2, max_size=4))
    truth = np.repeat(np.arange(len(sizes)), sizes)
    random = np.random.default_rng(draw(st.integers(0, 999)))
    merged = random.integers(draw(st.integers(1, 6)), size=len(sizes))[truth]
    noisy = np.where(random.random(len(truth)) < draw(st.floats(0, 0.4)), random.permutation(truth), truth)
    near = draw(st.sampled_from([truth, noisy, merged]))
    return sizes, [merged, noisy, near * 9 + np.arange(len(truth)) % draw(st.integers(2, 4))]


@settings(max_examples=20)
@given(harmed_partitions())
@example(([9, 9], [np.zeros(18, int), np.arange(18) // 3]))
def test_the_answer_holds_for_single_nodes_and_communities(case):
    sizes, partitions = case
    scores = gpufair.evaluate(cliques(sizes), predicted=np.array(partitions))
    bias = scores.nodes["ib"].to_numpy().reshape(len(partitions), -1)
    report = gpufair.Report(scores)
    if report.best() is not None:
        gains = bias[int(report.best())] - bias
        assert not ((gains.min(axis=1) > -1e-9) & (gains.max(axis=1) > 1e-9)).any()
    harms = report.findings()["kinds"][0]["harms"]
    assert harms["share_badly_placed"] == pytest.approx(np.mean(bias[int(harms["method"])] > 0.5 - 1e-9))
    communities = scores.communities.query("name == @harms['method']").astype({"community": str}).set_index("community")
    assert harms["n_lost"] == (communities["ib_mean"] > 0.5 - 1e-9).sum()
    assert bool(harms["failures"]) == (communities["fate"] != "found").any()
    for failure in harms["failures"]:
        failed = communities.loc[failure["communities"]]
        assert set(failed["fate"]) == {failure["fate"]}
        assert failed["size"].tolist() == failure["sizes"]
        assert failure["ib"] == pytest.approx(failed["ib_mean"].max())
    assert Counter(harms["n_by_fate"]) == Counter(communities["fate"])


def test_methods_with_the_same_results_count_once():
    report = gpufair.Report(gpufair.compare("karate", ["leiden", "rb", "single"], seeds=3))
    assert list(verdicts(report).values()) == ["recommended", "same as leiden", "does not fit: baseline"]
    assert "rb gives the same results." in report.answer()
    assert report.table("overall")["rank"].tolist() == [1, 1, 2]
    pairs = report.compare("ami").set_index(["method", "other"])["verdict"]
    assert [pairs["leiden", "rb"], pairs["leiden", "single"], pairs["single", "rb"]] == ["same", "higher", "lower"]


def test_the_recommended_method_is_described_and_its_terms_are_explained():
    answer = gpufair.Report(gpufair.compare("karate", ["cnm", "single"])).answer()
    assert answer.startswith("Use cnm. CNM: merge the two communities")
    assert all(term in answer for term in ("A method fits if", "RMS IB is an", "AMI is agreement"))


def test_one_partition_is_judged_and_not_recommended():
    data = cliques([5, 6])
    assert gpufair.Report(gpufair.evaluate(data, predicted={"mine": data.truth})).answer().startswith("mine fits the")


def test_overall_a_method_must_fit_and_where_it_does_worst_counts_every_kind(report_on):
    hard = {"steady": WORSE | {"ib_rms": 0.45}, "brittle": UNFIT | {"ib_rms": 0.5}, "close": WORSE | {"ib_rms": 0.47}}
    report = report_on(
        rows_of({"steady": WORSE, "brittle": GOOD, "close": WORSE | {"ib_rms": 0.3}}, graph="easy", noise=0)
        + rows_of(hard, graph="hard", noise=0)
        + rows_of({"steady": UNFIT | {"ib_rms": 0.9}, "brittle": UNFIT, "close": UNFIT}, graph="hopeless", noise=0)
    )
    assert report.table("overall").set_index("method")["fits"].to_dict() == {"steady": 2, "close": 2, "brittle": 1}
    for sentence in (
        "Overall, use steady.",
        "brittle has a lower mean, but fits fewer kinds.",
        "On easy, brittle is ahead by 0.170.",
        "No method fits hopeless.",
        "It does worst on hopeless (RMS IB 0.900) and, of the kinds that some method fits, on hard (RMS IB 0.450).",
    ):
        assert sentence in report.answer()


def test_overall_one_kind_cannot_carry_a_claim_however_many_runs_it_has(report_on):
    rows = rows_of({"a": GOOD, "b": WORSE}, graph="small", n_graphs=1, n_seeds=50)
    for graph in "xyz":
        rows += rows_of({"a": GOOD, "b": GOOD}, graph=graph, random_seed=ord(graph))
    report = report_on(rows)
    assert "clearly beats b" in report.answer("small")
    assert "too few kinds of graph to tell it from b" in report.answer()


def test_overall_kinds_that_repeat_each_other_are_one_piece_of_evidence(report_on):
    def report_with(seeds):
        methods = {"a": GOOD, "b": GOOD | {"ib_rms": 0.2}}
        kinds = [
            rows_of(methods, graph=f"g{at}", n_graphs=2, noise=0.04, random_seed=seed) for at, seed in enumerate(seeds)
        ]
        return report_on([row for rows in kinds for row in rows])

    assert "too few kinds of graph to tell it from b" in report_with([0] * 6).answer()
    assert "Over these 6 kinds, it clearly beats b" in report_with(range(6)).answer()


def test_overall_methods_that_lack_results_are_no_rivals(report_on):
    rows = []
    for number, graph in enumerate("wxyz"):
        rows += rows_of({"a": GOOD, "b": WORSE}, graph=graph, random_seed=number)
        rows += [without_result(row, "skipped") for row in rows_of({"never": GOOD}, graph=graph)]
    report = report_on(rows + rows_of({"once": GOOD | {"ib_rms": 0.12}}, graph="w"))
    expected = {"a": "recommended", "b": "worse on each", "once": "lacks some kinds", "never": "not ranked"}
    assert verdicts(report, "overall") == expected
    assert "On each of these 4 kinds, it clearly beats b. 1 method lacks results" in report.answer()
    assert "There are no results for never." in report.answer()
    assert "too few" not in report.answer()


def test_overall_the_victims_are_those_of_the_recommended_method(sweep, tmp_path):
    def merges_the_first_two(graph, *, seed):
        return np.maximum(np.arange(graph.n_nodes) // 4, 1) if graph.n_nodes == 24 else np.arange(graph.n_nodes) // 5

    def fits_only_one(graph, *, seed):
        return np.arange(graph.n_nodes) // 4 * (graph.n_nodes == 24)

    graphs = [{"data": cliques([size] * 6), "name": f"of {size}"} for size in (4, 5)]
    sweep({"graphs": graphs, "methods": [merges_the_first_two, fits_only_one]}, tmp_path)
    report = gpufair.Report(tmp_path)
    assert (report.best(), report.best("of 4")) == ("merges_the_first_two", "fits_only_one")
    assert "It does worst on of 4" in report.answer()
    assert "It merges community 0 with community 1." in report.answer()
    assert "It merges" not in report.answer("of 4")


def test_a_method_gains_nothing_by_failing_on_the_hard_graphs(report_on):
    rows = [row for row in rows_of({"lucky": WORSE, "a": GOOD}) if row["method"] == "a" or row["graph_seed"] >= 4]
    answer = report_on([row | {"ib_rms": row["ib_rms"] + 0.5 * (row["graph_seed"] < 4)} for row in rows]).answer()
    assert answer.startswith("Use a.")
    assert "lucky has a lower mean only for not having results on the same graphs" in answer


def test_one_run_each_claims_no_difference(report_on):
    answer = report_on(rows_of({"a": GOOD, "b": WORSE}, n_graphs=1, n_seeds=1)).answer()
    assert "too few seeds to tell it from b" in answer
    assert "beats" not in answer


@pytest.mark.parametrize(
    ("method", "scores", "verdict", "reason"),
    [
        ("false", UNFIT | {"ib_g": 0.01}, "AMI < 0.1", "its AMI is 0.050, and a fit needs at least 0.1"),
        ("false", GOOD | {"ari": 0.0, "ib_rms": 0.09}, "ARI < 0.1", "its ARI is 0.000, and a fit needs at least 0.1"),
        (
            "false",
            UNFIT | {"ami": 0.95, "ari": 0.3},
            "mean IB ≥ 0.5",
            "its mean IB is 0.600, and a fit needs under 0.5",
        ),
        ("random", GOOD | {"ib_g": 0.01}, "baseline", "it is a baseline"),
    ],
)
def test_false_fairness_is_never_recommended_and_the_rule_is_named(report_on, method, scores, verdict, reason):
    assert verdicts(report_on(rows_of({method: scores, "a": GOOD}, noise=0)))[method] == f"does not fit: {verdict}"
    alone = report_on(rows_of({method: scores}, noise=0))
    assert alone.best() is None
    assert reason.lower() in alone.answer().lower()


def test_where_nothing_fits_the_table_and_the_sentence_lead_with_the_same_method(report_on):
    one_block = {"ami": 0.0, "ari": 0.0, "ib_g": 0.05, "ib_mean": 0.55, "ib_rms": 0.55}
    report = report_on(rows_of({"single": one_block, "lumps": one_block, "near": UNFIT}, noise=0))
    assert report.table("answer")["method"].tolist() == ["near", "lumps", "single"]
    assert "The nearest is near, but its AMI is 0.050" in report.answer()


def test_far_less_agreement_than_the_best_is_a_poor_fit_however_low_the_ib(report_on):
    answer = report_on(rows_of({"merger": GOOD | {"ami": 0.25, "ari": 0.25}, "b": WORSE}, noise=0)).answer()
    assert answer.startswith("Use b.")
    assert "merger has a lower RMS IB, but its AMI is 0.250, under half that of b." in answer


def test_a_method_that_finds_covers_changes_nothing_for_the_others(report_on):
    rows = rows_of({"a": GOOD, "b": WORSE})
    cover = {"omega": 0.7, "ib_g": 0.2, "ib_mean": 0.2, "ib_rms": 0.3}
    mixed = report_on(rows + rows_of({"covers": cover}))
    columns = ["method", "ib_rms", "ami", "verdict", "notes"]
    alone = report_on(rows)
    pd.testing.assert_frame_equal(mixed.table("answer")[columns][:2], alone.table("answer")[columns], rtol=1e-12)
    assert "covers finds overlapping communities, which have no AMI, so Omega judges their fit." in mixed.answer()
    assert "Communities overlap here, so Omega takes the place of AMI." in report_on(rows_of({"c": cover})).answer()


def test_the_best_without_the_true_k_is_named(report_on):
    helped = GOOD | {"given_true_k": True, "parameters": '{"k": 3}'}
    rows = rows_of({"helped": helped, "b": WORSE})
    assert "If you do not know that, use b." in report_on(rows).answer()
    overall = report_on(rows + rows_of({"b": GOOD}, graph="h")).answer()
    assert "On g, helped (helped by the truth) is ahead by" in overall


def test_a_lean_is_named_only_when_it_is_established(report_on):
    leaning = {"a": GOOD | {"phi_size_f1": 0.3, "phi_conductance_f1": -0.2, "phi_density_f1": 0.01}}
    assert "that are smaller (Φ +0.30) and less separated (Φ −0.20)." in report_on(rows_of(leaning)).answer()
    assert "Φ" not in report_on(rows_of(leaning, n_graphs=1, n_seeds=30)).answer()


def test_a_lean_on_one_graph_must_not_rest_on_one_community():
    def answer_if_split(sizes, n_split):
        data = cliques(sizes)
        labels = np.where(data.truth < n_split, 100 + np.arange(data.graph.n_nodes) // 2, data.truth)
        return gpufair.Report(gpufair.evaluate(data, predicted=[labels] * 10, names=["a"] * 10)).answer()

    assert "communities that are" not in answer_if_split([8, *range(20, 30)], 1)
    assert "communities that are smaller" in answer_if_split([6, 7, 8, 8, 9, *range(20, 30)], 5)


def test_each_graph_counts_once_and_what_is_missing_is_said(report_on):
    rows = rows_of({"a": GOOD}, n_graphs=2, noise=0)
    report = report_on([rows[0] | {"ami": 0.6}, *(without_result(row, "failed") for row in rows[1:3]), *rows[3:]])
    ami = report.table("scores").set_index("score").loc["ami"]
    assert ami[["mean", "unit", "n_units"]].tolist() == [pytest.approx(0.75), "graph", 2]
    assert report.table("missing").iloc[0].tolist() == ["a", "failed", 2, "It failed."]
    assert "Some results are missing for a," in report.answer()


def test_seeds_are_the_unit_on_one_graph(report_on):
    row = report_on(rows_of({"a": GOOD}, n_graphs=1, n_seeds=5)).table("scores").set_index("score").loc["ami"]
    assert (row["unit"], row["n_units"]) == ("seed", 5)
    assert row["low"] < row["mean"] < row["high"]
    assert np.isnan(row["graph_variance"])
