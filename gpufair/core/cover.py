"""Communities that may overlap."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpufair.core.arrays import UNASSIGNED, Counts, Labels, number_labels
from gpufair.core.errors import InputError
from gpufair.core.node_order import NodeOrder


@dataclass(frozen=True, eq=False)
class Cover:
    """Communities of the nodes 0..n-1, where a node may be in several or in none. Build one with `from_pairs`.

    Attributes
    ----------
    nodes, communities
        An entry per membership, in order of node and then of community. Communities are numbered with no gaps.
    names
        The communities' names, or None where they are simply their numbers.
    order
        Which node of which graph each number stands for, if gpufair made the cover. `node_ids` has their ids.

    Examples
    --------
    >>> cover = gpufair.Cover.from_pairs([0, 1, 1, 2], ["a", "a", "b", "b"], n_nodes=4)
    >>> cover.sets(), cover.counts.tolist()
    ([{0, 1}, {1, 2}], [1, 2, 1, 0])
    """

    n_nodes: int
    nodes: Labels = field(repr=False)
    communities: Labels = field(repr=False)
    n_communities: int
    names: NDArray[Any] | None = field(default=None, repr=False)
    order: NodeOrder | None = field(default=None, repr=False)

    @classmethod
    def from_pairs(
        cls, nodes: ArrayLike, communities: ArrayLike, n_nodes: int, names: ArrayLike | None = None
    ) -> "Cover":
        """Build a cover from a node number and a community for each membership. Repeats count once.

        Communities are numbers or text. If `names` is given, they are positions in that array.
        """
        members = np.asarray(nodes)
        numbers, used = number_labels(communities, names, "communities")
        are_nodes = not members.size or (members.dtype.kind in "iu" and 0 <= members.min() <= members.max() < n_nodes)
        if members.ndim != 1 or members.shape != numbers.shape or not are_nodes:
            raise InputError(f"Each membership needs a community and a node number from 0 to {n_nodes - 1}.")
        keys = np.sort(members.astype(np.int64) << 32 | numbers)
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return cls(
            n_nodes, (keys >> 32).astype(np.int32), keys.astype(np.int32), int(numbers.max(initial=-1)) + 1, used
        )

    @classmethod
    def of(cls, communities: Any) -> "Cover":
        """Return a cover as it is, and a partition's labels as a cover."""
        return communities if isinstance(communities, Cover) else cls.from_labels(np.asarray(communities))

    @classmethod
    def from_labels(cls, labels: NDArray[Any]) -> "Cover":
        """Build a cover from a partition's labels. A node with the label −1 is in no community."""
        is_member = labels != UNASSIGNED
        numbers, names = number_labels(labels[is_member], None, "communities")
        nodes = np.arange(len(labels), dtype=np.int32)[is_member]
        cover = cls(len(labels), nodes, numbers, int(numbers.max(initial=-1)) + 1, names)
        vars(cover).update(counts=is_member.astype(np.int64), overlaps=False)
        return cover

    @property
    def node_ids(self) -> NDArray[Any] | None:
        """The id of each node, if gpufair made the cover."""
        return None if self.order is None else self.order.ids

    @cached_property
    def counts(self) -> Counts:
        """Each node's number of communities."""
        return np.bincount(self.nodes, minlength=self.n_nodes)

    @cached_property
    def overlaps(self) -> bool:
        """Whether some node is in several communities."""
        return bool(self.counts.max(initial=0) > 1)

    @cached_property
    def first(self) -> Labels:
        """Each node's lowest-numbered community, or −1."""
        is_first = np.diff(self.nodes, prepend=-1) > 0
        first = np.full(self.n_nodes, UNASSIGNED, np.int32)
        first[self.nodes[is_first]] = self.communities[is_first]
        return first

    def sets(self, ids: ArrayLike | None = None) -> list[set[Any]]:
        """Return each community's members, as node numbers or as these `ids`, such as `graph.node_ids`."""
        members = self.nodes[np.argsort(self.communities, kind="stable")]
        members = members if ids is None else np.asarray(ids)[members]
        return [set(own.tolist()) for own in np.split(members, np.bincount(self.communities).cumsum())[:-1]]

    def matrix(self) -> Any:
        """Return a new SciPy `csr_array` of nodes × communities, with a 1 for each membership."""
        from scipy.sparse import csr_array

        entries = np.ones(len(self.nodes), np.int32), self.communities.copy(), np.append(0, self.counts.cumsum())
        return csr_array(entries, shape=(self.n_nodes, self.n_communities))

    def take(self, nodes: NDArray[Any]) -> "Cover":
        """Return the cover of some distinct nodes, numbered in the order given. `nodes` may be a mask."""
        kept = np.arange(self.n_nodes)[nodes]
        place = np.full(self.n_nodes, -1)
        place[kept] = np.arange(len(kept))
        is_kept = place[self.nodes] >= 0
        return Cover.from_pairs(place[self.nodes[is_kept]], self.communities[is_kept], len(kept), self.names)

    def filled(self) -> "Cover":
        """Return the cover with a community of its own for each node that is in none."""
        if len(alone := np.flatnonzero(self.counts == 0)) == 0:
            return self
        own = self.n_communities + np.arange(len(alone))
        return Cover.from_pairs(np.append(self.nodes, alone), np.append(self.communities, own), self.n_nodes)

    def joins(self, pairs: NDArray[Any]) -> NDArray[np.bool_]:
        """Mark the (m, 2) pairs of nodes that share a community."""
        matrix = self.matrix().astype(bool)
        return np.asarray(np.diff(matrix[pairs[:, 0]].multiply(matrix[pairs[:, 1]]).tocsr().indptr) > 0)

    def describe(self, nodes: Iterable[int]) -> NDArray[Any]:
        """Return a text for each of these nodes that lists the names of its communities."""
        names = (self.communities if self.names is None else self.names[self.communities]).astype(str).tolist()
        starts = np.append(0, self.counts.cumsum()).tolist()
        return np.array(["; ".join(names[starts[node] : starts[node + 1]]) for node in nodes], object)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        raise InputError("Overlapping communities have no one label for each node. Use the cover's sets() or matrix().")
