"""Running a method on a graph's linked nodes, or on each component, and keeping components apart."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Graph, Labels
from gpufair.core.arrays import distinct
from gpufair.core.components import component_labels


def on_linked_nodes(graph: Graph, detect: Callable[[Graph], Any]) -> Labels:
    """Label the nodes that have edges with `detect`, and leave each isolated node on its own."""
    if graph.n_edges == 0:
        return np.arange(graph.n_nodes, dtype=np.int32)
    return with_isolated_nodes(graph, detect(linked_subgraph(graph)))


def linked_subgraph(graph: Graph) -> Graph:
    """Return the graph without its isolated nodes."""
    return graph.subgraph(graph.degrees > 0) if graph.n_isolated else graph


def with_isolated_nodes(graph: Graph, linked_labels: Any) -> Labels:
    """Extend labels of `linked_subgraph(graph)` to the whole graph, with each isolated node on its own."""
    labels = np.arange(graph.n_nodes, dtype=np.int64) + graph.n_nodes
    labels[graph.degrees > 0] = linked_labels
    return distinct(labels)[1]


def on_each_component(graph: Graph, detect: Callable[[Graph], Labels]) -> Labels:
    """Label each connected component that has edges with `detect`, and leave each isolated node on its own."""
    labels = np.arange(graph.n_nodes)
    for nodes, component in linked_components(graph):
        labels[nodes] = nodes[detect(component)]
    return distinct(labels)[1]


def split_by_component(graph: Graph, labels: Labels) -> Labels:
    """Split the communities that span components, in each row of labels. Labels keep their order, renumbered from 0."""
    # The kernels must run without SciPy, so find each component's lowest node by pointer jumping.
    lowest = np.arange(graph.n_nodes, dtype=np.int32)
    ends = graph.edges.T
    while (ends := lowest[ends[:, ends[0] != ends[1]]]).size:
        np.minimum.at(lowest, ends.max(axis=0), ends.min(axis=0))
        while not np.array_equal(lowest, further := lowest[lowest]):
            lowest = further
    split = np.array(labels, np.int32)
    for row in np.atleast_2d(split):
        row[:] = np.unique(row.astype(np.int64) * graph.n_nodes + lowest, return_inverse=True)[1]
    return split


def linked_components(graph: Graph) -> list[tuple[NDArray[np.intp], Graph]]:
    """Return the nodes and the subgraph of each connected component that has edges."""
    linked = np.flatnonzero(graph.degrees)
    members = split_by(linked, component_labels(graph.n_nodes, graph.edges)[linked])
    return [(nodes, graph if len(nodes) == graph.n_nodes else graph.subgraph(nodes)) for nodes in members]


def split_by(rows: NDArray[Any], keys: NDArray[Any]) -> list[NDArray[Any]]:
    """Return the rows of each distinct key, in their order."""
    order = np.argsort(keys, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(keys[order])) + 1) if len(rows) else []
