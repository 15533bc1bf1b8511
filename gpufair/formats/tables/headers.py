"""Telling a text file's title, header and comments from its data."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, islice, takewhile, zip_longest

from gpufair.core import InputError
from gpufair.formats.advice import Doubt, Remedy
from gpufair.formats.tables.cells import NOTHING, is_number
from gpufair.formats.tables.names import show
from gpufair.formats.tables.table import Head, repeats_header
from gpufair.formats.tables.text import Text

_MAX_TITLE_LINES = 10


@dataclass(frozen=True)
class Clues:
    """What the reader of one kind of file can tell about a row.

    Attributes
    ----------
    is_usual
        Whether the row is a header by its words alone.
    is_likely
        Whether it is a header where nothing else tells. None means that the user has to be asked.
    has_node
        Whether it names a node of the graph, where that is already known.
    option
        The name of the option that says whether there is a header.
    is_commented
        Whether a comment that has a cell for each of several delimited columns is their header.
    """

    is_usual: Callable[[list[str]], bool]
    is_likely: Callable[[list[str]], bool | None]
    has_node: Callable[[list[str]], bool] = lambda _: False
    option: str = "header"
    is_commented: Callable[[list[str]], bool] = lambda _: False


def find_head(text: Text, clues: Clues, has_header: bool | None) -> Head:
    """Decide where the data starts, and what heads it."""
    if not text.sample:
        raise InputError(f"{text.name} holds no data, only blank lines or comments.")
    if text.comments is None:
        _check_comments(text, clues)
    n_title_lines, header = (0, None) if has_header is False else _Top(text, clues).find_header(has_header)
    body = [line for line in text.sample[n_title_lines + bool(header) :] if not repeats_header(line.cells, header)]
    if not body:
        raise InputError(f"{text.name} has a header but no data.")
    rows = [line.cells for line in body]
    first = body[0].number
    if header is None and has_header is not False:
        header = _commented_header(text, clues)
    if header and _has_row_names(header, rows):
        header = ["", *header]

    def where(row: int) -> str:
        data = (line for line in text.lines(first) if not repeats_header(line.cells, header))
        return f"{text.name}, line {next(islice(data, row, None)).number}"

    is_whole = len(list(islice(text.lines(text.sample[-1].number), 2))) == 1
    return Head(text.name, header, rows, is_whole, where, first, n_title_lines)


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """Tell whether the first column has no cell in the header, as R writes the names of rows."""
    firsts = [row[0] for row in rows]
    if len(header) < 2 or max(map(len, rows)) != len(header) + 1:
        return False
    is_matrix = len(header) > 2 and firsts[: len(header)] == header[: len(firsts)]
    is_path = [row[1:2] for row in rows[:-1]] == [row[:1] for row in rows[1:]]
    return is_matrix or (len(set(map(len, rows))) == 1 and is_counter(firsts) and not is_path)


def is_counter(cells: list[str]) -> bool:
    """Tell whether a column counts its rows, from 0 or from 1."""
    return any(cells == list(map(str, range(start, start + len(cells)))) for start in (0, 1))


class _Top:
    """The first rows of a file, beside later ones that show what its data is like.

    Attributes
    ----------
    body, widths, are_numeric
        The later rows, their lengths, and whether each of their columns holds only numbers.
    n_prose
        How many rows at the top have words that are not in the data. The title and the header are among these.
    """

    def __init__(self, text: Text, clues: Clues) -> None:
        self.text = text
        self.clues = clues
        self.lines = text.sample
        self.rows = [line.cells for line in self.lines]
        self.body = self.rows[min(_MAX_TITLE_LINES + 1, len(self.rows) // 2) :][:100]
        self.widths = set(map(len, self.body))
        columns = islice(zip_longest(*self.body, fillvalue=""), 50)
        self.are_numeric = [all(is_number(cell or "0") for cell in column) for column in columns]
        self.n_prose = len(list(takewhile(self._is_prose, range(min(_MAX_TITLE_LINES + 1, len(self.rows))))))

    def find_header(self, has_header: bool | None) -> tuple[int, list[str] | None]:
        """Return the number of lines in the title, and the header below it."""
        if (index := self._find_usual()) is not None:
            # Usual words that recur below, as in "from to" above "to go", may as well be nodes.
            could_be_edge = index == self.n_prose and _is_word(self.rows[index][0]) and not self._n_over_numbers(index)
            if could_be_edge and not has_header:
                raise self._either_way(index)
            return index, self.rows[index]
        index = len(list(takewhile(self._is_title, range(min(self.n_prose, len(self.rows) - 1)))))
        if has_header:
            # The header that the user means may be the title, or stand behind #.
            has_none = 0 < index == self.n_prose or _commented_header(self.text, self.clues) is not None
        else:
            has_none = index == self.n_prose or max(map(len, self.rows[index:])) == 1 or not self._is_header(index)
        return index, None if has_none else self.rows[index]

    def _n_over_numbers(self, index: int) -> int:
        """Count the words of a row that stand above columns of numbers."""
        pairs = zip(self.rows[index], self.are_numeric, strict=False)
        return sum(is_numeric and _is_word(cell) and not re.match(NOTHING, cell) for cell, is_numeric in pairs)

    def _is_prose(self, index: int) -> bool:
        """Tell whether a row starts with words that are no nodes, and that no later row repeats."""
        row = self.rows[index]
        words = set(filter(_is_word, row[:2] if any(row[:2]) else row))
        if not words or self.clues.has_node(row[:1] if self.are_numeric[0] else row[:9]):
            return False
        if self.are_numeric[0] and is_number(row[0]) and not self._n_over_numbers(index):
            # The row has numbers where the data has numbers, and words where the data has words, so it is data.
            return False
        # The names above a matrix recur in its first column, so here a word that recurs is no sign of data.
        if self._n_over_numbers(index) > 2:
            return True
        later = self.body if self.are_numeric[0] else self.rows[index + 1 :]
        return all(words.isdisjoint(other) or (other == row and self.clues.is_usual(row)) for other in later)

    def _find_usual(self) -> int | None:
        """Return the row that is a header by its words alone, preferring one that is as long as the data's rows."""
        # Spaces split a header of several words to a column into too many cells.
        most = max(self.widths) if self.text.separator == " " else math.inf
        rows = enumerate(self.rows[: self.n_prose + 1])
        usual = [index for index, row in rows if 1 < len(row) <= most and self.clues.is_usual(row)]
        # Titles that span several columns may stand above the header, as in NodeXL's workbooks.
        usual = [index for index in usual if self.rows[index][0] or index + 1 not in usual]
        return next((index for index in usual if len(self.rows[index]) in self.widths), usual[0] if usual else None)

    def _is_title(self, index: int) -> bool:
        """Tell whether a row of prose is a title: more prose or a blank line follows it, or its length is unlike."""
        row = self.rows[index]
        this, *following = (line.number for line in self.lines[index : index + 3])
        if self.are_numeric[0]:
            is_set_apart = following[0] > this + 1 and following[1:] == [following[0] + 1]
            if index + 1 < self.n_prose or (is_set_apart and " " in self.text.separator.join(row)):
                return True
        elif len(self.widths) > 1:
            # In an adjacency list of names, a row of any length may be data.
            return False
        is_unlike = len(row) not in self.widths and not _has_row_names(row, self.rows[index + 1 :])
        return is_unlike and (len(row) > 2 or all(map(_is_word, row)))

    def _is_header(self, index: int) -> bool:
        """Judge a row of unusual words, which may as well be nodes that no early row names again."""
        row = self.rows[index]
        if self._n_over_numbers(index) and all(map(_is_word, row[:2])):
            return True
        has_values = any(map(is_number, row)) or row[-1].startswith("{")
        if not self.are_numeric[0] and (len(self.rows) == 1 or has_values):
            return False
        if (is_likely := self.clues.is_likely(row)) is not None:
            return is_likely
        # Names such as user17, above others like them, are data. So is a name that recurs anywhere in the file.
        are_numbered = all(re.search(r"\d", cell) for cell in row[:2] + self.body[-1][:2])
        later = self.text.lines(self.lines[index].number + 1)
        if not self.are_numeric[0] and (are_numbered or any(row[0] in cells or row[-1] in cells for _, cells in later)):
            return False
        raise self._either_way(index)

    def _either_way(self, index: int) -> InputError:
        place = f"{self.text.name}, line {self.lines[index].number}"
        cause = f"{place}: {show(' '.join(self.rows[index]))} could be a header or data."
        return header_or_data(cause, self.clues.option)


