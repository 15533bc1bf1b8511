"""Labels that gpufair itself returned, for a graph that need not have just the same nodes."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from gpufair.core import UNASSIGNED, Cover, LabelBatch, NodeLabels, NodeOrder
from gpufair.formats.labels.covers import from_cover
from gpufair.formats.labels.labelling import Labelling, LabelRequest
from gpufair.formats.labels.parsed import keeps_own_gaps
from gpufair.formats.tables.cells import as_cells
from gpufair.formats.tables.names import as_names


def from_own_labels(name: str, source: NodeLabels | Cover | LabelBatch, request: LabelRequest) -> list[Labelling]:
    """Return a labelling for each row, by node id where the rows know their nodes."""
    if isinstance(source, Cover) or (isinstance(source, NodeLabels) and source.ndim == 1):
        return [_from_row(name, source, request)]
    rows = [_from_row(f"{name} {index}", row, request) for index, row in enumerate(source)]
    return [replace(row, columns={str(index): row.columns[""]}) for index, row in enumerate(rows)]


def _from_row(name: str, row: NodeLabels | Cover, request: LabelRequest) -> Labelling:
    labelling = from_cover(name, row) if isinstance(row, Cover) else Labelling(name, None, {"": _cells_of(row)})
    labelling = replace(labelling, has_own_gaps=keeps_own_gaps(row))
    if row.order is None:
        return labelling
    if (stands_for := row.order.stands_for) is not None:
        labelling = replace(
            labelling, stands_for=stands_for.repeat(1 if labelling.repeats is None else labelling.repeats)
        )
    return _by_id(labelling, row.order, request)


def _cells_of(labels: NodeLabels) -> pa.Array:
    """Return a partition's labels, or the names that they stand for, with nulls for the nodes that it leaves out."""
    numbers = np.asarray(labels)
    is_blank = (numbers == UNASSIGNED) & labels.has_gaps
    cells = pa.array(numbers, mask=is_blank)
    if labels.names is not None and np.isin(numbers[~is_blank], np.arange(len(labels.names))).all():
        return as_cells(labels.names).take(cells)
    return as_cells(cells)


def _by_id(labelling: Labelling, order: NodeOrder, request: LabelRequest) -> Labelling:
    names = as_cells(order.names_in(request.graph))
    is_node = request.are_nodes(names)
    if not is_node.all() and len(names) in (request.n_nodes, request.n_nodes + request.n_dropped):
        # The graph has as many nodes under other names, so the labels are in its order like any array's.
        return labelling
    # A list of edges cannot hold a node that has no edge, and only a truth may add one.
    is_kept = is_node | (order.arranged(order.graph.degrees) > 0) | (request.role == "truth")
    n_rows = np.ones(len(names), int) if labelling.repeats is None else labelling.repeats
    ids = as_names(names).repeat(n_rows * is_kept)
    columns = {title: cells.filter(is_kept.repeat(n_rows)) for title, cells in labelling.columns.items()}
    stands_for = None if labelling.stands_for is None else labelling.stands_for[is_kept.repeat(n_rows)]
    return replace(labelling, ids=ids, columns=columns, repeats=None, stands_for=stands_for)
