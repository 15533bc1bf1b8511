"""GraphML, which igraph parses."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpufair.core import InputError
from gpufair.formats.graphs.listing import Format, Listing, read_with_igraph
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.files import File

_GRAPH_TAG = re.compile(r"<(?:\w+:)?+(?:graph|hyperedge)[\s>][^>]*")
_KEY_ELEMENT = re.compile(r"(?s)<((?:\w+:)?key)\s([^>]*?)(?:/>|>(.*?)</\1>)")
_XML_ATTRIBUTE = re.compile(r"""([\w.]+)\s*=\s*(["'])(.*?)\2""")
_EDGE_WITH_DATA = re.compile(r"<(\w+:)?edge\s[^>]*[^/]>\s*<(\w+:)?data")
_NUMERIC_TYPES = {"int", "integer", "long", "float", "double"}


class _Key(NamedTuple):
    """The declaration of an attribute. `body` may hold its default."""

    tag: str
    id: str
    owner: str
    name: str
    type: str
    body: str


def _read(file: File, options: ReadOptions) -> Listing:
    # Drop the XML declaration, whose encoding no longer holds now that the text is decoded, and any comments.
    text = re.sub(r"(?s)<(\?xml[^>]*\?|!--.*?--)>", "", file.utf8.decode())
    # igraph skips a second graph and hyperedges without a word.
    graphs = _GRAPH_TAG.findall(text)
    if len(graphs) > 1:
        raise InputError(f"{file.name} holds hyperedges, or several or nested graphs. Save one plain graph.")
    # igraph keeps the order of an edge's ends only in a directed graph.
    as_directed = re.sub(r"edgedefault=(.)un", r"edgedefault=\1", _with_one_key_each(text))
    listing = read_with_igraph(file.name, "GraphML", as_directed)
    others = dict(listing.namings)
    positions = others.pop("index")
    namings = {"id": listing.attributes.get("id", positions)} | others
    if namings["id"] == [f"n{position}" for position in positions]:
        # These ids were made up by the program that wrote the file.
        namings = ({"name": namings["name"]} if "name" in namings else {}) | namings | {"position": positions}
    return replace(
        listing, namings=namings, is_arc=_are_arcs(text, bool(re.search("edgedefault=.directed", "".join(graphs))))
    )


def _with_one_key_each(text: str) -> str:
    """Declare each attribute once for nodes or once for edges, which is all that igraph understands.

    networkx declares an attribute again for each type that its values have. Some versions of Cytoscape declare the
    attributes of edges for nodes. And GraphML lets an attribute be declared for "all".
    """
    graph = _GRAPH_TAG.search(text)
    start = graph.start() if graph else 0
    top = text[:start]
    rest = text[start:]
    declared = [key for key in map(_as_key, _KEY_ELEMENT.finditer(top)) if key.name]
    is_misdeclared = {key.owner for key in declared} == {"node"} and _EDGE_WITH_DATA.search(rest) is not None
    keys = [
        key._replace(owner=owner)
        for key in declared
        for owner in (("node", "edge") if is_misdeclared or key.owner == "all" else (key.owner,))
    ]
    if len({(key.owner, key.name) for key in keys}) == len(keys) == len(declared):
        return text
    alike: dict[tuple[str, str], list[_Key]] = {}
    for key in keys:
        alike.setdefault((key.owner, key.name), []).append(key)
    for first, *others in alike.values():
        for other in others:
            rest = rest.replace(f' key="{other.id}"', f' key="{first.id}"')
    return _KEY_ELEMENT.sub("", top) + "".join(map(_declaration, alike.values())) + rest


def _as_key(element: re.Match[str]) -> _Key:
    given = {name: value.replace('"', "&quot;") for name, _, value in _XML_ATTRIBUTE.findall(element[2])}
    return _Key(
        tag=element[1],
        id=given.get("id", ""),
        owner=given.get("for", "all"),
        name=given.get("attr.name", ""),
        type=given.get("attr.type", "string"),
        body=element[3] or "",
    )


def _declaration(alike: list[_Key]) -> str:
    """Return one key whose type holds the values of all of these."""
    key = alike[0]
    types = {other.type for other in alike}
    widest = "double" if types <= _NUMERIC_TYPES else "boolean" if types == {"boolean"} else "string"
    settings = f'id="{key.id}" for="{key.owner}" attr.name="{key.name}" attr.type="{widest}"'
    return f"<{key.tag} {settings}>{key.body}</{key.tag}>"


def _are_arcs(text: str, by_default: bool) -> bool | np.ndarray:
    """Read what single edges say of their direction, which igraph ignores."""
    if "directed=" not in text:
        return by_default
    own = (re.search(r"\sdirected=.(\w+)", tag) for tag in re.findall(r"<(?:\w+:)?edge\s[^>]*", text))
    return np.array([found[1] in ("true", "1") if found else by_default for found in own], bool)


FORMAT = Format("graphml", r"<(\w+:)?graphml[\s>]", (".graphml",), _read)
