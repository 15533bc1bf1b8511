"""Leading eigenvector: split communities in two by the modularity matrix, while modularity rises.

igraph has this method, but on graphs of thousands of nodes it fails now and then, and does not repeat for a seed.
"""

from typing import Any

import numpy as np

from gpufair.core import Floats, Graph, Labels
from gpufair.core.components import component_labels
from gpufair.methods.components import split_by
from gpufair.methods.method import Method, SeedBySeed
from gpufair.methods.relative_weights import with_relative_weights

_DENSE_NODES = 200


def _leading_vector(inside: Any, strengths: Floats, volume: float) -> Floats:
    """Return the top eigenvector of one community's modularity matrix, whose diagonal makes each row sum to 0."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    shares = strengths / volume
    row_sums = inside.sum(axis=1) - strengths * shares.sum()
    if len(strengths) <= _DENSE_NODES:
        vectors = np.linalg.eigh(inside.toarray() - np.outer(strengths, shares) - np.diag(row_sums))[1]
    else:
        # The solver's tolerance is relative, and without the shift an indivisible community's eigenvalue would be 0.
        shift = inside.data.mean() if inside.nnz else 1
        matrix = LinearOperator(
            inside.shape, lambda x: inside @ x - strengths * (shares @ x) + (shift - row_sums) * x, dtype=float
        )
        vectors = eigsh(matrix, 1, which="LA", tol=1e-8, rng=np.random.default_rng(0))[1]
    return np.asarray(vectors[:, -1])


def _scipy(graph: Graph, *, seed: int) -> Labels:
    graph = with_relative_weights(graph)
    matrix = graph.adjacency()
    volume = graph.strengths.sum()
    labels = component_labels(graph.n_nodes, graph.edges)
    waiting = split_by(np.arange(graph.n_nodes), labels)
    n_communities = len(waiting)
    while waiting:
        if len(nodes := waiting.pop()) == 1:
            continue
        inside = matrix[nodes][:, nodes]
        strengths = graph.strengths[nodes]
        moved = _leading_vector(inside, strengths, volume) > 0
        if strengths[moved].sum() * strengths[~moved].sum() > volume * (inside @ moved)[~moved].sum():
            labels[nodes[moved]] = n_communities
            n_communities += 1
            waiting += [nodes[moved], nodes[~moved]]
    return labels


METHOD = Method(
    name="eigenvector",
    family="spectral",
    reference="Newman (2006)",
    engines={"scipy": SeedBySeed(_scipy, weighted=True)},
    randomised=False,
    revision=2,
)
