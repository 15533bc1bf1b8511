"""What GraphML and GEXF share."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import numpy as np

from gpufair.core import InputError
from gpufair.formats.graphs.listing import Listing, list_records
from gpufair.formats.tables.files import File, explain_damage

_TYPES: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("int", "integer", "long"), int),
    **dict.fromkeys(("float", "double"), float),
    "boolean": lambda text: text.strip().lower() in ("true", "1"),
}


def parse_xml(file: File, form: str) -> tuple[ElementTree.Element, ElementTree.Element]:
    """Return the root and its one graph."""
    with explain_damage(file.name, form):
        root = ElementTree.fromstring(file.utf8.decode().lstrip())
    graphs = root.findall(".//{*}graph")
    if len(graphs) != 1 or root.find(".//{*}hyperedge") is not None:
        raise InputError(f"{file.name} holds no graph, several or nested ones, or hyperedges. Save one plain graph.")
    return root, graphs[0]


def typed(text: str | None, kind: str) -> object:
    with suppress(ValueError):
        return _TYPES.get(kind, str)(text) if text else None
    return text


def list_elements(file: File, form: str, nodes: list[Any], edges: list[Any], are_arcs: list[bool]) -> Listing:
    """List records, with the nodes that only edges name."""
    declared = {node["id"] for node in nodes}
    named = dict.fromkeys(edge[end] for edge in edges for end in ("source", "target"))
    nodes = nodes + [{"id": node} for node in named if node not in declared]
    return list_records(file.name, form, nodes, edges, np.array(are_arcs, bool))