def header_or_data(cause: str, option: str = "header") -> Doubt:
    return Doubt(cause, Remedy({option: True}, "it is a header"), Remedy({option: False}, "it is data"))


def _is_word(cell: str) -> bool:
    return not is_number(cell) and not re.fullmatch(r"[\d\s,;:|']*", cell)


def _commented_header(text: Text, clues: Clues) -> list[str] | None:
    """Return the header that one of the last comments above the data holds, if it does."""
    width = Counter(len(cells) for _, cells in text.sample[:100]).most_common(1)[0][0]
    for cells in [cells for number, cells in text.remarks if number < text.sample[0].number][::-1][:3]:
        first = cells[0].lstrip("#% \t")
        names = [first, *cells[1:]] if first else cells[1:]
        is_wide_enough = len(names) == width or (len(names) > width and text.separator != " ")
        is_aligned = len(names) == width > 2 and text.separator != " "
        if not is_wide_enough or any(map(is_number, names)):
            continue
        if clues.is_usual(names) or (is_aligned and clues.is_commented(names)):
            return names
    return None


def _check_comments(text: Text, clues: Clues) -> None:
    """Refuse to drop, as a comment, what may be the row of a node whose name starts with # or %."""
    marked = [line for line in text.remarks if re.match(r"[#%]\w", line.cells[0])]
    rows = [cells for _, cells in text.sample]
    if not marked or is_number(rows[-1][0]):
        return
    names = set(chain.from_iterable(rows))
    widths = set(map(len, rows))
    for number, cells in marked:
        is_among_data = number > text.sample[0].number or not names.isdisjoint(cells[:2])
        if (is_among_data and len(cells) in widths and not clues.is_usual(cells)) or clues.has_node(cells[:1]):
            raise Doubt(
                f"{text.name}, line {number}: {show(cells[0])} could start a comment or be a node.",
                Remedy({"comments": True}, "it is a comment"),
                Remedy({"comments": False}, "it is a node"),
            )
