"""Ricci flow: stretch edges of negative Ollivier curvature, shrink the rest, and cut the long ones.

A round sets each edge's length to (1 − curvature) × the distance between its ends. That is the cost of moving one
end's mass to the other's, where a node keeps α of its mass and shares the rest by exp(−length²) among its neighbours.
An edge's first length is 1 / its weight.
"""

from typing import Any

import numpy as np

from gpufair.backend import KernelDevice, Transporter
from gpufair.core import Floats, Graph, Labels, Parameter
from gpufair.core.memory import require_memory
from gpufair.methods.array_engine import ArrayEngine, Run
from gpufair.methods.dendrograms import Dendrogram
from gpufair.methods.kernel_engine import kernel_runner
from gpufair.methods.method import Method
from gpufair.methods.relative_weights import weights_or_ones


def ricci_flow(
    device: KernelDevice, graph: Graph, *, alpha: float, rounds: int, neighbours: int | None = None
) -> Floats:
    """Return the edges' lengths after the flow, scaled to a mean of 1. No node may be isolated."""
    require_memory("ricci", 4 * graph.n_nodes**2)
    neighbours = neighbours or graph.n_nodes
    transporter = Transporter(device, graph, neighbours + 1)
    lengths = 1 / weights_or_ones(graph)
    rng = np.random.default_rng(0)
    starts, centres, edges = transporter.starts, transporter.centres, transporter.edges
    for _ in range(rounds):
        lengths /= lengths.mean() or 1
        squares = np.append(lengths**2, np.inf)[edges]
        # Subtract each node's least square, or a node whose edges are all long would have its masses all round to 0.
        masses = np.exp(np.minimum.reduceat(squares, starts)[centres] - squares)
        if neighbours < graph.degrees.max():
            masses = sampled(masses, transporter, neighbours, rng)
        masses *= (1 - alpha) / np.add.reduceat(masses, starts)[centres]
        masses[edges < 0] = alpha
        lengths = transporter.costs(lengths, masses)
    return lengths / (lengths.mean() or 1)


def sampled(masses: Floats, transporter: Transporter, n_kept: int, rng: np.random.Generator) -> Floats:
    """Leave mass on at most `n_kept` of each node's neighbours, by priority sampling, which keeps each expected mass.

    A neighbour gets the same random draw at every node, so the ends of an edge tend to keep the same common neighbours.
    """
    starts, centres = transporter.starts, transporter.centres
    priorities = masses / (1 - rng.random(len(starts)))[transporter.members]
    ranked = priorities[np.lexsort((-priorities, centres))]
    # A node's own entry has no mass yet and comes last, so the bar is 0 for a node that can keep all its neighbours.
    bars = ranked[np.minimum(starts + n_kept, np.append(starts[1:], len(centres)) - 1)][centres]
    return np.where(priorities > bars, np.maximum(masses, bars), 0)


def _kernel(graph: Graph, run: Run, **parameters: Any) -> Labels:
    fractions, exponents = np.frexp(ricci_flow(kernel_runner(run.device), graph, **parameters))
    # Distances have seven digits, so round them more coarsely, or rounding error would tell symmetric edges apart.
    return Dendrogram(graph, graph.edges, np.ldexp(np.rint(fractions * 2**16), exponents)).best_cut()


METHOD = Method(
    name="ricci",
    family="other",
    reference="Ni, Lin, Luo and Gao (2019)",
    engines={"kernel": ArrayEngine(_kernel, gpu_edges=20_000, weighted=True)},
    parameters=[
        Parameter("alpha", float, 0.5, "the share of its mass that a node keeps", maximum=1),
        Parameter("rounds", int, 10, "steps of the flow", minimum=1, maximum=10_000),
        Parameter(
            "neighbours",
            int,
            None,
            "sample this many of a hub's neighbours: quick, but not exact",
            minimum=1,
            maximum=10**9,
            optional=True,
        ),
    ],
    randomised=False,
    revision=2,
)
