"""A graph and its truth on a device, laid out once for scoring any number of partitions or covers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import CoverReducer, Device, PlainReducer, Reducer, membership_entropy, reduce_each, reducer_on
from gpufair.core import Cover, Dataset, Graph, LabelBatch, Levels
from gpufair.metrics import group
from gpufair.metrics.measures import Baseline

Columns = dict[str, NDArray[Any]]

# Layouts are cached, since users often score the same graph in a loop. The cache keeps a graph in memory, so it takes
# only graphs with up to this many nodes plus edges.
_MOST_KEPT_ITEMS = 1_000_000


class Layout:
    """A reducer, with what the scores need to know of the true communities: their properties and weights in Φ."""

    def __init__(self, reducer: Reducer, make_optimal_matcher: Callable[[], Reducer], n_nodes: int) -> None:
        self.reducer = reducer
        self.n_nodes = n_nodes
        self.properties = group.community_properties(reducer.profile)
        self.weights = group.slope_weights(self.properties)
        self._make_optimal_matcher = make_optimal_matcher

    def matcher(self, matching: str) -> Reducer:
        return self._optimal_matcher if matching == "optimal" else self.reducer

    @cached_property
    def _optimal_matcher(self) -> Reducer:
        return self._make_optimal_matcher()

    def _baseline(self, weight: float, **of_partition: Any) -> Baseline:
        sizes = self.reducer.profile.size
        entropy = float(membership_entropy(sizes, self.n_nodes).sum())
        return Baseline(self.n_nodes, weight, len(sizes), entropy, **of_partition)


class PartitionLayout(Layout):
    def __init__(self, graph: Graph, truth: "_Truth", device: Device) -> None:
        self._truth = labels = np.zeros(graph.n_nodes, np.int32) if truth.value is None else np.asarray(truth.value)
        # An assignment problem does not divide among threads, so the host solves it for every device.
        super().__init__(
            reducer_on(device, graph, labels), lambda: PlainReducer(graph, labels, optimal=True), graph.n_nodes
        )

    @cached_property
    def baseline(self) -> Baseline:
        PartitionLayout.measure_baselines([self])
        return self.baseline

    @staticmethod
    def measure_baselines(layouts: Iterable["PartitionLayout"]) -> None:
        """Give several layouts their `baseline` in one launch."""
        new = [layout for layout in layouts if "baseline" not in vars(layout)]
        seeds = np.zeros(2, np.int64)
        # Measuring the truth as the partitions are measured makes a perfect score exactly 1 on every device.
        batches = [(one.reducer, np.stack([np.zeros_like(one._truth), one._truth]), seeds, one.weights) for one in new]
        for layout, reference in zip(new, reduce_each(batches), strict=True):
            layout.baseline = layout._baseline(
                float(reference.inside[0]),
                pairs=int(reference.community_pairs[1]),
                entropy=reference.community_entropy[1],
                code_length_alone=reference.code_length[0],
                code_length_known=reference.code_length[1],
            )


class CoverLayout(Layout):
    reducer: CoverReducer

    def __init__(self, graph: Graph, truth: "_Truth", device: Device) -> None:
        cover = Cover.from_labels(np.asarray(truth.value)) if isinstance(truth.value, np.ndarray) else truth.value
        super().__init__(
            CoverReducer(device, graph, cover), lambda: CoverReducer(device, graph, cover, optimal=True), graph.n_nodes
        )
        self.baseline = self._baseline(weight=float(graph.n_edges > 0))


@dataclass(frozen=True)
class _Truth:
    """A truth as a key of the layout cache: two are equal if their content is."""

    value: NDArray[np.int32] | Cover | None = field(compare=False)
    content: tuple[bytes, ...]

    @classmethod
    def of(cls, truth: NDArray[np.int32] | Cover | None) -> "_Truth":
        arrays = (truth.nodes, truth.communities) if isinstance(truth, Cover) else () if truth is None else (truth,)
        return cls(truth, tuple(array.tobytes() for array in arrays))


@lru_cache(maxsize=4)
def _kept_layout(kind: Callable[..., Any], graph: Graph, truth: _Truth, device: Device) -> Any:
    return kind(graph, truth, device)


@dataclass(frozen=True)
class Rows:
    """The rows of a batch that one layout scores, with their positions in the whole batch."""

    layout: PartitionLayout | CoverLayout
    positions: NDArray[np.intp] | slice
    batch: LabelBatch

    @cached_property
    def labels(self) -> Any:
        if isinstance(self.layout, CoverLayout):
            return [self.batch.cover(row) for row in range(len(self.batch))]
        return self.batch.labels


class PlacedData:
    """A graph on a device, with a truth for all of its nodes or for none.

    Partitions and covers need different layouts. Each row of a batch is scored by the layout that suits that row and
    the truth, so its scores do not depend on the other rows.
    """

    def __init__(self, data: Dataset, device: Device) -> None:
        self.data = data
        self._device = device

    @cached_property
    def for_partitions(self) -> PartitionLayout:
        layout: PartitionLayout = self._lay_out(PartitionLayout)
        return layout

    @cached_property
    def for_covers(self) -> CoverLayout:
        layout: CoverLayout = self._lay_out(CoverLayout)
        return layout

    @property
    def usual_layout(self) -> PartitionLayout | CoverLayout:
        """The layout that scores partitions against this truth."""
        return self.for_covers if self.data.overlaps else self.for_partitions

    def split(self, batch: LabelBatch) -> Iterator[Rows]:
        overlaps = batch.overlaps if batch.covers and not self.data.overlaps else None
        if overlaps is None or not overlaps.any():
            yield Rows(self.usual_layout, slice(None), batch)
            return
        if not overlaps.all():
            yield Rows(self.for_partitions, np.flatnonzero(~overlaps), batch.rows(~overlaps))
        yield Rows(self.for_covers, np.flatnonzero(overlaps), batch.rows(overlaps))

    def gather(self, batch: LabelBatch, measure: Callable[[Rows], Columns]) -> Columns:
        """Call `measure` on the rows of each layout, and join the results in the order of the batch."""
        kinds = list(self.split(batch))
        found = [measure(rows) for rows in kinds]
        if len(found) == 1:
            return found[0]
        order = np.argsort(np.concatenate([np.arange(len(batch))[rows.positions] for rows in kinds]))
        return {name: np.concatenate([one[name] for one in found])[order] for name in found[0]}

    def _lay_out(self, kind: Callable[..., Any]) -> Any:
        graph, truth = self.data.graph, self.data.truth
        assert not isinstance(truth, Levels)
        if graph.n_nodes + graph.n_edges > _MOST_KEPT_ITEMS:
            return kind(graph, _Truth(truth, ()), self._device)
        return _kept_layout(kind, graph, _Truth.of(truth), self._device)
