"""Which node each position of some labels stands for, and finding those nodes in another form of the graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core.arrays import Floats, Labels
from gpufair.core.edges import simplify
from gpufair.core.errors import InputError
from gpufair.core.graph import Graph


@dataclass(frozen=True, eq=False)
class NodeOrder:
    """All the nodes of a graph, in some order.

    Attributes
    ----------
    nodes
        The graph's number of the node at each position, or None for the graph's own order.
    stands_for
        For a truth that is a random sample: how many nodes the node at each position stands for.
    """

    graph: Graph
    nodes: Labels | None = None
    stands_for: Floats | None = None

    @classmethod
    def as_listed(cls, graph: Graph) -> "NodeOrder":
        """Return the order in which the file or object behind this graph listed the nodes."""
        source = graph.source_nodes
        if source is None or source.own_order is None:
            return cls(graph)
        if source.kept is None:
            return cls(graph, source.own_order)
        kept_in_order = source.own_order[np.isin(source.own_order, source.kept)]
        return cls(graph, np.searchsorted(source.kept, kept_in_order).astype(np.int32))

    @property
    def ids(self) -> NDArray[Any]:
        return self.arranged(self.graph.node_ids)

    def arranged(self, by_node: NDArray[Any]) -> NDArray[Any]:
        """Rearrange values from the graph's own node order into this order."""
        return by_node if self.nodes is None else by_node[..., self.nodes]

    def names_in(self, other: Graph) -> NDArray[Any]:
        """Return what another form of the graph calls the node at each position.

        That is usually the node's id. But a matrix or `graph.edges` has only node numbers, which can look like ids. So
        this tries the ids and each possible numbering, and takes the first that reproduces the other graph's edges.
        """
        graph = self.graph
        if other.edges is graph.edges and other.n_nodes == graph.n_nodes:
            return self.arranged(other.node_ids)
        if other.node_ids.dtype.kind not in "iu" or other.n_edges != graph.n_edges:
            return self.ids
        if np.array_equal(other.node_ids, graph.node_ids) and np.array_equal(other.edges, graph.edges):
            return self.ids
        namings = [graph.node_ids] if graph.node_ids.dtype.kind in "iu" else []
        for order in (self.nodes, None, NodeOrder.as_listed(graph).nodes):
            namings.append(np.arange(graph.n_nodes) if order is None else np.argsort(order))
        for names in namings:
            if _gives_edges_of(other, graph, names):
                return self.arranged(names)
        # No naming gives the same edges. If the degrees are the same but fall on other nodes under every naming, this
        # is the same graph, renumbered. A rewired graph keeps each node's degree,
        # and a different graph has other degrees.
        is_renumbered = np.array_equal(np.sort(graph.degrees), np.sort(other.degrees)) and not any(
            np.array_equal(graph.degrees[np.argsort(names)], other.degrees) for names in namings
        )
        if is_renumbered:
            raise InputError(
                "These labels come from a form of the graph that names or numbers its nodes in another way, so they "
                "cannot be matched to this one. Pass that form, or a dict of labels by this one's node ids."
            )
        return self.ids

    def within(self, other: Graph) -> "NodeOrder | None":
        """Return this order in terms of another graph's node numbers, or None unless it has exactly the same nodes."""
        if other is self.graph:
            return self
        if other.n_nodes != self.graph.n_nodes:
            return None
        numbers = _numbers_of(self.names_in(other), other)
        if numbers is None or (numbers < 0).any():
            return None
        return NodeOrder(other, None if (np.diff(numbers) > 0).all() else numbers)

    def is_same(self, other: "NodeOrder") -> bool:
        return self is other or np.array_equal(self.ids, other.ids)


def _numbers_of(names: NDArray[Any], graph: Graph) -> Labels | None:
    """Return the graph's number for each name, or −1. Return None if text would have to be compared with numbers."""
    ids = graph.node_ids
    if (names.dtype.kind in "iu") != (ids.dtype.kind in "iu"):
        return None
    if np.array_equal(names, ids):
        return np.arange(len(ids), dtype=np.int32)
    by_id = np.argsort(ids, kind="stable")
    places = by_id[np.minimum(np.searchsorted(ids, names, sorter=by_id), len(ids) - 1)]
    return np.where(ids[places] == names, places, -1).astype(np.int32)


def _gives_edges_of(other: Graph, graph: Graph, names: NDArray[Any]) -> bool:
    """Tell whether calling the nodes of `graph` by these names gives the edges of `other`."""
    numbers = _numbers_of(names, other)
    if numbers is None or (numbers[graph.degrees > 0] < 0).any():
        return False
    return np.array_equal(simplify(numbers[graph.edges])[0], other.edges)
