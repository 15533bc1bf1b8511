"""The analysis of a sweep or an evaluation: of each kind of graph, and over all of them."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from gpufair.analysis.findings import Findings, KindFindings, LevelFindings, Missing, OverallStanding
from gpufair.analysis.kinds import Kind
from gpufair.analysis.of_kind import KindAnalysis
from gpufair.analysis.overall import counted_kinds, pick_overall, rank_overall, ranked_kinds
from gpufair.analysis.ranking import Criteria
from gpufair.analysis.worst_groups import with_worst_groups
from gpufair.core import unknown_name
from gpufair.core.hierarchy import WHOLE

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
    levels
        For each graph with several truths, by its title, the analyses of its levels.
    criteria
        Those that were asked for, but with nodes counting if no kind can be ranked in the way that was asked.
    scores
        The record of every score that the rows may have.
    warnings
        What could not be read.
    """

    def __init__(self, kinds: Sequence[Kind], criteria: Criteria | None = None) -> None:
        self.criteria = criteria or Criteria()
        self.warnings: list[str] = []
        kinds = with_worst_groups(kinds, is_asked_for=self.criteria.rank_by == "groups")
        self.scores = {name: score for kind in kinds for name, score in kind.scores.items()}
        qualities = [score.name for score in self.scores.values() if score.family in ("quality", "yours")]
        if self.criteria.quality not in qualities:
            raise unknown_name("quality score", self.criteria.quality, qualities)
        n_charts = sum(len(kind.methods) for kind in kinds)
        most_points = min(_MOST_POINTS, max(_LEAST_POINTS, _ALL_POINTS // n_charts))
        self.kinds: dict[str, KindAnalysis] = {}
        by_graph: dict[str, list[KindAnalysis]] = {}
        for kind in kinds:
            levels = by_graph.setdefault(kind.title_without_level, [])
            own_levels = tuple(levels) if kind.level == WHOLE else ()
            self.kinds[kind.title] = KindAnalysis(kind, self.criteria, most_points, own_levels)
            levels.append(self.kinds[kind.title])
        self.levels = {title: levels for title, levels in by_graph.items() if len(levels) > 1}
        if not any(self.criteria.rank_by in kind.rankings for kind in self.kinds.values()):
            self.criteria = replace(self.criteria, rank_by="nodes")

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
        return rank_overall(list(self.kinds.values()), self.criteria.rank_by)

    @cached_property
    def standings_over_levels(self) -> dict[str, list[OverallStanding]]:
        """The methods' order on each graph with several truths, over all of them."""
        return {title: rank_overall(levels, self.criteria.rank_by) for title, levels in self.levels.items()}

    @property
    def only_graph_with_levels(self) -> str | None:
        """The title of the graph, if every kind is a level of one."""
        return next((title for title, levels in self.levels.items() if len(levels) == len(self.kinds)), None)

    @property
    def recommended(self) -> str | None:
        return self.standings[0].method if self.standings[0].n_fits else None

    @cached_property
    def findings(self) -> Findings:
        kinds = list(self.kinds.values())
        rank_by = self.criteria.rank_by
        # Only a single truth has communities to name.
        with_one_truth = [kind for kind in kinds if kind.kind.level != WHOLE]
        worst = self._where_worst(with_one_truth)
        worst_ranked = self._where_worst([kind for kind in with_one_truth if kind.recommended])
        of_each_graph = list({kind.kind.recipe: kind.findings for kind in kinds}.values())
        return Findings(
            recommended=self.recommended,
            ranked_by=self.criteria.ranked_by,
            rank_by=rank_by,
            counted_kinds=_titles(counted_kinds(kinds, rank_by)),
            ranked_kinds=_titles(ranked_kinds(kinds, rank_by)),
            standings=self.standings,
            picks=pick_overall(kinds, rank_by) if self.recommended else [],
            worst_kind=worst,
            harms_kind=worst_ranked,
            harms=self.kinds[worst_ranked].harms(self.recommended) if worst_ranked and self.recommended else None,
            n_runs=sum(standing.n_ok for kind in of_each_graph for standing in kind.standings),
            n_graphs=sum(kind.n_graphs for kind in of_each_graph),
            missing=_all_missing(of_each_graph),
            levels=[self._level_findings(title) for title in self.levels],
            kinds=[kind.findings for kind in kinds],
        )

    def _level_findings(self, title: str) -> LevelFindings:
        levels = self.levels[title]
        first = self.standings_over_levels[title][0]
        ranked = ranked_kinds(levels, self.criteria.rank_by)
        return LevelFindings(title, _titles(levels), _titles(ranked), first.method if first.n_fits else None)

    def _where_worst(self, kinds: Sequence[KindAnalysis]) -> str | None:
        """Return the one of these kinds on which the recommended method has the highest ranking score."""
        harms = {
            kind.kind.title: harm
            for kind in kinds
            for standing in kind.standings
            if standing.method == self.recommended and not math.isnan(harm := standing.mean(kind.criteria.ranked_by))
        }
        return max(harms, key=harms.__getitem__, default=None)


def _titles(kinds: Sequence[KindAnalysis]) -> list[str]:
    return [kind.kind.title for kind in kinds]


def _all_missing(kinds: Sequence[KindFindings]) -> list[Missing]:
    """Add up the jobs that lack a result for the same reason, the most first."""
    n_jobs: Counter[tuple[str, str, str]] = Counter()
    for kind in kinds:
        names = {standing.method: standing.setting.name for standing in kind.standings}
        for missing in kind.missing:
            n_jobs[names[missing.method], missing.status, missing.reason] += missing.n_jobs
    return [Missing(name, status, count, reason) for (name, status, reason), count in n_jobs.most_common()]
