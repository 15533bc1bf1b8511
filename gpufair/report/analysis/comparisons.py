"""Which methods differ, by how much, and how many more runs would tell.

The leader is picked from the same runs that it is tested on, so it is ahead by luck even among equals. As in Hansen,
Lunde and Nason's model confidence set, methods are dropped in steps, each at a level that allows for that.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from gpufair.core import Floats
from gpufair.core.significance import ALPHA, holm
from gpufair.report.analysis.statistics import NEGLIGIBLE, ROUNDING, moments

HIGHER, LOWER, SAME, TOO_SMALL = "higher", "lower", "same", "negligible"
TIE, UNSETTLED, UNTESTED = "tie", "unsettled", "untested"
POWER, MOST_UNITS = 0.8, 1000
# Two runs that agree are too often luck to be taken as exact.
_LEAST_AGREEING = 3
# Past this many units the level hardly changes.
_N_SIMULATIONS, _MOST_SIMULATED_UNITS = 10_000, 100

Flags = NDArray[np.bool_]


class Differences(NamedTuple):
    """Each method's mean less one method's. `n_units` is the lesser side's, and infinite if both are exact."""

    difference: Floats
    squared_error: Floats
    freedom: Floats
    n_units: Floats

    @property
    def p_values(self) -> Floats:
        error = np.sqrt(self.squared_error)
        t = np.where(np.abs(self.difference) < ROUNDING, 0, np.abs(self.difference) / np.maximum(error, ROUNDING))
        return np.where(np.isnan(error), np.nan, 2 * scipy.special.stdtr(self.freedom, -t))


@np.errstate(invalid="ignore", divide="ignore")
def differences(units: Floats, column: int, *, paired: bool, is_fixed: Flags) -> Differences:
    """Compare with one column: on the units that both have, or else by Welch's test, where a fixed value is exact."""
    if paired:
        n_units, difference, squared_error = moments(units - units[:, [column]])
        freedom = n_units - 1.0
    else:
        counts, mean, own = moments(units)
        is_exact = is_fixed & (counts == 1)
        counts, own = np.where(is_exact, np.inf, counts), np.where(is_exact, 0, own)
        difference, squared_error, n_units = mean - mean[column], own + own[column], np.minimum(counts, counts[column])
        freedom = squared_error**2 / (own**2 / (counts - 1) + own[column] ** 2 / (counts[column] - 1))
    agree = squared_error < ROUNDING**2
    squared_error = np.where(agree, np.where(n_units < _LEAST_AGREEING, np.nan, 0), squared_error)
    return Differences(difference, squared_error, np.where(agree, n_units - 1.0, freedom), n_units)


@np.errstate(invalid="ignore", divide="ignore")
def averaged(parts: Sequence[Differences]) -> Differences:
    """Return the mean difference over several kinds of graph, each method's over those that it has."""
    difference, squared_error, freedom, n_units = np.moveaxis(np.array(parts, float), 1, 0)
    has = ~np.isnan(difference)
    total, n_kinds = squared_error.sum(axis=0, where=has), has.sum(axis=0)
    # Satterthwaite's degrees of freedom.
    freedom = np.where(total > 0, total**2 / (squared_error**2 / freedom).sum(axis=0, where=has), np.inf)
    least = n_units.min(axis=0, where=has, initial=np.inf)
    return Differences(difference.sum(axis=0, where=has) / n_kinds, total / n_kinds**2, freedom, least)


def against_leader(found: Differences, is_rival: Flags, *, paired: bool) -> pd.DataFrame:
    """Return a row per method: its difference from the leader with an interval, the verdict, and `more_units`.

    Among rivals that equal the leader, one or more are called worse about 5% of the time. An interval leaves out 0
    exactly where a difference is established.
    """
    p_value = found.p_values
    remains = is_rival & ~np.isnan(p_value)
    n_units = int(np.clip(np.median(found.n_units[remains]) if remains.any() else 2, 2, _MOST_SIMULATED_UNITS))
    level = 0.0
    while True:
        level = max(level, _level(int(remains.sum()) + 1, n_units, paired))
        if not (remains & (p_value < level)).any():
            break
        remains &= p_value >= level
    table = _judged(found, level, p_value < level, is_rival)
    is_open = table["verdict"].isin([TIE, UNSETTLED]).to_numpy() & (np.abs(found.difference) >= NEGLIGIBLE)
    return table.assign(more_units=np.where(is_open, _more_units(found, level), np.nan))


