"""UCINET's DL: one square matrix, as a full matrix, an edge list or a node list."""

import re
from dataclasses import replace
from itertools import chain

import pyarrow as pa

from gpufair.core import InputError
from gpufair.formats.graphs.listing import (
    Format,
    Listing,
    check_declared,
    edge_columns,
    list_columns,
    with_ones_filled_in,
)
from gpufair.formats.graphs.matrices import list_matrix
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.cells import ROWS, as_cells
from gpufair.formats.tables.files import File
from gpufair.formats.tables.names import as_numbers

_LABELS_TITLE = r"(?i)\b(?:row |col(?:umn)? |matrix |level )?labels\s*:"
# Several matrices, a missing diagonal, or another format.
_UNREAD_SETTINGS = r"\bnm (?!1\b)|absent|format (?!(fullmatrix|fm|(edgelist|el|nodelist|nl)1)\b)"


def _read(file: File, options: ReadOptions) -> Listing:
    name = file.name
    text = re.sub(r"(?m)^[ \t]*[#%!].*", "", file.utf8.decode())
    top, *data = re.split(r"(?i)\bdata\s*:", text, maxsplit=1)
    settings, *lists = re.split(_LABELS_TITLE, top)
    settings = " ".join(re.split(r"[\s,=]+", settings.lower()))
    count = re.search(r"\bn (\d{1,30})\b", settings)
    if not (count and data) or re.search(_UNREAD_SETTINGS, settings):
        raise InputError(f"{name} is not UCINET DL of one matrix of N nodes as fullmatrix, edgelist1 or nodelist1.")
    check_declared(name, n_nodes := int(count[1]), 0, len(text))
    labels = _words(re.sub(r"(?i)(labels )?embedded", "", lists[0])) if lists else []
    is_embedded = "embedded" in top.lower()
    is_node_list = "format n" in settings
    numbers = list(map(str, range(1, n_nodes + 1)))
    if not (is_node_list or "format e" in settings):
        return _read_matrix(name, _words(data[0]), labels or numbers, n_nodes, is_embedded)
    rows = list(filter(None, map(_words, data[0].split("\n"))))
    if is_embedded:
        labels = list(dict.fromkeys(chain(labels, *(row if is_node_list else row[:2] for row in rows))))
    if len(labels) not in (0, n_nodes):
        raise InputError(f"{name} declares {n_nodes:,} nodes, but names {len(labels):,}.")
    edges = edge_columns(pa.array(rows, ROWS), are_neighbours=is_node_list)
    nodes = {"id": labels if is_embedded else numbers}
    listing = with_ones_filled_in(list_columns(name, "UCINET DL", nodes, edges, None))
    return replace(listing, namings={"label": labels, "number": numbers}) if labels else listing


def _read_matrix(name: str, cells: list[str], labels: list[str], n_nodes: int, is_embedded: bool) -> Listing:
    if len(cells) != n_nodes * (n_nodes + 2 * is_embedded) or len(labels) != n_nodes:
        raise InputError(f"{name} does not hold the {n_nodes:,} × {n_nodes:,} entries and labels that it declares.")
    if is_embedded:
        labels = cells[:n_nodes]
        cells = cells[n_nodes:]
        if cells[:: n_nodes + 1] != labels:
            raise InputError(f"{name} is a matrix whose rows and columns differ in their names or order.")
        del cells[:: n_nodes + 1]
    entries = as_numbers(as_cells(cells), lambda place: f"{name}, row {place // n_nodes + 1}")
    return list_matrix(name, "UCINET DL", entries.reshape(n_nodes, n_nodes), labels)


def _words(text: str) -> list[str]:
    return [word.strip('"') for word in re.findall(r'"[^"]*"|[^\s,]+', text)]


FORMAT = Format("dl", r"(?i)\A(\s*[#%].*)*+\s*dl[\s,]+(n[rcm]?|format)\b", (".dl",), _read)
