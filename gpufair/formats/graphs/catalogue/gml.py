"""GML. igraph rounds ids of over 15 digits and networkx refuses repeated edges, so it is parsed here."""

import html
import re
from dataclasses import replace
from typing import Any

from gpufair.core import InputError
from gpufair.formats.graphs.listing import Format, Listing, list_columns
from gpufair.formats.tables.files import File
from gpufair.formats.tables.names import as_cells, as_names
from gpufair.formats.tables.table import as_columns

# A key with its value, the end of a list, a comment, or anything else.
_TOKEN = re.compile(r'([A-Za-z_][\w.]*+)(?:\s|[#%][^\n]*\n)*+(\[|"[^"]*"|[^\s\[\]"#]+)|(\])|[#%][^\n]*|(\S)')


def _read(file: File) -> Listing:
    text = file.utf8.decode()
    lists: dict[str, list[dict[str, Any]]] = {"graph": [], "node": [], "edge": []}
    opened: list[dict[str, Any]] = [{}]
    for token in _TOKEN.finditer(text):
        key, value, end, stray = token.groups()
        if value == "[":
            opened.append({})
            if key in lists and len(opened) == (2 if key == "graph" else 3):
                lists[key].append(opened[-1])
        elif key:
            opened[-1][key] = _value(value)
        elif stray or (end and len(opened) == 1):
            line = text.count("\n", 0, token.start()) + 1
            raise InputError(f"Cannot read {file.name} as GML: line {line} has a stray {token[0]!r}.")
        elif end:
            opened.pop()
    if len(opened) > 1 or len(lists["graph"]) != 1:
        raise InputError(f"Cannot read {file.name} as GML: it is cut short, or does not hold exactly one graph.")
    nodes = [{"id": position} | node for position, node in enumerate(lists["node"])]
    listing = list_columns(
        file.name, "GML", as_columns(nodes), as_columns(lists["edge"]), lists["graph"][0].get("directed") == 1
    )
    # igraph keeps a node's own name in `name` and networkx in `label`; both write its position as `id`.
    others = {key: names for key, names in listing.namings.items() if key != "id"}
    own = {key: names for key, names in others.items() if key == "name" or as_names(as_cells(names)).dtype != object}
    header = (listing.values and listing.values.header) or []
    return replace(
        listing, namings={**own, **listing.namings}, weight_column=header.index("value") if "value" in header else None
    )


def _value(token: str) -> object:
    if token[0] == '"':
        return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), token[1:-1])
    try:
        return int(token) if token.lstrip("+-").isdecimal() else float(token)
    except ValueError:
        return token


FORMAT = Format("gml", r"(?m)^[ \t]*graph\s*\[(?![^\]]*=[^\]]*\];)", (".gml",), _read)
