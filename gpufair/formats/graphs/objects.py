"""Listing the graphs, frames and arrays of other libraries."""

from array import array as Array
from dataclasses import replace
from itertools import chain, compress
from operator import methodcaller
from typing import Any

import numpy as np

from gpufair.backend import to_host
from gpufair.core import InputError
from gpufair.formats.advice import Doubt, Remedy
from gpufair.formats.graphs.annotated import is_annotated, list_annotated
from gpufair.formats.graphs.edge_lists import list_edges, list_table
from gpufair.formats.graphs.listing import Listing, edge_values, list_igraph, list_names, other_names
from gpufair.formats.graphs.matrices import list_any_matrix
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.cells import as_cells
from gpufair.formats.tables.table import Table, as_columns, table_from_frame

NAME = "The graph"


def list_object(source: Any, options: ReadOptions) -> Listing:
    # Classes are recognised by their modules' names, so that none of these libraries has to be imported.
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if "networkx" in libraries and hasattr(source, "is_directed"):
        return _list_networkx(source)
    if "igraph" in libraries and hasattr(source, "vcount"):
        listing = list_igraph(NAME, "an igraph graph", source)
        own = [key for key in ("name", "_nx_name") if key in listing.attributes][:1]
        return replace(listing, namings={**{key: listing.attributes[key] for key in own}, **listing.namings})
    if "cugraph" in libraries:
        return _list_cugraph(source)
    if is_annotated(source):
        return list_annotated(NAME, source, options.sheet)
    if hasattr(source, "tocoo"):
        return list_any_matrix(NAME, "a sparse matrix", source.get() if "cupyx" in libraries else source, options)
    if hasattr(frame := as_pandas(source), "columns") and hasattr(frame, "index"):
        return list_table(table_from_frame(NAME, frame), options)
    if hasattr(source, "shape"):
        return list_array(NAME, to_host(source), options)
    if isinstance(source, dict) or not hasattr(source, "__iter__"):
        raise InputError(
            f"Cannot read a graph from {type(source).__name__}. Give a path, a data set's name, edges, a frame, "
            "a sparse matrix, an AnnData object, or a graph of networkx, igraph or cuGraph."
        )
    return _list_pairs(list(source), options)


def _list_pairs(edges: list[Any], options: ReadOptions) -> Listing:
    are_rows = all(issubclass(kind, list | tuple | np.ndarray) for kind in set(map(type, edges)))
    if not are_rows or len(set(map(len, edges))) > 1:
        raise InputError("Edges must be pairs of nodes, but their rows differ in length.")
    try:
        numbers = np.frombuffer(Array("q", list(chain.from_iterable(edges))), np.int64)
    except (TypeError, OverflowError):
        header = None
        columns = list(map(list, zip(*edges, strict=True)))
        if len(columns) == 3 and isinstance(columns[2][0], dict):
            named = {"source": columns[0], "target": columns[1]} | as_columns(columns[2])
            header = list(named)
            columns = list(named.values())
        return list_table(Table(NAME, header, columns, lambda row: f"{NAME}, row {row + 1}"), options)
    return list_array(NAME, numbers.reshape(len(edges), len(edges[0]) if edges else 2), options)


def as_pandas(source: Any) -> Any:
    """Return a frame or series of cuDF, Dask, Polars or Arrow as pandas's, and anything else as it is."""
    source = source.compute() if hasattr(type(source), "compute") else source
    return source.to_pandas() if hasattr(type(source), "to_pandas") else source


def list_array(name: str, array: Any, options: ReadOptions) -> Listing:
    if array.ndim != 2 or array.shape[1] < 2:
        raise InputError(f"Edges must be an (m, 2) array with a row per edge, not one of shape {array.shape}.")
    is_open = options.format == "auto" and options.columns is None
    n_rows, width = array.shape
    if options.format == "matrix" or (is_open and n_rows == width > 3 and array.dtype.kind in "biuf"):
        return list_any_matrix(name, "an adjacency matrix", array, options)
    if is_open and array.shape == (2, 3):
        raise Doubt(
            "An array of shape (2, 3) is ambiguous. If it is a row of sources and a row of targets, transpose it.",
            Remedy({"format": "edgelist"}, "it is two edges with their weights"),
            otherwise="",
        )
    if is_open and n_rows == 2 < width:
        return list_array(name, array.T, options)
    table = Table(name, None, list(array.T), lambda row: f"{name}, row {row + 1}")
    return list_edges(table, options) if is_open and width == 2 else list_table(table, options)


def _list_networkx(graph: Any) -> Listing:
    # Every loop here runs inside Python's built-ins, over networkx's own dicts: its views are several times slower.
    adjacent = dict(graph.adjacency())
    nodes = list(adjacent)
    rows = list(adjacent.values())
    neighbours = chain.from_iterable(rows)
    if nodes != list(range(len(nodes))):
        neighbours = chain(map({node: index for index, node in enumerate(nodes)}.__getitem__, neighbours))
    sources = np.repeat(np.arange(len(rows)), np.fromiter(map(len, rows), np.intp, len(rows)))
    targets = np.fromiter(neighbours, np.intp, len(sources))
    records = list(chain.from_iterable(map(methodcaller("values"), rows)))
    if graph.is_multigraph():
        sources, targets = np.repeat([sources, targets], np.fromiter(map(len, records), np.intp), axis=1)
        records = list(chain.from_iterable(map(methodcaller("values"), records)))
    is_kept = graph.is_directed() | (sources <= targets)
    ends = np.stack([sources, targets], axis=1).compress(is_kept, axis=0)
    columns = as_columns(list(compress(records, is_kept.tolist()))) if any(records) else {}
    values = replace(edge_values(NAME, columns), where=lambda row: f"The edge {tuple(nodes[end] for end in ends[row])}")
    attributes = as_columns(list(map(graph.nodes.__getitem__, nodes)))
    return Listing(
        "a networkx graph", ends, {"id": nodes} | other_names(attributes), attributes, values, graph.is_directed()
    )


def _list_cugraph(graph: Any) -> Listing:
    if len(graph.vertex_columns) != 2:
        raise InputError("The cuGraph graph names its nodes by several columns. Give each node a single id.")
    edges = as_pandas(graph.view_edge_list())
    ends = [as_cells(edges[column]) for column in graph.vertex_columns]
    # The weights keep the name of the column that they came from, or get cuGraph's own.
    name = next((name for name in (graph.weight_column, "weight", "weights") if name in edges.columns), None)
    values = edge_values(NAME, {str(name): edges[name].array} if graph.is_weighted() else {})
    facts = {"values": values, "weight_column": 0 if graph.is_weighted() else None, "is_arc": graph.is_directed()}
    return list_names("a cuGraph graph", *ends, as_cells(as_pandas(graph.nodes())), **facts)
