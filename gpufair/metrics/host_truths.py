"""Scoring on the host, for two kinds of truth that the devices do not take: a whole hierarchy, and a sample."""

from functools import cached_property

import numpy as np

from gpufair.backend import FullCover
from gpufair.core import Cover, Dataset, Floats, Hierarchy, LabelBatch, Labels
from gpufair.metrics.hierarchies import NestedCells, as_full_cover, levels_as_cover
from gpufair.metrics.samples import Sample, bias_scores


class HostTruth:
    """A truth that is a hierarchy or a labelled sample. Its methods take batches that hold only the labelled nodes.

    Attributes
    ----------
    sample
        What the labelled nodes stand for, if they are a sample.
    weights
        Each labelled node's weight in a mean over nodes.
    """

    def __init__(self, data: Dataset) -> None:
        self._is_hierarchy = isinstance(data.truth, Hierarchy)
        known = slice(None) if data.labelled is None else data.labelled
        self.sample = None if data.stands_for is None else Sample(data.stands_for[known], data.graph.n_nodes)
        self._truth: Labels | Cover
        if isinstance(data.truth, Cover):
            self._truth = data.truth.take(np.arange(data.graph.n_nodes)[known])
        else:
            self._truth = np.atleast_2d(np.asarray(data.truth))[:, known]
            if self._is_hierarchy:
                self._truth = np.asarray(Hierarchy.of_labels(self._truth))
        self.weights = np.ones(data.graph.n_nodes)[known] if self.sample is None else self.sample.stands_for

    def scores(self, batch: LabelBatch) -> dict[str, Floats]:
        """Return the scores that this kind of truth defines, with an entry per row."""
        rows = []
        for row in range(len(batch)):
            if self.sample is None and not batch.overlaps[row]:
                cells = self._nested_cells(batch, row)
                rows.append(bias_scores({"ib": cells.bias}, self.weights) | {"hmi": np.asarray(cells.hmi)})
            else:
                rows.append(bias_scores(self._by_node(batch, row), self.weights))
        names = dict.fromkeys(name for row in rows for name in row)
        return {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}

    def by_node(self, batch: LabelBatch) -> dict[str, Floats]:
        """Return `ib`, `ib_split` and `ib_merge` as [row, labelled node].

        The last two are NaN except for partitions.
        """
        rows = [self._by_node(batch, row) for row in range(len(batch))]
        undefined = np.full(batch.n_nodes, np.nan)
        return {name: np.array([row.get(name, undefined) for row in rows]) for name in ("ib", "ib_split", "ib_merge")}

    def replicated_bias(self, batch: LabelBatch, row: int) -> Floats:
        """Return one row's IB as [replicate, labelled node], for each of the sample's `replicates`."""
        assert self.sample is not None
        return self.sample.estimate(self._true_cover, as_full_cover(batch, row), self.sample.replicates)["ib"]

    def _by_node(self, batch: LabelBatch, row: int) -> dict[str, Floats]:
        if self.sample is None and not batch.overlaps[row]:
            return {"ib": self._nested_cells(batch, row).bias}
        # With no sample, each node stands for itself and the estimate is exact.
        sample = self.sample or Sample(self.weights, len(self.weights))
        predicted = as_full_cover(batch, row)
        found = sample.estimate(self._true_cover, predicted, self.weights[np.newaxis])
        are_partitions = not (predicted.cover.overlaps or self._true_cover.cover.overlaps)
        return {name: values[0] for name, values in found.items() if name == "ib" or are_partitions}

    def _nested_cells(self, batch: LabelBatch, row: int) -> NestedCells:
        return NestedCells(np.asarray(self._truth), batch.levels(row))

    @cached_property
    def _true_cover(self) -> FullCover:
        return FullCover(self._truth if isinstance(self._truth, Cover) else levels_as_cover(self._truth))
