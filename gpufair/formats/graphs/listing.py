"""A graph as its source lists it, before any option or policy. Every format is read into this."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpufair.core import MAX_COUNT, InputError
from gpufair.core.arrays import distinct
from gpufair.formats.tables.cells import TEXT, Cells, Rows, as_cells, nth_cells, split_heads
from gpufair.formats.tables.files import File, check_memory
from gpufair.formats.tables.names import as_names, encode, locate, plain_integers, show
from gpufair.formats.tables.table import Table

MAX_UNLISTED_NODES = 10_000_000
# The naming of the nodes of a matrix that gives them no names.
BY_ROW = "row"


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
    attributes: Mapping[str, Iterable[Any]]
    values: Table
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
        if len({part.type for part in parts}) > 1:
            parts = [pa.array(as_names(part)).cast(TEXT) for part in parts]
        ids, positions = encode(pa.chunked_array(parts))
    ends, values = positions[: 2 * len(sources)].reshape(2, -1).T, facts.pop("values", edge_values("The graph", {}))
    return Listing(form, ends, {"id": ids}, {}, values, has_node_list=False, **facts)


def list_columns(name: str, form: str, nodes: dict[str, Any], edges: dict[str, Any], is_arc: Any) -> Listing:
    """List the columns of nodes that have an `id`, and of edges that have a `source` and a `target`."""
    ids, ends = nodes.get("id", []), []
    for end in (edges.pop("source"), edges.pop("target")):
        ends.append(locate(end, ids))
        if (ends[-1] < 0).any():
            stranger = as_cells(end)[int(np.argmin(ends[-1]))].as_py()
            fault = "with only one end" if stranger is None else f"to {show(stranger)}, which is not among its nodes"
            raise InputError(f"{name} has an edge {fault}.")
    return Listing(form, np.stack(ends, 1), {"id": ids} | other_names(nodes), nodes, edge_values(name, edges), is_arc)


def edge_columns(rows: Rows, *, are_neighbours: bool) -> dict[str, Cells]:
    """Return the edges of rows that have a node and its neighbours, or else two ends and a weight unless it is 1."""
    if are_neighbours:
        sources, targets = split_heads(rows)
        return {"source": sources, "target": targets, "weight": pa.nulls(len(sources), TEXT).fill_null("1")}
    return {"source": nth_cells(rows, 0), "target": nth_cells(rows, 1), "weight": nth_cells(rows, 2).fill_null("1")}


def list_igraph(name: str, form: str, graph: Any) -> Listing:
    """List an igraph graph, whose nodes are known by their `index` and then by any other names."""
    attributes, values = ({key: items[key] for key in items.attributes()} for items in (graph.vs, graph.es))
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.intp).reshape(-1, 2)
    namings = {"index": range(graph.vcount())} | other_names(attributes)
    return Listing(form, ends, namings, attributes, edge_values(name, values), graph.is_directed())


def read_with_igraph(name: str, form: str, text: str) -> Listing:
    """Parse GML or GraphML. igraph refuses either if it is cut short, and reads only real files."""
    import igraph

    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        (path := Path(folder, "graph")).write_text(text, "utf-8")
        return list_igraph(name, form, igraph.Graph.Read(str(path), form.lower()))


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
    namings = {BY_ROW: np.arange(rows.shape[0])} if ids is None else {"id": ids}
    return Listing(form, ends, namings, {}, values, is_directed)


def other_names(attributes: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """Return the attributes by which a label file may also know the nodes: each node has one, and no two the same."""
    usual = {key: names for key, names in attributes.items() if key.lower() in ("name", "label")}
    return {key: names for key, names in usual.items() if len(encode(as_cells(names))[0]) == len(names)}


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
