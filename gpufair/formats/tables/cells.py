"""Columns as Arrow arrays, from any sequence, and the patterns of what their cells hold."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# An Arrow array of numbers or text, with nulls for what is missing.
Cells: TypeAlias = Any
# An Arrow array with a list of cells for each row, however long.
Rows: TypeAlias = Any

TEXT = pa.large_string()
ROWS = pa.large_list(TEXT)
INTEGER = r"^(0|-?[1-9]\d*)$"
NUMBER = r"^[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?$"
NOTHING = r"(?i)^(na|n/a|#n/a|<na>|nan|null|none|nil)$"
SPREADSHEET_ERROR = r"^#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!)"


def arrow_copy(content: bytes | memoryview) -> pa.Buffer:
    """Copy bytes for Arrow's readers. One of their threads would abort the process if it freed Python's own at exit."""
    buffer = pa.allocate_buffer(len(content))
    pa.FixedSizeBufferWriter(buffer).write(content)
    return buffer


def is_number(cell: str) -> bool:
    return re.match(NUMBER, cell) is not None


def matches(cells: Cells, pattern: str) -> NDArray[np.bool_]:
    return as_mask(pc.match_substring_regex(cells.cast(TEXT), pattern))


def as_mask(flags: Cells) -> NDArray[np.bool_]:
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False))


def as_cells(values: Iterable[Any]) -> Cells:
    """Return any sequence as cells. What is neither number nor text, such as a tuple, is named as it prints."""
    values = values if hasattr(values, "dtype") or hasattr(values, "to_pylist") else list(values)
    with suppress(pa.ArrowException, OverflowError, TypeError):
        cells = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, from_pandas=True)
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
        if pa.types.is_integer(cells.type):
            return cells
        if pa.types.is_floating(cells.type):
            return pc.if_else(pc.is_nan(numbers := cells.cast(pa.float64())), None, numbers)
        if cells.type in (pa.string(), TEXT, pa.null()):
            return empty_as_null(cells.cast(TEXT))
    plain = values.to_pylist() if hasattr(values, "to_pylist") else values
    return empty_as_null(pa.array([None if _is_missing(value) else str(value) for value in plain], TEXT))


def first_missing(cells: Cells) -> int:
    return int(np.argmax(as_mask(cells.is_null())))


def nth_cells(rows: Rows, index: int) -> Cells:
    """Return a column, with nulls for the rows that are too short."""
    return pc.list_slice(rows, index, index + 1, return_fixed_size_list=True).flatten()


def split_heads(rows: Rows, n_skipped: int = 0) -> tuple[Cells, Cells]:
    """Pair the first cell of each row with each further one that is not empty, after skipping some."""
    rest = pc.list_slice(rows, 1 + n_skipped)
    heads = nth_cells(rows, 0).take(rest.value_parent_indices())
    members = rest.flatten()
    return heads.filter(members.is_valid()), members.drop_null()


def empty_as_null(texts: Cells) -> Cells:
    return pc.if_else(pc.equal(texts, ""), None, texts) if pc.min(pc.binary_length(texts)).as_py() == 0 else texts


def _is_missing(value: object) -> bool:
    return value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and np.isnan(value))
