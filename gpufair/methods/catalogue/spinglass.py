"""Spinglass: the ground state of a Potts model whose energy is modularity, found by simulated annealing."""

from collections.abc import Sequence

from gpufair.backend import KernelJobs
from gpufair.core import Graph, Labels, Parameter
from gpufair.methods.common_parameters import RESOLUTION
from gpufair.methods.components import on_each_component
from gpufair.methods.igraph_calls import igraph_labels
from gpufair.methods.kernel_engine import KernelEngine
from gpufair.methods.libraries import IGRAPH
from gpufair.methods.method import Method, SeedBySeed
from gpufair.methods.relative_weights import with_relative_weights


def _kernel(graph: Graph, seeds: Sequence[int], *, resolution: float, spins: int, sweeps: int) -> KernelJobs:
    return KernelJobs(graph, seeds, resolution=resolution, n_rounds=sweeps, n_spins=spins)


def _igraph(graph: Graph, *, seed: int, resolution: float, spins: int, sweeps: int) -> Labels:
    def anneal(component: Graph) -> Labels:
        # igraph takes one component at a time. Scaling gamma keeps the null model that of the whole graph.
        gamma = resolution * component.strengths.sum() / graph.strengths.sum()
        return igraph_labels(component, "community_spinglass", seed, spins=spins, gamma=gamma)

    # igraph's temperatures are in the unit of the weights.
    graph = with_relative_weights(graph)
    return on_each_component(graph, anneal)


METHOD = Method(
    name="spinglass",
    family="modularity",
    reference="Reichardt and Bornholdt (2006)",
    engines={
        "kernel": KernelEngine("spinglass", _kernel, joins_components=True, weighted=True),
        # With few spins, igraph never finds a starting temperature for a component of two or three nodes.
        "igraph": SeedBySeed(_igraph, lacks=frozenset({"spins", "sweeps"}), weighted=True, library=IGRAPH),
    },
    parameters=[
        RESOLUTION,
        Parameter("spins", int, 25, "the most communities in one component", minimum=2, maximum=10_000),
        Parameter("sweeps", int, 10, "passes over the nodes at each temperature", minimum=1, maximum=10_000),
    ],
    revision=3,
)
