"""LFR: power-law degrees and community sizes, with a share μ of each node's edges leaving its community."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import MAX_COUNT, Counts, Cover, Floats, Graph, InputError, Labels, Parameter
from gpufair.generators.extensions import GROUPS, WEIGHTS, Extension
from gpufair.generators.generator import Generator
from gpufair.generators.nesting import NESTING
from gpufair.generators.power_laws import can_split, community_sizes, power_law_odds
from gpufair.generators.seating import seat, seat_several
from gpufair.generators.tolerances import DEGREE_TOLERANCE, LARGE, mixing_tolerance, overflow, redrawing
from gpufair.generators.wiring import ends_of, wire

_MAX_PAIRINGS = 16
_NO_EDGES = np.empty(0, np.int64)
_MAKE_ROOM = "Lower max_degree, mean_degree or beta, or raise min_community or n."


def _largest_community(n: int, mu: float, max_community: int) -> int:
    # The edges that leave a community of over half the nodes would find too few ends outside it.
    return min(max_community, (n + 1) // 2 if mu else n)


def _degree_shares(gamma: float, mean_degree: float, max_degree: int) -> Floats:
    """Return the probabilities of the degrees from `max_degree` down, in a power law cut off to have this mean."""
    degrees = np.arange(max_degree, 0, -1)
    weights = degrees**-gamma
    surplus = np.cumsum(weights * (degrees - mean_degree))
    if surplus[-1] > 0:
        least = mean_degree + surplus[-1] / weights.sum()
        raise InputError(
            f"With gamma = {gamma} and max_degree = {max_degree}, the mean degree is at least {least:.2f}. "
            "Raise mean_degree or gamma, or lower max_degree."
        )
    # The least degree gets just enough weight to bring the mean down to the one asked for.
    last = int(np.argmax(surplus <= 0))
    if last:
        weights[last] = surplus[last - 1] / (mean_degree - degrees[last])
    shares: Floats = weights[: last + 1] / weights[: last + 1].sum()
    return shares


def _degree_odds(shares: Floats, max_degree: int) -> Floats:
    return np.concatenate([np.zeros(max_degree + 1 - len(shares)), shares[::-1]])


def _degree_error(shares: Floats, mean_degree: float, max_degree: int, n: int) -> float:
    """Return the standard error of the mean degree, as a share of it."""
    return float(np.sqrt(shares @ (max_degree - np.arange(len(shares)) - mean_degree) ** 2 / n) / mean_degree)


def _degree_tolerance(shares: Floats, mean_degree: float, max_degree: int, n: int) -> float:
    return max(DEGREE_TOLERANCE, 2 * _degree_error(shares, mean_degree, max_degree, n))


def _small_defaults(*, n: int, max_community: int, **_: float) -> dict[str, float]:
    if n >= 300:
        return {}
    largest = min(max_community, n // 3)
    least = min(20, largest // 2)
    return {
        "mean_degree": least * 2 // 3,
        "max_degree": largest * 2 // 3,
        "min_community": least,
        "max_community": largest,
    }


def _check(
    *,
    n: int,
    mu: float,
    gamma: float,
    mean_degree: float,
    max_degree: int,
    beta: float,
    min_community: int,
    max_community: int,
) -> None:
    largest = _largest_community(n, mu, max_community)
    if not can_split(n, min_community, largest):
        why = f" At mu = {mu} none may hold more than half of the nodes." if largest < min(n, max_community) else ""
        raise InputError(
            f"No two or more communities of {min_community} to {max_community} nodes add up to n = {n}.{why} "
            "Change n, min_community or max_community."
        )
    if not mean_degree <= max_degree < n:
        raise InputError(f"lfr needs mean_degree ≤ max_degree < n, but they are {mean_degree}, {max_degree} and {n}.")
    if n * mean_degree / 2 > MAX_COUNT:
        raise InputError(f"A graph may have at most {MAX_COUNT:,} edges. Lower n or mean_degree.")
    shares = _degree_shares(gamma, mean_degree, max_degree)
    min_degree = max_degree + 1 - len(shares)
    for degree, size, remedy in (
        (min_degree, min_community, "Lower mean_degree or raise min_community."),
        # A node whose every edge stays inside may fall one short, so that the defaults hold at mu = 0.
        (max_degree - 1, largest, "Lower max_degree, or raise max_community or n."),
    ):
        if (1 - mu) * degree > size - 1:
            raise InputError(f"At mu = {mu}, some nodes have too many neighbours for a community of {size}. {remedy}")
    excess = overflow(_degree_odds(shares, max_degree), 1 - mu, power_law_odds(beta, min_community, largest))
    if excess > (1 - mu) * _degree_tolerance(shares, mean_degree, max_degree, n):
        raise InputError(
            f"lfr cannot reach mean_degree = {mean_degree:g}: at mu = {mu} its hubs find too few large communities, "
            f"which leaves {mean_degree * (1 - excess / (1 - mu)):.1f} or less. {_MAKE_ROOM}"
        )


def _may_miss(
    *,
    n: int,
    mu: float,
    gamma: float,
    mean_degree: float,
    max_degree: int,
    min_community: int,
    max_community: int,
    **_: float,
) -> bool:
    """Tell whether a draw can have one community, or miss the mean degree by chance or for want of room."""
    is_noisy = (
        5 * _degree_error(_degree_shares(gamma, mean_degree, max_degree), mean_degree, max_degree, n) > DEGREE_TOLERANCE
    )
    is_crowded = n < LARGE and ((1 - mu) * max_degree > min_community - 1 or n < 4 * max_community)
    return n == _largest_community(n, mu, max_community) or is_noisy or is_crowded


def _draw(
    rng: np.random.Generator,
    *,
    n: int,
    mu: float,
    gamma: float,
    mean_degree: float,
    max_degree: int,
    beta: float,
    min_community: int,
    max_community: int,
) -> tuple[NDArray[Any], Labels]:
    shares = _degree_shares(gamma, mean_degree, max_degree)
    degrees = np.repeat(max_degree - np.arange(len(shares)), rng.multinomial(n, shares))
    sizes = community_sizes(rng, beta, min_community, _largest_community(n, mu, max_community), n)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    truth = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    degrees = degrees[seat(rng, (1 - mu) * degrees + 1, sizes)]

    # A stub is an end of an edge that is yet to be paired. When a node's inside stubs find no place, the same share of
    # its outside stubs is dropped too, and the other way round. That keeps the mixing at μ.
    inside = _rounded(rng, (1 - mu) * degrees)
    community_edges, _ = wire(rng, _evened(np.minimum(inside, sizes[truth] - 1), starts), starts, taken=_NO_EDGES)
    placed = np.bincount(ends_of(community_edges).reshape(-1), minlength=n)
    outside = _rounded(rng, (degrees - inside) * np.divide(placed, inside, out=np.ones(n), where=inside > 0))
    mixed_edges, placed_share = _wire_between(rng, outside, truth)
    community_edges = community_edges[_rounded(rng, np.full(len(community_edges), placed_share)) > 0]
    edges = ends_of(np.concatenate([community_edges, mixed_edges]))
    _check_drawn(len(edges), len(mixed_edges), shares, n, mu, mean_degree, max_degree)
    return edges, truth


def _check_drawn(
    n_edges: int, n_mixed: int, shares: Floats, n: int, mu: float, mean_degree: float, max_degree: int
) -> None:
    reached = 2 * n_edges / n
    mixing = n_mixed / max(n_edges, 1)
    if abs(reached / mean_degree - 1) > _degree_tolerance(shares, mean_degree, max_degree, n):
        raise InputError(f"For mean_degree = {mean_degree:g}, lfr gave {reached:.1f}. {_MAKE_ROOM}")
    if abs(mixing - mu) > mixing_tolerance(n_edges):
        raise InputError(f"At mu = {mu}, lfr gave a mixing of {mixing:.2f}. {_MAKE_ROOM}")


def _check_overlap(*, n: int, n_overlapping: int, memberships: int, **model: Any) -> None:
    n_seats = n + n_overlapping * (memberships - 1)
    least = model["min_community"]
    if n_overlapping > n:
        raise InputError(f"n_overlapping of lfr can be at most n = {n}, not {n_overlapping}.")
    if memberships * least > n_seats or memberships > max(model["mean_degree"], 2):
        raise InputError(f"A node has too few communities or edges for memberships = {memberships}. Lower that.")
    if not can_split(n_seats, least, _largest_community(n, model["mu"], model["max_community"])):
        raise InputError(f"No communities of these sizes add up to {n_seats:,} memberships. Change n_overlapping.")


def _draw_overlapping(
    rng: np.random.Generator, *, n: int, mu: float, n_overlapping: int, memberships: int, **model: Any
) -> tuple[NDArray[Any], Cover]:
    """Draw an LFR graph with overlap. A node in several communities divides its inner degree equally among them."""
    mean_degree, max_degree = model["mean_degree"], model["max_degree"]
    shares = _degree_shares(model["gamma"], mean_degree, max_degree)
    degrees = np.repeat(max_degree - np.arange(len(shares)), rng.multinomial(n, shares))
    n_seats = np.ones(n, np.int64)
    largest = _largest_community(n, mu, model["max_community"])
    n_seats[rng.choice(n, n_overlapping, replace=False)] = memberships
    sizes = community_sizes(rng, model["beta"], model["min_community"], largest, int(n_seats.sum()))
    wanted = (1 - mu) * degrees / n_seats
    starts = np.concatenate([[0], np.cumsum(sizes)])
    nodes = seat_several(rng, n_seats, wanted + 1, sizes)
    communities = np.repeat(np.arange(len(sizes)), sizes)
    cover = Cover.from_pairs(nodes, communities, n)

    stubs = _evened(np.minimum(_rounded(rng, wanted[nodes]), sizes[communities] - 1), starts)
    inner = Graph.from_edges(nodes[ends_of(wire(rng, stubs, starts, taken=_NO_EDGES)[0])], n)
    outside = _rounded(rng, inner.degrees * mu / (1 - mu) if mu < 1 else degrees)
    mixed = ends_of(_NO_EDGES)
    # An edge between two nodes whose first communities differ may still lie inside another community that they share.
    # The stubs of such edges are paired again.
    for _ in range(_MAX_PAIRINGS):
        made = ends_of(_wire_between(rng, outside, cover.first)[0])
        is_inside = cover.joins(made)
        mixed = np.concatenate([mixed, made[~is_inside]])
        outside = np.bincount(made[is_inside].ravel(), minlength=n)
        if not is_inside.any():
            break
    edges = Graph.from_edges(np.concatenate([inner.edges, mixed]), n).edges
    _check_drawn(len(edges), len(edges) - inner.n_edges, shares, n, mu, mean_degree, max_degree)
    return edges, cover


def _wire_between(rng: np.random.Generator, stubs: Counts, truth: Labels) -> tuple[Counts, float]:
    """Return edges between communities, and the share of the stubs that they use."""
    everyone = np.array([0, len(truth)])
    edges = _NO_EDGES
    stubs = _evened(stubs, everyone)
    n_wanted = int(stubs.sum()) // 2
    # With few communities, rewiring often fails to separate two stubs of one community,
    # so the leftovers are paired again.
    for _ in range(_MAX_PAIRINGS):
        made, unplaced = wire(rng, stubs, everyone, taken=edges, apart=truth)
        edges = np.sort(np.concatenate([edges, made]))
        if len(unplaced) == 0:
            return edges, 1.0
        stubs = np.bincount(ends_of(unplaced).reshape(-1), minlength=len(truth))
    return edges, len(edges) / n_wanted


def _rounded(rng: np.random.Generator, values: NDArray[Any]) -> Counts:
    """Round each value up or down at random, without bias and without changing their sum."""
    return np.asarray(np.diff(np.floor(np.cumsum(values) + rng.random()), prepend=0), np.int64)


def _evened(stubs: Counts, starts: Counts) -> Counts:
    """Make the number of stubs even in each run of nodes, by taking one from its best-connected node if need be."""
    odd = np.add.reduceat(stubs, starts[:-1]) % 2 == 1
    stubs[np.maximum.reduceat((stubs << 32) | np.arange(len(stubs)), starts[:-1])[odd] & 0xFFFFFFFF] -= 1
    return stubs


_OVERLAP = Extension(
    [
        Parameter("n_overlapping", int, None, "the number of nodes in several communities", minimum=0, optional=True),
        Parameter("memberships", int, 2, "the number of communities of each such node", minimum=2),
    ],
    lambda data, rng, **_: data,
    _check_overlap,
    sample=redrawing(_draw_overlapping, lambda *, n, **_: n < LARGE),
)
GENERATOR = Generator(
    name="lfr",
    reference="Lancichinetti, Fortunato and Radicchi (2008)",
    parameters=[
        Parameter("n", int, None, "the number of nodes", minimum=2, maximum=MAX_COUNT),
        Parameter("mu", float, None, "the share of edges that join two communities", maximum=1),
        Parameter("gamma", float, 2.0, "the exponent of the degrees' power law", maximum=20),
        Parameter("mean_degree", float, 20.0, "the mean degree", minimum=1),
        Parameter("max_degree", int, 100, "the greatest degree", minimum=1),
        Parameter("beta", float, 2.5, "the exponent of the community sizes' power law"),
        Parameter("min_community", int, 20, "the least community size", minimum=1),
        Parameter("max_community", int, 100, "the greatest community size", minimum=1),
    ],
    sample=redrawing(_draw, _may_miss),
    check=_check,
    n_edges=lambda *, n, mean_degree, **_: n * mean_degree / 2,
    revision=lambda **parameters: 2 if _may_miss(**parameters) else 1,
    small_defaults=_small_defaults,
    extensions=(_OVERLAP, NESTING, WEIGHTS, GROUPS),
)
