"""GEXF of any version, which Gephi writes."""

from typing import Any

from gpufair.formats.graphs.listing import Format, Listing
from gpufair.formats.graphs.markup import list_elements, parse_xml, typed
from gpufair.formats.tables.files import File


def _read(file: File) -> Listing:
    _, graph = parse_xml(file, "GEXF")

    def records(owner: str, *own: str) -> list[dict[str, Any]]:
        declared = graph.findall(f"{{*}}attributes[@class='{owner}']/{{*}}attribute")
        keys = {key.get("id"): (key.get("title", key.get("id", "")), key.get("type", "")) for key in declared}
        defaults = {keys[key.get("id")][0]: typed(key.findtext("{*}default"), key.get("type", "")) for key in declared}
        found = []
        for element in graph.findall(f".//{{*}}{owner}"):
            values: dict[str, Any] = {name: element.get(name) for name in ("label", "weight") if name in element.attrib}
            for value in (value for child in element if child.tag.endswith("attvalues") for value in child):
                title, kind = keys.get(key := value.get("for", value.get("id", "")), (key, ""))
                # An attribute that changes with time has no one value.
                values[title] = (
                    None if title in values and title not in element.attrib else typed(value.get("value"), kind)
                )
            found.append(defaults | values | {name: element.get(name) for name in own})
        return found

    edges = records("edge", "source", "target")
    # Gephi leaves out a weight of 1.
    edges = [{"weight": "1"} | edge for edge in edges] if any("weight" in edge for edge in edges) else edges
    are_arcs = [edge.get("type", graph.get("defaultedgetype")) == "directed" for edge in graph.findall(".//{*}edge")]
    return list_elements(file, "GEXF", records("node", "id"), edges, are_arcs)


FORMAT = Format("gexf", r"<(\w+:)?gexf[\s>]", (".gexf",), _read)
