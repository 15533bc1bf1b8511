"""The `numpy` device: plain array code that shares nothing with the kernels, and so checks them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.devices.device import to_host
from gpufair.backend.scoring.cells import (
    PartitionCells,
    find_cells,
    match_greedily,
    match_optimally,
    numbered,
    reduce_cells,
)
from gpufair.backend.scoring.reductions import LOST_BIAS, GroupReductions, Matches, Reductions, TruthProfile
from gpufair.core import UNASSIGNED, Counts, DeviceArray, Floats, Graph, Labels
from gpufair.core.arrays import sum_by


def sum_pair_bias(labels: DeviceArray, pairs: Labels) -> tuple[Floats, Floats]:
    communities = [numbered(row) for row in to_host(labels)]
    by_node = np.zeros(labels.shape[1])
    by_pair = np.zeros(len(pairs))
    for index, (one, other) in enumerate(pairs):
        cells = find_cells(communities[one], communities[other])
        by_node += (bias := cells.bias[cells.of_node])
        by_pair[index] = bias.sum()
    return by_node, by_pair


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
        size = np.bincount(truth)
        one = truth[self._source]
        other = truth[self._target]
        self.profile = TruthProfile(
            size=size,
            n_inside=np.bincount(one[one == other], minlength=len(size)),
            inside=sum_by(one, self._weights * (one == other), len(size)),
            cut=sum_by(truth[ends], np.tile(self._weights * (one != other), 2), len(size)),
        )

    def reduce(self, labels: DeviceArray, tie_seeds: Counts, weights: Floats) -> Reductions:
        rows = [self._reduce_one(row, seed, weights) for row, seed in zip(to_host(labels), tie_seeds, strict=True)]
        return Reductions(**{name: np.array([row[name] for row in rows]) for name in rows[0]})

    def match(self, labels: DeviceArray, tie_seeds: Counts) -> Matches:
        rows = [self._match_one(self._cells(row), seed) for row, seed in zip(to_host(labels), tie_seeds, strict=True)]
        return Matches(*map(np.array, zip(*rows, strict=True)))

    def reduce_groups(self, labels: DeviceArray, groups: Labels, is_known: NDArray[np.bool_]) -> GroupReductions:
        rows = [(*self._reduce_groups_one(row, groups), *reduce_mix(row, groups, is_known)) for row in to_host(labels)]
        return GroupReductions(*map(np.array, zip(*rows, strict=True)))

    def node_bias(self, labels: DeviceArray) -> Floats:
        return np.array([cells.bias[cells.of_node] for cells in map(self._cells, to_host(labels))])

    def _cells(self, labels: Labels) -> PartitionCells:
        return find_cells(self._truth, numbered(labels))

    def _match_one(self, cells: PartitionCells, tie_seed: int) -> tuple[Counts, Counts, Floats]:
        """Return the rows of `Matches` for one partition."""
        matched = self._choose_matches(cells, tie_seed)
        inside = self.profile.inside
        source_cell = cells.of_node[self._source]
        kept = np.bincount(source_cell, self._weights * (source_cell == cells.of_node[self._target]), len(cells.size))
        table = np.zeros((3, len(inside)))
        table[:, cells.true[matched]] = np.stack([cells.size, cells.predicted_size, kept])[:, matched]
        overlap, partner_size = table[:2].astype(np.int64)
        return overlap, partner_size, np.divide(table[2], inside, out=np.sign(table[0]), where=inside > 0)

    def _reduce_groups_one(self, labels: Labels, groups: Labels) -> tuple[NDArray[Any], ...]:
        """Return the first four fields of `GroupReductions` for one partition."""
        cells = self._cells(labels)
        predicted = numbered(labels)
        enclosed = self._weights * (predicted[self._source] == predicted[self._target]) / (2 * self._total)
        inside = sum(np.bincount(groups[end], enclosed, groups.max() + 1) for end in (self._source, self._target))
        strengths = (self._out + self._in) / (2 * self._total)
        expected = np.bincount(groups, strengths * np.bincount(predicted, strengths)[predicted])
        return *bias_by_group(cells.bias[cells.of_node], groups), np.asarray(inside), expected

    def _reduce_one(self, labels: Labels, tie_seed: int, weights: Floats) -> dict[str, Any]:
        cells = self._cells(labels)
        predicted = cells.predicted[cells.of_node]
        sizes = np.bincount(predicted)
        leaving, entering = (np.bincount(predicted, volumes) for volumes in (self._out, self._in))
        bias = cells.bias[cells.of_node]
        size = self.profile.size
        return {
            **reduce_cells(cells, len(labels), tie_seed),
            **reduce_bias(bias, sum_by(self._truth, bias) / size, sum_by(self._truth, bias**2) / size),
            "n_communities": len(sizes),
            "n_unassigned": np.count_nonzero(labels == UNASSIGNED),
            "inside": self._weights[predicted[self._source] == predicted[self._target]].sum(),
            "cell_pairs": (cells.size * (cells.size - 1) // 2).sum(),
            "community_pairs": (sizes * (sizes - 1) // 2).sum(),
            "expected_inside": (leaving / (leaving.sum() or 1)) @ (entering / (entering.sum() or 1)),
            "chance_cell_entropy": _chance_entropy(size, sizes),
            "similarity": (cells.size**2 / np.maximum(cells.true_size, cells.predicted_size)).sum() / len(labels),
            "cell_entropy": _entropy(cells.size),
            "community_entropy": _entropy(sizes),
            "code_length": _code_length(sizes, cells.size, len(size)),
            "split_mean": (1 - cells.size / cells.true_size) @ cells.size / len(labels),
            "merge_mean": (1 - cells.size / cells.predicted_size) @ cells.size / len(labels),
            "weighted_scores": weigh_scores(weights, size, *self._match_one(cells, tie_seed)),
        }


def reduce_bias(bias: Floats, mean_by_community: Floats, mean_square_by_community: Floats) -> dict[str, Any]:
    """Return the fields of `Reductions` that follow from the nodes' bias."""
    return {
        "bias_mean": bias.mean(),
        "bias_spread": (bias - bias[0]).std(),
        "n_lost": np.count_nonzero(mean_by_community >= LOST_BIAS),
        "community_squared_bias": mean_square_by_community.sum(),
    }


