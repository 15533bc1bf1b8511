"""The HTML page, which holds its own styles, scripts and data."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import jinja2
import pandas as pd

from gpufair.core import __version__
from gpufair.metrics.group import COMMUNITY_SCORES
from gpufair.report.analysis import standings
from gpufair.report.charts.style import CONFIG, NARROW_CONFIG, slot_parts
from gpufair.report.content.parts import Answer, Figure, Listing, Section
from gpufair.report.names import known_scores, title
from gpufair.report.output.drawing import vega_script


@dataclass(frozen=True)
class Chapter:
    """The sections about one kind of graph, or about the whole sweep. `slug` begins the names of its files."""

    title: str
    slug: str
    facts: Sequence[str]
    sections: Sequence[Section]

    @property
    def answer(self) -> Answer:
        return next(part for part in self.sections[0].parts if isinstance(part, Answer))

    @property
    def figures(self) -> dict[str, Figure]:
        return {part.name: part for section in self.sections for part in section.parts if isinstance(part, Figure)}

    @property
    def tables(self) -> dict[str, Listing]:
        return {part.name: part for section in self.sections for part in section.parts if isinstance(part, Listing)}


class _Payload:
    """The specifications and data of all figures, each kept once however many figures share it."""

    def __init__(self) -> None:
        self.specs: dict[str, int] = {}
        self.frames: dict[str, int] = {}

    def add(self, figure: Figure, graph: str) -> dict[str, Any]:
        """Return a figure's data by number, and its specifications: by each choice's shape, then wide and narrow."""
        shapes = {name: list(map(shape, figure.choices[name])) for name, shape in figure.shapes.items()}
        distinct = {name: list(dict.fromkeys(own)) for name, own in shapes.items()} | {"narrow": [False, True]}
        drawn = (figure.draw(**dict(zip(distinct, shape, strict=True))) for shape in product(*distinct.values()))
        columns = _compact({name: _column(column) for name, column in figure.data.items()})
        return {
            "shapes": [[name, list(map(distinct[name].index, own))] for name, own in shapes.items()],
            "specs": [self.specs.setdefault(_compact(spec), len(self.specs)) for spec in drawn],
            "frame": self.frames.setdefault(columns, len(self.frames)),
            "heading": figure.heading(graph),
        }

    def as_json(self) -> str:
        shared = {
            "configs": [CONFIG, NARROW_CONFIG],
            "scores": [slot_parts(score) for score in (*known_scores(), *COMMUNITY_SCORES)],
        }
        text = f'{_compact(shared)[:-1]},"specs":[{",".join(self.specs)}],"frames":[{",".join(self.frames)}]}}'
        # With no "<" in it, nothing in a name can end the script element.
        return text.replace("<", r"\u003c")


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _column(column: "pd.Series[Any]") -> dict[str, Any]:
    if column.dtype.kind == "f":
        return {"values": [None if value != value else float(f"{value:.5g}") for value in column.tolist()]}
    codes, distinct = pd.factorize(column)
    return {"values": codes.tolist(), "names": distinct.tolist()}


def render_page(
    chapters: Sequence[Chapter], overall: Chapter, sweep: Chapter, *, name: str, tally: str, warnings: Sequence[str]
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gpufair.report.output", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests |= {
        "figure": lambda part: isinstance(part, Figure),
        "answer": lambda part: isinstance(part, Answer),
    }
    environment.filters["score_title"] = title
    return environment.get_template("page.html").render(
        chapters=chapters,
        overall=overall,
        sweep=sweep,
        name=name,
        tally=tally,
        warnings=warnings,
        payload=_Payload(),
        vega=vega_script(),
        version=__version__,
        limits=standings,
    )
