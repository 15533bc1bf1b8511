"""A graph with its true communities."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpufair.core.arrays import Labels, distinct, number_labels
from gpufair.core.cover import Cover
from gpufair.core.errors import InputError
from gpufair.core.graph import Graph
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
        If some node is in several communities, it is a `Cover`. Either kind remembers its nodes and its communities'
        names, so it can be passed on apart from the graph, which must not carry what a method may not see.
    community_ids
        The true communities' names in that order, or None where they are simply 0..k-1.
    notes
        What a reader changed or dropped, in sentences for the user.
    truth_column
        The column or attribute that the truth was read from.
    labelled
        Marks the nodes that have a true community, or is None if all do.
    """

    graph: Graph
    truth: Labels | Cover | None = field(default=None, repr=False)
    name: str = "graph"
    community_ids: NDArray[Any] | None = field(default=None, repr=False)
    notes: tuple[str, ...] = ()
    truth_column: str | None = field(default=None, repr=False)
    labelled: NDArray[np.bool_] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.truth is None:
            vars(self).update(labelled=None)
            return
        vars(self).update(truth=_in_graph_order(self.truth, self.graph))
        if isinstance(cover := self.truth, Cover):
            if cover.n_nodes != self.graph.n_nodes:
                raise InputError(f"The truth has {cover.n_nodes} nodes, but the graph has {self.graph.n_nodes}.")
            vars(self).update(community_ids=cover.names, labelled=None if cover.counts.all() else cover.counts > 0)
            if cover.overlaps:
                vars(self).update(truth=replace(cover, order=NodeOrder(self.graph)))
                return
            vars(self).update(truth=cover.first)
        if (shape := np.shape(np.asarray(self.truth))) != (self.graph.n_nodes,):
            raise InputError(f"The truth has shape {shape}, but the graph has {self.graph.n_nodes} nodes.")
        labels, labelled = np.asarray(self.truth), self.labelled
        if labelled is None and isinstance(self.truth, NodeLabels) and self.truth.has_gaps:
            labelled = labels != UNLABELLED
        if labelled is None or np.all(labelled):
            labelled, (numbers, names) = None, number_labels(labels, self.community_ids, "true communities")
        else:
            labelled, numbers = np.array(labelled, bool), np.full(shape, UNLABELLED, np.int32)
            if labelled.shape != shape or not labelled.any():
                raise InputError(f"labelled must mark at least one of the {self.graph.n_nodes} nodes.")
            numbers[labelled], names = number_labels(labels[labelled], self.community_ids, "true communities")
        truth = NodeLabels.of(numbers, NodeOrder(self.graph), has_gaps=labelled is not None)
        truth.names = names
        truth.column = self.truth_column
        truth.flags.writeable = False
        vars(self).update(truth=truth, community_ids=names, labelled=labelled)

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

        Those of the nodes that `labelled` does not mark are ignored.
        """
        if isinstance(truth, NodeLabels):
            names = truth.names if _are_positions(np.asarray(truth), truth.names) else None
            return cls(graph, truth, name, names, notes, truth.column, labelled)
        if labelled is not None:
            return cls(graph, np.asarray(truth), name, None, notes, None, labelled)
        names, numbers = distinct(np.asarray(truth))
        return cls(graph, numbers, name, names, notes)

    @cached_property
    def labelled_part(self) -> "Dataset":
        """The subgraph of the labelled nodes with its truth, on which the scores that need one are taken."""
        if self.truth is None or self.labelled is None:
            return self
        truth = self.truth.take(self.labelled) if isinstance(self.truth, Cover) else self.truth[self.labelled]
        return replace(self, graph=self.graph.subgraph(self.labelled), truth=truth, labelled=None)

    @property
    def overlaps(self) -> bool:
        """Whether the truth is a `Cover`."""
        return isinstance(self.truth, Cover)

    def crosses(self) -> NDArray[np.bool_]:
        """Mark the edges whose ends share no true community."""
        edges = self.graph.edges
        if isinstance(self.truth, Cover):
            return ~self.truth.joins(edges)
        return np.asarray(np.asarray(self.truth)[edges[:, 0]] != np.asarray(self.truth)[edges[:, 1]])

    @property
    def group_ids(self) -> NDArray[Any] | None:
        """The names of the graph's protected groups, or None where they are simply their numbers."""
        return self.graph.group_ids

    @cached_property
    def n_true_communities(self) -> int | None:
        if isinstance(self.truth, Cover):
            return self.truth.n_communities
        return None if self.truth is None else int(self.truth.max(initial=-1)) + 1

    @cached_property
    def mixing(self) -> float:
        """The share of edges between labelled nodes that join two true communities; NaN if there are none."""
        if self.labelled is not None:
            return self.labelled_part.mixing
        if self.truth is None or self.graph.n_edges == 0:
            return float("nan")
        return int(np.count_nonzero(self.crosses())) / self.graph.n_edges


def _in_graph_order(truth: Any, graph: Graph) -> Any:
    """Return a truth that knows its nodes, and lists them in another order than the graph does, in the graph's."""
    own = truth.order if isinstance(truth, NodeLabels | Cover) else None
    order = own and own.within(graph)
    if order is None or order.nodes is None:
        return truth
    positions = np.argsort(order.nodes)
    return truth.take(positions) if isinstance(truth, Cover) else truth[..., positions]


def _are_positions(labels: NDArray[Any], names: NDArray[Any] | None) -> bool:
    """Tell whether labels are still positions in these names, as they need not be once a copy has been edited."""
    if names is None or labels.dtype.kind not in "iu":
        return False
    return bool(labels.min(initial=0) >= UNLABELLED and labels.max(initial=0) < len(names))
