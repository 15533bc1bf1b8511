"""Deciding from a table's first rows what it is, and which columns are what. Where two readings fit, this asks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from gpufair.core import Floats, InputError
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.cells import is_number
from gpufair.formats.tables.headers import is_counter
from gpufair.formats.tables.names import show
from gpufair.formats.tables.table import Head, find_column, is_unnamed, plain_word

_AMOUNT_NAME = "(?i)weight|value|count|time|score|w$"
_NODE = "(node|vertex)?(id|name)?"
_END_NAMES = [
    (f"{_NODE}{first}{_NODE}", f"{_NODE}{second}{_NODE}")
    for first, second in [
        ("(source|src|from|start|origin|sender)", "(target|tgt|trg|dst|dest|destination|to|end|receiver|recipient)"),
        ("(node|vertex|id|name|user|protein|gene|n|v)(1|a)", "(node|vertex|id|name|user|protein|gene|n|v)(2|b)"),
        ("(u|i|follower|citing|ego)", "(v|j|followe[ed]|cited|alter)"),
    ]
]


@dataclass(frozen=True)
class Layout:
    """How to read a table. `form` is a value of the option `format`, and the rest are columns, from 0."""

    form: str
    ends: tuple[int, int] = (0, 1)
    weights: int | None = None


def decide_layout(head: Head, options: ReadOptions) -> Layout:
    form = options.format if options.columns or find_ends(head.header or ()) else _find_form(head, options.format)
    if form in ("matrix", "adjlist"):
        return Layout(form)
    # pandas and R put their row names first.
    first = int(len(head.header or ()) > 2 and is_unnamed(head.title(0)))
    ends = _named_ends(head, options) or _first_ends(head, first, options)
    has_third = options.weights is None and sorted(ends) == [first, first + 1] and _holds_weights(head, first)
    return Layout("edgelist" if form == "auto" else form, ends, first + 2 if has_third else None)


def _find_form(head: Head, given: str) -> str:
    if given not in ("auto", "edgelist") or not head.rows:
        return given
    if head.header is None and len(head.rows) == 2 and len(head.rows[0]) == len(head.rows[1]) > 4:
        raise InputError(
            f"{head.name} has two long rows. If one has the sources and the other the targets, transpose it. "
            "If each is a node and its neighbours, pass --format adjlist."
        )
    if given == "auto" and is_matrix(head):
        return "matrix"
    return "adjlist" if given == "auto" and _is_adjacency(head) else given


def find_ends(header: Sequence[str]) -> tuple[int, int] | None:
    """Return the columns whose names are the usual ones for the two ends of an edge."""
    words = [plain_word(name) for name in header[:100]]
    for patterns in _END_NAMES:
        first, second = ([index for index, word in enumerate(words) if re.fullmatch(end, word)] for end in patterns)
        # Beside `source` and `target`, `source_name` is a mere attribute. Beside a to z, i and j are mere names.
        if first and second and not (len(words[first[0]]) == 1 and len(words) > 6):
            return min(first, key=lambda index: len(words[index])), min(second, key=lambda index: len(words[index]))
    return None


def is_matrix(head: Head) -> bool:
    """Tell the entries of a matrix, square or not, from edges with numbers beside them."""
    has_row_names = head.header is not None and (is_unnamed(head.header[0]) or head.header[1:3] == head.column(0)[:2])
    columns = list(map(head.column, range(has_row_names, max(head.widths))))
    if min(len(columns), len(head.rows)) < 3 or not (has_row_names or len(head.widths) == 1):
        return False
    if not _are_numbers(list(chain.from_iterable(columns))):
        return False
    # Nobody writes so many numbers beside an edge, and a node's neighbours all differ.
    is_wide = len(columns) > 20 and (len(set(head.rows[0])) < len(columns) or has_row_names)
    return is_wide or _are_entries(np.array(list(map(_values, columns))).T, head.is_whole)


def _are_entries(numbers: Floats, is_whole: bool) -> bool:
    n_rows, width = numbers.shape
    if is_whole and n_rows == width and (width > 4 or not numbers.diagonal().any()):
        return True
    # As ends, the first two columns would often be the self-loop 0 0, or fractions.
    is_no_edge = (numbers[:, :2] == 0).all(axis=1) | (numbers[:, :2] % 1 > 0).all(axis=1)
    return bool(np.isin(numbers, (0, 1)).all() or (width > 3 and is_no_edge.mean() > 0.2))


def _is_adjacency(head: Head) -> bool:
    heads, least, most = head.column(0), min(head.widths), max(head.widths)
    if all(cell.endswith(":") for cell in heads):
        return True
    thirds = list(filter(None, head.column(2)))
    is_headed = head.header is not None and (is_unnamed(head.header[0]) or (least > 1 and len(head.header) >= most))
    # A fraction or networkx's dict can be no neighbour, unless ids look like that too.
    if is_headed or _has_fractions(thirds) > _has_fractions(heads) or "".join(thirds).startswith("{") or most == 1:
        return False
    if len(set(heads)) < len(heads):
        _check_widths(head)
        return False
    if least == 1 or least < most > 3:
        return True
    if least == most and not _could_be_neighbours(head):
        return False
    raise InputError(
        f"{head.where(head.column(2).index(thirds[0]))}: the third cell could be a weight or a neighbour. Pass "
        f"--format adjlist for neighbours, or --format edgelist{'' if least == most else ' --weights none'}."
    )


def _check_widths(head: Head) -> None:
    if head.header is None and 1 < min(head.widths) < max(head.widths):
        odd = next(index for index, row in enumerate(head.rows) if len(row) != len(head.rows[0]))
        raise InputError(
            f"{head.where(odd)} has {len(head.rows[odd])} cells and the first row has {len(head.rows[0])}. Put quotes "
            "around names that hold the separator, or pass --format edgelist --weights none to take the first two."
        )


def _could_be_neighbours(head: Head) -> bool:
    thirds = head.column(2)
    are_nodes = set(thirds) <= {*head.column(0), *head.column(1)} or (
        max(head.widths) > 4 and not _has_fractions(thirds)
    )
    return are_nodes and len(set(thirds)) > 1 and all(len(set(row)) == len(row) for row in head.rows)


def _named_ends(head: Head, options: ReadOptions) -> tuple[int, int] | None:
    if options.columns is None:
        return find_ends(head.header or ())
    width = max([len(head.header or ()), *head.widths])
    first, second = (find_column(head.name, head.header, width, column, "--columns") for column in options.columns)
    if first == second:
        raise InputError(f"--columns names column {first + 1} of {head.name} twice.")
    return first, second


def _first_ends(head: Head, first: int, options: ReadOptions) -> tuple[int, int]:
    if head.widths == {1}:
        raise InputError(f"{head.where(0)} has one column, but an edge needs two. Check the file, and --separator.")
    left, middle, right = (head.column(first + offset) for offset in range(3))
    name = head.title(first + 2)
    is_third_known = str(options.weights) in (str(first + 3), name) or re.match(_AMOUNT_NAME, name)
    is_open = options.format == "auto" and any(right) and not is_third_known
    if _has_fractions(left) != _has_fractions(middle) or (is_open and _ends_are_in_doubt(left, middle, right)):
        raise InputError(
            f"{head.where(0)} is {show(' '.join(head.rows[0]))}, and the first two columns may not be the nodes. "
            "Say which two are with --columns, by name or by position from 1. Ids take no thousands separator."
        )
    return first, first + 1


def _ends_are_in_doubt(left: list[str], middle: list[str], right: list[str]) -> bool:
    """Tell whether the first column could be a time or the edge's id, or another an arrow or a relation."""
    if any(not re.search(r"\w|\{", "".join(column)) for column in (middle, right)):
        return True
    if not _are_numbers(right):
        return max(_shared(middle, right), _shared(left, right)) > _shared(left, middle)
    if _has_fractions(right) or not _are_numbers(middle) or len(left) < 5 or len(set(right)) < 3:
        return False
    if not _are_numbers(left) or _are_times(left) > _are_times(middle):
        return _shared(middle, right) > 0 or len(left) > 50
    # Weights now and then equal a node's number by chance, while the two ends of an edge seldom do.
    return sum(map(str.__eq__, middle, right)) <= len(left) // 100 and _last_two_look_like_ends(left, middle, right)


