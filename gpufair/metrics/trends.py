"""How a community's score depends on a property, whether or not that is a straight line."""

import numpy as np

from gpufair.core import Floats

_N_BANDS = 4


def trend(feature: Floats, scores: Floats) -> dict[str, Floats]:
    """Describe [partition, community] scores against a property of the communities.

    `r2` is the share of the scores' variance that the straight line behind Φ explains. `rho` is Spearman's rank
    correlation, which sees any steady rise or fall. `rank_eta2` is the share of the variance of the scores' ranks that
    lies between quartiles of the property, less what chance gives: Kruskal and Wallis's effect size, which also sees
    a hump or a trough. All are NaN if the property never varies, and 0 if the score never does.
    """
    if np.ptp(feature) == 0:
        return dict.fromkeys(("r2", "rho", "rank_eta2"), np.full(len(scores), np.nan))
    order = _ranks(feature[np.newaxis])[0]
    ranks = _ranks(scores)
    return {
        "r2": _correlation(feature, scores) ** 2,
        "rho": _correlation(order, ranks),
        "rank_eta2": _between_bands(order, ranks),
    }


def _ranks(rows: Floats) -> Floats:
    """Rank each row from 1, with equal values sharing their mean rank. SciPy's version takes a second to import."""
    order = np.argsort(rows)
    starts_run = np.diff(np.take_along_axis(rows, order, axis=1), prepend=np.nan) != 0
    firsts = np.flatnonzero(starts_run)
    lengths = np.diff(firsts, append=rows.size)
    ranks = np.empty(rows.shape)
    np.put_along_axis(
        ranks, order, np.repeat(firsts % rows.shape[1] + (lengths + 1) / 2, lengths).reshape(rows.shape), axis=1
    )
    return ranks


def _correlation(feature: Floats, scores: Floats) -> Floats:
    across = feature - feature.mean()
    up = scores - scores.mean(axis=1, keepdims=True)
    scale = np.linalg.norm(across) * np.linalg.norm(up, axis=1)
    return np.asarray(np.divide(up @ across, scale, out=np.zeros(len(up)), where=np.ptp(scores, axis=1) > 0))


def _between_bands(order: Floats, ranks: Floats) -> Floats:
    count = len(order)
    _, band, sizes = np.unique((order - 0.5) * _N_BANDS // count, return_inverse=True, return_counts=True)
    if count <= len(sizes):
        return np.full(len(ranks), np.nan)
    centred = ranks - (count + 1) / 2
    between = ((centred @ np.equal.outer(band, range(len(sizes)))) ** 2 / sizes).sum(axis=1)
    total = (centred**2).sum(axis=1)
    statistic = np.divide((count - 1) * between, total, out=np.zeros(len(total)), where=total > 0)
    return np.asarray(np.maximum(statistic - len(sizes) + 1, 0) / (count - len(sizes)))
