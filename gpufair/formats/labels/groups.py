"""Reading the nodes' protected groups."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gpufair.core import UNASSIGNED, Dataset, Graph, InputError, Labels
from gpufair.core.wording import counted, listing
from gpufair.formats.advice import Changes, Doubt, Remedy, read_or_advise
from gpufair.formats.graphs.origin import Origin
from gpufair.formats.labels.absences import absence_note, count_by_group
from gpufair.formats.labels.attributes import from_attribute
from gpufair.formats.labels.labelling import Labelling, LabelRequest
from gpufair.formats.labels.matching import Nodes, describe, encode_labels, label_request, spread
from gpufair.formats.labels.paths import split_paths
from gpufair.formats.labels.reading import read_labels
from gpufair.formats.options import ReadOptions, group_sources
from gpufair.formats.tables.names import show

_MOST_TINY_GROUPS = 1000
_MOST_TRIED = 8


def add_groups(data: Dataset, whole: Graph, origin: Origin, truth: Any, options: ReadOptions) -> Dataset:
    """Return the data set with `options.groups` on its graph.

    `whole` is the graph as it was read, which still has every node and every attribute.
    """

    def read(changes: Changes) -> Dataset:
        changed = replace(options, **changes)
        return _with_groups(data, list(_read(data, whole, origin, truth, changed)), origin)

    def try_out(changes: Changes) -> str:
        groupings = read(changes).graph.groupings
        return listing(counted(len(set(values.tolist()) - {""}), "group") for values in groupings.values())

    return read_or_advise(lambda: read({}), try_out, "Export a CSV file with the columns node and group.")


def _with_groups(data: Dataset, labellings: list[Labelling], origin: Origin) -> Dataset:
    nodes = Nodes.of(data.graph)
    groupings = {}
    absent = {}
    notes = list(data.notes)
    for labelling in labellings:
        _, rows = nodes.find(labelling, in_own_order=origin.is_fresh)
        notes += labelling.notes
        for title, cells in labelling.columns.items():
            what = describe(labelling, title)
            title = title or (Path(labelling.name).stem if labelling.is_file else "group")
            if title in groupings:
                raise InputError(f"Two protected attributes are called {show(title)}. Give each once, by its own name.")
            names, codes, remarks = encode_labels(cells, what)
            absent_codes = _codes_of_absent(labelling, codes, rows, nodes)
            codes = _one_group_each(codes, nodes.in_graph(rows), data.graph, labelling, what)
            n_groups = _count_groups(codes, what)
            n_blank = int((codes == UNASSIGNED).sum())
            groupings[title] = (np.append(names.astype(str).astype(object), "") if n_blank else names)[codes]
            blanks = f", and none for {counted(n_blank, 'node')}" if n_blank else ""
            note = f"The protected attribute {show(title)} has {counted(n_groups, 'value')}{blanks}."
            if len(absent_codes):
                absent[title] = count_by_group(np.append(names.astype(object), "")[absent_codes])
                note += f" {absence_note(title, absent[title], groupings[title])}"
            notes += [*remarks, note]
    graph = replace(data.graph, groupings=groupings, absent_by_group=absent)
    return replace(data, graph=graph, notes=tuple(dict.fromkeys(notes)))


def _one_group_each(codes: Labels, rows: Labels, graph: Graph, labelling: Labelling, what: str) -> Labels:
    try:
        return spread(codes, rows, graph.node_ids, labelling, what)
    except Doubt as doubt:
        cause = str(doubt).replace("several communities", "several groups")
        raise Doubt(cause, *labelling.other_readings(), otherwise="Give each node one group.") from None


def _count_groups(codes: Labels, what: str) -> int:
    n_groups = len(np.unique(codes[codes != UNASSIGNED]))
    if n_groups == 0:
        raise InputError(f"{what} gives no node a group.")
    if n_groups > max(_MOST_TINY_GROUPS, len(codes) // 2):
        raise InputError(
            f"{what} has {n_groups:,} values for {len(codes):,} nodes, as ids and names do, so it cannot be "
            "protected groups. Choose another column, or put its values in bands."
        )
    return n_groups


def _codes_of_absent(labelling: Labelling, codes: Labels, rows: Labels, nodes: Nodes) -> Labels:
    """Return the group of each id that is not in the graph, counting an id once however many rows it has."""
    is_absent = rows < 0 if nodes.kept is None else ~np.isin(rows, nodes.kept)
    ids = rows if labelling.ids is None else labelling.ids
    _, first_rows = np.unique(ids[is_absent], return_index=True)
    return codes[is_absent][first_rows]


def _read(data: Dataset, whole: Graph, origin: Origin, truth: Any, options: ReadOptions) -> Iterator[Labelling]:
    attributes = {name.casefold() for name in whole.node_values}
    node_counts = {len(Nodes.of(data.graph).ids), data.graph.n_nodes}
    for source, columns in _sources(options, node_counts, attributes):
        if isinstance(source, str) and source.casefold() in attributes:
            yield from_attribute(whole, origin, source)
            continue
        if isinstance(source, str):
            if Path(source).suffix or not (isinstance(truth, str | os.PathLike) or hasattr(truth, "columns")):
                known = f" The graph has: {', '.join(whole.node_values)}." if attributes else ""
                raise InputError(f"The groups {show(source)} are neither a file nor a node attribute.{known}")
            columns = [source]
            source = truth
        request = label_request("groups", data.graph, options, columns)
        if source is truth:
            request = _like_truth(request, options)
        for labelling in read_labels(source, request, "The grouping"):
            if len(labelling.columns) > max(len(columns), 1):
                titles = list(labelling.columns)
                remedies = (Remedy({"groups_column": title}) for title in titles[:_MOST_TRIED])
                raise Doubt(f"{labelling.name} has several columns of groups: {', '.join(titles)}.", *remedies)
            yield split_paths(labelling, request)[0] if labelling.is_tree else labelling


def _like_truth(request: LabelRequest, options: ReadOptions) -> LabelRequest:
    """Return the request for other columns of the truth's table, which is read as it was for the truth."""
    if options.groups_sheet is not None:
        return request
    form = options.truth_format if options.truth_format in ("lines", "indexed", "table") else request.format
    return replace(request, format=form, header=options.truth_header, sheet=options.truth_sheet)


def _sources(options: ReadOptions, node_counts: set[int], attributes: set[str]) -> list[tuple[Any, list[str | int]]]:
    """Return each name, path or object, with the columns that are wanted of it."""
    sources = [Path(source) if _is_file(source) else source for source in group_sources(options.groups)]
    names = [source for source in sources if isinstance(source, str)]
    if len(names) > 1 and len(names) in node_counts and not attributes.issuperset(map(str.casefold, names)):
        # A list with a word for each node holds the nodes' labels, unless all the words are names of attributes.
        return [(names, [])]
    given = options.groups_column
    columns = [given] if isinstance(given, str | int) else list(given or ())
    n_tables = len(sources) - len(names)
    if columns and n_tables not in (1, len(columns)):
        raise InputError("--groups-column picks columns of the one file given as --groups, or one of each such file.")
    shares = iter([columns] if n_tables == 1 else [[column] for column in columns])
    return [(source, [] if isinstance(source, str) else next(shares, [])) for source in sources]


def _is_file(source: Any) -> bool:
    return isinstance(source, str) and Path(source).expanduser().is_file()