def _last_two_look_like_ends(left: list[str], middle: list[str], right: list[str]) -> bool:
    """Judge three columns of whole numbers by the values that they share."""
    shared = _shared(middle, right)

    def spans_as_middle(column: list[str]) -> bool:
        return bool(0.8 * max(_values(middle)) < max(_values(column)) < 1.25 * max(_values(middle)))

    # Among many nodes, few recur in the first rows, but the two ends span the same numbers.
    if min(len(set(middle)), len(set(right))) > max(50, 0.8 * len(left)) and spans_as_middle(right):
        return not spans_as_middle(left)
    if is_counter(left):
        is_path = len(set(_values(middle) - _values(left))) <= 2
        return not is_path and (shared >= 0.3 or (len(left) > 50 and 2 * len(set(right)) > len(set(middle))))
    # The start of a sorted edge list has few sources, but they count up and no pair repeats.
    is_sorted = is_counter(list(dict.fromkeys(left))) and len(set(zip(left, middle, strict=True))) == len(left)
    return shared >= 0.3 and shared > 2 * _shared(left, middle) and not is_sorted


def _holds_weights(head: Head, first: int) -> bool:
    """Tell whether the column after the ends has no name, but for pandas's 2, and plainly holds weights."""
    cells = [cell for cell in head.column(first + 2) if cell]
    numbers = list(filter(is_number, cells))
    if head.title(first + 2) not in ("", "2") or len(numbers) <= len(cells) / 2:
        return False
    values, n_pairs = _values(numbers), len({tuple(row[first : first + 2]) for row in head.rows})
    is_rising_or_large = len(set(values)) > 2 and (min(np.diff(values)) >= 0 or max(values) > 1e5)
    # A log of events repeats its pairs.
    if _are_times(numbers) or (is_rising_or_large and n_pairs < 0.8 * len(head.rows)):
        raise InputError(
            f"{head.where(0)}: column {first + 3} could be weights or times. Pass --weights {first + 3} to weigh "
            "the edges by it, --weights count to weigh them by their number of rows, or --weights none."
        )
    return True


def _are_times(numbers: list[str]) -> bool:
    """Tell whether these could be years, dates, or seconds since 1970."""
    least, most = min(values := _values(numbers)), max(values)
    return bool(1800 <= least <= most <= 2100 or 1.8e7 <= least <= most <= 4 * least)


def _shared(one: list[str], other: list[str]) -> float:
    return len(set(one) & set(other)) / len({*one, *other})


def _are_numbers(cells: list[str]) -> bool:
    return any(cells) and all(map(is_number, set(cells) - {""}))


def _has_fractions(cells: list[str]) -> bool:
    return _are_numbers(cells) and any(not value.is_integer() for value in _values(list(set(cells))))


def _values(numbers: list[str]) -> Floats:
    return np.array([float(number.replace(",", ".") or 0) for number in numbers])
