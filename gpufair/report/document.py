"""A report on a sweep or an evaluation, to look into from Python or to write out."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gpufair.analysis import Analysis, Criteria, Kind, KindAnalysis, diff_kinds, kinds_of_scores
from gpufair.analysis.kinds import select
from gpufair.analysis.pairs import compare_pairs
from gpufair.analysis.text import study_tables
from gpufair.analysis.text.kind_answer import kind_answer
from gpufair.analysis.text.kind_tables import KIND_TABLES
from gpufair.analysis.text.overall_answer import answer, answer_on
from gpufair.analysis.text.picks import NEEDED_TO_RANK
from gpufair.analysis.text.plain import plain_findings
from gpufair.analysis.text.table import Table
from gpufair.analysis.text.terminal import summarise
from gpufair.api import Scores
from gpufair.core import InputError, unknown_name
from gpufair.report.content.figures import KIND_FIGURES
from gpufair.report.content.trends import trend_figure
from gpufair.report.folders import kinds_of_folder
from gpufair.report.output.exports import FIGURE_FORMATS, write_files_of
from gpufair.report.output.latex import as_latex
from gpufair.report.output.page import render_for_notebook

if TYPE_CHECKING:
    import altair

Source = str | os.PathLike[str] | Scores


class Report:
    """Which method to use on each kind of graph, and whom it fails.

    Printing it gives a table of the methods and the answer, and a notebook shows both as HTML.

    Parameters
    ----------
    source
        The folder of a sweep or of `gpufair evaluate`, or the result of `evaluate` or `compare`. In the result of
        `evaluate`, partitions that share a name are runs of one method.
    rank_by
        Who counts when methods are ranked: "nodes", all alike; "communities", each once however small; or "groups",
        the protected group that is served worst.
    quality
        The score that stands beside RMS IB in the answer, and against it on the front.
    graphs, methods
        Keep only those whose names match one of these patterns, such as `"abcd*"`.

    Attributes
    ----------
    warnings
        What could not be read. The page shows these too.

    Notes
    -----
    The recommended method has the lowest ranking score, by default `ib_rms`, of those that fit the true communities.
    The unit of the statistics is the seed on one graph, the graph where a kind has several, and the kind in the answer
    over all kinds. With a labelled sample, the error of its nodes is added to that of the seeds.

    Examples
    --------
    >>> report = gpufair.Report(gpufair.compare("karate", ["leiden", "rb", "cnm", "single"], seeds=5))
    >>> report.best()
    'cnm'
    >>> report.table("answer")["verdict"].tolist()[2:]
    ['same as leiden', 'does not fit: baseline']
    """

    def __init__(
        self,
        source: Source,
        *,
        rank_by: str = "nodes",
        quality: str = "ami",
        graphs: str | Sequence[str] = (),
        methods: str | Sequence[str] = (),
    ) -> None:
        self._folder = None if isinstance(source, Scores) else Path(source).expanduser()
        criteria = Criteria(rank_by, quality)
        self._analysis = Analysis.of(lambda: select(_kinds(source), graphs, methods), criteria)
        if self._analysis.criteria != criteria:
            raise InputError(f"These results cannot be ranked by {rank_by}. That takes {NEEDED_TO_RANK[rank_by]}.")
        self.warnings = self._analysis.warnings

    @property
    def analysis(self) -> Analysis:
        """What the report shows. It is for gpufair's own use, and `findings` has the same as plain values."""
        return self._analysis

    @property
    def graphs(self) -> list[str]:
        """The kinds of graph. Where there is only one, the calls below need no `graph`.

        A graph with several truths is a kind for each. `best`, `answer` and the table `levels` also take its own name.
        """
        return list(self._analysis.kinds)

    def best(self, graph: str | None = None) -> str | None:
        """Return the method to use on a kind of graph or, with none named, over all. None if no method fits."""
        if graph in self._analysis.levels:
            return next(one.recommended for one in self._analysis.findings.levels if one.graph == graph)
        return self._analysis.recommended if graph is None else self._kind(graph).recommended

    def answer(self, graph: str | None = None) -> str:
        """Return the answer in plain sentences, for a kind of graph or, with none named, over all."""
        if graph in self._analysis.levels:
            return str(answer_on(self._analysis.findings, graph))
        return str(answer(self._analysis.findings) if graph is None else kind_answer(self._kind(graph).findings))

    def findings(self) -> dict[str, Any]:
        """Return all that the answers rest on, and their sentences, as the plain values of JSON."""
        return plain_findings(self._analysis)

    def table(self, name: str, graph: str | None = None) -> pd.DataFrame:
        """Return one of the tables, such as `overall`, `tuned`, `answer`, `scores` or `worst_nodes`."""
        return self._table(name, graph).data.reset_index(drop=True)

    def latex(self, name: str, graph: str | None = None) -> str:
        """Return one of the tables as LaTeX, for the booktabs package."""
        return as_latex(self._table(name, graph))

    def compare(self, score: str, graph: str | None = None) -> pd.DataFrame:
        """Return every ordered pair of methods, with its difference in any score, an interval and a verdict."""
        kind = self._kind(graph)
        if score not in kind.estimates.scores:
            raise unknown_name("score", score, kind.estimates.scores)
        return compare_pairs(kind, score)

    def chart(self, name: str, graph: str | None = None, **choices: str) -> "altair.TopLevelMixin":
        """Return a figure as an Altair chart, which shows in a notebook. `choices` are the page's menus."""
        import altair

        if name == "trend":
            figure = trend_figure(self._analysis)
        elif name in KIND_FIGURES:
            figure = KIND_FIGURES[name](self._kind(graph))
        else:
            raise unknown_name("chart", name, [*KIND_FIGURES, "trend"])
        if figure is None:
            raise InputError(f"The chart {name} has nothing to show for these results.")
        spec = figure.whole_spec(**choices)
        # Altair would take seconds to check each row of the data against its schema.
        rows = spec.pop("datasets")
        chart: altair.TopLevelMixin = altair.Chart.from_dict(spec).properties(datasets=rows)
        return chart

    def write(
        self, out: str | os.PathLike[str] | None = None, *, figures: str = "none", overwrite: bool = False
    ) -> Path:
        """Write `report.html` and `tables/` in `out`, or in the folder that was read. Return the page's path.

        With `figures` as `svg` or `pdf`, each chart is also saved in `figures/`. Files that no report wrote are
        replaced only with `overwrite`.
        """
        if figures not in FIGURE_FORMATS:
            raise unknown_name("format of figures", figures, FIGURE_FORMATS)
        folder = self._folder if out is None else Path(out).expanduser()
        if folder is None:
            raise InputError("Name the folder to write the report in.")
        first = self._kind(self.graphs[0])
        name = self._folder.resolve().name if self._folder else first.kind.title_without_level
        return write_files_of(self._analysis, folder, name=name, figures=figures, overwrite=overwrite)

    def as_text(self, *, everything: bool = False) -> str:
        """Return what printing it gives or, with `everything`, each kind's tables and answer too."""
        return summarise(self._analysis, everything=everything)

    def __repr__(self) -> str:
        return self.as_text()

    def _repr_html_(self) -> str:
        return render_for_notebook(self._analysis)

    def _kind(self, graph: str | None) -> KindAnalysis:
        if graph is None and len(self.graphs) > 1:
            raise InputError(f"Name a kind of graph. Choose from: {', '.join(self.graphs)}.")
        if graph is not None and graph not in self._analysis.kinds:
            raise unknown_name("kind of graph", graph, self.graphs)
        return self._analysis.kinds[graph or self.graphs[0]]

    def _graph_with_levels(self, graph: str | None) -> str:
        names = list(self._analysis.levels)
        if not names:
            raise InputError("The table levels needs a graph with several truths.")
        if graph is None and len(names) > 1:
            raise InputError(f"Name a graph with levels. Choose from: {', '.join(names)}.")
        if graph is not None and graph not in names:
            raise unknown_name("graph with levels", graph, names)
        return graph or names[0]

    def _table(self, name: str, graph: str | None) -> Table:
        if name == "overall":
            return study_tables.overall(self._analysis)
        if name == "levels":
            return study_tables.levels(self._analysis, self._graph_with_levels(graph))
        if name == "tuned":
            table = study_tables.tuned([self._kind(graph)] if graph else list(self._analysis.kinds.values()))
            if table is None:
                raise InputError(
                    "The tuned table chooses each method's setting on some graphs and scores it on others, so it needs "
                    "results on at least two graphs with a truth. Run a sweep with more `instances` or more files."
                )
            return table
        if name not in KIND_TABLES:
            raise unknown_name("table", name, ["overall", "levels", "tuned", *KIND_TABLES])
        table = KIND_TABLES[name](self._kind(graph))
        if table is None:
            raise InputError(f"The table {name} has nothing to show for these results.")
        return table


