"""Pajek's .net, also as Infomap writes it. igraph stops at a blank line without a word, and knows no relations."""

import html
import re
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufair.core import InputError
from gpufair.formats.graphs.listing import (
    Format,
    Listing,
    check_declared,
    edge_columns,
    list_columns,
    with_ones_filled_in,
)
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.cells import NUMBER, TEXT, Cells, is_number, matches
from gpufair.formats.tables.files import File
from gpufair.formats.tables.table import as_columns
from gpufair.formats.tables.text import Text

_EDGE_SECTIONS = {"edges", "arcs", "links", "edgeslist", "arcslist", "matrix", "bipartite"}
# Infomap's networks with memory or layers, whose links do not join the vertices.
_UNREAD_LINK_SECTIONS = {"states", "multilayer", "multiplex", "intra", "inter"}
_TITLE = re.compile(rb"\n[ \t]*\*(\w+)(.*)")
# A row may start with its relation, as in "2: 1 5", and end in a comment or in how to draw the edge, as in "c Blue".
_BESIDE_NUMBERS = r"^\s*\d+:|(^|\s)[#%].*|\s(?i:[wcpsal]|[ahk][12]|ap|l[prca]|lphi|fos|font)\s.*"


class _Section(NamedTuple):
    kind: str
    title: str
    body: bytes


def _read(file: File, options: ReadOptions) -> Listing:
    vertices, relations, unread = _sections(file)
    n_nodes, n_first_kind = [*map(int, re.findall(r"\d{1,30}", vertices.title.partition("#")[0])), 0, 0][:2]
    check_declared(file.name, n_nodes, 0, len(file.utf8))
    nodes = _vertices(Text(file.name, vertices.body), n_nodes)
    each_edges = [_edges(file.name, one.kind, one.body, len(nodes["id"]), n_first_kind) for one in relations]
    edges = {key: pa.concat_arrays([own[key] for own in each_edges]) for key in each_edges[0]}
    have_arcs = [not (one.kind.startswith(("edges", "bipartite")) or n_first_kind) for one in relations]
    is_arc = np.repeat(have_arcs, [len(own["source"]) for own in each_edges])
    listing = list_columns(file.name, "Pajek", nodes, edges, is_arc)
    namings = ({"label": nodes["name"]} if "name" in listing.namings else {}) | {"number": nodes["id"]}
    n_joined = len({one.title.split()[0] for one in relations if one.title.startswith(":")})
    notes = (f"Joined the {n_joined} relations of {file.name} into one graph.",) if n_joined > 1 else ()
    listing = replace(with_ones_filled_in(listing), namings=namings, notes=notes, unread=unread)
    return replace(listing, ones_are_weights=False) if relations[0].kind == "matrix" else listing


def _sections(file: File) -> tuple[_Section, list[_Section], tuple[str, ...]]:
    """Return the section of the vertices, those of the edges, and the headings of the others."""
    _, *pieces = _TITLE.split(b"\n" + file.utf8)
    found = zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True)
    sections = [_Section(kind.decode().lower(), title.decode().strip(), body) for kind, title, body in found]
    unread = [f"*{one.kind.title()}" for one in sections if one.kind not in ("network", "vertices", *_EDGE_SECTIONS)]
    # A project file goes on with partitions and vectors, each of which has a *Vertices line of its own.
    own = list(takewhile(lambda section: section.kind not in ("partition", "vector", "permutation"), sections))
    vertices = [section for section in own if section.kind == "vertices"]
    relations = [section for section in own if section.kind in _EDGE_SECTIONS]
    if len(vertices) != 1:
        raise InputError(f"{file.name} has {len(vertices)} *Vertices sections, but one Pajek network has one.")
    if other_links := [section.kind for section in own if section.kind in _UNREAD_LINK_SECTIONS]:
        raise InputError(f"{file.name} has a section *{other_links[0].title()}, which is no part of a plain network.")
    if not relations:
        others = f", only {', '.join(unread)}" if unread else ""
        raise InputError(f"{file.name} has no section *Edges or *Arcs{others}.")
    return vertices[0], relations, tuple(dict.fromkeys(unread))


def _vertices(text: Text, n_nodes: int) -> dict[str, list[Any]]:
    """Return the nodes' columns, in the order of their numbers. The file need not list them all."""
    rows = [cells for _, cells in text.lines()]
    nodes = {row[0]: _vertex(row[1:]) for row in rows}
    has_repeats = len(nodes) < len(rows)
    if len(nodes) < n_nodes:
        nodes = {str(number): {} for number in range(1, n_nodes + 1)} | nodes
    if has_repeats or len(nodes) > n_nodes > 0 or not all(map(str.isdecimal, nodes)):
        raise InputError(f"{text.name}: the lines below *Vertices do not each start with the number of one vertex.")
    ids = sorted(nodes, key=lambda number: (len(number), number))
    return as_columns([nodes[number] for number in ids]) | {"id": ids}


def _vertex(cells: list[str]) -> dict[str, Any]:
    """Read a label, coordinates, a shape, and then pairs of a key and a value. Any tail of these may be absent."""
    place = list(takewhile(is_number, cells[1:4]))
    rest = cells[1 + len(place) :]
    pairs = zip(rest[len(rest) % 2 :: 2], rest[len(rest) % 2 + 1 :: 2], strict=True)
    values: dict[str, Any] = {"color" if key == "ic" else key: value for key, value in pairs}
    values |= {axis: float(cell.replace(",", ".")) for axis, cell in zip("xyz", place, strict=False)}
    return values | ({"name": html.unescape(cells[0])} if cells else {})


def _edges(name: str, kind: str, body: bytes, n_nodes: int, n_first_kind: int) -> dict[str, Cells]:
    lines = pc.split_pattern(pa.array([body], TEXT), "\n").flatten()
    if body.translate(None, b"0123456789. \t\n"):
        lines = pc.replace_substring_regex(lines, _BESIDE_NUMBERS, "")
    lines = pc.utf8_trim_whitespace(lines)
    rows = pc.utf8_split_whitespace(lines.filter(pc.not_equal(lines, "")))
    if kind != "matrix":
        return edge_columns(rows, are_neighbours=kind.endswith("list"))
    # Where there are two kinds of vertex, the rows of a matrix are the first and its columns the second.
    entries = rows.flatten()
    width = n_nodes - n_first_kind
    if len(entries) != (n_first_kind or width) * width or not matches(entries, NUMBER).all():
        raise InputError(f"{name}: its *Matrix is not a number for each pair of vertices.")
    filled = np.flatnonzero(matches(entries, "[1-9]"))
    sources, targets = (pa.array(end + 1).cast(TEXT) for end in (filled // width, filled % width + n_first_kind))
    return {"source": sources, "target": targets, "weight": entries.take(filled)}


FORMAT = Format("pajek", r"(?im)^[ \t]*\*vertices\b", (), _read)
