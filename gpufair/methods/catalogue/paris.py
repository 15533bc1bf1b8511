"""Paris: merge the clusters whose edges most exceed the product of their volumes, and cut at the best modularity."""

import numpy as np

from gpufair.core import Graph, Labels
from gpufair.methods.best_cut import best_cut
from gpufair.methods.components import on_linked_nodes
from gpufair.methods.libraries import Library
from gpufair.methods.method import Method, SeedBySeed
from gpufair.methods.relative_weights import with_relative_weights

# scikit-network multiplies two clusters' shares of the weight in single precision, and fails if that gives 0.
_LIGHTEST = 1e-14


def _cut_dendrogram(graph: Graph) -> Labels:
    from scipy.sparse import csr_matrix
    from sknetwork.hierarchy import Paris

    dendrogram = Paris(reorder=False).fit_predict(csr_matrix(graph.adjacency()))
    # Row i makes cluster n + i. Any one of a cluster's nodes can stand for it.
    merged, member = dendrogram[:, :2].astype(np.int64), list(range(graph.n_nodes))
    for cluster in merged[:, 0].tolist():
        member.append(member[cluster])
    return best_cut(graph, np.array(member)[merged], dendrogram[:, 2])


def _scikit_network(graph: Graph, *, seed: int) -> Labels:
    return on_linked_nodes(with_relative_weights(graph, lightest=_LIGHTEST), _cut_dendrogram)


METHOD = Method(
    name="paris",
    family="hierarchical",
    reference="Bonald, Charpentier, Galland and Hollocou (2018)",
    engines={
        "scikit-network": SeedBySeed(_scikit_network, library=Library("scikit-network", "sknetwork"), weighted=True)
    },
    randomised=False,
)
