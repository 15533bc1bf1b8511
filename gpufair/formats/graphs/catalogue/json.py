"""JSON with a list of nodes and a list of edges, as networkx, D3, graphology and Cytoscape write it."""

import json
from typing import Any

from gpufair.core import InputError
from gpufair.formats.graphs.listing import Format, Listing, list_columns
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.files import File
from gpufair.formats.tables.table import as_columns

_ID_KEYS = ("id", "key", "name")
# The keys under which some writers nest what they know of a node or an edge.
_NESTING_KEYS = ("data", "attributes", "metadata", "properties")


def _read(file: File, options: ReadOptions) -> Listing:
    document = json.loads(file.utf8)
    lists = document.get("elements", document) if isinstance(document, dict) else None
    both = [lists.get("nodes"), lists.get("links", lists.get("edges"))] if isinstance(lists, dict) else [None]
    if not all(isinstance(records, list) and all(isinstance(one, dict) for one in records) for records in both):
        raise InputError(f'{file.name} is JSON, but does not list objects as "nodes" and as "links" or "edges".')
    nodes, edges = (as_columns(list(map(_flattened, records or ()))) for records in both)
    if edges and not {"source", "target"} <= edges.keys():
        raise InputError(f'{file.name} is JSON whose edges have no "source" and "target", but: {", ".join(edges)}.')
    ends = [*edges.setdefault("source", []), *edges.setdefault("target", [])]
    ids, are_positions = _find_ids(nodes, len(both[0] or ()), ends)
    if are_positions:
        edges |= {key: [ids[end] for end in edges[key]] for key in ("source", "target")}
    is_directed = document.get("directed", {"directed": True, "undirected": False}.get(_graph_type(document)))
    return list_columns(file.name, "node-link JSON", nodes | {"id": ids}, edges, is_directed)


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    flat = dict(record)
    for key in _NESTING_KEYS:
        if isinstance(flat.get(key), dict):
            flat = flat.pop(key) | flat
    return flat


def _find_ids(nodes: dict[str, list[Any]], n_nodes: int, ends: list[Any]) -> tuple[list[Any], bool]:
    """Return the nodes' ids, and whether the edges give positions in their list instead, as older writers do.

    The ids are the attribute whose values include every end of an edge.
    """
    names = set(map(str, ends))
    usual = [nodes[key] for key in _ID_KEYS if key in nodes]
    for values in usual:
        if names <= set(map(str, values)):
            return values, False
    if all(type(end) is int and 0 <= end < n_nodes for end in ends):
        return usual[0] if usual else list(range(n_nodes)), True
    fitting = [values for values in nodes.values() if names <= set(map(str, values))]
    return next(iter(fitting + usual), list(range(n_nodes))), False


def _graph_type(document: dict[str, Any]) -> str:
    settings = document.get("options")
    return str(settings.get("type")) if isinstance(settings, dict) else ""


FORMAT = Format("json", r'\A\s*\{\s*"', (".json", ".cyjs"), _read)
