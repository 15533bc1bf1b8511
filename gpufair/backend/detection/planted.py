"""The kernels of `planted.cu`. They run on the host, between steps in NumPy that would cost a GPU more in copies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.launch.source import load_program
from gpufair.core import Floats, Graph, Labels


class Links:
    """A graph's arcs, as the kernels take them.

    `matrix` is the adjacency matrix, with a loop of negligible weight at each node, so that a node's own community is
    always among its neighbours'.
    """

    def __init__(self, host: KernelDevice, graph: Graph) -> None:
        from scipy.sparse import eye_array

        self._host = host
        self._program = load_program("planted")
        self._strengths = graph.strengths
        self.matrix = matrix = graph.adjacency() + 1e-300 * eye_array(graph.n_nodes, format="csr")
        self._links = {
            "first_arc": matrix.indptr.astype(np.uint32),
            "target": matrix.indices.astype(np.int32),
            "weight": matrix.data,
        }
        # Scale each node's weights, so that its edges are as much evidence whether they are all light or all heavy.
        self._scale = graph.strengths / np.maximum(np.add.reduceat(matrix.data**2, matrix.indptr[:-1]), 1e-300)

    def own_edges(self, labels: Labels) -> Floats:
        """Return the weight of each node's edges inside its community."""
        found = np.empty(len(labels))
        self._launch(
            "count_own_edges", self._n_blocks(len(labels)), n_nodes=len(labels), labels=labels, n_own_edges=found
        )
        return found

    def likeliest(
        self, labels: Labels, nodes: NDArray[np.intp], joining: Floats, staying: Floats, attributes: Floats | None
    ) -> Labels:
        """Return the likeliest community of each of these nodes.

        Each row of `joining` and `staying` is a kernel `Terms`.
        """
        found = np.empty(len(nodes), np.int32)
        n_blocks = self._n_blocks(len(nodes))
        self._launch(
            "find_likeliest",
            n_blocks,
            n_chosen=len(nodes),
            n_communities=len(joining),
            chosen=nodes.astype(np.int32),
            labels=labels,
            strength=self._strengths,
            scale=self._scale,
            joining=joining.view(np.uint8),
            staying=staying.view(np.uint8),
            attributes=attributes,
            tallies=np.zeros((n_blocks, len(joining))),
            likeliest=found,
        )
        return found

    def _n_blocks(self, n_nodes: int) -> int:
        return self._host.blocks_for_jobs(n_nodes, n_nodes * self.matrix.nnz // (4 * len(self._scale)))

    def _launch(self, kernel: str, n_blocks: int, **arguments: Any) -> None:
        self._host.launch(self._program, kernel, n_blocks, links=self._links, **arguments)
