"""Which methods differ, by how much, and how many more runs would tell.

The leader is picked from the same runs that it is tested on, so it is ahead by luck even among equals. As in Hansen,
Lunde and Nason's model confidence set, methods are dropped in steps, each at a level that allows for that.
"""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from gpufair.analysis.findings import Comparison, Estimate, Verdict
from gpufair.analysis.statistics import NEGLIGIBLE, ROUNDING, added_errors, margin, moments
from gpufair.core import Floats
from gpufair.core.significance import ALPHA

# Two methods tie only if the interval of their difference lies within this of 0.
CLOSE = 0.02
POWER = 0.8
MOST_UNITS = 1000
# Two runs that agree are too often luck to be taken as exact.
_LEAST_AGREEING = 3
_N_SIMULATIONS = 10_000
# Beyond these numbers, a test's level hardly changes with more units, and falls in proportion to more methods.
_MOST_SIMULATED_UNITS = 100
_MOST_SIMULATED_METHODS = 200

Flags = NDArray[np.bool_]


class Sampling(NamedTuple):
    """The part of each difference's squared error that is due to which nodes were labelled."""

    squared_error: Floats
    n_labelled: int
    n_unlabelled: int


class Differences(NamedTuple):
    """Each method's mean less one method's. `n_units` is the lesser side's, and infinite if both are exact."""

    difference: Floats
    squared_error: Floats
    freedom: Floats
    n_units: Floats
    is_paired: bool
    sampling: Sampling | None = None

    @property
    def p_values(self) -> Floats:
        size = np.abs(self.difference)
        p_values = np.where(np.isnan(self.squared_error), np.nan, size < ROUNDING)
        varies = self.squared_error > 0
        if varies.any():
            t = size[varies] / np.sqrt(self.squared_error[varies])
            p_values[varies] = 2 * scipy.special.stdtr(self.freedom[varies], -t)
        return p_values


@np.errstate(invalid="ignore", divide="ignore")
def differences(units: Floats, column: int, *, paired: bool, is_fixed: Flags | bool = False) -> Differences:
    """Compare each method with the one in `column`: `paired` on the units that both have, or by Welch's test.

    `is_fixed` marks the methods that ignore their seed, whose single run is taken as exact.
    """
    if paired:
        n_units, difference, squared_error = moments(units - units[:, [column]])
        freedom = n_units - 1.0
    else:
        counts, mean, own_error = moments(units)
        is_exact = is_fixed & (counts == 1)
        counts = np.where(is_exact, np.inf, counts)
        own_error = np.where(is_exact, 0, own_error)
        difference = mean - mean[column]
        squared_error = own_error + own_error[column]
        n_units = np.minimum(counts, counts[column])
        shares = own_error**2 / (counts - 1)
        freedom = squared_error**2 / (shares + shares[column])
    agree = squared_error < ROUNDING**2
    squared_error = np.where(agree, np.where(n_units < _LEAST_AGREEING, np.nan, 0), squared_error)
    return Differences(difference, squared_error, np.where(agree, n_units - 1.0, freedom), n_units, paired)


def in_a_sample(units: Floats, column: int, sampling: Sampling, freedom: float) -> Differences:
    """Compare with one column where the seeds are the `units`, and all methods are judged on one labelled sample."""
    over_seeds = differences(units, column, paired=False, is_fixed=True)
    total, total_freedom = added_errors(over_seeds.squared_error, over_seeds.freedom, sampling.squared_error, freedom)
    n_units = np.full(len(total), float(sampling.n_labelled))
    return Differences(over_seeds.difference, total, total_freedom, n_units, is_paired=True, sampling=sampling)


def against_leader(found: Differences, is_rival: Flags) -> list[Comparison]:
    """Judge each method's difference from the leader.

    Among rivals that equal the leader, one or more are called worse about 5% of the time. An interval leaves out 0
    exactly where a difference is established.
    """
    p_values = found.p_values
    remains = is_rival & (found.squared_error > 0)
    n_units = int(np.clip(np.median(found.n_units[remains]) if remains.any() else 2, 2, _MOST_SIMULATED_UNITS))
    level = 0.0
    while True:
        level = max(level, _level(int(remains.sum()) + 1, n_units, found.is_paired))
        if not (remains & (p_values < level)).any():
            return judge(found, level, p_values < level)
        remains &= p_values >= level


def judge(found: Differences, level: float = ALPHA, is_established: Flags | None = None) -> list[Comparison]:
    """Give each difference an interval at this level, and a verdict. By default each is a test of its own."""
    p_values = found.p_values
    if is_established is None:
        is_established = p_values < level
    size = np.abs(found.difference)
    half = margin(found.freedom, found.squared_error, level)
    is_clear = is_established & (size >= NEGLIGIBLE)
    conditions = {
        Verdict.UNTESTED: np.isnan(p_values),
        Verdict.HIGHER: is_clear & (found.difference > 0),
        Verdict.LOWER: is_clear,
        Verdict.NEGLIGIBLE: is_established,
        Verdict.TIE: size + half <= CLOSE,
    }
    verdicts = np.select(list(conditions.values()), list(conditions), Verdict.UNSETTLED)
    more_units = np.full(len(size), np.nan)
    if found.sampling:
        for column in np.flatnonzero(verdicts == Verdict.UNSETTLED):
            more_units[column] = _more_labels(found, found.sampling, int(column), level)
    elif (is_open := ~is_established & (found.squared_error > 0) & (size >= NEGLIGIBLE)).any():
        more_units[is_open] = _more_units(found, level)[is_open]
    columns = found.difference, half, verdicts, p_values, more_units
    return [
        Comparison(Estimate(value, value - width, value + width), Verdict(verdict), p_value, more)
        for value, width, verdict, p_value, more in zip(*(column.tolist() for column in columns), strict=True)
    ]


