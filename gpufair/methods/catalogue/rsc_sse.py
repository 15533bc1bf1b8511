"""Spectral clustering of the graph that joins each node to those whose adjacency rows are nearest to its own."""

import numpy as np

from gpufair.backend import Sparse
from gpufair.core import Counts, DeviceArray, Graph, Parameter
from gpufair.core.memory import require_memory
from gpufair.methods.array_engine import ArrayEngine, Run, row_slices
from gpufair.methods.common_parameters import K
from gpufair.methods.eigenvectors import cut_vectors, normalised_cut
from gpufair.methods.method import Method


def _scipy(graph: Graph, run: Run, *, k: int, neighbours: int) -> DeviceArray:
    return normalised_cut(run.shared(_vectors, graph, k, neighbours), k, run)


def _vectors(graph: Graph, run: Run, k: int, neighbours: int) -> DeviceArray:
    require_memory("rsc-sse", 100 * graph.n_nodes * min(neighbours, graph.n_nodes))
    nearest = nearest_rows(graph, min(neighbours, graph.n_nodes) - 1, run.rng.permutation(graph.n_nodes))
    return cut_vectors("rsc-sse", (nearest + nearest.T) / 2, k, run)


def nearest_rows(graph: Graph, count: int, rank: Counts) -> Sparse:
    """Return a matrix that marks, in each node's row, the `count` other nodes nearest to it. Lower ranks win ties.

    The squared distance of two rows is the sum of their squared lengths minus twice their product. So only the nodes
    two steps away, and the nodes with the shortest rows, can be among the nearest.
    """
    from scipy.sparse import csr_array

    matrix = graph.adjacency()
    n_nodes = graph.n_nodes
    squares = (matrix * matrix).sum(axis=1)
    lowest = np.lexsort((rank, squares))[: count + 1]
    found = []
    for rows in row_slices(np.minimum(graph.unweighted().adjacency() @ graph.degrees, n_nodes) + count):
        size = rows.stop - rows.start
        # These entries make the shortest rows candidates, and are too small to change a product.
        marks = (np.full(size * len(lowest), 1e-300), np.tile(lowest, size), np.arange(size + 1) * len(lowest))
        shared = (matrix[rows] @ matrix + csr_array(marks, shape=(size, n_nodes))).tocoo()
        keys = squares[shared.col] - 2 * shared.data
        near = np.flatnonzero((keys <= squares[lowest[-1]]) & (shared.row + rows.start != shared.col))
        near = near[np.lexsort((rank[shared.col[near]], keys[near], shared.row[near]))]
        firsts = np.searchsorted(shared.row[near], np.arange(size))
        found.append(shared.col[near[firsts[:, None] + np.arange(count)]].reshape(-1))
    entries = (np.ones(n_nodes * count), np.concatenate(found), np.arange(n_nodes + 1) * count)
    return csr_array(entries, shape=matrix.shape)


METHOD = Method(
    name="rsc-sse",
    family="spectral",
    reference="Zhang and Rohe (2018); Belkin and Niyogi (2003)",
    engines={"scipy": ArrayEngine(_scipy, weighted=True)},
    parameters=[K, Parameter("neighbours", int, 10, "nearest rows of each node, its own included", minimum=2)],
    revision=3,
)
