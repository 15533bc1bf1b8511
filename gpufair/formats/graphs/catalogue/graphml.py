"""GraphML, which igraph parses."""

import re
from dataclasses import replace

import numpy as np

from gpufair.core import InputError
from gpufair.formats.graphs.listing import Format, Listing, read_with_igraph
from gpufair.formats.tables.files import File


def _read(file: File) -> Listing:
    # The declared encoding no longer holds.
    text = re.sub(r"(?s)<(\?xml[^>]*\?|!--.*?--)>", "", file.utf8.decode())
    # igraph skips a second graph and hyperedges without a word.
    graphs = re.findall(r"<(?:\w+:)?+(?:graph|hyperedge)[\s>][^>]*", text)
    if len(graphs) > 1:
        raise InputError(f"{file.name} holds hyperedges, or several or nested graphs. Save one plain graph.")
    # It keeps the order of an edge's ends only in a directed graph.
    listing = read_with_igraph(file.name, "GraphML", re.sub(r"edgedefault=(.)un", r"edgedefault=\1", text))
    others = dict(listing.namings)
    positions = others.pop("index")
    namings = {"id": listing.attributes.get("id", positions)} | others
    if namings["id"] == [f"n{position}" for position in positions]:
        # These ids were made up by the program that wrote the file.
        namings = ({"name": namings["name"]} if "name" in namings else {}) | namings | {"position": positions}
    return replace(
        listing, namings=namings, is_arc=_are_arcs(text, bool(re.search("edgedefault=.directed", "".join(graphs))))
    )


def _are_arcs(text: str, by_default: bool) -> bool | np.ndarray:
    """Read what single edges say of their direction, which igraph ignores."""
    if "directed=" not in text:
        return by_default
    own = (re.search(r"\sdirected=.(\w+)", tag) for tag in re.findall(r"<(?:\w+:)?edge\s[^>]*", text))
    return np.array([found[1] in ("true", "1") if found else by_default for found in own], bool)


FORMAT = Format("graphml", r"<(\w+:)?graphml[\s>]", (".graphml",), _read)
