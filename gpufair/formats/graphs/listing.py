"""A graph as its source lists it, before any option or policy. Every format is read into this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpufair.core import MAX_COUNT, InputError
from gpufair.core.arrays import distinct
from gpufair.formats.tables.files import File, check_memory
from gpufair.formats.tables.names import TEXT, Cells, as_cells, as_names, encode, plain_integers, show
from gpufair.formats.tables.table import Table

MAX_UNLISTED_NODES = 10_000_000


@dataclass(frozen=True)
class Listing:
    """Nodes and edges in the source's order, with all that it says of them.

    Attributes
    ----------
    form
        What it was read as, such as "an edge list".
    ends
        [edge, 2] positions in the node list.
    namings, attributes
        Each way of naming the nodes, of which the first must be sound, and each node attribute.
    values
        The edges' columns. Those in `taken` are no attributes, and `weight_column` holds weights without that name.
    is_arc
        Whether the edges, or each of them, have a direction. None if the source does not say.
    has_node_list
        False if the nodes are merely the names on the edges, sorted.
    """

    form: str
    ends: NDArray[Any]
    namings: Mapping[str, Iterable[Any]]
    attributes: Mapping[str, Iterable[Any]] = field(default_factory=dict)
    values: Table | None = None
    is_arc: bool | NDArray[np.bool_] | None = None
    taken: Sequence[int] = ()
    weight_column: int | None = None
    has_node_list: bool = True
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Format:
    """A graph file format with a syntax of its own.

    Attributes
    ----------
    signature
        A pattern that the start of such a file matches, whatever the file is called.
    suffixes
        Endings of file names that claim the format when no signature matches.
    """

    name: str
    signature: str | None
    suffixes: tuple[str, ...]
    read: Callable[[File], Listing]


def edge_values(name: str, columns: Mapping[str, Any]) -> Table:
    return Table(name, list(columns), list(columns.values()), lambda row: f"{name}, edge {row + 1}")


def list_names(form: str, sources: Cells, targets: Cells, *further_nodes: Cells, **facts: Any) -> Listing:
    """List edges that are given by the names of their ends."""
    parts = [sources, targets, *further_nodes]
    numbers = [values for values in map(plain_integers, parts) if values is not None]
    if len(numbers) == len(parts):
        ids, positions = distinct(np.concatenate(numbers))
        ids = ids.astype(np.int64)
    else:
        parts = (
            parts
            if len({part.type for part in parts}) == 1
            else [pa.array(as_names(part)).cast(TEXT) for part in parts]
        )
        ids, positions = encode(pa.chunked_array(parts))
    return Listing(form, positions[: 2 * len(sources)].reshape(2, -1).T, {"id": ids}, has_node_list=False, **facts)


def list_columns(
    name: str, form: str, nodes: dict[str, list[Any]], edges: dict[str, list[Any]], is_arc: Any
) -> Listing:
    """List the columns of nodes that have an `id`, and of edges that have a `source` and a `target`."""
    ids, values = nodes.get("id", []), {key: column for key, column in edges.items() if key not in ("source", "target")}
    positions, absent = (
        {node: position for position, node in enumerate(ids)},
        [None] * max(map(len, edges.values()), default=0),
    )
    try:
        ends = [list(map(positions.__getitem__, edges.get(end, absent))) for end in ("source", "target")]
    except KeyError as error:
        raise InputError(f"{name} has an edge to {show(error.args[0])}, which is not among its nodes.") from None
    return Listing(
        form, np.array(ends, np.intp).T, {"id": ids} | other_names(nodes), nodes, edge_values(name, values), is_arc
    )


def edge_columns(rows: Sequence[Sequence[str]]) -> dict[str, list[Any]]:
    """Return the columns of rows that have two ends, and then a weight unless it is 1."""
    sources, targets = [row[0] for row in rows], [row[1] if len(row) > 1 else None for row in rows]
    return {"source": sources, "target": targets, "weight": [row[2] if len(row) > 2 else "1" for row in rows]}


def neighbour_pairs(rows: Iterable[Sequence[str]]) -> list[list[str]]:
    """Return the edges of rows that have a node and its neighbours."""
    return [[row[0], other] for row in rows for other in row[1:]]


def list_matrix(name: str, form: str, matrix: Any, ids: Iterable[Any] | None = None) -> Listing:
    """List a dense or sparse adjacency matrix, in which a zero is no edge. A symmetric one gives each edge once."""
    from scipy import sparse

    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} has shape {matrix.shape}, but an adjacency matrix is a square of real numbers.")
    check_declared(name, matrix.shape[0], 0, 100 * matrix.size)
    rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    if np.isnan(rows.data).any():
        raise InputError(f"{name} has missing entries. Write 0 where there is no edge.")
    # Rounding leaves a computed matrix not quite symmetric.
    is_directed, entries = bool((abs(rows - rows.T) > 1e-12 * abs(rows)).nnz), rows.tocoo()
    kept = (entries.data != 0) & (is_directed | (entries.row <= entries.col))
    ends = np.stack([entries.row[kept], entries.col[kept]], axis=1)
    values = Table(
        name, ["weight"], [entries.data[kept]], lambda at: "{}, row {}, column {}".format(name, *ends[at] + 1)
    )
    return Listing(form, ends, {"id": np.arange(rows.shape[0]) if ids is None else ids}, {}, values, is_directed)


def other_names(attributes: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """Return the attributes by which a label file may also know the nodes."""
    return {key: values for key, values in attributes.items() if key.lower() in ("name", "label") and can_name(values)}


def can_name(names: Iterable[Any]) -> bool:
    """Tell whether every node has one of these, and no two the same."""
    cells = as_cells(names)
    return cells.null_count == 0 and len(encode(cells)[0]) == len(cells)


def check_declared(name: str, n_nodes: int, n_edges: int, n_bytes: int) -> None:
    """Refuse the counts in a file's first lines before anything of that size is built."""
    if max(n_nodes, n_edges) > MAX_COUNT:
        raise InputError(f"{name} declares {max(n_nodes, n_edges):,} nodes or edges; the limit is {MAX_COUNT:,}.")
    if n_nodes > MAX_UNLISTED_NODES + n_bytes or n_edges > n_bytes:
        edges = f" and {n_edges:,} edges" if n_edges else ""
        raise InputError(
            f"{name} declares {n_nodes:,} nodes{edges} in {n_bytes:,} bytes. It is cut short, or the count is wrong."
        )
    check_memory(name, 100 * n_nodes)
