"""What the charts share: fonts, the families' colours and shapes, and small pieces of Vega-Lite."""

from collections.abc import Iterable, Mapping
from typing import Any

from gpufair.report.names import axis_title, title

ChartSpec = dict[str, Any]

INK, FAINT = "#1f2933", "#9aa5b1"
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


def slot_parts(value: str) -> dict[str, str]:
    return {"value": value, "title": title(value), "axis": axis_title(value)}


def filled(template: Any, chosen: Mapping[str, str]) -> Any:
    """Return a specification with these choices in its slots, as the page's script does."""
    if isinstance(template, list):
        return [filled(part, chosen) for part in template]
    if isinstance(template, dict) and "slot" in template:
        return slot_parts(chosen[template["slot"]])[template["part"]]
    return {key: filled(part, chosen) for key, part in template.items()} if isinstance(template, dict) else template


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
    names, looks = list(lines), list(_FAMILIES.values())
    colours = [looks[index % len(looks)][0] for index in range(len(names))]
    shapes = [looks[(index + index // len(looks)) % len(looks)][1] for index in range(len(names))]
    field = {"field": "line", "type": "nominal", "legend": None}
    return {
        name: {**field, "scale": {"domain": names, "range": own}}
        for name, own in (("color", colours), ("shape", shapes))
    }


def amount(field: str, **options: Any) -> ChartSpec:
    return {"field": field, "type": "quantitative", "title": title(field), **options}


def word(field: str, **options: Any) -> ChartSpec:
    return {"field": field, "type": "nominal", "title": title(field), **options}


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
