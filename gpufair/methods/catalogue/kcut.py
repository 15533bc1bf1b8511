"""Kcut: split each community spectrally into a few parts, for as long as that raises modularity."""

import numpy as np

from gpufair.backend import Sparse
from gpufair.core import Floats, Graph, Labels, Parameter
from gpufair.core.components import components
from gpufair.methods.array_engine import NEVER, ArrayEngine, Run, added_modularity
from gpufair.methods.eigenvectors import leading_eigenvectors, unit_rows
from gpufair.methods.k_means import k_means
from gpufair.methods.method import Method


def _scipy(graph: Graph, run: Run, *, kmax: int) -> Labels:
    labels = np.empty(graph.n_nodes, np.int32)
    volume = graph.strengths.sum()
    waiting = [(np.arange(graph.n_nodes), graph.adjacency())]
    while waiting:
        nodes, matrix = waiting.pop()
        labels[nodes] = nodes[0]
        split = _best_split(matrix, graph.strengths[nodes], volume, kmax, run)
        members = np.split(np.argsort(split, kind="stable"), np.cumsum(np.unique(split, return_counts=True)[1])[:-1])
        if len(members) > 1:
            waiting += [(nodes[own], matrix[own][:, own]) for own in members]
    return labels


def _best_split(matrix: Sparse, strengths: Floats, volume: float, kmax: int, run: Run) -> Labels:
    """Return the labels of the split of one community that gains most modularity. They are all 0 if no split gains."""
    component = components(matrix)
    # Separating components always gains.
    if component.any() or len(component) == 1:
        return component
    vectors = leading_eigenvectors("kcut", matrix, min(kmax, len(component)), run)
    splits = [k_means(unit_rows(vectors[:, :k]), k, run) for k in range(2, vectors.shape[1] + 1)]
    return max([component, *splits], key=lambda split: added_modularity(matrix, split, strengths, volume))


METHOD = Method(
    name="kcut",
    family="spectral",
    reference="Ruan and Zhang (2007)",
    engines={"scipy": ArrayEngine(_scipy, gpu_edges=NEVER, weighted=True)},
    parameters=[Parameter("kmax", int, 4, "the most parts of one split", minimum=2, maximum=1000)],
    revision=3,
)
