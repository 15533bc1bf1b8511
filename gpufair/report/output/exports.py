"""The files of a report: its page, its tables and, on request, its figures."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from gpufair.analysis import Analysis
from gpufair.analysis.text import study_tables
from gpufair.analysis.text.table import Table
from gpufair.core import InputError
from gpufair.report.content.figure import Figure
from gpufair.report.content.figures import KIND_FIGURES
from gpufair.report.content.sections import ByMethod, Chapter, Section, chapter_of, closing_sections, overall_section
from gpufair.report.output.files import Content, write_files
from gpufair.report.output.latex import as_latex
from gpufair.report.output.page import render_page
from gpufair.report.output.vega import draw

FIGURE_FORMATS = ("svg", "pdf", "none")
MOST_KINDS = 100
MOST_METHODS = 200


def write_files_of(
    analysis: Analysis, folder: Path, *, name: str, figures: str = "none", overwrite: bool = False
) -> Path:
    """Write the report on an analysis, and return its page's path. The page is titled by `name`."""
    kinds = list(analysis.kinds.values())
    n_methods = len({method for kind in kinds for method in kind.estimates.methods})
    if len(kinds) > MOST_KINDS or n_methods > MOST_METHODS:
        raise InputError(
            f"A page holds up to {MOST_KINDS} kinds of graph and {MOST_METHODS} methods, not {len(kinds):,} and "
            f"{n_methods:,}. Choose some with `gpufair report --graph` or `--method`."
        )
    chapters = [chapter_of(analysis, kind, number) for number, kind in enumerate(kinds, 1)]
    overall = study_tables.overall(analysis)
    opening = [overall_section(analysis)] if len(kinds) > 1 else []
    closing = closing_sections(analysis)
    files: dict[str, Content] = {"report.html": partial(render_page, analysis, opening, chapters, closing, name)}
    for table in [overall, *_tables_on_page(closing)]:
        files[f"tables/{table.name}.csv"] = table.data.copy
        files[f"tables/{table.name}.tex"] = partial(as_latex, table)
    if levels := {graph: study_tables.levels(analysis, graph) for graph in analysis.levels}:
        files["tables/levels.csv"] = partial(_stacked, {graph: table.data for graph, table in levels.items()})
    for table in _tables_on_page(opening):
        files[f"tables/{table.name}.tex"] = partial(as_latex, table)
    for chapter in chapters:
        files |= {f"tables/{name}.csv": partial(_rows_of_all_kinds, chapters, name) for name in chapter.tables}
        for table in _tables_on_page(chapter.sections):
            files[f"tables/{chapter.slug}-{table.name}.tex"] = partial(as_latex, table)
    if figures != "none":
        charts = [("sweep", part) for section in closing for part in section.parts if isinstance(part, Figure)]
        for kind, chapter in zip(kinds, chapters, strict=True):
            charts += [(chapter.slug, chart) for build in KIND_FIGURES.values() if (chart := build(kind))]
        files |= {f"figures/{slug}-{chart.name}.{figures}": partial(draw, chart, figures) for slug, chart in charts}
    write_files(folder, files, overwrite=overwrite)
    return folder / "report.html"


def _tables_on_page(sections: Sequence[Section]) -> Iterator[Table]:
    for section in sections:
        for part in section.parts:
            if isinstance(part, Table | ByMethod):
                yield part.table if isinstance(part, ByMethod) else part


def _rows_of_all_kinds(chapters: Sequence[Chapter], name: str) -> pd.DataFrame:
    return _stacked({chapter.title: chapter.tables[name].data for chapter in chapters if name in chapter.tables})


def _stacked(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames, names=["graph"]).reset_index(level=0)
