"""Nested SBM: the lowest level of the hierarchy of block models that has the least description length."""

import math
from collections.abc import Sequence

import numpy as np

from gpufair.backend import Device, KernelJobs, nested_blocks, to_host
from gpufair.core import Graph, Labels
from gpufair.methods.catalogue.sbm import szekeres_table
from gpufair.methods.graph_tool_calls import block_labels
from gpufair.methods.kernel_engine import KernelEngine, kernel_runner
from gpufair.methods.libraries import GRAPH_TOOL
from gpufair.methods.method import Method, SeedBySeed


def _kernel(graph: Graph, seeds: Sequence[int]) -> KernelJobs:
    # A matrix holds the edges between blocks, so this keeps memory in proportion to the edges.
    room = min(graph.n_nodes, 4 * math.isqrt(graph.n_edges) + 256)
    return KernelJobs(graph, seeds, n_spins=room, width=2, table=szekeres_table())


def block_levels(graph: Graph, seeds: Sequence[int], device: Device) -> list[Labels]:
    """Return the kernel's [level, node] labels for each seed, lowest level first. The lowest is the method's partition.

    Each level has fewer blocks than the one before. The top level, with a single block, is kept only if it is the sole
    one.
    """
    jobs = _kernel(graph.undirected().unweighted(), seeds)
    found = []
    for levels in to_host(nested_blocks(kernel_runner(device), jobs)):
        n_blocks = levels.max(axis=1, initial=-1) + 1
        is_new = (n_blocks[1:] < n_blocks[:-1]) & (n_blocks[1:] > n_blocks[-1])
        found.append(levels[np.append(True, is_new)])
    return found


def _graph_tool(graph: Graph, *, seed: int) -> Labels:
    return block_labels(graph, seed, lambda library, network: library.minimize_nested_blockmodel_dl(network).levels[0])


METHOD = Method(
    name="sbm-nested",
    family="inference",
    reference="Peixoto (2014)",
    # graph-tool comes first: the kernel's description is mostly shorter, and that can mean other blocks.
    engines={"graph-tool": SeedBySeed(_graph_tool, library=GRAPH_TOOL), "kernel": KernelEngine("sbm_nested", _kernel)},
    levels={"kernel": block_levels},
)
