"""Fairness to nodes (IB), to true communities (Φ) and to protected groups."""

import math
from functools import partial
from typing import Literal

import numpy as np

from gpufair.core import Floats
from gpufair.metrics.group import COMMUNITY_SCORES, PROPERTIES
from gpufair.metrics.measures import Measures
from gpufair.metrics.score import Score


def ib_rms_balanced(batch: Measures) -> Floats:
    """Return the root mean square of IB with each true community counting once, however small it is. From 0 to 1."""
    return np.sqrt(batch.found.community_squared_bias / batch.truth.n_communities)


def _phi(feature: str, score: str) -> Score:
    row, column = PROPERTIES.index(feature), COMMUNITY_SCORES.index(score)
    return Score(
        name=f"phi_{feature}_{score}",
        compute=lambda batch: batch.phi[:, row, column],
        title=f"Φ {feature} ({score.upper()})",
        range=(-1, 1),
        better="zero",
        needs="truth",
        family="group",
        batched=True,
    )


def _between_groups(name: str, title: str, better: Literal["higher", "lower"], most: float) -> Score:
    return Score(
        name=name,
        compute=lambda batch: batch.known[name],
        title=title,
        range=(0, most),
        better=better,
        needs="groups",
        family="protected",
        batched=True,
    )


_bias = partial(Score, family="individual", better="lower", needs="truth", batched=True)
SCORES = [
    _bias(name="ib_g", title="IB_G", range=(0, 0.5), compute=lambda batch: batch.found.bias_spread),
    _bias(name="ib_mean", title="mean IB", range=(0, 1), compute=lambda batch: batch.found.bias_mean),
    _bias(
        name="ib_rms",
        title="RMS IB",
        range=(0, 1),
        compute=lambda batch: np.hypot(batch.found.bias_mean, batch.found.bias_spread),
    ),
    _bias(name="ib_split", title="split", range=(0, 1), compute=lambda batch: batch.found.split_mean),
    _bias(name="ib_merge", title="merge", range=(0, 1), compute=lambda batch: batch.found.merge_mean),
    _bias(name="ib_rms_balanced", title="balanced RMS IB", range=(0, 1), compute=ib_rms_balanced),
    *(_phi(feature, score) for feature in PROPERTIES for score in COMMUNITY_SCORES),
    _between_groups("group_ib_gap", "IB gap", "lower", 1),
    _between_groups("group_unfairness", "unfairness", "lower", math.inf),
    _between_groups("group_imbalance", "imbalance", "lower", 1),
    _between_groups("group_balance", "balance", "higher", 1),
    _between_groups("group_proportional_balance", "proportional balance", "higher", 1),
]
