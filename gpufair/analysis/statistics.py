"""Means, intervals and variance components.

A unit is what was drawn independently: a graph, with its seeds averaged, or a seed when there is only one graph.
Arrays of units are [unit, method], with NaN where a method has no value.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike, NDArray

from gpufair.core import Floats
from gpufair.core.significance import ALPHA

# A smaller difference does not matter, however many runs confirm it.
NEGLIGIBLE = 0.005
# Values that agree to this are the same value, summed in another order.
ROUNDING = 1e-12
_MOST_SWEEPS = 50
LEAST_COMMUNITIES = 4


@np.errstate(invalid="ignore", divide="ignore")
def moments(units: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each column's count, mean and squared standard error."""
    n_units = (~np.isnan(units)).sum(axis=0)
    mean = np.nansum(units, axis=0) / n_units
    return n_units, mean, np.nansum((units - mean) ** 2, axis=0) / (n_units * (n_units - 1))


def margin(freedom: ArrayLike, squared_error: ArrayLike, alpha: float = ALPHA) -> Floats:
    """Return half the width of Student's t interval."""
    error = np.sqrt(np.asarray(squared_error, float))
    if not (error > 0).any():
        # Single runs need no distribution, and so are spared the time that SciPy takes to load.
        return np.asarray(error)
    return np.asarray(scipy.special.stdtrit(freedom, 1 - alpha / 2) * error)


@np.errstate(invalid="ignore", divide="ignore")
def added_errors(
    of_seeds: Floats, seed_freedom: Floats, of_labels: Floats, label_freedom: float
) -> tuple[Floats, Floats]:
    """Return the sum of two squared errors, and its degrees of freedom by Satterthwaite's rule.

    Where the seeds' error is unknown, as with one run, the sum speaks of the runs that were made.
    """
    of_seeds = np.nan_to_num(of_seeds)
    total = of_seeds + of_labels
    shares = np.where(of_seeds > 0, of_seeds**2 / seed_freedom, 0) + of_labels**2 / label_freedom
    return total, np.where(total > ROUNDING**2, total**2 / shares, label_freedom)


def interval(units: Floats, alpha: float = ALPHA) -> tuple[Floats, Floats, Floats]:
    """Return each column's mean and the ends of its interval, which are NaN with fewer than two units."""
    n_units, mean, squared_error = moments(units)
    half = margin(n_units - 1, squared_error, alpha)
    return mean, mean - half, mean + half


def mean_over_strata(strata: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Return each column's mean of its strata's means, and the standard error that their units give it.

    A column that lacks a stratum has no mean, and one with a single unit in some stratum has no error.
    """
    _, means, squared_errors = np.moveaxis(np.array([moments(units) for units in strata], float), 1, 0)
    return means.mean(axis=0), np.sqrt(squared_errors.sum(axis=0)) / len(strata)


def variance_components(values: pd.DataFrame, methods: "pd.Series[str]", graphs: "pd.Series[str]") -> pd.DataFrame:
    """Split each method's variance in each column into `graph` and `seed`, by one-way random-effects ANOVA.

    Graphs may have unequal numbers of runs. A part that the runs cannot show is NaN, and a negative estimate is 0.
    """
    by_graph = values.groupby([methods, graphs])
    n_runs = by_graph.count()
    means = by_graph.mean()

    def total(terms: pd.DataFrame) -> pd.DataFrame:
        return terms.groupby(level=0).sum()

    n_all = total(n_runs)
    n_graphs = total(n_runs > 0)
    within = total(by_graph.var(ddof=0) * n_runs) / (n_all - n_graphs).where(n_all > n_graphs)
    offsets = means.sub(total(means * n_runs) / n_all, level=0)
    between = total(offsets**2 * n_runs) / (n_graphs - 1).where(n_graphs > 1)
    runs_per_graph = (n_all - total(n_runs**2) / n_all) / (n_graphs - 1)
    return pd.concat({"graph": ((between - within) / runs_per_graph).clip(lower=0), "seed": within}, axis=1)


def adjusted_means(units: Floats) -> Floats:
    """Return each column's mean as if it had every unit, so that missing the hard graphs is no advantage.

    These are the least-squares means of a model with a term for each unit and each method.
    """
    has = ~np.isnan(units)
    mean = moments(units)[1]
    for _ in range(0 if has[:, has.any(axis=0)].all() else _MOST_SWEEPS):
        hardness = np.nan_to_num(moments((units - mean).T)[1])
        mean = moments(units - hardness[:, np.newaxis] + hardness[has.any(axis=1)].mean())[1]
    return mean


@np.errstate(invalid="ignore", divide="ignore")
def slope_margin(feature: Floats, scores: Floats, alpha: float = ALPHA) -> float:
    """Return half the width of an interval for a line's slope, over the communities that it is fitted to.

    The error is HC3, in effect the change from leaving out each in turn, so a slope that rests on one is unsure.
    It is NaN with too few communities, or if one alone sets the slope.
    """
    scaled = feature / np.ptp(feature)
    across = scaled - scaled.mean()
    weights = across / (across @ across)
    leverage = 1 / len(across) + across * weights
    if len(across) < LEAST_COMMUNITIES or not leverage.max() < 1 - 1e-9:
        return np.nan
    residuals = scores - scores.mean() - (weights @ scores) * across
    return float(margin(len(across) - 2, np.sum((weights * residuals / (1 - leverage)) ** 2), alpha))


def phi_interval(phi: float, of_slope: float) -> tuple[float, float]:
    """Return the ends of Φ's interval, given the margin of the slope whose angle it is."""
    low, high = np.arctan(np.tan(phi * np.pi / 2) + np.array([-of_slope, of_slope])) * 2 / np.pi
    return float(low), float(high)


def pareto_front(gains: Floats) -> NDArray[np.bool_]:
    """Tell which rows of two columns no other row equals in both and exceeds in one."""
    points, of_row = np.unique(gains.round(12), axis=0, return_inverse=True)
    # The points are sorted, so only a later one can better a point.
    best_later = np.append(np.maximum.accumulate(points[::-1, 1])[::-1][1:], -np.inf)
    return np.asarray((points[:, 1] > best_later)[of_row])
