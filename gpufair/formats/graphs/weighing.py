"""Building the graph of a listing, under the policy for weights and direction."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Floats, Graph, InputError
from gpufair.core.weights import check_weights
from gpufair.core.wording import counted
from gpufair.formats.advice import Doubt, Remedy, idle_note
from gpufair.formats.graphs.listing import Listing
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.cells import NUMBER, as_cells, as_mask, matches
from gpufair.formats.tables.names import Names, as_numbers
from gpufair.formats.tables.table import SAMPLED_ROWS, Table, plain_word

# The edges' own keys, and the copies that some writers keep of the ends' ids.
_KEY_NAMES = r"id|index|key|suid|edgeid|(source|target)id"


def build_graph(listing: Listing, ids: Names, options: ReadOptions, is_directed: bool) -> tuple[Graph, tuple[str, ...]]:
    """Return the graph, and notes on what was assumed of its weights."""
    ends = listing.ends
    column = _weight_column(listing, options.weights)
    weights = None
    name = None
    notes = tuple[str, ...]()
    if column is not None:
        weights, notes = _read_weights(listing, column)
        name = listing.values.title(column)
    elif options.weights == "count":
        weights = np.ones(len(ends))
        name = "number of rows"
    if is_directed and isinstance(listing.is_arc, np.ndarray):
        # In a graph that mixes arcs and edges, each edge goes both ways.
        is_mutual = ~listing.is_arc & (ends[:, 0] != ends[:, 1])
        ends = np.concatenate([ends, ends[is_mutual, ::-1]])
        weights = None if weights is None else np.concatenate([weights, weights[is_mutual]])

    takes_greater = options.merge_directions == "max"
    graph = None if column is None else _as_unweighted(listing, ends, len(ids), weights, is_directed, takes_greater)
    if graph is not None:
        name = None
    elif takes_greater and weights is not None and not is_directed:
        graph = _with_greater_direction(ends, len(ids), weights)
    else:
        graph = Graph.from_edges(ends, len(ids), weights, directed=is_directed)
    if takes_greater and is_directed:
        notes += idle_note({"merge_directions": "max"}, "a graph that keeps its direction")
    unused = tuple(listing.values.title(index) for index in _unused(listing, column) if _could_weigh(listing, index))
    return replace(graph, ids=ids, weights_name=name, unused_numbers=unused), notes


def unused_words(listing: Listing, graph: Graph) -> tuple[str, ...]:
    """Return the titles of the edges' columns that hold something, and are neither used nor possible weights."""
    values = listing.values
    accounted = {graph.weights_name, *graph.unused_numbers}
    return tuple(
        values.title(index)
        for index in _unused(listing, None)
        if values.title(index) not in accounted and not matches(_first_cells(values, index), NUMBER).all()
    )


def _weight_column(listing: Listing, wanted: str | int | None) -> int | None:
    values = listing.values
    words = {plain_word(values.title(index)): index for index in reversed(range(values.width))}
    if wanted is None:
        column = words.get("weight", words.get("weights", listing.weight_column))
        return None if column in listing.taken else column
    # If the file has a column called count, "count" means that column, and not the number of rows.
    if wanted == "none" or (wanted == "count" and "count" not in words):
        return None
    if (column := values.find(wanted, "--weights")) in listing.taken[:2]:
        raise InputError(f"{values.name}: {values.title(column)} holds an end of the edges, so it is no --weights.")
    return column


def _read_weights(listing: Listing, column: int) -> tuple[Floats, tuple[str, ...]]:
    values = listing.values
    cells = values.column(column)
    notes: tuple[str, ...] = ()
    try:
        weights = as_numbers(cells, values.where)
        # One row with no weight is more likely a slip, or the end of a file that was cut short.
        if listing.may_omit_ones and 1 < cells.null_count < len(cells):
            weights = np.where(as_mask(cells.is_null()), 1.0, weights)
            notes = (f"{counted(cells.null_count, 'row')} of {values.name} have no weight, which was taken as 1.",)
        return check_weights(weights, values.where), notes
    except InputError as error:
        raise Doubt(str(error), Remedy({"weights": "none"}, "the weights do not matter"), otherwise="") from None


def _with_greater_direction(ends: NDArray[Any], n_nodes: int, weights: Floats) -> Graph:
    """Add up the repeats of each arc, and give an edge the weight of the heavier of its two arcs."""
    arcs = Graph.from_edges(ends, n_nodes, weights, directed=True)
    assert arcs.directions is not None
    return replace(
        Graph.from_edges(arcs.edges, n_nodes, arcs.directions.max(axis=1)),
        n_self_loops=arcs.n_self_loops,
        n_zero_weights=arcs.n_zero_weights,
        n_duplicates=len(ends) - arcs.n_self_loops - arcs.n_zero_weights - arcs.n_edges,
    )


def _as_unweighted(
    listing: Listing, ends: NDArray[Any], n_nodes: int, weights: Any, is_directed: bool, takes_greater: bool
) -> Graph | None:
    """Return the graph without weights if these only say which edges there are: all are 0 or 1, and none add up."""
    is_edge = weights > 0
    if not np.array_equal(weights, is_edge):
        return None
    graph = Graph.from_edges(ends[is_edge], n_nodes, directed=is_directed)
    n_added = graph.n_duplicates if listing.ones_are_weights else 0
    if n_added and takes_greater:
        n_added = Graph.from_edges(ends[is_edge], n_nodes, directed=True).n_duplicates
    if n_added:
        return None
    return replace(graph, n_zero_weights=len(ends) - int(is_edge.sum()))


def _unused(listing: Listing, weight_column: int | None) -> list[int]:
    """Return the columns that are not the ends, the weights, a key of the edges, or an index that pandas saved."""
    values = listing.values
    has_index = bool(values.header) and values.title(0) in ("column 1", "Unnamed: 0")
    return [
        index
        for index in range(has_index, values.width)
        if index not in (weight_column, *listing.taken)
        and not re.fullmatch(_KEY_NAMES, plain_word(values.title(index)))
    ]


def _could_weigh(listing: Listing, index: int) -> bool:
    cells = _first_cells(listing.values, index)
    return bool(matches(cells, NUMBER).all() and not matches(cells, r"^1(\.0*)?$").all())


def _first_cells(values: Table, index: int) -> Any:
    return as_cells(values.columns[index][:SAMPLED_ROWS]).drop_null()
