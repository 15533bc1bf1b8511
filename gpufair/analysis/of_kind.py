"""The analysis of one kind of graph. Each part is worked out once, when it is first asked for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import pandas as pd

from gpufair.analysis import ranking
from gpufair.analysis.containment import measure_containment
from gpufair.analysis.details import Details, measure_details
from gpufair.analysis.estimates import Estimates
from gpufair.analysis.findings import (
    Comparison,
    GroupFindings,
    Harms,
    KindFindings,
    Misfit,
    Missing,
    Pick,
    QualityCost,
    Rule,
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

    `most_points` is the number of communities to keep for each method's chart of them. The analysis of a whole
    hierarchy is given those of its `levels`.

    Attributes
    ----------
    rankings
        The ways of ranking that can be measured on this kind.
    criteria
        Those that were asked for, but with nodes counting where that ranking is not among these.
    """

    def __init__(
        self, kind: Kind, criteria: ranking.Criteria, most_points: int = 200, levels: Sequence["KindAnalysis"] = ()
    ) -> None:
        self.kind = kind
        self.estimates = Estimates(kind)
        self.first_runs = self.estimates.first_runs
        self.has_truth = "ib_rms" in self.estimates.scores
        self.rankings = ranking.possible_rankings(self.estimates)
        self.asked_rank_by = criteria.rank_by
        self.criteria = criteria if criteria.rank_by in self.rankings else replace(criteria, rank_by="nodes")
        self._levels = levels
        self._in_order: dict[str, list[Standing]] = {}
        self._most_points = most_points
        self._harms: dict[str, Harms] = {}
        self._versus_first: dict[str, dict[str, Comparison]] = {}

    @cached_property
    def _described(self) -> tuple[list[Standing], bool]:
        """The methods before they are judged, and whether there are protected groups. Both need the first graph."""
        data = self.first_runs.first_graph()
        has_groups = bool(self.estimates.of_family("protected")) or (data is not None and data.graph.groups is not None)
        described = ranking.describe_methods(self.estimates, self.criteria, data)
        if self._levels:
            # No score of a whole hierarchy is corrected for chance, so its levels say who fits.
            fitting = {one.method for level in self._levels for one in level.standings if one.fits or not one.n_ok}
            no_level = Misfit(Rule.NO_LEVEL)
            described = [one if one.method in fitting else replace(one, misfit=no_level) for one in described]
        return described, has_groups

    @cached_property
    def quality(self) -> str:
        return ranking.shown_quality(self._described[0], self.criteria.quality)

    @property
    def _quality_sign(self) -> int:
        return -1 if self.kind.scores[self.quality].better == "lower" else 1

    def in_order(self, rank_by: str) -> list[Standing]:
        """Return the methods as one way of ranking orders them, judged but not compared. Nodes count if it cannot."""
        rank_by = rank_by if rank_by in self.rankings else "nodes"
        if rank_by not in self._in_order:
            harms = self.estimates.adjusted(ranking.RANKINGS[rank_by])
            described = [replace(one, harm=harms[one.method]) for one in self._described[0]]
            find_better = partial(better_for_every_node, self.first_runs)
            self._in_order[rank_by] = ranking.in_order(described, self._quality_sign, self.quality, find_better)
        return self._in_order[rank_by]

    @cached_property
    def standings(self) -> list[Standing]:
        ordered = self.in_order(self.criteria.rank_by)
        return ranking.compared(ordered, self.estimates, self.criteria, self._quality_sign, self.quality)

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
            self._harms[method] = find_harms(self.estimates, method)
        return self._harms[method]

    @cached_property
    def details(self) -> Details | None:
        """Every method's nodes and communities. None if there is no truth, or the partitions cannot be read."""
        try:
            return measure_details(self.estimates, self._most_points) if self.has_truth else None
        except InputError:
            return None

    @cached_property
    def instabilities(self) -> Instabilities:
        is_measured = self.estimates.scores and not self.has_truth
        return measure_instabilities(self.estimates) if is_measured else Instabilities()

    @cached_property
    def groups(self) -> GroupFindings | None:
        return find_group_gaps(self.estimates, self.methods_with_results) if self._described[1] else None

    @cached_property
    def findings(self) -> KindFindings:
        census = self.groups.censuses[0] if self.groups and self.groups.censuses else None
        shown_scores = [self.criteria.ranked_by, self.criteria.quality, *self.estimates.scores]
        return KindFindings(
            graph=self.kind.title,
            graph_without_level=self.kind.title_without_level,
            level=self.kind.level,
            n_graphs=self.estimates.n_graphs,
            unit=self.estimates.unit,
            has_truth=self.has_truth,
            is_sample=self.estimates.is_sample,
            n_labelled=self.estimates.jackknife.n_labelled if self.estimates.jackknife else 0,
            rank_by=self.criteria.rank_by,
            asked_rank_by=self.asked_rank_by,
            ranked_by=self.criteria.ranked_by,
            quality=self.quality,
            asked_quality=self.criteria.quality,
            recommended=self.recommended,
            standings=self.standings,
            picks=self._picks(),
            quality_cost=self._quality_cost(),
            containment=measure_containment(self.estimates),
            harms=self.harms(self.standings[0].method) if self.has_truth else None,
            groups=self.groups,
            prices=find_prices(self.standings, self.estimates, census, self.criteria.ranked_by, self.quality),
            instabilities=self.instabilities.methods,
            missing=_missing(self.kind),
            titles={score: self.kind.scores[score].title for score in shown_scores},
            meanings=_meanings(self.kind, self.standings),
        )

    def _picks(self) -> list[Pick]:
        if self.recommended is None:
            return []
        harms = {rank_by: {one.method: one.harm for one in self.in_order(rank_by)} for rank_by in self.rankings}
        picks = []
        for rank_by in dict.fromkeys([self.criteria.rank_by, *self.rankings]):
            first = self.in_order(rank_by)[0]
            if first.fits:
                own = {way: by_method[first.method] for way, by_method in harms.items()}
                is_established = first.method != self.recommended and self._is_ahead(first.method, rank_by)
                n_lost = first.mean("n_lost")
                picks.append(Pick(rank_by, first.method, first.setting.had_help, own, n_lost, is_established))
        return picks

    def _is_ahead(self, method: str, rank_by: str) -> bool:
        behind = self.versus_first(ranking.RANKINGS[rank_by]).get(method)
        return behind is not None and behind.verdict == Verdict.LOWER

    def _quality_cost(self) -> QualityCost | None:
        first = self.standings[0]
        quality = self.quality
        sign = self._quality_sign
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
