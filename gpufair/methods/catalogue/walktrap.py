"""Walktrap: merge communities from which short random walks end alike, and cut at the best modularity."""

import numpy as np

from gpufair.core import Graph, Labels, Parameter
from gpufair.core.memory import require_memory
from gpufair.methods.igraph_calls import igraph_labels
from gpufair.methods.libraries import IGRAPH
from gpufair.methods.method import Method, SeedBySeed
from gpufair.methods.relative_weights import with_relative_weights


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
    engines={"igraph": SeedBySeed(_igraph, library=IGRAPH, weighted=True)},
    parameters=[Parameter("steps", int, 4, "the length of the walks", minimum=1, maximum=1000)],
    randomised=False,
)
