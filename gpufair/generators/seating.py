"""Placing nodes in communities that are big enough for them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Counts, InputError

_MAX_ROUNDS = 200


def seat(rng: np.random.Generator, needs: NDArray[Any], sizes: Counts) -> Counts:
    """Give each node a random free seat in a community of at least the size that it needs.

    Needs and sizes both come largest first, and seats are numbered through the communities. Return the node in each.
    """
    n = len(needs)
    n_big_enough = np.searchsorted(-sizes, -needs, side="right")
    # When those communities are full, or there are none, the next largest seat has to do.
    limits = np.concatenate([[0], np.cumsum(sizes)])[n_big_enough]
    seated = np.empty(n, np.int64)
    free, n_opened = np.empty(0, np.int64), 0
    for group in np.split(np.arange(n), np.flatnonzero(np.diff(limits)) + 1):
        limit = max(n_opened, limits[group[0]], group[-1] + 1)
        free = rng.permutation(np.concatenate([free, np.arange(n_opened, limit)]))
        seated[free[: len(group)]] = group
        free, n_opened = free[len(group) :], limit
    return seated


def seat_several(rng: np.random.Generator, n_seats: Counts, needs: NDArray[Any], sizes: Counts) -> Counts:
    """Return the node in each seat, as `seat` does, where node i takes `n_seats[i]` in different communities."""
    nodes = np.repeat(np.arange(len(n_seats)), n_seats)
    nodes = nodes[np.argsort(-needs[nodes], kind="stable")]
    nodes, communities = nodes[seat(rng, needs[nodes], sizes)], np.repeat(np.arange(len(sizes)), sizes)
    for done in range(_MAX_ROUNDS):
        keys = nodes * len(sizes) + communities
        firsts = np.unique(keys, return_index=True)[1]
        if len(doubled := np.delete(np.arange(len(nodes)), firsts)) == 0:
            return nodes
        # A node that sits twice in a community swaps a seat: at first, only where both nodes have room.
        others = rng.choice(firsts, min(len(doubled), len(firsts)), replace=False)
        pairs = np.stack([doubled[: len(others)], others])
        is_new = ~np.isin(nodes[pairs] * len(sizes) + communities[pairs[::-1]], keys)
        has_room = needs[nodes[pairs]] <= sizes[communities[pairs[::-1]]]
        pairs = pairs[:, is_new[0] & ((is_new & has_room).all(axis=0) | (done > _MAX_ROUNDS // 4))]
        nodes[pairs] = nodes[pairs[::-1]]
    raise InputError(f"{len(sizes):,} communities are too few for these memberships. Lower those, or max_community.")
