"""Head/Tail: drop each component's edges of more than mean betweenness, and repeat on the pieces that remain."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gpufair.backend import edge_betweenness, get_device
from gpufair.core import Floats, Graph, Labels, Parameter
from gpufair.core.components import component_labels
from gpufair.methods.array_engine import ArrayEngine, Run
from gpufair.methods.components import pieces
from gpufair.methods.igraph_calls import as_igraph
from gpufair.methods.kernel_engine import kernel_runner
from gpufair.methods.libraries import IGRAPH
from gpufair.methods.method import Method, SeedBySeed

# Edges whose betweenness is exactly the mean must not be dropped for a rounding error.
_SLACK = 1 + 1e-9
# An estimate of where the sources first outnumber a host's threads by enough to repay a GPU's slower ones.
_GPU_EDGES = 10_000


def _by_igraph(graph: Graph) -> Floats:
    return np.array(as_igraph(graph).edge_betweenness(directed=False))


def _head_tail(measure: Callable[[Graph], Floats], graph: Graph, tail_share: float) -> Labels:
    waiting, kept = pieces(graph), [graph.edges[:0]]
    while waiting:
        nodes, piece = waiting.pop()
        # Most pieces are one edge or two, which are alike by symmetry.
        betweenness = measure(piece) if piece.n_edges > 2 else np.ones(piece.n_edges)
        tail = piece.edges[betweenness <= betweenness.mean() * _SLACK]
        if tail_share * piece.n_edges < len(tail) < piece.n_edges:
            waiting += [(nodes[inner], part) for inner, part in pieces(replace(piece, edges=tail))]
        else:
            kept.append(nodes[tail])
    return component_labels(graph.n_nodes, np.concatenate(kept))


def _kernel(graph: Graph, run: Run, *, tail_share: float) -> Labels:
    gpu, host = kernel_runner(run.device), kernel_runner(get_device("cpu"))
    # Most pieces are tiny, and both devices give the same numbers.
    return _head_tail(
        lambda piece: edge_betweenness(gpu if piece.n_edges >= _GPU_EDGES else host, piece), graph, tail_share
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
