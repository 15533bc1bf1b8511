"""Counting the pairs of nodes by how many communities they share in each of two covers, for the Omega index."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.scoring.cover_cells import Comparison, FullCover, hashes
from gpufair.core import Counts, Floats, InputError
from gpufair.core.arrays import sum_by

_VISITS_AT_ONCE = 2**19
# Some ten million pairs are visited in a second.
_MOST_VISITS = 2 * 10**10
_MOST_LISTED = 2**18
_LISTED: WeakKeyDictionary[FullCover, tuple[Counts, Counts, Counts] | None] = WeakKeyDictionary()

PairCounts = Counter[tuple[int, int]]


def unlike_pairs(compared: Comparison) -> tuple[float, float]:
    """Count the pairs of nodes whose number of shared communities differs between the covers: found, and by chance."""
    counts = _pair_counts(compared)
    true, predicted = Counter[int](), Counter[int]()
    for (n_true, n_predicted), count in counts.items():
        true[n_true] += count
        predicted[n_predicted] += count
    n_pairs = counts.total()
    n_alike = sum(count for (n_true, n_predicted), count in counts.items() if n_true == n_predicted)
    alike_by_chance = sum(count * predicted[n_shared] for n_shared, count in true.items())
    return n_pairs - n_alike, (n_pairs**2 - alike_by_chance) / max(n_pairs, 1)


def _pair_counts(compared: Comparison) -> PairCounts:
    """Count the pairs of nodes by how many true, and how many predicted, communities they share.

    Only the deep pairs, which share two or more communities in either cover, are visited. The counts of the other pairs
    follow from three sums over all pairs.
    """
    counts = _deep_pairs(compared.truth, compared.predicted)
    all_sizes = compared.truth.sizes, compared.predicted.sizes, compared.cells.size
    true, predicted, both = (int((sizes * (sizes - 1) // 2).sum()) for sizes in all_sizes)
    for (n_true, n_predicted), count in counts.items():
        true -= n_true * count
        predicted -= n_predicted * count
        both -= n_true * n_predicted * count
    counts.update({(1, 1): both, (1, 0): true - both, (0, 1): predicted - both})
    counts[0, 0] = compared.truth.n_nodes * (compared.truth.n_nodes - 1) // 2 - counts.total()
    return counts


def _deep_pairs(truth: FullCover, predicted: FullCover) -> PairCounts:
    counts = PairCounts()
    if not predicted.cover.overlaps and (listed := _listed_deep_pairs(truth)) is not None:
        one, other, n_shared = listed
        labels = predicted.cover.communities
        totals = np.bincount(2 * n_shared + (labels[one] == labels[other]))
        return PairCounts({divmod(key, 2): int(totals[key]) for key in np.flatnonzero(totals).tolist()})
    several = np.flatnonzero(truth.counts + predicted.counts > 2)
    if len(several) == 0:
        return counts
    # Nodes that have the same communities in both covers are visited as one node, weighted by their number.
    signatures = _signatures(truth, several, 1) + _signatures(predicted, several, 2)
    _, firsts, n_alike = np.unique(signatures, return_index=True, return_counts=True)
    stands_for = np.zeros(truth.n_nodes)
    stands_for[several[firsts]] = n_alike
    most = int(predicted.counts.max()) + 1
    for one, other in _meeting_twice([truth, predicted], stands_for > 0):
        weight = stands_for[one]
        n_pairs = np.where(one == other, weight * (weight - 1) / 2, weight * stands_for[other])
        totals = np.bincount(_n_shared(truth, one, other) * most + _n_shared(predicted, one, other), n_pairs)
        counts.update({divmod(key, most): int(totals[key]) for key in np.flatnonzero(totals).tolist()})
    return counts


def _listed_deep_pairs(truth: FullCover) -> tuple[Counts, Counts, Counts] | None:
    """Return the pairs of nodes that share several true communities, and how many, if they are few enough to keep."""
    if truth not in _LISTED:
        met = truth.own_meetings
        listed = None
        sizes = met.size[met.one < met.other]
        if 0 < sizes @ sizes <= _MOST_LISTED:
            one, other = map(np.concatenate, zip(*_meeting_twice([truth], truth.counts > 1), strict=True))
            one, other = one[one < other], other[one < other]
            listed = one, other, _n_shared(truth, one, other) if len(one) else one
        _LISTED[truth] = listed
    return _LISTED[truth]


def _signatures(cover: FullCover, nodes: Counts, seed: int) -> Counts:
    """Return a hash of the communities of each of these nodes."""
    counts = cover.counts[nodes]
    return np.add.reduceat(hashes(cover.n_communities, seed)[cover.memberships(nodes)[1]], counts.cumsum() - counts)


def _n_shared(cover: FullCover, ones: Counts, others: Counts) -> Counts:
    """Count the communities that hold each of these pairs of nodes."""
    communities = cover.cover.communities
    if not cover.cover.overlaps:
        return np.asarray(communities[ones] == communities[others], np.int64)
    keys = cover.cover.nodes * np.int64(cover.n_communities) + communities
    counts = np.zeros(len(ones), np.int64)
    for piece in _slices(cover.counts[ones]):
        pair, community = cover.memberships(ones[piece])
        wanted = others[piece][pair] * cover.n_communities + community
        is_shared = keys[np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)] == wanted
        counts[piece] = np.bincount(pair[is_shared], minlength=piece.stop - piece.start)
    return counts


def _meeting_twice(covers: Sequence[FullCover], is_chosen: NDArray[np.bool_]) -> Iterator[tuple[Counts, Counts]]:
    """Yield, in pieces, each pair of chosen nodes that share two communities of one cover. A node pairs with itself."""
    from scipy.sparse import csr_array

    found = []
    n_cells = 0
    for met in (one.own_meetings for one in covers if one.cover.overlaps):
        is_kept = (met.one < met.other)[met.cell] & is_chosen[met.node]
        found.append((met.node[is_kept], met.cell[is_kept] + n_cells))
        n_cells += len(met.size)
    nodes, cells = map(np.concatenate, zip(*found, strict=True))
    visits = sum_by(nodes, np.bincount(cells)[cells], len(is_chosen))
    if (n_visits := int(visits.sum())) > _MOST_VISITS:
        raise InputError(
            f"These communities overlap too much to score: Omega would visit {n_visits:,} pairs of nodes, and the "
            f"limit is {_MOST_VISITS:,}. Keep fewer communities."
        )
    by_node = csr_array((np.ones(len(nodes), np.float32), (nodes, cells)), shape=(len(is_chosen), n_cells))
    by_cell = by_node.T.tocsr()
    for piece in _slices(visits):
        product = by_node[piece] @ by_cell
        ones = np.repeat(np.arange(piece.start, piece.stop), np.diff(product.indptr))
        if len(kept := np.flatnonzero(product.indices >= ones)):
            yield ones[kept], product.indices[kept].astype(np.int64)


def _slices(costs: Counts | Floats) -> Iterator[slice]:
    """Split items into consecutive pieces that cost about `_VISITS_AT_ONCE` each."""
    totals = costs.cumsum()
    cuts = np.searchsorted(totals, np.arange(_VISITS_AT_ONCE, int(totals[-1]), _VISITS_AT_ONCE))
    yield from (slice(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(costs)})))
