"""Weights without their unit, so that seconds and hours give the same communities."""

from dataclasses import replace

import numpy as np

from gpufair.core import Floats, Graph

# Lighter edges than this share of the heaviest count as this heavy, which keeps products of weights within range.
_LIGHTEST = 1e-30


def with_relative_weights(graph: Graph) -> Graph:
    """Return an undirected graph with its weights scaled to a mean of 1, or with none if they are all equal."""
    if graph.weights is None or graph.n_edges == 0:
        return graph.unweighted()
    # Single precision hides the rounding that a change of unit leaves in the last bits.
    shares = np.maximum(graph.weights / graph.weights.max(), _LIGHTEST).astype(np.float32).astype(np.float64)
    return graph.unweighted() if shares.min() == 1 else replace(graph, weights=shares / shares.mean())


def weights_or_ones(graph: Graph) -> Floats:
    return np.ones(graph.n_edges) if graph.weights is None else graph.weights