def weigh_scores(weights: Floats, size: Counts, overlap: Counts, partner_size: Counts, fcce: Floats) -> Floats:
    """Return one row of `Reductions.weighted_scores`."""
    scores = np.stack([overlap / size, 2 * overlap / (size + partner_size), fcce], axis=1)
    return np.asarray(np.einsum("cp,cs->ps", weights, scores - 1))


def bias_by_group(bias: Floats, groups: Labels) -> tuple[Floats, Floats]:
    """Return the mean and the spread of each group's bias."""
    sizes = np.bincount(groups)
    mean = sum_by(groups, bias) / sizes
    return mean, np.sqrt(sum_by(groups, (bias - mean[groups]) ** 2) / sizes)


def reduce_mix(labels: Labels, groups: Labels, is_known: NDArray[np.bool_]) -> tuple[Counts, float, float]:
    """Return the last three fields of `GroupReductions` for one partition."""
    excess = np.zeros(len(is_known), np.int64)
    n_groups = int(is_known.sum())
    kept = is_known[groups]
    if n_groups < 2:
        return excess, 0.0, 0.0
    n_nodes = int(kept.sum())
    predicted = numbered(labels[kept])
    totals = np.bincount(groups)[is_known]
    shares = find_cells((np.cumsum(is_known) - 1)[groups[kept]], predicted)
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


def _entropy(sizes: Counts) -> float:
    return float((sizes * np.log1p((sizes.sum() - sizes) / sizes)).sum())


def _chance_entropy(true_sizes: Counts, sizes: Counts) -> float:
    """Return the mean of the cells' entropy when the nodes are shuffled, and so their sizes are hypergeometric."""
    n = int(sizes.sum())
    total = 0.0
    a, a_counts = (column[:, np.newaxis] for column in np.unique(true_sizes, return_counts=True))
    for b, count in zip(*np.unique(sizes, return_counts=True), strict=True):
        # Cell sizes further than this from the mean are too unlikely to change the sum.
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
        left = high - shrink * (high - low)
        right = low + shrink * (high - low)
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

    # There can be several local minima, so search around each one that a coarse grid shows.
    grid = np.linspace(-4, 4, 33)
    lengths = np.array([np.inf, *map(length, grid), np.inf])
    dips = grid[(lengths[1:-1] < lengths[:-2]) & (lengths[1:-1] <= lengths[2:])]
    least = min(lengths.min(), *(least_within(max(dip - 0.25, -4), min(dip + 0.25, 4)) for dip in dips))
    return float(least + cell_sizes.sum() * np.log(n_true))
