"""Finding the cells of a truth and a prediction on the host, and matching their communities. Covers use this too.

A is a true community, B a predicted one, and a cell is a non-empty A ∩ B.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.scoring.assignment import heaviest_matching
from gpufair.backend.scoring.reductions import entropy_terms, membership_entropy
from gpufair.core import UNASSIGNED, Counts, Floats, Labels
from gpufair.core.arrays import distinct


@dataclass(frozen=True)
class Cells:
    """An entry per cell."""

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
    def f1(self) -> Floats:
        return 2 * self.size / (self.true_size + self.predicted_size)


@dataclass(frozen=True)
class PartitionCells(Cells):
    """The cells of two partitions. Each node is in exactly one of them."""

    of_node: Counts

    @property
    def bias(self) -> Floats:
        return np.asarray(1 - self.size / np.sqrt(self.true_size * self.predicted_size))


def numbered(labels: Labels) -> Counts:
    """Number one partition's communities from 0, with each unassigned node as a community of its own."""
    if labels.min() < 0:
        labels = np.where(labels == UNASSIGNED, int(labels.max()) + 1 + np.arange(len(labels)), labels)
    return distinct(labels)[1].astype(np.int64)


def sort_into_runs(keys: Counts) -> tuple[Counts, Counts, Counts]:
    """Return an order that sorts some keys of 0 or more, the distinct keys, and the count of each."""
    place_bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + place_bits < 64:
        # Sorting the keys with their places in the low bits is several times as fast as argsort.
        packed = np.sort(keys << place_bits | np.arange(len(keys)))
        order = packed & (1 << place_bits) - 1
        ordered = packed >> place_bits
    else:
        order = np.argsort(keys)
        ordered = keys[order]
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    return order, ordered[firsts], np.diff(firsts, append=len(keys))


def find_cells(truth: Counts, predicted: Counts) -> PartitionCells:
    """Return the cells of two partitions whose communities are numbered from 0."""
    n_predicted = int(predicted.max()) + 1
    order, keys, size = sort_into_runs(truth * n_predicted + predicted)
    of_node = np.empty(len(order), np.int64)
    of_node[order] = np.repeat(np.arange(len(size)), size)
    lowest_node = np.minimum.reduceat(order, size.cumsum() - size)
    a, b = np.divmod(keys, n_predicted)
    return PartitionCells(lowest_node, size, a, b, np.bincount(truth)[a], np.bincount(predicted)[b], of_node)


def reduce_cells(cells: Cells, n_nodes: int, tie_seed: int) -> dict[str, Any]:
    """Return those fields of `Reductions` that take each community as a set, and so hold for covers too."""
    paired = pair_predicted(cells, tie_seed)
    f1 = cells.f1
    information = _shared_information(cells, n_nodes)
    return {
        "n_cells": len(cells.size),
        "n_paired": np.count_nonzero(np.bincount(cells.true[paired])),
        "paired_f1": f1[paired].sum(),
        "true_best_f1": _best(cells.true, f1).sum(),
        "predicted_best_f1": _best(cells.predicted, f1).sum(),
        "best_information": _best(cells.true, information).sum() + _best(cells.predicted, information).sum(),
        "membership_entropy": membership_entropy(cells.predicted_size[paired], n_nodes).sum(),
    }


def _shared_information(cells: Cells, n_nodes: int) -> Floats:
    """Return the mutual information of being in each cell's A and being in its B (McDaid, Greene and Hurley)."""
    n_in_neither = n_nodes - cells.true_size - cells.predicted_size + cells.size
    alike = entropy_terms(cells.size, n_nodes) + entropy_terms(n_in_neither, n_nodes)
    unlike = entropy_terms(cells.true_size - cells.size, n_nodes)
    unlike += entropy_terms(cells.predicted_size - cells.size, n_nodes)
    apart = membership_entropy(cells.true_size, n_nodes) + membership_entropy(cells.predicted_size, n_nodes)
    # By their rule, a community that is more like the other's complement gets 0.
    # The margin keeps rounding from deciding a tie.
    return np.where(alike >= unlike * (1 - 1e-14), apart - alike - unlike, 0)


def _best(communities: Counts, values: Floats) -> Floats:
    """Return each community's greatest value, or 0."""
    best = np.zeros(communities.max() + 1)
    np.maximum.at(best, communities, values)
    return best


def first_of_each(owners: Counts, order: Counts, n_owners: int) -> Counts:
    """Return each owner's first cell in an order of some cells, or −1 if it has none there."""
    places = np.full(n_owners, len(order))
    np.minimum.at(places, owners[order], np.arange(len(order)))
    return np.asarray(np.append(order, -1)[places])


def pair_predicted(cells: Cells, tie_seed: int) -> Counts:
    """Return each predicted community's largest cell. A tie goes to the cell of the smaller true community."""
    largest = np.zeros(cells.predicted.max() + 1, np.int64)
    np.maximum.at(largest, cells.predicted, cells.size)
    rivals = np.flatnonzero(cells.size == largest[cells.predicted])
    if len(rivals) > len(largest):
        rivals = rivals[np.lexsort((_tie_order(tie_seed, cells.lowest_node[rivals]), cells.true_size[rivals]))]
    return first_of_each(cells.predicted, rivals, len(largest))


def match_greedily(cells: Cells, tie_seed: int) -> list[int]:
    # A cell that is the sole best of both its communities is always matched. That settles most cells without a loop.
    jaccard = cells.jaccard
    is_settled = np.ones(len(cells.size), bool)
    is_open = np.ones(len(cells.size), bool)
    for side in (cells.true, cells.predicted):
        is_best = jaccard == _best(side, jaccard)[side]
        is_settled &= is_best & (np.bincount(side, is_best)[side] == 1)
    for side in (cells.true, cells.predicted):
        is_open &= np.bincount(side, is_settled)[side] == 0
    settled, order = np.flatnonzero(is_settled), np.flatnonzero(is_open)
    if len(order):
        order = order[np.lexsort((_tie_order(tie_seed, cells.lowest_node[order]), -jaccard[order]))]
    matched: dict[int, int] = {}
    taken = set()
    for cell, true, predicted in np.stack([order, cells.true[order], cells.predicted[order]], axis=1).tolist():
        if true not in matched and predicted not in taken:
            matched[true] = cell
            taken.add(predicted)
    return [*settled.tolist(), *matched.values()]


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
