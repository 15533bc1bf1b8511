"""Paris: merge the clusters whose edges most exceed the product of their volumes, and cut at the best modularity."""

from collections.abc import Sequence

import numpy as np

from gpufair.backend import Device
from gpufair.core import Graph, Labels
from gpufair.methods.components import linked_subgraph, on_linked_nodes, with_isolated_nodes
from gpufair.methods.dendrograms import Dendrogram, pairs_of_nodes
from gpufair.methods.libraries import Library
from gpufair.methods.method import Method, SeedBySeed
from gpufair.methods.relative_weights import with_relative_weights

# scikit-network multiplies two clusters' shares of the weight in single precision, and fails if that gives 0.
_LIGHTEST = 1e-14


def _dendrogram(graph: Graph) -> Dendrogram:
    from scipy.sparse import csr_matrix
    from sknetwork.hierarchy import Paris

    rows = Paris(reorder=False).fit_predict(csr_matrix(graph.adjacency()))
    return Dendrogram(graph, pairs_of_nodes(rows[:, :2].astype(np.int64), graph.n_nodes), heights=rows[:, 2])


def _scikit_network(graph: Graph, *, seed: int) -> Labels:
    scaled = with_relative_weights(graph, lightest=_LIGHTEST)
    return on_linked_nodes(scaled, lambda linked: _dendrogram(linked).best_cut())


def _levels(graph: Graph, seeds: Sequence[int], device: Device) -> list[list[Labels]]:
    dendrogram = _dendrogram(linked_subgraph(with_relative_weights(graph, lightest=_LIGHTEST)))
    levels = [with_isolated_nodes(graph, cut) for cut in (dendrogram.best_cut(), *dendrogram.stable_cuts())]
    return [levels] * len(seeds)


METHOD = Method(
    name="paris",
    family="hierarchical",
    reference="Bonald, Charpentier, Galland and Hollocou (2018)",
    engines={
        "scikit-network": SeedBySeed(_scikit_network, library=Library("scikit-network", "sknetwork"), weighted=True)
    },
    levels={"scikit-network": _levels},
    randomised=False,
)
