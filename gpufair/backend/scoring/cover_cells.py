"""Where the communities of two covers intersect. Every score of a cover's nodes follows from that.

Nothing here has a row for each pair of nodes, or for a pair of communities that share no node.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpufair.backend.scoring.cells import Cells, sort_into_runs
from gpufair.core import Counts, Cover, Floats, InputError, Labels
from gpufair.core.arrays import sum_by
from gpufair.core.memory import SMALL_BYTES, free_bytes

# What a pair of communities that meet at a node takes while such pairs are sorted.
_MEETING_BYTES = 120


@dataclass(frozen=True)
class Meetings:
    """Where two covers intersect. A community of one meets a community of the other at each node that they share.

    The meetings of one pair of communities form a cell.
    """

    # An entry per meeting, in order of cell.
    node: Counts
    cell: Counts
    # An entry per cell.
    one: Counts
    other: Counts
    size: Counts
    lowest_node: Counts


class FullCover:
    """A cover in which each node that was left out is a community of its own."""

    def __init__(self, cover: Cover) -> None:
        self.n_unassigned = int(np.count_nonzero(cover.counts == 0))
        self.cover = cover.filled() if self.n_unassigned else cover
        self.n_nodes = cover.n_nodes
        self.n_communities = self.cover.n_communities
        self.counts = self.cover.counts
        self.sizes = np.bincount(self.cover.communities)

    @cached_property
    def starts(self) -> Labels:
        """Where each node's memberships start, followed by the number of memberships."""
        if not self.cover.overlaps:
            return np.arange(self.n_nodes + 1, dtype=np.int32)
        return np.append(0, self.counts.cumsum()).astype(np.int32)

    def totals(self, by_node: Floats) -> Floats:
        """Return the sum of some values over each community's nodes."""
        by_membership = by_node.take(self.cover.nodes) if self.cover.overlaps else by_node
        return sum_by(self.cover.communities, by_membership, self.n_communities)

    def memberships(self, nodes: Counts) -> tuple[Counts, Counts]:
        """Return a position in `nodes` and a community for each membership of these nodes."""
        if not self.cover.overlaps:
            return np.arange(len(nodes)), self.cover.communities.take(nodes).astype(np.int64)
        counts = self.counts[nodes]
        owner = np.repeat(np.arange(len(nodes)), counts)
        places = np.arange(len(owner)) + (self.starts[nodes] + counts - counts.cumsum())[owner]
        return owner, self.cover.communities[places].astype(np.int64)

    def meet(self, other: "FullCover") -> Meetings:
        self._refuse_too_many_meetings(other)
        nodes = self.cover.nodes.astype(np.int64)
        membership, theirs = other.memberships(nodes)
        keys = self.cover.communities.take(membership) * np.int64(other.n_communities) + theirs
        order, keys, size = sort_into_runs(keys)
        node = nodes[membership[order]]
        own, theirs = np.divmod(keys, other.n_communities)
        cell = np.repeat(np.arange(len(size)), size)
        return Meetings(node, cell, own, theirs, size, np.minimum.reduceat(node, size.cumsum() - size))

    @cached_property
    def own_meetings(self) -> Meetings:
        return self.meet(self)

    @cached_property
    def squared_norms(self) -> Floats:
        """The squared length of each node's row of the co-occurrence matrix."""
        if not self.cover.overlaps:
            return self.sizes.astype(float).take(self.cover.communities)
        return _row_products(self.own_meetings, self.n_nodes)

    @cached_property
    def fingerprints(self) -> Counts:
        """A hash of each community's members, which does not depend on the community's label."""
        sums = np.zeros(self.n_communities, np.int64)
        np.add.at(sums, self.cover.communities, hashes(self.n_nodes, 0).take(self.cover.nodes))
        return sums

    def _refuse_too_many_meetings(self, other: "FullCover") -> None:
        n_meetings = int(self.counts @ other.counts)
        if (n_bytes := n_meetings * _MEETING_BYTES) > SMALL_BYTES and n_bytes > (free := free_bytes()):
            most = max(self.counts.max(), other.counts.max())
            raise InputError(
                f"These communities overlap too much to score: {n_meetings:,} pairs of them meet at nodes, with one "
                f"node in {most:,}. That needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
                "free. Keep fewer communities, or use a larger machine."
            )


class Comparison:
    """Two covers of the same nodes."""

    def __init__(self, truth: FullCover, predicted: FullCover) -> None:
        self.truth = truth
        self.predicted = predicted
        self._met = truth.meet(predicted)

    @cached_property
    def bias(self) -> Floats:
        """Each node's IB."""
        norms = np.sqrt(self.truth.squared_norms * self.predicted.squared_norms)
        return np.asarray(np.maximum(1 - _row_products(self._met, self.truth.n_nodes) / norms, 0))

    @cached_property
    def cells(self) -> Cells:
        """The intersections of true with predicted communities, in an order that no renaming changes."""
        met, truth, predicted = self._met, self.truth, self.predicted
        # Where communities overlap, two cells can share their lowest node,
        # so order the cells by their communities' fingerprints.
        names = predicted.fingerprints[met.other] if predicted.cover.overlaps else met.lowest_node
        order = np.argsort(truth.fingerprints[met.one] * 3 + names)
        true, found = met.one[order], met.other[order]
        return Cells(met.lowest_node[order], met.size[order], true, found, truth.sizes[true], predicted.sizes[found])


def _row_products(met: Meetings, n_nodes: int) -> Floats:
    """Return the dot product of each node's two co-occurrence rows: the sizes of the cells that it is in."""
    return sum_by(met.node, met.size[met.cell], n_nodes)


def hashes(count: int, seed: int) -> Counts:
    return np.random.PCG64(seed).random_raw(count).view(np.int64)
