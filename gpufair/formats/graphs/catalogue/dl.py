"""UCINET's DL: one square matrix, as a full matrix, an edge list or a node list."""

import re
from dataclasses import replace

import numpy as np

from gpufair.core import InputError
from gpufair.formats.graphs.listing import Format, Listing, check_declared, list_matrix, list_records
from gpufair.formats.tables.files import File
from gpufair.formats.tables.names import as_cells, as_numbers

_FORMS = {
    "fullmatrix": "matrix",
    "fm": "matrix",
    "edgelist1": "edges",
    "el1": "edges",
    "nodelist1": "nodes",
    "nl1": "nodes",
}


def _read(file: File) -> Listing:
    name, text = file.name, re.sub(r"(?m)^[ \t]*[#%].*", "", file.utf8.decode())
    top, *data = re.split(r"(?i)\bdata\s*:", text, maxsplit=1)
    settings, *lists = re.split(r"(?i)\b(?:row |col(?:umn)? |matrix |level )?labels\s*:", top)
    settings = " ".join(re.split(r"[\s,=]+", settings.lower()))
    count, stated = re.search(r"\bn (\d{1,30})\b", settings), re.search(r"format (\w+)", settings)
    form = _FORMS.get(stated[1] if stated else "fm")
    if not (count and form and data) or re.search(r"\bnm (?!1\b)|absent", settings):
        raise InputError(
            f"{name} is not the UCINET DL that gpufair reads: one matrix of N nodes, whose format is fullmatrix, "
            "edgelist1 or nodelist1, after DATA:."
        )
    n_nodes, is_embedded = int(count[1]), "embedded" in top.lower()
    check_declared(name, n_nodes, 0, len(text))
    labels = _words(re.sub(r"(?i)(labels )?embedded", "", lists[0])) if lists else []
    rows = [row for row in map(_words, data[0].split("\n")) if row and row != ["!"]]
    if form == "matrix":
        cells = [cell for row in rows for cell in row]
        if len(cells) != n_nodes * (n_nodes + 2 * is_embedded) or len(labels) not in (0, n_nodes):
            raise InputError(f"{name} does not hold the {n_nodes:,} × {n_nodes:,} entries and labels that it declares.")
        if is_embedded:
            labels, cells = cells[:n_nodes], [cell for at, cell in enumerate(cells[n_nodes:]) if at % (n_nodes + 1)]
        entries = as_numbers(as_cells(cells), lambda at: f"{name}, row {at // n_nodes + 1}").reshape(n_nodes, n_nodes)
        return list_matrix(name, "UCINET DL", entries, labels or np.arange(1, n_nodes + 1))

    pairs = rows if form == "edges" else [[row[0], other] for row in rows for other in row[1:]]
    edges = [{"weight": "1"} | dict(zip(("source", "target", "weight"), pair, strict=False)) for pair in pairs]
    ids = [str(number) for number in range(1, n_nodes + 1)]
    if is_embedded:
        ids = list(dict.fromkeys(labels + [cell for row in rows for cell in (row[:2] if form == "edges" else row)]))
    if len(ids) != n_nodes or (not is_embedded and len(labels) not in (0, n_nodes)):
        raise InputError(f"{name} declares {n_nodes:,} nodes, but names {len(ids if is_embedded else labels):,}.")
    listing = list_records(name, "UCINET DL", [{"id": node} for node in ids], edges, None)
    return listing if is_embedded or not labels else replace(listing, namings={"label": labels, "number": ids})


def _words(text: str) -> list[str]:
    return [word.strip('"') for word in re.findall(r'"[^"]*"|[^\s,]+', text)]


FORMAT = Format("dl", r"(?i)\A(\s*[#%].*)*+\s*dl[\s,]+(n[rcm]?|format)\b", (".dl",), _read)
