"""Leiden: Louvain with a refinement before each merge, which keeps communities connected."""

from collections.abc import Iterator, Sequence

from gpufair.backend import Device, KernelJobs, cugraph_labels, detect_with_kernel, to_host
from gpufair.core import DeviceArray, Graph, Labels
from gpufair.methods.common_parameters import ITERATIONS, RESOLUTION
from gpufair.methods.igraph_calls import igraph_labels
from gpufair.methods.kernel_engine import KernelEngine, kernel_runner
from gpufair.methods.libraries import IGRAPH
from gpufair.methods.method import Method, SeedBySeed
from gpufair.methods.splitting import levels_by_splitting


def _cugraph(graph: Graph, *, seed: int, resolution: float, iterations: int) -> DeviceArray:
    # cuGraph's max_iter does not count iterations. It runs just one, and max_iter caps that iteration's levels.
    return cugraph_labels(graph, "leiden", seed, resolution=resolution, random_state=seed)


def leiden_jobs(graph: Graph, seeds: Sequence[int], *, resolution: float, iterations: int) -> KernelJobs:
    return KernelJobs(graph, seeds, resolution=resolution, n_rounds=iterations)


def _levels(
    graph: Graph, seeds: Sequence[int], device: Device, *, resolution: float, iterations: int
) -> Iterator[list[Labels]]:
    # Leiden's passes merge refined fragments that only serve its search, so they are no levels of the graph.
    jobs = leiden_jobs(graph, seeds, resolution=resolution, iterations=iterations)
    (found,) = detect_with_kernel(kernel_runner(device), "leiden", [jobs])
    for labels, seed in zip(to_host(found), seeds, strict=True):
        yield levels_by_splitting(graph, labels, int(seed), device)


def _igraph(graph: Graph, *, seed: int, resolution: float, iterations: int) -> Labels:
    return igraph_labels(
        graph, "community_leiden", seed, objective_function="modularity", resolution=resolution, n_iterations=iterations
    )


METHOD = Method(
    name="leiden",
    family="modularity",
    reference="Traag, Waltman and van Eck (2019)",
    engines={
        "kernel": KernelEngine("leiden", leiden_jobs, weighted=True, directed=True),
        "cugraph": SeedBySeed(_cugraph, weighted=True, uses_gpu=True, lacks=frozenset({"iterations"})),
        "igraph": SeedBySeed(_igraph, weighted=True, library=IGRAPH),
    },
    parameters=[RESOLUTION, ITERATIONS],
    levels={"kernel": _levels},
)
