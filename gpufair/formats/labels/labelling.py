"""Labels as a source gives them, and what is asked of such a source."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core import Floats, Graph
from gpufair.formats.advice import Remedy
from gpufair.formats.tables.cells import Cells
from gpufair.formats.tables.names import Names


@dataclass(frozen=True)
class Labelling:
    """One or more partitions, not yet matched to a graph.

    Attributes
    ----------
    ids
        Each row's node, or None where rows follow the nodes' order.
    columns
        Each partition's labels by its name, which is "" where the source gives none.
    form
        The value of the option `truth_format` that says what a file was read as.
    naming
        The way of naming nodes that the source is known to use.
    node_names
        The columns that give the nodes other names, to show them by.
    may_overlap
        Whether the source's form lets a node be in several communities.
    repeats
        With no `ids`, the number of rows of each node, unless all have one.
    has_own_gaps
        Whether it comes from gpufair, so that the nodes that it leaves out are no mistake.
    stands_for
        For a truth that is a random sample: the number of nodes that each row's node stands for.
    is_tree
        Whether each label is a path of Infomap's modules, as in 1:2.
    divides_previous
        Whether it is a level of a hierarchy, below the labelling before it. A node with no label then stays in its
        community there.
    other_readings
        Gives the remedies to try if the rows turn out not to fit the graph's nodes.
    """

    name: str
    ids: Names | None
    columns: dict[str, Cells]
    is_file: bool = False
    form: str = "table"
    naming: str | None = None
    notes: tuple[str, ...] = ()
    node_names: dict[str, Cells] = field(default_factory=dict)
    may_overlap: bool = False
    repeats: NDArray[np.int64] | None = None
    has_own_gaps: bool = False
    stands_for: Floats | None = None
    is_tree: bool = False
    divides_previous: bool = False
    other_readings: Callable[[], Iterable[Remedy]] = tuple

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def n_nodes_in_order(self) -> int:
        """The number of nodes that a labelling with no ids is for. A node of a cover may have several rows."""
        return self.n_rows if self.repeats is None else len(self.repeats)

    def noting(self, *notes: str) -> "Labelling":
        return replace(self, notes=(*self.notes, *notes))

    def with_memberships(self, title: str, rows: NDArray[Any], labels: Cells) -> "Labelling":
        """Return one cover in place of the columns, given the row and the label of each membership."""
        lone_rows = np.setdiff1d(np.arange(self.n_rows), rows)
        rows = np.concatenate([rows, lone_rows])
        order = np.argsort(rows, kind="stable")
        rows = rows[order]
        cells = pa.concat_arrays([labels, pa.nulls(len(lone_rows), labels.type)]).take(order)
        node_of_row = rows if self.repeats is None else np.arange(len(self.repeats)).repeat(self.repeats)[rows]
        return replace(
            self,
            ids=None if self.ids is None else self.ids[rows],
            columns={title: cells},
            repeats=np.bincount(node_of_row) if self.ids is None else None,
            stands_for=None if self.stands_for is None else self.stands_for[rows],
            node_names={key: names.take(rows) for key, names in self.node_names.items()},
            may_overlap=True,
        )


@dataclass(frozen=True)
class LabelRequest:
    """What is wanted of a source of labels, and what is known of the graph that they are for.

    Attributes
    ----------
    role
        "truth", "predicted" or "groups".
    are_nodes
        Tells which of some names are nodes.
    n_dropped
        The number of nodes that an option dropped from the graph.
    is_bare_matrix
        Whether the graph is a matrix with no names, whose nodes are known only by their rows.
    """

    role: str
    graph: Graph
    are_nodes: Callable[[Cells], NDArray[np.bool_]]
    n_dropped: int = 0
    is_bare_matrix: bool = False
    columns: Sequence[str | int] = ()
    format: str = "auto"
    header: bool | None = None
    sheet: str | None = None
    id_column: str | int | None = None
    comments: bool | None = None
    encoding: str | None = None
    overlapping: bool = False

    @property
    def n_nodes(self) -> int:
        return self.graph.n_nodes

    @property
    def n_connected(self) -> int:
        """The number of nodes that have an edge."""
        return self.graph.n_nodes - self.graph.n_isolated

    @property
    def layout(self) -> str:
        """What `format` says of the rows and columns, as opposed to the labels in them."""
        return {"paths": "auto", "indexed": "lines"}.get(self.format, self.format)

    def is_node_count(self, count: int) -> bool:
        """Tell whether this many labels are one for each node, with or without the nodes that an option dropped."""
        return count in (self.n_nodes, self.n_nodes + self.n_dropped)

    def count_nodes(self, cells: Cells) -> int:
        """Count the different nodes that the cells name."""
        return int(self.are_nodes(pc.unique(cells).drop_null()).sum())

    def remedy(self, condition: str = "", **changes: Any) -> Remedy:
        """Return a remedy of this role's own options, so that `format` is `truth_format` for a truth."""
        return Remedy({f"{self.role}_{name}": value for name, value in changes.items()}, condition)
