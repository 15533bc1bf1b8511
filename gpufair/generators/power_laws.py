"""Degrees and community sizes that follow truncated power laws."""

import numpy as np

from gpufair.core import Counts, Floats


def power_law(rng: np.random.Generator, exponent: float, low: int, high: int, count: int) -> Counts:
    """Draw whole numbers from `low` to `high` with probability proportional to k^−exponent, largest first."""
    values = np.arange(high, low - 1, -1)
    weights = (values / low) ** -exponent
    return np.repeat(values, rng.multinomial(count, weights / weights.sum()))


def power_law_odds(exponent: float, low: int, high: int) -> Floats:
    """Return the probability of each whole number from 0 to `high`."""
    weights = (np.arange(low, high + 1) / low) ** -exponent
    return np.concatenate([np.zeros(low), weights / weights.sum()])


def can_split(n: int, low: int, high: int) -> bool:
    """Tell whether two or more sizes from `low` to `high` add up to `n`."""
    return low <= high and max(-(-n // high), 2) * low <= n


def community_sizes(rng: np.random.Generator, exponent: float, low: int, high: int, n: int) -> Counts:
    """Draw two or more sizes from `low` to `high` that add up to `n`, largest first. `can_split` must hold."""
    sizes = rng.permutation(power_law(rng, exponent, low, high, n // low))
    sizes = sizes[: np.searchsorted(np.cumsum(sizes), n) + 1]
    excess = int(sizes.sum()) - n
    if 0 < excess <= sizes[-1] - low:
        sizes[-1] -= excess
    elif excess > 0 and (len(sizes) - 1) * high >= n:
        sizes = sizes[:-1]
    # Make up any remaining difference one node at a time, in the communities that can still grow or shrink.
    while missing := n - int(sizes.sum()):
        with_room = np.flatnonzero(sizes < high if missing > 0 else sizes > low)
        sizes[rng.permutation(with_room)[: abs(missing)]] += np.sign(missing)
    return np.sort(sizes)[::-1] if len(sizes) > 1 else community_sizes(rng, exponent, low, n - low, n)
