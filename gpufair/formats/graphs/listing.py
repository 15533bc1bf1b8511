"""A graph as its source lists it, before any option or policy. Every format is read into this."""

import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core import MAX_COUNT, InputError
from gpufair.core.arrays import distinct
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.cells import TEXT, Cells, Rows, as_cells, nth_cells, split_heads
from gpufair.formats.tables.files import File, check_memory
from gpufair.formats.tables.names import as_names, encode, locate, plain_integers, show
from gpufair.formats.tables.table import Table

MAX_UNLISTED_NODES = 10_000_000
_MOST_REMARKS = 3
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
    ones_are_weights
        False where a 1 only says that there is an edge, as in a matrix, so that two directions do not add up to 2.
    may_omit_ones
        Whether the source's form lets a row leave out a weight of 1.
    memberships
        Matrices with a row for each node, of which one may be a true cover.
    unread
        The names of the source's columns, arrays or sections that are neither edges nor attributes.
    heeded
        The options that affected the reading, by their names or, for `format`, by its value.
    is_shortened
        Whether only the first rows were listed, to try out some advice.
    """

    form: str
    ends: NDArray[Any]
    namings: Mapping[str, Any]
    attributes: Mapping[str, Iterable[Any]]
    values: Table
    is_arc: bool | NDArray[np.bool_] | None = None
    taken: Sequence[int] = ()
    weight_column: int | None = None
    has_node_list: bool = True
    notes: tuple[str, ...] = ()
    ones_are_weights: bool = True
    may_omit_ones: bool = False
    memberships: Mapping[str, Any] = field(default_factory=dict)
    unread: tuple[str, ...] = ()
    heeded: tuple[str, ...] = ()
    is_shortened: bool = False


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
    read: Callable[[File, ReadOptions], Listing]


def edge_values(name: str, columns: Mapping[str, Any]) -> Table:
    return Table(name, list(columns), list(columns.values()), lambda row: f"{name}, edge {row + 1}")


def list_names(form: str, sources: Cells, targets: Cells, *further_nodes: Cells, **facts: Any) -> Listing:
    """List edges that are given by the names of their ends."""
    name_columns = [sources, targets, *further_nodes]
    numbers = [values for values in map(plain_integers, name_columns) if values is not None]
    if len(numbers) == len(name_columns):
        ids, positions = distinct(np.concatenate(numbers))
        ids = ids.astype(np.int64)
    else:
        if len({cells.type for cells in name_columns}) > 1:
            name_columns = [pa.array(as_names(cells)).cast(TEXT) for cells in name_columns]
        ids, positions = encode(pa.chunked_array(name_columns))
    ends = positions[: 2 * len(sources)].reshape(2, -1).T
    values = facts.pop("values", edge_values("The graph", {}))
    return Listing(form, ends, {"id": ids}, {}, values, has_node_list=False, **facts)


def with_kind(kind: str, ids: Cells) -> Cells:
    """Put a kind of node before each id, as in "woman 1", so that two kinds may use the same ids."""
    names = as_cells(as_names(ids)).cast(TEXT)
    return pc.binary_join_element_wise(pa.scalar(kind, TEXT), names, pa.scalar(" ", TEXT))


def list_columns(name: str, form: str, nodes: dict[str, Any], edges: dict[str, Any], is_arc: Any) -> Listing:
    """List the columns of nodes that have an `id`, and of edges that have a `source` and a `target`."""
    ids = nodes.get("id", [])
    ends = []
    for end in (edges.pop("source"), edges.pop("target")):
        ends.append(locate(end, ids))
        if (ends[-1] < 0).any():
            stranger = as_cells(end)[int(np.argmin(ends[-1]))].as_py()
            fault = "with only one end" if stranger is None else f"to {show(stranger)}, which is not among its nodes"
            raise InputError(f"{name} has an edge {fault}.")
    namings = {"id": ids} | other_names(nodes)
    return Listing(form, np.stack(ends, 1), namings, nodes, edge_values(name, edges), is_arc)


def with_ones_filled_in(listing: Listing) -> Listing:
    """Give the weight 1 to the edges that state none, as Pajek, UCINET and GEXF define it."""
    values = listing.values
    if "weight" not in (header := values.header or []):
        return listing
    weights = values.column(header.index("weight"))
    filled = weights.cast(TEXT).fill_null("1")
    columns = [filled if title == "weight" else column for title, column in zip(header, values.columns, strict=True)]
    return replace(listing, values=replace(values, columns=columns), ones_are_weights=weights.null_count < len(weights))


def edge_columns(rows: Rows, *, are_neighbours: bool) -> dict[str, Cells]:
    """Return the edges of rows that have a node and its neighbours, or else two ends and perhaps a weight."""
    if are_neighbours:
        sources, targets = split_heads(rows)
        return {"source": sources, "target": targets, "weight": pa.nulls(len(sources), TEXT)}
    return {"source": nth_cells(rows, 0), "target": nth_cells(rows, 1), "weight": nth_cells(rows, 2)}


def list_igraph(name: str, form: str, graph: Any) -> Listing:
    """List an igraph graph, whose nodes are known by their `index` and then by any other names."""
    attributes, values = ({key: items[key] for key in items.attributes()} for items in (graph.vs, graph.es))
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.intp).reshape(-1, 2)
    namings = {"index": range(graph.vcount())} | other_names(attributes)
    return Listing(form, ends, namings, attributes, edge_values(name, values), graph.is_directed())


def read_with_igraph(name: str, form: str, text: str) -> Listing:
    """Parse GML or GraphML. igraph refuses either if it is cut short, and reads only real files."""
    import igraph

    with TemporaryDirectory() as folder, warnings.catch_warnings(record=True, action="always") as caught:
        path = Path(folder, "graph")
        path.write_text(text, "utf-8")
        graph = igraph.Graph.Read(str(path), form.lower())
    # Each warning ends with a place in igraph's source.
    remarks = dict.fromkeys(re.sub(r"\s*(Location:|at src/).*", "", str(warning.message)) for warning in caught)
    notes = tuple(f"igraph, which parsed {name}, remarks: {remark}" for remark in list(remarks)[:_MOST_REMARKS])
    listing = list_igraph(name, form, graph)
    # igraph gives every node or edge each declared attribute, so one that none of them has is all NaN or all "".
    values = listing.values
    columns = {key: own for key, own in zip(values.header or (), values.columns, strict=True) if _is_set(own)}
    attributes = {key: own for key, own in listing.attributes.items() if _is_set(own)}
    return replace(listing, attributes=attributes, values=edge_values(name, columns), notes=notes)


def _is_set(values: Any) -> bool:
    return len(values) == 0 or any(value == value and value != "" for value in values)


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
