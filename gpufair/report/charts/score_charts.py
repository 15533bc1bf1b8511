"""Charts with a point per method: one score against another, and a score against a swept parameter."""

import json
from collections.abc import Mapping, Sequence

from gpufair.metrics import Score
from gpufair.report.charts.style import (
    FAINT,
    INK,
    ROW_HEIGHT,
    ChartSpec,
    amount,
    by_family,
    by_line,
    calculate,
    in_order,
    layer,
    slot,
    tooltip,
    word,
)

_LABEL_OFFSET = 30
_POINTS = "points"
_SCALE = {"zero": False, "padding": 12, "nice": False}


def _pick(name: str, scores: Sequence[str | ChartSpec]) -> list[ChartSpec]:
    """Return steps that call a score `name`, with its interval, which shrinks to the point if there is none."""
    ends = {f"{name}_{end}": f"datum[datum.{name}_key + '_{end}']" for end in ("low", "high")}
    return [
        {"fold": list(scores), "as": [f"{name}_key", name]},
        {"filter": f"isValid(datum.{name})"},
        *calculate(**{key: f"isValid({end}) ? {end} : datum.{name}" for key, end in ends.items()}),
    ]


def _front(scores: Mapping[str, Score]) -> list[ChartSpec]:
    """Return steps that mark as `is_ringed` the methods that `can_lead`, and that no other betters on both axes.

    The reader picks the axes, so the chart works this out. It sorts the methods from the best x to the worst, and
    rings each whose y is better than that of all before it.
    """
    ways = json.dumps({name: score.better for name, score in scores.items()})
    gain = "{{higher: datum.{0}, lower: -datum.{0}, zero: -abs(datum.{0})}}[datum.{0}_way]"
    order = {
        "sort": [{"field": f"{axis}_gain", "order": "descending"} for axis in "xy"],
        "groupby": ["x_key", "can_lead"],
    }
    return [
        *calculate(x_way=f"{ways}[datum.x_key]", y_way=f"{ways}[datum.y_key]"),
        *calculate(x_gain=gain.format("x"), y_gain=gain.format("y")),
        {"window": [{"op": "max", "field": "y_gain", "as": "record"}], "ignorePeers": True, **order},
        {"window": [{"op": "lag", "field": "record", "as": "earlier"}], **order},
        *calculate(is_new="!isValid(datum.earlier) || datum.y_gain > datum.earlier"),
        *calculate(is_ringed="datum.can_lead && datum.x_way && datum.y_way && datum.is_new"),
    ]


def _hover(field: str) -> tuple[ChartSpec, ChartSpec]:
    """Return a chart's selection, which follows the pointer over `_POINTS`, and an opacity that fades the rest."""
    select = {"type": "point", "fields": [field], "on": "pointerover", "clear": "pointerout"}
    # The selection is declared on the whole chart, with its layer's name. Altair would move it there without that.
    selection = {"params": [{"name": "hover", "select": select, "views": [_POINTS]}]}
    return selection, {"condition": {"param": "hover", "value": 1}, "value": 0.15}


def _height(n_labels: int, least: int) -> int:
    return max(least, ROW_HEIGHT * n_labels + 30)


