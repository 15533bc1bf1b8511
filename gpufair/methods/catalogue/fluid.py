"""Fluid communities: k labels spread, each growing weaker as it covers more nodes."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from gpufair.backend import KernelJobs, get_device
from gpufair.core import Graph, InputError, Labels
from gpufair.methods.common_parameters import K
from gpufair.methods.components import on_each_component
from gpufair.methods.igraph_calls import igraph_labels
from gpufair.methods.kernel_engine import KernelEngine
from gpufair.methods.libraries import IGRAPH
from gpufair.methods.method import Method, Request, SeedBySeed

# igraph treats densities within 0.0001 as equal.
# So a fluid of this size can abort the process, and larger ones all tie.
_IGRAPH_LIMIT = 10_000
_passed_trial: WeakKeyDictionary[Graph, set[int]] = WeakKeyDictionary()


def _kernel(graph: Graph, seeds: Sequence[int], *, k: int) -> KernelJobs:
    return KernelJobs(graph, seeds, n_spins=min(k, graph.n_nodes))


_KERNEL = KernelEngine("fluid", _kernel)


def _igraph(graph: Graph, *, seed: int, k: int) -> Labels:
    n_linked = graph.n_nodes - graph.n_isolated
    passed = _passed_trial.setdefault(graph, set())

    def spread(component: Graph) -> Labels:
        # A fluid cannot leave its component, so each component gets a share of the fluids by its size.
        n_fluids = min(max(1, round(k * component.n_nodes / n_linked)), component.n_nodes)
        if n_fluids == 1:
            return np.zeros(component.n_nodes, np.int32)
        if component.n_nodes - n_fluids >= _IGRAPH_LIMIT and k not in passed:
            _refuse_large_fluids(component, n_fluids)
        return igraph_labels(component, "community_fluid_communities", seed, no_of_communities=n_fluids)

    labels = on_each_component(graph, spread)
    passed.add(k)
    return labels


def _refuse_large_fluids(component: Graph, k: int) -> None:
    """Refuse if the kernel's fluids grow too large for igraph.

    The mean size is no guide, since a hub can make one huge.
    """
    (trials,) = _KERNEL.run([Request(component, range(4), {"k": k})], get_device("cpu"))
    # Leave a margin, because igraph starts its fluids at other nodes.
    if (largest := max(np.bincount(labels).max() for labels in trials)) >= _IGRAPH_LIMIT // 2:
        raise InputError(
            f"A fluid can cover {largest:,} nodes of this graph, and the igraph engine goes wrong or aborts as one "
            f"nears {_IGRAPH_LIMIT:,}. Use the kernel engine."
        )


METHOD = Method(
    name="fluid",
    family="propagation",
    reference="Parés et al. (2017)",
    engines={"kernel": _KERNEL, "igraph": SeedBySeed(_igraph, library=IGRAPH)},
    parameters=[K],
)
