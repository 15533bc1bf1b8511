"""Surprise: the partition whose share of edges inside communities is least likely by chance, by Leiden."""

from collections.abc import Sequence
from functools import partial

from gpufair.backend import KernelJobs
from gpufair.core import Graph
from gpufair.methods.common_parameters import ITERATIONS
from gpufair.methods.igraph_calls import leidenalg_labels
from gpufair.methods.kernel_engine import KernelEngine
from gpufair.methods.libraries import LEIDENALG
from gpufair.methods.method import Method, SeedBySeed


def _kernel(graph: Graph, seeds: Sequence[int], *, iterations: int) -> KernelJobs:
    return KernelJobs(graph, seeds, n_rounds=iterations)


METHOD = Method(
    name="surprise",
    family="statistical",
    reference="Traag, Aldecoa and Delvenne (2015)",
    engines={
        "kernel": KernelEngine("surprise", _kernel, weighted=True),
        "leidenalg": SeedBySeed(partial(leidenalg_labels, "Surprise"), weighted=True, library=LEIDENALG),
    },
    parameters=[ITERATIONS],
)
