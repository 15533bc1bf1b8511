"""Delimited text: its lines of cells, and parsing its rows once their layout is known."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpufair.core import InputError
from gpufair.formats.tables.cells import (
    ROWS,
    SPREADSHEET_ERROR,
    TEXT,
    Cells,
    Rows,
    arrow_copy,
    empty_as_null,
    nth_cells,
)
from gpufair.formats.tables.table import SAMPLED_CELLS, SAMPLED_ROWS, Head, Table, repeats_header
from gpufair.formats.writing import FORMULA_START

MAX_LINE_LENGTH = 8 << 20
MAX_COLUMNS = 20_000
# Beside # and %: a comment as a spreadsheet saves it, and Excel's line that names the separator.
COMMENT = re.compile(rf'\s*(?!{SPREADSHEET_ERROR.lstrip("^")})([#%]|"[#%][^"]*"[,;\s]*$|"?sep=.\W*$)')
# A comment after the data. After text in a delimited file, # may be part of a name, so there it must follow numbers.
_AFTER_SPACED = r'^([^"]*?\S)\s+#\s.*'
_AFTER_DELIMITED = r"^([\d\s,;.|-]*\d)\s+#[\sa-z].*"
# The apostrophe that `write_csv` puts before what would be a formula.
_GUARD = f"^'({FORMULA_START})"


class Line(NamedTuple):
    number: int
    cells: list[str]


@dataclass(frozen=True)
class Text:
    """UTF-8 text and its separator, where a space stands for any run of blanks. It may be a workbook's `sheet`."""

    name: str
    content: bytes
    separator: str = " "
    comments: bool | None = None
    sheet: str | None = None

    def lines(self, first: int = 1) -> Iterator[Line]:
        """Yield the lines from this one on that are neither blank nor comments."""
        trailing = _AFTER_SPACED if self.separator == " " else _AFTER_DELIMITED
        numbered = enumerate(io.TextIOWrapper(io.BytesIO(self.content), "utf-8", newline="\n"), 1)
        for number, line in islice(numbered, first - 1, None):
            if len(line) > MAX_LINE_LENGTH:
                raise InputError(f"{self.name}, line {number}: a line may hold at most {MAX_LINE_LENGTH:,} characters.")
            if self.comments is not False and ("#" in line or "%" in line or "sep=" in line):
                line = "" if COMMENT.match(line) else re.sub(trailing, r"\1", line)
            if cells := self._split_quoted(number, line, numbered) if '"' in line else self._split(line):
                yield Line(number, [re.sub(_GUARD, r"\1", cell) for cell in cells] if "'" in line else cells)

    @cached_property
    def sample(self) -> list[Line]:
        """The first lines, on which every decision rests."""
        lines = []
        n_cells = 0
        for line in islice(self.lines(), SAMPLED_ROWS):
            lines.append(line)
            if (n_cells := n_cells + len(line.cells)) > SAMPLED_CELLS and len(lines) > 15:
                break
        return lines

    @cached_property
    def remarks(self) -> list[Line]:
        """The first comments, split as if they were data."""
        end = max(self.content.rfind(b"#"), self.content.rfind(b"%")) + 10_000
        marked = islice(re.compile(rb'(?m)^[ "]*[#%].*').finditer(self.content, 0, end), 100)
        found = ((self.content.count(b"\n", 0, one.start()) + 1, one[0].decode(errors="ignore")) for one in marked)
        comments = ((number, line) for number, line in found if COMMENT.match(line) and self.comments is not False)
        return [Line(number, self._split(line.replace('"', ""))) for number, line in comments]

    def rows(self, first: int, header: list[str] | None = None) -> Rows:
        """Return the cells of every line from this one on."""
        rows = (cells for _, cells in self.lines(first) if not repeats_header(cells, header))
        pieces = [pa.array([], ROWS)]
        while batch := list(islice(rows, 100_000)):
            pieces.append(pa.array(batch, ROWS))
        joined = pa.concat_arrays(pieces)
        return pa.LargeListArray.from_arrays(joined.offsets, empty_as_null(joined.flatten()))

    def table(self, head: Head) -> Table:
        """Parse the rows that `head` starts. Short ones get empty cells."""
        if (width := len(head.header or ()) or max(head.widths)) > MAX_COLUMNS:
            raise InputError(f"{self.name} has {width:,} columns; the limit is {MAX_COLUMNS:,}. Use Parquet for more.")
        columns = self._parse_regular(head, width) or self._parse_irregular(head, width)
        if len(self.content) > 50_000_000:
            pa.default_memory_pool().release_unused()
        return Table(self.name, head.header, columns, head.where)

    def _split(self, line: str) -> list[str]:
        return line.split() if self.separator == " " else _trimmed(line.split(self.separator))

    def _split_quoted(self, number: int, line: str, following: Iterator[tuple[int, str]]) -> list[str]:
        """Split one row, which takes further lines only while a quote is open."""

        def feed() -> Iterator[str]:
            for text in chain([line.lstrip() if self.separator == " " else line], (later for _, later in following)):
                yield text.replace("\t", " ") if self.separator == " " else text
            raise csv.Error

        try:
            return _trimmed(next(csv.reader(feed(), delimiter=self.separator, skipinitialspace=True)))
        except csv.Error:
            raise InputError(f"{self.name}, line {number}: a quote is opened and never closed.") from None

    def _parse_regular(self, head: Head, width: int) -> list[Cells] | None:
        """Parse with Arrow, if it reads these rows as `lines` does: all of one length, with no comment among them."""
        start = sum(map(len, islice(io.BytesIO(self.content), head.first_line - 1)))
        marks = {mark for mark in "#%'\"" if self.content.find(mark.encode(), start) >= 0}
        if self._needs_python(start, marks):
            return None
        columns = _read_csv(arrow_copy(memoryview(self.content)[start:]), self.separator, head.rows[:10], width, marks)
        if any(column.type == TEXT for column in columns) and ("'" in marks or self._may_have_padding(start)):
            columns = [_tidy(column, is_guarded="'" in marks) for column in columns]
        # Gaps in every column may be blank rows, and in spaced text they are runs of blanks.
        if not columns or (any if self.separator == " " else all)(column.null_count for column in columns):
            return None
        has_header = head.header and columns[-1].type == TEXT and pc.index(columns[-1], head.header[-1]).as_py() >= 0
        return None if has_header else columns

    def _may_have_padding(self, start: int) -> bool:
        """Tell whether some cell could start or end with a blank. Asking costs far less than trimming every cell."""
        blanks = set(" \t\v\f") - {self.separator}
        has_quotes = self.content.find(b'"', start) >= 0
        has_blanks = any(self.content.find(blank.encode(), start) >= 0 for blank in blanks)
        return has_quotes or has_blanks or not self.content.isascii()

    def _needs_python(self, start: int, marks: set[str]) -> bool:
        """Tell whether the rest has a comment, a quote after a space, or a quote that is left open."""
        if marks & {"#", "%"} and re.compile(rb'[\s"][#%]').search(self.content, start):
            return True
        is_padded = '"' in marks and self.separator != " " and self.content.find(b' "', start) >= 0
        return is_padded or ('"' in marks and self.content.count(b'"', start) % 2 == 1)

    def _parse_irregular(self, head: Head, width: int) -> list[Cells]:
        rows = self.rows(head.first_line, head.header)
        widths = rows.value_lengths().to_numpy()
        if widths[row := int(np.argmax(widths > width))] > width:
            raise InputError(
                f"{head.where(row)} has {widths[row]} cells, but the first lines have {width}. "
                "Put quotes around names that hold the separator."
            )
        return [nth_cells(rows, index) for index in range(width)]


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _read_csv(body: pa.Buffer, separator: str, rows: list[list[str]], width: int, marks: set[str]) -> list[Cells]:
    """Return the columns, or none unless there are `width`. Those with whole numbers in `rows` are tried as such."""
    first_cells = enumerate(zip_longest(*rows, fillvalue=""))
    whole = {index for index, cells in first_cells if re.fullmatch(r"[-\d]*", "".join(cells))}
    # Arrow would read 007 and 0x7 as 7.
    for kind in (pa.int32(), pa.int64(), TEXT) if whole and not _has_leading_zeros(body, separator) else (TEXT,):
        types = {f"f{index}": kind if index in whole else TEXT for index in range(width)}
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(autogenerate_column_names=True, block_size=MAX_LINE_LENGTH // 2),
                pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values='"' in marks),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=types, null_values=[""], strings_can_be_null=True
                ),
            )
            if table.num_columns < width or any(extra.type != pa.null() for extra in table.columns[width:]):
                return []
            return [column.combine_chunks() for column in table.columns[:width]]
    return []


def _tidy(cells: Cells, is_guarded: bool) -> Cells:
    if cells.type != TEXT:
        return cells
    cells = pc.utf8_trim_whitespace(cells)
    return empty_as_null(pc.replace_substring_regex(cells, _GUARD, r"\1") if is_guarded else cells)


def _has_leading_zeros(body: pa.Buffer, separator: str) -> bool:
    """Tell whether any cell starts with -0, or with a 0 that a digit or a letter follows."""
    content = np.frombuffer(body, np.uint8)
    size = 1 << 18
    for start in range(0, len(content), size):
        block = content[start - 1 : start + size + 1] if start else np.append(np.uint8(0), content[: size + 1])
        is_cell = (block >= ord(".")) & (block != ord(separator))
        is_first = (is_cell[2:] > is_cell[:-2]) | (block[:-2] == ord("-"))
        if ((block[1:-1] == ord("0")) & is_first & (block[2:] != ord("."))).any():
            return True
    return False
