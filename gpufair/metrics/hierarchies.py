"""Individual bias and mutual information between two hierarchies. A partition is a hierarchy of one level."""

from functools import cached_property
from itertools import product

import numpy as np

from gpufair.backend import FullCover, find_cells, numbered
from gpufair.core import Counts, Cover, Floats, LabelBatch, Labels
from gpufair.core.arrays import distinct, sum_by


class NestedCells:
    """The cells of the two finest levels. Each lies inside one cell of any other pair of levels.

    A cell is the set of nodes that a true and a predicted community share. `truth` and `predicted` are [level, node],
    coarsest first. A node with the label −1 is a community of its own.
    """

    def __init__(self, truth: Labels, predicted: Labels) -> None:
        self._cells = cells = find_cells(numbered(truth[-1]), numbered(predicted[-1]))
        self._n_nodes = truth.shape[1]
        # Each side starts at the root, which holds every node.
        root = np.zeros(len(cells.size), np.int64)
        self._true = [root, *map(numbered, truth[:-1, cells.lowest_node]), cells.true]
        self._predicted = [root, *map(numbered, predicted[:-1, cells.lowest_node]), cells.predicted]
        self._sizes: dict[tuple[int, int], Floats] = {}

    @cached_property
    def bias(self) -> Floats:
        """Each node's IB: the cosine distance between its two co-occurrence rows, each summed over the levels."""
        true_levels, predicted_levels = range(1, len(self._true)), range(1, len(self._predicted))
        shared = sum(self._size(*levels) for levels in product(true_levels, predicted_levels))
        # For two levels of one hierarchy the overlap is the finer community, and level l is the finer in 2l − 1 pairs.
        true_norm = sum((2 * level - 1) * self._size(level, 0) for level in true_levels)
        predicted_norm = sum((2 * level - 1) * self._size(0, level) for level in predicted_levels)
        return np.asarray(np.maximum(1 - shared / np.sqrt(true_norm * predicted_norm), 0)[self._cells.of_node])

    @property
    def hmi(self) -> float:
        """Perotti, Almeira and Saracco's hierarchical mutual information, over the mean of each side's own."""
        n_true, n_predicted = len(self._true) - 1, len(self._predicted) - 1

        def entropy(true_level: int, predicted_level: int) -> float:
            # The shallower hierarchy repeats its last level.
            sizes = self._size(min(true_level, n_true), min(predicted_level, n_predicted))
            return float(self._cells.size @ np.log(self._n_nodes / sizes))

        shared = sum(
            entropy(level, level - 1)
            + entropy(level - 1, level)
            - entropy(level, level)
            - entropy(level - 1, level - 1)
            for level in range(1, max(n_true, n_predicted) + 1)
        )
        own = (entropy(n_true, 0) + entropy(0, n_predicted)) / 2
        return float(np.clip(shared / own, 0, 1)) if own else 1.0

    def _size(self, true_level: int, predicted_level: int) -> Floats:
        """Return, for each finest cell, the size of the cell that contains it at these two levels."""
        if (key := (true_level, predicted_level)) not in self._sizes:
            self._sizes[key] = _totals(self._true[true_level], self._predicted[predicted_level], self._cells.size)
        return self._sizes[key]


def _totals(true: Counts, predicted: Counts, sizes: Counts) -> Floats:
    cell = distinct(true * (predicted.max() + 1) + predicted)[1]
    return sum_by(cell, sizes)[cell]


def levels_as_cover(levels: Labels) -> Cover:
    """Return [level, node] labels as one cover with every level's communities. Its IB is the hierarchy's."""
    n_levels, n_nodes = levels.shape
    communities = np.concatenate([numbered(labels) + level * n_nodes for level, labels in enumerate(levels)])
    return Cover.from_pairs(np.tile(np.arange(n_nodes), n_levels), communities, n_nodes)


def as_full_cover(batch: LabelBatch, row: int) -> FullCover:
    """Return any row of a batch as a cover that has the same IB."""
    return FullCover(batch.covers.get(row) or levels_as_cover(batch.levels(row)))
