"""A report on a sweep or an evaluation, to look into from Python or to write out."""

import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gpufair.api import Scores
from gpufair.core import InputError, unknown_name
from gpufair.core.wording import counted
from gpufair.report.analysis.findings import Findings
from gpufair.report.analysis.overall import Overall
from gpufair.report.analysis.sources import Kind, kind_of_scores, kinds_of_store
from gpufair.report.content.inputs import describe_inputs
from gpufair.report.content.overview import overview
from gpufair.report.content.sections import SECTIONS
from gpufair.report.content.sentences import RMS_IB, answer
from gpufair.report.content.trends import trends
from gpufair.report.names import known_scores
from gpufair.report.output.exports import figure_files, table_files, whole_spec
from gpufair.report.output.files import Content, is_written, stamp_of, write_files
from gpufair.report.output.latex import as_latex
from gpufair.report.output.page import Chapter, render_page
from gpufair.store import Store, read_records

if TYPE_CHECKING:
    import altair

FIGURE_FORMATS = ("svg", "pdf", "none")
MOST_KINDS, MOST_METHODS = 100, 200
# Communities drawn for one method on one kind of graph, and in the whole page.
_MOST_POINTS, _ALL_POINTS = 200, 50_000


class Report:
    """Which method to use on each kind of graph, and whom it fails.

    Parameters
    ----------
    source
        A sweep's folder, or the result of `evaluate`, in which partitions that share a name are runs of one method.
    quality
        The score that stands beside RMS IB in the answer, and against it on the front.
    graphs, methods
        Keep only those whose names match one of these patterns, such as `"abcd*"`.

    Notes
    -----
    The recommended method has the lowest `ib_rms` of those that fit the true communities. The unit of the statistics
    is the graph where a kind has several, and else the seed. A tie means that the runs do not establish a difference,
    not that there is none.

    Examples
    --------
    >>> report = gpufair.Report(gpufair.compare("karate", ["leiden", "rb", "cnm", "single"], seeds=5))
    >>> report.best()
    'cnm'
    >>> report.table("answer")["verdict"].tolist()[:3]
    ['recommended', 'tie', 'same as leiden']
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | Scores,
        *,
        quality: str = "ami",
        graphs: str | Sequence[str] = (),
        methods: str | Sequence[str] = (),
    ) -> None:
        self._folder = None if isinstance(source, Scores) else Path(source).expanduser()
        self._stamp = _stamp(source, quality, graphs, methods)
        with warnings.catch_warnings(record=True) as problems:
            warnings.simplefilter("always", UserWarning)
            kinds = [kind_of_scores(source)] if isinstance(source, Scores) else kinds_of_store(source)
        #: What could not be read. The page shows these too.
        self.warnings = [str(problem.message) for problem in problems if problem.category is UserWarning]
        if not kinds:
            raise InputError(f"{source} holds no jobs yet. Run its sweep first.")
        if quality not in (
            qualities := [one.name for one in known_scores().values() if one.family in ("quality", "yours")]
        ):
            raise unknown_name("quality score", quality, qualities)
        kinds = _select(kinds, graphs, methods)
        most_points = min(_MOST_POINTS, max(20, _ALL_POINTS // sum(len(kind.methods) for kind in kinds)))
        self._findings = {kind.title: Findings(kind, quality, most_points=most_points) for kind in kinds}
        self._chapters: dict[str, Chapter] = {}

    @property
    def graphs(self) -> list[str]:
        """The kinds of graph. Where there is only one, the calls below need no `graph`."""
        return list(self._findings)

    def best(self, graph: str | None = None) -> str | None:
        """Return the method to use on a kind of graph or, with none named, over all. None if no method fits."""
        if graph is None and len(self.graphs) > 1:
            return self._ranking.leader if self._ranking.counted else None
        return self._find(graph).leader

    def answer(self, graph: str | None = None) -> str:
        """Return the answer in plain sentences, for a kind of graph or, with none named, over all."""
        return str(self._overall.answer if graph is None and len(self.graphs) > 1 else answer(self._find(graph)))

    def table(self, name: str, graph: str | None = None) -> pd.DataFrame:
        """Return one of the tables, such as `overall`, `answer`, `scores` or `worst_nodes`."""
        tables = self._overall.tables if name == "overall" else self._chapter(graph).tables
        if name not in tables:
            raise unknown_name("table", name, tables)
        return tables[name].data.reset_index(drop=True)

    def compare(self, score: str, graph: str | None = None) -> pd.DataFrame:
        """Return every ordered pair of methods, with its difference in any score, an interval and a verdict."""
        found = self._find(graph)
        if score not in found.scores:
            raise unknown_name("score", score, found.scores)
        return found.compare(score)

    def chart(self, name: str, graph: str | None = None, **choices: str) -> "altair.TopLevelMixin":
        """Return a figure as an Altair chart, which shows in a notebook. `choices` are the page's menus."""
        import altair

        chapter = self._sweep if name in self._sweep.figures else self._chapter(graph)
        if name not in chapter.figures:
            raise unknown_name("chart", name, chapter.figures | self._sweep.figures)
        spec = whole_spec(chapter.figures[name], chapter.title, **choices)
        # Altair would take seconds to check each row of the data against its schema.
        rows = spec.pop("datasets")
        chart: altair.TopLevelMixin = altair.Chart.from_dict(spec).properties(datasets=rows)
        return chart

    def write(
        self, out: str | os.PathLike[str] | None = None, *, figures: str = "svg", overwrite: bool = False
    ) -> Path:
        """Write `report.html`, `tables/` and `figures/` in `out`, or in the sweep's folder. Return the page's path.

        `figures` is `svg`, `pdf` or `none`. Files that no report wrote are replaced only with `overwrite`.
        """
        if figures not in FIGURE_FORMATS:
            raise unknown_name("format of figures", figures, FIGURE_FORMATS)
        folder = self._folder if out is None else Path(out).expanduser()
        if folder is None:
            raise InputError("Name the folder to write the report in.")
        stamp = self._stamp and f"{self._stamp} {figures}"
        if not is_written(folder, stamp):
            write_files(folder, self._files(figures), stamp=stamp, overwrite=overwrite)
        return folder / "report.html"

    def __repr__(self) -> str:
        blocks = [self._overall.answer.as_lines()] if len(self.graphs) > 1 else []
        for graph, found in self._findings.items():
            blocks.append(f"{graph}: {answer(found).as_lines(known=f' {RMS_IB}.' if blocks else '')}")
        return "\n\n".join(blocks)

    def _files(self, figures: str) -> dict[str, Content]:
        chapters = [self._chapter(graph) for graph in self.graphs]
        pictures = {} if figures == "none" else figure_files([*chapters, self._sweep], figures)
        name = self._folder.resolve().name if self._folder else chapters[0].title
        about: dict[str, Any] = {"name": name, "tally": self._tally(), "warnings": self._alerts()}
        page = partial(render_page, chapters, self._overall, self._sweep, **about)
        tables = dict(table_files(chapters))
        for table in self._overall.tables.values():
            tables |= {
                f"tables/{table.name}.csv": table.data.copy,
                f"tables/{table.name}.tex": partial(as_latex, table),
            }
        return {"report.html": page, **tables, **pictures}

    def _find(self, graph: str | None) -> Findings:
        if graph is None and len(self.graphs) > 1:
            raise InputError(f"Name a kind of graph. Choose from: {', '.join(self.graphs)}.")
        if graph is not None and graph not in self._findings:
            raise unknown_name("kind of graph", graph, self.graphs)
        return self._findings[graph or self.graphs[0]]

    def _chapter(self, graph: str | None) -> Chapter:
        found = self._find(graph)
        title = found.kind.title
        if title not in self._chapters:
            # The number keeps apart names that differ only in case, or in letters that a file's name loses.
            slug = f"{self.graphs.index(title) + 1}-{re.sub('[^a-z0-9]+', '-', title.lower())[:60]}".strip("-")
            sections = [section for build in SECTIONS if (section := build(found))]
            self._chapters[title] = Chapter(title, slug, describe_inputs(found), sections)
        return self._chapters[title]

    @cached_property
    def _ranking(self) -> Overall:
        return Overall(list(self._findings.values()))

    @cached_property
    def _overall(self) -> Chapter:
        return Chapter("", "overall", (), [overview(self._ranking)])

    @cached_property
    def _sweep(self) -> Chapter:
        section = trends(list(self._findings.values()))
        return Chapter("", "sweep", (), [section] if section else [])

    def _tally(self) -> str:
        findings = self._findings.values()
        n_methods = len({method for found in findings for method in found.kind.methods.index})
        n_graphs, n_runs = sum(found.n_graphs for found in findings), sum(len(found.ok) for found in findings)
        return f"{counted(n_runs, 'run')} of {counted(n_methods, 'method')} on {counted(n_graphs, 'graph')}"

    def _alerts(self) -> list[str]:
        kinds = [found.kind for found in self._findings.values()]
        n_not_run = sum(int(kind.methods["n_not_run"].sum()) for kind in kinds)
        statuses = pd.concat([kind.jobs["status"] for kind in kinds]).value_counts().drop("ok", errors="ignore")
        faults = ", ".join(f"{n_jobs:,} {status}" for status, n_jobs in statuses.items())
        return [
            *[f"This sweep is unfinished: {counted(n_not_run, 'planned job')} still to run."] * bool(n_not_run),
            *[f"Jobs without a result: {faults}. Each kind of graph lists its own under “What is missing”."]
            * bool(faults),
            *self.warnings,
        ]


