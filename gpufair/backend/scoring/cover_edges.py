"""The passes over the edges that scoring covers takes: with the kernels of `covers.cu`, and in plain SciPy."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from gpufair.backend.devices.device import to_host
from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.launch.packing import Packed, pack
from gpufair.backend.launch.source import load_program
from gpufair.backend.launch.units import TOTAL_UNITS
from gpufair.backend.scoring.cover_cells import FullCover
from gpufair.core import Counts, DeviceArray, Floats, Graph
from gpufair.core.arrays import sum_by


class PlainCoverEdges:
    """A graph's edges without their direction. A pair's two arcs are one edge of their summed weight."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.weights = graph.pair_weights
        self.strengths = graph.arc_strengths
        self.total_weight = float(self.strengths.sum() / 2)

    def enclosed(self, cover: FullCover) -> Floats:
        """Return the weight of each node's edges inside communities, as a share of all weight.

        As in Shen's modularity, an edge counts once for each community that holds it, divided by the product of its
        ends' numbers of communities.
        """
        ends = self.graph.edges.T
        shares = self._holding(cover).sum(axis=1) / cover.counts[ends].prod(axis=0) * self._each_weight()
        return sum_by(ends.ravel(), np.tile(shares, 2), self.graph.n_nodes) / (self.total_weight or 1)

    def enclosed_share(self, cover: FullCover) -> float:
        """Return the share of all weight that is inside communities."""
        return float(self.enclosed(cover).sum() / 2)

    def inside(self, truth: FullCover, within: tuple[FullCover, Counts] | None = None) -> tuple[Counts, Floats]:
        """Return the number and the weight of each true community's edges.

        `within` is a prediction and the predicted partner of each true community. If it is given, only the edges that
        are also inside the partner count.
        """
        held = self._holding(truth)
        if within is not None:
            held = held.multiply(self._holding(within[0])[:, within[1]])
        return held.sum(axis=0).astype(np.int64), self._each_weight() @ held

    def _each_weight(self) -> Floats:
        return np.ones(self.graph.n_edges) if self.weights is None else self.weights

    def _holding(self, cover: FullCover) -> Any:
        """Return a sparse matrix of edges × communities, with a 1 where the community holds both ends."""
        matrix = cover.cover.matrix()
        return matrix[self.graph.edges[:, 0]].multiply(matrix[self.graph.edges[:, 1]]).tocsr()


class KernelCoverEdges(PlainCoverEdges):
    def __init__(self, graph: Graph, device: KernelDevice) -> None:
        super().__init__(graph)
        self._device = device
        self._program = load_program("covers")
        edge_list = device.edge_list(graph)
        edges = {
            "count": graph.n_edges,
            "source": edge_list.source,
            "target": edge_list.target,
            "weight": None if self.weights is None else device.to_device(self.weights),
        }
        self._edges = pack(self._program, "Edges", edges, device.address)
        self._memberships: WeakKeyDictionary[FullCover, Packed] = WeakKeyDictionary()

    def enclosed(self, cover: FullCover) -> Floats:
        sums = self._device.arrays.zeros(cover.n_nodes, np.int64)
        self._sum_enclosed(cover, sums)
        return np.asarray(to_host(sums) / TOTAL_UNITS)

    def enclosed_share(self, cover: FullCover) -> float:
        return self._sum_enclosed(cover, None)

    def _sum_enclosed(self, cover: FullCover, by_node: DeviceArray | None) -> float:
        total = self._device.arrays.zeros(1, np.int64)
        arguments = {"cover": self._placed(cover), "total_weight": self.total_weight or 1.0}
        self._launch("sum_enclosed_edges", **arguments, total=total, enclosed=by_node)
        return float(to_host(total)[0] / TOTAL_UNITS)

    def inside(self, truth: FullCover, within: tuple[FullCover, Counts] | None = None) -> tuple[Counts, Floats]:
        device = self._device
        counts, sums = (device.arrays.zeros(truth.n_communities, np.int64) for _ in range(2))
        placed = self._placed(truth)
        volumes = np.ones(1) if self.weights is None else truth.totals(self.strengths)
        self._launch(
            "sum_inside_edges",
            truth=placed,
            volume=device.to_device(volumes),
            predicted=placed if within is None else self._placed(within[0]),
            partner=None if within is None else device.to_device(within[1].astype(np.int32)),
            n_inside=counts,
            inside=sums,
        )
        n_inside = to_host(counts)
        return n_inside, n_inside.astype(float) if self.weights is None else to_host(sums) / TOTAL_UNITS * volumes

    def _placed(self, cover: FullCover) -> Packed:
        """Return the kernels' `Memberships`."""
        if cover not in self._memberships:
            communities = cover.cover.communities
            only = np.where(cover.counts == 1, cover.cover.first, -1) if cover.cover.overlaps else communities
            arrays = {"first": cover.starts, "community": communities, "only": only}
            placed = {name: self._device.to_device(array) for name, array in arrays.items()}
            self._memberships[cover] = pack(self._program, "Memberships", placed, self._device.address)
        return self._memberships[cover]

    def _launch(self, kernel: str, **arguments: Any) -> None:
        n_blocks = self._device.blocks_for_items(self.graph.n_edges)
        self._device.launch(self._program, kernel, n_blocks, edges=self._edges, **arguments)
        self._device.synchronise()
