"""Infomap: the two-level partition that describes a random walk in the fewest bits."""

from collections.abc import Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from gpufair.backend import Device, KernelJobs
from gpufair.core import Graph, Labels
from gpufair.core.arrays import sum_by
from gpufair.methods.components import split_by_component
from gpufair.methods.kernel_engine import KernelEngine
from gpufair.methods.libraries import Library
from gpufair.methods.method import Method, SeedBySeed
from gpufair.methods.relative_weights import in_ordinary_unit

_TELEPORTATION = 0.15
# Each step of the power iteration leaves 0.85 of the error.
_N_STEPS = 200
# An arc's share of the heaviest must not round to 0, or a node could have no way out.
_LIGHTEST = 1e-300
_flows: WeakKeyDictionary[Graph, Graph] = WeakKeyDictionary()


def flow_graph(graph: Graph) -> Graph:
    """Weigh each arc by how often a walk takes it. The walk sometimes jumps to a random arc, which is not recorded."""
    arcs = graph.arcs
    sources, targets = np.ascontiguousarray(arcs.T)
    weights = np.ones(len(arcs)) if graph.arc_weights is None else graph.arc_weights
    weights = np.maximum(weights / weights.max(initial=0), _LIGHTEST)
    visits = arrivals = sum_by(sources, weights, graph.n_nodes)
    shares = weights / arrivals[sources]
    for _ in range(_N_STEPS):
        visits = arrivals + (1 - _TELEPORTATION) * sum_by(targets, shares * visits[sources], graph.n_nodes)
    return Graph.from_edges(arcs, graph.n_nodes, shares * visits[sources], directed=True)


def _kernel(graph: Graph, seeds: Sequence[int]) -> KernelJobs:
    if graph.directed and graph not in _flows:
        _flows[graph] = flow_graph(graph)
    return KernelJobs(_flows.get(graph, graph), seeds, width=3 if graph.directed else 2)


def _infomap(graph: Graph, *, seed: int) -> Labels:
    if graph.n_edges == 0:
        return np.arange(graph.n_nodes, dtype=np.int32)
    return _labels(graph, _search(graph, seed, two_level=True).modules())


def _levels(graph: Graph, seeds: Sequence[int], device: Device) -> Iterator[list[Labels]]:
    for seed in map(int, seeds):
        tree = _search(graph, seed, two_level=False)
        # The tree's last level is the nodes themselves.
        yield [_labels(graph, tree.modules(level)) for level in range(1, tree.num_levels)]


def _search(graph: Graph, seed: int, *, two_level: bool) -> Any:
    import infomap

    network = infomap.Network()
    weights = in_ordinary_unit(graph).arc_weights
    network.add_links(graph.arcs if weights is None else np.column_stack([graph.arcs, weights]))
    # Infomap's seeds start at 1 and have 32 bits.
    return infomap.run(network, seed=seed % (2**31 - 1) + 1, two_level=two_level, directed=graph.directed)


def _labels(graph: Graph, modules: dict[int, int]) -> Labels:
    # Infomap never sees isolated nodes. Each keeps a label above those of its modules.
    labels = np.arange(graph.n_nodes, dtype=np.int32) + graph.n_nodes + 1
    labels[list(modules)] = list(modules.values())
    return split_by_component(graph, labels)


METHOD = Method(
    name="infomap",
    family="flow",
    reference="Rosvall and Bergstrom (2008)",
    engines={
        "kernel": KernelEngine("infomap", _kernel, weighted=True, directed=True),
        "infomap": SeedBySeed(_infomap, weighted=True, directed=True, library=Library("infomap", "infomap")),
    },
    levels={"infomap": _levels},
)
