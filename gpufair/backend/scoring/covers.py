"""Boiling covers down to the sizes of their intersections, in arrays that are the host's or the GPU's.

Nothing here has a row for each pair of nodes, or for a pair of communities that share no node.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from gpufair.backend.devices.algebra import algebra_on
from gpufair.backend.devices.device import Device, to_host
from gpufair.backend.scoring.plain import Cells, match_greedily, match_optimally, pair_predicted
from gpufair.backend.scoring.reductions import Matches, TruthProfile
from gpufair.core import Counts, Cover, DeviceArray, Floats, Graph, InputError
from gpufair.core.memory import SMALL_BYTES

_AT_ONCE = 2**19
# What a pair of communities that meet at a node takes while such pairs are sorted.
_MEETING_BYTES = 120
# Omega visits some ten million pairs a second.
_MOST_VISITS = 2 * 10**10


@dataclass(frozen=True)
class _Meetings:
    """Where two covers' communities meet: `node` and `cell` for each meeting, and the rest for each intersection."""

    node: DeviceArray
    cell: DeviceArray
    one: DeviceArray
    other: DeviceArray
    size: DeviceArray
    lowest_node: DeviceArray


class PlacedCover:
    """A cover on a device. Each node that it left out is a community of its own."""

    def __init__(self, cover: Cover, device: Device) -> None:
        self.cover, self.device, self.xp = (cover := cover.filled()), device, device.arrays
        self.n_nodes, self.n_communities, self.sizes = (
            cover.n_nodes,
            cover.n_communities,
            np.bincount(cover.communities),
        )
        arrays = cover.nodes, cover.communities, cover.counts, cover.counts.cumsum() - cover.counts, cover.first
        self.nodes, self.communities, self.counts, self.starts, self.first = (
            device.to_device(array.astype(np.int64)) for array in arrays
        )
        self._keys = self.nodes * self.n_communities + self.communities

    def contains(self, nodes: DeviceArray, communities: DeviceArray) -> DeviceArray:
        """Tell for each node whether it is in the community beside it."""
        found = self.first[nodes] == communities
        rest = self.xp.flatnonzero(~found & (self.counts[nodes] > 1))
        keys = nodes[rest].astype(np.int64) * self.n_communities + communities[rest]
        found[rest] = self._keys[self.xp.minimum(self.xp.searchsorted(self._keys, keys), len(self._keys) - 1)] == keys
        return found

    def shared(self, ones: DeviceArray, others: DeviceArray) -> Iterator[tuple[slice, DeviceArray, DeviceArray]]:
        """Yield, for a slice of these pairs of nodes at a time, a position in it and a community that has that pair."""
        for part in _slices(self.xp, self.counts[ones]):
            pair, community = self._memberships(ones[part].astype(np.int64))
            is_shared = self.xp.flatnonzero(self.contains(others[part][pair].astype(np.int64), community))
            yield part, pair[is_shared], community[is_shared]

    def n_shared(self, ones: DeviceArray, others: DeviceArray) -> DeviceArray:
        counts = self.xp.zeros(len(ones), np.int64)
        for part, pair, _ in self.shared(ones, others):
            counts[part] = _sum_by(self.xp, pair, None, part.stop - part.start)
        return counts

    def meet(self, other: "PlacedCover") -> _Meetings:
        n_meetings = int(self.cover.counts @ other.cover.counts)
        if (n_bytes := n_meetings * _MEETING_BYTES) > SMALL_BYTES and n_bytes > (free := self.device.free_bytes()):
            most = max(self.cover.counts.max(), other.cover.counts.max())
            raise InputError(
                f"These communities overlap too much to score: {n_meetings:,} pairs of them meet at nodes, with one "
                f"node in {most:,}. That needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
                "free. Keep fewer communities, or use a larger machine."
            )
        membership, theirs = other._memberships(self.nodes)
        node, own = self.nodes[membership], self.communities[membership]
        _, first, cell, size = self.xp.unique(
            own * other.n_communities + theirs, return_index=True, return_inverse=True, return_counts=True
        )
        return _Meetings(node, cell, own[first], theirs[first], size, node[first])

    def row_products(self, met: _Meetings) -> Floats:
        """Return the dot product of each node's co-occurrence rows: the sizes of the intersections that it is in."""
        return to_host(_sum_by(self.xp, met.node, met.size[met.cell].astype(float), self.n_nodes))

    @cached_property
    def own_meetings(self) -> _Meetings:
        return self.meet(self)

    @cached_property
    def squared_norms(self) -> Floats:
        return self.row_products(self.own_meetings)

    @cached_property
    def fingerprints(self) -> Counts:
        """A hash of each community's members, which its name does not change."""
        sums = np.zeros(self.n_communities, np.int64)
        np.add.at(sums, self.cover.communities, _hashes(self.n_nodes, 0)[self.cover.nodes])
        return sums

    def signatures(self, seed: int) -> Counts:
        """Return a hash of each node's communities."""
        counts = self.cover.counts
        return np.add.reduceat(_hashes(self.n_communities, seed)[self.cover.communities], counts.cumsum() - counts)

    def _memberships(self, nodes: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
        """Return a position in `nodes` and a community for each membership of these nodes."""
        counts = self.counts[nodes]
        ends = counts.cumsum()
        places = self.xp.arange(int(ends[-1]))
        owner = _sum_by(self.xp, ends[:-1], None, len(places)).cumsum()
        return owner, self.communities[places + (self.starts[nodes] + counts - ends)[owner]]


class PlacedEdges:
    """A graph's edges on a device."""

    def __init__(self, graph: Graph, device: Device) -> None:
        self.graph, self.xp = graph, device.arrays
        self.ends = device.to_device(graph.edges[:, 0]), device.to_device(graph.edges[:, 1])
        self.weights = self.xp.ones(graph.n_edges) if graph.weights is None else device.to_device(graph.weights)

    def inside(self, placed: PlacedCover) -> Iterator[tuple[DeviceArray, DeviceArray, DeviceArray, DeviceArray]]:
        """Yield in pieces the two ends, the weight and the community, for each community that an edge is inside."""
        for part, edge, community in placed.shared(*self.ends):
            yield self.ends[0][part][edge], self.ends[1][part][edge], self.weights[part][edge], community

    def modularity(self, placed: PlacedCover) -> tuple[float, Floats]:
        """Return Shen's modularity, with any direction, and each node's terms of the undirected one."""
        graph, cover, inside = self.graph, placed.cover, self.xp.zeros(placed.n_nodes)
        for one, other, weights, _ in self.inside(placed):
            for end in (one, other):
                inside += _sum_by(self.xp, end, weights / placed.counts[other if end is one else one], placed.n_nodes)
        total = graph.strengths.sum() or np.nan
        enclosed, shares = to_host(inside) / cover.counts / total, graph.strengths / cover.counts / total

        def volumes(by_node: Floats) -> Floats:
            return np.asarray(np.bincount(cover.communities, by_node[cover.nodes]), float)

        terms = enclosed - shares * np.bincount(cover.nodes, volumes(shares)[cover.communities])
        if not (graph.directed and graph.n_edges):
            return float(terms.sum()), terms
        ways = [np.bincount(end, graph.arc_weights, graph.n_nodes) for end in graph.arcs.T]
        leaving, entering = (volumes(way / way.sum() / cover.counts) for way in ways)
        return float(enclosed.sum() - leaving @ entering), terms


class PlacedTruth(PlacedCover):
    """True communities that hold every node of a graph, with the edges inside each."""

    def __init__(self, cover: Cover, edges: PlacedEdges, device: Device) -> None:
        super().__init__(cover, device)
        self.own_meetings  # noqa: B018  Too much overlap is refused before any long work.
        self._inside = [(*ends, weights, own.astype(np.int32)) for *ends, weights, own in edges.inside(self)]
        totals = np.zeros((2, self.n_communities))
        for *_, weights, own in self._inside:
            totals += [to_host(_sum_by(self.xp, own, values, self.n_communities)) for values in (None, weights)]
        degrees, volume = (
            np.bincount(cover.communities, values[cover.nodes])
            for values in (edges.graph.degrees, edges.graph.strengths)
        )
        # Counting edges tells a cut of nothing from the rounding of weights.
        cut = np.where(degrees > 2 * totals[0], np.maximum(volume - 2 * totals[1], 0), 0)
        self.profile = TruthProfile(self.sizes, totals[0].astype(np.int64), totals[1], cut)

    def kept_weight(self, predicted: PlacedCover, partners: Counts) -> Floats:
        """Return the weight inside each true community that is inside its predicted partner too."""
        partner_of, kept = self.device.to_device(partners), self.xp.zeros(self.n_communities)
        for one, other, weights, own in self._inside:
            partner = partner_of[own]
            is_kept = predicted.contains(one, partner) & predicted.contains(other, partner)
            kept += _sum_by(self.xp, own, weights * is_kept, self.n_communities)
        return to_host(kept)


class Comparison:
    """Two covers of the same nodes. Only matching needs the first to be a `PlacedTruth`."""

    def __init__(self, truth: PlacedCover, predicted: PlacedCover) -> None:
        self.truth, self.predicted, self._met = truth, predicted, truth.meet(predicted)

    @cached_property
    def bias(self) -> Floats:
        """Each node's IB."""
        norms = np.sqrt(self.truth.squared_norms * self.predicted.squared_norms)
        return np.asarray(np.maximum(1 - self.truth.row_products(self._met) / norms, 0))

    @cached_property
    def cells(self) -> Cells:
        """The intersections of true with predicted communities, in an order that no renaming changes."""
        met, truth, predicted = self._met, self.truth, self.predicted
        a, b, size, lowest_node = map(to_host, (met.one, met.other, met.size, met.lowest_node))
        order = np.argsort(truth.fingerprints[a] * 3 + predicted.fingerprints[b], kind="stable")
        a, b = a[order], b[order]
        return Cells(order[:0], lowest_node[order], size[order], a, b, truth.sizes[a], predicted.sizes[b])

    def paired(self, tie_seed: int) -> Counts:
        """Return for each predicted community the cell of the true one that it overlaps most."""
        return pair_predicted(self.cells, tie_seed)

    def match(self, tie_seed: int, *, optimal: bool) -> Matches:
        assert isinstance(self.truth, PlacedTruth)
        cells, inside = self.cells, self.truth.profile.inside
        matched, table = (
            (match_optimally if optimal else match_greedily)(cells, tie_seed),
            np.zeros((3, len(inside)), int),
        )
        table[:, cells.true[matched]] = np.stack([cells.size, cells.predicted_size, cells.predicted])[:, matched]
        overlap, partner_size, partners = table
        kept = self.truth.kept_weight(self.predicted, partners)
        return Matches(
            overlap, partner_size, np.divide(kept, inside, out=np.ones(len(kept)), where=inside > 0) * (overlap > 0)
        )

    def pair_counts(self) -> Counter[tuple[int, int]]:
        """Count the pairs of nodes by how many true, and how many predicted, communities they share.

        Only pairs that share two or more in some cover are visited. The rest follow from three sums over all pairs.
        """
        counts = self._deep_pairs()
        true, predicted, both = (
            int((sizes * (sizes - 1) // 2).sum()) for sizes in (self.truth.sizes, self.predicted.sizes, self.cells.size)
        )
        for (t, p), count in counts.items():
            true, predicted, both = true - t * count, predicted - p * count, both - t * p * count
        counts.update({(1, 1): both, (1, 0): true - both, (0, 1): predicted - both})
        counts[0, 0] = self.truth.n_nodes * (self.truth.n_nodes - 1) // 2 - counts.total()
        return counts

    def _deep_pairs(self) -> Counter[tuple[int, int]]:
        truth, predicted, xp, counts = self.truth, self.predicted, self.truth.xp, Counter[tuple[int, int]]()
        # Nodes with the same communities in both covers go as one, which stands for their number.
        several = np.flatnonzero(truth.cover.counts + predicted.cover.counts > 2)
        if len(several) == 0:
            return counts
        signatures = (truth.signatures(1) + predicted.signatures(2))[several]
        _, firsts, n_alike = np.unique(signatures, return_index=True, return_counts=True)
        stands_for = np.zeros(truth.n_nodes)
        stands_for[several[firsts]] = n_alike
        weight, most = truth.device.to_device(stands_for), int(predicted.cover.counts.max()) + 1
        for one, other in self._meeting_twice(weight > 0):
            n_pairs = xp.where(one == other, weight[one] * (weight[one] - 1) / 2, weight[one] * weight[other])
            totals = to_host(xp.bincount(truth.n_shared(one, other) * most + predicted.n_shared(one, other), n_pairs))
            counts.update({divmod(key, most): int(totals[key]) for key in np.flatnonzero(totals).tolist()})
        return counts

    def _meeting_twice(self, is_chosen: DeviceArray) -> Iterator[tuple[DeviceArray, DeviceArray]]:
        """Yield in pieces each pair of chosen nodes, or node with itself, that two communities of one cover share."""
        xp, algebra, n_nodes = self.truth.xp, algebra_on(self.truth.device), self.truth.n_nodes
        found, n_cells = [], 0
        for met in (self.truth.own_meetings, self.predicted.own_meetings):
            is_kept = (met.one < met.other)[met.cell] & is_chosen[met.node]
            found.append((met.node[is_kept], met.cell[is_kept] + n_cells))
            n_cells += len(met.size)
        nodes, cells = map(xp.concatenate, zip(*found, strict=True))
        visits = _sum_by(xp, nodes, xp.bincount(cells)[cells].astype(float), n_nodes)
        if (n_visits := int(visits.sum())) > _MOST_VISITS:
            raise InputError(
                f"These communities overlap too much to score: Omega would visit {n_visits:,} pairs of nodes, and the "
                f"limit is {_MOST_VISITS:,}. Keep fewer communities."
            )

        def matrix(rows: DeviceArray, columns: DeviceArray, *shape: int) -> Any:
            order = xp.argsort(rows * shape[1] + columns)
            return algebra.from_entries(rows[order], columns[order], xp.ones(len(order), np.float32), *shape)

        by_node, by_cell = matrix(nodes, cells, n_nodes, n_cells), matrix(cells, nodes, n_cells, n_nodes)
        for part in _slices(xp, visits):
            product = by_node[part] @ by_cell
            ones = xp.searchsorted(product.indptr[1:], xp.arange(len(product.indices)), side="right") + part.start
            if len(kept := xp.flatnonzero(product.indices >= ones)):
                yield ones[kept], product.indices[kept].astype(np.int64)


def _slices(xp: Any, costs: DeviceArray) -> Iterator[slice]:
    """Split items into runs that cost about `_AT_ONCE` each."""
    if len(costs):
        totals = costs.cumsum()
        cuts = xp.searchsorted(totals, xp.arange(_AT_ONCE, int(totals[-1]), _AT_ONCE).astype(totals.dtype))
        yield from (slice(*ends) for ends in pairwise(sorted({0, *to_host(cuts).tolist(), len(costs)})))


def _sum_by(xp: Any, keys: DeviceArray, values: DeviceArray, n_keys: int) -> DeviceArray:
    # CuPy cannot count nothing.
    return xp.bincount(keys, values, n_keys) if len(keys) else xp.zeros(n_keys, np.int64 if values is None else float)


def _hashes(count: int, seed: int) -> Counts:
    return np.random.PCG64(seed).random_raw(count).view(np.int64)
