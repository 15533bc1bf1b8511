"""What is known of a graph's source beyond the graph itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Origin:
    """Where a graph came from. The defaults are those of a graph that the user already held.

    Attributes
    ----------
    form
        What it was read as, such as "an edge list".
    is_fresh
        Whether it has just been read. Labels without ids then follow the source's order, and a truth may rename nodes.
    lost_direction
        Whether the source says that it has a direction, and the graph has none.
    takes_heavier_direction
        Whether an edge that was given in both directions has the greater of the two weights, and not their sum.
    unread
        The names of the source's columns, arrays or sections that are no part of the graph.
    memberships
        The source's matrices with a row for each node, of which one may be a true cover.
    """

    name: str = "The graph"
    form: str = "a Graph"
    is_fresh: bool = False
    lost_direction: bool = False
    takes_heavier_direction: bool = False
    notes: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    memberships: Mapping[str, Any] = field(default_factory=dict)
