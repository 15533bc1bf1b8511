"""Newman and Leicht's mixture model, fitted by expectation–maximisation.

Community r holds a share π_r of the nodes, and an edge from one of them ends at node j with probability θ_jr.
"""

from typing import Any

from gpufair.backend import Sparse, sparse_product
from gpufair.core import DeviceArray, Graph, Parameter
from gpufair.core.memory import require_memory
from gpufair.methods.array_engine import ArrayEngine, Run
from gpufair.methods.common_parameters import K
from gpufair.methods.method import Method

# A fit has converged when no node's share in a community grows by more than this fraction of itself in a round. Growth
# is relative because a share that is tiny but growing can win in the end. The bound is multiplied by the greatest
# growth so far, which is at most 1, so that a fit that starts very near to equal parameters does not stop at once.
_SETTLED = 1e-3


def _scipy(graph: Graph, run: Run, *, k: int, rounds: int, nudge: float, starts: int) -> DeviceArray:
    require_memory("em", 56 * graph.n_nodes * k)
    matrix = run.algebra.put(graph.adjacency())
    return max((_fit(matrix, k, rounds, nudge, run) for _ in range(starts)), key=lambda fit: fit[0])[1]


def _fit(matrix: Sparse, k: int, rounds: int, nudge: float, run: Run) -> tuple[float, DeviceArray]:
    """Return the log-likelihood and each node's likeliest community."""
    xp = run.algebra.xp
    # Equal parameters are a fixed point, so start a little away from them.
    sizes = xp.ones(k)
    ends = xp.asarray(1 + nudge * run.rng.random((matrix.shape[0], k)))
    shares: DeviceArray = 1 / k
    greatest_growth = 0.0
    for _ in range(rounds):
        ends /= ends.sum(axis=0)
        logs = sparse_product(run.device, matrix, xp.log(ends, out=ends))
        logs += xp.log(sizes / sizes.sum())
        likelihood, new_shares = _normalise(xp, logs)
        # The old shares are not needed again, so overwrite them with the ratios of old to new.
        shares /= new_shares
        growth = 1 - float(shares.min())
        shares = new_shares
        greatest_growth = max(greatest_growth, growth)
        if growth <= _SETTLED * greatest_growth:
            break
        sizes = shares.sum(axis=0)
        ends = sparse_product(run.device, matrix, shares)
    return likelihood, shares.argmax(axis=1)


def _normalise(xp: Any, logs: DeviceArray) -> tuple[float, DeviceArray]:
    """Turn rows of log-likelihoods into shares that sum to 1, in place.

    Return the total log-likelihood and the shares.
    """
    top = logs.max(axis=1, keepdims=True)
    logs -= top
    # Far below the top, results would be subnormal numbers, on which processors are slow.
    shares = xp.exp(xp.maximum(logs, -600.0, out=logs), out=logs)
    totals = shares.sum(axis=1, keepdims=True)
    shares /= totals
    return float((xp.log(totals) + top).sum()), shares


METHOD = Method(
    name="em",
    family="inference",
    reference="Newman and Leicht (2007)",
    engines={"scipy": ArrayEngine(_scipy)},
    parameters=[
        K,
        Parameter("rounds", int, 100, "the most rounds of one fit", minimum=1, maximum=100_000),
        Parameter("nudge", float, 0.1, "how far the start lies from equal parameters", minimum=1e-6, maximum=1000),
        Parameter("starts", int, 1, "fits from random starts, of which the likeliest is kept", minimum=1),
    ],
    revision=2,
)
