"""Labels as a source gives them, and finding the ids and the partitions among a table's columns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core import Floats, Graph, InputError
from gpufair.formats.tables.cells import INTEGER, NOTHING, NUMBER, TEXT, Cells, matches
from gpufair.formats.tables.names import Names, as_names, show
from gpufair.formats.tables.table import Table, is_unnamed, list_titles, plain_word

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
    may_overlap
        Whether the source's form lets a node be in several communities.
    repeats
        With no `ids`, the number of rows of each node, unless all have one.
    has_own_gaps
        Whether it comes from gpufair, so that the nodes that it leaves out are no mistake.
    stands_for
        Of a truth that is a random sample: the number of nodes that each row's node stands for.
    divides_previous
        Whether it is a level of a hierarchy, below the labelling before it. A node with no label then stays in its
        community there.
    """

    name: str
    ids: Names | None
    columns: dict[str, Cells]
    is_file: bool = False
    naming: str | None = None
    notes: tuple[str, ...] = ()
    node_names: dict[str, Cells] = field(default_factory=dict)
    may_overlap: bool = False
    repeats: NDArray[np.int64] | None = None
    has_own_gaps: bool = False
    stands_for: Floats | None = None
    divides_previous: bool = False


@dataclass(frozen=True)
class LabelRequest:
    """What is wanted of a source of labels, and what is known of the graph that they are for.

    Attributes
    ----------
    role
        "truth", "predicted" or "groups".
    are_nodes
        Tells which of some names are nodes.
    n_dropped
        The number of nodes that an option dropped from the graph.
    is_bare_matrix
        Whether the graph is a matrix with no names, whose nodes are known only by their rows.
    """

    role: str
    graph: Graph
    are_nodes: Callable[[Cells], NDArray[np.bool_]]
    n_dropped: int = 0
    is_bare_matrix: bool = False
    columns: Sequence[str | int] = ()
    format: str = "auto"
    header: bool | None = None
    sheet: str | None = None
    id_column: str | int | None = None
    comments: bool | None = None
    encoding: str | None = None
    overlapping: bool = False

    @property
    def n_nodes(self) -> int:
        return self.graph.n_nodes

    @property
    def n_connected(self) -> int:
        """The number of nodes that have an edge."""
        return self.graph.n_nodes - self.graph.n_isolated

    def count_nodes(self, cells: Cells) -> int:
        """Count the different nodes that the cells name."""
        return int(self.are_nodes(pc.unique(cells).drop_null()).sum())


def names_ids(header: Sequence[str]) -> bool:
    return any(plain_word(name) in _ID_NAMES for name in header[:100])


def labelling_from_table(table: Table, request: LabelRequest) -> Labelling:
    id_index = None if request.format == "lines" else _find_ids(table, request)
    ids = None if id_index is None else as_names(table.filled(id_index, "has no node id."))
    chosen, notes = _choose_partitions(table, id_index, request)
    title = "" if id_index is None or table.header is None else table.header[id_index]
    if request.id_column is None and not is_unnamed(title) and not names_ids([title]):
        notes = (f"{table.name}: took column {show(title)} as the node ids.", *notes)
    columns: dict[str, Cells] = {}
    for index in chosen:
        title = table.title(index) if table.header or len(chosen) > 1 else ""
        columns[f"{title} (column {index + 1})" if title in columns else title] = table.column(index)
    others = {table.title(index): index for index in range(table.width) if index not in (id_index, *chosen[:1])}
    names = {title: table.column(at) for title, at in others.items() if title.lower() in (*_OTHER_ID_NAMES, "title")}
    return Labelling(table.name, ids, columns, notes=notes, node_names=names)


def _find_ids(table: Table, request: LabelRequest) -> int | None:
    """Return the column of ids, or None if the rows are in node order."""
    if request.id_column is not None and (table.header or str(request.id_column).isdecimal()):
        return table.find(request.id_column, "--id-column")
    if len(table.columns) == 1 or table.header is None:
        return None if len(table.columns) == 1 else 0
    asked = {table.find(column, f"--{request.role}-column") for column in request.columns}
    return _find_ids_under_header(
        table, {at: title for at, title in enumerate(table.header) if at not in asked}, request
    )


