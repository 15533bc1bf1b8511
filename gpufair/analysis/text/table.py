"""A table as a plain value, which the terminal, the page, CSV and LaTeX all show."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from gpufair.analysis.text.names import duration, number, signed
from gpufair.metrics import Score

_TITLES = {
    "ib": "IB",
    "phi": "Φ",
    "f1": "F1",
    "fccn": "FCCN",
    "fcce": "FCCE",
    "r2": "R²",
    "rho": "Spearman's ρ",
    "rank_eta2": "rank η²",
    "behind": "behind by",
    "more_units": "more to settle it",
    "p_value": "p",
    "chance": "by chance",
    "fits": "kinds it fits",
    "seconds": "time per run",
    "of_graph": "graph",
}
_ENDS = ("_low", "_high")


def column_title(column: str, scores: Mapping[str, Score]) -> str:
    return scores[column].title if column in scores else _TITLES.get(column, column.replace("_", " "))


def with_intervals(scores: Iterable[str]) -> list[str]:
    return [score + end for score in scores for end in ("", *_ENDS)]


@dataclass(frozen=True)
class Cell:
    """`value` is what a number sorts by, and None for text. `interval` is empty if there is none."""

    text: str
    value: float | None = None
    interval: str = ""
    is_best: bool = False


@dataclass(frozen=True, eq=False)
class Table:
    """Rows with a title and a caption.

    The columns `X_low` and `X_high` are shown as the interval of the column `X`, and `X_se` as its standard error.

    Attributes
    ----------
    scores
        The records from which the scores among the columns take their titles and formats.
    hidden
        Columns that only the CSV file has.
    headings
        The headings of the columns that are not to be titled by their names.
    marks, best
        By column, the marks that follow its cells, and the rows whose cells stand out.
    """

    name: str
    title: str
    caption: str
    data: pd.DataFrame
    scores: Mapping[str, Score]
    hidden: Sequence[str] = ()
    headings: Mapping[str, str] = field(default_factory=dict)
    marks: Mapping[str, Sequence[str]] = field(default_factory=dict)
    best: Mapping[str, Sequence[bool]] = field(default_factory=dict)

    @cached_property
    def columns(self) -> list[str]:
        """The columns that are shown."""
        shown = [name for name in self.data.columns if name not in self.hidden]
        attached = {name + end for name in self.data.columns for end in (*_ENDS, "_se")}
        return [name for name in shown if name in self.headings or name not in attached]

    def heading(self, column: str) -> str:
        return self.headings.get(column) or column_title(column, self.scores)

    def is_numeric(self, column: str) -> bool:
        return self.data[column].dtype.kind in "iuf"

    def rows(self) -> Iterator[list[Cell]]:
        for index, row in enumerate(self.data.to_dict("records")):
            yield [self._cell(index, row, column) for column in self.columns]

    def _cell(self, index: int, row: Mapping[Any, Any], column: str) -> Cell:
        value = row[column]
        mark = self.marks[column][index] if column in self.marks else ""
        is_best = column in self.best and self.best[column][index]
        if isinstance(value, str):
            return Cell((column_title(value, self.scores) if column == "score" and value else value) + mark)
        if isinstance(value, int):
            return Cell(f"{value:,}", value)
        low = self._spelt(row.get(f"{column}_low", math.nan), column)
        high = self._spelt(row.get(f"{column}_high", math.nan), column)
        # Runs that agree say nothing of how far another could fall.
        interval = "" if low == high else f"{low} to {high}"
        if not math.isnan(error := row.get(f"{column}_se", math.nan)):
            interval = f"± {number(error)}"
        return Cell(self._spelt(value, column) + mark, value, interval, is_best)

    def _spelt(self, value: float, column: str) -> str:
        family = self.scores[column].family if column in self.scores and column not in self.headings else ""
        if math.isnan(value):
            return "–"
        if column == "seconds":
            return duration(value)
        if column == "more_units":
            return "too many" if math.isinf(value) else f"{value:,.0f}"
        if family == "count":
            return f"{value:,.1f}".removesuffix(".0")
        return signed(value) if family == "group" or column == "phi" else number(value)
