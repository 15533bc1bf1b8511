"""The `cuda` device with RAPIDS: edges and labels live in cuDF, and cuGraph can detect communities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.devices.cuda import CudaDevice
from gpufair.core import MAX_COUNT, DeviceArray, Graph

# cuGraph is steadier in float64, and it takes its precision from the weights.
_WEIGHT = np.float64


class RapidsDevice(CudaDevice):
    has_rapids = True

    def __init__(self, **options: Any) -> None:
        # Importing cuDF switches CuPy's allocator, so it comes before any array.
        import cudf
        import cugraph
        from rmm import mr

        super().__init__(**options)
        self._cudf = cudf
        self._cugraph = cugraph
        self._mr = mr
        # Without a pool, every temporary is a cudaMalloc. `rmm.reinitialize` would invalidate the user's arrays.
        if type(resource := mr.get_current_device_resource()) is mr.CudaMemoryResource:
            pool = mr.PoolMemoryResource(resource, initial_pool_size=0)
            mr.set_current_device_resource(mr.StatisticsResourceAdaptor(pool))

    def free_bytes(self) -> int:
        # A pool does not say how much of it is in use: only a statistics adaptor around it does. A user's own pool may
        # have no adaptor, and then counts as wholly free. If that is wrong, the batch runs out of memory and is halved.
        resource = self._mr.get_current_device_resource()
        n_taken = 0
        while isinstance(resource, self._mr.UpstreamResourceAdaptor):
            if isinstance(resource, self._mr.PoolMemoryResource):
                return super().free_bytes() + max(0, int(resource.pool_size()) - n_taken)
            if isinstance(resource, self._mr.StatisticsResourceAdaptor):
                n_taken = resource.allocation_counts.current_bytes
            resource = resource.get_upstream()
        return super().free_bytes()

    def describe(self) -> dict[str, str]:
        return {**super().describe(), "cudf": self._cudf.__version__, "cugraph": self._cugraph.__version__}

    def _upload(self, array: NDArray[Any]) -> DeviceArray:
        """Hold edge and label arrays in cuDF columns, and return CuPy's view, which keeps its column alive."""
        if array.dtype != np.int32 or not 0 < array.size <= MAX_COUNT:
            return super()._upload(array)
        return self._cudf.Series(array.reshape(-1)).values.reshape(array.shape)

    def cugraph_labels(self, graph: Graph, function: str, seed: int, **options: Any) -> DeviceArray:
        """Run one of cuGraph's community functions, and return labels 0..k-1 in node order, on the device.

        cuGraph's Louvain takes no seed, and its Leiden's seed changes little: their results depend on the node numbers.
        So each seed renumbers the nodes at random.
        """
        cupy = self.arrays
        nodes = cupy.arange(graph.n_nodes, dtype=np.int32)
        if graph.n_edges == 0:
            return nodes
        vertex_of = self.to_device(np.random.default_rng(seed).permutation(graph.n_nodes).astype(np.int32))
        edges = self.edge_list(graph)
        frame = self._cudf.DataFrame(
            {
                "source": vertex_of[edges.source],
                "destination": vertex_of[edges.target],
                "weight": cupy.ones(graph.n_edges, dtype=_WEIGHT)
                if graph.weights is None
                else self.to_device(graph.weights / graph.weights.mean()),
            }
        )
        network = self._cugraph.Graph()
        # Renumbering would undo the shuffle, and without `vertices` isolated nodes vanish.
        network.from_cudf_edgelist(frame, weight="weight", renumber=False, vertices=self._cudf.Series(nodes))
        result = getattr(self._cugraph, function)(network, **options)
        table, column = (result[0], "partition") if isinstance(result, tuple) else (result, "cluster")
        if len(table) != graph.n_nodes:
            raise RuntimeError(f"cugraph.{function} labelled {len(table)} of {graph.n_nodes} nodes.")
        # Rows come back in no promised order, and labels can have gaps.
        by_vertex = cupy.empty(graph.n_nodes, dtype=np.int32)
        by_vertex[table["vertex"].values] = table[column].values
        return cupy.unique(by_vertex[vertex_of], return_inverse=True)[1].astype(np.int32)
