"""Reading a graph from a file or from another library's object."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gpufair.core import Graph, InputError, Registry
from gpufair.core.wording import counted
from gpufair.formats.advice import Changes, Doubt, Remedy, idle_note, read_or_advise
from gpufair.formats.graphs.edge_lists import list_table, list_text
from gpufair.formats.graphs.listing import Format, Listing
from gpufair.formats.graphs.numbering import named_by, number_nodes, placed
from gpufair.formats.graphs.objects import NAME, list_array, list_object
from gpufair.formats.graphs.origin import Origin
from gpufair.formats.graphs.weighing import build_graph, unused_words
from gpufair.formats.options import SEPARATORS, TABLE_FORMATS, ReadOptions
from gpufair.formats.tables.arrays import read_arrays
from gpufair.formats.tables.containers import read_cells
from gpufair.formats.tables.files import File, Member, open_file, passing_on_complaints
from gpufair.formats.tables.names import show
from gpufair.formats.tables.table import Table

HOW_TO_EXPORT = "Export an edge list: a CSV file with the columns source, target and, if there are weights, weight."
# How much of a text file a remedy is tried on.
_TRIAL_BYTES = 1 << 20
_GRAPH_MEMBERS = r"edge|link|^out\.|\.(gml|graphml|gexf|net|mtx|graph|mat|npz|dl|sif)$"
_FORMATS = Registry(Format, "gpufair.formats.graphs.catalogue")
# These formats are recognised by the file's ending or its start, and would otherwise pass for edges under a title.
_UNREAD_FORMATS = {
    "Graphviz DOT": (".dot .gv", r"(?im)^[ \t]*(strict\s+)?(di)?graph\b[^\n,;]*\s*\{"),
    "DIMACS": ("", r"(?m)^p [a-z]+ \d+ \d+$"),
    "LEDA": ("", r"(?m)^LEDA\.GRAPH"),
    "GDF": (".gdf", r"(?im)^nodedef>"),
    "Netdraw VNA": (".vna", r"(?im)^\*(node|tie) data"),
    "Tulip": (".tlp", r"\A\s*\(tlp"),
    "graph6": (".g6 .s6", r"\A>>(graph|sparse)6"),
    "in MCL's matrix format": (".mci .mcx", r"(?m)^\(mcl(header|matrix)"),
}
# These have no keyword, so an edge list may look like one of them, and --format overrules the likeness.
_LIKELY_UNREAD_FORMATS = {
    # Blocks of "# node" and a line for each neighbour, of which at least one has no weight.
    "LGL": (".lgl", r"\A(?=(?:.*\n)*?[^#\s]+\n)(# \S+\n([^#\s]+( [\d.]+)?\n)*){2,}(# ?)?\S*( [\d.]*)?\Z"),
    # Lines of an id and a label, and then a lone #.
    "Trivial Graph Format": (".tgf", r"\A(\d+ [^\d\s].*\n)+#\n"),
}


def read_graph(source: Any, options: ReadOptions) -> tuple[Graph, Origin]:
    """Read a graph with all its nodes and their attributes, before any truth has a say."""
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    name = NAME if path is None else str(path)

    def list_source(options: ReadOptions, most_bytes: int | None = None) -> Listing:
        return list_object(source, options) if path is None else _list_file(path, options, most_bytes)

    def try_out(changes: Changes) -> str:
        changed = replace(options, **changes)
        listing = list_source(changed, _TRIAL_BYTES)
        if not _idle_options(listing, changed).keys().isdisjoint(changes):
            raise InputError("An option on trial had no effect.")
        graph, _ = _build(name, listing, changed)
        return _outcome(listing, graph, changes)

    last_resort = f"As it stands, it is not in a format that gpufair reads. {HOW_TO_EXPORT}"
    return read_or_advise(lambda: _build(name, list_source(options), options), try_out, last_resort)


def _build(name: str, listing: Listing, options: ReadOptions) -> tuple[Graph, Origin]:
    notes = listing.notes + idle_note(_idle_options(listing, options), listing.form.partition(" (")[0])
    has_arcs = bool(np.any(listing.is_arc))
    is_directed = bool(options.directed) and (has_arcs or listing.is_arc is None)
    if options.directed and not is_directed:
        notes += (f"{name} is undirected, so it has no direction to keep.",)
    nodes = number_nodes(name, listing)
    values = {}
    if nodes.listed is not None:
        listing = replace(listing, ends=nodes.listed[listing.ends])
        values = {key: placed(own, nodes.listed, len(nodes.ids)) for key, own in listing.attributes.items()}
    graph, remarks = build_graph(listing, nodes.ids, options, is_directed)
    graph = replace(graph, source_nodes=nodes, node_values=values)
    origin = Origin(
        name,
        listing.form,
        is_fresh=True,
        lost_direction=has_arcs and not is_directed,
        takes_heavier_direction=options.merge_directions == "max" and not is_directed,
        notes=notes + remarks,
        unread=listing.unread + unused_words(listing, graph),
        memberships=listing.memberships,
    )
    return graph if options.node_name is None else named_by(graph, options.node_name, name), origin


def _idle_options(listing: Listing, options: ReadOptions) -> Changes:
    """Return the options that had no effect on this source, and refuse those that contradict each other."""
    if options.columns is not None and options.format in ("adjlist", "matrix"):
        raise Doubt(
            f"--columns picks the ends of an edge list, so it cannot go with --format {options.format}.",
            Remedy({"format": "auto"}),
            otherwise="Leave out one of them.",
        )
    given = {key: getattr(options, key) for key in ("columns", "header", "separator", "sheet")}
    idle = {key: value for key, value in given.items() if value not in (None, "auto") and key not in listing.heeded}
    if options.format not in ("auto", *listing.heeded):
        idle["format"] = options.format
    return idle


def _outcome(listing: Listing, graph: Graph, changes: Changes) -> str:
    """Describe what a trial reading gave. A trial that gave no edge counts as failed."""
    if graph.n_edges == 0:
        raise InputError("There is no edge.")
    outcome = f"{counted(graph.n_nodes, 'node')} and {counted(graph.n_edges, 'edge')}"
    if changes.get("format") == "auto":
        outcome += f" as {listing.form}"
    if listing.is_shortened:
        outcome += " from the first rows"
    return outcome if graph.weights is None else f"{outcome}, weighted by {show(graph.weights_name)}"


def _list_file(path: Path, options: ReadOptions, most_bytes: int | None = None) -> Listing:
    wanted_member = Member(options.sheet, "sheet", _GRAPH_MEMBERS)
    file = open_file(path, wanted_member, options.encoding)
    if found := _find_format(file, options.format):
        with passing_on_complaints(file.name, f"the format {found.name}"):
            listing = found.read(file, options)
        listing = replace(listing, heeded=(*listing.heeded, found.name))
    elif arrays := read_arrays(file):
        listing = list_array(file.name, arrays[""], options)
    else:
        cells = read_cells(file, wanted_member, separator=SEPARATORS.get(options.separator), comments=options.comments)
        listing = list_table(cells, options) if isinstance(cells, Table) else list_text(cells, options, most_bytes)
        if not isinstance(cells, Table) and cells.sheet is not None:
            listing = replace(listing, heeded=(*listing.heeded, "sheet"))
    if file.member is not None:
        listing = replace(listing, form=f"{listing.form}, from {file.member}", heeded=(*listing.heeded, "sheet"))
    return replace(listing, notes=listing.notes + file.notes)


def _find_format(file: File, wanted: str) -> Format | None:
    """Return the file's format if it has a syntax of its own, which no option turns into a table."""
    formats = _FORMATS.built_in
    if wanted not in ("auto", *TABLE_FORMATS):
        return formats[wanted]
    start = (file.content if file.is_binary else file.utf8)[:16384].decode("latin-1")
    for found in formats.values():
        # The lines of Matrix Market are a table as well.
        if found.signature and re.search(found.signature, start) and (found.name, wanted) != ("mtx", "edgelist"):
            return found
    is_open = wanted == "auto"
    for name, (suffixes, signature) in (_UNREAD_FORMATS | (_LIKELY_UNREAD_FORMATS if is_open else {})).items():
        if not file.is_binary and ((is_open and file.suffix in suffixes.split()) or re.search(signature, start)):
            raise InputError(f"{file.name} is {name}, which gpufair does not read. {HOW_TO_EXPORT}")
    return next((found for found in formats.values() if is_open and file.suffix in found.suffixes), None)
