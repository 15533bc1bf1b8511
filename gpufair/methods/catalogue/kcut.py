"""Kcut: split each community spectrally into a few parts, for as long as that raises modularity."""

import numpy as np

from gpufair.backend import Sparse
from gpufair.core import Floats, Graph, Labels, Parameter
from gpufair.core.components import components
from gpufair.methods.array_engine import NEVER, ArrayEngine, Run, modularity_of_parts
from gpufair.methods.eigenvectors import leading_eigenvectors, unit_rows
from gpufair.methods.k_means import k_means
from gpufair.methods.method import Method


def _scipy(graph: Graph, run: Run, *, kmax: int) -> Labels:
    labels, volume = np.empty(graph.n_nodes, np.int32), graph.strengths.sum()
    waiting = [(np.arange(graph.n_nodes), graph.adjacency())]
    while waiting:
        nodes, matrix = waiting.pop()
        labels[nodes] = nodes[0]
        parts = _best_split(matrix, graph.strengths[nodes], volume, kmax, run)
        members = np.split(np.argsort(parts, kind="stable"), np.cumsum(np.unique(parts, return_counts=True)[1])[:-1])
        if len(members) > 1:
            waiting += [(nodes[part], matrix[part][:, part]) for part in members]
    return labels


def _best_split(matrix: Sparse, strengths: Floats, volume: float, kmax: int, run: Run) -> Labels:
    """Return the parts of one community that give the most modularity: just one, if no split gains any."""
    pieces = components(matrix)
    # Parting pieces that no edge joins always gains.
    if pieces.any() or len(pieces) == 1:
        return pieces
    vectors = leading_eigenvectors("kcut", matrix, min(kmax, len(pieces)), run)
    splits = [k_means(unit_rows(vectors[:, :k]), k, run) for k in range(2, vectors.shape[1] + 1)]
    return max([pieces, *splits], key=lambda parts: modularity_of_parts(matrix, parts, strengths, volume))


METHOD = Method(
    name="kcut",
    family="spectral",
    reference="Ruan and Zhang (2007)",
    engines={"scipy": ArrayEngine(_scipy, gpu_edges=NEVER, weighted=True)},
    parameters=[Parameter("kmax", int, 4, "the most parts of one split", minimum=2, maximum=1000)],
    revision=3,
)
