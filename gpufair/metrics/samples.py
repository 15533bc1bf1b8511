"""Estimating the whole graph's individual bias from a random sample of labelled nodes, and how far to trust that.

IB needs three counts for a node: the sizes of its true community, of its predicted one, and of their overlap. Each is
estimated as the node itself, plus what the other labelled nodes in it stand for.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpufair.backend import FullCover
from gpufair.core import Counts, Floats
from gpufair.core.significance import ALPHA

# With more labelled nodes than this, the jackknife leaves them out in this many random sets instead of one by one.
_MOST_REPLICATES = 200


@dataclass(frozen=True, eq=False)
class Sample:
    """The labelled nodes. `stands_for` adds up to the graph's `n_nodes`."""

    stands_for: Floats
    n_nodes: int

    @cached_property
    def replicates(self) -> Floats:
        """[replicate, node] weights: the whole sample first, and then the sample without each node in turn."""
        is_kept = self._left_out_in != np.arange(self._n_sets)[:, np.newaxis]
        weights = np.vstack([self.stands_for, self.stands_for * is_kept])
        return np.asarray(weights * self.n_nodes / weights.sum(axis=1, keepdims=True))

    def margin(self, estimates: Floats, alpha: float = ALPHA) -> Floats:
        """Return half the width of the interval of an estimate, given its value for each replicate on the last axis."""
        from scipy.special import stdtrit

        return np.asarray(stdtrit(self._n_sets - 1, 1 - alpha / 2) * self.standard_error(estimates))

    def standard_error(self, estimates: Floats) -> Floats:
        deviations = estimates[..., 1:] - estimates[..., 1:].mean(axis=-1, keepdims=True)
        # A correction for the finite population: a node that stands only for itself adds no sampling error.
        unseen = 1 - np.bincount(self._left_out_in) / np.bincount(self._left_out_in, self.stands_for)
        return np.asarray(np.sqrt((deviations**2 @ np.maximum(unseen, 0)) * (self._n_sets - 1) / self._n_sets))

    def estimate(self, truth: FullCover, predicted: FullCover, weights: Floats) -> dict[str, Floats]:
        """Return each labelled node's `ib`, `ib_split` and `ib_merge` as [replicate, node], for these weights."""
        shared = self._counts(truth, predicted, weights)
        true_size, predicted_size = self._counts(truth, truth, weights), self._counts(predicted, predicted, weights)
        return {
            "ib": np.maximum(1 - shared / np.sqrt(true_size * predicted_size), 0),
            "ib_split": 1 - shared / true_size,
            "ib_merge": 1 - shared / predicted_size,
        }

    def _counts(self, one: FullCover, other: FullCover, weights: Floats) -> Floats:
        """Estimate the total size of the cells that each node is in."""
        met = one.own_meetings if other is one else one.meet(other)
        cell_totals = np.add.reduceat(weights[:, met.node], met.size.cumsum() - met.size, axis=1)
        n_cells = np.bincount(met.node)
        by_node = np.argsort(met.node, kind="stable")
        totals = np.add.reduceat(cell_totals[:, met.cell[by_node]], n_cells.cumsum() - n_cells, axis=1)
        scale = (self.n_nodes - 1) / np.maximum(self.n_nodes - weights, 1)
        return np.asarray(n_cells + scale * np.maximum(totals - n_cells * weights, 0))

    @property
    def _n_sets(self) -> int:
        return min(len(self.stands_for), _MOST_REPLICATES)

    @cached_property
    def _left_out_in(self) -> Counts:
        return np.random.default_rng(0).permutation(len(self.stands_for)) % self._n_sets


def weighted_mean(values: Floats, weights: Floats) -> Floats:
    """Return the mean over the last axis, or NaN where nothing has weight."""
    totals = weights.sum(axis=-1)
    return np.asarray((values * weights).sum(axis=-1) / np.where(totals > 0, totals, np.nan))


def bias_scores(by_node: dict[str, Floats], weights: Floats) -> dict[str, Floats]:
    """Return the mean, spread and RMS of `ib` over nodes, and the mean of each other entry. Nodes are the last axis."""
    bias = by_node["ib"]
    mean = weighted_mean(bias, weights)
    # Subtract the first node's value, so that equal values have a spread of exactly 0 despite rounding.
    shifted = bias - bias[..., :1]
    spread = np.sqrt(weighted_mean((shifted - weighted_mean(shifted, weights)[..., np.newaxis]) ** 2, weights))
    other_means = {name: weighted_mean(values, weights) for name, values in by_node.items() if name != "ib"}
    return {"ib_mean": mean, "ib_g": spread, "ib_rms": np.hypot(mean, spread), **other_means}
