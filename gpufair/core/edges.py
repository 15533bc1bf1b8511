"""Putting a list of edges into canonical form."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpufair.core.arrays import Floats, distinct, sum_by
from gpufair.core.errors import InputError

MAX_COUNT = 2**31 - 1


def as_pairs(edges: ArrayLike) -> NDArray[Any]:
    try:
        ends = np.asarray(edges)
    except ValueError:
        raise InputError("Edges must be pairs of nodes, but their rows differ in length.") from None
    if ends.size == 0:
        return np.empty((0, 2), np.int32)
    if ends.ndim != 2 or ends.shape[1] != 2:
        raise InputError(f"Edges must be an (m, 2) array with a row per edge, not one of shape {ends.shape}.")
    if len(ends) > MAX_COUNT:
        raise InputError(f"A graph may have at most {MAX_COUNT:,} edges; this one has {len(ends):,}.")
    if ends.dtype.kind == "f":
        if not ((np.abs(ends) <= 2**53).all() and (ends == np.rint(ends)).all()):
            raise InputError("Edges hold a missing or fractional node id. Ids must be whole numbers or text.")
        return ends.astype(np.int64)
    return ends


def number_nodes(ends: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the distinct names, sorted, and the edges as positions among them."""
    try:
        return distinct(ends)
    except TypeError:
        raise InputError("Node ids must be all numbers or all text, with none missing.") from None


def check_numbers(ends: NDArray[Any], n_nodes: object) -> None:
    if not isinstance(n_nodes, Integral) or not 0 <= int(n_nodes) <= MAX_COUNT:
        raise InputError(f"n_nodes must be a whole number from 0 to {MAX_COUNT:,}, not {n_nodes!r}.")
    if ends.dtype.kind not in "iu":
        raise InputError("With n_nodes, edges must hold node numbers. Leave n_nodes out to use names.")
    if ends.size == 0:
        return
    for extreme in (ends.min(), ends.max()):
        if not 0 <= int(extreme) < int(n_nodes):
            raise InputError(
                f"An edge names node {extreme}, but with n_nodes={n_nodes} nodes run from 0 to {int(n_nodes) - 1}. "
                "Leave n_nodes out to treat ids as names."
            )


def simplify(ends: NDArray[Any]) -> tuple[NDArray[np.int32], int]:
    """Return each edge once, sorted, and the number of self-loops."""
    pairs = _higher_first(ends)
    keys = pairs.view("<i8").reshape(-1)
    keys.sort()
    keep = pairs[:, 0] != pairs[:, 1]
    n_self_loops = len(keep) - int(np.count_nonzero(keep))
    keep[1:] &= keys[1:] != keys[:-1]
    return _as_edges(keys[keep]), n_self_loops


def simplify_summing(ends: NDArray[Any], weights: Floats, directed: bool) -> tuple[NDArray[np.int32], Floats]:
    """Return each edge once, sorted, and its total weight: with direction, a column for each way.

    There must be no self-loop.
    """
    keys = _higher_first(ends).view("<i8").reshape(-1)
    order = np.argsort(keys)
    keys = keys[order]
    # A sum of three or more weights rounds according to their order, so sort them:
    # row order must not affect the result.
    if len(third := np.flatnonzero(keys[2:] == keys[:-2])):
        crowded = np.unique(third[:, np.newaxis] + np.arange(3))
        order[crowded] = order[crowded][np.lexsort([weights[order[crowded]], keys[crowded]])]
    is_first = np.diff(keys, prepend=-1) != 0
    edge = np.cumsum(is_first) - 1
    n_edges = int(np.count_nonzero(is_first))
    if directed:
        totals = sum_by(2 * edge + (ends[:, 0] > ends[:, 1])[order], weights[order], 2 * n_edges).reshape(-1, 2)
    else:
        totals = sum_by(edge, weights[order], n_edges)
    return _as_edges(keys[is_first]), totals


def _higher_first(ends: NDArray[Any]) -> NDArray[np.int32]:
    # A pair of int32 read as one little-endian int64 sorts by its second entry, then its first.
    pairs = np.empty((len(ends), 2), "<i4")
    np.maximum(ends[:, 0], ends[:, 1], out=pairs[:, 0], casting="unsafe")
    np.minimum(ends[:, 0], ends[:, 1], out=pairs[:, 1], casting="unsafe")
    return pairs


def _as_edges(keys: NDArray[Any]) -> NDArray[np.int32]:
    halves = keys.view("<i4")
    return np.stack([halves[1::2], halves[::2]], axis=1).astype(np.int32, copy=False)
