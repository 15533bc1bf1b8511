"""The configuration model, rewired until it is simple, for many groups of nodes at once.

A stub is an end of an edge that is yet to be paired. An edge is held as one int64 key with its lower node in the upper
half, so that sorting keys sorts edges.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Counts, Labels

_MAX_ROUNDS = 100
_MAX_TRIES = 64
_MAX_IDLE_ROUNDS = 3


def wire(
    rng: np.random.Generator, degrees: Counts, starts: Counts, taken: Counts, apart: Labels | None = None
) -> tuple[Counts, Counts]:
    """Join stubs at random within groups of consecutive nodes, avoiding loops, repeats and the `taken` edges.

    `starts` holds each group's first node and then the node count. Each group's degrees must have an even sum.
    With `apart`, a label per node, an edge between nodes of one label counts as a loop.
    Return the sorted keys of the edges made, and the keys of the pairs of stubs that found no place.
    """
    stubs = np.repeat(np.arange(len(degrees), dtype=np.int32), degrees)
    for first, last in pairwise(np.concatenate([[0], np.cumsum(degrees)])[starts].tolist()):
        rng.shuffle(stubs[first:last])
    keys = keys_of(stubs[::2], stubs[1::2])
    keys.sort()
    faulty = _is_loop(keys, apart) | _contains(taken, keys)
    faulty[1:] |= keys[1:] == keys[:-1]
    sound = keys[~faulty]
    waiting = keys[faulty]

    n_idle = 0
    for _ in range(_MAX_ROUNDS):
        if len(waiting) == 0 or len(sound) == 0 or n_idle == _MAX_IDLE_ROUNDS:
            break
        mended, partners, made = _find_swaps(rng, sound, waiting, starts, taken, apart)
        n_idle = 0 if len(mended) else n_idle + 1
        waiting = np.delete(waiting, mended)
        sound = np.delete(sound, partners)
        sound = np.insert(sound, np.searchsorted(sound, made), made)
    return sound, waiting


def ends_of(keys: Counts) -> NDArray[np.int32]:
    """Return keys as an (m, 2) array of nodes."""
    return keys.astype("<i8", copy=False).view("<i4").reshape(-1, 2)


def _find_swaps(
    rng: np.random.Generator, sound: Counts, waiting: Counts, starts: Counts, taken: Counts, apart: Labels | None
) -> tuple[Counts, Counts, Counts]:
    """Swap ends between faulty edges and random sound ones of their group, wherever that gives two new edges.

    Return the positions of the faulty edges mended, those of their partners, and the sorted keys of the new edges.
    """
    # Each round copies every edge, so when few edges are faulty, give each of them several tries in a round.
    n_tries = int(np.clip(max(len(sound) // 8, 4096) // len(waiting), 1, _MAX_TRIES))
    group = np.searchsorted(starts, waiting >> 32, side="right") - 1
    bounds = np.searchsorted(sound, starts << 32)
    tries = np.repeat(np.flatnonzero(bounds[group] < bounds[group + 1]), n_tries)
    partners = rng.integers(bounds[group[tries]], bounds[group[tries] + 1])

    own, other = ends_of(waiting[tries]), ends_of(sound[partners])
    other = np.where(rng.random((len(tries), 1)) < 0.5, other, other[:, ::-1])
    made = keys_of(own, other)
    usable = np.flatnonzero(~(_is_loop(made, apart) | _contains(sound, made) | _contains(taken, made)).any(axis=1))

    # Swaps of one round may share no faulty edge, no partner and no new edge.
    usable = usable[_is_first(tries[usable])]
    usable = usable[_is_first(partners[usable])]
    usable = usable[_is_first(made[usable].reshape(-1)).reshape(-1, 2).all(axis=1)]
    return tries[usable], partners[usable], np.sort(made[usable], axis=None)


def keys_of(first: NDArray[Any], second: NDArray[Any]) -> Counts:
    keys: Counts = np.minimum(first, second).astype(np.int64)
    keys <<= 32
    keys |= np.maximum(first, second)
    return keys


def _is_loop(keys: Counts, apart: Labels | None) -> NDArray[np.bool_]:
    ends = ends_of(keys.reshape(-1))
    ends = ends if apart is None else apart[ends]
    return np.asarray(ends[:, 0] == ends[:, 1]).reshape(keys.shape)


def _contains(sorted_keys: Counts, keys: Counts) -> NDArray[np.bool_]:
    if len(sorted_keys) == 0:
        return np.zeros(keys.shape, bool)
    return np.asarray(sorted_keys.take(np.searchsorted(sorted_keys, keys), mode="clip") == keys)


def _is_first(values: Counts) -> NDArray[np.bool_]:
    first = np.zeros(len(values), bool)
    first[np.unique(values, return_index=True)[1]] = True
    return first
