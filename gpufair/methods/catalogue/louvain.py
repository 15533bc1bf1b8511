"""Louvain: move nodes while modularity rises, merge the communities into nodes, and repeat."""

from collections.abc import Iterator, Sequence

import numpy as np

from gpufair.backend import Device, KernelJobs, cugraph_labels, louvain_passes, to_host
from gpufair.core import DeviceArray, Graph, Labels
from gpufair.methods.common_parameters import RESOLUTION
from gpufair.methods.igraph_calls import call_igraph, igraph_labels
from gpufair.methods.kernel_engine import KernelEngine, kernel_runner
from gpufair.methods.libraries import IGRAPH
from gpufair.methods.method import Method, SeedBySeed


def _cugraph(graph: Graph, *, seed: int, resolution: float) -> DeviceArray:
    return cugraph_labels(graph, "louvain", seed, resolution=resolution)


def _igraph(graph: Graph, *, seed: int, resolution: float) -> Labels:
    return igraph_labels(graph, "community_multilevel", seed, resolution=resolution)


def _kernel_levels(graph: Graph, seeds: Sequence[int], device: Device, *, resolution: float) -> Iterator[Labels]:
    for passes in to_host(louvain_passes(kernel_runner(device), KernelJobs(graph, seeds, resolution))):
        yield passes[passes[:, 0] >= 0]


def _igraph_levels(graph: Graph, seeds: Sequence[int], device: Device, *, resolution: float) -> Iterator[Labels]:
    for seed in map(int, seeds):
        passes = call_igraph(graph, "community_multilevel", seed, resolution=resolution, return_levels=True)
        # igraph lists no pass if the first moves no node.
        yield np.array([one.membership for one in passes] or [range(graph.n_nodes)], np.int32)


METHOD = Method(
    name="louvain",
    family="modularity",
    reference="Blondel, Guillaume, Lambiotte and Lefebvre (2008)",
    engines={
        "kernel": KernelEngine("louvain", KernelJobs, weighted=True, directed=True),
        "cugraph": SeedBySeed(_cugraph, weighted=True, uses_gpu=True),
        "igraph": SeedBySeed(_igraph, weighted=True, library=IGRAPH),
    },
    parameters=[RESOLUTION],
    levels={"kernel": _kernel_levels, "igraph": _igraph_levels},
)
