"""Every pair of methods on one kind of graph, compared in any score."""

import math
from itertools import permutations

import numpy as np
import pandas as pd

from gpufair.analysis import comparisons
from gpufair.analysis.findings import Comparison, Estimate, Verdict
from gpufair.analysis.of_kind import KindAnalysis
from gpufair.core.significance import ALPHA, holm

_COLUMNS = ["method", "other", "difference", "difference_low", "difference_high", "p", "verdict", "p_holm"]


def compare_pairs(analysis: KindAnalysis, score: str) -> pd.DataFrame:
    """Return a row per ordered pair of methods.

    A pair with the first method is judged as the answer judges it. The others have Holm's correction over all pairs,
    beside a plain 95% interval.
    """
    estimates = analysis.estimates
    distinct = [one.method for one in analysis.standings if one.n_ok and not one.same_as]
    found = [estimates.differences(score, distinct, column) for column in range(len(distinct))]
    upper = np.triu_indices(len(distinct), 1)
    p_holm = np.full((len(distinct), len(distinct)), np.nan)
    p_holm[upper] = p_holm.T[upper] = holm(np.array([one.p_values for one in found])[upper])
    judged: dict[tuple[str, str], tuple[Comparison, float]] = {}
    for other, own, adjusted in zip(distinct, found, p_holm, strict=True):
        for method, pair, p_value in zip(
            distinct, comparisons.judge(own, ALPHA, adjusted < ALPHA), adjusted, strict=True
        ):
            judged[method, other] = pair, p_value
    for method, behind in analysis.versus_first(score).items():
        p_value = judged[method, distinct[0]][1]
        judged[method, distinct[0]] = behind, p_value
        judged[distinct[0], method] = comparisons.mirrored(behind), p_value

    rows = []
    for first, second in permutations(analysis.standings, 2):
        key = first.same_as or first.method, second.same_as or second.method
        pair, p_value = judged.get(key, (Comparison(Estimate(), Verdict.UNTESTED, math.nan), math.nan))
        if key[0] == key[1]:
            pair = Comparison(Estimate(0.0), Verdict.SAME, math.nan)
        rows.append((first.method, second.method, *pair.difference, pair.p_value, str(pair.verdict), p_value))
    return pd.DataFrame(rows, columns=_COLUMNS)
