"""Running the methods of igraph and leidenalg repeatably."""

import random
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from gpufair.core import Graph, Labels
from gpufair.methods.relative_weights import in_ordinary_unit

_converted: WeakKeyDictionary[Graph, Any] = WeakKeyDictionary()


def as_igraph(graph: Graph) -> Any:
    """Return the graph as an `igraph.Graph`, which is made once and must not be changed."""
    if graph not in _converted:
        _converted[graph] = graph.to_igraph()
    return _converted[graph]


def call_igraph(graph: Graph, function: str, seed: int, **options: Any) -> Any:
    """Call one of `igraph.Graph`'s community functions, with any weights and with igraph's global generator seeded."""
    import igraph

    options |= _weights(graph)
    igraph.set_random_number_generator(random.Random(seed))
    try:
        return getattr(as_igraph(in_ordinary_unit(graph)), function)(**options)
    finally:
        igraph.set_random_number_generator(random)


def igraph_labels(graph: Graph, function: str, seed: int, **options: Any) -> Labels:
    """Return the labels that `call_igraph` finds. A dendrogram is cut where modularity is highest."""
    import igraph

    if graph.n_edges == 0:
        return np.arange(graph.n_nodes, dtype=np.int32)
    found = call_igraph(graph, function, seed, **options)
    clustering = found.as_clustering() if isinstance(found, igraph.VertexDendrogram) else found
    return np.array(clustering.membership, np.int32)


def leidenalg_labels(objective: str, graph: Graph, *, seed: int, iterations: int, **options: Any) -> Labels:
    """Optimise one of leidenalg's objectives, named without "VertexPartition"."""
    import leidenalg

    if graph.n_edges == 0:
        return np.arange(graph.n_nodes, dtype=np.int32)
    if "resolution" in options:
        options["resolution_parameter"] = options.pop("resolution")
    options |= _weights(graph)
    kind = getattr(leidenalg, f"{objective}VertexPartition")
    network = as_igraph(in_ordinary_unit(graph))
    found = leidenalg.find_partition(network, kind, n_iterations=iterations, seed=seed % 2**31, **options)
    return np.array(found.membership, np.int32)


def _weights(graph: Graph) -> dict[str, str]:
    return {} if graph.weights is None else {"weights": "weight"}
