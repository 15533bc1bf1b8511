"""Significance: the partition whose dense communities are least likely in a random graph, by Leiden."""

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
    return KernelJobs(graph, seeds, n_rounds=iterations, width=2)


METHOD = Method(
    name="significance",
    family="statistical",
    reference="Traag, Krings and Van Dooren (2013)",
    engines={
        "kernel": KernelEngine("significance", _kernel),
        "leidenalg": SeedBySeed(partial(leidenalg_labels, "Significance"), library=LEIDENALG),
    },
    parameters=[ITERATIONS],
)
