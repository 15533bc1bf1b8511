"""MCODE: grow complexes from the nodes with the densest neighbourhoods. Nodes in no complex are left out."""

from typing import Any

import numpy as np

from gpufair.core import UNASSIGNED, Graph, Labels, Parameter
from gpufair.methods.igraph_calls import as_igraph
from gpufair.methods.libraries import IGRAPH
from gpufair.methods.method import Method, SeedBySeed

# A weight exactly at the threshold must not pass it by a rounding error.
_SLACK = 1 + 1e-9


def _weight(network: Any, nodes: list[int]) -> float:
    """Return k × density for the highest k-core among these nodes."""
    neighbourhood = network.induced_subgraph(nodes, implementation="create_from_scratch")
    coreness = neighbourhood.coreness()
    k = max(coreness)
    core = neighbourhood.induced_subgraph([node for node, level in enumerate(coreness) if level == k])
    return float(2 * k * core.ecount() / max(core.vcount() * (core.vcount() - 1), 1))


def _igraph(graph: Graph, *, seed: int, threshold: float) -> Labels:
    network = as_igraph(graph)
    neighbours = network.get_adjlist()
    weights = [_weight(network, [node, *others]) for node, others in enumerate(neighbours)]
    complex_of = [UNASSIGNED] * graph.n_nodes
    for start in sorted(range(graph.n_nodes), key=weights.__getitem__, reverse=True):
        if complex_of[start] != UNASSIGNED:
            continue
        complex_of[start] = start
        frontier = [start]
        least = (1 - threshold) * weights[start] * _SLACK
        while frontier:
            for other in neighbours[frontier.pop()]:
                if complex_of[other] == UNASSIGNED and weights[other] > least:
                    complex_of[other] = start
                    frontier.append(other)

    # The "haircut" keeps only each complex's 2-core.
    labels = np.array(complex_of, np.int32)
    inside = graph.edges[labels[graph.edges[:, 0]] == labels[graph.edges[:, 1]]]
    stays = np.array(as_igraph(Graph(graph.n_nodes, inside)).coreness()) >= 2
    labels[stays] = np.unique(labels[stays], return_inverse=True)[1]
    labels[~stays] = UNASSIGNED
    return labels


METHOD = Method(
    name="mcode",
    family="other",
    reference="Bader and Hogue (2003)",
    engines={"igraph": SeedBySeed(_igraph, library=IGRAPH)},
    parameters=[Parameter("threshold", float, 0.2, "how far a member's weight may fall below the first's", maximum=1)],
    randomised=False,
)
