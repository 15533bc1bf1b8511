"""A report's figures and tables as files of their own."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd
import vl_convert

from gpufair.report.charts.style import CONFIG, ChartSpec
from gpufair.report.content.parts import Figure
from gpufair.report.output.drawing import draw_svgs
from gpufair.report.output.files import Content
from gpufair.report.output.latex import as_latex
from gpufair.report.output.page import Chapter


def whole_spec(figure: Figure, graph: str, /, **choices: str) -> ChartSpec:
    spec, data = figure.spec(**choices), figure.data
    # A chart that begins by picking one score or method is drawn sooner without the other rows.
    match spec.get("transform"):
        case [{"filter": {"field": column, "equal": value}}, *_]:
            data = data[data[column] == value]
    rows = json.loads(data.to_json(orient="records", double_precision=15))
    return {
        **spec,
        "title": figure.heading(graph),
        "config": CONFIG,
        "data": {"name": "rows"},
        "datasets": {"rows": rows},
    }


def table_files(chapters: Sequence[Chapter]) -> Iterator[tuple[str, Content]]:
    def all_rows(name: str) -> pd.DataFrame:
        frames = {chapter.title: chapter.tables[name].data for chapter in chapters if name in chapter.tables}
        return pd.concat(frames, names=["graph"]).reset_index(level=0)

    for chapter in chapters:
        for name, table in chapter.tables.items():
            yield f"tables/{name}.csv", partial(all_rows, name)
            if table.on_page:
                yield f"tables/{chapter.slug}-{name}.tex", partial(as_latex, table)


def figure_files(chapters: Sequence[Chapter], suffix: str) -> dict[str, Content]:
    specs = {
        # A spoken description of every mark doubles a file's size, and a paper has no use for it.
        f"{chapter.slug}-{name}": whole_spec(figure, chapter.title) | {"config": {**CONFIG, "aria": False}}
        for chapter in chapters
        for name, figure in chapter.figures.items()
    }
    # Other processes draw, so this one can go on to the page and the tables.
    waiter = ThreadPoolExecutor(1)
    svgs = waiter.submit(draw_svgs, list(specs.values())).result
    waiter.shutdown(wait=False)

    def picture(index: int) -> str | bytes:
        return vl_convert.svg_to_pdf(svgs()[index]) if suffix == "pdf" else svgs()[index]

    return {f"figures/{name}.{suffix}": partial(picture, index) for index, name in enumerate(specs)}
