"""GraphML."""

from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

from gpufair.formats.graphs.listing import Format, Listing
from gpufair.formats.graphs.markup import list_elements, parse_xml, typed
from gpufair.formats.tables.files import File


def _read(file: File) -> Listing:
    root, graph = parse_xml(file, "GraphML")
    keys, defaults = {}, {"node": dict[str, Any](), "edge": dict[str, Any]()}
    for key in root.findall("{*}key"):
        title, kind = keys[key.get("id")] = key.get("attr.name", key.get("id", "")), key.get("attr.type", "")
        for owner, values in defaults.items():
            if key.get("for", "all") in (owner, "all") and (default := key.findtext("{*}default")):
                values[title] = typed(default, kind)

    def record(element: Element, owner: str, *own: str) -> dict[str, Any]:
        found = ((keys[data.get("key")], data.text) for data in element if data.get("key") in keys and not len(data))
        values = {title: typed(text, kind) for (title, kind), text in found}
        return defaults[owner] | values | {name: element.get(name) for name in own}

    nodes, edges = [record(node, "node", "id") for node in graph.findall("{*}node")], graph.findall("{*}edge")
    default = "true" if graph.get("edgedefault") == "directed" else "false"
    are_arcs = [edge.get("directed", default) in ("true", "1") for edge in edges]
    listing = list_elements(
        file, "GraphML", nodes, [record(edge, "edge", "source", "target") for edge in edges], are_arcs
    )
    positions = range(len(list(listing.namings["id"])))
    if listing.namings["id"] != [f"n{position}" for position in positions]:
        return listing
    # These ids were made up by the program that wrote the file.
    own = {key: names for key, names in listing.namings.items() if key == "name"}
    return replace(listing, namings={**own, **listing.namings, "position": positions})


FORMAT = Format("graphml", r"<(\w+:)?graphml[\s>]", (".graphml",), _read)
