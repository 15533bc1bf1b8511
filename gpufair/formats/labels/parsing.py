"""The one way in for labels: whatever a user passes, or a user's method returns, becomes a `LabelBatch` here.

Plain integer arrays and gpufair's own labels are taken as they are. Anything else goes to the readers, which need
PyArrow and so are imported only then.
"""

from array import array
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, cast

import numpy as np

from gpufair.core import (
    UNASSIGNED,
    Cover,
    Dataset,
    DeviceArray,
    Graph,
    Hierarchy,
    InputError,
    LabelBatch,
    Levels,
    NodeLabels,
    NodeOrder,
)
from gpufair.core.arrays import is_gpu_array, to_host
from gpufair.formats.labels.parsed import ParsedLabels, keeps_own_gaps, overlap_note


def parse_labels(
    source: Any, data: Dataset, *, as_listed: bool, arrays: Any = np, name: str | None = None, **reading: Any
) -> ParsedLabels:
    """Read one partition or cover, or several, in any form.

    Parameters
    ----------
    as_listed
        Whether labels that carry no ids follow the order in which the graph's source listed its nodes, as opposed to
        the graph's own order.
    arrays
        CuPy leaves labels that are on a GPU there.
    name, **reading
        What messages call the source, and fields of `LabelRequest`.
    """
    if _holds_hierarchies(source):
        return _parse_each(source, partial(parse_labels, data=data, as_listed=as_listed, **reading), name)
    has_options = any(
        reading.get(option) not in (None, (), "auto") for option in ("columns", "format", "header", "sheet")
    )
    if not has_options and (parsed := _parse_arrays(source, data.graph, as_listed, arrays)):
        return parsed

    from gpufair.formats.labels.predictions import read_predictions

    return read_predictions(source, data, as_listed=as_listed, name=name, **reading)


def _holds_hierarchies(source: Any) -> bool:
    if isinstance(source, LabelBatch):
        return bool(source.upper_levels)
    items = source.values() if isinstance(source, Mapping) else source if isinstance(source, list | tuple) else [source]
    # A label for each node comes as a long list or dict too, which its first entry tells.
    is_collection = not np.isscalar(next(iter(items), 0))
    return is_collection and any(isinstance(item, Levels | LabelBatch) and _is_tree(item) for item in items)


def _is_tree(item: Levels | LabelBatch) -> bool:
    return isinstance(item, Levels) or bool(item.upper_levels)


def _parse_each(source: Any, parse: Callable[..., ParsedLabels], name: str | None) -> ParsedLabels:
    """Read a hierarchy, or several predictions of which some are hierarchies."""
    if isinstance(source, Levels):
        return _as_hierarchy([parse(level, name=name) for level in source], source, name or "The prediction")
    items = source if isinstance(source, Mapping) else dict(enumerate(source))
    by_name = {str(key): parse(item, name=f"{name or 'The prediction'} {key!r}") for key, item in items.items()}
    return ParsedLabels.join(by_name)


def _as_hierarchy(levels: Sequence[ParsedLabels], source: Levels, name: str) -> ParsedLabels:
    if any(len(level.batch) > 1 or not level.batch.is_plain for level in levels):
        raise InputError(f"{name}: each level of a hierarchy must be one partition.")
    labels = LabelBatch.join([level.batch for level in levels]).labels
    tree = Hierarchy.of_labels(labels, source.names, name)
    # Only the first level must place every node.
    return replace(levels[0], batch=LabelBatch.of(tree), names=["0"], notes=[n for one in levels for n in one.notes])


def nodes_of_runs(runs: Any) -> NodeOrder:
    """Return the nodes that several runs are about, where no graph is given: those of the first run, in its order."""
    if isinstance(runs, Mapping):
        runs = list(runs.values())
    if isinstance(runs, Cover | Levels | str) or not hasattr(runs, "__len__") or hasattr(runs, "iloc") or len(runs) < 2:
        raise InputError("Give two runs or more, each with a label for every node.")
    first = runs[0]
    first = first[0] if isinstance(first, Levels) else first
    if order := getattr(first, "order", None):
        return cast(NodeOrder, order)
    if isinstance(first, Mapping) or hasattr(first, "iloc"):
        return _order_of_ids(list(dict.fromkeys(first.keys())))
    if isinstance(first, list | tuple) and first and isinstance(first[0], Set | list | tuple):
        return NodeOrder(_order_of_ids(list(dict.fromkeys(chain.from_iterable(first)))).graph)
    if not (isinstance(first, Cover) or (hasattr(first, "__len__") and getattr(first, "ndim", 1) == 1 and len(first))):
        raise InputError("Give two runs or more, each with a label for every node.")
    return NodeOrder(Graph.from_edges([], first.n_nodes if isinstance(first, Cover) else len(first)))


