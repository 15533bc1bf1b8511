"""Delimited text: finding its separator, and parsing it once its layout is known."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpufair.core import InputError, Labels
from gpufair.formats.tables.names import SPREADSHEET_ERROR, TEXT, Cells, as_cells, empty_as_null
from gpufair.formats.tables.table import SAMPLED_CELLS, SAMPLED_ROWS, Head, Table, repeats_header
from gpufair.formats.writing import FORMULA_START

MAX_LINE_LENGTH = 8 << 20
MAX_COLUMNS = 20_000
# Beside # and %: a comment as a spreadsheet saves it, and Excel's line that names the separator.
_COMMENT = re.compile(rf'\s*(?!{SPREADSHEET_ERROR.lstrip("^")})([#%]|"[#%][^"]*"[,;\s]*$|"?sep=.\W*$)')
_GUARD = f"^'({FORMULA_START})"


class Line(NamedTuple):
    number: int
    cells: list[str]
    is_comment: bool = False


@dataclass(frozen=True)
class Text:
    """UTF-8 text and its separator, where a space stands for any run of blanks."""

    name: str
    content: bytes
    separator: str = " "
    comments: bool | None = None
    is_sheet: bool = False

    def lines(self, first: int = 1) -> Iterator[Line]:
        """Yield the lines of data from this one on."""
        return (line for line in self._split() if line.number >= first and not line.is_comment)

    @cached_property
    def start(self) -> tuple[list[Line], list[Line], bool]:
        """The first lines of data, the comments among them, and whether that is the whole file."""
        lines, comments, n_cells = list[Line](), list[Line](), 0
        for line in self._split():
            if len(lines) == SAMPLED_ROWS or (n_cells > SAMPLED_CELLS and len(lines) > 15):
                return lines, comments, False
            (comments if line.is_comment else lines).append(line)
            n_cells += len(line.cells)
        return lines, comments, True

    @property
    def is_padded(self) -> bool:
        """Whether a line ends in an empty cell, as the short rows of a saved table do."""
        return self.separator.encode() + b"\n" in self.content + b"\n"

    def marked_lines(self) -> Iterator[Line]:
        """Yield the first comments, anywhere in the file, whose mark could be the start of a name."""
        if b"#" in self.content or b"%" in self.content:
            for found in islice(re.finditer(rb"(?m)^ *[#%][\w\x80-\xff].*", self.content), 20):
                for line in Text(self.name, found[0], self.separator)._split():
                    if line.is_comment:
                        yield line._replace(number=self.content.count(b"\n", 0, found.start()) + 1)

    def table(self, head: Head) -> Table:
        """Parse the rows that `head` starts. Short ones get empty cells."""
        if (width := max(len(head.header or ()), *head.widths)) > MAX_COLUMNS:
            raise InputError(f"{self.name} has {width:,} columns; the limit is {MAX_COLUMNS:,}. Use Parquet for more.")
        columns = self._parse_regular(head, len(head.header or ()) or width) or self._parse_irregular(head)
        columns = [column.combine_chunks() for column in columns]
        if len(self.content) > 50_000_000:
            pa.default_memory_pool().release_unused()
        return Table(self.name, head.header, columns, head.where)

    def members(self, first: int) -> tuple[Cells, Labels]:
        """Return every cell from this line on, and the row of each."""
        lines, cells, widths = self.lines(first), [pa.array([], TEXT)], list[int]()
        while rows := [line.cells for line in islice(lines, 100_000)]:
            cells.append(pa.array(list(chain.from_iterable(rows)), TEXT))
            widths += map(len, rows)
        return as_cells(pa.concat_arrays(cells)), np.repeat(np.arange(len(widths), dtype=np.int32), widths)

    def _split(self) -> Iterator[Line]:
        separator = None if self.separator == " " else self.separator
        # After text in a delimited file, # may be part of a name.
        trailing = re.compile(r"^([\d\s,;.|-]*\d)\s+#[\sa-z].*" if separator else r'^([^"]*?\S)\s+#\s.*', re.DOTALL)
        numbered = enumerate(io.TextIOWrapper(io.BytesIO(self.content), "utf-8", newline="\n"), 1)
        for number, line in numbered:
            if len(line) > MAX_LINE_LENGTH:
                raise InputError(f"{self.name}, line {number}: a line may hold at most {MAX_LINE_LENGTH:,} characters.")
            is_comment = False
            if self.comments is not False and ("#" in line or "%" in line or number == 1):
                is_comment, line = _COMMENT.match(line) is not None, trailing.sub(r"\1", line)
            if '"' in line and not is_comment:
                cells = self._split_quoted(number, chain([line], (later for _, later in numbered)))
            else:
                cells = (line.replace('"', "") if is_comment else line).split(separator)
            if separator or '"' in line:
                cells = [cell.strip() for cell in cells]
                while cells and not cells[-1]:
                    cells.pop()
            if "'" in line:
                cells = [re.sub(_GUARD, r"\1", cell) for cell in cells]
            if cells:
                yield Line(number, cells, is_comment)

    def _split_quoted(self, number: int, lines: Iterator[str]) -> list[str]:
        """Split one row, which takes further lines only while a quote is open."""

        def fed() -> Iterator[str]:
            yield from (line.replace("\t", " ").lstrip(" ") for line in lines) if self.separator == " " else lines
            raise csv.Error

        try:
            return next(csv.reader(fed(), delimiter=self.separator, skipinitialspace=True))
        except csv.Error:
            raise InputError(f"{self.name}, line {number}: a quote is opened and never closed.") from None

    def _parse_regular(self, head: Head, width: int) -> list[Cells] | None:
        """Parse with Arrow, which takes only rows of one length, with no comment among them."""
        content, start, is_spaced = self.content, 0, self.separator == " "
        for _ in range(head.first_line - 1):
            start = content.index(b"\n", start) + 1
        has = {mark: content.find(mark.encode(), start) >= 0 for mark in "#%'\""}
        if (has["#"] or has["%"]) and re.compile(rb'[\s"][#%]').search(content, start):
            return None
        if has['"'] and (content.count(b'"', start) % 2 or (not is_spaced and content.find(b' "', start) >= 0)):
            return None
        body, texts = pa.py_buffer(content)[start:], {f"f{index}": TEXT for index in range(width)}
        first_rows = enumerate(zip_longest(*head.rows[:10], fillvalue=""))
        numbers = [f"f{index}" for index, cells in first_rows if re.fullmatch(r"[-\d]*", "".join(cells))]
        # Arrow would read 007 and 0x7 as 7.
        for kind in (
            (pa.int32(), pa.int64(), TEXT) if numbers and not _has_leading_zeros(body, self.separator) else (TEXT,)
        ):
            types = texts | dict.fromkeys(numbers, kind)
            try:
                table = pyarrow.csv.read_csv(
                    pa.BufferReader(body),
                    pyarrow.csv.ReadOptions(autogenerate_column_names=True, block_size=MAX_LINE_LENGTH // 2),
                    pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=has['"']),
                    pyarrow.csv.ConvertOptions(check_utf8=False, column_types=types, null_values=[""]),
                )
            except pa.ArrowInvalid:
                continue
            columns = [_tidy(column, has["'"]) if column.type == TEXT else column for column in table.columns]
            columns, extra = columns[:width], columns[width:]
            # Gaps in every column may be blank rows, and in spaced text they are runs of blanks.
            has_gaps = (any if is_spaced else all)(column.null_count for column in columns)
            is_wider = any(column.null_count < len(table) for column in extra)
            has_header = (
                head.header and columns[-1].type == TEXT and pc.index(columns[-1], head.header[-1]).as_py() >= 0
            )
            return None if len(columns) < width or has_gaps or is_wider or has_header else columns
        return None

    def _parse_irregular(self, head: Head) -> list[Cells]:
        width, blocks = len(head.header or ()) or max(head.widths), []
        lines = (line for line in self.lines(head.first_line) if not repeats_header(line.cells, head.header))
        while batch := list(islice(lines, 100_000)):
            if long := next((line for line in batch if len(line.cells) > width), None):
                raise InputError(
                    f"{self.name}, line {long.number} has {len(long.cells)} cells, but the first lines have {width}. "
                    "Put quotes around names that hold the separator."
                )
            rows = (cells + [""] * (width - len(cells)) for _, cells, _ in batch)
            blocks.append([pa.array(column, TEXT) for column in zip(*rows, strict=True)])
        return [pa.chunked_array(chunks) for chunks in zip(*blocks, strict=True)]


def _tidy(cells: Cells, is_guarded: bool) -> Cells:
    cells = pc.utf8_trim_whitespace(cells)
    return empty_as_null(pc.replace_substring_regex(cells, _GUARD, r"\1") if is_guarded else cells)


def _has_leading_zeros(body: pa.Buffer, separator: str) -> bool:
    """Tell whether any cell starts with a 0 and goes on with a digit or a letter."""
    content, size = np.frombuffer(body, np.uint8), 1 << 18
    for start in range(0, len(content), size):
        block = content[start - 1 : start + size + 1] if start else np.append(np.uint8(0), content[: size + 1])
        is_cell = (block >= ord(".")) & (block != ord(separator))
        if ((block[1:-1] == ord("0")) & (is_cell[2:] > is_cell[:-2]) & (block[2:] != ord("."))).any():
            return True
    return False


def open_text(name: str, content: bytes, separator: str | None, comments: bool | None) -> Text:
    """Find the separator, unless it is given, and take out the padding that the first lines show."""
    lines = (line[:10_000].decode(errors="ignore").strip("\n") for line in io.BytesIO(content))
    filled = (line for line in lines if re.search(r'[^\s,;"]', line))
    sample = list(islice((line for line in filled if comments is False or not _COMMENT.match(line)), 200))
    if not sample:
        hint = " If names start with # or %, pass --no-comments." if re.search(rb"(?m)^[#%]\w", content) else ""
        raise InputError(f"{name} holds no data, only blank lines or comments.{hint}")
    if re.match(r"(?i)\s*([\[{(]\s*([\[{(\d\"']|$)|<(\?xml|!doctype|html)|```)", sample[0]):
        raise InputError(f"{name} is JSON, markup or code of a kind that gpufair does not read. Save a plain table.")
    if re.search(r"[\s,;]\{('.*)?\}$", sample[-1]):
        # networkx ends each edge with a dict, which is to be one cell.
        content = re.sub(rb"\{.*\}", lambda found: b'"%s"' % found[0].replace(b'"', b"'"), content)
    bare = [re.sub(r'"[^"]*"|\{.*\}$', "q", line).strip(" ") for line in sample]
    separator = separator or _find_separator([line.strip().rstrip(";,") for line in bare])
    if separator != ";" and bare[-1].endswith(";") and bare[len(bare) // 2].endswith(";"):
        content = (content + b"\n").replace(b";\n", b"\n")
    if separator != " " and (margin := min(len(line) - len(line.lstrip(separator)) for line in bare)):
        content = (b"\n" + content).replace(b"\n" + separator.encode() * margin, b"\n")[1:]
    if separator == " " and b"\t" in content:
        content = content.replace(b"\t", b" ")
    if separator == " " and b'"' not in content and any(re.search(r"^\s|\s\s|\s$", line) for line in sample[10:]):
        while b"  " in content:
            content = content.replace(b"  ", b" ")
        content = content.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")
    return Text(name, content, separator, comments)


def _find_separator(lines: list[str]) -> str:
    split = [line for line in lines if re.search(r"[\t;,| ]", line)]
    # The last rows speak for the file, since the first may be a title.
    body = split[min(10, len(split) // 2) :]

    def share(pattern: str) -> float:
        return sum(re.search(pattern, line) is not None for line in body) / max(len(body), 1)

    if share(r"^\d{1,3}( \d{3})*(\t\d{1,3}( \d{3})*)+$") == 1 and share(" ") > 0:
        return "\t"
    # What follows two ends may hold any punctuation, as a decimal comma does.
    if share(r"^[\d.]+:? +[\d.]+(\s|$)|^[\d.]+\t[\d.]+ +\d") > 0 or share(r"^[^\s,;]+ +[^\s,;]+ +\d+,\d+$") == 1:
        return " "
    shares = {separator: share(re.escape(separator)) for separator in "\t;,|"}
    if shares[";"] == shares[","] > 0 and share(r"^[^;]*,") > 0.5 and share(r"^\d+,0+;|^[^;]*, .*;\S") == 0:
        # Both are on every line: the true separator is the one whose count never changes.
        shares[";"] -= len({line.count(";") for line in split}) >= len({line.count(",") for line in split})
    best = max(shares, key=shares.__getitem__)
    is_mixed = share(r"^\S+ +\S+$") > 0 or any(re.fullmatch(r"\d+ +\d+", line) for line in split)
    is_aligned = share(r"\t\t") > 0 and all(re.fullmatch(r"\S+\t+\S+", line) for line in split)
    return " " if shares[best] <= 0.5 or (best == "\t" and (is_mixed or is_aligned)) else best