def write_report(
    source: str | os.PathLike[str] | Scores,
    out: str | os.PathLike[str] | None = None,
    *,
    quality: str = "ami",
    graphs: str | Sequence[str] = (),
    methods: str | Sequence[str] = (),
    figures: str = "svg",
    overwrite: bool = False,
) -> Path:
    """Write the report on a sweep's folder or on the result of `evaluate`, and return the page's path.

    The options are those of `Report` and `Report.write`.

    Examples
    --------
    >>> gpufair.write_report(gpufair.compare("karate", ["leiden", "cnm"], seeds=3), "karate", figures="none").name
    'report.html'
    """
    if not isinstance(source, Scores):
        folder = Path(source if out is None else out).expanduser()
        if is_written(folder, f"{_stamp(source, quality, graphs, methods)} {figures}"):
            return folder / "report.html"
    report = Report(source, quality=quality, graphs=graphs, methods=methods)
    return report.write(out, figures=figures, overwrite=overwrite)


def _stamp(source: str | os.PathLike[str] | Scores, quality: str, *patterns: str | Sequence[str]) -> str:
    """Return a digest of all that a report on a store depends on. An evaluation has none, and is always drawn."""
    if isinstance(source, Scores):
        return ""
    store = Store.open(source)
    plans = [plan for plan, _ in groupby(record["plan"] for record in read_records(store))]
    code = sorted(path for path in Path(__file__).parents[1].rglob("*.*") if path.suffix != ".pyc")
    parts = [path for section in ("results", "labels", "graphs") for path in store.parts(section)]
    try:
        return stamp_of([store.path.resolve().name, quality, patterns, plans], [*code, *parts])
    except FileNotFoundError:  # A sweep is at work on the store.
        return ""


