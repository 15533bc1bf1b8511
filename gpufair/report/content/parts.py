"""What a report is made of: sections of sentences, figures and tables."""

import math
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from gpufair.core import unknown_name
from gpufair.report.charts.style import ChartSpec, filled
from gpufair.report.names import number, title

MARKS = (
    "*\u00a0Handed the true number of communities. †\u00a0Never recommended, and drawn pale. "
    "‡\u00a0Run without the graph's weights or direction. §\u00a0Saw the protected groups."
)
_CAPTION_WIDTH = 120


@dataclass(frozen=True)
class Answer:
    """A verdict, and what there is to say of it under a few headings."""

    verdict: str
    points: Mapping[str, str]

    @classmethod
    def of(cls, verdict: str, sentences: Mapping[str, Iterable[str]]) -> "Answer":
        return cls(verdict, {heading: text for heading, said in sentences.items() if (text := " ".join(said))})

    def as_lines(self, known: str = "") -> str:
        """Return text for a terminal, without an explanation that the reader has had."""
        lines = (
            textwrap.fill(
                f"{heading}: {text.replace(known, '')}",
                80,
                initial_indent="  ",
                subsequent_indent="    ",
                break_on_hyphens=False,
            )
            for heading, text in self.points.items()
        )
        return "\n".join([self.verdict, *lines])

    def __str__(self) -> str:
        return " ".join([self.verdict, *self.points.values()])


@dataclass(frozen=True, eq=False)
class Figure:
    """A Vega-Lite chart of `data`, with a menu for each of `choices`, whose first value is the default.

    `draw` returns a specification with no data in it. It takes `narrow`, for a phone, and as keywords the choices that
    change the chart's shape, each as the function in `shapes` boils it down. The page holds a specification for every
    shape, and puts the choices themselves in its slots.
    """

    name: str
    title: str
    caption: str
    data: pd.DataFrame
    draw: Callable[..., ChartSpec]
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    shapes: Mapping[str, Callable[[str], Any]] = field(default_factory=dict)

    def spec(self, **chosen: str) -> ChartSpec:
        for name, value in chosen.items():
            if name not in self.choices:
                raise unknown_name(f"choice for the {self.name} chart", name, self.choices)
            if value not in self.choices[name]:
                raise unknown_name(name, value, self.choices[name])
        chosen = {name: values[0] for name, values in self.choices.items()} | chosen
        template = self.draw(narrow=False, **{name: shape(chosen[name]) for name, shape in self.shapes.items()})
        spec: ChartSpec = filled(template, chosen)
        return spec

    def heading(self, graph: str) -> ChartSpec:
        """Return the title that a chart needs away from the page."""
        text = f"{graph}: {self.title}" if graph else self.title
        return {"text": text, "subtitle": textwrap.wrap(self.caption, _CAPTION_WIDTH)}


@dataclass(frozen=True)
class Entry:
    """`value` is what a number sorts by, and None for text. `interval` is empty if there is none."""

    text: str
    value: float | None = None
    interval: str = ""
    is_strong: bool = False


@dataclass(frozen=True, eq=False)
class Listing:
    """Rows for the page, for CSV and for LaTeX. `X_low` and `X_high` are shown as the interval of the column `X`.

    With `methods`, the page shows the rows of one of them at a time. A table that is not `on_page` is only a CSV file,
    as are its `hidden` columns.
    The columns in `marks` are headed as they are named, and each cell has a mark to follow it and may be in bold.
    """

    name: str
    title: str
    caption: str
    data: pd.DataFrame
    methods: Sequence[str] = ()
    on_page: bool = True
    hidden: Sequence[str] = ()
    marks: Mapping[str, Sequence[tuple[str, bool]]] = field(default_factory=dict)

    @cached_property
    def columns(self) -> list[str]:
        return [
            name
            for name in self.data.columns.drop(list(self.hidden))
            if name in self.marks or not name.endswith(("_low", "_high"))
        ]

    @property
    def headings(self) -> list[tuple[str, bool]]:
        """Each column's title, and whether it holds numbers."""
        return [
            (name if name in self.marks else title(name), self.data[name].dtype.kind in "iuf") for name in self.columns
        ]

    def rows(self) -> Iterator[list[Entry]]:
        columns = self.columns
        for index, row in enumerate(self.data.to_dict("records")):
            cells = {name: _cell(row, name) for name in columns}
            for name, marks in self.marks.items():
                cells[name] = replace(cells[name], text=cells[name].text + marks[index][0], is_strong=marks[index][1])
            yield list(cells.values())


@dataclass(frozen=True)
class Section:
    """`name` is its address in the page. `summary` stands beside the title while the section is folded away."""

    name: str
    title: str
    summary: str
    parts: Sequence[str | Answer | Figure | Listing]
    is_open: bool = False


def with_intervals(scores: Iterable[str]) -> list[str]:
    return [score + end for score in scores for end in ("", "_low", "_high")]


def _cell(row: Mapping[Any, Any], column: str) -> Entry:
    value = row[column]
    if isinstance(value, str):
        return Entry(title(value) if column == "score" else value)
    if isinstance(value, int):
        return Entry(f"{value:,}", value)
    low, high = row.get(f"{column}_low", math.nan), row.get(f"{column}_high", math.nan)
    ends = number(low, column), number(high, column)
    # Runs that agree say nothing of how far another could fall.
    return Entry(number(value, column), value, "" if ends[0] == ends[1] else " to ".join(ends))
