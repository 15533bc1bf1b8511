"""The analysis of a sweep or an evaluation: of each kind of graph, and over all of them."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

from gpufair.analysis.findings import Findings, KindFindings, Missing, OverallStanding
from gpufair.analysis.kinds import Kind
from gpufair.analysis.of_kind import KindAnalysis
from gpufair.analysis.overall import rank_overall, ranked_kinds
from gpufair.analysis.ranking import Criteria
from gpufair.core import unknown_name

# The communities that are kept for drawing: for one method on one kind of graph, and in all.
_LEAST_POINTS = 20
_MOST_POINTS = 200
_ALL_POINTS = 50_000


class Analysis:
    """The findings on one or more kinds of graph. Each is worked out when it is first asked for.

    Attributes
    ----------
    kinds
        The analysis of each kind, by its title.
    scores
        The record of every score that the rows may have.
    warnings
        What could not be read.
    """

    def __init__(self, kinds: Sequence[Kind], criteria: Criteria | None = None) -> None:
        self.criteria = criteria or Criteria()
        self.warnings: list[str] = []
        self.scores = kinds[0].scores
        qualities = [score.name for score in self.scores.values() if score.family in ("quality", "yours")]
        if self.criteria.quality not in qualities:
            raise unknown_name("quality score", self.criteria.quality, qualities)
        n_charts = sum(len(kind.methods) for kind in kinds)
        most_points = min(_MOST_POINTS, max(_LEAST_POINTS, _ALL_POINTS // n_charts))
        self.kinds = {kind.title: KindAnalysis(kind, self.criteria, most_points) for kind in kinds}

    @classmethod
    def of(cls, read: Callable[[], Sequence[Kind]], criteria: Criteria | None = None) -> "Analysis":
        """Analyse the kinds that a function reads, and keep the warnings that reading them gives."""
        with warnings.catch_warnings(record=True) as problems:
            warnings.simplefilter("always", UserWarning)
            kinds = read()
        analysis = cls(kinds, criteria)
        analysis.warnings = [str(problem.message) for problem in problems if problem.category is UserWarning]
        return analysis

    @cached_property
    def standings(self) -> list[OverallStanding]:
        return rank_overall(list(self.kinds.values()))

    @property
    def recommended(self) -> str | None:
        return self.standings[0].method if self.standings[0].n_fits else None

    @cached_property
    def findings(self) -> Findings:
        kinds = list(self.kinds.values())
        ranked = ranked_kinds(kinds)
        worst = self._where_worst(kinds)
        worst_ranked = self._where_worst(ranked)
        of_each_graph = list({kind.kind.recipe: kind.findings for kind in kinds}.values())
        return Findings(
            recommended=self.recommended,
            ranked_by=self.criteria.ranked_by,
            ranked_kinds=[kind.kind.title for kind in ranked],
            standings=self.standings,
            worst_kind=worst,
            harms_kind=worst_ranked,
            harms=self.kinds[worst_ranked].harms(self.recommended) if worst_ranked and self.recommended else None,
            n_runs=sum(standing.n_ok for kind in of_each_graph for standing in kind.standings),
            n_graphs=sum(kind.n_graphs for kind in of_each_graph),
            missing=_all_missing(of_each_graph),
            kinds=[kind.findings for kind in kinds],
        )

    def _where_worst(self, kinds: Sequence[KindAnalysis]) -> str | None:
        """Return the one of these kinds on which the recommended method has the highest ranking score."""
        harms = {
            kind.kind.title: harm
            for kind in kinds
            for standing in kind.standings
            if standing.method == self.recommended and not math.isnan(harm := standing.mean(self.criteria.ranked_by))
        }
        return max(harms, key=harms.__getitem__, default=None)


def _all_missing(kinds: Sequence[KindFindings]) -> list[Missing]:
    """Add up the jobs that lack a result for the same reason, the most first."""
    n_jobs: Counter[tuple[str, str, str]] = Counter()
    for kind in kinds:
        names = {standing.method: standing.setting.name for standing in kind.standings}
        for missing in kind.missing:
            n_jobs[names[missing.method], missing.status, missing.reason] += missing.n_jobs
    return [Missing(name, status, count, reason) for (name, status, reason), count in n_jobs.most_common()]
