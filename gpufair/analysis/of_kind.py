"""The analysis of one kind of graph. Each part is worked out once, when it is first asked for."""

from collections.abc import Sequence
from functools import cached_property, partial

import pandas as pd

from gpufair.analysis import ranking
from gpufair.analysis.details import Details, measure_details
from gpufair.analysis.estimates import Estimates
from gpufair.analysis.findings import (
    Comparison,
    GroupFindings,
    Harms,
    KindFindings,
    Missing,
    QualityCost,
    Standing,
    Verdict,
)
from gpufair.analysis.groups import find_group_gaps
from gpufair.analysis.harms import better_for_every_node, find_harms
from gpufair.analysis.instability import Instabilities, measure_instabilities
from gpufair.analysis.kinds import Kind
from gpufair.analysis.price import find_prices
from gpufair.analysis.statistics import NEGLIGIBLE
from gpufair.core import InputError, Parameter
from gpufair.generators import GENERATORS
from gpufair.methods import METHODS

NOT_RUN = "not run"
_MOST_REASON_LETTERS = 300


class KindAnalysis:
    """The statistics and the findings of one kind of graph.

    `most_points` is the number of communities to keep for each method's chart of them.
    """

    def __init__(self, kind: Kind, criteria: ranking.Criteria, most_points: int = 200) -> None:
        self.kind = kind
        self.criteria = criteria
        self.estimates = Estimates(kind)
        self.first_runs = self.estimates.first_runs
        self.has_truth = criteria.ranked_by in self.estimates.scores
        self._most_points = most_points
        self._harms: dict[str, Harms] = {}
        self._versus_first: dict[str, dict[str, Comparison]] = {}

    @cached_property
    def _described(self) -> tuple[list[Standing], bool]:
        """The methods before they are judged, and whether there are protected groups. Both need the first graph."""
        data = self.first_runs.first_graph()
        has_groups = bool(self.estimates.of_family("protected")) or (data is not None and data.graph.groups is not None)
        return ranking.describe_methods(self.estimates, self.criteria, data), has_groups

    @cached_property
    def quality(self) -> str:
        return ranking.shown_quality(self._described[0], self.criteria.quality)

    @cached_property
    def standings(self) -> list[Standing]:
        find_better = partial(better_for_every_node, self.first_runs)
        return ranking.rank(self._described[0], self.estimates, self.criteria, self.quality, find_better)

    @property
    def recommended(self) -> str | None:
        return self.standings[0].method if self.standings[0].fits else None

    @property
    def methods_with_results(self) -> list[str]:
        return [standing.method for standing in self.standings if standing.n_ok]

    def versus_first(self, score: str) -> dict[str, Comparison]:
        """Compare each method that has results of its own with the first of the standings."""
        if score not in self._versus_first:
            self._versus_first[score] = ranking.versus_first(self.standings, self.estimates, score)
        return self._versus_first[score]

    def harms(self, method: str) -> Harms:
        if method not in self._harms:
            self._harms[method] = find_harms(self.estimates, self.first_runs, method)
        return self._harms[method]

    @cached_property
    def details(self) -> Details | None:
        """Every method's nodes and communities. None if there is no truth, or the partitions cannot be read."""
        try:
            return measure_details(self.estimates, self.first_runs, self._most_points) if self.has_truth else None
        except InputError:
            return None

    @cached_property
    def instabilities(self) -> Instabilities:
        is_measured = self.estimates.scores and not self.has_truth
        return measure_instabilities(self.estimates, self.first_runs) if is_measured else Instabilities()

    @cached_property
    def groups(self) -> GroupFindings | None:
        return find_group_gaps(self.first_runs, self.methods_with_results) if self._described[1] else None

    @cached_property
    def findings(self) -> KindFindings:
        census = self.groups.censuses[0] if self.groups and self.groups.censuses else None
        shown_scores = [self.criteria.ranked_by, self.criteria.quality, *self.estimates.scores]
        return KindFindings(
            graph=self.kind.title,
            n_graphs=self.estimates.n_graphs,
            unit=self.estimates.unit,
            has_truth=self.has_truth,
            is_sample=self.estimates.is_sample,
            n_labelled=self.estimates.jackknife.n_labelled if self.estimates.jackknife else 0,
            ranked_by=self.criteria.ranked_by,
            quality=self.quality,
            asked_quality=self.criteria.quality,
            recommended=self.recommended,
            standings=self.standings,
            quality_cost=self._quality_cost(),
            harms=self.harms(self.standings[0].method) if self.has_truth else None,
            groups=self.groups,
            prices=find_prices(self.standings, self.estimates, census, self.criteria.ranked_by, self.quality),
            instabilities=self.instabilities.methods,
            missing=_missing(self.kind),
            titles={score: self.kind.scores[score].title for score in shown_scores},
            meanings=_meanings(self.kind, self.standings),
        )

    def _quality_cost(self) -> QualityCost | None:
        first, quality = self.standings[0], self.quality
        sign = -1 if self.kind.scores[quality].better == "lower" else 1
        better = [
            one
            for one in self.standings
            if one.fits and not one.same_as and sign * (one.mean(quality) - first.mean(quality)) >= NEGLIGIBLE
        ]
        if not better:
            return None
        best = max(better, key=lambda one: sign * one.mean(quality))
        is_established = self.versus_first(quality)[best.method].verdict == (
            Verdict.HIGHER if sign > 0 else Verdict.LOWER
        )
        return QualityCost(best.method, best.mean(quality), is_established)


def _missing(kind: Kind) -> list[Missing]:
    missing = []
    faults = kind.jobs.loc[kind.jobs["status"] != "ok", ["method", "status", "reason"]].fillna("")
    for (method, status), jobs in faults.groupby(["method", "status"]):
        missing.append(Missing(str(method), str(status), len(jobs), _commonest(jobs["reason"])))
    for method, n_jobs in kind.methods["n_not_run"].items():
        if n_jobs:
            missing.append(Missing(str(method), NOT_RUN, n_jobs, "The sweep has not finished."))
    return missing


def _commonest(reasons: "pd.Series[str]") -> str:
    return str(reasons.mode()[0])[:_MOST_REASON_LETTERS]


def _meanings(kind: Kind, standings: Sequence[Standing]) -> dict[str, str]:
    """Return what the parameters mean that stand in the name of the kind or of a method."""
    generator = GENERATORS.all().get(kind.name)
    named: list[tuple[str, Sequence[Parameter]]] = [(kind.title, generator.all_parameters if generator else ())]
    methods = METHODS.all()
    named += [(one.method, methods[one.setting.name].parameters) for one in standings if one.setting.name in methods]
    meanings: dict[str, str] = {}
    for label, parameters in named:
        for parameter in parameters:
            # The price of balance names alpha even where no label does.
            if f" {parameter.name}=" in label or (parameter.name == "alpha" and label.startswith("fair-leiden")):
                meanings.setdefault(parameter.name, parameter.meaning)
    return meanings
