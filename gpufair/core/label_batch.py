"""The one type in which partitions, covers and hierarchies travel through gpufair."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core.arrays import UNASSIGNED, DeviceArray, Labels, distinct, is_gpu_array, to_host
from gpufair.core.cover import Cover
from gpufair.core.errors import InputError
from gpufair.core.hierarchy import Hierarchy
from gpufair.core.node_labels import NodeLabels
from gpufair.core.node_order import NodeOrder


@dataclass(frozen=True, eq=False)
class LabelBatch:
    """Several divisions of the same nodes into communities, each a partition, a cover or a hierarchy.

    Indexing it gives what `detect` would: an array for partitions, and otherwise a `Cover` or a `Hierarchy`.

    Attributes
    ----------
    labels
        [row, node] integers on the host or on a GPU. −1 marks a node that is left out. For a cover, the row holds each
        node's first community. For a hierarchy, it holds the finest level.
    covers
        The rows that are covers, by their position.
    order
        Which node each column stands for. None means the node order of whatever graph the batch is used with.
    upper_levels
        The rows that are hierarchies, by their position: [level, node] on the host, for all but the finest level.
    """

    labels: DeviceArray = field(repr=False)
    covers: Mapping[int, Cover] = field(default_factory=dict)
    order: NodeOrder | None = field(default=None, repr=False)
    upper_levels: Mapping[int, Labels] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, found: "LabelBatch | Cover | Hierarchy | DeviceArray") -> "LabelBatch":
        """Make a batch from an array of partitions, or from one partition, cover or hierarchy.

        Any node order that the labels remember is kept.
        """
        if isinstance(found, LabelBatch):
            return found
        if isinstance(found, Cover):
            return cls(found.first[np.newaxis], {0: found}, found.order)
        if isinstance(found, Hierarchy):
            levels = np.asarray(found, np.int32)
            return cls(levels[-1:], {}, found.order, {0: levels[:-1]})
        order = found.order if isinstance(found, NodeLabels) else None
        if isinstance(found, np.ndarray):
            found = np.asarray(found)
        return cls(found.reshape(1, -1) if found.ndim == 1 else found, order=order)

    @classmethod
    def join(cls, pieces: Sequence[Any], arrays: Any = np) -> "LabelBatch":
        """Concatenate batches that share a node order. `arrays` is NumPy, or CuPy for a result on the GPU."""
        batches = [cls.of(piece) for piece in pieces]
        covers: dict[int, Cover] = {}
        upper_levels: dict[int, Labels] = {}
        n_rows = 0
        for batch in batches:
            covers |= {n_rows + row: cover for row, cover in batch.covers.items()}
            upper_levels |= {n_rows + row: levels for row, levels in batch.upper_levels.items()}
            n_rows += len(batch)
        each_labels = [to_host(batch.labels) if arrays is np else arrays.asarray(batch.labels) for batch in batches]
        labels = each_labels[0] if len(each_labels) == 1 else arrays.concatenate(each_labels)
        return cls(labels, covers, batches[0].order, upper_levels)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def n_nodes(self) -> int:
        return int(self.labels.shape[1])

    @property
    def is_plain(self) -> bool:
        """Whether every row is just a partition."""
        return not (self.covers or self.upper_levels)

    @property
    def overlaps(self) -> NDArray[np.bool_]:
        """Marks the rows that put some node in several communities."""
        marks = np.zeros(len(self), bool)
        marks[[row for row, cover in self.covers.items() if cover.overlaps]] = True
        return marks

    def on_host(self) -> "LabelBatch":
        return replace(self, labels=to_host(self.labels))

    def rows(self, chosen: Any) -> "LabelBatch":
        """Return some rows, chosen by a slice, a mask or their positions. Only a slice leaves them on a GPU."""
        labels = self.labels[chosen] if isinstance(chosen, slice) else to_host(self.labels)[chosen]
        positions = np.arange(len(self))[chosen].tolist() if not self.is_plain else []
        covers = {new: self.covers[old] for new, old in enumerate(positions) if old in self.covers}
        upper = {new: self.upper_levels[old] for new, old in enumerate(positions) if old in self.upper_levels}
        return LabelBatch(labels, covers, self.order, upper)

    def on_nodes(self, nodes: NDArray[Any] | None, arrays: Any = np) -> "LabelBatch":
        """Return the batch on some distinct nodes, in the order given. `nodes` may be a mask, or None for all.

        With CuPy as `arrays`, partitions that are on a GPU stay there.
        """
        if nodes is None:
            return self
        positions = np.flatnonzero(nodes) if nodes.dtype == np.bool_ else nodes
        covers = {row: cover.take(positions) for row, cover in self.covers.items()}
        if arrays is not np and is_gpu_array(self.labels) and self.is_plain:
            return LabelBatch(self.labels.take(arrays.asarray(positions), axis=1))
        labels = to_host(self.labels).take(positions, axis=1)
        for row, cover in covers.items():
            labels[row] = cover.first
        return LabelBatch(labels, covers, None, {row: own[:, positions] for row, own in self.upper_levels.items()})

    def in_order(self, order: NodeOrder) -> "LabelBatch":
        """Rearrange a batch from its graph's own node order into `order`."""
        return replace(self.on_nodes(order.nodes), order=order)

    def cover(self, row: int) -> Cover:
        """Return one row as a `Cover`, whether or not it overlaps. For a hierarchy, return the finest level."""
        cover = self.covers.get(row) or Cover.from_labels(to_host(self.labels[row]))
        return cover if self.order is None else replace(cover, order=self.order)

    def levels(self, row: int) -> Labels:
        """Return one row as [level, node] on the host, coarsest first. A partition is one level."""
        finest = to_host(self.labels[row : row + 1])
        return np.vstack([self.upper_levels[row], finest]) if row in self.upper_levels else finest

    def as_int32(self) -> "LabelBatch":
        """Return the batch with int32 labels, as the kernels take them. Labels that do not fit are renumbered."""
        labels = self.labels
        if labels.dtype == np.int32:
            return self
        if labels.dtype.kind not in "iub":
            raise InputError(f"Labels must be integers, not {labels.dtype}.")
        if not np.can_cast(labels.dtype, np.int32) and (int(labels.min()) < -(2**31) or int(labels.max()) >= 2**31):
            wide = to_host(labels)
            labels = np.where(wide == UNASSIGNED, UNASSIGNED, [distinct(row)[1] for row in wide])
        return replace(self, labels=labels.astype(np.int32))

    def for_user(self) -> Any:
        """Return the labels as `NodeLabels` if all rows are partitions, and otherwise as this batch on the host."""
        if not self.is_plain:
            return self.on_host()
        return to_host(self.labels) if self.order is None else NodeLabels.of(to_host(self.labels), self.order)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, int | np.integer):
            return self.rows(key).for_user()
        row = range(len(self))[key]
        if row in self.covers:
            return self.cover(row)
        levels = LabelBatch(self.levels(row), order=self.order).for_user()
        return Hierarchy(levels) if row in self.upper_levels else levels[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        if self.overlaps.any() or self.upper_levels:
            raise InputError("Covers and hierarchies have no one label for each node. Take each row by its position.")
        return np.array(to_host(self.labels), dtype, copy=copy)
