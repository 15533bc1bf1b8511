"""Numbering a graph's nodes in the sorted order of their names, and again when they gain other names or more nodes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpufair.core import Graph, InputError, Labels, unknown_name
from gpufair.core.graph import SourceNodes
from gpufair.formats.graphs.listing import Listing
from gpufair.formats.graphs.stored import GRAPH_FACTS
from gpufair.formats.tables.cells import TEXT, as_cells
from gpufair.formats.tables.names import Names, as_names, encode, show


def number_nodes(name: str, listing: Listing) -> SourceNodes:
    (naming, names), *others = listing.namings.items()
    if not listing.has_node_list:
        ids = np.asarray(names)
        # The sorted order is the source's own if it is also the order in which the names first appear.
        has_order = ids.dtype != object or all(map(_appear_in_order, (listing.ends[:1000], listing.ends)))
        return SourceNodes(ids, has_order=has_order)
    ids, listed = _sort(name, naming, names)
    return SourceNodes(ids, listed, {naming: ids[listed]} | {key: as_names(as_cells(own)) for key, own in others})


def placed(values: Iterable[Any], positions: Labels, n_nodes: int) -> NDArray[Any]:
    """Return a node attribute with each value at its position, and None for the other nodes."""
    by_node = np.full(n_nodes, None, object)
    by_node[positions] = np.fromiter(values, object)
    return by_node


def named_by(graph: Graph, naming: str, name: str) -> Graph:
    """Return a graph that has just been read with its nodes named, and so ordered, in another way."""
    nodes = graph.source_nodes
    assert nodes is not None
    if naming not in nodes.namings and naming not in graph.node_values:
        raise unknown_name(f"node attribute of {name}", naming, {*nodes.namings, *graph.node_values})
    names = nodes.namings[naming] if naming in nodes.namings else graph.node_values[naming][nodes.listed].tolist()
    ids, listed = _sort(name, naming, names)
    numbers = np.empty_like(listed)
    numbers[nodes.listed] = listed
    namings = {naming: ids[listed]} | {key: own for key, own in nodes.namings.items() if key != naming}
    return _renumbered(graph, numbers, SourceNodes(ids, listed, namings))


def with_more_nodes(graph: Graph, new: Names) -> Graph:
    """Return the graph with isolated nodes of these names. It loses its protected groups, which lack them."""
    nodes = graph.source_nodes or SourceNodes(graph.node_ids)
    old_and_new = [as_cells(nodes.ids), as_cells(new)]
    if old_and_new[0].type != old_and_new[1].type:
        old_and_new = [some_ids.cast(TEXT) for some_ids in old_and_new]
    ids, positions = encode(pa.concat_arrays(old_and_new))
    old, added = np.split(positions, [len(nodes.ids)])
    grown = replace(nodes, ids=ids, listed=None if nodes.listed is None else old[nodes.listed])
    if nodes.kept is None:
        return _renumbered(graph, old, grown)
    kept = np.union1d(old[nodes.kept], added).astype(np.intp)
    return _renumbered(graph, np.searchsorted(kept, old[nodes.kept]), replace(grown, kept=kept))


def _renumbered(graph: Graph, numbers: NDArray[Any], nodes: SourceNodes) -> Graph:
    ids = nodes.ids if nodes.kept is None else nodes.ids[nodes.kept]
    return replace(
        Graph.from_edges(numbers[graph.arcs], len(ids), graph.arc_weights, directed=graph.directed),
        ids=ids,
        source_nodes=nodes,
        node_values={key: placed(values, numbers, len(ids)) for key, values in graph.node_values.items()},
        **{fact: getattr(graph, fact) for fact in GRAPH_FACTS},
    )


def _appear_in_order(ends: Labels) -> bool:
    return bool((np.diff(np.maximum.accumulate(ends.ravel()), prepend=-1) <= 1).all())


def _sort(name: str, naming: str, names: Iterable[Any]) -> tuple[Names, Labels]:
    """Return a list of nodes in sorted order, and the position there of each one."""
    cells = as_cells(names)
    ids, listed = encode(cells)
    if cells.null_count:
        raise InputError(f"{name}: node {int(np.argmin(listed)) + 1} of its list has no {naming}.")
    if len(ids) < len(listed):
        raise InputError(f"{name}: several nodes have the {naming} {show(ids[np.argmax(np.bincount(listed))])}.")
    return ids, listed
