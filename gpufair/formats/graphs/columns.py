"""Which columns of a list of edges hold the two ends, and whether a third with no name holds weights.

A header with the usual names settles it. Otherwise the first two columns are the ends unless there is evidence against
them, which is taken from the first rows and from rows spread over the whole table.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpufair.core import Floats, InputError
from gpufair.formats.advice import Doubt, Remedy
from gpufair.formats.graphs.layout import find_ends
from gpufair.formats.options import SEPARATORS, ReadOptions
from gpufair.formats.tables.cells import NOTHING, NUMBER, TEXT, Cells, matches
from gpufair.formats.tables.names import show
from gpufair.formats.tables.table import SAMPLED_ROWS, Table, is_unnamed

_AMOUNT_NAME = "(?i)weight|value|count|time|score|w$"
_MOST_COLUMNS_COMPARED = 8
# With fewer rows, columns of numbers fall into any pattern by chance.
_LEAST_ROWS = 5
_MANY_ROWS = 30


@dataclass(frozen=True, eq=False)
class _Column:
    """The cells of one column in some `rows` of a table."""

    index: int
    rows: NDArray[np.intp]
    cells: Cells

    @cached_property
    def values(self) -> list[str]:
        return list(self.cells.cast(TEXT).drop_null().to_pylist())

    @cached_property
    def numbers(self) -> Floats | None:
        """The cells that are filled, if all are numbers."""
        if not pa.types.is_integer(self.cells.type) and not matches(self.cells.drop_null(), NUMBER).all():
            return None
        return _as_floats(self.values) if self.values else None

    @cached_property
    def variety(self) -> int:
        return len(set(self.values))

    @property
    def has_fractions(self) -> bool:
        return self.numbers is not None and not pa.types.is_integer(self.cells.type) and bool((self.numbers % 1).any())

    @property
    def is_punctuation(self) -> bool:
        """Whether it holds no letter or digit at all, as a column of arrows does."""
        return bool(self.values) and not any(re.search(r"\w", value) for value in self.values)

    @property
    def never_falls(self) -> bool:
        return self.numbers is not None and bool((np.diff(self.numbers) >= 0).all())

    @property
    def numbers_the_rows(self) -> bool:
        numbers = self.numbers
        return numbers is not None and len(numbers) == len(self.rows) and np.ptp(numbers - self.rows) == 0


def _sample(table: Table, index: int) -> _Column:
    first_rows = np.arange(min(table.n_rows, SAMPLED_ROWS))
    rows = np.union1d(first_rows, np.linspace(0, table.n_rows - 1, len(first_rows), dtype=np.intp))
    return _Column(index, rows, table.column(index).take(rows))


def _as_floats(numbers: list[str]) -> Floats:
    return np.array([float(number.replace(",", ".")) for number in numbers])


def first_column(table: Table) -> int:
    """Return the first column after the row names that pandas and R write."""
    return int(table.header is not None and table.width > 2 and is_unnamed(table.header[0]))


def choose_ends(table: Table, options: ReadOptions) -> tuple[int, int]:
    if options.columns is not None:
        source, target = (table.find(column, "--columns") for column in options.columns)
        if source == target:
            raise InputError(f"--columns names column {source + 1} of {table.name} twice.")
        return source, target
    if named := find_ends(table.header or ()):
        return named
    if table.width < 2:
        remedies = (Remedy({"separator": name}) for name in SEPARATORS)
        raise Doubt(f"{table.where(0)} has one column, but an edge needs two.", *remedies)
    first = first_column(table)
    if table.n_rows:
        _check_first_two(table, first, options)
    return first, first + 1


def _check_first_two(table: Table, first: int, options: ReadOptions) -> None:
    columns = [_sample(table, index) for index in range(first, min(table.width, first + _MOST_COLUMNS_COMPARED))]
    source, target, *further = columns
    candidates = [source, target, *(column for column in further if not _is_amount(table, column, options))]
    pairs = [pair for pair in combinations(candidates, 2) if pair != (source, target)]
    rivals = sorted((pair for pair in pairs if _could_be_ends(*pair)), key=lambda pair: -_kinship(*pair))[:3]
    remedies = [Remedy({"columns": (one.index + 1, other.index + 1)}) for one, other in rivals]
    as_they_are = {"columns": (first + 1, first + 2)}

    if source.is_punctuation or target.is_punctuation:
        cause = "one of the first two columns holds no ids"
    elif source.has_fractions != target.has_fractions:
        cause = "one of the first two columns holds fractions, or numbers with a thousands separator"
        if not rivals and source.numbers is not None and target.numbers is not None:
            remedies = [Remedy(as_they_are, "such numbers are the ids")]
    elif options.format != "bipartite" and _describes_its_rows(source, target, further, bool(table.header)):
        cause = "the first two columns look like a key and a category"
        cause += "" if rivals else ", and no two columns hold the ends of an edge"
    elif options.format == "auto" and any(_is_likelier(rival, source, target) for rival in rivals):
        cause = "the first two columns may not be the nodes"
        if _kinship(source, target) >= _kinship(*rivals[0]) / 2:
            remedies.append(Remedy(as_they_are, "they are"))
    else:
        return
    row = " ".join(str(table.column(column.index)[0].as_py()) for column in columns if column.cells[0].is_valid)
    raise Doubt(f"{table.where(0)} is {show(row)}: {cause}.", *remedies)


def _is_amount(table: Table, column: _Column, options: ReadOptions) -> bool:
    title = table.title(column.index)
    return str(options.weights) in (str(column.index + 1), title) or re.match(_AMOUNT_NAME, title) is not None


def _kinship(one: _Column, other: _Column) -> float:
    """Return how far two columns draw on the same nodes, from 0 to 1.

    For words it is the share of the distinct words that are in both. Few numbers recur in a sample of a large graph, so
    for numbers it is how much their ranges overlap.
    """
    if not one.values or not other.values or one.has_fractions or other.has_fractions:
        return 0
    if one.numbers is None or other.numbers is None:
        return len(set(one.values) & set(other.values)) / len({*one.values, *other.values})
    lows = sorted([one.numbers.min(), other.numbers.min()])
    highs = sorted([one.numbers.max(), other.numbers.max()])
    return float(max(highs[0] - lows[1] + 1, 0) / (highs[1] - lows[0] + 1))


def _could_be_ends(one: _Column, other: _Column) -> bool:
    """Tell whether two columns draw on the same nodes, yet seldom have the same one in a row."""
    are_numbers = one.numbers is not None and other.numbers is not None
    if one.is_punctuation or _kinship(one, other) <= (0.3 if are_numbers else 0):
        return False
    if are_numbers and (one.cells.null_count or other.cells.null_count or 2 * other.variety < one.variety):
        return False
    # Unrelated columns, such as ids and weights, agree this often by chance. True ends agree far less often.
    names, counts = np.unique(one.values, return_counts=True)
    frequency = dict(zip(names.tolist(), counts / len(one.values), strict=True))
    n_by_chance = sum(frequency.get(value, 0) for value in other.values)
    return bool(_n_self_loops(one, other) <= n_by_chance / 4)


def _n_self_loops(one: _Column, other: _Column) -> int:
    rows = zip(one.cells.cast(TEXT).to_pylist(), other.cells.cast(TEXT).to_pylist(), strict=True)
    return sum(cell is not None and cell == beside for cell, beside in rows)


def _describes_its_rows(key: _Column, category: _Column, further: list[_Column], has_header: bool) -> bool:
    """Tell whether this is a table about things, such as Cytoscape's table of edges or any table of nodes.

    Its first column is a key, its second has a few values that are no keys, and it goes on with more words.
    """
    n_rows = len(key.rows)
    if not further or n_rows < 4 or key.variety < n_rows or category.variety > n_rows / 2:
        return False
    has_words = any(column.values and column.numbers is None and column.values[0][0] != "{" for column in further)
    could_be_star = category.variety == 1 and (key.numbers is None) == (category.numbers is None)
    is_star = could_be_star and len(further) == 1 and not has_header
    return has_words and set(key.values).isdisjoint(category.values) and not is_star


def _is_likelier(rival: tuple[_Column, _Column], source: _Column, target: _Column) -> bool:
    """Tell whether another pair of columns has a better claim to be the ends than the first two."""
    own = _kinship(source, target)
    theirs = _kinship(*rival)
    if any(column.numbers is None for column in rival):
        return theirs > own and not {source, target}.isdisjoint(rival)
    if len(source.rows) < _LEAST_ROWS or rival[1].variety < 3:
        return False
    if source.numbers is None or target.numbers is None:
        return own == 0 and not {source, target}.isdisjoint(rival)
    if _are_times(source.numbers) and not _are_times(rival[1].numbers):
        return True
    # A short list may well have its hubs in one column and their leaves in the other.
    are_hubs_and_leaves = len(source.rows) < _MANY_ROWS and target.variety == len(target.rows)
    # The two sides of a bipartite graph are often numbered one after the other.
    are_two_sides = 0 < target.numbers.min() - source.numbers.max() <= 2 and not source.numbers_the_rows
    if own < theirs / 2 and not (are_hubs_and_leaves or are_two_sides) and (own == 0 or len(source.rows) >= _MANY_ROWS):
        return True
    return rival[0] is target and _could_be_clock(source, target, rival[1])


def _could_be_clock(first: _Column, second: _Column, third: _Column) -> bool:
    """Tell whether the first of three columns counts rows or time, though it spans the same numbers as the ids."""
    assert first.numbers is not None and second.numbers is not None and third.numbers is not None
    if not first.never_falls or {len(first.numbers), len(second.numbers)} != {len(third.numbers)}:
        return False
    if first.numbers_the_rows:
        is_path = len(set(second.numbers - first.numbers)) <= 2
        return not is_path
    # Lists of contacts put the lower id first, and have a person in several rows at one time.
    has_lower_first = (second.numbers < third.numbers).all() and len(set(np.sign(second.numbers - first.numbers))) > 1
    n_repeats = len(first.rows) - len(set(zip(first.values, second.values, strict=True)))
    return bool(has_lower_first) or n_repeats + _n_self_loops(first, second) > max(3, len(first.rows) / 20)


def _are_times(numbers: Floats | None) -> bool:
    """Tell whether these could be years, dates, or seconds since 1970."""
    if numbers is None:
        return False
    least = numbers.min()
    most = numbers.max()
    return bool(1800 <= least <= most <= 2100 or 1.8e7 <= least <= most <= 4 * least)


def unnamed_weights(table: Table, ends: tuple[int, int]) -> tuple[int | None, tuple[str, ...]]:
    """Return the column after the two ends if it has no name and plainly holds weights, and any note about it."""
    first = first_column(table)
    index = first + 2
    if sorted(ends) != [first, first + 1] or index >= table.width or table.n_rows == 0:
        return None, ()
    # pandas gives an unnamed third column the title 2.
    if table.header and table.header[index] not in ("", "2"):
        return None, ()
    column = _sample(table, index)
    cells = column.cells.drop_null()
    is_number = matches(cells, NUMBER)
    if is_number.sum() <= (~matches(cells, NOTHING)).sum() / 2:
        return None, ()
    column = _Column(index, column.rows, cells.filter(is_number))
    if sign := _sign_of_times(column, _sample(table, first), _sample(table, first + 1)):
        raise Doubt(
            f"{table.where(0)}: column {index + 1} could be weights or times, since {sign}.",
            Remedy({"weights": index + 1}, "it holds weights"),
            Remedy({"weights": "none"}, "it holds times"),
            Remedy({"weights": "count"}, "each row is one event"),
        )
    if column.never_falls and column.variety > 2 and len(column.rows) >= _LEAST_ROWS:
        doubt = f"Column {index + 1} of {table.name} never falls from one row to the next, so it could hold times."
        return index, (f"{doubt} It was read as weights.",)
    return index, ()


def _sign_of_times(column: _Column, source: _Column, target: _Column) -> str | None:
    """Return what makes a column of numbers look like times, if anything does."""
    numbers = column.numbers
    assert numbers is not None
    if _are_times(numbers):
        return "its numbers could be years or dates"
    if column.variety < 3:
        return None
    pairs = set(zip(source.cells.to_pylist(), target.cells.to_pylist(), strict=True))
    if len(pairs) < 0.8 * len(source.rows) and (column.never_falls or numbers.max() > 1e5):
        return "the same pairs recur with other numbers, as in a log of events"
    if not column.never_falls or len(numbers) < _LEAST_ROWS:
        return None
    if numbers[0] == 0:
        return "it starts at 0 and never falls"
    if not column.has_fractions and np.gcd.reduce(np.diff(numbers).astype(np.int64)) > 1:
        return "it never falls and moves in ticks"
    return None