def _margin_labels(
    x: ChartSpec, looks: ChartSpec, text: str, size: tuple[int, int], only: Sequence[ChartSpec] = ()
) -> ChartSpec:
    """Name points in the right margin, each level with its point unless that would cover another name.

    The names are placed from the bottom up, in the units of the y axis. `only` are steps that pick the points to name.
    """
    width, height = size
    extent = [{"op": "min", "field": "y_low", "as": "bottom"}, {"op": "max", "field": "y_high", "as": "top"}]
    upwards = [{"field": "y"}, {"field": "rank", "order": "descending"}]
    steps = [
        {"joinaggregate": extent},
        *only,
        {"joinaggregate": [{"op": "count", "as": "n_labels"}]},
        {"window": [{"op": "row_number", "as": "place"}], "sort": upwards},
        # `gap` is the height of one name, and `slack` is how far a point lies above the names stacked below it.
        *calculate(
            top="max(datum.top, datum.bottom + 0.01)",
            gap=f"(datum.top - datum.bottom) * {(ROW_HEIGHT - 1) / (height - 20)}",
            slack="datum.y - datum.place * datum.gap",
        ),
        # A name is pushed up by the most slack of any below it, but never so far that the last would leave the axis.
        {"window": [{"op": "max", "field": "slack", "as": "push"}], "sort": [{"field": "place"}]},
        *calculate(level="datum.place * datum.gap + min(datum.push, datum.top - datum.n_labels * datum.gap)"),
    ]
    level = {"y": {"field": "level", "type": "quantitative"}}
    leader = {"x": x, "x2": {"value": width + _LABEL_OFFSET - 20}, "y": {"field": "y", "type": "quantitative"}}
    bold = {"expr": "datum.is_leader ? 'bold' : 'normal'"}
    return {
        # Inside a facet, Vega-Lite fails on a window or an aggregate that has no `groupby`.
        "transform": [{"groupby": [], **step} if {"window", "joinaggregate"} & set(step) else step for step in steps],
        "layer": [
            layer(
                "rule",
                {**leader, "y2": {"field": "level"}, "opacity": looks["opacity"]},
                color=FAINT,
                strokeDash=[1, 2],
                strokeWidth=0.6,
            ),
            layer("point", {**looks, **level, "x": {"value": width + _LABEL_OFFSET - 12}}, size=50),
            layer(
                "text",
                {
                    **level,
                    "x": {"value": width + _LABEL_OFFSET},
                    "text": word(text),
                    "opacity": looks["opacity"],
                    "tooltip": looks["tooltip"],
                },
                align="left",
                color=INK,
                fontWeight=bold,
            ),
        ],
    }


def _path_layers(paths: Sequence[str], place: ChartSpec) -> tuple[ChartSpec, ChartSpec]:
    """Return a line through the methods of each `path`, in order of `alpha`, and the value of alpha beside each."""
    on_path = "isValid(datum.alpha)"
    legend = {"columns": 1, "orient": "bottom", "symbolType": "stroke", "symbolSize": 500}
    # The paths are listed, because Vega gives endless bounds to a legend that the chosen scores leave empty.
    dashes = word("path", title=None, legend=legend, scale={"domain": list(paths)})
    return (
        layer("line", {**place, "order": amount("alpha"), "strokeDash": dashes}, on_path, color=INK, strokeWidth=1),
        layer("text", {**place, "text": amount("alpha")}, on_path, dx=-16, dy=9, fontSize=10, color=INK),
    )


