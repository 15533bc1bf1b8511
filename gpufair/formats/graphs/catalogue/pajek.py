"""Pajek's .net, also as Infomap writes it. igraph stops at a blank line without a word, so it is parsed here."""

import html
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from gpufair.core import InputError
from gpufair.formats.graphs.listing import Format, Listing, check_declared, edge_columns, list_columns, neighbour_pairs
from gpufair.formats.tables.files import File
from gpufair.formats.tables.names import is_number
from gpufair.formats.tables.table import as_columns
from gpufair.formats.tables.text import Text

_EDGE_SECTIONS = ("*edges", "*arcs", "*links", "*edgeslist", "*arcslist", "*matrix")
_Section = tuple[list[str], list[list[str]]]


def _read(file: File) -> Listing:
    (title, rows), *relations = _sections(file)
    n_nodes, n_first_kind = ([int(cell[:30]) for cell in title[1:3] if cell.isdecimal()] + [0, 0])[:2]
    check_declared(file.name, n_nodes, 0, len(file.utf8))
    nodes: dict[str, Any] = {row[0]: _vertex(row[1:]) for row in rows}
    has_repeats = len(nodes) < len(rows)
    if len(nodes) < n_nodes:
        nodes = {str(number): {} for number in range(1, n_nodes + 1)} | nodes
    if has_repeats or len(nodes) > n_nodes > 0 or not all(map(str.isdecimal, nodes)):
        raise InputError(f"{file.name}: the lines below *Vertices do not each start with the number of one vertex.")

    edges, are_arcs = list[Any](), list[bool]()
    for (kind, *_), rows in relations:
        rows = _matrix_rows(file.name, rows, len(nodes), n_first_kind) if kind == "*matrix" else rows
        # A row may start with its relation, as in "2: 1 5", and end in words on how to draw it.
        rows = [row[1:] or row if row[0][-1:] == ":" else row for row in rows]
        edges += (
            neighbour_pairs(rows)
            if kind.endswith("list")
            else [
                row[:2] if row[2:] and row[2].isalpha() and row[2].lower() not in ("inf", "nan") else row
                for row in rows
            ]
        )
        are_arcs += [not (kind.startswith("*edges") or n_first_kind)] * (len(edges) - len(are_arcs))
    ids = sorted(nodes, key=lambda number: (len(number), number))
    columns = as_columns([nodes[number] | {"id": number} for number in ids])
    listing = list_columns(file.name, "Pajek", columns, edge_columns(edges), np.array(are_arcs, bool))
    namings = ({"label": listing.namings["name"]} if "name" in listing.namings else {}) | {"number": ids}
    n_joined = len({title[1] for title, _ in relations if "".join(title[1:]).startswith(":")})
    notes = (f"Joined the {n_joined} relations of {file.name} into one graph.",) if n_joined > 1 else ()
    return replace(listing, namings=namings, notes=notes)


def _sections(file: File) -> list[_Section]:
    """Return the title and the rows of the vertices, and of each list of edges."""
    sections: list[_Section] = [(["*network"], [])]
    # A project file goes on with partitions and vectors.
    for _, cells in takewhile(
        lambda line: line.cells[0].lower() not in ("*partition", "*vector"), Text(file.name, file.utf8).lines()
    ):
        if cells[0].startswith("*"):
            sections.append(([cell.lower() for cell in cells], []))
        else:
            sections[-1][1].append(cells)
    sections = [(title, rows) for title, rows in sections if rows or title[0] != "*network"]
    kinds = [title[0] for title, _ in sections]
    if len(kinds) < 2 or kinds[0] != "*vertices" or not set(kinds[1:]) <= set(_EDGE_SECTIONS):
        raise InputError(f"{file.name} is cut short, or is not one Pajek network: *Vertices, then *Edges or *Arcs.")
    return sections


def _matrix_rows(name: str, rows: list[list[str]], n_nodes: int, n_first_kind: int) -> list[list[str]]:
    """List a matrix. Where there are two kinds of vertex, its rows are the first and its columns the second."""
    entries, width = [cell for row in rows for cell in row], n_nodes - n_first_kind
    if len(entries) != (n_first_kind or width) * width or not all(map(is_number, entries)):
        raise InputError(f"{name}: its *Matrix is not a number for each pair of vertices.")
    filled = ((*divmod(place, width), entry) for place, entry in enumerate(entries) if entry.strip("0."))
    return [[str(row + 1), str(column + 1 + n_first_kind), entry] for row, column, entry in filled]


def _vertex(cells: list[str]) -> dict[str, Any]:
    """Read a label, coordinates, a shape, and then pairs of a key and a value. Any tail of these may be absent."""
    place = list(takewhile(is_number, cells[1:4]))
    rest = cells[1 + len(place) :]
    pairs = zip(rest[len(rest) % 2 :: 2], rest[len(rest) % 2 + 1 :: 2], strict=True)
    values: dict[str, Any] = {"color" if key == "ic" else key: value for key, value in pairs}
    values |= {axis: float(cell.replace(",", ".")) for axis, cell in zip("xyz", place, strict=False)}
    return values | ({"name": html.unescape(cells[0])} if cells else {})


FORMAT = Format("pajek", r"(?im)^[ \t]*\*vertices\b", (), _read)
