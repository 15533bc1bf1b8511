"""Counting the members of protected groups who are not in the graph, and whom no score therefore sees."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Graph
from gpufair.core.groups import NO_VALUE
from gpufair.core.wording import listing
from gpufair.formats.tables.names import show

_MOST_GROUPS_SHOWN = 7


def count_by_group(values: NDArray[Any]) -> dict[str, int]:
    """Count the nodes with each value of a protected attribute, by the name that tables give the group."""
    return {str(value) or NO_VALUE: count for value, count in Counter(values.tolist()).items()}


def absent_after_dropping(graph: Graph, is_dropped: NDArray[np.bool_]) -> dict[str, dict[str, int]]:
    """Return the graph's `absent_by_group` with some more of its nodes counted in."""
    return {
        attribute: dict(Counter(graph.absent_by_group.get(attribute, {})) + Counter(count_by_group(values[is_dropped])))
        for attribute, values in graph.protected_attributes.items()
    }


def absence_notes(graph: Graph) -> tuple[str, ...]:
    attributes = graph.protected_attributes
    return tuple(
        absence_note(key, absent, attributes[key]) for key, absent in graph.absent_by_group.items() if key in attributes
    )


def absence_note(attribute: str, absent: Mapping[str, int], present_values: NDArray[Any]) -> str:
    """Say how much of each group is missing, starting with the group that lost the greatest share."""
    totals = Counter(count_by_group(present_values)) + Counter(absent)
    shares = {group: count / totals[group] for group, count in absent.items()}
    phrases = [
        f"{absent[group]:,} of {totals[group]:,} in group {show(group)} ({shares[group]:.0%})"
        for group in sorted(shares, key=lambda group: (-shares[group], group))
    ]
    return (
        f"The graph lacks {sum(absent.values()):,} of the {totals.total():,} nodes listed under {show(attribute)}, "
        f"so no score counts them: {listing(phrases, _MOST_GROUPS_SHOWN)}."
    )
