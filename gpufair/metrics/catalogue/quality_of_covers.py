"""Scores of agreement with the truth that hold for overlapping communities as well as for partitions."""

from functools import partial

import numpy as np

from gpufair.core import Floats
from gpufair.metrics.catalogue.quality import ari
from gpufair.metrics.measures import Measures
from gpufair.metrics.score import Score


def onmi(batch: Measures) -> Floats:
    """Return McDaid, Greene and Hurley's overlapping NMI, over the greater entropy: in [0, 1], 1 for equal covers."""
    most = np.maximum(batch.truth.membership_entropy, batch.found.membership_entropy)
    # If every community holds every node, both entropies are 0. The covers then agree, and score 1.
    is_ratio = batch.is_unequal & (most > 0)
    ratio: Floats = np.divide(batch.found.best_information, 2 * most, out=np.ones(len(most)), where=is_ratio)
    return np.minimum(ratio, 1)


def omega(batch: Measures) -> Floats:
    """Return Collins and Dent's Omega index: near 0 by chance, and 1 for equal covers. On partitions it is ARI."""
    unlike, by_chance = batch.found.unlike_pairs, batch.found.chance_unlike_pairs
    if unlike is None or by_chance is None:
        return ari(batch)
    return np.asarray(1 - np.divide(unlike, by_chance, out=np.zeros(len(unlike)), where=unlike > 0))


def average_f1(batch: Measures) -> Floats:
    """Return each community's best F1 in the other cover, averaged within each cover and then over the two."""
    found = batch.found
    return (found.true_best_f1 / batch.truth.n_communities + found.predicted_best_f1 / found.n_communities) / 2


_agreement = partial(Score, family="quality", better="higher", needs="cover", batched=True)
SCORES = [
    _agreement(name="onmi", compute=onmi, title="ONMI", range=(0, 1)),
    _agreement(name="omega", compute=omega, title="Omega", range=(-1, 1)),
    _agreement(name="average_f1", compute=average_f1, title="average F1", range=(0, 1)),
]
