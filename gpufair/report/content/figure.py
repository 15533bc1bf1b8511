"""A chart with its data, its caption and its menus."""

import json
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from gpufair.core import unknown_name
from gpufair.metrics import Score
from gpufair.report.charts.style import CONFIG, ChartSpec, filled

_CAPTION_WIDTH = 120


@dataclass(frozen=True, eq=False)
class Figure:
    """A Vega-Lite chart of `data`, with a menu for each of `choices`, whose first value is the default.

    Attributes
    ----------
    graph
        The kind of graph that it is about, or "" if it spans them.
    draw
        Returns a specification with no data in it. It takes `narrow`, for a phone, and a keyword for each of `shapes`.
    shapes
        The choices that change the chart's shape, each with a function that reduces a choice to its shape. The page
        holds a specification for every shape, and puts the choices themselves in its slots.
    """

    name: str
    graph: str
    title: str
    caption: str
    data: pd.DataFrame
    scores: Mapping[str, Score]
    draw: Callable[..., ChartSpec]
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    shapes: Mapping[str, Callable[[str], Any]] = field(default_factory=dict)

    @property
    def heading(self) -> ChartSpec:
        """The title that the chart needs away from the page."""
        text = f"{self.graph}: {self.title}" if self.graph else self.title
        return {"text": text, "subtitle": textwrap.wrap(self.caption, _CAPTION_WIDTH)}

    def whole_spec(self, **chosen: str) -> ChartSpec:
        """Return a specification that stands alone, with its title and its data."""
        for name, value in chosen.items():
            if name not in self.choices:
                raise unknown_name(f"choice for the {self.name} chart", name, self.choices)
            if value not in self.choices[name]:
                raise unknown_name(name, value, self.choices[name])
        chosen = {name: values[0] for name, values in self.choices.items()} | chosen
        template = self.draw(narrow=False, **{name: shape(chosen[name]) for name, shape in self.shapes.items()})
        spec = filled(template, chosen, self.scores)
        data = self.data
        # A chart that begins by picking one score or method is drawn sooner without the other rows.
        match spec.get("transform"):
            case [{"filter": {"field": column, "equal": value}}, *_]:
                data = data[data[column] == value]
        rows = json.loads(data.to_json(orient="records", double_precision=15))
        return {**spec, "title": self.heading, "config": CONFIG, "data": {"name": "rows"}, "datasets": {"rows": rows}}
