"""Weights without their unit, so that seconds and hours give the same communities."""

from dataclasses import replace

import numpy as np

from gpufair.core import Floats, Graph

# No edge counts as lighter than this share of the heaviest, which keeps products of weights within range.
_LIGHTEST = 1e-30
# A library that compares gains with a fixed tolerance can take the weights as they are if the heaviest is in this
# range.
_ORDINARY = (1e-6, 1e30)


def with_relative_weights(graph: Graph, *, lightest: float = _LIGHTEST) -> Graph:
    """Return an undirected graph with its weights scaled to a mean of 1, or with none if they are all equal."""
    if graph.weights is None or graph.n_edges == 0:
        return graph.unweighted()
    # Single precision hides the rounding that a change of unit leaves in the last bits.
    shares = np.maximum(graph.weights / graph.weights.max(), lightest).astype(np.float32).astype(np.float64)
    return graph.unweighted() if shares.min() == 1 else replace(graph, weights=shares / shares.mean())


def in_ordinary_unit(graph: Graph) -> Graph:
    """Return the graph itself or, if its weights are all tiny or some are huge, a copy whose heaviest arc weighs 1."""
    weights = graph.arc_weights
    if weights is None or graph.n_edges == 0 or _ORDINARY[0] <= weights.max() <= _ORDINARY[1]:
        return graph
    shares = np.maximum(weights / weights.max(), _LIGHTEST)
    return Graph.from_edges(graph.arcs, graph.n_nodes, shares, directed=graph.directed)


def weights_or_ones(graph: Graph) -> Floats:
    return np.ones(graph.n_edges) if graph.weights is None else graph.weights
