"""The section that spans the kinds of graph: each score against each swept parameter."""

import json
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import pandas as pd

from gpufair.api.summary import mark
from gpufair.core.wording import listing, spell, varying
from gpufair.report.analysis.findings import Findings
from gpufair.report.charts import score_charts
from gpufair.report.charts.style import ChartSpec
from gpufair.report.content.parts import MARKS, Figure, Section, with_intervals


def trends(findings: Sequence[Findings]) -> Section | None:
    frames = [*_graph_axes(findings), *(frame for found in findings for frame in _method_axes(found))]
    if not frames:
        return None
    data = pd.concat(frames, ignore_index=True)
    known = dict.fromkeys(score for found in findings for score in ("ib_rms", found.quality, *found.scores))
    if not (scores := [score for score in known if score in data and data[score].notna().any()]):
        return None
    columns = ["parameter", "value", "panel", "line", "label", "barred", "rank"]
    data = data[columns + with_intervals(scores)]
    data["setting"] = [value if isinstance(value, str) else json.dumps(value) for value in data["value"]]
    data["value"] = [float(value) if type(value) in (int, float) else float("nan") for value in data["value"]]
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

    caption = f"Means with 95% intervals. Along a line nothing else changes. {MARKS}"
    choices = {"parameter": list(shapes), "score": scores}
    figure = Figure("trend", "A score against a parameter", caption, data, draw, choices, {"parameter": str})
    return Section("trends", "Across the sweep", f"Each score against {listing(shapes)}", [figure])


def _scale_type(values: "pd.Series[float]") -> str:
    if values.isna().any():
        return "point"
    return "log" if 0 < 50 * values.min() <= values.max() else "linear"


def _graph_axes(findings: Sequence[Findings]) -> Iterator[pd.DataFrame]:
    for found in findings:
        kind, table = found.kind, found.standings
        swept = varying([other.kind.parameters for other in findings if other.kind.name == kind.name])
        for name in swept:
            panel = f"{kind.name} {spell(kind.parameters, set(swept) - {name})}".strip()
            values = pd.Series([kind.parameters.get(name)] * len(table), table.index, object)
            line = table.index + list(
                map(mark, table["given_true_k"], table["unused"], repeat(""), table["saw_groups"])
            )
            yield table.assign(parameter=f"graph {name}", value=values, panel=panel, line=line)


def _method_axes(found: Findings) -> Iterator[pd.DataFrame]:
    table = found.standings
    for (method, engine), rows in table.groupby(["name", "engine"]):
        choices = [json.loads(text) for text in rows["parameters"]]
        has_engines = table["engine"][table["name"] == method].nunique() > 1
        for name in (swept := varying(choices)):
            stem = f"{method}{f' ({engine})' * has_engines}"
            lines = [f"{stem} {spell(parameters, set(swept) - {name})}".strip() for parameters in choices]
            lines = [line + mark(False, rows["unused"].iloc[0], "", rows["saw_groups"].iloc[0]) for line in lines]
            unset = ["true k" if name in ("k", "kmax") and given else "default" for given in rows["given_true_k"]]
            values = pd.Series(
                [own.get(name, word) for own, word in zip(choices, unset, strict=True)], rows.index, object
            )
            yield rows.assign(parameter=f"method {name}", value=values, panel=found.kind.title, line=lines)
