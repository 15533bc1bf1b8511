"""Combo: keep making the merge, split or transfer between two communities that raises modularity most."""

from collections.abc import Sequence

from gpufair.backend import KernelJobs
from gpufair.core import Graph, Labels, NotApplicableError, Parameter
from gpufair.core.memory import require_memory
from gpufair.methods.common_parameters import RESOLUTION
from gpufair.methods.components import on_linked_nodes, split_by_component
from gpufair.methods.kernel_engine import KernelEngine
from gpufair.methods.libraries import Library
from gpufair.methods.method import Method, SeedBySeed
from gpufair.methods.relative_weights import with_relative_weights

# pycombo holds the modularity matrix and a copy, both dense and in doubles.
_BYTES_PER_PAIR = 17
# The kernel needs little memory, but its time grows at least as the square of the nodes.
_MOST_NODES = 100_000


def _kernel(graph: Graph, seeds: Sequence[int], *, resolution: float, starts: int) -> KernelJobs:
    if (n_linked := graph.n_nodes - graph.n_isolated) > _MOST_NODES:
        raise NotApplicableError(f"combo takes at most {_MOST_NODES:,} nodes with edges, not {n_linked:,}. Use leiden.")
    return KernelJobs(graph, seeds, resolution=resolution, n_rounds=starts)


def _pycombo(graph: Graph, *, seed: int, resolution: float, starts: int) -> Labels:
    import pycombo

    def optimise(linked: Graph) -> list[int]:
        require_memory("combo", _BYTES_PER_PAIR * linked.n_nodes**2)
        network = Graph(linked.n_nodes, linked.edges, weights=linked.weights).to_networkx()
        found, _ = pycombo.execute(network, modularity_resolution=resolution, random_seed=seed % 2**31)
        return [found[node] for node in network]

    return split_by_component(graph, on_linked_nodes(with_relative_weights(graph), optimise))


METHOD = Method(
    name="combo",
    family="modularity",
    reference="Sobolevsky, Campari, Belyi and Ratti (2014)",
    engines={
        "kernel": KernelEngine("combo", _kernel, joins_components=True, weighted=True),
        "pycombo": SeedBySeed(
            _pycombo, lacks=frozenset({"starts"}), weighted=True, library=Library("pycombo", "pycombo")
        ),
    },
    parameters=[RESOLUTION, Parameter("starts", int, 2, "random starts of each search", minimum=1, maximum=10_000)],
    revision=3,
)
