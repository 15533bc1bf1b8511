"""Deciding from a table's first rows what it is, and which columns are what. Where two readings fit, this asks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gpufair.core import InputError
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.headers import is_counter
from gpufair.formats.tables.names import is_number, show
from gpufair.formats.tables.table import Head, find_column, is_unnamed, plain_word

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
    form = options.format
    if form in ("auto", "edgelist") and not options.columns and head.rows and not find_ends(head.header or ()):
        if head.header is None and len(head.rows) == 2 and len(head.widths) == 1 and min(head.widths) > 4:
            raise InputError(
                f"{head.name} has two long rows. If one has the sources and the other the targets, transpose it or "
                "pass --format edge_index. If each is a node and its neighbours, pass --format adjlist."
            )
        if form == "auto":
            form = "matrix" if is_matrix(head) else "adjlist" if _is_adjacency(head) else form
    if form in ("matrix", "adjlist", "edge_index"):
        return Layout(form)
    ends = _choose_ends(head, options)
    weights = _unnamed_weights(head, ends) if options.weights is None else None
    return Layout("bipartite" if form == "bipartite" else "edgelist", ends, weights)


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
    names = head.header or []
    has_row_names = bool(names) and (is_unnamed(names[0]) or names[1:3] == head.column(0)[:2])
    rows = [row[1:] if has_row_names else row for row in head.rows[:200]]
    width = max(map(len, rows))
    if min(width, len(rows)) < 3 or (len(head.widths) > 1 and not has_row_names):
        return False
    if not all(is_number(cell or "0") for row in rows for cell in row):
        return False
    entries = [[_value(cell or "0") for cell in row] for row in rows]
    if all(value in (0, 1) for row in entries for value in row):
        return True
    if head.is_whole and len(head.rows) == width:
        return width > 4 or not any(row[index] for index, row in enumerate(entries) if index < len(row))
    # As ends, the first two columns would be mostly the self-loop 0 0, or fractions.
    n_unlike = sum(row[:2] == [0, 0] or all(value % 1 for value in row[:2]) for row in entries)
    return (width > 3 and n_unlike > len(rows) / 3) or (width > 20 and not head.is_whole and n_unlike > 0)


def _is_adjacency(head: Head) -> bool:
    heads, least, most = head.column(0), min(head.widths), max(head.widths)
    if head.header and (is_unnamed(head.header[0]) or (least > 1 and len(head.header) >= most)):
        return False
    if all(cell.endswith(":") for cell in heads):
        return True
    wide = [row for row in head.rows if len(row) > 2]
    thirds = [row[2] for row in wide]
    # A fraction or networkx's dict can be no neighbour, unless ids look like that too.
    if (
        most < 2
        or least == most == 2
        or (_has_fractions(thirds) and not _has_fractions(heads))
        or any(cell[:1] == "{" for cell in thirds)
    ):
        return False
    if len(set(heads)) < len(heads):
        if least in (1, most) or head.header:
            return False
        odd = next(index for index, row in enumerate(head.rows) if len(row) != len(head.rows[0]))
        raise InputError(
            f"{head.where(odd)} has {len(head.rows[odd])} cells and the first row has {len(head.rows[0])}. Put quotes "
            "around names that hold the separator, or pass --format edgelist --weights none to take the first two."
        )
    if least == 1 or least < most > 3:
        return True
    could_be_neighbours = all(len(set(row)) == len(row) for row in wide) and len(set(thirds)) > 1
    if least == most and not (
        could_be_neighbours
        and (set(thirds) <= {*heads, *head.column(1)} or (most > 4 and _are_numbers(thirds) == _are_numbers(heads)))
    ):
        return False
    raise InputError(
        f"{head.where(head.rows.index(wide[0]))}: the third cell could be a weight or a neighbour. Pass --format "
        f"adjlist for a node and its neighbours, or --format edgelist{'' if least == most else ' --weights none'}."
    )


def _choose_ends(head: Head, options: ReadOptions) -> tuple[int, int]:
    width = max([len(head.header or ()), *head.widths])
    if options.columns is not None:
        first, second = (find_column(head.name, head.header, width, column, "--columns") for column in options.columns)
        if first == second:
            raise InputError(f"--columns names column {first + 1} of {head.name} twice.")
        return first, second
    if usual := find_ends(head.header or ()):
        return usual
    if not head.rows:
        return 0, 1
    if (width := max(head.widths)) < 2:
        raise InputError(
            f"{head.where(0)} has one column, but an edge needs two. Check that this is the graph, and --separator."
        )
    first = int(bool(head.header and width > 2 and is_unnamed(head.header[0])))
    columns = [head.column(index) for index in range(first, min(width, first + 4))]
    if _has_fractions(columns[0]) != _has_fractions(columns[1]):
        fault = "one of the first columns holds fractions or thousands separators"
    elif (
        len(columns) > 2
        and options.format == "auto"
        and not _names_third(head, first, options)
        and _ends_are_in_doubt(*columns[:3])
    ):
        fault = "the first two columns may not be the nodes"
    else:
        return first, first + 1
    raise InputError(
        f"{head.where(0)} is {show(' '.join(head.rows[0]))}, and {fault}. Say which two hold the ends with --columns, "
        "by name or by position from 1."
    )


def _names_third(head: Head, first: int, options: ReadOptions) -> bool:
    """Tell whether the header or the user says that the third column is no node."""
    name = "".join((head.header or [])[first + 2 : first + 3])
    return str(options.weights) in (str(first + 3), name) or bool(
        re.match("weight|value|count|time|score|w$", plain_word(name))
    )


def _ends_are_in_doubt(left: list[str], middle: list[str], right: list[str]) -> bool:
    """Tell whether the first column could be a time or the edge's id, or the second an arrow or a relation."""
    if not any(map(str.isalnum, "".join(middle))) or (
        len(set(middle)) == 1 and not any(map(str.isalnum, "".join(right)))
    ):
        return any(right)
    if (
        _are_numbers(left) != _are_numbers(middle)
        and _are_numbers(right) == _are_numbers(middle)
        and len(set(left)) == len(left) > 4
    ):
        return _shared(middle, right) > 0 or not _are_numbers(right)
    if is_counter(left) and not any(map(str.isalnum, "".join(right))):
        return any(right)
    if not _are_numbers(right):
        return max(_shared(middle, right), _shared(left, right)) > _shared(left, middle)
    if _has_fractions(right) or not _are_numbers(middle) or len(left) < 5 or len(set(right)) < 3:
        return False
    if _are_times(left) and not _are_times(middle):
        return True
    # Weights now and then equal a node's number by chance, while the two ends of an edge seldom do.
    if sum(map(str.__eq__, middle, right)) > len(left) // 100:
        return False
    shared = _shared(middle, right)
    if is_counter(left):
        is_path = len({_value(other) - _value(one) for one, other in zip(left, middle, strict=True)}) <= 2
        return not is_path and (shared >= 0.3 or (len(left) > 50 and 2 * len(set(right)) > len(set(middle))))
    # The start of a sorted edge list has few sources, but they count up and no pair repeats.
    is_sorted = is_counter(list(dict.fromkeys(left))) and len(set(zip(left, middle, strict=True))) == len(left)
    return shared >= 0.3 and shared > 2 * _shared(left, middle) and not is_sorted


