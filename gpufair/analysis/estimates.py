"""Each method's mean scores on one kind of graph, and the units that they rest on."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from gpufair.analysis import comparisons, statistics
from gpufair.analysis.findings import Comparison, Estimate
from gpufair.analysis.first_runs import FirstRuns
from gpufair.analysis.kinds import Kind
from gpufair.analysis.labelled_sample import Jackknife
from gpufair.analysis.worst_groups import WORST_GROUP
from gpufair.core import Floats

# These are undefined where communities overlap.
_FOR_PARTITIONS = ("nmi", "ari", "ami", "ecs", "rmi")
# Ties in the matching move these, and every Φ, so equal partitions can differ in them.
_BY_MATCHING = ("pf1", "nf1")


class Estimates:
    """The statistics of one kind of graph. Only jobs that are `ok` enter them.

    Attributes
    ----------
    ok, values
        Those jobs, and their scores.
    scores
        The scores that some job defines.
    is_paired
        Whether the kind has several graphs. The unit is then the graph, with its seeds averaged, and else the seed.
    finds_overlap
        Marks the methods with a run in which the truth or the prediction overlaps.
    """

    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.methods: list[str] = kind.methods.index.tolist()
        self.ok = kind.jobs[kind.jobs["status"] == "ok"]
        self.n_graphs = int(kind.jobs["graph_key"].nunique())
        self.is_paired = self.n_graphs > 1
        self.first_runs = FirstRuns(kind, self.ok)
        self._column_of = {method: column for column, method in enumerate(self.methods)}
        self._method_of_job = kind.methods.index.get_indexer(pd.Index(self.ok["method"]))

        columns = {name: self.ok[name].to_numpy(float, na_value=np.nan) for name in kind.scores if name in self.ok}
        self.finds_overlap = self._any_by_method(~np.isnan(columns["omega"]) & np.isnan(columns["ari"]))
        # Older rows of partitions lack Omega, which is their ARI.
        columns["omega"] = np.where(np.isnan(columns["omega"]), columns["ari"], columns["omega"])
        has_truth = ~np.isnan(columns["ib_rms"])
        for name in _FOR_PARTITIONS:
            # A mean over only those runs that happened not to overlap, or that were scored lately, would mislead.
            is_partial = self._any_by_method(np.isnan(columns[name]) & has_truth)
            columns[name] = np.where(is_partial[self._method_of_job], np.nan, columns[name])
        self.scores = [name for name, values in columns.items() if not np.isnan(values).all()]
        self.values = pd.DataFrame({name: columns[name] for name in self.scores}, self.ok.index)

        unit_of_job, distinct_units = pd.factorize(self.ok["graph_key" if self.is_paired else "seed"])
        self._n_units = len(distinct_units)
        by_unit = self.values.groupby(unit_of_job * len(self.methods) + self._method_of_job).mean()
        self._unit_of_row, self._method_of_row = np.divmod(by_unit.index.to_numpy(np.int64), len(self.methods))
        self._by_unit = by_unit

    def _any_by_method(self, of_jobs: comparisons.Flags) -> comparisons.Flags:
        return np.bincount(self._method_of_job, of_jobs, len(self.methods)) > 0

    @cached_property
    def is_sample(self) -> bool:
        """Whether the labelled nodes are a random sample, from which the scores that need a truth are estimated."""
        if "n_lost" in self.scores or "ib_rms" not in self.scores:
            return False
        data = self.first_runs.first_graph()
        return "ib_split" in self.scores if data is None else data.stands_for is not None

    @cached_property
    def jackknife(self) -> Jackknife | None:
        """The error of one graph's labelled sample. With several graphs, the spread between them already has it."""
        return Jackknife.of(self.first_runs, self.methods) if self.is_sample and not self.is_paired else None

    @property
    def unit(self) -> str:
        """What it takes more of to narrow an interval."""
        return "graph" if self.is_paired else "label" if self.jackknife else "seed"

    def _rests_on_labels(self, score: str) -> bool:
        return self.kind.scores[score].needs in ("truth", "cover") or score == "group_ib_gap"

    def of_family(self, *families: str) -> list[str]:
        return [score for score in self.scores if self.kind.scores[score].family in families]

    def units(self, score: str, methods: Sequence[str] | None = None) -> Floats:
        """Return a score as [unit, method], for these methods or all."""
        units = np.full((self._n_units, len(self.methods)), np.nan)
        if score in self.scores:
            units[self._unit_of_row, self._method_of_row] = self._by_unit[score].to_numpy()
        return units if methods is None else units[:, [self._column_of[method] for method in methods]]

    @cached_property
    def n_units(self) -> Floats:
        """The number of units behind each mean, as [method, score]."""
        return self._by_method("count")

    @cached_property
    def variance_of_units(self) -> Floats:
        """The variance of the units behind each mean, as [method, score]."""
        return self._by_method("var")

    def _by_method(self, statistic: str) -> Floats:
        if not self.scores:
            return np.empty((len(self.methods), 0))
        found = self._by_unit.groupby(self._method_of_row).agg(statistic)
        return found.reindex(range(len(self.methods))).to_numpy(float)

    @cached_property
    def means(self) -> dict[str, dict[str, Estimate]]:
        """Each method's mean in each score that it defines, with an interval that is cut to the score's range."""
        mean = self._by_method("mean")
        squared_error = self.variance_of_units / self.n_units.clip(1)
        freedom = self.n_units - 1
        for column, score in enumerate(self.scores):
            if self.jackknife and self._rests_on_labels(score):
                of_labels = self.jackknife.squared_errors(score, self.methods)
                squared_error[:, column], freedom[:, column] = statistics.added_errors(
                    squared_error[:, column], freedom[:, column], of_labels, self.jackknife.freedom
                )
        half = statistics.margin(freedom, squared_error)
        least, most = np.reshape([self.kind.scores[score].range for score in self.scores], (-1, 2)).T
        low, high = np.clip([mean - half, mean + half], np.minimum(least, mean), np.maximum(most, mean))
        return {
            method: {score: Estimate(*ends) for score, ends in zip(self.scores, row, strict=True) if ends[0] == ends[0]}
            for method, row in zip(self.methods, np.stack([mean, low, high], axis=2).tolist(), strict=True)
        }

    def adjusted(self, score: str) -> dict[str, float]:
        """Return each method's mean, as if it had a result on every graph."""
        if not self.is_paired:
            return {method: self.means[method].get(score, Estimate()).value for method in self.methods}
        return dict(zip(self.methods, statistics.adjusted_means(self.units(score)).tolist(), strict=True))

    def differences(self, score: str, methods: Sequence[str], column: int = 0) -> comparisons.Differences:
        """Compare methods with one of them: on the graphs that both ran on, or over seeds and any labelled sample."""
        units = self.units(score, methods)
        if self.jackknife and self._rests_on_labels(score):
            of_labels = self.jackknife.squared_errors(score, methods, methods[column])
            sampling = comparisons.Sampling(of_labels, self.jackknife.n_labelled, self.jackknife.n_unlabelled)
            return comparisons.in_a_sample(units, column, sampling, self.jackknife.freedom)
        is_fixed = self.kind.methods["is_fixed"].to_numpy(bool)[[self._column_of[method] for method in methods]]
        return comparisons.differences(units, column, paired=self.is_paired, is_fixed=is_fixed)

    def within_range(self, comparison: Comparison, score: str, subtracted: str) -> Comparison:
        other = self.means[subtracted].get(score, Estimate())
        return comparisons.within_range(comparison, other, self.kind.scores[score].range)

    def change(self, score: str, before: str, after: str) -> Comparison:
        """Compare two methods that were not picked for their results."""
        return self.within_range(comparisons.judge(self.differences(score, [before, after]))[1], score, before)

    def fingerprints(self) -> dict[str, int]:
        """Return a hash for each method with results.

        Two methods have the same hash if, on every graph, their runs gave the same scores in the same proportions.
        """
        steady = [one for one in self.scores if self.kind.scores[one].family != "group" and one not in _BY_MATCHING]
        # Some runs may not have been measured by group, and a level of a hierarchy can equal a flat partition.
        steady = [one for one in steady if one not in (WORST_GROUP.name, "predicted_level")]
        if not steady:
            return {}
        # Adding 0 turns −0 into 0, which would otherwise hash differently.
        outcomes = pd.util.hash_pandas_object(self.values[steady].round(9) + 0.0, index=False).rename("outcome")
        n_runs = outcomes.groupby([self.ok["method"], self.ok["graph_key"], outcomes]).size()
        shares = (n_runs / n_runs.groupby(level=[0, 1]).transform("sum")).reset_index(level=[1, 2], name="share")
        sums = pd.util.hash_pandas_object(shares, index=False).groupby(level=0).sum()
        return dict(zip(sums.index, sums.tolist(), strict=True))
