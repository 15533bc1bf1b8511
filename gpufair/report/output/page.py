"""The HTML page, which holds its own styles, scripts and data, and the part of it that a notebook shows."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gpufair.analysis import Analysis
from gpufair.analysis.of_kind import NOT_RUN
from gpufair.analysis.text import kind_tables, study_tables
from gpufair.analysis.text.kind_answer import Answer
from gpufair.analysis.text.overall_answer import answer
from gpufair.analysis.text.table import column_title
from gpufair.core import __version__
from gpufair.core.wording import counted
from gpufair.metrics.group import COMMUNITY_SCORES
from gpufair.report.charts.style import CONFIG, NARROW_CONFIG, slot_parts
from gpufair.report.content.figure import Figure
from gpufair.report.content.sections import Chapter, Section, explained
from gpufair.report.output.vega import vega_script

if TYPE_CHECKING:
    import jinja2

_MOST_NOTEBOOK_ROWS = 40
_SIGNIFICANT_DIGITS = 5


class _Payload:
    """The specifications and data of all figures, each kept once however many figures share it."""

    def __init__(self, analysis: Analysis) -> None:
        self._scores = analysis.scores
        self._specs: dict[str, int] = {}
        self._frames: dict[str, int] = {}

    def add(self, figure: Figure) -> dict[str, Any]:
        """Return a figure's data by number, and its specifications: by each choice's shape, then wide and narrow."""
        shapes = {name: list(map(shape, figure.choices[name])) for name, shape in figure.shapes.items()}
        distinct = {name: list(dict.fromkeys(own)) for name, own in shapes.items()} | {"narrow": [False, True]}
        drawn = (figure.draw(**dict(zip(distinct, shape, strict=True))) for shape in product(*distinct.values()))
        return {
            "shapes": [[name, list(map(distinct[name].index, own))] for name, own in shapes.items()],
            "specs": [self._specs.setdefault(_compact(spec), len(self._specs)) for spec in drawn],
            "frame": self._frames.setdefault(_compact(_columns(figure.data)), len(self._frames)),
            "heading": figure.heading,
        }

    def as_json(self) -> str:
        parts = {
            "configs": _compact([CONFIG, NARROW_CONFIG]),
            "scores": _compact([slot_parts(score, self._scores) for score in (*self._scores, *COMMUNITY_SCORES)]),
            "specs": f"[{','.join(self._specs)}]",
            "frames": f"[{','.join(self._frames)}]",
        }
        text = ",".join(f'"{name}":{part}' for name, part in parts.items())
        # With no "<" in it, nothing in a name can end the script element.
        return f"{{{text}}}".replace("<", r"\u003c")


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _columns(data: pd.DataFrame) -> dict[str, Any]:
    """Return a frame by columns: numbers cut to a few digits, and anything else as codes for its distinct values."""
    numbers = data.select_dtypes(np.float64)
    columns: dict[str, Any] = {
        name: {"values": [float(f"{value:.{_SIGNIFICANT_DIGITS}g}") if value == value else None for value in values]}
        for name, values in zip(numbers.columns, numbers.to_numpy().T.tolist(), strict=True)
    }
    for name in data.columns.difference(numbers.columns):
        codes, distinct = pd.factorize(data[name])
        columns[name] = {"values": codes.tolist(), "names": distinct.tolist()}
    return columns


@cache
def _templates() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gpufair.report.output", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["type_name"] = lambda part: type(part).__name__
    return environment


def render_page(
    analysis: Analysis, opening: Sequence[Section], chapters: Sequence[Chapter], closing: Sequence[Section], name: str
) -> str:
    return (
        _templates()
        .get_template("page.html")
        .render(
            opening=opening,
            chapters=chapters,
            closing=closing,
            name=name,
            tally=_tally(analysis),
            warnings=_warnings(analysis),
            score_title=partial(column_title, scores=analysis.scores),
            payload=_Payload(analysis),
            vega=vega_script(),
            version=__version__,
        )
    )


def render_for_notebook(analysis: Analysis, *, said: Answer | None = None) -> str:
    """Return the answer, or what is `said` in its place, and its table, as HTML with no script."""
    first, *others = analysis.kinds.values()
    table = study_tables.opening(analysis) if others else kind_tables.answer(first)
    assert table
    shown = explained(said or answer(analysis.findings), table)
    return _templates().get_template("notebook.html").render(shown=shown, table=table, most_rows=_MOST_NOTEBOOK_ROWS)


def _tally(analysis: Analysis) -> str:
    found = analysis.findings
    methods = counted(len(found.standings), "method")
    return f"{counted(found.n_runs, 'run')} of {methods} on {counted(found.n_graphs, 'graph')}"


def _warnings(analysis: Analysis) -> list[str]:
    n_jobs: Counter[str] = Counter()
    for missing in analysis.findings.missing:
        n_jobs[missing.status] += missing.n_jobs
    warnings = []
    if n_not_run := n_jobs.pop(NOT_RUN, 0):
        warnings.append(f"This sweep is unfinished: {counted(n_not_run, 'planned job')} still to run.")
    if n_jobs:
        faults = ", ".join(f"{count:,} {status}" for status, count in n_jobs.most_common())
        warnings.append(f"Jobs without a result: {faults}. Each kind of graph lists its own under “What is missing”.")
    return [*warnings, *analysis.warnings]
