"""A graph with its true communities."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpufair.core.arrays import Floats, Labels, distinct, number_labels
from gpufair.core.cover import Cover
from gpufair.core.errors import InputError
from gpufair.core.graph import Graph
from gpufair.core.hierarchy import WHOLE, Hierarchy, Levels, nests
from gpufair.core.node_labels import NodeLabels
from gpufair.core.node_order import NodeOrder

UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class Dataset:
    """A graph and, where known, its true communities. Methods are handed the graph alone.

    Attributes
    ----------
    truth
        Each node's true community, numbered 0..k-1 with no gaps, or None. An unlabelled node has −1.
        If some node is in several communities, it is a `Cover`. Several truths are a `Hierarchy` if they nest, and
        otherwise `Levels`. In every form, the truth remembers its nodes' ids and its communities' names, so it can be
        passed around on its own. It is kept off the graph because methods must not see it.
    community_ids
        The true communities' names in that order, or None where they are simply 0..k-1. With several truths,
        `community_ids`, `n_true_communities` and `mixing` describe the `finest`.
    notes
        What a reader changed or dropped, in sentences for the user.
    truth_column
        The column or attribute that the truth was read from.
    labelled
        Marks the nodes that have a true community, or is None if all do.
    stands_for
        If the labelled nodes are a random sample, the number of nodes that each stands for, and 0 for the others.
    """

    graph: Graph
    truth: Labels | Cover | Levels | None = field(default=None, repr=False)
    name: str = "graph"
    community_ids: NDArray[Any] | None = field(default=None, repr=False)
    notes: tuple[str, ...] = ()
    truth_column: str | None = field(default=None, repr=False)
    labelled: NDArray[np.bool_] | None = field(default=None, repr=False)
    stands_for: Floats | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.truth is None:
            vars(self).update(labelled=None, stands_for=None)
        elif isinstance(self.truth, Levels):
            self._settle_levels(self.truth)
        else:
            self._settle_truth()

    def _settle_truth(self) -> None:
        """Put a single truth in the graph's node order and number its communities, keeping its ids and names."""
        truth, stands_for = _in_graph_order(self.truth, self.graph)
        names, labelled = self.community_ids, self.labelled
        if isinstance(truth, Cover):
            if truth.n_nodes != self.graph.n_nodes:
                raise InputError(f"The truth has {truth.n_nodes} nodes, but the graph has {self.graph.n_nodes}.")
            names = truth.names
            labelled = truth.counts > 0
            truth = truth if truth.overlaps else truth.first
        elif labelled is None and isinstance(truth, NodeLabels) and truth.has_gaps:
            labelled = np.asarray(truth) != UNLABELLED
        labelled = None if labelled is None or np.all(labelled) else np.array(labelled, bool)
        if not isinstance(truth, Cover):
            truth, names = _numbered(np.asarray(truth), names, labelled, self.graph.n_nodes)
        stands_for = _sample_weights(stands_for if self.stands_for is None else self.stands_for, labelled)
        order = NodeOrder(self.graph, stands_for=stands_for)
        if isinstance(truth, Cover):
            truth = replace(truth, order=order)
        else:
            truth = NodeLabels.of(truth, order, has_gaps=labelled is not None)
            truth.names = names
            truth.column = self.truth_column
            truth.flags.writeable = False
        vars(self).update(truth=truth, community_ids=names, labelled=labelled, stands_for=stands_for)

    def _settle_levels(self, given: Levels) -> None:
        """Normalise each of several truths as `_settle_truth` does, and make them a `Hierarchy` if they nest."""
        by_name = {name: self._at_level(name, truth) for name, truth in zip(given.names, given, strict=True)}
        if isinstance(given, Hierarchy) and given.order is None:
            by_name = _with_branches_continued(by_name)
        by_size = dict(sorted(by_name.items(), key=lambda level: level[1].n_true_communities or 0))
        partitions = [np.asarray(level.truth) for level in by_size.values() if not level.overlaps]
        is_nested = len(partitions) == len(by_size) and all(nests(*pair) for pair in pairwise(partitions))
        by_name = by_size if is_nested else by_name
        finest = list(by_size.values())[-1]
        widest = next(iter(by_size.values())) if is_nested else finest
        weights = [level.stands_for for level in by_name.values() if level.stands_for is not None]
        vars(self).update(
            truth=(Hierarchy if is_nested else Levels)({name: level.truth for name, level in by_name.items()}),
            community_ids=finest.community_ids,
            truth_column=None,
            labelled=widest.labelled,
            stands_for=widest.stands_for if self.stands_for is None or not weights else self.stands_for,
            finest=finest,
            by_level={**by_name, **({WHOLE: self} if is_nested else {})},
        )

    def _at_level(self, name: str, truth: Any) -> "Dataset":
        names = truth.names if isinstance(truth, NodeLabels) and _are_positions(truth) else None
        return Dataset(self.graph, truth, self.name, names, self.notes, name, stands_for=self.stands_for)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @classmethod
    def from_labels(
        cls,
        graph: Graph,
        truth: ArrayLike,
        *,
        name: str = "graph",
        notes: tuple[str, ...] = (),
        labelled: NDArray[np.bool_] | None = None,
    ) -> "Dataset":
        """Build a data set from one label per node, in node order. Labels are names: numbers or text.

        If `labelled` is given, the labels of the nodes that it does not mark are ignored.
        """
        if isinstance(truth, NodeLabels):
            return cls(
                graph, truth, name, truth.names if _are_positions(truth) else None, notes, truth.column, labelled
            )
        if labelled is not None:
            return cls(graph, np.asarray(truth), name, None, notes, None, labelled)
        names, numbers = distinct(np.asarray(truth))
        return cls(graph, numbers, name, names, notes)

    @cached_property
    def by_level(self) -> Mapping[str | None, "Dataset"]:
        """A data set for each truth, by its name. If the truths nest, the entry "all" is this data set, scored whole.

        With one truth or none, the only entry is this data set, under None.
        """
        return {None: self}

    @cached_property
    def finest(self) -> "Dataset":
        """The data set with only the truth that has the most communities."""
        return self

    @cached_property
    def labelled_part(self) -> "Dataset":
        """The subgraph of the labelled nodes, with their truth. Scores that need a truth are taken on it."""
        if self.truth is None or self.labelled is None:
            return self
        kept = self.labelled

        def cut_down(truth: Any) -> Any:
            return truth.take(kept) if isinstance(truth, Cover) else truth[kept]

        truth = self.truth
        truth = Levels(list(map(cut_down, truth)), truth.names) if isinstance(truth, Levels) else cut_down(truth)
        return replace(self, graph=self.graph.subgraph(kept), truth=truth, labelled=None, stands_for=None)

    @cached_property
    def labelled_leaves(self) -> "Dataset":
        """The labelled nodes with only their finest truth.

        In a hierarchy, a node with no label at the finest level stays in its last community.
        """
        labelled = self.labelled_part
        if not isinstance(labelled.truth, Hierarchy):
            return labelled.finest
        by_name = {name: labelled.by_level[name] for name in labelled.truth.names}
        return _with_branches_continued(by_name)[labelled.truth.names[-1]]

    @property
    def overlaps(self) -> bool:
        """Whether the truth is a `Cover`."""
        return isinstance(self.truth, Cover)

    def crosses(self) -> NDArray[np.bool_]:
        """Mark the edges whose ends share no true community."""
        edges, truth = self.graph.edges, self.finest.truth
        if isinstance(truth, Cover):
            return ~truth.joins(edges)
        return np.asarray(np.asarray(truth)[edges[:, 0]] != np.asarray(truth)[edges[:, 1]])

    @property
    def group_ids(self) -> NDArray[Any] | None:
        """The names of the graph's protected groups, or None where they are simply their numbers."""
        return self.graph.group_ids

    @cached_property
    def n_true_communities(self) -> int | None:
        truth = self.finest.truth
        if isinstance(truth, Cover):
            return truth.n_communities
        return None if truth is None else int(np.asarray(truth).max(initial=-1)) + 1

    @cached_property
    def mixing(self) -> float:
        """The share of edges between labelled nodes that join two true communities; NaN if there are none."""
        labelled = self.finest.labelled_part
        if labelled.truth is None or labelled.graph.n_edges == 0:
            return float("nan")
        return int(np.count_nonzero(labelled.crosses())) / labelled.graph.n_edges