def _order_of_ids(listed: list[Any]) -> NodeOrder:
    from gpufair.formats.tables.cells import as_cells
    from gpufair.formats.tables.names import encode

    ids, nodes = encode(as_cells(listed))
    return NodeOrder(replace(Graph.from_edges([], len(ids)), ids=ids), nodes)


def integer_labels(labels: Any) -> DeviceArray | None:
    """Return a list of whole numbers, or a plain NumPy or GPU array of them, as an array. Otherwise return None."""
    if isinstance(labels, list | tuple) and labels and isinstance(labels[0], int | np.integer):
        with suppress(TypeError, OverflowError):
            return np.frombuffer(array("q", labels), np.int64)
    if isinstance(labels, range):
        return np.array(labels)
    # Masked arrays and cuDF's Series hold more than their numbers.
    is_on_gpu = is_gpu_array(labels) and not hasattr(labels, "index")
    is_array = type(labels) in (np.ndarray, np.memmap, NodeLabels) or is_on_gpu
    return labels if is_array and labels.dtype.kind in "iub" else None


def _parse_arrays(source: Any, graph: Graph, as_listed: bool, arrays: Any) -> ParsedLabels | None:
    """Take integer arrays, covers and batches that have an entry for each node. Leave anything else to the readers."""
    items = [source]
    if isinstance(source, list | tuple) and source and not isinstance(source[0], int | np.integer):
        # One list inside a list could as well be one community of all the nodes.
        if len(source) == 1 and isinstance(source[0], list | tuple):
            return None
        items = list(source)
    batches = []
    has_own_gaps = []
    for item in items:
        if (batch := _in_graph_order(item, graph, as_listed, arrays)) is None:
            return None
        batches.append(batch)
        has_own_gaps += [keeps_own_gaps(item)] * len(batch)
    is_on_host = all(isinstance(batch.labels, np.ndarray) for batch in batches)
    joined = batches[0] if len(batches) == 1 else LabelBatch.join(batches, np if is_on_host else arrays)
    _name_sides(joined.labels, has_own_gaps)
    parsed = ParsedLabels(joined, list(map(str, range(len(joined)))), has_own_gaps)
    if not joined.covers:
        return parsed
    covers = {row: cover for row, cover in joined.covers.items() if cover.overlaps}
    notes = [overlap_note(parsed.source(row), cover) for row, cover in covers.items()]
    return replace(parsed, batch=replace(joined, covers=covers), notes=notes)


def _in_graph_order(item: Any, graph: Graph, as_listed: bool, arrays: Any) -> LabelBatch | None:
    """Return a copy of some labels in the graph's own order, or None if that takes the readers."""
    if not isinstance(item, Cover | LabelBatch):
        item = integer_labels(item)
        if item is None or item.ndim not in (1, 2) or item.size == 0:
            return None
    batch = LabelBatch.of(item)
    if batch.n_nodes != graph.n_nodes:
        return None
    if batch.order is not None:
        order = batch.order.within(graph)
    elif as_listed and graph.source_nodes and graph.source_nodes.is_partly_listed:
        order = None
    else:
        order = NodeOrder.as_listed(graph) if as_listed else NodeOrder(graph)
    if order is None:
        return None
    labels = to_host(batch.labels) if arrays is np else batch.labels
    if order.nodes is None and labels.dtype == np.int32:
        return LabelBatch(labels.copy(), batch.covers)
    narrowed = LabelBatch(labels, batch.covers).as_int32()
    return narrowed if order.nodes is None else narrowed.on_nodes(np.argsort(order.nodes), arrays)


def _name_sides(labels: DeviceArray, has_own_gaps: Sequence[bool]) -> None:
    """Rename −1 to 0 in the rows whose labels are just −1 and 1. Those are the two sides of a cut."""
    if int(labels.min()) > UNASSIGNED:
        return
    for row in np.flatnonzero(to_host(labels.max(axis=1)) == 1).tolist():
        if not has_own_gaps[row] and not ((labels[row] != 1) & (labels[row] != -1)).any():
            labels[row] = (labels[row] == 1).astype(np.int32)
