"""Which methods fit the true communities, which of them are one, and their order."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

FAILS_ALIKE, POOR_FIT, BASELINE, OUTDONE = "fails everyone alike", "poor fit", "baseline", "worse for every node"
POOR_MEAN, POOR_AGREEMENT, POOR_SHARE = 0.5, 0.1, 0.5
# With IB_G at most a third of the mean, Cantelli's inequality puts over 69% of nodes above half the mean.
ALIKE_MEAN, ALIKE_RATIO = 0.1, 3


def reasons_to_bar(table: pd.DataFrame, agreement: str, outdone: Collection[str]) -> "pd.Series[str]":
    """Say why each method is never recommended, or "" if it may be. `agreement` is a chance-corrected score.

    IB forgives merging, so one big community can have the least of it. Agreement with the truth rules that out.
    """
    mean, is_baseline, is_outdone = table["ib_mean"], table["family"] == "baseline", table.index.isin(outdone)
    is_poor = (mean >= POOR_MEAN) | (table.filter(["ari", "omega", agreement]).min(axis=1) < POOR_AGREEMENT)
    is_poor |= table[agreement] < POOR_SHARE * table[agreement][~(is_poor | is_baseline | is_outdone)].max()
    reasons = {
        OUTDONE: is_outdone,
        FAILS_ALIKE: is_poor & (mean >= ALIKE_MEAN) & (mean >= ALIKE_RATIO * table["ib_g"]),
        POOR_FIT: is_poor,
        BASELINE: is_baseline,
    }
    return pd.Series(np.select(list(reasons.values()), list(reasons), ""), table.index)


def fingerprints(jobs: pd.DataFrame, scores: Sequence[str]) -> "pd.Series[int]":
    """Return a number for each method, which two share if on every graph they give the same scores equally often."""
    outcomes = pd.util.hash_pandas_object(jobs[list(scores)].astype(float).round(9) + 0.0, index=False)
    n_runs = jobs.groupby([jobs["method"], jobs["graph_key"], outcomes.rename("outcome")]).size()
    shares = (n_runs / n_runs.groupby(level=[0, 1]).transform("sum")).reset_index(level=[1, 2], name="share")
    return pd.util.hash_pandas_object(shares, index=False).groupby(level=0).sum()


def first_alike(keys: "pd.Series[Any]") -> "pd.Series[str]":
    """Return for each method the first earlier one with its key, or ""."""
    first = keys.index.to_series().groupby(keys).transform("first")
    return first.where(first != keys.index, "")


def rivals_of_first(is_eligible: "pd.Series[bool]", harm: "pd.Series[float]") -> NDArray[np.bool_]:
    """Mark the methods that the first is tested against: those eligible or, with none, all with no less harm."""
    is_rival = is_eligible if is_eligible.iloc[1:].any() else ~(harm < harm.iloc[0])
    return np.asarray(is_rival.to_numpy(bool) & (np.arange(len(harm)) > 0))
