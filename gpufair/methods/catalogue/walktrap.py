"""Walktrap: merge communities from which short random walks end alike, and cut at the best modularity."""

from collections.abc import Sequence

import numpy as np

from gpufair.backend import Device, Mergers, get_device, walktrap_mergers
from gpufair.core import Graph, InputError, Labels, Parameter
from gpufair.core.components import component_labels
from gpufair.core.memory import require_memory
from gpufair.methods.array_engine import ArrayEngine, Run
from gpufair.methods.components import linked_subgraph, with_isolated_nodes
from gpufair.methods.dendrograms import Dendrogram, pairs_of_nodes
from gpufair.methods.igraph_calls import igraph_labels
from gpufair.methods.kernel_engine import kernel_runner
from gpufair.methods.libraries import IGRAPH
from gpufair.methods.method import Method, SeedBySeed
from gpufair.methods.relative_weights import with_relative_weights

# Longer walks end so alike that the kernel's dot products run out of digits. igraph subtracts the profiles instead,
# which keeps its digits for walks twice as long.
_MOST_KERNEL_STEPS = 10


def mergers_of(graph: Graph, device: Device, steps: int) -> Mergers:
    """Return all of the kernel's mergers, for a graph from `with_relative_weights` and walks of up to 10 steps."""
    return walktrap_mergers(kernel_runner(device), kernel_runner(get_device("cpu")), graph, steps)


def _kernel(graph: Graph, run: Run, *, steps: int) -> Labels:
    if steps > _MOST_KERNEL_STEPS:
        return _igraph(graph, seed=run.seed, steps=steps)
    return _best_cut(graph, mergers_of(graph, run.device, steps))


def _best_cut(graph: Graph, mergers: Mergers) -> Labels:
    modularity = np.cumsum(np.append(0, mergers.gains))
    # Of equally good cuts, igraph takes the last.
    n_made = np.flatnonzero(modularity == modularity.max())[-1]
    made = graph.n_nodes + np.arange(n_made).repeat(2)
    links = np.column_stack([mergers.communities[:n_made].ravel(), made])
    return component_labels(graph.n_nodes + n_made, links)[: graph.n_nodes]


def _levels(graph: Graph, seeds: Sequence[int], device: Device, *, steps: int) -> list[list[Labels]]:
    if steps > _MOST_KERNEL_STEPS:
        raise InputError(f"walktrap gives levels for walks of up to {_MOST_KERNEL_STEPS} steps, not {steps}.")
    linked = with_relative_weights(linked_subgraph(graph))
    mergers = mergers_of(linked, device, steps)
    pairs = pairs_of_nodes(mergers.communities, linked.n_nodes)
    cuts = [_best_cut(linked, mergers), *Dendrogram(linked, pairs, heights=np.arange(len(pairs))).stable_cuts()]
    return [[with_isolated_nodes(graph, cut) for cut in cuts]] * len(seeds)


def _igraph(graph: Graph, *, seed: int, steps: int) -> Labels:
    # igraph keeps each community's distribution, in doubles, over the nodes that its walks reach.
    mean_branching = max(1.0, np.square(graph.degrees, dtype=float).sum() / max(2 * graph.n_edges, 1))
    n_reached = np.exp(min(steps * np.log(mean_branching), np.log(max(graph.n_nodes, 1))))
    require_memory("walktrap", 8 * (graph.n_nodes - graph.n_isolated) * n_reached)
    return igraph_labels(with_relative_weights(graph), "community_walktrap", seed, steps=steps)


METHOD = Method(
    name="walktrap",
    family="flow",
    reference="Pons and Latapy (2005)",
    engines={
        "kernel": ArrayEngine(_kernel, weighted=True),
        "igraph": SeedBySeed(_igraph, library=IGRAPH, weighted=True),
    },
    parameters=[Parameter("steps", int, 4, "the length of the walks", minimum=1, maximum=1000)],
    levels={"kernel": _levels},
    randomised=False,
)