def _matching(what: str, names: Sequence[str], patterns: str | Sequence[str]) -> set[str]:
    kept: set[str] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if not (matches := {name for name in names if name == pattern or fnmatchcase(name, pattern)}):
            raise unknown_name(what, pattern, set(names))
        kept |= matches
    return kept or set(names)


def _select(kinds: Sequence[Kind], graphs: str | Sequence[str], methods: str | Sequence[str]) -> list[Kind]:
    titles = _matching("kind of graph", [kind.title for kind in kinds], graphs)
    kinds = [kind for kind in kinds if kind.title in titles]
    labels = _matching("method", [label for kind in kinds for label in kind.methods.index], methods)
    if len(kinds) > MOST_KINDS or len(labels) > MOST_METHODS:
        raise InputError(
            f"A report holds up to {MOST_KINDS} kinds of graph and {MOST_METHODS} methods, not {len(kinds):,} and "
            f"{len(labels):,}. Of a sweep, choose some with `gpufair report --graph` or `--method`."
        )
    narrowed = (
        replace(
            kind,
            methods=kind.methods[kind.methods.index.isin(labels)],
            jobs=kind.jobs[kind.jobs["method"].isin(labels)],
        )
        for kind in kinds
    )
    return [kind for kind in narrowed if len(kind.methods)]
