"""Intervals for what a labelled sample estimates. They come from leaving out each labelled node in turn."""

from dataclasses import dataclass
from math import comb

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Counts, Floats, LabelBatch
from gpufair.core.groups import Grouping
from gpufair.core.significance import ALPHA
from gpufair.metrics.explaining import flows_of
from gpufair.metrics.fates import Flows
from gpufair.metrics.samples import Sample, bias_scores, weighted_mean
from gpufair.metrics.scorer import Scorer


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Replicated:
    """Estimates averaged over some runs, for the whole sample and then for each of its jackknife `replicates`.

    Attributes
    ----------
    scores
        `ib_mean`, `ib_g`, `ib_rms` and, between partitions, `ari`, each with an entry per replicate. The difference
        between two methods has its own interval from `sample.margin`, since the same nodes are behind both.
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
        batch = scorer.for_host_truth(runs)
        sample = truth.sample
        totals = dict.fromkeys(("ib_mean", "ib_g", "ib_rms"), np.zeros(len(sample.replicates)))
        total_bias = np.zeros(sample.replicates.shape)
        for row in range(len(batch)):
            bias = truth.replicated_bias(batch, row)
            total_bias += bias
            totals = {name: totals[name] + own for name, own in bias_scores({"ib": bias}, sample.replicates).items()}
        each_flows = [flows for flows in flows_of(scorer, runs) if flows]
        if len(each_flows) == len(batch):
            totals["ari"] = np.sum([_replicated_ari(flows, sample.replicates > 0) for flows in each_flows], axis=0)
        return cls(sample, {name: total / len(batch) for name, total in totals.items()}, total_bias / len(batch))

    def interval(self, score: str) -> Interval:
        from scipy.special import stdtrit

        value = float(self.scores[score][0])
        error = max(float(self.sample.standard_error(self.scores[score])), least_error(self.sample, score, value))
        margin = float(stdtrit(degrees_of_freedom(self.sample), 1 - ALPHA / 2)) * error
        return Interval(value, max(value - margin, 0), min(value + margin, 1))

    def gap(self, grouping: Grouping, labelled: NDArray[np.bool_]) -> Interval:
        """Return the highest mean IB of a group minus the lowest. If `low` is below 0, their order is uncertain.

        The two groups were picked by looking at the sample, so the interval is widened to hold for all pairs at once.
        """
        groups = grouping.of_node[labelled]
        compared = np.flatnonzero(grouping.compared(labelled))
        if len(compared) < 2:
            return Interval(np.nan, np.nan, np.nan)
        weights = self.sample.replicates
        means = np.array([weighted_mean(self.bias[:, groups == one], weights[:, groups == one]) for one in compared])
        gaps = means[means[:, 0].argmax()] - means[means[:, 0].argmin()]
        margin = float(self.sample.margin(gaps, ALPHA / comb(len(compared), 2)))
        return Interval(float(gaps[0]), max(float(gaps[0]) - margin, -1), min(float(gaps[0]) + margin, 1))


def degrees_of_freedom(sample: Sample) -> int:
    # The first replicate is the whole sample.
    return len(sample.replicates) - 2


def least_error(sample: Sample, score: str, value: float) -> float:
    """Return a floor for a score's standard error: half of what one more wholly misplaced labelled node would add.

    The jackknife sees no error at all where a method happens to place every labelled node rightly, or where two
    methods happen to agree on all of them.
    """
    n_labelled = len(sample.stands_for)
    one_node = (1 - n_labelled / sample.n_nodes) / n_labelled
    is_root_mean_square = score in ("ib_rms", "ib_g")
    return float(np.sqrt(value**2 + one_node) - value if is_root_mean_square else one_node) / 2


def _replicated_ari(flows: Flows, is_kept: NDArray[np.bool_]) -> Floats:
    """Return the adjusted Rand index among the nodes that each replicate keeps. `is_kept` is [replicate, node]."""

    def n_pairs(of_node: Counts) -> Floats:
        sizes = np.array([np.bincount(of_node, kept) for kept in is_kept])
        return np.asarray((sizes * (sizes - 1) / 2).sum(axis=1))

    in_truth = n_pairs(flows.true[flows.of_node])
    in_prediction = n_pairs(flows.predicted[flows.of_node])
    by_chance = in_truth * in_prediction / np.maximum(n_pairs(np.zeros_like(flows.of_node)), 1)
    room = (in_truth + in_prediction) / 2 - by_chance
    return np.asarray(np.divide(n_pairs(flows.of_node) - by_chance, room, out=np.ones(len(room)), where=room > 0))
