"""Diffusion entropy reducer: k-means on the distributions of short walks, with log-likelihood for nearness."""

import numpy as np

from gpufair.backend import Sparse
from gpufair.core import DeviceArray, Graph, Parameter
from gpufair.core.memory import require_memory
from gpufair.methods.array_engine import ArrayEngine, Run
from gpufair.methods.method import Method

# Stands for the logarithm of 0. It outweighs any likelihood, and unlike −∞ it can be multiplied by 0.
_IMPOSSIBLE = -1e200


def _scipy(graph: Graph, run: Run, *, k: int, steps: int, rounds: int, starts: int) -> DeviceArray:
    require_memory("der", 56 * graph.n_nodes * k)
    walk = graph.adjacency()
    walk.data /= np.repeat(graph.strengths, graph.degrees)
    walk = run.algebra.put(walk)
    strengths = run.algebra.xp.asarray(graph.strengths)[:, None]
    return max((_fit(walk, strengths, k, steps, rounds, run) for _ in range(starts)), key=lambda fit: fit[0])[1]


def _fit(walk: Sparse, strengths: DeviceArray, k: int, steps: int, rounds: int, run: Run) -> tuple[float, DeviceArray]:
    """Return the log-likelihood and the labels, starting from random communities of equal size."""
    xp = run.algebra.xp
    labels = xp.asarray(run.rng.permutation(len(strengths)) % k)
    for _ in range(rounds):
        members = (labels[:, None] == xp.arange(k)).astype(float)
        # Walks are reversible, so the flow from a community to a node equals the flow back.
        centres = strengths * _over_walks(walk, members, steps) / xp.maximum((strengths * members).sum(axis=0), 1e-300)
        logs = xp.where(centres > 0, xp.log(xp.maximum(centres, 1e-300)), _IMPOSSIBLE)
        nearness = _over_walks(walk, logs, steps)
        previous = labels
        labels = nearness.argmax(axis=1)
        if (labels == previous).all():
            break
    return float((strengths * nearness.max(axis=1, keepdims=True)).sum()), labels


def _over_walks(walk: Sparse, values: DeviceArray, steps: int) -> DeviceArray:
    """Return the mean of each column over the first steps of a walk from each node, never forming the dense powers."""
    total = walk @ values
    for _ in range(steps - 1):
        total = walk @ (values + total)
    return total / steps


METHOD = Method(
    name="der",
    family="embedding",
    reference="Kozdoba and Mannor (2015)",
    engines={"scipy": ArrayEngine(_scipy, weighted=True)},
    parameters=[
        Parameter("k", int, 2, "the number of communities to find", minimum=1),
        Parameter("steps", int, 3, "the length of a walk", minimum=1, maximum=1000),
        Parameter("rounds", int, 50, "the most rounds of one fit", minimum=1, maximum=100_000),
        Parameter("starts", int, 1, "fits from random starts, of which the likeliest is kept", minimum=1),
    ],
)
