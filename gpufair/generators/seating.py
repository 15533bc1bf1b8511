"""Placing nodes in communities that are big enough for them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Counts, InputError

_MAX_ROUNDS = 200


def seat(rng: np.random.Generator, needs: NDArray[Any], sizes: Counts) -> Counts:
    """Give each node a random free seat in a community of at least the size that it needs.

    `needs` and `sizes` are both sorted largest first. A community has a seat for each member, and the seats are
    numbered through the communities in order. Return the node in each seat.
    """
    n = len(needs)
    n_big_enough = np.searchsorted(-sizes, -needs, side="right")
    # A node that finds every large enough community full, or finds none, gets a seat in the next largest.
    limits = np.concatenate([[0], np.cumsum(sizes)])[n_big_enough]
    seated = np.empty(n, np.int64)
    free = np.empty(0, np.int64)
    n_opened = 0
    for group in np.split(np.arange(n), np.flatnonzero(np.diff(limits)) + 1):
        limit = max(n_opened, limits[group[0]], group[-1] + 1)
        free = rng.permutation(np.concatenate([free, np.arange(n_opened, limit)]))
        seated[free[: len(group)]] = group
        free = free[len(group) :]
        n_opened = limit
    return seated


def seat_several(rng: np.random.Generator, n_seats: Counts, needs: NDArray[Any], sizes: Counts) -> Counts:
    """Return the node in each seat, as `seat` does, but give node i `n_seats[i]` seats in different communities."""
    nodes = np.repeat(np.arange(len(n_seats)), n_seats)
    nodes = nodes[np.argsort(-needs[nodes], kind="stable")]
    nodes = nodes[seat(rng, needs[nodes], sizes)]
    communities = np.repeat(np.arange(len(sizes)), sizes)
    for done in range(_MAX_ROUNDS):
        keys = nodes * len(sizes) + communities
        firsts = np.unique(keys, return_index=True)[1]
        if len(doubled := np.delete(np.arange(len(nodes)), firsts)) == 0:
            return nodes
        # A node with two seats in one community swaps one with another node. In the early rounds, a swap is made only
        # if both nodes end up in communities that are large enough for them.
        others = rng.choice(firsts, min(len(doubled), len(firsts)), replace=False)
        pairs = np.stack([doubled[: len(others)], others])
        is_new = ~np.isin(nodes[pairs] * len(sizes) + communities[pairs[::-1]], keys)
        has_room = needs[nodes[pairs]] <= sizes[communities[pairs[::-1]]]
        pairs = pairs[:, is_new[0] & ((is_new & has_room).all(axis=0) | (done > _MAX_ROUNDS // 4))]
        nodes[pairs] = nodes[pairs[::-1]]
    raise InputError(f"{len(sizes):,} communities are too few for these memberships. Lower those, or max_community.")
