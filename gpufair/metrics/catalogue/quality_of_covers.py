"""How well a cover agrees with the truth. Each takes the `Comparison` of two covers."""

from collections import Counter
from functools import partial

import numpy as np

from gpufair.backend import Comparison
from gpufair.core import Counts, Floats
from gpufair.metrics.score import Score


def onmi(compared: Comparison) -> float:
    """Return McDaid, Greene and Hurley's overlapping NMI, over the greater entropy: in [0, 1], 1 for equal covers."""
    cells, n_nodes = compared.cells, compared.truth.n_nodes

    def h(counts: Counts) -> Floats:
        return np.asarray(counts * np.log(n_nodes / np.maximum(counts, 1)))

    alike = h(cells.size) + h(n_nodes - cells.true_size - cells.predicted_size + cells.size)
    unlike = h(cells.true_size - cells.size) + h(cells.predicted_size - cells.size)
    true, predicted = (h(one.sizes) + h(n_nodes - one.sizes) for one in (compared.truth, compared.predicted))
    # A community that is nearer to another's complement tells nothing of it.
    shared = np.where(alike >= unlike, true[cells.true] + predicted[cells.predicted] - alike - unlike, 0)
    information = (_best(cells.true, shared).sum() + _best(cells.predicted, shared).sum()) / 2
    return min(float(information / most), 1.0) if (most := max(true.sum(), predicted.sum())) else 1.0


def omega(compared: Comparison) -> float:
    """Return Collins and Dent's Omega index: near 0 by chance, 1 for equal covers, and ARI on partitions."""
    counts, true, predicted = compared.pair_counts(), Counter[int](), Counter[int]()
    for (t, p), count in counts.items():
        true[t] += count
        predicted[p] += count
    n_pairs, n_agreed = counts.total(), sum(count for (t, p), count in counts.items() if t == p)
    expected = sum(count * predicted[shared] for shared, count in true.items())
    return 1.0 if n_agreed == n_pairs else (n_agreed * n_pairs - expected) / (n_pairs**2 - expected)


def average_f1(compared: Comparison) -> float:
    """Return each community's best F1 in the other cover, averaged within each cover and then over the two."""
    cells = compared.cells
    f1 = 2 * cells.size / (cells.true_size + cells.predicted_size)
    return float(_best(cells.true, f1).mean() + _best(cells.predicted, f1).mean()) / 2


def _best(communities: Counts, values: Floats) -> Floats:
    best = np.zeros(communities.max() + 1)
    np.maximum.at(best, communities, values)
    return best


_agreement = partial(Score, family="quality", better="higher", needs="cover", batched=True)
SCORES = [
    _agreement(name="onmi", compute=onmi, title="ONMI", range=(0, 1)),
    _agreement(name="omega", compute=omega, title="Omega", range=(-1, 1)),
    _agreement(name="average_f1", compute=average_f1, title="average F1", range=(0, 1), heading=None),
]