def _kinds(source: Source) -> list[Kind]:
    return kinds_of_scores(source) if isinstance(source, Scores) else kinds_of_folder(source)


def write_report(
    source: Source,
    out: str | os.PathLike[str] | None = None,
    *,
    rank_by: str = "nodes",
    quality: str = "ami",
    graphs: str | Sequence[str] = (),
    methods: str | Sequence[str] = (),
    figures: str = "none",
    overwrite: bool = False,
) -> Path:
    """Write the report on a folder or on the result of `evaluate`, and return the page's path.

    The options are those of `Report` and `Report.write`.

    Examples
    --------
    >>> gpufair.write_report(gpufair.compare("karate", ["leiden", "cnm"], seeds=3), "karate").name
    'report.html'
    """
    report = Report(source, rank_by=rank_by, quality=quality, graphs=graphs, methods=methods)
    return report.write(out, figures=figures, overwrite=overwrite)


def diff(before: Source, after: Source, *, tolerance: float = 0.01, score: str | None = None) -> pd.DataFrame:
    """Return a row per kind of graph and method, which says whether the method has become worse.

    Parameters
    ----------
    before, after
        Anything that `Report` takes.
    tolerance
        How much worse a score may become.
    score
        The score to compare. By default it is `ib_rms`, or `modularity` where there is no truth.

    Returns
    -------
    pandas.DataFrame
        `graph`, `method`, `verdict`, `score`, its means `before` and `after`, the `change` with its 95% interval, and
        `n_runs`, the pairs of runs behind these. The verdict `worse` means beyond both chance and the tolerance, and
        `failing` that a greater share of the method's jobs failed or timed out.

    Examples
    --------
    >>> before = gpufair.compare("karate", {"mine": "cnm"})
    >>> after = gpufair.compare("karate", {"mine": "singletons"})
    >>> gpufair.diff(before, after)["verdict"].tolist()
    ['worse']
    """
    return diff_kinds(_kinds(before), _kinds(after), tolerance, score)
