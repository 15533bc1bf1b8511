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
# The `gpu_edges` of a method that spends its time on the host, or in calls too small to fill a GPU.
NEVER = float("inf")


@dataclass(frozen=True)
class Run:
    """Where one run computes, and its random numbers."""

    device: Device
    algebra: Algebra
    seed: int
    rng: np.random.Generator

    def shared(self, function: Callable[..., DeviceArray], graph: Graph, *arguments: Hashable) -> NDArray[Any]:
        """Return `function(graph, run, *arguments)` on the host, working it out once for all of the graph's seeds.

        The function must use nothing of the graph but its edges and weights. Its random numbers are always the same.
        """

        def compute() -> NDArray[Any]:
            run = replace(self, seed=0, rng=np.random.default_rng(0))
            # A copy does not keep alive a larger array that the result is a view of.
            return to_host(function(graph, run, *arguments)).copy()

        # A GPU rounds differently, and a result must not depend on what ran before it.
        return SHARED_RESULTS.get((function, graph.digest, self.device.name, arguments), compute)


@dataclass(frozen=True)
class ArrayEngine:
    """An engine made of `function(graph, run, **parameters)`, which returns any whole number for each node.

    The function sees only the nodes that have edges, and more of them than its `k`. The rest stay alone.
    Any weights have a mean of 1.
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

        # On matrices this narrow more threads mostly wait, and their number would change the rounding.
        with threadpool_limits(1, user_api="blas"):
            try:
                return [device.to_device(self._labels(request, device)) for request in requests]
            finally:
                SHARED_RESULTS.trim()

    def _labels(self, request: Request, device: Device) -> Labels:
        graph, linked = graph_for(self, request.graph), np.flatnonzero(request.graph.degrees)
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


def modularity_of_parts(matrix: Sparse, labels: Labels, strengths: Floats, volume: float) -> float:
    """Return what a partition of some nodes adds to the modularity of a graph whose strengths sum to `volume`.

    `matrix` holds the edges among these nodes, and `strengths` are theirs in the whole graph.
    """
    inside = matrix.data @ (np.repeat(labels, np.diff(matrix.indptr)) == labels[matrix.indices])
    return float(inside / volume - ((np.bincount(labels, strengths) / volume) ** 2).sum())


def row_slices(n_entries: Floats) -> list[slice]:
    """Split the rows of a sparse product, each of up to so many entries, into runs that take little memory."""
    starts = np.flatnonzero(np.diff(np.cumsum(n_entries) // _ENTRIES_AT_ONCE, prepend=-1)).tolist()
    return [slice(*ends) for ends in pairwise([*starts, len(n_entries)])]
