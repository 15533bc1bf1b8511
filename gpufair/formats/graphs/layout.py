"""Deciding from a table's first rows whether it is a matrix, an adjacency list or a list of edges."""

import re
from collections.abc import Sequence

from gpufair.formats.advice import Doubt, Remedy
from gpufair.formats.graphs.matrices import is_matrix, names_both_sides
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.cells import is_number
from gpufair.formats.tables.headers import Clues, is_counter
from gpufair.formats.tables.table import Head, is_unnamed, plain_word
from gpufair.formats.tables.text import Text

_NODE = "(node|vertex)?(id|name)?"
_END_NAMES = [
    (f"{_NODE}{first}{_NODE}", f"{_NODE}{second}{_NODE}")
    for first, second in [
        ("(source|src|from|start|origin|sender)", "(target|tgt|trg|dst|dest|destination|to|end|receiver|recipient)"),
        ("(node|vertex|id|name|user|protein|gene|n|v)(1|a)", "(node|vertex|id|name|user|protein|gene|n|v)(2|b)"),
        ("(u|i|follower|citing|ego)", "(v|j|followe[ed]|cited|alter)"),
    ]
]
AS_NEIGHBOURS = Remedy({"format": "adjlist"}, "each line is a node and its neighbours")
AS_SIF = Remedy({"format": "sif"}, "the second cell of a line is a kind of relation")


def find_form(head: Head, options: ReadOptions) -> str:
    """Return "matrix", "adjlist" or "edgelist". A table of two kinds of node is a matrix or an edge list too."""
    if options.format in ("matrix", "adjlist"):
        return options.format
    if options.columns or find_ends(head.header or ()) or not head.rows:
        return "edgelist"
    _refuse_transposed(head)
    if len(head.widths) > 1 and could_list_relations(head):
        raise Doubt(f"{head.name} has rows of several lengths, whose second cells are no nodes.", AS_SIF)
    if options.format != "edgelist" and is_matrix(head):
        return "matrix"
    return "adjlist" if options.format == "auto" and _is_adjacency(head) else "edgelist"


def find_ends(header: Sequence[str]) -> tuple[int, int] | None:
    """Return the columns whose names are the usual ones for the two ends of an edge."""
    words = [plain_word(name) for name in header[:100]]
    for patterns in _END_NAMES:
        first, second = ([index for index, word in enumerate(words) if re.fullmatch(end, word)] for end in patterns)
        # In a table with many columns that are named by single letters, i and j need not be the ends.
        if first and second and not (len(words[first[0]]) == 1 and len(words) > 6):
            # Take the shortest names: beside `source` and `target`, `source_name` is just an attribute.
            return min(first, key=lambda index: len(words[index])), min(second, key=lambda index: len(words[index]))
    return None


def header_clues(text: Text, options: ReadOptions) -> Clues:
    """Return what marks a row of a graph file as its header."""
    wanted = {str(column).casefold() for column in options.columns or () if not str(column).isdecimal()}
    rows = [line.cells for line in text.sample]

    def is_usual(cells: list[str]) -> bool:
        if wanted and wanted <= {cell.casefold() for cell in cells}:
            return True
        if cells[0] == "":
            return _heads_an_index(cells, rows)
        if cells in rows[:12] and _heads_a_matrix(cells, rows[rows.index(cells) + 1 :]):
            return True
        return not any(map(is_number, cells[:3])) and _names_ends(cells, rows)

    # In an adjacency list, a first row that shares no name with the others is a separate component, and no header.
    return Clues(is_usual, is_likely=lambda _: False if options.format == "adjlist" else None)


def _heads_an_index(cells: list[str], rows: list[list[str]]) -> bool:
    """Tell a header that leaves its corner blank, as pandas and R do, from an edge that lacks its first end."""
    numbers_of_pandas = ["0", "1"]
    first_row_names = [row[0] for row in rows[1:3]]
    are_names = len(set(cells)) == len(cells) and cells[1:3] in (numbers_of_pandas, first_row_names)
    return len(cells) > 2 and (not is_number(cells[1]) or are_names)


def _heads_a_matrix(cells: list[str], below: list[list[str]]) -> bool:
    if len(below) < 3:
        return False
    if is_number(cells[0]):
        # pandas numbers the columns of a matrix that has no names.
        head = Head("", None, below, True, str)
        return is_counter(cells) and head.widths == {len(cells)} == {len(below)} and is_matrix(head)
    firsts = [row[0] for row in below]
    has_entries = any(map(is_number, below[1][1:]))
    return has_entries and any(names_both_sides(cells[skipped:], firsts) for skipped in (0, 1))


def _names_ends(cells: list[str], rows: list[list[str]]) -> bool:
    """Tell whether a row has the usual names for the ends of an edge, and these are not what the nodes are called."""
    ends = find_ends(cells)
    if ends is None:
        return len(cells) > 1 and re.match("neighbo|adjacen", plain_word(cells[1])) is not None
    source = cells[ends[0]]
    # Where nodes are letters, u and v may well be two of them.
    if len(source) == 1 and ends != (0, 1) and not is_number(rows[-1][0]):
        return False
    # Where nodes are called user3 and user4, "user1,user2" is an edge.
    sibling = re.compile(re.escape(source[:-1]) + r"([03-9]|\d\d+)")
    return not (source.endswith("1") and any(sibling.fullmatch(cell) for row in rows[:200] for cell in row[:2]))


