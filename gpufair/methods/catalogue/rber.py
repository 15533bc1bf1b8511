"""RBER: the Potts model with the Erdős–Rényi null model, by Leiden. It is CPM at resolution × the graph's density."""

from collections.abc import Sequence
from functools import partial

from gpufair.backend import KernelJobs
from gpufair.core import Graph
from gpufair.methods.common_parameters import ITERATIONS, RESOLUTION
from gpufair.methods.igraph_calls import leidenalg_labels
from gpufair.methods.kernel_engine import KernelEngine
from gpufair.methods.libraries import LEIDENALG
from gpufair.methods.method import Method, SeedBySeed


def _kernel(graph: Graph, seeds: Sequence[int], *, resolution: float, iterations: int) -> KernelJobs:
    return KernelJobs(graph, seeds, resolution=resolution * graph.density, by_size=True, n_rounds=iterations)


METHOD = Method(
    name="rber",
    family="modularity",
    reference="Reichardt and Bornholdt (2006)",
    engines={
        "kernel": KernelEngine("leiden", _kernel, weighted=True),
        "leidenalg": SeedBySeed(partial(leidenalg_labels, "RBER"), weighted=True, library=LEIDENALG),
    },
    parameters=[RESOLUTION, ITERATIONS],
)
