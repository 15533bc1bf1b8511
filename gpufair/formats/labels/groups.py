"""Reading the nodes' protected groups."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gpufair.core import UNASSIGNED, Dataset, InputError, Labels
from gpufair.core.wording import counted
from gpufair.formats.graphs.network import Network
from gpufair.formats.labels.absences import absence_note, count_by_group
from gpufair.formats.labels.label_tables import Labelling
from gpufair.formats.labels.matching import Nodes, describe, encode_labels, spread
from gpufair.formats.labels.reading import read_labels
from gpufair.formats.labels.truths import from_attribute, label_request
from gpufair.formats.options import ReadOptions, group_sources
from gpufair.formats.tables.names import show

_MOST_TINY_GROUPS = 1000


def add_groups(data: Dataset, network: Network | None, truth: Any, options: ReadOptions) -> Dataset:
    """Return the data set with `options.groups` on its graph. `network` is None for a graph that was read earlier."""
    nodes, groupings, notes = Nodes.of(data.graph), {}, list(data.notes)
    absent = {}
    for labelling in _read(data, nodes, network or Network.of(data.graph), truth, options):
        _, rows = nodes.find(labelling, in_own_order=network is not None)
        notes += labelling.notes
        for title, cells in labelling.columns.items():
            what = describe(labelling, title)
            title = title or (Path(labelling.name).stem if labelling.is_file else "group")
            if title in groupings:
                raise InputError(f"Two protected attributes are called {show(title)}. Give each once, by its own name.")
            names, codes, remarks = encode_labels(cells, what)
            absent_codes = _codes_of_absent(labelling, codes, rows, nodes)
            codes = spread(codes, names, rows, nodes.ids, what)[slice(None) if nodes.kept is None else nodes.kept]
            n_blank, n_groups = int((codes == UNASSIGNED).sum()), len(np.unique(codes[codes != UNASSIGNED]))
            if n_groups == 0:
                raise InputError(f"{what} gives no node a group.")
            if n_groups > max(_MOST_TINY_GROUPS, len(codes) // 2):
                raise InputError(
                    f"{what} has {n_groups:,} values for {len(codes):,} nodes, as ids and names do, so it cannot be "
                    "protected groups. Choose another with --groups or --groups-column, or put its values in bands."
                )
            groupings[title] = (np.append(names.astype(str).astype(object), "") if n_blank else names)[codes]
            blanks = f", and none for {counted(n_blank, 'node')}" if n_blank else ""
            notes += [*remarks, f"The protected attribute {show(title)} has {counted(n_groups, 'value')}{blanks}."]
            if len(absent_codes):
                absent[title] = count_by_group(np.append(names.astype(object), "")[absent_codes])
                notes[-1] += f" {absence_note(title, absent[title], groupings[title])}"
    graph = replace(data.graph, groupings=groupings, absent_by_group=absent)
    return replace(data, graph=graph, notes=tuple(dict.fromkeys(notes)))


def _codes_of_absent(labelling: Labelling, codes: Labels, rows: Labels, nodes: Nodes) -> Labels:
    """Return the group of each id that is not in the graph, counting an id once however many rows it has."""
    is_absent = rows < 0 if nodes.kept is None else ~np.isin(rows, nodes.kept)
    ids = rows if labelling.ids is None else labelling.ids
    _, first_rows = np.unique(ids[is_absent], return_index=True)
    return codes[is_absent][first_rows]


def _read(data: Dataset, nodes: Nodes, network: Network, truth: Any, options: ReadOptions) -> Iterator[Labelling]:
    attributes = {name.casefold() for name in network.attributes}
    for source, columns in _sources(options, {len(nodes.ids), data.graph.n_nodes}, attributes):
        if isinstance(source, str) and source.casefold() in attributes:
            yield from_attribute(network, source)
            continue
        if isinstance(source, str):
            if Path(source).suffix or not (isinstance(truth, str | os.PathLike) or hasattr(truth, "columns")):
                known = f" The graph has: {', '.join(network.attributes)}." if network.attributes else ""
                raise InputError(f"The groups {show(source)} are neither a file nor a node attribute.{known}")
            source, columns = truth, [source]
        role = "truth" if source is truth and not options.groups_sheet else "groups"
        request = label_request(role, data.graph, nodes, None, options)
        for labelling in read_labels(source, replace(request, role="groups", columns=columns), "The grouping"):
            if len(labelling.columns) > max(len(columns), 1):
                raise InputError(f"Choose the groups with --groups-column from: {', '.join(labelling.columns)}.")
            yield labelling


def _sources(options: ReadOptions, node_counts: set[int], attributes: set[str]) -> list[tuple[Any, list[str | int]]]:
    """Return each name, path or object, with the columns that are wanted of it."""
    sources = [Path(source) if _is_file(source) else source for source in group_sources(options.groups)]
    names = [source for source in sources if isinstance(source, str)]
    if len(names) > 1 and len(names) in node_counts and not attributes.issuperset(map(str.casefold, names)):
        # A different word for each node is labels.
        return [(names, [])]
    given = options.groups_column
    columns, n_tables = [given] if isinstance(given, str | int) else list(given or ()), len(sources) - len(names)
    if columns and n_tables not in (1, len(columns)):
        raise InputError("--groups-column picks columns of the one file given as --groups, or one of each such file.")
    shares = iter([columns] if n_tables == 1 else [[column] for column in columns])
    return [(source, [] if isinstance(source, str) else next(shares, [])) for source in sources]


def _is_file(source: Any) -> bool:
    return isinstance(source, str) and Path(source).expanduser().is_file()
