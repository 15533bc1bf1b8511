"""Intervals for what a labelled sample estimates. They come from leaving out each labelled node in turn."""

from dataclasses import dataclass
from math import comb

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Floats, LabelBatch
from gpufair.core.groups import Grouping
from gpufair.core.significance import ALPHA
from gpufair.metrics.samples import Sample, bias_scores, weighted_mean
from gpufair.metrics.scorer import Scorer


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Replicated:
    """Some runs' estimates, for the whole sample and then for each of its `replicates`. They are means over the runs.

    Attributes
    ----------
    scores
        `ib_mean`, `ib_g` and `ib_rms`, each with an entry per replicate. The difference between two methods' has its
        own interval from `sample.margin`, much narrower than either's, since the same nodes are behind both.
    bias
        [replicate, labelled node]
    """

    sample: Sample
    scores: dict[str, Floats]
    bias: Floats

    @classmethod
    def of(cls, scorer: Scorer, runs: LabelBatch) -> "Replicated":
        truth = scorer.host_truth
        assert truth and truth.sample
        batch, sample = scorer.for_host_truth(runs), truth.sample
        totals = dict.fromkeys(("ib_mean", "ib_g", "ib_rms"), np.zeros(len(sample.replicates)))
        total_bias = np.zeros(sample.replicates.shape)
        for row in range(len(batch)):
            bias = truth.replicated_bias(batch, row)
            total_bias += bias
            totals = {name: totals[name] + own for name, own in bias_scores({"ib": bias}, sample.replicates).items()}
        return cls(sample, {name: total / len(batch) for name, total in totals.items()}, total_bias / len(batch))

    def interval(self, score: str) -> Interval:
        value, margin = float(self.scores[score][0]), float(self.sample.margin(self.scores[score]))
        return Interval(value, max(value - margin, 0), min(value + margin, 1))

    def gap(self, grouping: Grouping, labelled: NDArray[np.bool_]) -> Interval:
        """Return the highest group's mean IB less the lowest's. If `low` is below 0, their order is open.

        The sample chose those two groups, so the interval is widened to hold for every pair at once.
        """
        groups, compared = grouping.of_node[labelled], np.flatnonzero(grouping.compared(labelled))
        if len(compared) < 2:
            return Interval(np.nan, np.nan, np.nan)
        weights = self.sample.replicates
        means = np.array([weighted_mean(self.bias[:, groups == one], weights[:, groups == one]) for one in compared])
        gaps = means[means[:, 0].argmax()] - means[means[:, 0].argmin()]
        margin = float(self.sample.margin(gaps, ALPHA / comb(len(compared), 2)))
        return Interval(float(gaps[0]), max(float(gaps[0]) - margin, -1), min(float(gaps[0]) + margin, 1))