def _find_ids_under_header(table: Table, titles: dict[int, str], request: LabelRequest) -> int | None:
    """Prefer a column with a usual name, then one that names each node once, then an unnamed index, then the first."""
    unnamed = [index for index, title in titles.items() if is_unnamed(title) and not 0 < index < table.width]
    named = {index: plain_word(titles[index]) for index in sorted(titles.keys() - unnamed)}
    usual = _usual_ids(table, named, request)
    if usual is not None and request.count_nodes(table.column(usual)):
        return usual
    for index in (_find_key(table, named, unnamed, request), usual, *unnamed):
        if index is not None:
            return index
    first = min(named, default=None)
    repeats = first is not None and len(pc.unique(table.column(first))) < 0.7 * table.n_rows
    return None if repeats and table.n_rows == request.n_nodes and request.format == "auto" else first


def _usual_ids(table: Table, words: dict[int, str], request: LabelRequest) -> int | None:
    """Return the column that names the most nodes, of a frame's index and those with the usual names."""
    usual = [index for name in _ID_NAMES for index, word in words.items() if word == name]
    usual += [index for index in words if index >= table.width]
    others = [index for index, word in words.items() if word in _OTHER_ID_NAMES and usual and table.width > 2]
    return max(usual + others, key=lambda index: request.count_nodes(table.column(index)), default=None)


def _find_key(table: Table, named: Iterable[int], unnamed: list[int], request: LabelRequest) -> int | None:
    """Return the first column that names each of its nodes once."""
    for index in named if table.width > 1 else ():
        cells = table.column(index)
        if not (_are_distinct(cells) and request.count_nodes(cells) > table.n_rows / 2):
            continue
        if request.role != "predicted":
            return index
        # Whole numbers, one for each node, are also what a partition into single nodes looks like.
        if unnamed and cells.cast(TEXT).equals(table.column(unnamed[0]).cast(TEXT)):
            continue
        if index != min(named) and table.n_rows == request.n_nodes and matches(cells, INTEGER).all():
            raise InputError(
                f"{table.name}: column {show(table.title(index))} could be the node ids or a partition into single "
                "nodes. Pass --id-column, or --predicted-format lines if the rows are in node order."
            )
        return index
    return None


def _choose_partitions(table: Table, id_index: int | None, request: LabelRequest) -> tuple[list[int], tuple[str, ...]]:
    if request.columns:
        return list(dict.fromkeys(table.find(column, f"--{request.role}-column") for column in request.columns)), ()
    rest = [index for index in range(table.width) if index != id_index and not _is_padding(table, index)]
    if not rest:
        raise InputError(f"{table.name} has ids but no labels. {list_titles(table.header, table.width)}")
    if request.role == "truth" and len(rest) > 1:
        index = _choose_truth(table, rest)
        return [index], (f"{table.name}: took column {show(table.title(index))} as the truth.",)
    skipped = [index for index in rest if _describes_nodes(table.title(index), table.column(index))]
    if len(skipped) in (0, len(rest)):
        return rest, ()
    titles = ", ".join(map(table.title, skipped))
    note = f"{table.name}: skipped {titles}, which hold names or fractions, not communities."
    return [index for index in rest if index not in skipped], (note,)


def _is_padding(table: Table, index: int) -> bool:
    """Tell whether a column has no name, and is a saved index or empty."""
    has_no_name = table.header is not None and is_unnamed(table.header[index])
    return has_no_name and (index == 0 or table.column(index).null_count == table.n_rows)


def _choose_truth(table: Table, columns: list[int]) -> int:
    chosen = [index for index in columns if plain_word(table.title(index)) in _TRUTH_NAMES]
    if not chosen and table.header:
        chosen = [index for index in columns if _could_be_truth(table.column(index))]
    if len(chosen) != 1:
        titles = list_titles(table.header, table.width)
        raise InputError(f"{table.name} has several columns: say which is the truth with --truth-column. {titles}")
    return chosen[0]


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
