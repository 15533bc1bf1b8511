"""Finding the ids and the partitions among a table's columns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from gpufair.core import InputError
from gpufair.core.wording import listing
from gpufair.formats.advice import Doubt, Remedy, as_flag, idle_note
from gpufair.formats.labels.covers import is_binary, join_columns
from gpufair.formats.labels.labelling import Labelling, LabelRequest
from gpufair.formats.labels.samples import as_sample, find_stands_for
from gpufair.formats.tables.cells import INTEGER, NOTHING, NUMBER, TEXT, Cells, matches
from gpufair.formats.tables.names import as_names, show
from gpufair.formats.tables.table import Table, is_unnamed, list_titles, plain_word

_ID_NAMES = ("nodeid", "node", "nodes", "id", "vertex", "vertexid", "nodename", "index")
_OTHER_ID_NAMES = ("name", "label")
_TRUTH_NAMES = ("truth", "groundtruth", "truecommunity", "truelabel")
# No more columns than this are tried out for the advice in a message.
_MOST_TRIED = 8


def names_ids(header: Sequence[str]) -> bool:
    return any(plain_word(name) in _ID_NAMES for name in header[:100])


def labelling_from_table(table: Table, request: LabelRequest) -> Labelling:
    id_index = None if request.layout == "lines" else _find_ids(table, request)
    ids = None if id_index is None else as_names(table.filled(id_index, "has no node id."))
    labelling = Labelling(table.name, ids, {}, other_readings=partial(id_remedies, table, id_index, request))
    title = "" if id_index is None or table.header is None else table.header[id_index]
    if request.id_column is None and not is_unnamed(title) and not names_ids([title]):
        labelling = labelling.noting(f"{table.name}: took column {show(title)} as the node ids.")
    if request.id_column is not None and table.header is None and not str(request.id_column).isdecimal():
        labelling = labelling.noting(*idle_note({"id_column": request.id_column}, f"{table.name}, with no header"))

    stands_for = find_stands_for(table)
    rest = [index for index in range(table.width) if index not in (id_index, stands_for)]
    rest = [index for index in rest if not _is_padding(table, index)]
    labelling = _with_partitions(labelling, table, rest, request)
    if stands_for is not None and request.role == "truth" and labelling.n_rows == table.n_rows:
        return as_sample(labelling, table.column(stands_for), request)
    return labelling


def id_remedies(table: Table, taken: int | None, request: LabelRequest) -> list[Remedy]:
    """Return a remedy for each other column that could hold the ids: it names a different node in most rows."""
    others = [index for index in range(min(table.width, _MOST_TRIED)) if index != taken]
    fitting = [index for index in others if request.count_nodes(table.column(index)) > 0.7 * table.n_rows]
    return [Remedy({"id_column": _as_option(table, index)}, "that column holds the ids") for index in fitting]


def _as_option(table: Table, index: int) -> str | int:
    """Return what names a column in an option: its title if that is its own, or else its position."""
    titles = table.header or []
    return titles[index] if titles and titles[index] and titles.count(titles[index]) == 1 else index + 1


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
    return None if repeats and table.n_rows == request.n_nodes and request.layout in ("auto", "matrix") else first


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
            raise Doubt(
                f"{table.name}: column {show(table.title(index))} could be the node ids or a partition into single "
                "nodes.",
                Remedy({"id_column": _as_option(table, index)}, "it holds the ids"),
                request.remedy("the rows are in node order", format="lines"),
            )
        return index
    return None


def _with_partitions(labelling: Labelling, table: Table, rest: list[int], request: LabelRequest) -> Labelling:
    """Give a labelling the columns that hold labels, from among `rest`, and say which are left unused."""

    def with_columns(chosen: Sequence[int]) -> Labelling:
        columns: dict[str, Cells] = {}
        for index in chosen:
            title = table.title(index) if table.header or len(chosen) > 1 else ""
            columns[f"{title} (column {index + 1})" if title in columns else title] = table.column(index)
        naming = [index for index in rest if table.title(index).lower() in (*_OTHER_ID_NAMES, "title")]
        node_names = {table.title(index): table.column(index) for index in naming if index != chosen[0]}
        return replace(labelling, columns=columns, node_names=node_names)

    if request.columns:
        asked = list(dict.fromkeys(table.find(column, f"--{request.role}-column") for column in request.columns))
        return (request.layout == "matrix" and join_columns(with_columns(asked), request)) or with_columns(asked)
    if not rest:
        raise InputError(f"{table.name} has ids but no labels. {list_titles(table.header, table.width)}")
    labels = [index for index in rest if not _describes_nodes(table.title(index), table.column(index))] or rest
    named = [index for index in rest if plain_word(table.title(index)) in _TRUTH_NAMES]
    binary = [index for index in labels if is_binary(table.column(index))] if len(labels) > 1 else labels
    if request.layout == "matrix" and 1 < len(binary) < len(labels):
        unread = listing(show(table.title(index)) for index in labels if index not in binary)
        labelling = labelling.noting(f"{table.name}: left {unread} unread, for holding more than 0 and 1.")
        labels = binary
    found = with_columns(labels)
    if (request.layout == "matrix" or not named) and (cover := join_columns(found, request)):
        return cover
    if request.role == "truth" and len(rest) > 1:
        index = _choose_truth(table, rest, named, len(binary) > 1, request)
        others = listing(show(table.title(other)) for other in rest if other != index)
        return with_columns([index]).noting(
            f"{table.name}: took column {show(table.title(index))} as the truth, not {others}."
        )
    if len(labels) < len(rest):
        titles = ", ".join(table.title(index) for index in rest if index not in labels)
        found = found.noting(f"{table.name}: skipped {titles}, which hold names or fractions, not communities.")
    if request.role == "predicted" and request.layout == "auto" and len(labels) == len(binary) > 1:
        flag = as_flag("predicted_format", "matrix")
        return found.noting(f"Read each column of {table.name} as a partition. If each is one community, pass {flag}.")
    return found


def _is_padding(table: Table, index: int) -> bool:
    """Tell whether a column has no name, and is a saved index or empty."""
    has_no_name = table.header is not None and is_unnamed(table.header[index])
    return has_no_name and (index == 0 or table.column(index).null_count == table.n_rows)


def _choose_truth(table: Table, columns: list[int], named: list[int], has_flags: bool, request: LabelRequest) -> int:
    """Return the column that is called the truth, or else the only one that groups the nodes."""
    fitting = named or [index for index in columns if _could_be_truth(table.column(index))]
    if len(fitting) == 1 and table.header:
        return fitting[0]
    as_matrix = [request.remedy("each column of 0 and 1 is one community", format="matrix")] if has_flags else []
    raise Doubt(
        f"{table.name} has several columns, and does not say which is the truth. "
        f"{list_titles(table.header, table.width)}",
        *as_matrix,
        *(request.remedy(column=_as_option(table, index)) for index in (fitting or columns)[:_MOST_TRIED]),
    )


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
