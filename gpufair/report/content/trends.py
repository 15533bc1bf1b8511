"""The figure that spans the kinds of graph: each score against each swept parameter."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from gpufair.analysis import Analysis, KindAnalysis
from gpufair.analysis.findings import Standing
from gpufair.analysis.text.kind_tables import means
from gpufair.analysis.text.names import explain_marks
from gpufair.core.wording import spell, varying
from gpufair.methods.naming import marks
from gpufair.report.charts import score_charts
from gpufair.report.charts.style import ChartSpec
from gpufair.report.content.figure import Figure

# An axis is logarithmic once its values span this factor.
_LOG_SPAN = 50


class _Point(NamedTuple):
    """One point of the figure: a method at one value of a parameter, with its line and its panel."""

    parameter: str
    value: Any
    panel: str
    line: str
    standing: Standing


def trend_figure(analysis: Analysis) -> Figure | None:
    kinds = list(analysis.kinds.values())
    points = [*_along_graphs(kinds), *(point for kind in kinds for point in _along_methods(kind))]
    points = [point for point in points if point.standing.n_ok]
    defined = {score for point in points for score in point.standing.scores}
    listed = (score for kind in kinds for score in (analysis.criteria.ranked_by, kind.quality, *kind.estimates.scores))
    scores = [score for score in dict.fromkeys(listed) if score in defined]
    if not scores:
        return None
    ranks = {standing.method: rank for rank, standing in enumerate(analysis.standings)}
    described = {
        "parameter": [point.parameter for point in points],
        "value": [float(point.value) if type(point.value) in (int, float) else math.nan for point in points],
        "setting": [point.value if isinstance(point.value, str) else json.dumps(point.value) for point in points],
        "panel": [point.panel for point in points],
        "line": [point.line for point in points],
        "label": [point.standing.label for point in points],
        "barred": [point.standing.misfit is not None for point in points],
        "rank": [ranks[point.standing.method] for point in points],
    }
    data = pd.DataFrame(described)
    data["place_of_panel"] = pd.factorize(data["panel"])[0]
    data["place_on_axis"] = data.groupby(["value", "setting"], dropna=False).ngroup()
    shapes: dict[Any, dict[str, Any]] = {
        parameter: {
            "lines": list(rows.sort_values("rank", kind="stable")["line"].unique()),
            "n_lines": int(rows.groupby("panel")["line"].nunique().max()),
            "scale": _scale_type(rows["value"]),
        }
        for parameter, rows in data.groupby("parameter", sort=False)
    }

    def draw(parameter: str, narrow: bool) -> ChartSpec:
        return score_charts.trend(parameter, **shapes[parameter], narrow=narrow)

    caption = ["Means with 95% intervals. Along a line nothing else changes.", *explain_marks("".join(data["label"]))]
    return Figure(
        name="trend",
        graph="",
        title="A score against a parameter",
        caption=" ".join(caption),
        data=data.join(means([point.standing for point in points], scores)),
        scores=analysis.scores,
        draw=draw,
        choices={"parameter": list(shapes), "score": scores},
        shapes={"parameter": str},
    )


def _scale_type(values: "pd.Series[float]") -> str:
    if values.isna().any():
        return "point"
    return "log" if 0 < _LOG_SPAN * values.min() <= values.max() else "linear"


def _along_graphs(analyses: Sequence[KindAnalysis]) -> Iterator[_Point]:
    for analysis in analyses:
        kind = analysis.kind
        swept = varying([other.kind.parameters for other in analyses if other.kind.name == kind.name])
        for name in swept:
            panel = f"{kind.name} {spell(kind.parameters, set(swept) - {name})}".strip()
            panel += kind.title.removeprefix(kind.title_without_level)
            for standing in analysis.standings:
                yield _Point(f"graph {name}", kind.parameters.get(name), panel, standing.setting.marked(), standing)


def _along_methods(analysis: KindAnalysis) -> Iterator[_Point]:
    by_method: dict[tuple[str, str], list[Standing]] = {}
    for standing in analysis.standings:
        by_method.setdefault((standing.setting.name, standing.setting.engine), []).append(standing)
    for (method, engine), standings in by_method.items():
        has_several_engines = sum(other == method for other, _ in by_method) > 1
        stem = f"{method} ({engine})" if has_several_engines else method
        swept = varying([standing.setting.parameters for standing in standings])
        for name in swept:
            for standing in standings:
                setting = standing.setting
                line = f"{stem} {spell(setting.parameters, set(swept) - {name})}".strip()
                line += marks(lacks_inputs=bool(setting.unused), saw_groups=setting.saw_groups)
                unset = "true k" if name in ("k", "kmax") and setting.given_true_k else "default"
                yield _Point(f"method {name}", setting.parameters.get(name, unset), analysis.kind.title, line, standing)
