"""The `numpy` device: plain array code that shares nothing with the kernels, and so checks them."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.devices.device import to_host
from gpufair.backend.scoring.assignment import heaviest_matching
from gpufair.backend.scoring.reductions import GroupReductions, Matches, Reductions, TruthProfile
from gpufair.core import UNASSIGNED, Counts, DeviceArray, Floats, Graph, Labels
from gpufair.core.arrays import sum_by


def sum_pair_bias(labels: DeviceArray, pairs: Labels) -> tuple[Floats, Floats]:
    communities = [_numbered(row) for row in to_host(labels)]
    by_node, by_pair = np.zeros(labels.shape[1]), np.zeros(len(pairs))
    for index, (one, other) in enumerate(pairs):
        cells = _find_cells(communities[one], communities[other])
        by_node += (bias := cells.bias[cells.of_node])
        by_pair[index] = bias.sum()
    return by_node, by_pair


@dataclass(frozen=True)
class Cells:
    of_node: Counts
    lowest_node: Counts
    size: Counts
    true: Counts
    predicted: Counts
    true_size: Counts
    predicted_size: Counts

    @property
    def jaccard(self) -> Floats:
        return self.size / (self.true_size + self.predicted_size - self.size)

    @property
    def bias(self) -> Floats:
        return np.asarray(1 - self.size / np.sqrt(self.true_size * self.predicted_size))


class PlainReducer:
    """With `optimal`, communities are matched for the greatest total Jaccard index instead of greedily."""

    def __init__(self, graph: Graph, truth: Labels, *, optimal: bool = False) -> None:
        self._choose_matches = match_optimally if optimal else match_greedily
        self._truth = truth.astype(np.int64)
        self._source, self._target = graph.edges.T
        # An undirected edge is two arcs of half its weight.
        halves = np.ones(graph.n_edges) if graph.weights is None else graph.weights
        there, back = (halves / 2, halves / 2) if graph.directions is None else graph.directions.T
        self._weights = there + back
        self._total = self._weights.sum() or 1
        ends = np.concatenate([self._source, self._target])
        self._out, self._in = (
            np.bincount(ends, np.concatenate(ways), graph.n_nodes) for ways in ((there, back), (back, there))
        )
        size, one, other = np.bincount(truth), truth[self._source], truth[self._target]
        self.profile = TruthProfile(
            size=size,
            n_inside=np.bincount(one[one == other], minlength=len(size)),
            inside=sum_by(one, self._weights * (one == other), len(size)),
            cut=sum_by(truth[ends], np.tile(self._weights * (one != other), 2), len(size)),
        )

    def reduce(self, labels: DeviceArray, tie_seeds: Counts, weights: Floats) -> Reductions:
        rows = [self._reduce_one(row, seed, weights) for row, seed in zip(to_host(labels), tie_seeds, strict=True)]
        return Reductions(**{field.name: np.array([row[field.name] for row in rows]) for field in fields(Reductions)})

    def match(self, labels: DeviceArray, tie_seeds: Counts) -> Matches:
        rows = [self._match_one(self._cells(row), seed) for row, seed in zip(to_host(labels), tie_seeds, strict=True)]
        return Matches(*map(np.array, zip(*rows, strict=True)))

    def reduce_groups(self, labels: DeviceArray, groups: Labels, is_known: NDArray[np.bool_]) -> GroupReductions:
        rows = [(*self._reduce_groups_one(row, groups), *_mix(row, groups, is_known)) for row in to_host(labels)]
        return GroupReductions(*map(np.array, zip(*rows, strict=True)))

    def node_bias(self, labels: DeviceArray) -> Floats:
        return np.array([cells.bias[cells.of_node] for cells in map(self._cells, to_host(labels))])

    def _cells(self, labels: Labels) -> Cells:
        return _find_cells(self._truth, _numbered(labels))

    def _match_one(self, cells: Cells, tie_seed: int) -> tuple[Counts, Counts, Floats]:
        """Return the rows of `Matches` for one partition."""
        matched, inside = self._choose_matches(cells, tie_seed), self.profile.inside
        source_cell = cells.of_node[self._source]
        kept = np.bincount(source_cell, self._weights * (source_cell == cells.of_node[self._target]), len(cells.size))
        table = np.zeros((3, len(inside)))
        table[:, cells.true[matched]] = np.stack([cells.size, cells.predicted_size, kept])[:, matched]
        overlap, partner_size = table[:2].astype(np.int64)
        return overlap, partner_size, np.divide(table[2], inside, out=np.sign(table[0]), where=inside > 0)

    def _reduce_groups_one(self, labels: Labels, groups: Labels) -> tuple[NDArray[Any], ...]:
        """Return the first four fields of `GroupReductions` for one partition."""
        cells, predicted = self._cells(labels), _numbered(labels)
        sizes, bias = np.bincount(groups), cells.bias[cells.of_node]
        mean = np.bincount(groups, bias) / sizes
        spread = np.sqrt(np.bincount(groups, (bias - mean[groups]) ** 2) / sizes)
        enclosed = self._weights * (predicted[self._source] == predicted[self._target]) / (2 * self._total)
        inside = sum(np.bincount(groups[end], enclosed, len(sizes)) for end in (self._source, self._target))
        strengths = (self._out + self._in) / (2 * self._total)
        expected = np.bincount(groups, strengths * np.bincount(predicted, strengths)[predicted])
        return mean, spread, np.asarray(inside), expected

    def _reduce_one(self, labels: Labels, tie_seed: int, weights: Floats) -> dict[str, Any]:
        cells = self._cells(labels)
        predicted = cells.predicted[cells.of_node]
        sizes = np.bincount(predicted)
        leaving, entering = (np.bincount(predicted, volumes) for volumes in (self._out, self._in))
        bias = cells.bias[cells.of_node]

        paired = pair_predicted(cells, tie_seed)
        (overlap, partner_size, fcce), size = self._match_one(cells, tie_seed), self.profile.size
        scores = np.stack([overlap / size, 2 * overlap / (size + partner_size), fcce], axis=1)

        return {
            "n_cells": len(cells.size),
            "n_communities": len(sizes),
            "n_unassigned": np.count_nonzero(labels == UNASSIGNED),
            "inside": self._weights[predicted[self._source] == predicted[self._target]].sum(),
            "n_paired": len(np.unique(cells.true[paired])),
            "cell_pairs": (cells.size * (cells.size - 1) // 2).sum(),
            "community_pairs": (sizes * (sizes - 1) // 2).sum(),
            "expected_inside": (leaving / (leaving.sum() or 1)) @ (entering / (entering.sum() or 1)),
            "chance_cell_entropy": _chance_entropy(size, sizes),
            "similarity": (cells.size**2 / np.maximum(cells.true_size, cells.predicted_size)).sum() / len(labels),
            "cell_entropy": _entropy(cells.size),
            "community_entropy": _entropy(sizes),
            "code_length": _code_length(sizes, cells.size, len(size)),
            "bias_mean": bias.mean(),
            "bias_spread": (bias - bias[0]).std(),
            "paired_f1": (2 * cells.size / (cells.true_size + cells.predicted_size))[paired].sum(),
            "weighted_scores": np.einsum("cp,cs->ps", weights, scores - 1),
        }


def _mix(labels: Labels, groups: Labels, is_known: NDArray[np.bool_]) -> tuple[Counts, float, float]:
    """Return the last three fields of `GroupReductions` for one partition."""
    excess, n_groups, kept = np.zeros(len(is_known), np.int64), int(is_known.sum()), is_known[groups]
    if n_groups < 2:
        return excess, 0.0, 0.0
    n_nodes, predicted, totals = int(kept.sum()), _numbered(labels[kept]), np.bincount(groups)[is_known]
    # `_find_cells` needs both sides numbered below the count of nodes.
    shares = _find_cells((np.cumsum(is_known) - 1)[groups[kept]], predicted)
    surplus = np.maximum(shares.size * n_nodes - shares.true_size * shares.predicted_size, 0)
    np.add.at(excess, np.flatnonzero(is_known)[shares.true], surplus)
    sizes = np.bincount(predicted)
    least = sizes.copy()
    np.minimum.at(least, shares.predicted, shares.size)
    least[np.bincount(shares.predicted) < n_groups] = 0
    sizes, least = sizes[sizes >= n_groups], least[sizes >= n_groups]
    balance, even = ((n_groups - 1) * few / (whole - few) for few, whole in ((least, sizes), (totals.min(), n_nodes)))
    spare = sizes - (np.outer(sizes, totals) // n_nodes).sum(axis=1)
    expected = n_groups * even * sizes + (even + n_groups - 1 - even * n_groups) * spare
    expected /= n_groups * sizes + (even - 1) * spare
    return excess, float(sizes @ balance / n_nodes), float(sizes @ np.minimum(1, 1 - expected + balance) / n_nodes)


def _numbered(labels: Labels) -> Counts:
    """Number the communities from 0, with each unassigned node as one."""
    return np.unique(np.where(labels == UNASSIGNED, 2**31 + np.arange(len(labels)), labels), return_inverse=True)[1]


def _find_cells(truth: Counts, predicted: Counts) -> Cells:
    keys, lowest_node, of_node, size = np.unique(
        truth * len(truth) + predicted, return_index=True, return_inverse=True, return_counts=True
    )
    a, b = np.divmod(keys, len(truth))
    return Cells(of_node, lowest_node, size, a, b, np.bincount(truth)[a], np.bincount(predicted)[b])


def pair_predicted(cells: Cells, tie_seed: int) -> Counts:
    """Return for each predicted community its largest cell: of equals, that of the smaller true community."""
    order = np.lexsort((_tie_order(tie_seed, cells.lowest_node), cells.true_size, -cells.size))
    return order[np.unique(cells.predicted[order], return_index=True)[1]]


def match_greedily(cells: Cells, tie_seed: int) -> list[int]:
    order = np.lexsort((_tie_order(tie_seed, cells.lowest_node), -cells.jaccard))
    matched: dict[int, int] = {}
    taken = set()
    for cell, true, predicted in np.stack([order, cells.true[order], cells.predicted[order]], axis=1).tolist():
        if true not in matched and predicted not in taken:
            matched[true] = cell
            taken.add(predicted)
    return list(matched.values())


def match_optimally(cells: Cells, tie_seed: int) -> list[int]:
    """Return the cells of the matching with the greatest total Jaccard index."""
    # Communities go in the order of their lowest nodes, so that their names cannot decide a tie.
    order = np.argsort(cells.lowest_node)
    rows, columns = (_in_order_of_appearance(side[order]) for side in (cells.true, cells.predicted))
    weights = cells.jaccard[order] - 1e-12 * _tie_order(tie_seed, cells.lowest_node[order]) / 2**32
    return list(order[heaviest_matching(rows, columns, weights)])


def _in_order_of_appearance(values: Counts) -> Counts:
    _, first, positions = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[positions]


def _tie_order(tie_seed: int, nodes: Counts) -> NDArray[np.uint32]:
    """Return a seeded rank for each node. The lowest wins a tie, and no two nodes share one."""

    def scramble(x: NDArray[Any]) -> NDArray[np.uint32]:
        x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
        x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
        return np.asarray(x ^ (x >> 16))

    high, low = np.array(divmod(int(tie_seed), 2**32), np.uint32).reshape(2, 1)
    return scramble(nodes.astype(np.uint32) ^ scramble(low + scramble(high + np.uint32(0x9E3779B9))))


def _entropy(sizes: Counts) -> float:
    return float((sizes * np.log1p((sizes.sum() - sizes) / sizes)).sum())


def _chance_entropy(true_sizes: Counts, sizes: Counts) -> float:
    """Return the mean of the cells' entropy when the nodes are shuffled, and so their sizes are hypergeometric."""
    n, total = int(sizes.sum()), 0.0
    a, a_counts = (column[:, np.newaxis] for column in np.unique(true_sizes, return_counts=True))
    for b, count in zip(*np.unique(sizes, return_counts=True), strict=True):
        # Further than this from the mean, no size has a chance that rounding would keep.
        reach = min(int(10 * np.sqrt(a[-1, 0] * b / n)) + 25, b)
        least = np.maximum(np.maximum(a * b // n - reach, a + b - n), 0)
        t = least + np.arange((np.minimum(a * b // n + reach, np.minimum(a, b)) - least).max() + 1)
        with np.errstate(divide="ignore"):
            steps = np.log(np.maximum(a - t, 0) * np.maximum(b - t, 0) / ((t + 1) * (n - a - b + t + 1)))
        logs = np.hstack([np.zeros_like(a), np.cumsum(steps[:, :-1], axis=1)])
        odds = np.exp(logs - logs.max(axis=1, keepdims=True))
        total += count * (a_counts * odds / odds.sum(axis=1, keepdims=True) * t * np.log(n / np.maximum(t, 1))).sum()
    return total


def _code_length(community_sizes: Counts, cell_sizes: Counts, n_true: int) -> float:
    """Return the least, over α, of Σ ln (Rα)^(|B|) − Σ ln α^(t), where z^(k) is the rising factorial."""
    # ln z^(k) is the sum of ln(z + j) for j < k, so each j counts once for every size above it.
    communities_above, cells_above = (np.cumsum(np.bincount(s)[:0:-1])[::-1] for s in (community_sizes, cell_sizes))
    steps = np.arange(len(communities_above))

    def length(exponent: float) -> float:
        alpha = 10.0**exponent
        communities = (communities_above * np.log1p(steps / (n_true * alpha))).sum()
        return float(communities - (cells_above * np.log1p(steps[: len(cells_above)] / alpha)).sum())

    def least_within(low: float, high: float) -> float:
        shrink = (5**0.5 - 1) / 2
        left, right = high - shrink * (high - low), low + shrink * (high - low)
        at_left, at_right = length(left), length(right)
        while high - low > 1e-7:
            if at_left < at_right:
                high, right, at_right = right, left, at_left
                left = high - shrink * (high - low)
                at_left = length(left)
            else:
                low, left, at_left = left, right, at_right
                right = low + shrink * (high - low)
                at_right = length(right)
        return min(at_left, at_right)

    # There can be several dips, so look into every one that a grid shows.
    grid = np.linspace(-4, 4, 33)
    lengths = np.array([np.inf, *map(length, grid), np.inf])
    dips = grid[(lengths[1:-1] < lengths[:-2]) & (lengths[1:-1] <= lengths[2:])]
    least = min(lengths.min(), *(least_within(max(dip - 0.25, -4), min(dip + 0.25, 4)) for dip in dips))
    return float(least + cell_sizes.sum() * np.log(n_true))
