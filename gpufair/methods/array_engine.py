"""The engine of the methods that are written in arrays, and what those methods share."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import Algebra, Device, Sparse, algebra_on, to_host
from gpufair.core import DeviceArray, Floats, Graph, Labels
from gpufair.methods.method import Request, graph_for
from gpufair.methods.relative_weights import with_relative_weights
from gpufair.methods.shared_results import SHARED_RESULTS

_ENTRIES_AT_ONCE = 2**21
# The `gpu_edges` of a method that never gains from a GPU: it works on the host, or in calls too small to fill one.
NEVER = float("inf")


@dataclass(frozen=True)
class Run:
    """Where one run computes, and its random numbers."""

    device: Device
    algebra: Algebra
    seed: int
    rng: np.random.Generator

    def shared(self, function: Callable[..., DeviceArray], graph: Graph, *arguments: Hashable) -> NDArray[Any]:
        """Return `function(graph, run, *arguments)` on the host, computed once and shared by all of the graph's seeds.

        The function may use only the graph's edges and weights. It is always handed the random numbers of seed 0.
        """

        def compute() -> NDArray[Any]:
            run = replace(self, seed=0, rng=np.random.default_rng(0))
            # Copy the result, since it may be a view that would keep a larger array alive.
            return to_host(function(graph, run, *arguments)).copy()

        # The device is in the key because a GPU rounds differently, and a result must not depend on what ran before it.
        return SHARED_RESULTS.get((function, graph.digest, self.device.name, arguments), compute)


@dataclass(frozen=True)
class ArrayEngine:
    """An engine made of `function(graph, run, **parameters)`, which returns any whole number for each node.

    The function is handed only the nodes that have edges, and is called only if they outnumber its `k`. Each isolated
    node becomes a community of its own. Any weights are scaled to a mean of 1.
    """

    function: Callable[..., DeviceArray]
    lacks: frozenset[str] = frozenset()
    # An estimate: on smaller graphs the calls to the device cost more than its arithmetic saves.
    gpu_edges: float = 200_000
    weighted: bool = False
    directed = False
    uses_gpu = True
    batched = False
    library = None

    def run(self, requests: Sequence[Request], device: Device) -> list[DeviceArray]:
        from threadpoolctl import threadpool_limits

        # On matrices this narrow, extra BLAS threads mostly wait, and their number would change the rounding.
        with threadpool_limits(1, user_api="blas"):
            try:
                return [device.to_device(self._labels(request, device)) for request in requests]
            finally:
                SHARED_RESULTS.trim()

    def _labels(self, request: Request, device: Device) -> Labels:
        graph = graph_for(self, request.graph)
        linked = np.flatnonzero(request.graph.degrees)
        labels = np.tile(np.arange(graph.n_nodes, dtype=np.int32), (len(request.seeds), 1))
        if len(linked) <= request.parameters.get("k", 0):
            return labels
        graph = with_relative_weights(graph.subgraph(linked) if graph.n_isolated else graph)
        runs = [Run(device, algebra_on(device), seed, np.random.default_rng(seed)) for seed in map(int, request.seeds)]
        for row, found in zip(labels, self._find(graph, runs, **request.parameters), strict=True):
            _, first, community = np.unique(to_host(found), return_index=True, return_inverse=True)
            row[linked] = linked[first][community]
            row[:] = np.unique(row, return_inverse=True)[1]
        return labels

    def _find(self, graph: Graph, runs: Sequence[Run], **parameters: Any) -> Iterator[DeviceArray]:
        return (self.function(graph, run, **parameters) for run in runs)


def added_modularity(matrix: Sparse, labels: Labels, strengths: Floats, volume: float) -> float:
    """Return what a partition of some of a graph's nodes adds to its modularity.

    `matrix` holds the edges among these nodes, `strengths` are their strengths in the whole graph, and `volume` is the
    sum of all nodes' strengths.
    """
    inside = matrix.data @ (np.repeat(labels, np.diff(matrix.indptr)) == labels[matrix.indices])
    return float(inside / volume - ((np.bincount(labels, strengths) / volume) ** 2).sum())


def row_slices(n_entries: Floats) -> list[slice]:
    """Split the rows of a sparse product into slices that take little memory. `n_entries` bounds each row's entries."""
    starts = np.flatnonzero(np.diff(np.cumsum(n_entries) // _ENTRIES_AT_ONCE, prepend=-1)).tolist()
    return [slice(*ends) for ends in pairwise([*starts, len(n_entries)])]
