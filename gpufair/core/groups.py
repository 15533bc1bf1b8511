"""Protected attributes as groups of nodes, and which groups are known and large enough to compare.

The crossing of several attributes has a group for each combination of their values.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core.arrays import Counts, Labels, distinct, number_labels
from gpufair.core.graph import Graph

NO_VALUE = "(none)"
LEAST_SIZE = 5
_UNKNOWN = {"", "?", "-", "–", ".", NO_VALUE, "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "none", "null", "unk"}
_UNKNOWN |= {"unknown", "missing", "unspecified", "undisclosed", "prefer not to say"}
_UNKNOWN |= {f"not {what}" for what in ("available", "given", "known", "specified", "stated")}


def is_known_group(name: object) -> bool:
    return str(name).strip().casefold() not in _UNKNOWN


@dataclass(frozen=True, eq=False)
class Grouping:
    """One protected attribute. Values such as "unknown" have groups too, so that they can be listed."""

    attribute: str
    of_node: Labels
    names: NDArray[Any]

    @classmethod
    def of(cls, attribute: str, of_node: Labels, names: NDArray[Any] | None) -> "Grouping":
        names = np.arange(of_node.max() + 1) if names is None else names
        return cls(attribute, of_node, np.where(names == "", NO_VALUE, names) if names.dtype.kind in "OUT" else names)

    @cached_property
    def sizes(self) -> Counts:
        return np.bincount(self.of_node, minlength=len(self.names))

    @cached_property
    def is_known(self) -> NDArray[np.bool_]:
        return np.array([is_known_group(name) for name in self.names.tolist()])

    def compared(self, among: NDArray[np.bool_] | None = None) -> NDArray[np.bool_]:
        """Mark the groups that count towards a gap: the known ones with at least `LEAST_SIZE` of the nodes `among`.

        If fewer than two groups are that large, every known group with a node there counts.
        """
        sizes = self.sizes if among is None else np.bincount(self.of_node[among], minlength=len(self.names))
        is_large = self.is_known & (sizes >= LEAST_SIZE)
        return is_large if is_large.sum() > 1 else self.is_known & (sizes > 0)

    def numbered(self, kept: NDArray[np.bool_]) -> Labels:
        """Return each node's group, with the `kept` groups renumbered from 0. A node of any other group has −1."""
        return np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)[self.of_node]


def single_groupings_of(graph: Graph) -> Iterator[Grouping]:
    """Yield the groups of each protected attribute, in the order given."""
    if graph.groups is None:
        return
    yield Grouping.of(next(iter(graph.groupings), "group"), graph.groups, graph.group_ids)
    for attribute, values in list(graph.groupings.items())[1:]:
        yield Grouping.of(attribute, *number_labels(values, None, "groups"))


def groupings_of(graph: Graph) -> Iterator[Grouping]:
    """Yield each attribute in the order given and then, if there are several, their crossing."""
    found = []
    for grouping in single_groupings_of(graph):
        found.append(grouping)
        yield grouping
    if len(found) > 1:
        yield _crossing(found)


def _crossing(groupings: list[Grouping]) -> Grouping:
    is_known = np.logical_and.reduce([one.is_known[one.of_node] for one in groupings])
    codes = (~is_known).astype(np.int32)
    for one in groupings:
        codes = distinct(codes.astype(np.int64) * len(one.names) + one.of_node * is_known)[1]
    firsts = np.unique(codes, return_index=True)[1]
    names = [
        " × ".join(str(one.names[one.of_node[node]]) for one in groupings) if is_known[node] else NO_VALUE
        for node in firsts
    ]
    return Grouping(" × ".join(one.attribute for one in groupings), codes, np.array(names, object))
