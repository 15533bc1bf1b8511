"""HICH-BA: a growing network with preferential attachment, homophily, closed triangles and unequal communities."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import KernelDevice, get_device, grow_hich_ba
from gpufair.core import MAX_COUNT, InputError, Labels, Parameter
from gpufair.core.memory import require_memory
from gpufair.generators.generator import Generator


def _n_mates(n: int, shares: list[float]) -> float:
    """Return how many other added nodes share an added node's community, on average."""
    return max(n - len(shares) - 1, 0) * sum(share**2 for share in shares) / (sum(shares) ** 2 or 1)


def _check(*, n: int, shares: list[float], homophily: float, p_node: float, **_: float) -> None:
    if len(shares) < 2 or min(shares) == 0:
        raise InputError(f"hich-ba needs a share above 0 for each of two or more communities, not {shares}.")
    if n <= len(shares):
        raise InputError(f"hich-ba needs more nodes than its {len(shares)} shares, but n is {n}.")
    if n > MAX_COUNT * p_node:
        raise InputError(f"hich-ba makes about n / p_node edges, at most {MAX_COUNT:,}. Lower n or raise p_node.")
    if 2 * homophily * (1 / p_node - 1) > _n_mates(n, shares):
        raise InputError(
            f"At p_node = {p_node}, hich-ba would make more edges than its communities can hold. "
            "Raise p_node or n, or give fewer shares."
        )


def _sample(
    rng: np.random.Generator, *, n: int, shares: list[float], p_node: float, **chances: float
) -> tuple[NDArray[Any], Labels]:
    require_memory("hich-ba", 100 * n / p_node, "Lower n or raise p_node.")
    seed = int(rng.integers(2**63))
    n_new = n - len(shares)
    joined = rng.choice(len(shares), n_new, p=np.array(shares) / sum(shares))
    truth = np.concatenate([np.arange(len(shares)), joined], dtype=np.int32)
    steps = rng.geometric(p_node, n_new)
    edges, n_declined = grow_hich_ba(cast(KernelDevice, get_device("cpu")), seed, shares, truth, steps, **chances)
    n_steps = int(steps.sum())
    if 2 * (n_stuck := n_steps - len(edges) - n_declined) > n_steps + 3 * n_steps**0.5:
        raise InputError(f"{n_stuck:,} of hich-ba's {n_steps:,} steps found no nodes to link. Raise p_node or n.")
    return edges, truth


GENERATOR = Generator(
    name="hich-ba",
    reference="Saxena, Gutiérrez Bierbooms and Pechenizkiy (2023)",
    parameters=[
        Parameter("n", int, None, "the number of nodes", minimum=2, maximum=MAX_COUNT),
        Parameter("shares", float, None, "the communities' relative sizes", is_list=True),
        Parameter("homophily", float, 0.9, "the chance that a random edge is sought inside a community", maximum=1),
        Parameter("p_node", float, 0.1, "the chance that a step adds a node", minimum=0.001, maximum=1),
        Parameter("p_triad", float, 0.3, "the chance that any other step closes a triangle", maximum=1),
        Parameter("p_preferential", float, 0.8, "the chance that a node is picked by its degree", maximum=1),
    ],
    sample=_sample,
    check=_check,
    n_edges=lambda *, n, p_node, **_: n / p_node,
    # Raise p_node until the communities get only about half of the edges that they could hold.
    small_defaults=lambda *, n, shares, p_node, **_: {"p_node": max(p_node, round(4 / (4 + _n_mates(n, shares)), 2))},
)
