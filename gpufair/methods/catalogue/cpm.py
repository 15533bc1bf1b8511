"""CPM: the constant Potts model, by Leiden. Its communities are denser than the resolution, and sparser between."""

from collections.abc import Sequence

from gpufair.backend import KernelJobs
from gpufair.core import Graph, Labels, Parameter
from gpufair.methods.common_parameters import ITERATIONS
from gpufair.methods.igraph_calls import leidenalg_labels
from gpufair.methods.kernel_engine import KernelEngine
from gpufair.methods.libraries import LEIDENALG
from gpufair.methods.method import Method, SeedBySeed
from gpufair.methods.relative_weights import in_ordinary_unit


def _kernel(graph: Graph, seeds: Sequence[int], *, resolution: float | None, iterations: int) -> KernelJobs:
    resolution = graph.density if resolution is None else resolution
    return KernelJobs(graph, seeds, resolution=resolution, by_size=True, n_rounds=iterations)


def _leidenalg(graph: Graph, *, seed: int, resolution: float | None, iterations: int) -> Labels:
    resolution = graph.density if resolution is None else resolution
    graph = in_ordinary_unit(graph)
    resolution *= 1 if graph.weights is None else graph.weights.mean()
    return leidenalg_labels("CPM", graph, seed=seed, iterations=iterations, resolution=resolution)


METHOD = Method(
    name="cpm",
    family="modularity",
    reference="Traag, Van Dooren and Nesterov (2011)",
    engines={
        "kernel": KernelEngine("leiden", _kernel, weighted=True),
        "leidenalg": SeedBySeed(_leidenalg, weighted=True, library=LEIDENALG),
    },
    parameters=[
        Parameter(
            "resolution",
            float,
            None,
            "a community's least density, in mean weights; by default the graph's",
            maximum=1,
            optional=True,
        ),
        ITERATIONS,
    ],
)
