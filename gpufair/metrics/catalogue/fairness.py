"""Fairness to nodes (IB), to true communities (Φ) and to protected groups."""

import math
from functools import partial

import numpy as np

from gpufair.metrics.group import COMMUNITY_SCORES, PROPERTIES
from gpufair.metrics.score import Score


def _phi(feature: str, score: str) -> Score:
    row, column = PROPERTIES.index(feature), COMMUNITY_SCORES.index(score)
    return Score(
        name=f"phi_{feature}_{score}",
        compute=lambda batch: batch.phi[:, row, column],
        title=f"Φ {feature} ({score.upper()})",
        heading=f"Φ\n{feature[:4]}{'.' if feature[4:] else ''}" if score == "f1" else None,
        range=(-1, 1),
        better="zero",
        needs="truth",
        family="group",
        batched=True,
    )


_bias = partial(Score, family="individual", better="lower", needs="truth", batched=True)
_gap = partial(Score, family="protected", better="lower", needs="groups", range=(0, math.inf), batched=True)
SCORES = [
    _bias(name="ib_g", title="IB_G", range=(0, 0.5), compute=lambda batch: batch.found.bias_spread),
    _bias(
        name="ib_mean", title="mean IB", heading="mean\nIB", range=(0, 1), compute=lambda batch: batch.found.bias_mean
    ),
    _bias(
        name="ib_rms",
        title="RMS IB",
        heading=None,
        range=(0, 1),
        compute=lambda batch: np.hypot(batch.found.bias_mean, batch.found.bias_spread),
    ),
    *(_phi(feature, score) for feature in PROPERTIES for score in COMMUNITY_SCORES),
    _gap(
        name="group_ib_gap",
        title="IB gap",
        compute=lambda batch: np.fmax.reduce(bias := batch.groups["ib_mean"], axis=1) - np.fmin.reduce(bias, axis=1),
    ),
    _gap(name="group_unfairness", title="unfairness", compute=lambda batch: np.ptp(batch.groups["modularity"], axis=1)),
    _gap(name="group_imbalance", title="imbalance", compute=lambda batch: batch.groups["excess"].sum(axis=1)),
]