def _refuse_transposed(head: Head) -> None:
    if head.header is None and len(head.rows) == 2 and len(head.rows[0]) == len(head.rows[1]) > 4:
        cause = f"{head.name} has two long rows. If one has the sources and the other the targets, transpose it."
        remedies = [AS_NEIGHBOURS] if could_list_neighbours(head) else []
        raise Doubt(cause, *remedies, otherwise="")


def _is_adjacency(head: Head) -> bool:
    """Tell whether each row is a node and its neighbours. The evidence is a row for each node, of any length."""
    heads = head.column(0)
    if all(cell.endswith(":") for cell in heads):
        return True
    least = min(head.widths)
    most = max(head.widths)
    header = head.header or []
    has_title_for_each = bool(header) and (is_unnamed(header[0]) or (least > 1 and len(header) >= most))
    if has_title_for_each or most == 1 or _has_amounts(head):
        return False
    if len(set(heads)) < len(heads):
        _refuse_ragged_edges(head)
        return False
    if least == 1 or least < most > 3:
        return True
    if least == most and not _thirds_could_be_neighbours(head):
        return False
    first_long = next(index for index, row in enumerate(head.rows) if len(row) > 2)
    raise Doubt(
        f"{head.where(first_long)}: the third cell could be a weight or a neighbour.",
        AS_NEIGHBOURS,
        Remedy({"format": "edgelist"}, "each line is one edge"),
    )


def could_list_neighbours(head: Head) -> bool:
    """Tell whether every cell could be a node id, if the rows were read as an adjacency list."""
    heads = head.column(0)
    if max(head.widths) <= 2:
        # A word that stands alone among numbers heads a section.
        return len({is_number(row[0]) for row in head.rows}) == 1 or not all(
            map(is_number, filter(None, head.column(1)))
        )
    has_no_repeats = len(set(heads)) == len(heads) and all(len(set(row[1:])) == len(row[1:]) for row in head.rows)
    return has_no_repeats and not _has_amounts(head) and not _has_relations(head)


def could_list_relations(head: Head) -> bool:
    """Tell whether the rows are those of SIF: a node alone, or a node, a kind of relation and further nodes."""
    return head.header is None and 2 not in head.widths and _has_relations(head)


def _has_relations(head: Head) -> bool:
    """Tell whether the second cells are a few words that stand nowhere else, between cells that name the same nodes."""
    seconds = [cell for cell in head.column(1) if cell]
    firsts = set(head.column(0))
    later = {cell for row in head.rows for cell in row[2:]}
    are_apart = set(seconds).isdisjoint(firsts | later) and not any(map(is_number, seconds))
    return are_apart and len(set(seconds)) <= len(seconds) / 2 and not firsts.isdisjoint(later)


def _has_amounts(head: Head) -> bool:
    """Tell whether the third cells are networkx's dicts, or hold fractions while the first cells do not."""
    thirds = [cell for cell in head.column(2) if cell]
    return "".join(thirds).startswith("{") or (_has_fractions(thirds) and not _has_fractions(head.column(0)))


def _has_fractions(cells: list[str]) -> bool:
    return all(map(is_number, cells)) and any(float(cell.replace(",", ".")) % 1 for cell in cells)


def _refuse_ragged_edges(head: Head) -> None:
    """Refuse rows of several lengths under no header, in which a name may hold the separator."""
    if head.header is not None or not 1 < min(head.widths) < max(head.widths):
        return
    further = [cell for row in head.rows for cell in row[2:]]
    odd = next(index for index, row in enumerate(head.rows) if len(row) != len(head.rows[0]))
    remedies = []
    if set(head.column(0)).intersection(head.column(1)) and not _look_like_names(further, head):
        remedies = [Remedy({"format": "edgelist", "weights": "none"}, "only the first two cells of a line matter")]
        if max(head.widths) == 3:
            remedies.append(Remedy({"format": "edgelist", "weights": 3}, "the third is a weight, left out if it is 1"))
    raise Doubt(
        f"{head.where(odd)} has {len(head.rows[odd])} cells and the first row has {len(head.rows[0])}. "
        "Put quotes around any name that holds the separator.",
        *remedies,
    )


def _look_like_names(cells: list[str], head: Head) -> bool:
    """Tell whether some of these cells are words that also stand among the first two of a row."""
    ends = {*head.column(0), *head.column(1)}
    return any(cell in ends and not is_number(cell) for cell in cells)


def _thirds_could_be_neighbours(head: Head) -> bool:
    """Tell whether rows of one length could be an adjacency list, as they are in a graph of nearest neighbours."""
    thirds = head.column(2)
    are_nodes = set(thirds) <= {*head.column(0), *head.column(1)} or max(head.widths) > 4
    is_one_kind = len({is_number(cell) for row in head.rows for cell in row}) == 1
    has_no_repeats = all(len(set(row)) == len(row) for row in head.rows)
    return are_nodes and is_one_kind and has_no_repeats and len(set(thirds)) > 1