def _in_graph_order(truth: Any, graph: Graph) -> tuple[Any, Floats | None]:
    """Return a truth in the graph's node order, and its `stands_for` weights if it came from a sample."""
    own = truth.order if isinstance(truth, NodeLabels | Cover) else None
    if own is None:
        return truth, None
    order = own.within(graph)
    if order is None or order.nodes is None:
        return truth, own.stands_for
    positions = np.argsort(order.nodes)
    moved = truth.take(positions) if isinstance(truth, Cover) else truth[..., positions]
    return moved, None if own.stands_for is None else own.stands_for[positions]


def _numbered(
    labels: NDArray[Any], names: NDArray[Any] | None, labelled: NDArray[np.bool_] | None, n_nodes: int
) -> tuple[Labels, NDArray[Any] | None]:
    if labels.shape != (n_nodes,):
        raise InputError(f"The truth has shape {labels.shape}, but the graph has {n_nodes} nodes.")
    if labelled is None:
        return number_labels(labels, names, "true communities")
    if labelled.shape != labels.shape or not labelled.any():
        raise InputError(f"labelled must mark at least one of the {n_nodes} nodes.")
    numbers = np.full(n_nodes, UNLABELLED, np.int32)
    numbers[labelled], names = number_labels(labels[labelled], names, "true communities")
    return numbers, names


