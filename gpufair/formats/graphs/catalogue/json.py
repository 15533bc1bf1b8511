"""Node-link JSON, as networkx and D3 write it."""

import json

from gpufair.core import InputError
from gpufair.formats.graphs.listing import Format, Listing, list_columns
from gpufair.formats.tables.files import File
from gpufair.formats.tables.table import as_columns


def _read(file: File) -> Listing:
    document = json.loads(file.utf8)
    nodes, links = document.get("nodes"), document.get("links", document.get("edges"))
    if not all(isinstance(part, list) and all(isinstance(one, dict) for one in part) for part in (nodes, links)):
        raise InputError(f'{file.name} is JSON, but does not list objects as "nodes" and as "links" or "edges".')
    ids = [node.get("id", node.get("name", position)) for position, node in enumerate(nodes)]
    # Older writers give the ends as positions in a list of named nodes.
    by_position = ids if all(isinstance(one, str) for one in ids) else []
    edges = as_columns(links)
    for key in ("source", "target"):
        ends = (link[key] for link in links)
        edges[key] = [by_position[end] if type(end) is int and 0 <= end < len(by_position) else end for end in ends]
    return list_columns(file.name, "node-link JSON", as_columns(nodes) | {"id": ids}, edges, document.get("directed"))


FORMAT = Format("json", r'\A\s*\{\s*"', (".json",), _read)
