"""Labels as a source gives them, and finding the ids and the partitions among a table's columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core import InputError
from gpufair.formats.tables.names import INTEGER, NOTHING, NUMBER, TEXT, Cells, Names, as_mask, as_names, matches, show
from gpufair.formats.tables.table import Table, is_unnamed, plain_word

_ID_NAMES = ("nodeid", "node", "nodes", "id", "vertex", "vertexid", "nodename", "index")
_OTHER_ID_NAMES = ("name", "label")
_TRUTH_NAMES = ("truth", "groundtruth", "truecommunity", "truelabel")


@dataclass(frozen=True)
class Labelling:
    """One or more partitions, not yet matched to a graph.

    Attributes
    ----------
    ids
        Each row's node, or None where rows follow the nodes' order.
    columns
        Each partition's labels by its name, which is "" where the source gives none.
    naming
        The way of naming nodes that the source is known to use.
    node_names
        The columns that give the nodes other names, to show them by.
    """

    name: str
    ids: Names | None
    columns: dict[str, Cells]
    is_file: bool = False
    naming: str | None = None
    notes: tuple[str, ...] = ()
    node_names: dict[str, Cells] = field(default_factory=dict)


@dataclass(frozen=True)
class LabelRequest:
    """What is wanted of a source of labels, and what is known of the graph that they are for.

    Attributes
    ----------
    role
        "truth", "predicted" or "groups".
    are_nodes
        Tells which of some names are nodes.
    n_nodes, n_connected, n_dropped
        The number of nodes, of those that have an edge, and of further ones that an option dropped.
    """

    role: str
    are_nodes: Callable[[Cells], NDArray[np.bool_]]
    n_nodes: int
    n_connected: int
    n_dropped: int = 0
    columns: Sequence[str | int] = ()
    format: str = "auto"
    header: bool | None = None
    sheet: str | None = None
    id_column: str | int | None = None
    comments: bool | None = None
    encoding: str | None = None

    def count_nodes(self, cells: Cells) -> int:
        """Count the different nodes that the cells name."""
        return int(self.are_nodes(pc.unique(cells).drop_null()).sum())


def names_ids(header: Sequence[str]) -> bool:
    return any(plain_word(name) in _ID_NAMES for name in header[:100])


def labelling_from_table(table: Table, request: LabelRequest) -> Labelling:
    id_index = None if request.format == "lines" else _find_ids(table, request)
    ids = None
    if id_index is not None:
        cells = table.column(id_index)
        if cells.null_count:
            raise InputError(f"{table.where(int(np.argmax(as_mask(cells.is_null()))))} has no node id.")
        ids = as_names(cells)
    chosen, notes = _choose_partitions(table, id_index, request)
    title = "" if id_index is None or table.header is None else table.header[id_index]
    if request.id_column is None and not is_unnamed(title) and not names_ids([title]):
        notes = (f"{table.name}: took column {show(title)} as the node ids.", *notes)
    columns: dict[str, Cells] = {}
    for index in chosen:
        title = table.title(index) if table.header or len(chosen) > 1 else ""
        columns[f"{title} (column {index + 1})" if title in columns else title] = table.column(index)
    others = {table.title(index): index for index in range(table.width) if index not in (id_index, *chosen[:1])}
    names = {
        title: table.column(index) for title, index in others.items() if title.lower() in ("name", "label", "title")
    }
    return Labelling(table.name, ids, columns, notes=notes, node_names=names)


def _find_ids(table: Table, request: LabelRequest) -> int | None:
    """Return the column of ids, or None if the rows are in node order."""
    if request.id_column is not None and (table.header or str(request.id_column).isdecimal()):
        return table.find(request.id_column, "--id-column")
    if len(table.columns) == 1 or table.header is None:
        return None if len(table.columns) == 1 else 0
    words = [plain_word(name) for name in table.header]
    asked = {table.find(column, f"--{request.role}-column") for column in request.columns}
    free = [index for index in range(len(table.columns)) if index not in asked]
    unnamed = [index for index in free if is_unnamed(table.header[index]) and (index == 0 or index >= table.width)]
    named = [index for index in free if index not in unnamed]

    @cache
    def n_nodes(index: int) -> int:
        return request.count_nodes(table.column(index))

    def is_key(index: int) -> bool:
        return _are_distinct(table.column(index)) and n_nodes(index) > table.n_rows / 2

    usual = [index for word in _ID_NAMES for index in named if words[index] == word]
    usual += [index for index in named if index >= table.width]
    if usual:
        others = [index for index in named if words[index] in _OTHER_ID_NAMES and len(named) + len(asked) > 2]
        best = max(usual + others, key=n_nodes)
        return best if n_nodes(best) else next(filter(is_key, named), best)
    keys = list(filter(is_key, named)) if len(named) + len(asked) > 1 else []
    if unnamed and request.role == "predicted":
        keys = [key for key in keys if not table.column(key).cast(TEXT).equals(table.column(unnamed[0]).cast(TEXT))]
    if keys:
        # Whole numbers, one for each node, are also what a partition into single nodes looks like.
        is_in_doubt = table.n_rows == request.n_nodes and matches(table.column(keys[0]), INTEGER).all()
        if is_in_doubt and keys[0] != min(set(range(table.width)) - set(unnamed)) and request.role == "predicted":
            raise _ids_or_partition(table, keys[0])
        return keys[0]
    if unnamed or not named:
        return next(iter(unnamed), None)
    is_in_node_order = table.n_rows == request.n_nodes and len(pc.unique(table.column(named[0]))) < 0.7 * table.n_rows
    return None if is_in_node_order and request.format == "auto" else named[0]


def _ids_or_partition(table: Table, index: int) -> InputError:
    return InputError(
        f"{table.name}: column {show(table.title(index))} could be the node ids or a partition into single nodes. "
        "Pass --id-column, or --predicted-format lines if the rows are in node order."
    )


def _choose_partitions(table: Table, id_index: int | None, request: LabelRequest) -> tuple[list[int], tuple[str, ...]]:
    option = f"--{request.role}-column"
    if request.columns:
        return list(dict.fromkeys(table.find(column, option) for column in request.columns)), ()
    header = table.header or [table.title(index) for index in range(len(table.columns))]
    rest = [index for index in range(table.width) if index != id_index]
    rest = [index for index in rest if not is_unnamed(header[index]) or (index and table.column(index).drop_null())]
    chosen = [index for index in rest if not _describes_nodes(header[index], table.column(index))] or rest
    if not chosen:
        raise InputError(f"{table.name} has ids but no labels. {table.listing()}")
    if request.role == "truth" and len(rest) > 1:
        chosen = [index for index in rest if plain_word(header[index]) in _TRUTH_NAMES]
        if not chosen and table.header:
            chosen = [index for index in rest if _could_be_truth(table.column(index))]
        if len(chosen) != 1:
            raise InputError(
                f"{table.name} has several columns: say which is the truth with {option}. {table.listing()}"
            )
        return chosen, (f"{table.name}: took column {show(header[chosen[0]])} as the truth.",)
    left_out = ", ".join(header[index] for index in rest if index not in chosen)
    note = f"{table.name}: skipped {left_out}, which hold names or fractions, not communities."
    return chosen, (note,) if left_out else ()


def _could_be_truth(cells: Cells) -> bool:
    """Tell whether a column groups the nodes, unlike names, measurements and the odd remark."""
    n_values = len(pc.unique(cells))
    return bool(1 < n_values <= 0.9 * len(cells) and cells.null_count < len(cells) / 2 and not has_fractions(cells))


def _describes_nodes(name: str, cells: Cells) -> bool:
    """Tell whether a column holds the nodes' other names or a measurement."""
    is_name = plain_word(name) in _ID_NAMES + _OTHER_ID_NAMES and _are_distinct(cells)
    return is_name or has_fractions(cells)


def has_fractions(cells: Cells) -> bool:
    """Tell whether all cells are numbers, and not all are whole."""
    if pa.types.is_integer(cells.type):
        return False
    distinct = pc.unique(cells).drop_null()
    distinct = distinct.filter(~matches(distinct, NOTHING))
    text = distinct.cast(TEXT)
    if not matches(text, NUMBER).all() or matches(text, INTEGER + r"|^\d+$").all():
        return False
    return bool(as_names(distinct).dtype == object and matches(text, r"\.|e-|^0,\d\d").any())


def _are_distinct(cells: Cells) -> bool:
    return len(pc.unique(cells)) == len(cells)
