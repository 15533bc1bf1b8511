"""SBM: the degree-corrected stochastic block model of least description length."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from gpufair.backend import KernelJobs
from gpufair.core import Floats, Graph, Labels
from gpufair.methods.graph_tool_calls import block_labels
from gpufair.methods.kernel_engine import KernelEngine
from gpufair.methods.libraries import GRAPH_TOOL
from gpufair.methods.method import Method, SeedBySeed


@cache
def szekeres_table() -> Floats:
    """Return Szekeres's g and ln f at equal steps of √u.

    There are about f exp(g √e) / e ways to write e as a sum of up to u √e whole numbers.
    """
    v = np.geomspace(1e-12, 400, 200_000)
    slope = v / np.expm1(v)
    u = v / np.sqrt(v[0] + np.append(0, np.cumsum(np.diff(v) * (slope[1:] + slope[:-1]) / 2)))
    g = 2 * v / u - u * np.log(-np.expm1(-v))
    f = v / (8**0.5 * np.pi * u * np.sqrt(-np.expm1(-v) - u**2 / 2 * np.exp(-v)))
    table = [np.interp(np.linspace(0, 4, 1025), np.sqrt(u), column) for column in (g, np.log(f))]
    # Rounding hides the last bits of the logarithms, which differ between machines.
    return np.asarray(np.rint(np.column_stack(table) * 2**20) / 2**20)


def _kernel(graph: Graph, seeds: Sequence[int]) -> KernelJobs:
    # More than about √m blocks never shorten the description, not even for a ring of cliques.
    room = min(graph.n_nodes, 3 * math.isqrt(graph.n_edges) // 2 + 16)
    return KernelJobs(graph, seeds, n_spins=room, width=2, table=szekeres_table())


def _graph_tool(graph: Graph, *, seed: int) -> Labels:
    return block_labels(graph, seed, lambda library, network: library.minimize_blockmodel_dl(network))


METHOD = Method(
    name="sbm",
    family="inference",
    reference="Peixoto (2014)",
    # graph-tool comes first: near the limit of detection it returns one block where the kernel finds a few.
    engines={"graph-tool": SeedBySeed(_graph_tool, library=GRAPH_TOOL), "kernel": KernelEngine("sbm", _kernel)},
    revision=2,
)
