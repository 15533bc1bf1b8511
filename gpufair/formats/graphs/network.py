"""From a listing to a graph, under the policy for weights and direction."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Graph, InputError, Labels, unknown_name
from gpufair.core.weights import check_weights
from gpufair.formats.graphs.listing import Listing
from gpufair.formats.graphs.stored import GRAPH_FACTS
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.cells import NUMBER, as_cells, matches
from gpufair.formats.tables.names import Names, as_names, as_numbers, encode, show
from gpufair.formats.tables.table import Table, plain_word


@dataclass(frozen=True)
class Network:
    """A graph with what is needed to match labels to it.

    Attributes
    ----------
    form
        What it was read as, such as "an edge list".
    listed
        The graph's number for each node in the order of the source's own node list, if it has one.
    namings, attributes
        Each way of naming the nodes, the one in use first, and each node attribute: all in listed order.
    has_order
        False where neither a node list nor numeric ids say which node comes first.
    lost_direction
        Whether the source says that it has a direction, and the graph has none.
    """

    name: str
    form: str
    graph: Graph
    listed: Labels | None = None
    namings: Mapping[str, Names] = field(default_factory=dict)
    attributes: Mapping[str, Iterable[Any]] = field(default_factory=dict)
    has_order: bool = True
    lost_direction: bool = False
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, graph: Graph) -> "Network":
        listed = np.arange(graph.n_nodes, dtype=np.int32)
        return cls("The graph", "a Graph", graph, listed, {"id": graph.node_ids}, graph.node_values)

    def named_by(self, naming: str) -> "Network":
        """Return the same network with its nodes named, and so ordered, in another way."""
        if naming not in self.namings and naming not in self.attributes:
            raise unknown_name(f"node attribute of {self.name}", naming, {*self.namings, *self.attributes})
        ids, listed = _number(self.name, naming, {**self.attributes, **self.namings}[naming])
        numbers = np.empty_like(listed)
        numbers[self.listed] = listed
        namings = {naming: ids[listed]} | {key: value for key, value in self.namings.items() if key != naming}
        return replace(self, graph=renumbered(self.graph, numbers, ids), listed=listed, namings=namings)


def build_network(name: str, listing: Listing, options: ReadOptions) -> Network:
    (naming, names), *others = listing.namings.items()
    ends, listed, namings, has_order = listing.ends, None, {}, True
    if listing.has_node_list:
        ids, listed = _number(name, naming, names)
        ends = listed[ends]
        namings = {naming: ids[listed]} | {key: as_names(as_cells(values)) for key, values in others}
    else:
        ids = np.asarray(names)
        # Sorted order is beyond doubt if it is also the order in which the names first appear.
        has_order = ids.dtype != object or all(map(_appear_in_order, (ends[:1000], ends)))

    has_arcs, notes = bool(np.any(listing.is_arc)), listing.notes
    is_directed = bool(options.directed) and (has_arcs or listing.is_arc is None)
    if options.directed and not is_directed:
        notes += (f"{name} is undirected, so it has no direction to keep.",)
    graph = _build_graph(replace(listing, ends=ends), ids, options.weights, is_directed)
    lost_direction = has_arcs and not is_directed
    return Network(name, listing.form, graph, listed, namings, listing.attributes, has_order, lost_direction, notes)


def _build_graph(listing: Listing, ids: Names, wanted: str | int | None, is_directed: bool) -> Graph:
    ends, values, column = listing.ends, listing.values, _weight_column(listing, wanted)
    weights, name, n_zeros = None, None, 0
    if column is not None:
        weights = check_weights(as_numbers(values.column(column), values.where), values.where)
        name = values.title(column)
    elif wanted == "count":
        weights, name = np.ones(len(ends)), "number of rows"
    if is_directed and isinstance(listing.is_arc, np.ndarray):
        # Among arcs, an edge goes both ways.
        is_mutual = ~listing.is_arc & (ends[:, 0] != ends[:, 1])
        ends = np.concatenate([ends, ends[is_mutual, ::-1]])
        weights = None if weights is None else np.concatenate([weights, weights[is_mutual]])
    if column is not None and weights is not None and np.array_equal(weights, is_edge := weights > 0):
        # Zeros and ones say only which edges there are.
        n_zeros, ends, weights, name = len(ends) - int(is_edge.sum()), ends[is_edge], None, None
    graph = Graph.from_edges(ends, len(ids), weights, directed=is_directed)
    others = (index for index in range(values.width) if index != column and index not in listing.taken)
    unused = tuple(values.title(index) for index in others if _could_weigh(values, index))
    return replace(
        graph, ids=ids, n_zero_weights=n_zeros + graph.n_zero_weights, weights_name=name, unused_numbers=unused
    )


def _weight_column(listing: Listing, wanted: str | int | None) -> int | None:
    values = listing.values
    words = {plain_word(values.title(index)): index for index in reversed(range(values.width))}
    if wanted is None:
        column = words.get("weight", words.get("weights", listing.weight_column))
        return None if column in listing.taken else column
    # A column that is called count comes before the word.
    if wanted == "none" or (wanted == "count" and "count" not in words):
        return None
    if (column := values.find(wanted, "--weights")) in listing.taken:
        raise InputError(f"{values.name}: {values.title(column)} holds an end of the edges, so it is no --weights.")
    return column


def _could_weigh(values: Table, index: int) -> bool:
    """Tell whether a column holds numbers other than 1, and is not the edges' own key."""
    is_index = index == 0 and bool(values.header) and values.title(0) in ("column 1", "Unnamed: 0")
    if is_index or re.fullmatch(r"id|index|key|suid|edgeid|(source|target)id", plain_word(values.title(index))):
        return False
    cells = as_cells(values.columns[index][:1000]).drop_null()
    return bool(matches(cells, NUMBER).all() and not matches(cells, r"^1(\.0*)?$").all())


def _appear_in_order(ends: Labels) -> bool:
    return bool((np.diff(np.maximum.accumulate(ends.ravel()), prepend=-1) <= 1).all())


def renumbered(graph: Graph, numbers: NDArray[Any], ids: Names) -> Graph:
    """Return the graph on `ids` in which each node has its new number."""
    moved = Graph.from_edges(numbers[graph.arcs], len(ids), graph.arc_weights, directed=graph.directed)
    return replace(moved, ids=ids, **{fact: getattr(graph, fact) for fact in GRAPH_FACTS})


def _number(name: str, naming: str, names: Iterable[Any]) -> tuple[Names, Labels]:
    ids, listed = encode(cells := as_cells(names))
    if cells.null_count:
        raise InputError(f"{name}: node {int(np.argmin(listed)) + 1} of its list has no {naming}.")
    if len(ids) < len(listed):
        raise InputError(f"{name}: several nodes have the {naming} {show(ids[np.argmax(np.bincount(listed))])}.")
    return ids, listed
