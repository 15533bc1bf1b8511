"""Node-link JSON, as networkx and D3 write it."""

import json

from gpufair.core import InputError
from gpufair.formats.graphs.listing import Format, Listing, list_columns
from gpufair.formats.tables.files import File, explain_damage
from gpufair.formats.tables.table import as_columns


def _read(file: File) -> Listing:
    with explain_damage(file.name, "node-link JSON"):
        document = json.loads(file.utf8)
        parts = [document.get(key) for key in ("nodes", "links", "edges")] if isinstance(document, dict) else [None] * 3
        nodes, edges = parts[0], parts[2] if parts[1] is None else parts[1]
        if not (
            isinstance(nodes, list) and isinstance(edges, list) and all(isinstance(one, dict) for one in nodes + edges)
        ):
            raise InputError(
                f'{file.name} is JSON, but not node-link JSON, which lists objects as "nodes" and "links".'
            )
        nodes = [{"id": node.get("name", position)} | node for position, node in enumerate(nodes)]
        # Older writers give the ends as positions in the list of nodes.
        are_named = all(isinstance(node["id"], str) for node in nodes)
        for record, key in [
            *((node, "id") for node in nodes),
            *((edge, end) for edge in edges for end in ("source", "target")),
        ]:
            value = record.get(key)
            if are_named and type(value) is int and 0 <= value < len(nodes):
                record[key] = nodes[value]["id"]
            elif isinstance(value, list):
                record[key] = tuple(value)
        return list_columns(
            file.name, "node-link JSON", as_columns(nodes), as_columns(edges), document.get("directed") and True
        )


FORMAT = Format("json", r'\A\s*\{\s*"', (".json",), _read)
