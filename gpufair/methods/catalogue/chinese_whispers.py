"""Chinese whispers: for some rounds, nodes in random order adopt their neighbours' commonest label."""

from collections.abc import Sequence

from gpufair.backend import KernelJobs
from gpufair.core import Graph, Parameter
from gpufair.methods.kernel_engine import KernelEngine
from gpufair.methods.method import Method


def _kernel(graph: Graph, seeds: Sequence[int], *, rounds: int) -> KernelJobs:
    return KernelJobs(graph, seeds, n_rounds=rounds)


METHOD = Method(
    name="chinese-whispers",
    family="propagation",
    reference="Biemann (2006)",
    engines={"kernel": KernelEngine("chinese_whispers", _kernel, weighted=True)},
    parameters=[Parameter("rounds", int, 20, "passes over the nodes", minimum=1, maximum=100_000)],
)
