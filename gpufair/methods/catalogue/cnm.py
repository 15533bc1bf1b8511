"""CNM: merge the two communities that raise modularity most, until no merge raises it."""

from gpufair.core import Graph, Labels
from gpufair.methods.igraph_calls import igraph_labels
from gpufair.methods.libraries import IGRAPH
from gpufair.methods.method import Method, SeedBySeed
from gpufair.methods.relative_weights import with_relative_weights


def _igraph(graph: Graph, *, seed: int) -> Labels:
    return igraph_labels(with_relative_weights(graph), "community_fastgreedy", seed)


METHOD = Method(
    name="cnm",
    family="modularity",
    reference="Clauset, Newman and Moore (2004)",
    engines={"igraph": SeedBySeed(_igraph, library=IGRAPH, weighted=True)},
    randomised=False,
)
