"""Bands from true communities, on the left, to predicted ones, on the right."""

from typing import Any

from gpufair.report.charts.style import FAINT, INK, ChartSpec, calculate, layer, slot

# Okabe and Ito's colours, made for colour-blind readers.
FATE_COLOURS = {"found": "#56B4E9", "merged": "#E69F00", "split": "#009E73", "scattered": "#CC79A7"}
_BLOCK_WIDTH = 8
_RIGHT_LABELS = 88
_KEY_Y = 6
_HEADINGS_Y = 32
_N_CURVE_STEPS = 16


def _pixels(field: str) -> ChartSpec:
    return {"field": field, "type": "quantitative", "scale": None, "axis": None}


def flows(height: float, *, narrow: bool) -> ChartSpec:
    """Draw rows that are each a `part`: a band, a true or a predicted block, or an entry of the key.

    A row's `top` and `bottom` are in pixels, and so is the top of a band at its `end`. The key's `top` is its place.
    """
    width = 350 if narrow else 720
    left = 110 if narrow else 170
    right = width - _RIGHT_LABELS
    key_step = 84 if narrow else 110
    scale = {"domain": [*FATE_COLOURS, ""], "range": [*FATE_COLOURS.values(), FAINT]}
    colour = {"color": {"field": "fate", "type": "nominal", "scale": scale, "legend": None}}
    text = {"text": {"field": "text"}}
    tooltip = {"tooltip": {"field": "text"}}

    def block(part: str, x: int) -> ChartSpec:
        ends = {"y": _pixels("top"), "y2": {"field": "bottom"}}
        return layer("rect", {**ends, **colour, **tooltip}, f"datum.part == '{part}'", x=x, x2=x + _BLOCK_WIDTH)

    def label(part: str, **look: Any) -> ChartSpec:
        return layer("text", {"y": _pixels("middle"), **text}, f"datum.part == '{part}'", color=INK, **look)

    def heading(words: str, **look: Any) -> ChartSpec:
        first_of_key = "datum.part == 'key' && datum.top == 0"
        return layer("text", {}, first_of_key, text=words, y=_HEADINGS_Y, color=INK, fontWeight="bold", **look)

    curve = {"x": _pixels("x"), "y": _pixels("upper"), "y2": {"field": "lower"}, "detail": {"field": "top"}}
    bands = layer("area", {**curve, **colour, **tooltip}, "datum.part == 'band'", opacity=0.55, orient="vertical")
    bands["transform"] += [
        *calculate(step=f"sequence(0, {_N_CURVE_STEPS + 1})"),
        {"flatten": ["step"]},
        *calculate(
            x=f"{left} + {right - left} * datum.step / {_N_CURVE_STEPS}",
            upper=f"datum.top + (datum.end - datum.top) * (1 - cos(PI * datum.step / {_N_CURVE_STEPS})) / 2",
            lower="datum.upper + datum.bottom - datum.top",
        ),
    ]
    is_key = "datum.part == 'key'"
    layers = [
        bands,
        block("true", left - _BLOCK_WIDTH),
        block("predicted", right),
        label("true", x=left - _BLOCK_WIDTH - 4, align="right", limit=left - _BLOCK_WIDTH - 4),
        label("predicted", x=right + _BLOCK_WIDTH + 4, align="left"),
        heading("True", x=left, align="right"),
        heading("Predicted", x=right, align="left"),
        layer("square", {"x": _pixels("key_x"), **colour}, is_key, y=_KEY_Y, size=100, opacity=1),
        layer("text", {"x": _pixels("key_x"), **text}, is_key, y=_KEY_Y, dx=9, align="left", color=INK),
    ]
    return {
        "transform": [
            {"filter": {"field": "method", "equal": slot("method")}},
            *calculate(middle="(datum.top + datum.bottom) / 2", key_x=f"6 + datum.top * {key_step}"),
        ],
        "width": width,
        "height": height + 12,
        "layer": layers,
    }
