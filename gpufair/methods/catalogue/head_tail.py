"""Head/Tail: drop each component's edges of more than mean betweenness, and repeat on the pieces that remain."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gpufair.backend import edge_betweenness, get_device
from gpufair.core import Floats, Graph, Labels, Parameter
from gpufair.core.components import component_labels
from gpufair.methods.array_engine import ArrayEngine, Run
from gpufair.methods.components import linked_components
from gpufair.methods.igraph_calls import as_igraph
from gpufair.methods.kernel_engine import kernel_runner
from gpufair.methods.libraries import IGRAPH
from gpufair.methods.method import Method, SeedBySeed

# Edges whose betweenness is exactly the mean must not be dropped for a rounding error.
_SLACK = 1 + 1e-9
# An estimate of the size at which a GPU, with its many slow threads each taking a source, first beats the host.
_GPU_EDGES = 10_000


def _by_igraph(graph: Graph) -> Floats:
    return np.array(as_igraph(graph).edge_betweenness(directed=False))


def _head_tail(measure: Callable[[Graph], Floats], graph: Graph, tail_share: float) -> Labels:
    waiting = linked_components(graph)
    kept = [graph.edges[:0]]
    while waiting:
        nodes, component = waiting.pop()
        # Most components are one edge or two, which are alike by symmetry.
        betweenness = measure(component) if component.n_edges > 2 else np.ones(component.n_edges)
        tail = component.edges[betweenness <= betweenness.mean() * _SLACK]
        if tail_share * component.n_edges < len(tail) < component.n_edges:
            waiting += [(nodes[inner], smaller) for inner, smaller in linked_components(replace(component, edges=tail))]
        else:
            kept.append(nodes[tail])
    return component_labels(graph.n_nodes, np.concatenate(kept))


def _kernel(graph: Graph, run: Run, *, tail_share: float) -> Labels:
    gpu = kernel_runner(run.device)
    host = kernel_runner(get_device("cpu"))
    # Most components are tiny, and both devices give the same numbers.
    return _head_tail(
        lambda component: edge_betweenness(gpu if component.n_edges >= _GPU_EDGES else host, component),
        graph,
        tail_share,
    )


def _igraph(graph: Graph, *, seed: int, tail_share: float) -> Labels:
    return _head_tail(_by_igraph, graph, tail_share)


METHOD = Method(
    name="head-tail",
    family="hierarchical",
    reference="Jiang and Ma (2015)",
    engines={
        "kernel": ArrayEngine(_kernel, gpu_edges=_GPU_EDGES),
        "igraph": SeedBySeed(_igraph, library=IGRAPH),
    },
    parameters=[Parameter("tail_share", float, 0.4, "go on while more than this share of edges remains", maximum=1)],
    randomised=False,
)
