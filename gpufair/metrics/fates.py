"""How far a partition splits each true community, and which other true communities it merges that one with."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import find_cells, first_of_each, numbered
from gpufair.core import Counts, Floats, Labels
from gpufair.core.arrays import sum_by

# A true community is whole if its largest cell holds at least this share of its nodes. It is pure if, on average over
# its nodes, its own members make up at least this share of the node's predicted community.
_MOST_SHARE = 3 / 4
# Indexed as [is whole, is pure].
FATES = np.array([["scattered", "split"], ["merged", "found"]], object)


@dataclass(frozen=True)
class Flows:
    """How the nodes of each true community are spread over the predicted ones.

    A cell is the set of nodes that a true and a predicted community share. The arrays have an entry per cell.

    Attributes
    ----------
    true, predicted
        The cell's two communities. The predicted ones are numbered from 0, and a node that was left out is one of them.
    size
        The cell's number of nodes or, in a sample, the number that its labelled nodes stand for.
    of_node
        Each node's cell.
    """

    true: Counts
    predicted: Counts
    size: Floats
    lowest_node: Counts
    of_node: Counts

    @classmethod
    def of(cls, truth: Labels, labels: Labels, stands_for: Floats | None = None) -> "Flows":
        """`truth` is numbered from 0 with no gaps, and has no unlabelled node."""
        cells = find_cells(truth.astype(np.int64), numbered(labels))
        size = cells.size.astype(float) if stands_for is None else sum_by(cells.of_node, stands_for)
        return cls(cells.true, cells.predicted, size, cells.lowest_node, cells.of_node)

    @cached_property
    def true_sizes(self) -> Floats:
        return sum_by(self.true, self.size)

    @cached_property
    def predicted_sizes(self) -> Floats:
        return sum_by(self.predicted, self.size)

    @cached_property
    def _by_size(self) -> Counts:
        # Ties in size go to the cell with the lowest node, so that the result does not depend on the labels' values.
        return np.lexsort((self.lowest_node, -self.size))

    @cached_property
    def largest_cells(self) -> Counts:
        """Each true community's largest cell."""
        return first_of_each(self.true, self._by_size, len(self.true_sizes))

    def split_and_merge(self) -> dict[str, Floats]:
        """Return each node's `ib_split` and `ib_merge`, for which 1 − IB = √((1 − split)·(1 − merge))."""
        return {
            "ib_split": (1 - self.size / self.true_sizes[self.true])[self.of_node],
            "ib_merge": (1 - self.size / self.predicted_sizes[self.predicted])[self.of_node],
        }

    def fates(self) -> tuple[NDArray[Any], Counts]:
        """Return each true community's fate, and the true community that it is most merged with, or −1.

        The latter is the other true community with the most nodes in the predicted community of the largest cell.
        """
        by_size = self._by_size
        largest = self.largest_cells
        is_whole = self.size[largest] >= _MOST_SHARE * self.true_sizes * (1 - 1e-12)
        own_company = sum_by(self.true, self.size**2 / self.predicted_sizes[self.predicted])
        is_pure = own_company >= _MOST_SHARE * self.true_sizes * (1 - 1e-12)

        n_predicted = len(self.predicted_sizes)
        first = first_of_each(self.predicted, by_size, n_predicted)
        second = first_of_each(self.predicted, by_size[first[self.predicted[by_size]] != by_size], n_predicted)
        home = self.predicted[largest]
        rival = np.where(first[home] == largest, second[home], first[home])
        return FATES[is_whole.astype(int), is_pure.astype(int)], np.where(rival < 0, -1, self.true[rival])
