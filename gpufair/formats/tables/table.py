"""Columns of equal length, from a file or a frame, and choosing among them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from gpufair.core import InputError
from gpufair.formats.tables.cells import TEXT, Cells, as_cells, first_missing, is_number
from gpufair.formats.tables.names import show

# A decision about a table rests on its first rows, up to either of these counts.
SAMPLED_ROWS = 1000
SAMPLED_CELLS = 20_000


@dataclass(frozen=True)
class Head:
    """The start of a table, as text: all that deciding how to read it may look at.

    Attributes
    ----------
    rows
        The first rows of data, each up to its last cell that is not empty. They are all there is if `is_whole`.
    first_line, n_title_lines
        In a text file, the line of the first of them, and the number of lines of a title above.
    """

    name: str
    header: list[str] | None
    rows: list[list[str]]
    is_whole: bool
    where: Callable[[int], str]
    first_line: int = 1
    n_title_lines: int = 0

    @cached_property
    def widths(self) -> set[int]:
        return set(map(len, self.rows))

    def title(self, index: int) -> str:
        return self.header[index] if self.header and index < len(self.header) else ""

    def column(self, index: int) -> list[str]:
        return [row[index] if index < len(row) else "" for row in self.rows]


def repeats_header(cells: list[str], header: list[str] | None) -> bool:
    """Tell whether a row is the header again, as in files that were joined end to end."""
    return cells == header and len(cells) > 1 and not is_number(cells[-1])


@dataclass(frozen=True)
class Table:
    """`header` has a name for each column or is None. A column that its writer left unnamed is called ""."""

    name: str
    header: list[str] | None
    columns: Sequence[Any]
    where: Callable[[int], str]
    n_index_columns: int = 0  # the last columns hold a frame's index, which positions do not count

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    @property
    def width(self) -> int:
        return len(self.columns) - self.n_index_columns

    @cached_property
    def column(self) -> Callable[[int], Cells]:
        columns = self.columns
        return cache(lambda index: as_cells(columns[index]))

    def filled(self, index: int, fault: str) -> Cells:
        """Return a column, or name the first row that has nothing in it."""
        if (cells := self.column(index)).null_count:
            raise InputError(f"{self.where(first_missing(cells))} {fault}")
        return cells

    def head(self) -> Head:
        count = max(min(SAMPLED_ROWS, SAMPLED_CELLS // len(self.columns)), 5)
        columns = (as_cells(column[:count]).cast(TEXT).fill_null("") for column in self.columns[: self.width])
        rows = [list(row) for row in zip(*(column.to_pylist() for column in columns), strict=True)]
        return Head(self.name, self.header, rows, self.n_rows <= count, self.where)

    def title(self, index: int) -> str:
        return self.header[index] if self.header and self.header[index] else f"column {index + 1}"

    def find(self, wanted: str | int, option: str) -> int:
        return find_column(self.name, self.header, len(self.columns), wanted, option)


def find_column(name: str, header: list[str] | None, width: int, wanted: str | int, option: str) -> int:
    """Return the index of the column of this name, in any letter case, or of this position from 1."""
    for fold in (str, str.casefold) if isinstance(wanted, str) else ():
        found = [index for index, title in enumerate(header or ()) if fold(title) == fold(str(wanted))]
        if len(found) > 1:
            raise InputError(f"{name} has several columns called {show(wanted)}. Give {option} a position.")
        if found:
            return found[0]
    position = re.fullmatch("(?:column )?([0-9]{1,9})", str(wanted))
    if position and 1 <= int(position[1]) <= width:
        return int(position[1]) - 1
    raise InputError(f"{name} has no column {show(wanted)} for {option}. {list_titles(header, width)}")


def list_titles(header: list[str] | None, width: int) -> str:
    if header is None:
        return f"It has no header, so its columns go by position, from 1 to {width}."
    names = [name for name in header if name]
    return f"Its columns are: {', '.join(names[:40]) or 'none'}{', ...' if len(names) > 40 else ''}."


def table_from_frame(name: str, frame: Any) -> Table:
    """Return a pandas frame's columns, followed by its index."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    columns = [column.array for _, column in frame.items()] + levels
    header = [*map(str, frame.columns), *("" if level.name is None else str(level.name) for level in levels)]
    return Table(name, header, columns, lambda row: f"{name}, row {row + 1}", len(levels))


def as_columns(records: Sequence[Mapping[Any, Any]]) -> dict[str, list[Any]]:
    """Return each key's value in every record, or None."""
    keys = dict.fromkeys(key for record in filter(None, records) for key in record)
    return {str(key): [record.get(key) for record in records] for key in keys}


def plain_word(name: str) -> str:
    """Return a column's name without case, spaces and punctuation, to compare with the usual ones."""
    return re.sub(r"[\W_]+", "", name.casefold())


def is_unnamed(name: str) -> bool:
    return name in ("", "Unnamed: 0")
