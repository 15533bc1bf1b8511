"""Pajek's .net, also as Infomap writes it. igraph stops at a blank line without a word, so it is parsed here."""

import html
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from gpufair.core import InputError
from gpufair.formats.graphs.listing import Format, Listing, can_name, check_declared, list_records
from gpufair.formats.tables.files import File
from gpufair.formats.tables.names import is_number
from gpufair.formats.tables.text import Line, Text

_EDGE_SECTIONS = ("*edges", "*arcs", "*links", "*edgeslist", "*arcslist", "*matrix")


def _read(file: File) -> Listing:
    sections: list[tuple[list[str], list[Line]]] = [([""], [])]
    for line in Text(file.name, file.utf8).lines():
        if line.cells[0].startswith("*"):
            sections.append(([cell.lower() for cell in line.cells], []))
        else:
            sections[-1][1].append(line)
    # A project file goes on with partitions and vectors, each of which has a *Vertices of its own.
    sections = list(takewhile(lambda section: section[0][0] not in ("*partition", "*vector"), sections))
    lists = [section for section in sections if section[0][0] == "*vertices"]
    relations = [section for section in sections if section[0][0] in _EDGE_SECTIONS]
    others = [title[0] for title, lines in sections if lines and title[0] not in ("*vertices", *_EDGE_SECTIONS)]
    if len(lists) != 1 or not relations or others:
        raise InputError(
            f"{file.name} is cut short, or is not one Pajek network: *Vertices, and then *Edges, *Arcs or *Matrix."
        )
    ((title, lines),) = lists
    n_nodes, n_first_kind = ([int(cell[:30]) for cell in title[1:3] if cell.isdecimal()] + [0, 0])[:2]
    check_declared(file.name, n_nodes, 0, len(file.utf8))
    nodes: dict[str, Any] = {line.cells[0]: _vertex(line.cells[1:]) for line in lines}
    if len(nodes) < n_nodes:
        nodes = {str(number): {} for number in range(1, n_nodes + 1)} | nodes
    if len(nodes) > (n_nodes or len(nodes)) or not all(map(str.isdecimal, nodes)) or len(nodes) < len(lines):
        raise InputError(f"{file.name}: the lines below *Vertices do not each start with the number of one vertex.")

    edges, are_arcs = list[dict[str, Any]](), list[bool]()
    for (kind, *_), lines in relations:
        if kind == "*matrix":
            entries, width = [cell for line in lines for cell in line.cells], len(nodes) - n_first_kind
            if len(entries) != (n_first_kind or width) * width or not all(map(is_number, entries)):
                raise InputError(f"{file.name}: its *Matrix is not a number for each pair of vertices.")
            rows = [
                [str(at // width + 1), str(at % width + 1 + n_first_kind), entry]
                for at, entry in enumerate(entries)
                if entry.strip("0.")
            ]
        elif kind.endswith("list"):
            rows = [[cells[0], other] for _, cells, _ in lines for other in cells[1:]]
        else:
            # A line may start with its relation, as in "2: 1 5".
            rows = [cells[1:] if cells[0].endswith(":") else cells for _, cells, _ in lines]
        edges += [
            {"weight": "1"} | dict(zip(("source", "target", "weight"), takewhile(is_number, row), strict=False))
            for row in rows
        ]
        are_arcs += [kind in ("*arcs", "*arcslist", "*links") or (kind == "*matrix" and not n_first_kind)] * len(rows)

    numbers = sorted(nodes, key=lambda number: (len(number), number))
    listing = list_records(
        file.name, "Pajek", [nodes[number] | {"id": number} for number in numbers], edges, np.array(are_arcs, bool)
    )
    labels = listing.attributes.get("name", [None])
    namings = ({"label": labels} if can_name(labels) else {}) | {"number": numbers}
    n_relations = len({title[1] for title, _ in relations if title[1:] and title[1].startswith(":")})
    notes = (f"Joined the {n_relations} relations of {file.name} into one graph.",) if n_relations > 1 else ()
    return replace(listing, namings=namings, notes=notes)


def _vertex(cells: list[str]) -> dict[str, Any]:
    """Read a label, coordinates, a shape, and then pairs of a key and a value. Any tail of these may be absent."""
    place = list(takewhile(is_number, cells[1:4]))
    rest = cells[1 + len(place) :]
    pairs = zip(rest[len(rest) % 2 :: 2], rest[len(rest) % 2 + 1 :: 2], strict=True)
    values: dict[str, Any] = {"color" if key == "ic" else key: value for key, value in pairs}
    values |= {axis: float(cell.replace(",", ".")) for axis, cell in zip("xyz", place, strict=False)}
    return values | ({"name": html.unescape(cells[0])} if cells else {})


FORMAT = Format("pajek", r"(?im)^[ \t]*\*vertices\b", (), _read)
