"""What a user's method returns, as a row of a `LabelBatch`."""

import os
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from gpufair.core import Cover, Dataset, Graph, Hierarchy, InputError, LabelBatch, Labels
from gpufair.formats.labels.parsing import parse_labels

_SOURCE = "The method's result"


def as_labels(returned: Any, graph: Graph) -> Labels | Cover | Hierarchy:
    """Return one partition, cover or hierarchy in any form that `evaluate` reads, in node order. −1 leaves a node out.

    Nodes may be named by their ids or by their numbers, as in `graph.edges`. Ids are tried first. A partition must name
    every node that has an edge, so both readings fit only when they name the same set of such nodes. A cover may leave
    nodes out, provided that this does not make the reading ambiguous.
    """
    is_text = isinstance(returned, str) and not os.path.isfile(returned)  # noqa: PTH113
    if returned is None or isinstance(returned, Real) or is_text:
        raise InputError(
            f"The method must return a label for each of the {graph.n_nodes} nodes, or their communities, but it "
            f"returned {'None' if returned is None else type(returned).__name__}."
        )
    # An iterator can be consumed only once, and the result may have to be read several times.
    returned = list(returned) if hasattr(returned, "__next__") else returned
    try:
        batch = _read(returned, graph)
    except InputError:
        if (other_reading := _read_otherwise(returned, graph)) is None:
            raise
        batch = other_reading
    found: Labels | Cover | Hierarchy = batch[0]
    return found


def _read_otherwise(returned: Any, graph: Graph) -> LabelBatch | None:
    """Read a result by node number, or else as a cover that leaves nodes out. Return None if neither is clear."""
    numbered = replace(graph, ids=None)
    if graph.ids is not None:
        with suppress(InputError):
            return _read(returned, numbered)
    readings = []
    for form in (graph, numbered):
        with suppress(InputError):
            readings.append(_read(returned, form, cover_may_miss=True))
    return readings[0] if readings and readings[0].cover(0).sets() == readings[-1].cover(0).sets() else None


def _read(returned: Any, graph: Graph, *, cover_may_miss: bool = False) -> LabelBatch:
    # A method never saw the graph's source file, so that file's order and names must not be used to read its result.
    plain = graph if graph.source_nodes is None else replace(graph, source_nodes=None)
    parsed = parse_labels(returned, Dataset(plain), as_listed=False, name=_SOURCE)
    if len(parsed.batch) > 1:
        raise InputError(f"The method must return one partition, but it returned {len(parsed.batch):,}.")
    may_miss = parsed.has_own_gaps[0] or (cover_may_miss and bool(parsed.batch.covers))
    if parsed.is_named is not None and not may_miss:
        missing = np.flatnonzero(~parsed.is_named[0] & (graph.degrees > 0))
        if len(missing):
            from gpufair.formats.tables.names import show_some

            named = show_some(graph.node_ids[missing])
            raise InputError(f"{_SOURCE} has no label for {named}. Give -1 to leave a node out.")
    return parsed.batch
