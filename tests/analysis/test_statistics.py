"""The statistics, against SciPy and literal versions, and their error rates by simulation."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gpufair.analysis import comparisons, statistics
from gpufair.core.significance import holm


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def units(random):
    values = random.normal([0, 0.5, 1, 0], [1, 2, 0.5, 1], (9, 4))
    values[[0, 1, 2, 5], [1, 1, 2, 3]] = np.nan
    return values


def behind(columns, *, paired, fixed=()):
    """Compare the others with the method of the lowest mean."""
    frame = pd.DataFrame({name: pd.Series(values) for name, values in columns.items()})
    return judge(frame.to_numpy(), paired, frame.columns.isin(fixed)).set_axis(frame.columns)


def judge(units, paired, is_fixed=False):
    leader, methods = np.nanmean(units, axis=0).argmin(), np.arange(units.shape[1])
    found = comparisons.differences(units, leader, paired=paired, is_fixed=np.broadcast_to(is_fixed, len(methods)))
    judged = comparisons.against_leader(found, methods != leader)
    rows = [(*one.difference, one.verdict, one.more_units) for one in judged]
    return pd.DataFrame(rows, columns=["difference", "difference_low", "difference_high", "verdict", "more_units"])


def test_intervals_are_students(units):
    for column, mean, *ends in zip(units.T, *statistics.interval(units), strict=True):
        assert mean == pytest.approx(np.nanmean(column))
        assert ends == pytest.approx(stats.ttest_1samp(column, 0, nan_policy="omit").confidence_interval())


def test_one_unit_gives_no_interval():
    mean, low, high = statistics.interval(np.array([[0.5, np.nan]]))
    assert mean[0] == 0.5
    assert np.isnan([mean[1], *low, *high]).all()


def test_tests_agree_with_scipy(units):
    def p_values(column, paired, fixed=None):
        return comparisons.differences(units, column, paired=paired, is_fixed=np.arange(4) == fixed).p_values

    for i, j in combinations(range(4), 2):
        a, b = units[:, i], units[:, j]
        assert p_values(i, True)[j] == pytest.approx(stats.ttest_rel(a, b, nan_policy="omit").pvalue)
        assert p_values(i, False)[j] == pytest.approx(stats.ttest_ind(a, b, equal_var=False, nan_policy="omit").pvalue)
    units[1:, 3] = np.nan
    assert p_values(3, False, 3)[0] == pytest.approx(stats.ttest_1samp(units[:, 0], units[0, 3]).pvalue)


@given(st.lists(st.floats(0, 1), max_size=12))
def test_holm_is_the_literal_procedure(p_values):
    ordered = sorted(p_values)
    literal = [min(1, max((len(ordered) - i) * q for i, q in enumerate(ordered) if q <= p)) for p in p_values]
    assert holm(np.array([np.nan, *p_values])) == pytest.approx([np.nan, *literal], nan_ok=True)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=12))
def test_the_front_is_what_nothing_dominates(points):
    literal = [not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points) for p in points]
    assert statistics.pareto_front(np.array(points, float)).tolist() == literal


def test_pairing_finds_a_difference_that_the_graphs_hide(random):
    graphs = random.normal(0, 1, 8)
    columns = {"a": graphs + 0.1 + random.normal(0, 0.01, 8), "b": graphs}
    assert [behind(columns, paired=paired)["verdict"]["a"] for paired in (True, False)] == ["higher", "unsettled"]


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize(
    ("other", "verdict"),
    [([0.9], "untested"), ([0.9] * 2, "untested"), ([0.9] * 3, "higher"), ([0.101] * 50, "negligible")],
)
def test_runs_that_agree_exactly_are_no_tie(paired, other, verdict):
    assert behind({"a": other, "b": [0.1] * len(other)}, paired=paired)["verdict"]["a"] == verdict


def test_methods_that_ignore_their_seeds_differ_exactly_on_one_graph():
    found = behind({"a": [0.1], "b": [0.9], "c": [0.5]}, paired=False, fixed=["a", "b"])
    assert found["verdict"][1:].tolist() == ["higher", "untested"]


def test_a_method_further_behind_than_a_beaten_one_is_not_called_a_tie():
    found = behind({"a": [0.1, 0.11, 0.09], "near": [0.2, 0.21, 0.19], "wild": [0.1, 0.1, 0.9]}, paired=False)
    assert found["verdict"][1:].tolist() == ["higher", "unsettled"]


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize(
    ("n_units", "n_methods", "n_trials"),
    [
        (5, 6, 400),
        *(pytest.param(*shape, 2000, marks=pytest.mark.slow) for shape in ((3, 4), (5, 6), (10, 2), (30, 20))),
    ],
)
def test_equal_methods_are_told_apart_5_percent_of_the_time(random, paired, n_units, n_methods, n_trials):
    units = random.normal(0, 1, (n_trials, n_units, n_methods)) + paired * random.normal(0, 3, (n_trials, n_units, 1))
    rate = np.mean([(judge(own, paired)["verdict"] == "higher").any() for own in units])
    print(f"False alarms: {rate:.1%}")
    assert rate == pytest.approx(0.05, abs=0.55 / n_trials**0.5)


@pytest.mark.parametrize("paired", [True, False])
def test_a_planted_best_is_found_and_its_intervals_cover_and_agree_with_the_verdicts(random, paired):
    truth = np.array([0, 2.5, 2.5, 3, 4, 6])
    found = pd.concat([judge(random.normal(truth, 1, (8, 6)), paired)[1:] for _ in range(100)])
    true = truth[found.index]
    assert np.mean(found["verdict"] == "higher") > 0.9
    assert 0.93 < np.mean((found["difference_low"] < true) & (true < found["difference_high"])) < 0.99
    assert ((found["difference_low"] > 0) == (found["verdict"] == "higher")).all()


def test_the_units_said_to_settle_a_tie_do_so_four_times_in_five(random):
    seen = stats.zscore(random.normal(size=6), ddof=1) + 0.5
    more = behind({"a": np.zeros(6), "b": seen}, paired=True)["more_units"]["b"]
    p_values = stats.ttest_1samp(random.normal(0.5, 1, (6 + int(more), 2000)), 0).pvalue
    assert np.mean(p_values < 0.05) == pytest.approx(0.82, abs=0.05)


def test_the_standard_error_over_several_kinds_is_the_spread_of_their_mean(random):
    strata = [random.normal(centre, spread, (n_units, 3000)) for centre, spread, n_units in ((-9, 1, 4), (9, 3, 10))]
    means, errors = statistics.mean_over_strata(strata)
    assert (means.mean(), np.sqrt(np.mean(errors**2))) == pytest.approx((0, means.std()), abs=0.02)


def test_missing_the_hard_graphs_is_no_advantage():
    units = np.add.outer([0.1, 0.2, 0.9], [0, 0.05, np.nan])
    units[2, 1] = np.nan
    assert statistics.adjusted_means(units) == pytest.approx([0.4, 0.45, np.nan], nan_ok=True)


@pytest.mark.parametrize("n_communities", [11, 50])
def test_the_interval_over_communities_keeps_its_rate(random, n_communities):
    sizes, scores = random.lognormal(0, 0.7, (1000, n_communities)), random.beta(3, 1, (1000, n_communities))
    slopes = [np.cov(x, y)[0, 1] / x.var(ddof=1) * np.ptp(x) for x, y in zip(sizes, scores, strict=True)]
    margins = list(map(statistics.slope_margin, sizes, scores))
    assert np.mean(np.abs(slopes) > margins) == pytest.approx(0.055, abs=0.025)


def test_intervals_cover_over_graphs_but_would_not_over_jobs(random):
    runs = random.normal(0, 1, (5, 1, 4000)) + random.normal(0, 0.5, (5, 10, 4000))

    def coverage(units, truth=0):
        _, low, high = statistics.interval(units)
        return np.mean((low < truth) & (truth < high))

    assert coverage(runs.mean(axis=1)) == pytest.approx(0.95, abs=0.01)
    assert coverage(runs.reshape(50, -1)) == pytest.approx(0.5, abs=0.05)
    assert coverage(random.exponential(1, (5, 4000)), 1) == pytest.approx(0.88, abs=0.015)


def test_variance_components_are_anova_and_recover_the_truth(random):
    graphs = np.repeat(np.arange(12), random.integers(1, 8, 12))
    values = pd.DataFrame(random.normal(0, 2, (12, 300))[graphs] + random.normal(0, 1, (len(graphs), 300)))
    parts = statistics.variance_components(values, pd.Series(["m"] * len(graphs)), pd.Series(graphs)).loc["m"]
    assert (parts["graph"].mean(), parts["seed"].mean()) == pytest.approx((4, 1), rel=0.07)
    groups, counts = [values[0][graphs == graph] for graph in range(12)], np.bincount(graphs)
    within = sum(((group - group.mean()) ** 2).sum() for group in groups) / (len(graphs) - 12)
    typical = (counts.sum() - (counts**2).sum() / counts.sum()) / 11
    assert parts["seed", 0] == pytest.approx(within)
    assert parts["graph", 0] == pytest.approx((stats.f_oneway(*groups).statistic - 1) * within / typical)
