"""Charts of nodes, communities, comparisons and run times."""

from collections.abc import Sequence

from gpufair.analysis.details import N_BINS
from gpufair.analysis.findings import Verdict
from gpufair.metrics.group import PROPERTIES
from gpufair.report.charts.style import (
    FAINT,
    INK,
    ROW_HEIGHT,
    ChartSpec,
    amount,
    by_family,
    calculate,
    in_order,
    layer,
    method_axis,
    slot,
    tooltip,
    word,
)

_ROWS = {"height": {"step": ROW_HEIGHT + 3}}
_BLUE = "#4477AA"
_ORANGE = "#EE7733"


def _cells(x: ChartSpec, y: ChartSpec, field: str, scale: ChartSpec, tips: Sequence[ChartSpec]) -> ChartSpec:
    """Return a heat map with each value written in its cell."""
    ink = {"condition": {"test": f"abs(datum.{field}) > 0.6", "value": "white"}, "value": INK}
    return {
        "encoding": {"x": x, "y": y, "tooltip": list(tips)},
        "layer": [
            layer("rect", {"color": amount(field, scale=scale, legend=None)}, stroke="white"),
            layer("text", {"text": amount(field, format=".2f"), "color": ink}, fontSize=10),
        ],
    }


def bias_by(groupings: Sequence[str], *, narrow: bool) -> ChartSpec:
    """Draw heat maps side by side, one for each value of the `by` column."""
    axis = {"orient": "top", "labelAngle": -45 if narrow else 0, "ticks": False, "domain": False}
    scale = {"domain": [0, 1], "range": ["#fbfaf8", "#fdbe85", "#e6550d", "#7f2704"]}
    panels: list[ChartSpec] = []
    for by in groupings:
        x = in_order("span", "least", title=by, axis=axis)
        y = {**method_axis(), "axis": None} if panels and not narrow else method_axis()
        tips = [*tooltip("ib"), word("span", title=by), amount("n_nodes", title="nodes", format=",")]
        only = [{"filter": {"field": "by", "equal": by}}]
        panels.append(
            {"transform": only, **_ROWS, "width": {"step": 32 if narrow else 66}, **_cells(x, y, "ib", scale, tips)}
        )
    return {"vconcat" if narrow else "hconcat": panels}


def correlation(*, narrow: bool) -> ChartSpec:
    x, y = (word(name, title=None, sort=list(PROPERTIES), axis={"labelAngle": 0}) for name in ("first", "second"))
    scale = {"domain": [-1, 1], "scheme": "blueorange"}
    return {"width": 240, "height": 120, **_cells(x, y, "correlation", scale, [amount("correlation", format=".3f")])}


def histograms(*, families: Sequence[str], narrow: bool) -> ChartSpec:
    encoding = {
        "x": amount("ib", scale={"domain": [0, 1]}, axis={"values": [0, 0.5, 1], "grid": False}),
        "x2": {"field": "end"},
        "y": amount(
            "share",
            title="nodes",
            scale={"type": "sqrt", "domain": [0, 1]},
            axis={"format": "%", "values": [0, 0.25, 1]},
        ),
        "y2": {"datum": 0},
        "color": by_family(families)["color"],
        "tooltip": [*tooltip(), amount("ib", title="IB from"), amount("share", title="nodes", format=".2%")],
    }
    return {
        "transform": calculate(end=f"datum.ib + {1 / N_BINS}"),
        "facet": in_order("label", "rank", header={"labelFontSize": 11, "labelLimit": 155}),
        "columns": 2 if narrow else 5,
        "spacing": 14,
        "spec": {"width": 130 if narrow else 150, "height": 64, **layer("rect", encoding)},
    }


def communities(*, narrow: bool) -> ChartSpec:
    score = {"field": slot("score"), "type": "quantitative", "title": slot("score", "title")}
    position = {
        "x": amount("value", title=None, scale={"zero": False}),
        "y": {**score, "scale": {"domain": [0, 1], "padding": 8}},
    }
    tips = [*(amount(name, format=".3~f") for name in PROPERTIES), {**score, "format": ".3~f"}]
    layers = [
        layer("point", {**position, "tooltip": tips}, "!datum.is_fit", color=_BLUE, size=36, opacity=0.6),
        layer("line", position, "datum.is_fit", color=_ORANGE, clip=True),
    ]
    return {
        "transform": [
            {"filter": {"field": "method", "equal": slot("method")}},
            {"fold": list(PROPERTIES)},
            {"filter": "isValid(datum.value)"},
        ],
        "facet": word("key", title=slot("method"), sort=list(PROPERTIES), header={"titleFontSize": 12}),
        "columns": 1 if narrow else 3,
        "spec": {"width": 250, "height": 190, "layer": layers},
        "resolve": {"scale": {"x": "independent"}},
    }


def comparisons(first: str, *, narrow: bool) -> ChartSpec:
    """Draw each method's difference from the first, with its interval."""
    verdicts = {
        Verdict.HIGHER.value: _BLUE,
        Verdict.LOWER.value: _ORANGE,
        Verdict.TIE.value: FAINT,
        Verdict.NEGLIGIBLE.value: "#44AA99",
        Verdict.UNSETTLED.value: "#DDCC77",
        Verdict.UNTESTED.value: INK,
    }
    x = amount("difference", title=[slot("score", "axis"), f"less that of {first}"], scale={"padding": 10})
    colour = word("verdict", scale={"domain": list(verdicts), "range": list(verdicts.values())})
    row = {"y": method_axis(), "color": colour, "tooltip": [*tooltip("difference"), word("verdict")]}
    layers = [
        layer("rule", {"x": {"datum": 0}}, color=INK),
        layer(
            "rule", {**row, "x": {**x, "field": "difference_low"}, "x2": {"field": "difference_high"}}, strokeWidth=2
        ),
        layer("point", {**row, "x": x}),
    ]
    only = [{"filter": {"field": "score", "equal": slot("score")}}]
    return {"transform": only, **_ROWS, "width": 200 if narrow else 560, "layer": layers}


def variance(*, narrow: bool) -> ChartSpec:
    encoding = {
        "x": amount(
            "share",
            title=["share of the variance of", slot("score", "title")],
            scale={"domain": [0, 1]},
            axis={"format": "%"},
        ),
        "y": method_axis(),
        "color": word("source", title="Due to the", scale={"domain": ["graph", "seed"], "range": [_BLUE, _ORANGE]}),
        "tooltip": [
            *tooltip(),
            word("source"),
            amount("share", format=".0%"),
            amount("deviation", title="standard deviation", format=".2~g"),
        ],
    }
    return {
        **_ROWS,
        "width": 200 if narrow else 480,
        **layer("bar", encoding, {"field": "score", "equal": slot("score")}),
    }


def run_times(*, families: Sequence[str], narrow: bool) -> ChartSpec:
    x = amount("median", title="seconds per run (log scale)", scale={"type": "log"})
    y, looks = in_order("label", "median", axis={"ticks": False, "domain": False, "grid": True}), by_family(families)
    tips = [*tooltip(), word("device"), *(amount(name, format=".3~g") for name in ("median", "fastest", "slowest"))]
    layers = [
        layer("rule", {"x": {**x, "field": "fastest"}, "x2": {"field": "slowest"}, "y": y, "color": looks["color"]}),
        layer("point", {"x": x, "y": y, **looks, "tooltip": tips}),
    ]
    return {**_ROWS, "width": 200 if narrow else 560, "layer": layers}
