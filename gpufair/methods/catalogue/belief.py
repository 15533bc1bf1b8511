"""Modularity belief propagation: the consensus of all partitions of high modularity, in place of the best one."""

import math
from typing import Any

import numpy as np

from gpufair.backend import get_device, propagate_beliefs
from gpufair.core import Graph, Labels, Parameter
from gpufair.core.components import components
from gpufair.core.memory import require_memory
from gpufair.methods.array_engine import added_modularity
from gpufair.methods.components import on_linked_nodes, split_by_component
from gpufair.methods.kernel_engine import kernel_runner
from gpufair.methods.method import Method, SeedBySeed
from gpufair.methods.relative_weights import with_relative_weights

# If the marginals settle this near to uniform, on average, propagation has found no communities.
_UNIFORM = 0.02


def critical_beta(graph: Graph, q: int) -> float:
    """Return the inverse temperature at which noise in the messages neither grows nor dies away."""
    from scipy.optimize import brentq

    mean_degree = 2 * graph.n_edges / graph.n_nodes
    weights = graph.weights
    unweighted = math.log(q / (math.sqrt(mean_degree) - 1) + 1)
    if weights is None:
        return unweighted

    def growth(log_beta: float) -> float:
        fading = np.exp(-math.exp(log_beta) * weights)
        return float(mean_degree * np.mean(((1 - fading) / (1 + (q - 1) * fading)) ** 2) - 1)

    return math.exp(brentq(growth, math.log(unweighted / weights.max()) - 1, math.log(unweighted / weights.min()) + 1))


def _best_consensus(graph: Graph, rng: np.random.Generator, *, kmax: int, sweeps: int, threshold: float) -> Labels:
    matrix = graph.adjacency()
    if 2 * graph.n_edges == graph.n_nodes:
        # The temperature is undefined for a graph of separate edges.
        return components(matrix)
    kmax = min(kmax, graph.n_nodes)
    host = kernel_runner(get_device("cpu"))
    require_memory("belief", matrix.nnz * (24 * kmax + 60))
    order = rng.permutation(graph.n_nodes)
    matrix = matrix[order][:, order].sorted_indices()
    strengths = graph.strengths[order]
    best = np.zeros(graph.n_nodes, np.int32)
    best_modularity = 0.0
    for q in range(2, kmax + 1):
        marginals = propagate_beliefs(host, matrix, q, critical_beta(graph, q), sweeps, rng)
        if marginals is None or abs(marginals * q - 1).mean() < _UNIFORM:
            continue
        labels = marginals.argmax(axis=1).astype(np.int32)
        modularity = added_modularity(matrix, labels, strengths, strengths.sum())
        if modularity < best_modularity + threshold:
            break
        best, best_modularity = labels, modularity
    return split_by_component(graph, best[np.argsort(order)])


def _kernel(graph: Graph, *, seed: int, **parameters: Any) -> Labels:
    rng = np.random.default_rng(seed)
    return on_linked_nodes(with_relative_weights(graph), lambda linked: _best_consensus(linked, rng, **parameters))


METHOD = Method(
    name="belief",
    family="inference",
    reference="Zhang and Moore (2014)",
    engines={"kernel": SeedBySeed(_kernel, weighted=True)},
    parameters=[
        Parameter("kmax", int, 7, "the most communities to try", minimum=2, maximum=1000),
        Parameter("sweeps", int, 300, "the most passes for each number of communities", minimum=1, maximum=100_000),
        Parameter("threshold", float, 0.005, "the modularity that one more community must gain", maximum=1),
    ],
    revision=3,
)
