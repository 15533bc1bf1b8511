"""Weights as the kernels hold them: whole numbers, whose sums do not depend on their order."""

import numpy as np

from gpufair.core import Counts, Floats, Graph

# The weights of all edges add up to this.
# Arcs add up to twice that, which leaves room for a sign and one more doubling.
TOTAL_UNITS = 2.0**60


def uneven_weights(graph: Graph) -> Floats | None:
    """Return each edge's weight, summed over its two arcs if directed, or None if all edges weigh the same."""
    if graph.directions is not None:
        return np.asarray(graph.directions.sum(axis=1))
    return None if graph.weights is None or (graph.weights == graph.weights[:1]).all() else graph.weights


def in_units(weights: Floats, totals: Floats | float) -> Counts:
    """Return weights as whole-number shares of `TOTAL_UNITS`. A positive weight gets at least 1."""
    return np.maximum((weights / totals * TOTAL_UNITS).astype(np.int64), weights > 0)


def node_volumes(graph: Graph) -> Counts:
    """Return [node, way]: the weight that leaves each node and that enters it. Each column is about `TOTAL_UNITS`."""
    if graph.directions is None:
        volumes = np.stack([graph.strengths] * 2, axis=1)
    else:
        ways = graph.directions, graph.directions[:, ::-1]
        volumes = np.stack([np.bincount(graph.edges.ravel(), way.ravel(), graph.n_nodes) for way in ways], axis=1)
    return in_units(volumes, volumes[:, 0].sum() or 1)