def _unnamed_weights(head: Head, ends: tuple[int, int]) -> int | None:
    """Return the column after the first two, if it has no name and plainly holds weights."""
    first = int(bool(head.header and is_unnamed(head.header[0])))
    third = first + 2
    # pandas numbers the columns that have no name.
    if max(ends) != first + 1 or min(ends) != first or "".join((head.header or [])[third : third + 1]) not in ("", "2"):
        return None
    cells = [cell for cell in head.column(third) if cell]
    if not cells or not any(map(is_number, cells)) or sum(map(is_number, cells)) < len(cells) / 2:
        return None
    if _are_numbers(cells):
        values = list(map(_value, cells))
        has_repeats = len(set(zip(head.column(ends[0]), head.column(ends[1]), strict=True))) < 0.8 * len(head.rows)
        if _are_times(cells) or (
            has_repeats and len(set(values)) > 2 and (values == sorted(values) or max(values) > 1e5)
        ):
            raise InputError(
                f"{head.where(0)}: column {third + 1} could be weights or times. Pass --weights {third + 1} to weigh "
                "the edges by it, --weights count to weigh them by their number of rows, or --weights none."
            )
    return third


def _are_times(cells: list[str]) -> bool:
    """Tell whether these could be years, dates as numbers, or seconds since 1970."""
    if not _are_numbers(cells):
        return all(re.match(r"\d+[-/:]\d+[-/:]\d", cell) for cell in cells)
    least, most = min(values := [_value(cell) for cell in cells if cell]), max(values)
    return 1800 <= least <= most <= 2100 or 1.8e7 <= least <= most <= 4 * least


def _shared(one: list[str], other: list[str]) -> float:
    return len(set(one) & set(other)) / len({*one, *other})


def _are_numbers(cells: list[str]) -> bool:
    return any(cells) and all(map(is_number, set(cells) - {""}))


def _has_fractions(cells: list[str]) -> bool:
    return _are_numbers(cells) and any(_value(cell) % 1 for cell in set(cells) if cell)


def _value(cell: str) -> float:
    return float(cell.replace(",", "."))
