"""Group fairness (de Vink, Takes and Saxena): how a true community's score depends on its size, density or conductance.

The "groups" of the name are the true communities. Protected groups are in `protected`.
"""

import numpy as np

from gpufair.backend import Matches, TruthProfile
from gpufair.core import Floats

PROPERTIES = ("size", "density", "conductance")
COMMUNITY_SCORES = ("fccn", "f1", "fcce")


def community_properties(profile: TruthProfile) -> Floats:
    """Return size, density and conductance as [true community, property].

    Density is 0 for a single node, and conductance is 0 for a community with no edges.
    """
    density = profile.n_inside / np.maximum(profile.size * (profile.size - 1) // 2, 1)
    conductance = profile.cut / np.where(profile.cut > 0, 2 * profile.inside + profile.cut, 1)
    return np.stack([profile.size, density, conductance], axis=1)


def community_scores(profile: TruthProfile, matches: Matches) -> dict[str, Floats]:
    """Return FCCN, F1 and FCCE as [partition, true community], each in [0, 1].

    A community with no match scores 0 on all three. A matched one with no edge inside has FCCE 1.
    """
    return {
        "fccn": matches.overlap / profile.size,
        "f1": 2 * matches.overlap / (profile.size + matches.partner_size),
        "fcce": matches.fcce,
    }


def slope_weights(properties: Floats) -> Floats:
    """Return weights whose dot product with a score is its least-squares slope on each min-max scaled property.

    The weights add up to 0, so subtracting a constant from the score changes nothing. A property that never varies gets
    zeros.
    """
    span = np.ptp(properties, axis=0)
    # Equal sums of weights can differ by rounding.
    span[span <= 1e-12 * properties.max(axis=0)] = 0
    scaled = (properties - properties.min(axis=0)) / np.where(span > 0, span, np.inf)
    centred = scaled - scaled.mean(axis=0)
    weights: Floats = centred / np.where(span > 0, (centred * centred).sum(axis=0), 1)
    return weights


def phi(slopes: Floats, weights: Floats) -> Floats:
    """Return the nine Φ: (2/π)·arctan of the slope of each score on each property.

    `slopes` is [partition, property, score].
    Between −1 and 1. Positive means that high values of the property are favoured; NaN that it never varies.
    """
    slopes = np.where(weights.T.any(axis=1, keepdims=True), slopes, np.nan)
    return np.arctan(slopes) * (2 / np.pi)
