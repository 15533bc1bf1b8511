"""ABCD: power-law degrees and community sizes, with a share ξ of each node's edges in a background graph."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import MAX_COUNT, Counts, InputError, Labels, Parameter
from gpufair.generators.extensions import GROUPS
from gpufair.generators.generator import Generator
from gpufair.generators.nesting import NESTING
from gpufair.generators.power_laws import can_split, community_sizes, power_law, power_law_odds
from gpufair.generators.seating import seat
from gpufair.generators.tolerances import DEGREE_TOLERANCE, LARGE, mixing_tolerance, overflow, redrawing
from gpufair.generators.wiring import ends_of, wire

_MAKE_ROOM = "Lower max_degree or beta, or raise min_community or gamma."


def _n_edges(*, n: int, gamma: float, min_degree: int, max_degree: int, **_: float) -> float:
    return float(n * (power_law_odds(gamma, min_degree, max_degree) @ np.arange(max_degree + 1)) / 2)


def _small_defaults(*, n: int, max_community: int, **_: float) -> dict[str, float]:
    if n >= 200:
        return {}
    largest = min(max_community, n // 3)
    least = largest // 2
    return {"min_degree": min(5, least // 2), "max_degree": least, "min_community": least, "max_community": largest}


def _check(
    *,
    n: int,
    xi: float,
    gamma: float,
    min_degree: int,
    max_degree: int,
    beta: float,
    min_community: int,
    max_community: int,
) -> None:
    if not min_degree <= max_degree < n:
        raise InputError(f"abcd needs min_degree ≤ max_degree < n, but they are {min_degree}, {max_degree} and {n}.")
    if not can_split(n, min_community, max_community):
        raise InputError(
            f"No two or more communities of {min_community} to {max_community} nodes add up to n = {n}. "
            "Change n, min_community or max_community."
        )
    for degree, size, bound in ((min_degree, min_community, "min"), (max_degree, max_community, "max")):
        if (1 - xi) * degree > size - 1:
            raise InputError(
                f"At xi = {xi}, a node of degree {degree} has too many neighbours for a community of {size}. "
                f"Lower {bound}_degree or raise {bound}_community."
            )
    if n * min_degree // 2 > MAX_COUNT:
        raise InputError(f"A graph may have at most {MAX_COUNT:,} edges. Lower n or min_degree.")
    size_odds = power_law_odds(beta, min_community, min(max_community, n))
    excess = overflow(power_law_odds(gamma, min_degree, max_degree), 1 - xi, size_odds)
    if excess > mixing_tolerance(_n_edges(n=n, gamma=gamma, min_degree=min_degree, max_degree=max_degree)):
        raise InputError(
            f"abcd cannot keep to xi = {xi}: its hubs find too few large communities, "
            f"which adds {excess:.2f} or more to the mixing. {_MAKE_ROOM}"
        )


def _may_miss(
    *,
    n: int,
    xi: float,
    gamma: float,
    min_degree: int,
    max_degree: int,
    min_community: int,
    max_community: int,
    **_: float,
) -> bool:
    """Tell whether a draw can have one community, or by bad luck only communities too small for its hubs."""
    only_smallest = power_law_odds(0, min_community, min_community)
    excess = overflow(power_law_odds(gamma, min_degree, max_degree), 1 - xi, only_smallest)
    n_edges = _n_edges(n=n, gamma=gamma, min_degree=min_degree, max_degree=max_degree)
    return n <= max_community or (n < LARGE and excess > mixing_tolerance(n_edges))


def _draw(
    rng: np.random.Generator,
    *,
    n: int,
    xi: float,
    gamma: float,
    min_degree: int,
    max_degree: int,
    beta: float,
    min_community: int,
    max_community: int,
) -> tuple[NDArray[Any], Labels]:
    degrees = power_law(rng, gamma, min_degree, max_degree, n)
    degrees[0] -= degrees.sum() % 2
    sizes = community_sizes(rng, beta, min_community, min(max_community, n), n)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    degrees = np.sort(degrees)[::-1]
    expected_mixing = xi * (1 - ((sizes / n) ** 2).sum())
    degrees = degrees[seat(rng, (1 - expected_mixing) * degrees + 1, sizes)]

    inside = _inside_degrees(rng, degrees, starts, xi)
    community_edges, unplaced = wire(rng, inside, starts, taken=np.empty(0, np.int64))
    outside = degrees - inside + np.bincount(ends_of(unplaced).reshape(-1), minlength=n)
    background_edges, _ = wire(rng, outside, np.array([0, n]), taken=community_edges)
    truth = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    edges = ends_of(np.concatenate([community_edges, background_edges]))
    # Compare with the degrees that were drawn if they are lower: low degrees by chance are no failure of the wiring.
    n_wanted = min(degrees.sum() / 2, _n_edges(n=n, gamma=gamma, min_degree=min_degree, max_degree=max_degree))
    if len(edges) + 1 < (1 - DEGREE_TOLERANCE) * n_wanted:
        raise InputError(
            f"abcd found room for only {len(edges):,} of {n_wanted:,.0f} edges. "
            "Lower min_degree or max_degree, or raise n."
        )
    mixing = np.count_nonzero(np.not_equal(*truth[ends_of(background_edges).T])) / max(len(edges), 1)
    if abs(mixing - expected_mixing) > mixing_tolerance(len(edges)):
        raise InputError(f"At xi = {xi}, abcd gave a mixing of {mixing:.2f}, not {expected_mixing:.2f}. {_MAKE_ROOM}")
    return edges, truth


def _inside_degrees(rng: np.random.Generator, degrees: Counts, starts: Counts, xi: float) -> Counts:
    """Round (1 − ξ) × degree at random. Make each community's sum even by adjusting its best-connected node."""
    inside = ((1 - xi) * degrees + rng.random(len(degrees))).astype(np.int64)
    odd = np.add.reduceat(inside, starts[:-1]) % 2 == 1
    leaders = np.maximum.reduceat((inside << 32) | np.arange(len(inside)), starts[:-1])[odd] & 0xFFFFFFFF
    raised = (inside[leaders] < degrees[leaders]) & (rng.random(len(leaders)) < 0.5)
    inside[leaders] += np.where(raised, 1, -1)
    return inside


GENERATOR = Generator(
    name="abcd",
    reference="Kamiński, Prałat and Théberge (2021)",
    parameters=[
        Parameter("n", int, None, "the number of nodes", minimum=2, maximum=MAX_COUNT),
        Parameter("xi", float, None, "the share of edges that ignore communities", maximum=1),
        Parameter("gamma", float, 2.5, "the exponent of the degrees' power law"),
        Parameter("min_degree", int, 5, "the least degree", minimum=1),
        Parameter("max_degree", int, 50, "the greatest degree", minimum=1),
        Parameter("beta", float, 1.5, "the exponent of the community sizes' power law"),
        Parameter("min_community", int, 100, "the least community size", minimum=1),
        Parameter("max_community", int, 1000, "the greatest community size", minimum=1),
    ],
    sample=redrawing(_draw, _may_miss),
    check=_check,
    n_edges=_n_edges,
    revision=lambda **parameters: 2 if _may_miss(**parameters) else 1,
    small_defaults=_small_defaults,
    extensions=(NESTING, GROUPS),
)