def within_range(comparison: Comparison, other: Estimate, score_range: tuple[float, float]) -> Comparison:
    """Cut the interval of a difference to what the score's range allows, given the mean that was subtracted."""
    value, low, high = comparison.difference
    least = score_range[0] - np.fmax(other.high, other.value)
    most = score_range[1] - np.fmin(other.low, other.value)
    low, high = np.clip([low, high], min(least, value), max(most, value)).tolist()
    return replace(comparison, difference=Estimate(value, low, high))


def mirrored(comparison: Comparison) -> Comparison:
    """Return a comparison as seen from the other side."""
    value, low, high = comparison.difference
    opposites = {Verdict.HIGHER: Verdict.LOWER, Verdict.LOWER: Verdict.HIGHER}
    verdict = opposites.get(comparison.verdict, comparison.verdict)
    return replace(comparison, difference=Estimate(-value, -high, -low), verdict=verdict)


@cache
def _level(n_methods: int, n_units: int, paired: bool) -> float:
    """Return the level for each test, such that the luckiest of this many equal methods beats another 5% of the time.

    It is found by simulating normal scores.
    """
    if n_methods <= 2:
        return ALPHA
    if n_methods > _MOST_SIMULATED_METHODS:
        return _level(_MOST_SIMULATED_METHODS, n_units, paired) * _MOST_SIMULATED_METHODS / n_methods
    random = np.random.default_rng(0)
    shape = (_N_SIMULATIONS, n_methods - 1)
    # Normal units are summed up by their mean and their sum of squares, which are independent.
    means = np.sort(random.standard_normal((_N_SIMULATIONS, n_methods)))
    leaders = random.chisquare(n_units - 1, (_N_SIMULATIONS, 1))
    if paired:
        # A paired difference's sum of squares has two parts: the other method's deviations in the direction of the
        # leader's, which are one normal value, and those in the remaining directions, which are chi-squared.
        squares = (np.sqrt(leaders) - random.standard_normal(shape)) ** 2 + random.gamma(n_units / 2 - 1, 2, shape)
        t = (means[:, 1:] - means[:, :1]) / np.sqrt(squares / (n_units - 1))
        return float(2 * scipy.special.stdtr(n_units - 1, -np.quantile(t.max(axis=1), 1 - ALPHA)))
    others = random.chisquare(n_units - 1, shape)
    freedom = (n_units - 1) * (leaders + others) ** 2 / (others**2 + leaders**2)
    t = (means[:, 1:] - means[:, :1]) / np.sqrt((leaders + others) / (n_units - 1))
    # The least p-value is among the few greatest t, which spares working out the others.
    greatest = np.argsort(t)[:, -4:]
    p_values = 2 * scipy.special.stdtr(np.take_along_axis(freedom, greatest, 1), -np.take_along_axis(t, greatest, 1))
    return float(np.quantile(p_values.min(axis=1), ALPHA))


@np.errstate(invalid="ignore", divide="ignore")
def _more_units(found: Differences, level: float) -> Floats:
    """Return how many more units would most likely show each difference, if it is as large as it seems."""
    more = np.r_[2:20, 20:100:5, 100 : MOST_UNITS + 1 : 50][:, np.newaxis]
    error = np.sqrt(found.squared_error / (1 + more / found.n_units))
    freedom = found.freedom * (found.n_units + more - 1) / np.maximum(found.n_units - 1, 1)
    needed = (scipy.special.stdtrit(freedom, 1 - level / 2) + scipy.special.stdtrit(freedom, POWER)) * error
    return np.asarray(np.where(needed <= np.abs(found.difference), more, np.inf).min(axis=0))


def _more_labels(found: Differences, sampling: Sampling, column: int, level: float) -> float:
    """Return how many more labels would most likely end one comparison in a verdict or a tie. Infinite if none would.

    More labels narrow the interval, but also move the difference. So there must be enough to settle the difference
    that was seen, and also most of the values to which it may move.
    """
    steps = np.outer(10 ** np.arange(1, 7), [1, 1.5, 2, 3, 4, 5, 7]).ravel()
    more = np.append(steps[steps < sampling.n_unlabelled], sampling.n_unlabelled)
    of_labels = sampling.squared_error[column]
    share_left = sampling.n_labelled / (sampling.n_labelled + more) * (1 - more / sampling.n_unlabelled)
    # More labels leave the seeds' part of the error as it is.
    half = margin(found.freedom[column], found.squared_error[column] - of_labels * (1 - share_left), level)
    movement = np.sqrt(of_labels * (1 - share_left)) + ROUNDING

    def chance_within(bound: Floats) -> Floats:
        ends = (np.array([-bound, bound]) - found.difference[column]) / movement
        return np.asarray(np.diff(scipy.special.ndtr(ends), axis=0)[0])

    size = abs(found.difference[column])
    is_settled_as_seen = (half <= size) | (size + half <= CLOSE)
    chance_open = chance_within(half) - chance_within(np.clip(CLOSE - half, 0, half))
    return float(np.where(is_settled_as_seen & (chance_open <= 1 - POWER), more, np.inf).min())
