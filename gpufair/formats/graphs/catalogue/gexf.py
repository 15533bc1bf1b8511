"""GEXF of any version, which Gephi writes. networkx knows only some, and refuses a mix of arcs and edges."""

from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import numpy as np

from gpufair.core import InputError
from gpufair.formats.graphs.listing import Format, Listing, list_columns, with_ones_filled_in
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.files import File
from gpufair.formats.tables.table import as_columns

_TYPES: dict[str, Any] = {"integer": int, "long": int, "float": float, "double": float}
_TYPES["boolean"] = lambda text: text.lower() in ("true", "1")


def _read(file: File, options: ReadOptions) -> Listing:
    graphs = ElementTree.fromstring(file.utf8.decode().lstrip()).findall("{*}graph")
    if len(graphs) != 1:
        raise InputError(f"{file.name} holds no graph, or several. Save one.")
    edges = _columns(graphs[0], "edge", "source", "target")
    nodes = _columns(graphs[0], "node", "id")
    # Edges may name further nodes.
    declared = set(nodes["id"])
    further = [node for node in dict.fromkeys(edges["source"] + edges["target"]) if node not in declared]
    nodes = {key: values + (further if key == "id" else [None] * len(further)) for key, values in nodes.items()}
    kinds = (edge.get("type", graphs[0].get("defaultedgetype")) for edge in graphs[0].iterfind(".//{*}edge"))
    is_arc = np.array([kind == "directed" for kind in kinds], bool)
    return with_ones_filled_in(list_columns(file.name, "GEXF", nodes, edges, is_arc))


def _columns(graph: ElementTree.Element, owner: str, *required: str) -> dict[str, list[Any]]:
    declared = graph.findall(f"{{*}}attributes[@class='{owner}']/{{*}}attribute")
    keys = {key.get("id"): (key.get("title", ""), key.get("type", "")) for key in declared}
    defaults = {key.get("title", ""): _typed(key.findtext("{*}default"), key.get("type", "")) for key in declared}
    elements = graph.findall(f".//{{*}}{owner}")
    records = []
    for element in elements:
        values: dict[str, Any] = {}
        for value in (value for child in element if child.tag.endswith("attvalues") for value in child):
            title, kind = keys.get(key := value.get("for", value.get("id", "")), (key, ""))
            # An attribute that changes with time has no one value.
            values[title] = "several values" if title in values else _typed(value.get("value"), kind)
        records.append(defaults | values)
    own = {name: [element.get(name) for element in elements] for name in ("label", "weight", *required)}
    return as_columns(records) | {name: values for name, values in own.items() if name in required or any(values)}


def _typed(text: str | None, kind: str) -> Any:
    with suppress(ValueError):
        return _TYPES.get(kind, str)(text) if text else None
    return text


FORMAT = Format("gexf", r"<(\w+:)?gexf[\s>]", (".gexf",), _read)
