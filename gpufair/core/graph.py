"""The canonical simple graph."""

import hashlib
import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpufair.core.arrays import Floats, Labels, number_labels, sum_by
from gpufair.core.edges import as_pairs, check_numbers, number_nodes, simplify, simplify_summing
from gpufair.core.errors import InputError
from gpufair.core.weights import check_weights

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Graph:
    """A simple graph on nodes 0..n-1, with or without weights and direction. Build one with `from_edges`.

    Attributes
    ----------
    n_nodes
        The number of nodes, isolated ones included.
    edges
        A read-only (m, 2) int32 array: each edge once, lower node first, sorted.
    weights
        Each edge's weight, above 0, or None. With direction it is the sum of the edge's two arcs.
    directions
        [edge, way]: the weights of the arc from the lower node and of the arc back. None if undirected. See `arcs`.
    weights_name, unused_numbers
        The column or attribute of the input that the weights came from, and its other numeric columns on edges.
    ids
        The nodes' names in node order, or None where they are simply 0..n-1.
    n_self_loops, n_duplicates, n_zero_weights
        What was dropped from the input to make it simple.
    groups
        Each node's protected group, numbered from 0, or None. Unlike the truth, methods may see it.
    group_ids
        The groups' names, or None where they are simply their numbers.
    groupings
        Each protected attribute's values in node order, by its name. The first gives `groups` and `group_ids`.
    absent_by_group
        For each protected attribute, how many members of each group are not in the graph, because they had no edge or
        an option dropped them. Groups go by their names as text, and only those that lost a member are listed.
    node_values
        Each node attribute's values in node order. `attributes` gives them as a frame.
    source_nodes
        How the input listed and named the nodes. Labels that are read later are matched to the nodes through it.
    """

    n_nodes: int
    edges: NDArray[np.int32] = field(repr=False)
    ids: NDArray[Any] | None = field(default=None, repr=False)
    n_self_loops: int = 0
    n_duplicates: int = 0
    groups: Labels | None = field(default=None, repr=False)
    group_ids: NDArray[Any] | None = field(default=None, repr=False)
    node_values: Mapping[str, NDArray[Any]] = field(default_factory=dict, repr=False)
    source_nodes: "SourceNodes | None" = field(default=None, repr=False)
    weights: Floats | None = field(default=None, repr=False)
    directions: Floats | None = field(default=None, repr=False)
    n_zero_weights: int = field(default=0, repr=False)
    weights_name: str | None = field(default=None, repr=False)
    unused_numbers: tuple[str, ...] = field(default=(), repr=False)
    groupings: Mapping[str, NDArray[Any]] = field(default_factory=dict, repr=False)
    absent_by_group: Mapping[str, Mapping[str, int]] = field(default_factory=dict, repr=False)
    # The node count and the arrays as last checked. If `dataclasses.replace` leaves them alone, they need no new check.
    _checked: tuple[Any, ...] = field(default=(0, None, None, None), repr=False, kw_only=True)

    def __post_init__(self) -> None:
        n_nodes, *arrays = self._checked
        given = self.edges, self.weights, self.directions
        # The kernels use the edges as indices without checking them,
        # so new arrays are always checked and made canonical.
        if n_nodes != self.n_nodes or any(map(operator.is_not, arrays, given)):
            if self.directions is not None and np.shape(self.directions) != np.shape(self.edges):
                raise InputError("A directed graph's edges cannot be replaced. Build another with from_edges.")
            sound = Graph.from_edges(self.arcs, self.n_nodes, self.arc_weights, directed=self.directed)
            kept = "n_nodes", "edges", "weights", "directions", "_checked"
            vars(self).update({name: getattr(sound, name) for name in kept})
        columns = [("ids", self.ids), ("groups", self.groups), *self.groupings.items(), *self.node_values.items()]
        for name, values in columns:
            if values is not None and np.shape(values) != (self.n_nodes,):
                raise InputError(f"{name} has shape {np.shape(values)}, but the graph has {self.n_nodes} nodes.")
        if self.groupings:
            groupings = {name: np.asarray(values) for name, values in self.groupings.items()}
            vars(self).update(groupings=groupings, groups=next(iter(groupings.values())), group_ids=None)
        if self.groups is not None:
            groups, group_ids = number_labels(self.groups, self.group_ids, "groups")
            vars(self).update(groups=groups, group_ids=group_ids)
        vars(self).update(
            ids=None if self.ids is None or _count_from_zero(np.asarray(self.ids)) else np.asarray(self.ids)
        )
        # Devices cache their copy of a graph, and the jobs of a sweep share one, so it must never change.
        for array in (*self._checked[1:], self.ids, self.groups, *self.groupings.values(), *self.node_values.values()):
            if array is not None:
                array.flags.writeable = False

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @classmethod
    def from_edges(
        cls, edges: ArrayLike, n_nodes: int | None = None, weights: ArrayLike | None = None, *, directed: bool = False
    ) -> "Graph":
        """Build a graph from an (m, 2) array, dropping self-loops and merging repeats.

        With `n_nodes`, the entries are node numbers from 0 to `n_nodes` − 1, and nodes in no edge are isolated.
        Without it they are names, numbers or text: the nodes are the distinct names, in sorted order.
        The `weights` of a repeated edge add up, and an edge of weight 0 is dropped. If `directed`, each row is an arc.

        >>> graph = gpufair.Graph.from_edges([[2, 1], [1, 2], [3, 2]], weights=[1, 0.5, 2])
        >>> graph.edges.tolist(), graph.weights.tolist()
        ([[0, 1], [1, 2]], [1.5, 2.0])
        """
        ends = as_pairs(edges)
        ids = None
        totals = None
        directions = None
        n_zeros = 0
        if n_nodes is None:
            ids, ends = number_nodes(ends)
            n_nodes = len(ids)
        check_numbers(ends, n_nodes)
        if weights is None and not directed:
            simple, n_self_loops = simplify(ends)
        else:
            given = np.ones(len(ends)) if weights is None else check_weights(weights)
            if given.shape != (len(ends),):
                raise InputError(f"Give one weight for each of the {len(ends):,} edges, not an array of {given.shape}.")
            is_edge = (given > 0) & (ends[:, 0] != ends[:, 1])
            n_zeros = len(given) - int(np.count_nonzero(given))
            n_self_loops = len(given) - n_zeros - int(np.count_nonzero(is_edge))
            kept = is_edge if n_zeros or n_self_loops else slice(None)
            simple, totals = simplify_summing(ends[kept], given[kept], directed)
            if directed:
                directions, totals = (np.sign(totals), None) if weights is None else (totals, totals.sum(axis=1))
        n_kept = len(simple) if directions is None else int(np.count_nonzero(directions))
        return cls(
            int(n_nodes),
            simple,
            ids,
            n_self_loops,
            n_duplicates=len(ends) - n_zeros - n_self_loops - n_kept,
            weights=totals,
            directions=directions,
            n_zero_weights=n_zeros,
            _checked=(n_nodes, simple, totals, directions),
        )

    @property
    def n_edges(self) -> int:
        return len(self.edges)

    @property
    def density(self) -> float:
        """The share of pairs of nodes that are joined."""
        return self.n_edges / max(math.comb(self.n_nodes, 2), 1)

    @property
    def node_ids(self) -> NDArray[Any]:
        """The nodes' names, in node order."""
        return np.arange(self.n_nodes) if self.ids is None else self.ids

    @cached_property
    def degrees(self) -> Labels:
        degrees = np.bincount(self.edges.reshape(-1), minlength=self.n_nodes).astype(np.int32)
        degrees.flags.writeable = False
        return degrees

    @cached_property
    def strengths(self) -> Floats:
        """The total weight of each node's edges: its degree, if there are no weights."""
        strengths = np.add(*(sum_by(ends, self.weights, self.n_nodes) for ends in self.edges.T))
        strengths.flags.writeable = False
        return strengths

    @property
    def pair_weights(self) -> Floats | None:
        """Each edge's weight as the scores count it.

        With direction it is the sum over the edge's arcs, and an unweighted arc counts 1.
        """
        return self.weights if self.directions is None else self.directions.sum(axis=1)

    @cached_property
    def arc_strengths(self) -> Floats:
        """The total of each node's `pair_weights`: its degree, with neither weights nor direction."""
        if self.directions is None:
            return self.degrees.astype(float) if self.weights is None else self.strengths
        return sum_by(self.edges.ravel(), self.directions.sum(axis=1).repeat(2), self.n_nodes)

    @property
    def directed(self) -> bool:
        return self.directions is not None

    @property
    def arcs(self) -> NDArray[np.int32]:
        """A row for each arc: its source and its target. With no direction these are the `edges`."""
        if self.directions is None:
            return self.edges
        return np.stack([self.edges, self.edges[:, ::-1]], axis=1)[self.directions > 0]

    @property
    def arc_weights(self) -> Floats | None:
        """The weights of the `arcs`, or None."""
        return self.weights if self.weights is None or self.directions is None else self.directions[self.directions > 0]

    def undirected(self) -> "Graph":
        """Return the graph as it would have been read without direction."""
        return self._without_direction if self.directed else self

    def unweighted(self) -> "Graph":
        """Return the graph as it would have been read without weights."""
        return self if self.weights is None else self._without_weights

    # Devices cache their copies by the graph object's identity, so each of these variants is made only once.
    @cached_property
    def _without_direction(self) -> "Graph":
        return self._with_edges(self.n_nodes, self.edges, self.weights, None)

    @cached_property
    def _without_weights(self) -> "Graph":
        directions = None if self.directions is None else np.sign(self.directions)
        return self._with_edges(self.n_nodes, self.edges, None, directions, weights_name=None)

    def _with_edges(self, n_nodes: int, edges: Any, weights: Any, directions: Any, **changes: Any) -> "Graph":
        """Return a copy with other edges, which must be canonical."""
        sound = n_nodes, edges, weights, directions
        return replace(
            self, n_nodes=n_nodes, edges=edges, weights=weights, directions=directions, _checked=sound, **changes
        )

    @property
    def n_isolated(self) -> int:
        return self.n_nodes - int(np.count_nonzero(self.degrees))

    @cached_property
    def digest(self) -> str:
        """A hash of the structure alone: the node count and the edges, with their weights and direction."""
        content = hashlib.sha256(self.n_nodes.to_bytes(8, "little"))
        content.update(np.ascontiguousarray(self.edges, dtype="<i4").reshape(-1).data)
        for name, values in ((b"weights", self.weights), (b"directions", self.directions)):
            if values is not None:
                content.update(name)
                content.update(np.ascontiguousarray(values, dtype="<f8").reshape(-1).data)
        return content.hexdigest()

    @property
    def protected_attributes(self) -> Mapping[str, NDArray[Any]]:
        """The `groupings` or, if the graph has only unnamed `groups`, those under the name "group"."""
        if self.groupings or self.groups is None:
            return self.groupings
        return {"group": self.groups if self.group_ids is None else self.group_ids[self.groups]}

    @property
    def node_names(self) -> NDArray[Any] | None:
        """A readable name for each node, to show beside its id, or None if the input has none."""
        return next(iter(self.naming_values.values()), None)

    @property
    def naming_values(self) -> dict[str, NDArray[Any]]:
        """The node attributes that can name a node for a reader, the best first."""
        by_folded = {name.casefold(): name for name in self.node_values}
        return {
            by_folded[key]: self.node_values[by_folded[key]] for key in ("name", "label", "title") if key in by_folded
        }

    @property
    def attributes(self) -> "pd.DataFrame":
        """The nodes' attributes, without the truth: a row per node, indexed by id."""
        import pandas as pd

        return pd.DataFrame(dict(self.node_values), pd.Index(self.node_ids, name="node")).infer_objects()

    def subgraph(self, nodes: ArrayLike) -> "Graph":
        """Return the graph on some nodes, in their present order, with its ids, weights, groups and attributes.

        `nodes` is a boolean mask, node numbers as in `edges`, or ids that are text. Whole numbers are never ids.

        >>> gpufair.Graph.from_edges([["a", "b"], ["b", "c"], ["c", "d"]]).subgraph([0, 2, 3]).ids.tolist()
        ['a', 'c', 'd']
        """
        kept = self._numbers_of(nodes)
        # Edges are sorted by their lower node, so the cost follows the subgraph's size and not the graph's.
        firsts = self._first_edges[kept]
        counts = self._first_edges[kept + 1] - self._first_edges[kept]
        rows = np.arange(counts.sum()) + np.repeat(firsts - np.cumsum(counts) + counts, counts)
        targets = self.edges[rows, 1]
        places = np.minimum(np.searchsorted(kept, targets), len(kept) - 1)
        is_inside = kept[places] == targets
        return self._with_edges(
            len(kept),
            np.stack([np.repeat(np.arange(len(kept)), counts), places], axis=1, dtype=np.int32)[is_inside],
            None if self.weights is None else self.weights[rows[is_inside]],
            None if self.directions is None else self.directions[rows[is_inside]],
            ids=kept if self.ids is None else self.ids[kept],
            groups=None if self.groups is None else self.groups[kept],
            groupings={name: values[kept] for name, values in self.groupings.items()},
            node_values={name: values[kept] for name, values in self.node_values.items()},
            source_nodes=None,
        )

    def adjacency(self) -> Any:
        """Return a new SciPy `csr_array` of the weights, or of ones, in node order. A row holds a node's arcs out."""
        from scipy.sparse import csr_array

        arcs, weights = self.arcs, self.arc_weights
        entries = np.ones(len(arcs)) if weights is None else weights
        matrix = csr_array((entries, tuple(arcs.T)), shape=(self.n_nodes, self.n_nodes))
        return matrix if self.directed else matrix + matrix.T

    def to_networkx(self) -> Any:
        """Return a new `networkx.Graph` or `DiGraph` on the ids, in order, with attributes, `group` and `weight`."""
        import networkx

        ids = self.node_ids
        values = self._listed_values()
        network = networkx.DiGraph() if self.directed else networkx.Graph()
        network.add_nodes_from(ids.tolist())
        for name, column in values.items():
            networkx.set_node_attributes(network, dict(zip(network, column, strict=True)), name)
        if (weights := self.arc_weights) is None:
            network.add_edges_from(zip(*ids[self.arcs.T].tolist(), strict=True))
        else:
            network.add_weighted_edges_from(zip(*ids[self.arcs.T].tolist(), weights.tolist(), strict=True))
        return network

    def to_igraph(self) -> Any:
        """Return a new `igraph.Graph` in node order, with attributes, `group`, `weight`, and any ids as `name`."""
        import igraph

        values = self._listed_values() | ({} if self.ids is None else {"name": self.ids.tolist()})
        # igraph reads pairs of built-in numbers several times faster than an array's rows.
        network = igraph.Graph(
            self.n_nodes, zip(*self.arcs.T.tolist(), strict=True), self.directed, vertex_attrs=values
        )
        if (weights := self.arc_weights) is not None:
            network.es["weight"] = weights.tolist()
        return network

    def _listed_values(self) -> dict[str, list[Any]]:
        attributes = self.protected_attributes
        columns = {"group": next(iter(attributes.values()), None), **attributes, **self.node_values}
        return {name: values.tolist() for name, values in columns.items() if values is not None}

    @cached_property
    def _first_edges(self) -> NDArray[np.intp]:
        return np.concatenate([[0], np.cumsum(np.bincount(self.edges[:, 0], minlength=self.n_nodes))])

    def _numbers_of(self, nodes: Any) -> NDArray[np.intp]:
        wanted = np.asarray(nodes if hasattr(nodes, "shape") else list(nodes))
        if wanted.dtype == bool and wanted.shape == (self.n_nodes,):
            return np.flatnonzero(wanted)
        if wanted.dtype.kind in "OU":
            number_of = {node: number for number, node in enumerate(self.node_ids.tolist())}
            wanted = np.array([number_of.get(node, -1) for node in wanted.tolist()], np.intp)
        if wanted.size and (wanted.dtype.kind not in "iu" or wanted.min() < 0 or wanted.max() >= self.n_nodes):
            raise InputError(f"Give a mask of the {self.n_nodes} nodes, their numbers from 0, or ids that are text.")
        return np.unique(wanted).astype(np.intp)


