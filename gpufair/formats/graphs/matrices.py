"""Matrices: telling one from a list of edges, and listing an adjacency matrix or a matrix of two kinds of node."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufair.core import Floats, InputError
from gpufair.formats.advice import Doubt, Remedy
from gpufair.formats.graphs.listing import BY_ROW, Listing, check_declared, with_kind
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.cells import NOTHING, NUMBER, TEXT, Cells, as_cells, is_number, matches
from gpufair.formats.tables.headers import is_counter
from gpufair.formats.tables.names import as_numbers, locate
from gpufair.formats.tables.table import SAMPLED_ROWS, Head, Table, is_unnamed

TWO_KINDS = Remedy({"format": "bipartite"}, "its rows are one kind of node and its columns another")
# No edge list has this many numbers beside an edge.
_WIDE = 20


def is_matrix(head: Head) -> bool:
    """Tell the entries of a matrix, square or not, from edges with numbers beside them."""
    if head.header and any(names_both_sides(head.header[skipped:], head.column(0)) for skipped in (0, 1)):
        return True
    has_row_names = _has_row_names(head)
    entries = _sampled_entries(head, has_row_names)
    if entries is None:
        return False
    n_rows, width = entries.shape
    is_binary = bool(np.isin(entries, (0, 1)).all())
    if width == 2:
        return has_row_names and is_binary
    is_square = head.is_whole and n_rows == width and (width > 4 or not entries.diagonal().any())
    # The neighbours in a row of an adjacency list all differ.
    is_wide = width > _WIDE and (has_row_names or len(set(entries[0])) < width)
    # Taken for the two ends, the first columns of a matrix often give the self-loop 0 0, or fractions.
    is_no_edge = (entries[:, :2] == 0).all(axis=1) | (entries[:, :2] % 1 > 0).all(axis=1)
    has_words_as_index = is_unnamed(head.title(0)) and bool(head.header) and not any(map(is_number, head.column(0)))
    is_sparse = (width > 3 and is_no_edge.mean() > 0.2) or (has_row_names and np.mean(entries == 0) > 0.4)
    return bool(is_binary or is_square or is_wide or is_sparse or has_words_as_index)


def is_named_by_index(table: Table) -> bool:
    """Tell whether a frame has names in its index and nothing but numbers in its columns."""
    kinds = [table.column(index).type for index in range(len(table.columns))]
    return table.n_index_columns == 1 and kinds[-1] == TEXT and TEXT not in kinds[:-1]


def names_both_sides(titles: list[str], firsts: list[str]) -> bool:
    """Tell whether the titles of the columns are also the first cells of the rows, as far as those are known."""
    return len(titles) > 2 and len(set(firsts)) == len(firsts) > 2 and set(firsts) <= set(titles)


def _has_row_names(head: Head) -> bool:
    firsts = head.column(0)
    if head.header and is_unnamed(head.header[0]):
        return True
    if len(set(firsts)) < len(firsts):
        return False
    # Numbers can name the rows only under a header, and beside entries that are unlike them.
    is_binary = head.header is not None and all(set(row[1:]) <= {"0", "1"} for row in head.rows)
    return (is_binary and max(head.widths) != len(head.rows)) or not any(map(is_number, firsts))


def _sampled_entries(head: Head, has_row_names: bool) -> Floats | None:
    """Return the first rows as numbers, with 0 for what is missing, or None if they are no block of numbers."""
    rows = [row[has_row_names:] for row in head.rows]
    width = max(map(len, rows))
    # A row is short if its last entries are blank. Unless both sides have names, only the diagonal may be.
    may_be_short = has_row_names and len(head.header or ()) > width
    is_ragged = not may_be_short and any(len(row) < width for row in rows[: width - 1] + rows[width:])
    if len(rows) < 3 or width < 3 - has_row_names or is_ragged:
        return None
    entries = np.zeros((len(rows), width))
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if is_number(cell):
                entries[row, column] = float(cell.replace(",", "."))
            elif cell and row != column and not re.match(NOTHING, cell):
                return None
    return entries


def list_entries(table: Table, options: ReadOptions) -> Listing:
    """List a table that is a matrix. Its header and its first column or index may name the nodes."""
    head = table.head()
    has_name_column = _has_row_names(head) or (table.header is not None and table.width == table.n_rows + 1)
    first = int(has_name_column)
    column_names = None if table.header is None else as_cells(table.header[first : table.width])
    row_names = table.filled(0 if first else -1, "has no name.") if first or table.n_index_columns else None
    is_square = table.width - first == table.n_rows
    columns = []
    for index in range(first, table.width):
        cells = table.column(index)
        if cells.type == TEXT and matches(cells[:SAMPLED_ROWS], "(?i)^(true|false)$").any():
            cells = pc.replace_substring_regex(pc.replace_substring_regex(cells, "(?i)^true$", "1"), "(?i)^false$", "0")
        if is_square and cells.type == TEXT:
            cells = _without_placeholder(cells, index - first)
        columns.append(as_numbers(cells.fill_null(pa.scalar(0).cast(cells.type)), table.where))
    matrix = np.stack(columns, axis=1)
    if options.format == "bipartite":
        return list_two_kinds(table.name, "a matrix of two kinds of node", matrix, row_names, column_names)
    if is_square and row_names is not None and column_names is not None:
        matrix = matrix[_rows_in_order_of_columns(table.name, row_names, column_names)]
    ids = row_names if column_names is None and first else column_names
    return list_matrix(table.name, "an adjacency matrix", matrix, ids)


def _without_placeholder(cells: Cells, diagonal: int) -> Cells:
    """Blank what stands on the diagonal in place of a number, such as NA, - or x."""
    if matches(cells[diagonal : diagonal + 1], NUMBER).all():
        return cells
    return pc.if_else(np.arange(len(cells)) == diagonal, None, cells)


def _rows_in_order_of_columns(name: str, row_names: Cells, column_names: Cells) -> Any:
    rows = locate(column_names, row_names)
    if len(set(rows.tolist()) - {-1}) == len(rows):
        return rows
    if is_counter(row_names.cast(TEXT).to_pylist()):
        return slice(None)
    raise Doubt(f"{name} is a matrix whose rows and columns have different names.", TWO_KINDS)


def list_any_matrix(name: str, form: str, matrix: Any, options: ReadOptions, first_id: int | None = None) -> Listing:
    """List a matrix that has no names, numbering its nodes from `first_id` if its format does so."""
    if matrix.ndim != 2:
        raise InputError(f"{name} has shape {matrix.shape}, but a matrix has rows and columns.")
    check_declared(name, max(matrix.shape), 0, 100 * matrix.size)
    rows, columns = (np.arange(size) + (first_id or 0) for size in matrix.shape)
    if options.format == "bipartite":
        return list_two_kinds(name, f"{form} of two kinds of node", matrix, as_cells(rows), as_cells(columns))
    return list_matrix(name, form, matrix, None if first_id is None else rows)


def list_matrix(name: str, form: str, matrix: Any, ids: Any = None) -> Listing:
    """List a dense or sparse adjacency matrix, in which a zero is no edge. A symmetric one gives each edge once."""
    n_rows, n_columns = matrix.shape
    if n_rows != n_columns:
        raise Doubt(f"{name} is a {n_rows:,} × {n_columns:,} matrix, but an adjacency matrix is square.", TWO_KINDS)
    entries = _filled_entries(name, matrix, has_diagonal=True)
    rows = entries.tocsr()
    # Rounding leaves a computed matrix not quite symmetric.
    is_directed = bool((abs(rows - rows.T) > 1e-12 * abs(rows)).nnz)
    kept = is_directed | (entries.row <= entries.col)
    ends = np.stack([entries.row[kept], entries.col[kept]], axis=1)
    namings = {BY_ROW: np.arange(n_rows)} if ids is None else {"id": ids}
    values = _entry_table(name, entries.data[kept], ends)
    return Listing(form, ends, namings, {}, values, is_directed, ones_are_weights=False, heeded=("matrix",))


def list_two_kinds(name: str, form: str, matrix: Any, row_names: Cells | None, column_names: Cells | None) -> Listing:
    """List a matrix with a node for each row and another for each column."""
    entries = _filled_entries(name, matrix, has_diagonal=False)
    sides = [
        (as_cells(np.arange(size)) if names is None else names).cast(TEXT)
        for names, size in zip((row_names, column_names), matrix.shape, strict=True)
    ]
    if pc.any(pc.is_in(sides[0], sides[1])).as_py() or any(matches(side, NUMBER).all() for side in sides):
        sides = [with_kind("left", sides[0]), with_kind("right", sides[1])]
    places = np.stack([entries.row, entries.col], axis=1)
    ends = places + np.array([0, matrix.shape[0]])
    values = _entry_table(name, entries.data, places)
    namings = {"id": pa.concat_arrays(sides)}
    return Listing(form, ends, namings, {}, values, False, ones_are_weights=False, heeded=("bipartite",))


def _filled_entries(name: str, matrix: Any, *, has_diagonal: bool) -> Any:
    """Return the entries that are not zero. On the diagonal, NaN and infinity only say that there is no self-loop."""
    from scipy import sparse

    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} holds {matrix.dtype}, but the entries of a matrix must be real numbers.")
    rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    entries = rows.tocoo()
    if has_diagonal:
        entries.data[(entries.row == entries.col) & ~np.isfinite(entries.data)] = 0
    if len(missing := np.flatnonzero(np.isnan(entries.data))):
        place = f"row {entries.row[missing[0]] + 1}, column {entries.col[missing[0]] + 1}"
        raise InputError(f"{name} is a matrix with missing entries, as in {place}. Write 0 where there is no edge.")
    entries.eliminate_zeros()
    return entries


def _entry_table(name: str, weights: Floats, places: Any) -> Table:
    return Table(name, ["weight"], [weights], lambda at: "{}, row {}, column {}".format(name, *places[at] + 1))
