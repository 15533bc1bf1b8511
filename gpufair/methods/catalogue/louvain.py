"""Louvain: move nodes while modularity rises, merge the communities into nodes, and repeat."""

from gpufair.backend import KernelJobs, cugraph_labels
from gpufair.core import DeviceArray, Graph, Labels
from gpufair.methods.common_parameters import RESOLUTION
from gpufair.methods.igraph_calls import igraph_labels
from gpufair.methods.kernel_engine import KernelEngine
from gpufair.methods.libraries import IGRAPH
from gpufair.methods.method import Method, SeedBySeed


def _cugraph(graph: Graph, *, seed: int, resolution: float) -> DeviceArray:
    return cugraph_labels(graph, "louvain", seed, resolution=resolution)


def _igraph(graph: Graph, *, seed: int, resolution: float) -> Labels:
    return igraph_labels(graph, "community_multilevel", seed, resolution=resolution)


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
)