@dataclass(frozen=True, eq=False)
class SourceNodes:
    """Every node of an input, including those that an option has dropped from the graph.

    Attributes
    ----------
    ids
        Their names, sorted.
    listed
        The position in `ids` of each node of the source's own node list, if it has one.
    namings
        Each way of naming the nodes, the one in use first, in listed order.
    has_order
        False where neither a node list nor numeric ids say which node comes first.
    kept
        The positions in `ids` of the graph's nodes, or None if it has them all.
    """

    ids: NDArray[Any]
    listed: Labels | None = None
    namings: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    has_order: bool = True
    kept: NDArray[np.intp] | None = None

    @cached_property
    def own_order(self) -> Labels | None:
        """The position in `ids` of each node in the source's order, unless that is the sorted order."""
        if self.listed is None or len(self.listed) < len(self.ids) or (np.diff(self.listed) > 0).all():
            return None
        return self.listed

    @property
    def is_partly_listed(self) -> bool:
        """Whether the source lists its nodes in an order of its own, and nodes have since been added or dropped."""
        if self.listed is None or (np.diff(self.listed) > 0).all():
            return False
        return self.kept is not None or len(self.listed) < len(self.ids)


def _count_from_zero(ids: NDArray[Any]) -> bool:
    return ids.dtype.kind in "iu" and np.array_equal(ids, np.arange(len(ids)))
