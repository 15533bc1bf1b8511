"""GraphML, which igraph parses."""

import re
import tempfile
import warnings
from pathlib import Path

import numpy as np

from gpufair.core import InputError
from gpufair.formats.graphs.listing import Format, Listing, edge_values, other_names
from gpufair.formats.tables.files import File, explain_damage


def _read(file: File) -> Listing:
    import igraph

    # The declared encoding no longer holds.
    text = re.sub(r"(?s)<\?xml[^>]*\?>|<!--.*?-->", "", file.utf8.decode())
    graphs, edges = (re.findall(rf"<(?:\w+:)?{tag}\b[^>]*", text) for tag in ("graph", "(?:hyper)?edge"))
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore"),
        explain_damage(file.name, "GraphML"),
    ):
        # igraph keeps the order of an edge's ends only in a directed graph, and reads only real files.
        (path := Path(folder, "graph")).write_text(re.sub(r"edgedefault=(.)un", r"edgedefault=\1", text), "utf-8")
        graph = igraph.Graph.Read_GraphML(str(path))
    if len(graphs) != 1 or graph.ecount() != len(edges):
        raise InputError(f"{file.name} holds hyperedges, or several or nested graphs. Save one plain graph.")
    is_directed = re.search(r"edgedefault=.directed", graphs[0]) is not None
    unlike = re.compile(r"\sdirected=.(false|0)" if is_directed else r"\sdirected=.(true|1)")
    are_arcs = np.array(["directed" not in edge or not unlike.search(edge) for edge in edges], bool) == is_directed

    attributes, values = ({key: items[key] for key in items.attributes()} for items in (graph.vs, graph.es))
    positions = range(graph.vcount())
    namings = {"id": attributes.get("id", positions)} | other_names(attributes)
    if namings["id"] == [f"n{position}" for position in positions]:
        # These ids were made up by the program that wrote the file.
        namings = ({"name": namings["name"]} if "name" in namings else {}) | namings | {"position": positions}
    ends = np.array(graph.get_edgelist(), np.intp).reshape(-1, 2)
    return Listing("GraphML", ends, namings, attributes, edge_values(file.name, values), are_arcs)


FORMAT = Format("graphml", r"<(\w+:)?graphml[\s>]", (".graphml",), _read)
