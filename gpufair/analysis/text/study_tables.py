"""The tables that span the kinds of graph."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from gpufair.analysis.findings import Estimate, OverallStanding
from gpufair.analysis.of_kind import KindAnalysis
from gpufair.analysis.of_study import Analysis
from gpufair.analysis.text.kind_tables import notes_on_inputs, spread
from gpufair.analysis.text.names import verdict_overall
from gpufair.analysis.text.table import Table
from gpufair.analysis.tuning import tune
from gpufair.core.hierarchy import WHOLE
from gpufair.core.wording import counted
from gpufair.methods.naming import marks

_ARROWS = {"lower": " ↓", "higher": " ↑"}


def overall(analysis: Analysis) -> Table:
    """Return methods against kinds of graph. Where no kind has a truth, its cells hold the quality."""
    standings = analysis.standings
    ranked_by = analysis.criteria.ranked_by
    is_judged = any(kind.has_truth for kind in analysis.kinds.values())
    score = ranked_by if is_judged else next(iter(analysis.kinds.values())).quality
    columns: dict[str, Any] = {"method": [one.method for one in standings]}
    if is_judged:
        behind = [spread("behind", one.behind.difference if one.behind else Estimate()) for one in standings]
        columns |= {
            "rank": [one.place for one in standings],
            ranked_by: [one.harm for one in standings],
            "fits": [one.n_fits for one in standings],
            "verdict": [verdict_overall(one, standings[0]) for one in standings],
            **pd.DataFrame(behind),
        }
    columns["notes"] = [", ".join(notes_on_inputs(one.setting)) for one in standings]
    own_scores = [score for score in standings[0].own_scores if analysis.scores[score].heading]
    columns |= {score: [one.own_scores[score] for one in standings] for score in own_scores}
    headings = {}
    cell_marks = {"method": [one.setting.marked().removeprefix(one.method) for one in standings]}
    best = {}
    for title, kind in analysis.kinds.items():
        column = f"{title} (graph)" if title in columns else title
        headings[column] = title
        shown = kind.criteria.ranked_by if is_judged else score
        columns[column], cell_marks[column], best[column] = _column_of(kind, shown, standings)
    hidden = ["rank", "behind", "notes"]
    if is_judged:
        hidden += [column for column, title in headings.items() if not analysis.kinds[title].has_truth]
    caption = f"Each kind's column has the methods' {analysis.scores[score].title}."
    if any(kind.has_truth and kind.criteria.ranked_by != ranked_by for kind in analysis.kinds.values()):
        caption = f"{caption.removesuffix('.')} or, where that is undefined, their RMS IB."
    if analysis.recommended:
        caption += (
            " Lower is better, and each kind's recommended method is in bold. Methods are ranked by the number of "
            "kinds that they fit, and then by their mean over the kinds that some method fits."
        )
        headings[ranked_by] = f"mean {analysis.scores[ranked_by].title}"
    headings |= {score: f"mean {analysis.scores[score].heading}" for score in own_scores}
    data = pd.DataFrame(columns)
    title = "Methods against kinds of graph"
    return Table("overall", title, caption, data, analysis.scores, hidden, headings, cell_marks, best)


def _column_of(
    kind: KindAnalysis, score: str, rows: Sequence[OverallStanding]
) -> tuple[list[float], list[str], list[bool]]:
    """Return each method's score on one kind, its mark if it does not fit, and whether it is the one to use."""
    cells = [kind.findings.standing(one.method) for one in rows]
    return (
        [cell.mean(score) if cell else math.nan for cell in cells],
        [marks(is_unfit=bool(cell and cell.misfit)) for cell in cells],
        [bool(cell and cell.fits and (cell.same_as or cell.method) == kind.recommended) for cell in cells],
    )


def levels(analysis: Analysis, graph: str) -> Table:
    """Return methods against the levels of one graph."""
    kinds = analysis.levels[graph]
    standings = analysis.standings_over_levels[graph]
    columns: dict[str, Any] = {"method": [one.method for one in standings]}
    cell_marks = {"method": [one.setting.marked().removeprefix(one.method) for one in standings]}
    headings = {}
    best = {}
    for kind in kinds:
        column = f"by {kind.kind.level}"
        headings[column] = "all levels" if kind.kind.level == WHOLE else column
        columns[column], cell_marks[column], best[column] = _column_of(kind, kind.criteria.ranked_by, standings)
    for score in ("hmi", "n_communities"):
        if score in kinds[-1].estimates.scores:
            columns[score] = _column_of(kinds[-1], score, standings)[0]
    first, last = (analysis.scores[kind.criteria.ranked_by].title for kind in (kinds[0], kinds[-1]))
    caption = f"Each level's column has the {first}{'' if last == first else f', and “all levels” the {last}'}."
    for kind in kinds:
        if shares := {one.method: one.share for one in kind.findings.containment}:
            columns[f"within {kind.kind.coarser_level}"] = [shares.get(one.method, math.nan) for one in standings]
    if any(column.startswith("within ") for column in columns):
        caption += " “Within” is the share of the nodes wrongly put together one level down that share that level."
    caption += " Lower IB is better, and each level's recommended method is in bold."
    data = pd.DataFrame(columns)
    return Table("levels", "Methods against levels", caption, data, analysis.scores, (), headings, cell_marks, best)


def opening(analysis: Analysis) -> Table:
    """Return the table that stands beside the answer over several kinds."""
    graph = analysis.only_graph_with_levels
    return overall(analysis) if graph is None else levels(analysis, graph)


def tuned(kinds: Sequence[KindAnalysis]) -> Table | None:
    """Return a row per method at its best setting, or None if there are too few graphs to hold some out."""
    tuning = tune(kinds)
    if tuning is None:
        return None
    records = kinds[0].kind.scores
    rows = []
    for one in tuning.methods:
        setting = one.setting
        own_words = setting.method.removeprefix(setting.name).strip().replace('"', "")
        row: dict[str, Any] = {"method": setting.name, "setting": own_words or "default"}
        for score in tuning.scores:
            row |= {score: one.means[score], f"{score}_se": one.standard_errors[score]}
        rows.append(row | {"settings_tried": one.n_settings, "graphs": one.n_graphs})
    data = pd.DataFrame(rows)
    is_complete = data["graphs"] == data["graphs"].max()
    best = {}
    # The least IB_G is no merit by itself, so it does not stand out.
    for score in (score for score in tuning.scores if score != "ib_g"):
        values = data[score].where(is_complete).round(3)
        best[score] = list(values == (values.min() if records[score].better == "lower" else values.max()))
    kinds_alike = f", with each of {tuning.n_kinds} kinds of graph counting alike" if tuning.n_kinds > 1 else ""
    has_errors = data[f"{tuning.scores[0]}_se"].notna().any()
    caption = (
        f"Each method at its best setting, chosen on {counted(tuning.n_chosen_on, 'graph')} and scored on "
        f"{counted(tuning.n_held_out, 'other')}{kinds_alike}. The best means are in bold."
        f"{' ± is the standard error over graphs.' if has_errors else ''}"
    )
    return Table(
        "tuned",
        "Each method at its best setting",
        caption,
        data,
        records,
        hidden=["graphs"] if (data["graphs"] == tuning.n_held_out).all() else [],
        headings={
            score: records[score].title + _ARROWS.get(records[score].better or "", "") for score in tuning.scores
        },
        marks={"method": [one.setting.marked().removeprefix(one.setting.method) for one in tuning.methods]},
        best=best,
    )
