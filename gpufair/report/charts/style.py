"""What the charts share: fonts, the families' colours and shapes, and small pieces of Vega-Lite."""

import colorsys
from collections.abc import Iterable, Mapping
from typing import Any

from gpufair.analysis.text.table import column_title
from gpufair.metrics import SCORES, Score

ChartSpec = dict[str, Any]

INK = "#1f2933"
FAINT = "#9aa5b1"
ROW_HEIGHT = 15

_SALTIRE = "M-1-.6L-.6-1 0-.4.6-1 1-.6.4 0 1 .6.6 1 0 .4-.6 1-1 .6-.4 0Z"
_STAR = "M0-1.3L.35-.45 1.25-.4.55.2.8 1.1 0 .6-.8 1.1-.55.2-1.25-.4-.35-.45Z"
_BAR = "M-1.2-.45H1.2V.45H-1.2Z"
# Paul Tol's "muted" colours, made for colour-blind readers. The shapes alone also tell the families apart.
_FAMILIES = {
    "modularity": ("#332288", "circle"),
    "statistical": ("#CC6677", "square"),
    "flow": ("#117733", "diamond"),
    "propagation": ("#DDCC77", "triangle-up"),
    "spectral": ("#882255", "triangle-down"),
    "embedding": ("#88CCEE", "triangle-right"),
    "inference": ("#44AA99", "cross"),
    "hierarchical": ("#AA4499", "triangle-left"),
    "other": ("#999933", _SALTIRE),
    "baseline": ("#888888", _BAR),
    "yours": ("#000000", _STAR),
}

CONFIG: ChartSpec = {
    "font": "Helvetica, Arial, sans-serif",
    "background": "white",
    "view": {"stroke": None},
    "axis": {
        "gridColor": "#eef1f4",
        "domainColor": FAINT,
        "tickColor": FAINT,
        "labelColor": INK,
        "labelFontSize": 11,
        "labelLimit": 0,
        "titleColor": INK,
        "titleFontSize": 12,
        "titlePadding": 8,
    },
    # Left to choose a format, Vega rounds the one tick of an axis whose values are all equal to a whole number.
    "axisQuantitative": {"tickCount": 6, "format": ",.6~r"},
    "header": {"labelFontSize": 12, "labelFontWeight": "bold", "labelColor": INK, "labelPadding": 4, "labelLimit": 0},
    "legend": {
        "orient": "top",
        "labelFontSize": 11,
        "symbolOpacity": 1,
        "titleOrient": "left",
        "labelLimit": 0,
        "columns": 8,
    },
    "point": {"filled": True, "size": 80, "opacity": 1},
    "title": {
        "anchor": "start",
        "color": INK,
        "fontSize": 14,
        "subtitleColor": "#5a6673",
        "subtitleFontSize": 11,
        "offset": 12,
    },
}
NARROW_CONFIG = CONFIG | {
    "axisQuantitative": CONFIG["axisQuantitative"] | {"tickCount": 3},
    "legend": CONFIG["legend"] | {"titleOrient": "top", "columns": 3},
}


def slot(choice: str, part: str = "value") -> ChartSpec:
    """Stand for what a menu is set to: its `value`, or the `title` or `axis` title of that score."""
    return {"slot": choice, "part": part}


def slot_parts(value: str, scores: Mapping[str, Score]) -> dict[str, str]:
    """Return what a choice puts in each kind of slot. An axis's title says which way is better."""
    title = column_title(value, scores)
    better = scores[value].better if value in scores else None
    hint = "lower is more even" if value == "ib_g" else "0 is no lean" if better == "zero" else f"{better} is better"
    return {"value": value, "title": title, "axis": f"{title} ({hint})" if better else title}


def filled(template: Any, chosen: Mapping[str, str], scores: Mapping[str, Score]) -> Any:
    """Return a specification with these choices in its slots, as the page's script does."""
    if isinstance(template, list):
        return [filled(part, chosen, scores) for part in template]
    if not isinstance(template, dict):
        return template
    if "slot" in template:
        return slot_parts(chosen[template["slot"]], scores)[template["part"]]
    return {key: filled(part, chosen, scores) for key, part in template.items()}


def by_family(families: Iterable[str]) -> ChartSpec:
    """Return the `color` and `shape` channels. A family looks the same in every report."""
    present = set(families)
    shown = [name for name in _FAMILIES if name in present] + sorted(present - set(_FAMILIES))
    looks = [_FAMILIES.get(name, _FAMILIES["other"]) for name in shown]
    field = {"field": "family", "type": "nominal", "title": "Family"}
    return {
        channel: {**field, "scale": {"domain": shown, "range": [look[index] for look in looks]}}
        for index, channel in enumerate(("color", "shape"))
    }


def by_line(lines: Iterable[str]) -> ChartSpec:
    """Return `color` and `shape` channels that tell lines apart, whose names stand beside them."""
    names = list(lines)
    looks = list(_FAMILIES.values())
    colours = [colour for colour, _ in looks] if len(names) <= len(looks) else _spread_colours(len(names))
    shapes = [looks[index % len(looks)][1] for index in range(len(names))]
    field = {"field": "line", "type": "nominal", "legend": None}
    return {
        name: {**field, "scale": {"domain": names, "range": own}}
        for name, own in (("color", colours), ("shape", shapes))
    }


def _spread_colours(count: int) -> list[str]:
    """Return colours evenly round the wheel, with neighbours in turn dark, middling and light."""
    colours = (colorsys.hls_to_rgb(index / count, (0.28, 0.45, 0.62)[index % 3], 0.7) for index in range(count))
    return ["#" + bytes(round(255 * part) for part in colour).hex() for colour in colours]


def amount(field: str, **options: Any) -> ChartSpec:
    return {"field": field, "type": "quantitative", "title": column_title(field, SCORES.built_in), **options}


def word(field: str, **options: Any) -> ChartSpec:
    return {"field": field, "type": "nominal", "title": column_title(field, SCORES.built_in), **options}


def in_order(field: str, by: str, **options: Any) -> ChartSpec:
    return word(field, **{"title": None, "sort": {"field": by, "op": "min"}, **options})


def method_axis() -> ChartSpec:
    return in_order("label", "rank", axis={"ticks": False, "domain": False, "labelPadding": 6})


def tooltip(*numbers: str) -> list[ChartSpec]:
    return [word("label", title="method"), *(amount(name, format=".3~f") for name in numbers)]


def layer(mark: str, encoding: ChartSpec, where: Any = None, *, name: str = "", **look: Any) -> ChartSpec:
    """Return one layer, of the rows that pass the filter `where`."""
    return {
        **({"name": name} if name else {}),
        "mark": {"type": mark, **look},
        "encoding": encoding,
        **({"transform": [{"filter": where}]} if where else {}),
    }


def calculate(**fields: str) -> list[ChartSpec]:
    return [{"calculate": expression, "as": name} for name, expression in fields.items()]
