"""Finding the graph among the named arrays of a MATLAB or NumPy file."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gpufair.core import InputError, unknown_name
from gpufair.formats.advice import Doubt, Remedy
from gpufair.formats.graphs.listing import Listing, edge_values
from gpufair.formats.graphs.matrices import list_any_matrix
from gpufair.formats.graphs.objects import list_array
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.arrays import read_arrays
from gpufair.formats.tables.files import File
from gpufair.formats.tables.table import plain_word

_MATRIX_NAMES = ("a", "adj", "adjmatrix", "adjacency", "network", "w")
_EDGE_NAMES = ("edges", "edgeindex", "edgelist", "links")
_WEIGHT_NAMES = ("weight", "weights", "edgeweight", "edgeweights")


def list_arrays(file: File, options: ReadOptions, form: str, first_id: int) -> Listing:
    """List the array that is the graph. Every other array with a row for each node is an attribute."""
    arrays = read_arrays(file)
    if arrays is None:
        raise Doubt(f"{file.name} is not {form}.", Remedy({"format": "auto"}))
    key = _graph_key(file.name, arrays, None if file.member else options.sheet)
    graph = arrays.pop(key)
    if _holds_edges(key, graph):
        listing = _list_edges(file.name, graph, arrays, options, first_id)
    else:
        listing = list_any_matrix(file.name, form, graph, options, first_id)
    n_nodes = len(next(iter(listing.namings.values()))) if listing.has_node_list else -1
    attributes = {}
    memberships = {}
    for other, array in arrays.items():
        if isinstance(array, np.ndarray) and array.dtype.kind != "O" and array.size == n_nodes in array.shape:
            attributes[other] = array.ravel().tolist()
        elif array.ndim == 2 and array.shape[0] == n_nodes:
            memberships[other] = array
    return replace(
        listing,
        form=form,
        attributes=attributes,
        memberships=memberships,
        unread=tuple(
            other for other in arrays if other not in attributes and other not in (listing.values.header or ())
        ),
        heeded=(*listing.heeded, "sheet"),
    )


def _graph_key(name: str, arrays: Mapping[str, Any], chosen: str | None) -> str:
    """Return the name of the graph's array: the one with a usual name, or else the only one of a fitting shape."""
    if chosen is not None:
        if chosen not in arrays:
            raise unknown_name(f"array of {name}", chosen, arrays)
        return chosen
    tables = [key for key, array in arrays.items() if array.ndim == 2 and min(array.shape) > 1]
    square = [key for key in tables if arrays[key].shape[0] == arrays[key].shape[1]]
    for fitting in (
        [key for key in square if plain_word(key) in _MATRIX_NAMES],
        [key for key in tables if plain_word(key) in _EDGE_NAMES],
        square,
        tables if len(arrays) == 1 else [],
    ):
        if len(fitting) == 1:
            return fitting[0]
    raise Doubt(
        f"{name} does not say which of its arrays is the graph. It has: {', '.join(arrays) or 'nothing'}.",
        *(Remedy({"sheet": key}) for key in square or tables),
    )


def _holds_edges(key: str, array: Any) -> bool:
    if not isinstance(array, np.ndarray) or array.ndim != 2:
        return False
    return plain_word(key) in _EDGE_NAMES or (2 in array.shape and array.shape != (2, 2))


def _list_edges(name: str, edges: Any, others: Mapping[str, Any], options: ReadOptions, first_id: int) -> Listing:
    """List an array of edges. If arrays beside it have a row for each node, its numbers are positions in those."""
    listing = list_array(name, edges, options)
    weights = {key: array for key, array in others.items() if plain_word(key) in _WEIGHT_NAMES}
    for key, array in weights.items():
        if array.size != len(listing.ends):
            raise InputError(f"{name} has {len(listing.ends):,} edges, but {array.size:,} numbers in {key}.")
        listing = replace(listing, values=edge_values(name, {key: array.ravel()}), taken=(), weight_column=0)
    ids = np.asarray(next(iter(listing.namings.values())))
    if ids.dtype.kind != "i" or len(ids) == 0 or ids[0] < first_id:
        return listing
    lengths = Counter(array.shape[0] for key, array in others.items() if array.ndim and "edge" not in key.lower())
    lengths -= Counter(array.shape[0] for key, array in weights.items() if "edge" not in key.lower())
    # An array as long as the list of edges is about the edges, unless the graph has just as many nodes.
    least = int(ids[-1]) - first_id + 1
    fitting = [size for size, _ in lengths.most_common() if size == least or least < size != len(listing.ends)]
    if not fitting:
        return listing
    namings = {"id": np.arange(fitting[0]) + first_id}
    return replace(listing, ends=(ids - first_id)[listing.ends], namings=namings, has_node_list=True)
