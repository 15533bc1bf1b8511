"""How a sweep ended."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpufair.core.wording import counted, spell, varying
from gpufair.generators import GENERATORS
from gpufair.store import FAILURES, STATUSES, load_results

if TYPE_CHECKING:
    import pandas as pd

    from gpufair.analysis import Analysis, KindAnalysis

# An analysis holds every row in memory, so a larger sweep than this is analysed only when the user asks for a report.
MOST_JOBS_UNASKED = 2_000_000
_MOST_REASONS = 10


@dataclass(frozen=True, repr=False)
class Outcome:
    """How a sweep ended. Printing it gives a table of the methods, and the answer.

    The rows are read from the folder when they are first needed.

    Attributes
    ----------
    counts
        The number of planned jobs with each status.
    n_run
        The jobs run by this call. The others were already stored.
    rank_by
        Who counts in the answer, as in `Report`.
    """

    folder: Path
    plan: Mapping[str, Any]
    n_run: int
    counts: Mapping[str, int]
    rank_by: str = "nodes"

    def __post_init__(self) -> None:
        vars(self)["counts"] = {status: self.counts.get(status, 0) for status in STATUSES}

    @property
    def n_planned(self) -> int:
        """The jobs of the sweep."""
        return int(self.plan["n_jobs"])

    @property
    def n_failed(self) -> int:
        """The jobs that failed or timed out."""
        return sum(self.counts[status] for status in FAILURES)

    def results(self) -> "pd.DataFrame":
        """Return the folder's rows, as `load_results` does."""
        return load_results(self.folder)

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """A row per kind of graph and setting of a method, with mean scores over the jobs that are `ok`."""
        import pandas as pd

        rows = []
        for kind in self._of_sweep.kinds.values():
            title = _full_title(kind)
            instability = {one.method: one.instability for one in kind.instabilities.methods}
            by_method = {standing.method: standing for standing in kind.standings}
            for method, facts in kind.kind.methods.to_dict("index").items():
                standing = by_method[str(method)]
                setting = standing.setting
                is_steady = facts["is_fixed"] and standing.n_ok and not kind.has_truth
                row = {
                    "graph": title,
                    "method": setting.name,
                    "engine": setting.engine,
                    "parameters": setting.spelt_parameters,
                    "given_true_k": setting.given_true_k,
                    "uses_groups": facts["uses_groups"],
                    "n_planned": standing.n_jobs,
                    "n_ok": standing.n_ok,
                    **{score: standing.mean(score) for score in kind.kind.scores},
                    "instability": instability.get(setting.method, 0.0 if is_steady else math.nan),
                    "unused": setting.unused,
                }
                rows.append(row)
        return pd.DataFrame(rows)

    @cached_property
    def of_store(self) -> "Analysis":
        # The analysis of all the folder's rows, which the report shows.
        from gpufair.analysis import Analysis, Criteria, kinds_of_store

        return Analysis.of(lambda: kinds_of_store(self.folder, self.plan), Criteria(self.rank_by))

    @cached_property
    def _of_sweep(self) -> "Analysis":
        from gpufair.analysis import Analysis, Criteria
        from gpufair.analysis.kinds import planned_only

        kinds = [kind.kind for kind in self.of_store.kinds.values()]
        is_all_planned = all(kind.jobs["is_planned"].all() for kind in kinds)
        return self.of_store if is_all_planned else Analysis(planned_only(kinds), Criteria(self.rank_by))

    def as_text(self, *, everything: bool = False) -> str:
        """Return what printing the outcome gives or, with `everything`, each kind's tables and answer too."""
        from gpufair.analysis.text.terminal import summarise, wrapped

        statuses = ", ".join(f"{n_jobs:,} {status}" for status, n_jobs in self.counts.items() if n_jobs)
        lines = [f"{sum(self.counts.values()):,} of {counted(self.n_planned, 'planned job')} finished: {statuses}."]
        if self.n_planned > MOST_JOBS_UNASKED:
            return f"{lines[0]}\nThat is too many rows to analyse unasked. `gpufair report` gives the answer."
        missing = self._of_sweep.findings.missing
        for one in missing[:_MOST_REASONS]:
            lines += wrapped(f"{one.method}, {one.n_jobs:,} {one.status}: {one.reason}", later_indent="  ")
        if len(missing) > _MOST_REASONS:
            lines.append("More reasons are in the reason column of the results.")
        if self._of_sweep is not self.of_store:
            lines += wrapped(
                "The folder also holds other sweeps' jobs. The report counts them, and this answer does not."
            )
        return "\n".join([*lines, "", summarise(self._of_sweep, everything=everything)])

    def __repr__(self) -> str:
        return self.as_text()


def _full_title(analysis: "KindAnalysis") -> str:
    """Name a kind of graph by every parameter that is not its default, and by its number of graphs."""
    kind = analysis.kind
    generator = GENERATORS.all().get(kind.name)
    defaults = {parameter.name: parameter.default for parameter in generator.parameters} if generator else {}
    in_order = {name: kind.parameters[name] for name in (*defaults, *kind.parameters) if name in kind.parameters}
    level = kind.title.removeprefix(kind.title_without_level).strip()
    words = [kind.name, spell(in_order, varying([defaults, in_order])), level]
    if kind.parameters or kind.jobs["graph_member"].notna().any():
        words.append(f"({counted(analysis.estimates.n_graphs, 'graph')})")
    return " ".join(filter(None, words))