def _sample_weights(stands_for: Floats | None, labelled: NDArray[np.bool_] | None) -> Floats | None:
    """Return what the labelled nodes stand for, scaled so that together they stand for every node."""
    if stands_for is None or labelled is None:
        return None
    weights = np.where(labelled, stands_for, 0.0)
    if not (np.isfinite(weights).all() and (weights[labelled] > 0).all()):
        raise InputError("In a sample, each labelled node must stand for a number of nodes that is above 0.")
    if np.count_nonzero(labelled) < 2:
        raise InputError("A sample needs at least two labelled nodes. About 50 are enough to choose a method.")
    total = weights.sum()
    # Leave weights that are already scaled alone: rounding would change their last digits, and so a stored graph's key.
    return weights if abs(total / len(weights) - 1) < 1e-9 else weights * len(weights) / total


def _with_branches_continued(by_name: Mapping[str, Dataset]) -> dict[str, Dataset]:
    """Refuse levels that do not nest, and keep each node whose branch ends early in its last community."""
    given = np.array([_numbers_with_gaps(level, is_first=not at) for at, level in enumerate(by_name.values())])
    Hierarchy.of_labels(given, list(by_name), "The truth")
    continued = dict(by_name)
    is_labelled = given[0] != UNLABELLED
    if (given[:, is_labelled] != UNLABELLED).all():
        return continued
    last_known = np.full(len(is_labelled), "", object)
    for (name, level), numbers in zip(by_name.items(), given, strict=True):
        texts = (numbers if level.community_ids is None else level.community_ids[numbers]).astype(str).astype(object)
        has_ended = is_labelled & (numbers == UNLABELLED)
        if has_ended.any():
            truth = np.where(has_ended, last_known, texts)
            continued[name] = replace(level, truth=truth, community_ids=None, labelled=is_labelled)
        last_known = np.where(has_ended, last_known, texts + f" (from level {name})")
    return continued


def _numbers_with_gaps(level: Dataset, *, is_first: bool) -> Labels:
    """Return one level's community numbers.

    Below the first level, a community named −1 is taken as "no label". The exception is a level with only −1 and 1,
    which are the two sides of a cut.
    """
    numbers = np.asarray(level.truth)
    names = level.community_ids
    if is_first or names is None or names.dtype.kind not in "iu" or names.tolist() == [-1, 1]:
        return numbers
    return np.where(names[numbers] == UNLABELLED, UNLABELLED, numbers).astype(np.int32)


def _are_positions(truth: NodeLabels) -> bool:
    """Tell whether the labels are valid positions in `truth.names`. A user may have edited a copy so they are not."""
    labels = np.asarray(truth)
    if truth.names is None or labels.dtype.kind not in "iu":
        return False
    return bool(labels.min(initial=0) >= UNLABELLED and labels.max(initial=0) < len(truth.names))