def scatter(
    grid: Sequence[str], scores: Mapping[str, Score], *, families: Sequence[str], paths: Sequence[str], narrow: bool
) -> ChartSpec:
    """Draw the chosen y against the chosen x, naming each method, or against a `grid` of scores.

    `families` has each method's family, and `paths` the names of any lines that join methods.
    """
    is_grid = bool(grid)
    x_axis = amount("x", title=None if is_grid else slot("x", "axis"), scale=_SCALE)
    y_axis = amount("y", title=slot("y", "title" if is_grid else "axis"), scale=_SCALE)
    place = {"x": x_axis, "y": y_axis}
    hover, opacity = _hover("label")
    tips = [
        *tooltip(),
        amount("x", title="value" if is_grid else slot("x", "title"), format=".3f"),
        amount("y", title=slot("y", "title"), format=".3f"),
        amount("ib_mean", title="IB, on average", format=".3f"),
        word("notes"),
    ]
    looks = {**by_family(families), "opacity": opacity, "tooltip": tips}
    bar = {**place, "color": looks["color"], "opacity": opacity}
    line_of_no_lean = layer(
        "rule",
        {"x": {**x_axis, "field": "origin"}},
        color={"expr": f"datum.x_way == 'zero' ? '{FAINT}' : 'transparent'"},
        strokeDash=[3, 3],
    )
    across = layer("rule", {**bar, "x": {**x_axis, "field": "x_low"}, "x2": {"field": "x_high"}}, strokeOpacity=0.35)
    up = layer("rule", {**bar, "y": {**y_axis, "field": "y_low"}, "y2": {"field": "y_high"}}, strokeOpacity=0.35)
    rings = layer(
        "point",
        {**place, "opacity": opacity},
        "datum.is_ringed",
        name="rings",
        filled=False,
        size=180 if is_grid else 330,
        color=INK,
        strokeWidth=1,
    )
    points = layer(
        "point",
        {**place, **looks},
        size=50 if is_grid else 90,
        fillOpacity={"expr": "datum.barred ? 0.3 : 1"},
        stroke=INK,
        strokeWidth=0.4,
        name=_POINTS,
    )
    layers = [line_of_no_lean, across, up, rings, points]
    if paths:
        lines, alphas = _path_layers(paths, place)
        layers = [lines, *layers, alphas]
    steps = [
        *_pick("x", grid or [slot("x")]),
        *_pick("y", [slot("y")]),
        *_front(scores),
        *calculate(origin="datum.x_way == 'zero' ? 0 : datum.x"),
    ]
    if is_grid:
        is_phi = scores[grid[0]].better == "zero"
        return {
            **hover,
            "transform": steps
            + calculate(panel=f"{json.dumps({score: scores[score].title for score in grid})}[datum.x_key]"),
            "facet": word("panel", title=None, sort=[scores[score].title for score in grid]),
            "columns": 1 if narrow else 3,
            "spec": {"width": 250, "height": 170, "layer": layers},
            "resolve": {"scale": {"x": "shared" if is_phi else "independent"}, "axis": {"x": "independent"}},
        }
    size = 170 if narrow else 680, _height(len(families), 280)
    labels = _margin_labels(x_axis, looks, "label", size)
    return {**hover, "transform": steps, "width": size[0], "height": size[1], "layer": [labels, *layers]}


def trend(parameter: str, *, lines: Sequence[str], n_lines: int, scale: str, narrow: bool) -> ChartSpec:
    """Draw the chosen score against a parameter: a line per method, and a panel for whatever else was varied."""
    x = amount("value", title=parameter, scale={"type": scale, "padding": 10, "nice": False})
    if scale == "linear":
        x["scale"]["zero"] = False
    elif scale == "point":
        x = in_order("setting", "place_on_axis", title=parameter, axis={"labelAngle": 0})
    y = amount("y", title=slot("score", "axis"), scale=_SCALE)
    hover, opacity = _hover("line")
    tips = [*tooltip(), word("setting", title="at"), amount("y", title=slot("score", "title"), format=".3f")]
    looks = {**by_line(lines), "opacity": opacity, "tooltip": tips}
    stroke = {"x": x, "y": y, "color": looks["color"], "opacity": opacity}
    last: list[ChartSpec] = [
        {"joinaggregate": [{"op": "max", "field": "place_on_axis", "as": "last"}], "groupby": ["line"]},
        {"filter": "datum.place_on_axis == datum.last"},
    ]
    size = 170 if narrow else 640, _height(n_lines, 240)
    layers = [
        _margin_labels(x, looks, "line", size, last),
        layer("rule", {**stroke, "y": {**y, "field": "y_low"}, "y2": {"field": "y_high"}}, strokeOpacity=0.35),
        layer("line", {**stroke, "detail": word("line")}, strokeWidth=1.4),
        layer(
            "point", {"x": x, "y": y, **looks}, size=60, fillOpacity={"expr": "datum.barred ? 0.3 : 1"}, name=_POINTS
        ),
        layer("text", {"x": x, "y": y, "opacity": opacity}, "datum.barred", text="†", dx=8, dy=-7, color=INK),
    ]
    return {
        **hover,
        "transform": [
            {"filter": {"field": "parameter", "equal": parameter}},
            *_pick("y", [slot("score")]),
        ],
        "facet": in_order("panel", "place_of_panel"),
        "columns": 1,
        "spec": {"width": size[0], "height": size[1], "layer": layers},
        "resolve": {"scale": {"y": "independent"}, "axis": {"x": "independent"}},
    }
