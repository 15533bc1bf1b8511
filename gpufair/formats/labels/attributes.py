"""Node attributes: reading labels from one, and keeping from methods those that give the truth away."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Graph, InputError, Labels
from gpufair.formats.graphs.origin import Origin
from gpufair.formats.labels.covers import from_matrix
from gpufair.formats.labels.labelling import Labelling
from gpufair.formats.labels.reading import labels_by_id
from gpufair.formats.tables.names import show


def from_attribute(graph: Graph, origin: Origin, column: str) -> Labelling:
    """Read the node attribute of this name, in any letter case."""
    known = [*graph.node_values, *origin.memberships]
    keys = [column] if column in known else [key for key in known if key.casefold() == column.casefold()]
    if len(keys) != 1:
        others = f"It has: {', '.join(known)}." if known else "Give a label file with --truth."
        raise InputError(f"{origin.name} has no node attribute {show(column)}. {others}")
    (key,) = keys
    name = f"Attribute {show(key)} of {origin.name}"
    if key in origin.memberships:
        cover = from_matrix(name, origin.memberships[key])
        return replace(cover, columns={key: cover.columns[""]})
    naming = next(iter(graph.source_nodes.namings), None) if graph.source_nodes else None
    return replace(labels_by_id(name, graph.node_ids.tolist(), graph.node_values[key].tolist(), key), naming=naming)


def without_truths(values: Mapping[str, NDArray[Any]], truths: Sequence[Labels]) -> dict[str, NDArray[Any]]:
    """Return the attributes that are no copy of a truth, in which −1 is no label."""
    return {
        name: own
        for name, own in values.items()
        if not any(_gives_away(own[truth >= 0], truth[truth >= 0]) for truth in truths)
    }


def _gives_away(values: NDArray[Any], truth: Labels) -> bool:
    """Tell whether each true community has a single value, which no other community has."""
    own = np.empty(truth.max(initial=0) + 1, object)
    own[truth] = values
    try:
        is_alike = all(one is other or one == other for one, other in zip(own[truth], values, strict=True))
    except ValueError:  # The values are arrays.
        return False
    return is_alike and len(set(map(repr, own[np.unique(truth)]))) == len(np.unique(truth))