def all_pairs(units: pd.DataFrame, *, paired: bool, is_fixed: Flags) -> pd.DataFrame:
    """Return a row per ordered pair of methods, with Holm's correction over all pairs and a plain 95% interval."""
    values, methods = units.to_numpy(float), units.columns
    found = [differences(values, column, paired=paired, is_fixed=is_fixed) for column in range(len(methods))]
    upper, adjusted = np.triu_indices(len(methods), 1), np.full((len(methods), len(methods)), np.nan)
    adjusted[upper] = adjusted.T[upper] = holm(np.array([one.p_values for one in found])[upper])
    tables = {
        other: _judged(one, ALPHA, own < ALPHA, methods != other).assign(p_holm=own).set_axis(methods).drop(other)
        for other, one, own in zip(methods, found, adjusted, strict=True)
    }
    return pd.concat(tables, names=["other", "method"]).swaplevel()


def mirrored(rows: pd.DataFrame) -> pd.DataFrame:
    """Return comparisons as seen from the other side."""
    return rows.assign(
        difference=-rows["difference"],
        difference_low=-rows["difference_high"],
        difference_high=-rows["difference_low"],
        verdict=rows["verdict"].replace({HIGHER: LOWER, LOWER: HIGHER}),
    )


def _judged(found: Differences, level: float, is_established: Flags, is_rival: Flags) -> pd.DataFrame:
    difference, size, p_value = found.difference, np.abs(found.difference), found.p_values
    half = scipy.special.stdtrit(found.freedom, 1 - level / 2) * np.sqrt(found.squared_error)
    is_clear = is_established & (size >= NEGLIGIBLE)
    # A method that is further off than one that clearly differs is no tie: its runs vary too much to place it.
    nearest = size.min(where=is_clear & is_rival, initial=np.inf)
    verdicts = {
        UNTESTED: np.isnan(p_value),
        HIGHER: is_clear & (difference > 0),
        LOWER: is_clear,
        TOO_SMALL: is_established,
        UNSETTLED: size >= nearest,
    }
    verdict = np.select(list(verdicts.values()), list(verdicts), TIE)
    ends = {"difference_low": difference - half, "difference_high": difference + half}
    return pd.DataFrame({"difference": difference, **ends, "p": p_value, "verdict": verdict})


@cache
def _level(n_methods: int, n_units: int, paired: bool) -> float:
    """Return the p-value that the luckiest of this many equal methods gets below, against any other, 5% of the time."""
    if n_methods <= 2:
        return ALPHA
    # Normal units are summed up by their mean and their sum of squares, which are independent.
    random, shape = np.random.default_rng(0), (_N_SIMULATIONS, n_methods - 1)
    means = np.sort(random.standard_normal((_N_SIMULATIONS, n_methods)))
    leaders = random.chisquare(n_units - 1, (_N_SIMULATIONS, 1))
    if paired:
        # One direction of another's deviations lies along the leader's, and the rest are across it.
        squares = (np.sqrt(leaders) - random.standard_normal(shape)) ** 2 + random.gamma(n_units / 2 - 1, 2, shape)
        freedom = np.full(shape, n_units - 1.0)
    else:
        squares = leaders + (own := random.chisquare(n_units - 1, shape))
        freedom = (n_units - 1) * squares**2 / (own**2 + leaders**2)
    t = (means[:, 1:] - means[:, :1]) / np.sqrt(squares / (n_units - 1))
    # The least p-value is among the few greatest t, which spares working out the others.
    t, freedom = (np.take_along_axis(whole, np.argsort(t)[:, -4:], axis=1) for whole in (t, freedom))
    return float(np.quantile(2 * scipy.special.stdtr(freedom, -t).min(axis=1), ALPHA))


@np.errstate(invalid="ignore")
def _more_units(found: Differences, level: float) -> Floats:
    """Return how many more units would most likely show each difference, if it is as large as it seems."""
    more = np.r_[2:20, 20:100:5, 100 : MOST_UNITS + 1 : 50][:, np.newaxis]
    growth = 1 + more / found.n_units
    freedom = found.freedom * (found.n_units + more - 1) / np.maximum(found.n_units - 1, 1)
    needed = (scipy.special.stdtrit(freedom, 1 - level / 2) + scipy.special.stdtrit(freedom, POWER)) * np.sqrt(
        found.squared_error / growth
    )
    return np.asarray(np.where(needed <= np.abs(found.difference), more, np.inf).min(axis=0))
