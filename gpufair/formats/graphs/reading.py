"""Reading a graph from a file or from another library's object."""

import io
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gpufair.core import InputError, Registry
from gpufair.formats.graphs.edge_lists import list_table, list_text
from gpufair.formats.graphs.listing import Format, Listing
from gpufair.formats.graphs.network import Network, build_network
from gpufair.formats.graphs.objects import NAME, list_array, list_object
from gpufair.formats.options import SEPARATORS, ReadOptions
from gpufair.formats.tables.containers import read_cells
from gpufair.formats.tables.files import File, Member, explain_damage, open_file
from gpufair.formats.tables.table import Table

_GRAPH_PARTS = r"edge|link|^out\.|\.(gml|graphml|gexf|net|mtx|graph|mat|npz|dl)$"
_FORMATS = Registry(Format, "gpufair.formats.graphs.catalogue")
# Each is known by the ending of its name or by its start, and would otherwise pass for edges under a title.
_UNREAD_FORMATS = {
    "Graphviz DOT": (".dot .gv", r"(?im)^[ \t]*(strict\s+)?(di)?graph\b[^\n,;]*\s*\{"),
    # Blocks of "# node" and a line for each neighbour, of which at least one has no weight.
    "LGL": (".lgl", r"\A(?=(?:.*\n)*?[^#\s]+\n)(# \S+\n([^#\s]+( [\d.]+)?\n)*){2,}(# ?)?\S*( [\d.]*)?\Z"),
    "DIMACS": ("", r"(?m)^p [a-z]+ \d+ \d+$"),
    "LEDA": ("", r"(?m)^LEDA\.GRAPH"),
    "GDF": (".gdf", r"(?im)^nodedef>"),
    "Netdraw VNA": (".vna", r"(?im)^\*(node|tie) data"),
    "Tulip": (".tlp", r"\A\s*\(tlp"),
    # Lines of an id and a label, and then a lone #.
    "Trivial Graph Format": (".tgf", r"\A(\d+ [^\d\s].*\n)+#\n"),
    "graph6": (".g6 .s6", r"\A>>(graph|sparse)6"),
}


def read_network(source: Any, options: ReadOptions) -> Network:
    if isinstance(source, str | os.PathLike):
        path, part = Path(source).expanduser(), Member(options.sheet, "--sheet", _GRAPH_PARTS)
        network = build_network(str(path), _list_file(open_file(path, part, options.encoding), part, options), options)
    else:
        network = build_network(NAME, list_object(source, options), options)
    return network if options.node_name is None else network.named_by(options.node_name)


def _list_file(file: File, part: Member, options: ReadOptions) -> Listing:
    if file.content.startswith(b"\x93NUMPY"):
        with explain_damage(file.name, "a NumPy array"):
            return list_array(file.name, np.load(io.BytesIO(file.content)), options)
    if found := _find_format(file, options.format):
        with explain_damage(file.name, f"the format {found.name}"):
            listing = found.read(file)
    else:
        cells = read_cells(file, part, separator=SEPARATORS.get(options.separator), comments=options.comments)
        listing = list_table(cells, options) if isinstance(cells, Table) else list_text(cells, options, file.is_binary)
    return replace(listing, notes=listing.notes + file.notes)


def _find_format(file: File, wanted: str) -> Format | None:
    formats = _FORMATS.built_in
    if wanted != "auto":
        return formats.get(wanted)
    start = (file.content if file.is_binary else file.utf8)[:16384].decode("latin-1")
    for found in formats.values():
        if found.signature and re.search(found.signature, start):
            return found
    for name, (suffixes, signature) in _UNREAD_FORMATS.items():
        if not file.is_binary and (file.suffix in suffixes.split() or re.search(signature, start)):
            raise InputError(f"{file.name} is {name}, which gpufair does not read. Save it as GraphML or an edge list.")
    return next((found for found in formats.values() if file.suffix in found.suffixes), None)
