"""Reading labels from a file or from the objects in which other libraries return them."""

import os
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from gpufair.backend import is_gpu_array, to_host
from gpufair.core import Cover, InputError, LabelBatch, NodeLabels
from gpufair.formats.advice import idle_note
from gpufair.formats.graphs.objects import as_pandas
from gpufair.formats.labels.array_files import from_array
from gpufair.formats.labels.covers import from_cover, from_matrix
from gpufair.formats.labels.label_files import read_label_file
from gpufair.formats.labels.label_tables import labelling_from_table
from gpufair.formats.labels.labelling import Labelling, LabelRequest
from gpufair.formats.labels.own_labels import from_own_labels
from gpufair.formats.labels.parsed import STORED_LABELS
from gpufair.formats.tables.cells import as_cells
from gpufair.formats.tables.names import as_names
from gpufair.formats.tables.table import table_from_frame

HOW_TO_EXPORT = "Export a table of labels: a CSV file with the columns node and community."


def read_labels(source: Any, request: LabelRequest, name: str | None = None) -> list[Labelling]:
    """Return what a source holds: one partition or several."""
    name = name or ("The truth" if request.role == "truth" else "The prediction")
    return [_settled(labelling, request) for labelling in _read_any(source, request, name)]


def _settled(labelling: Labelling, request: LabelRequest) -> Labelling:
    """Apply the options that do not depend on the kind of source, and name those that had no say."""
    if not labelling.is_file:
        given = {"header": request.header, "sheet": request.sheet}
        given["format"] = (
            request.format if request.format.endswith("communities") and not labelling.may_overlap else None
        )
        idle = {f"{request.role}_{name}": value for name, value in given.items() if value is not None}
        labelling = labelling.noting(*idle_note(idle, "labels that come from no file"))
    if labelling.ids is not None or not labelling.columns:
        return labelling
    if request.id_column is not None and labelling.is_file:
        labelling = labelling.noting(*idle_note({"id_column": request.id_column}, f"{labelling.name}, with no ids"))
    if request.format == "indexed":
        return replace(labelling, ids=_line_numbers(labelling, request), repeats=None)
    by_index = request.remedy("the graph lacks isolated nodes, and label i is that of node i", format="indexed")
    return replace(labelling, other_readings=lambda: [by_index, *labelling.other_readings()])


def _line_numbers(labelling: Labelling, request: LabelRequest) -> Any:
    """Return the ids of labels that are in the order of node numbers, some of which no edge mentions."""
    ids = request.graph.node_ids
    n_labels = labelling.n_nodes_in_order
    if ids.dtype.kind not in "iu" or len(ids) == 0:
        raise InputError(f"{labelling.name} can be indexed only by node ids that are whole numbers.")
    firsts = [first for first in (0, 1) if first <= ids.min() and ids.max() < first + n_labels]
    if len(firsts) != 1:
        raise InputError(
            f"{labelling.name} has {n_labels:,} labels for nodes {ids.min()} to {ids.max()}, which does not say "
            "whether the first is that of node 0 or of node 1. Write each node's id before its label."
        )
    return np.arange(firsts[0], firsts[0] + n_labels).repeat(1 if labelling.repeats is None else labelling.repeats)


def _read_any(source: Any, request: LabelRequest, name: str) -> list[Labelling]:
    if isinstance(source, str | os.PathLike):
        return read_label_file(Path(source).expanduser(), request)
    if isinstance(source, Cover | LabelBatch) or (isinstance(source, NodeLabels) and source.ndim in (1, 2)):
        return from_own_labels(name, source, request)
    source = as_pandas(source)
    if (labelling := _from_library(name, source, request)) is not None:
        return [labelling]
    if isinstance(source, Mapping):
        return _from_mapping(name, source, request)
    if hasattr(source, "shape"):
        array = to_host(source) if is_gpu_array(source) else np.asanyarray(source)
        if array.ndim != 1 or array.dtype != object:
            return [from_array(name, array, request)]
    if not isinstance(source, Iterable):
        raise InputError(
            f"{name} cannot be read from {type(source).__name__}. Give a path, an array, a dict, a Series, a frame, "
            "a list of sets, or a clustering of igraph or CDlib."
        )
    return _from_list(name, source, request)


def _from_library(name: str, source: Any, request: LabelRequest) -> Labelling | None:
    """Read a frame, a Series, a sparse matrix, or a clustering of igraph or CDlib."""
    if hasattr(source, "tocoo"):
        return from_matrix(name, source)
    if hasattr(source, "columns") and hasattr(source, "index"):
        return _beside_matrix(labelling_from_table(table_from_frame(name, source), request), source.index, request)
    if hasattr(source, "index") and hasattr(source, "dtype"):
        title = "" if source.name is None else str(source.name)
        labelling = labels_by_id(name, source.index, source if source.dtype != object else source.tolist(), title)
        labelling = _beside_matrix(labelling, source.index, request)
        # `load_labels` marks what it returns, so that a stored cover or a node left out needs no option.
        is_stored = bool(source.attrs.get(STORED_LABELS))
        return replace(labelling, may_overlap=labelling.may_overlap or is_stored, has_own_gaps=is_stored)
    if hasattr(source, "membership"):
        return _from_igraph(name, source)
    if hasattr(source, "communities") and hasattr(source, "method_name"):
        return _from_members(name, dict(enumerate(source.communities)), source.method_name or "")
    return None


def _beside_matrix(labelling: Labelling, index: Any, request: LabelRequest) -> Labelling:
    """Take labels in the order of a matrix's rows if their index is text, as that of AnnData's `obs` is.

    The matrix has no names for that text to meet, even where it spells numbers: AnnData calls its rows "0", "1" and so
    on, and they keep these names when rows are picked or reordered.
    """
    ids = labelling.ids
    n_rows = request.n_nodes + request.n_dropped
    if not request.is_bare_matrix or ids is None or index.inferred_type != "string" or len(index) != n_rows:
        return labelling
    if not index.is_unique or not np.array_equal(ids, as_names(as_cells(index))):
        return labelling
    if np.array_equal(ids, np.arange(n_rows)):
        return labelling
    if request.count_nodes(as_cells(ids)) == n_rows:
        raise InputError(
            f"{labelling.name} has an index of text that could be the matrix's row numbers, in another order. If it "
            "follows the matrix row by row, call reset_index(drop=True) on it. Otherwise make its index integers."
        )
    note = f"{labelling.name} was matched to the matrix row by row, since the matrix does not name its rows."
    return replace(labelling, ids=None, notes=(*labelling.notes, note))


def _are_plain(values: Iterable[Any]) -> bool:
    """Tell whether all are single numbers or text. Asking only of their types spares a call for each."""
    return all(issubclass(kind, int | float | str | np.generic | None) for kind in set(map(type, values)))


def _is_collection(value: object) -> bool:
    return isinstance(value, list | tuple | Set | range) or getattr(value, "ndim", 0) > 0


def _is_partition(value: Any, request: LabelRequest) -> bool:
    """Tell a whole partition from a label or a community's members."""
    if getattr(value, "node_ids", None) is not None:
        return True
    if isinstance(value, Mapping | os.PathLike | LabelBatch) or any(
        hasattr(value, key) for key in ("membership", "communities", "iloc", "tocoo")
    ):
        return True
    if isinstance(value, Set) or not _is_collection(value) or len(value) == 0:
        return False
    return len(value) == request.n_nodes or isinstance(value[0], list | Set)


def _from_list(name: str, source: Iterable[Any], request: LabelRequest) -> list[Labelling]:
    items = list(source)
    if items and all(_is_partition(item, request) for item in items):
        if len(items) == 1 and isinstance(items[0], list | tuple) and _names_every_node(items[0], request):
            raise InputError(
                f"{name} could be one community of all nodes, or a label for each. Give a list of sets for "
                "communities, or an array for labels."
            )
        return _from_named(name, {str(index): item for index, item in enumerate(items)}, request)
    if items and all(map(_is_collection, items)):
        return [_from_members(name, dict(enumerate(items)))]
    if isinstance(source, Set):
        raise InputError(f"{name} is a set, which has no order. Give a list of sets, one for each community.")
    if not _are_plain(items) and any(_is_collection(item) or _is_partition(item, request) for item in items):
        raise InputError(f"{name} mixes labels, communities or partitions. Give a list of just one of these.")
    return [Labelling(name, None, {"": as_cells(items)})]


def _from_mapping(name: str, source: Mapping[Any, Any], request: LabelRequest) -> list[Labelling]:
    values = list(source.values())
    if not values or not all(_is_collection(value) or _is_partition(value, request) for value in values):
        return [labels_by_id(name, source, values)]
    if all(_is_partition(value, request) for value in values):
        if len(values) > 1 or not (isinstance(values[0], list | tuple) and _names_every_node(values[0], request)):
            return _from_named(name, {str(key): value for key, value in source.items()}, request)
    elif request.count_nodes(as_cells(source)) == len(source) >= request.n_connected:
        return [labels_by_id(name, source, values)]
    elif not all(map(_is_collection, values)) or any(hasattr(value, "iloc") for value in values):
        raise InputError(f"{name} mixes partitions with lists that do not have a label for each node.")
    return [_from_members(name, source)]


def _names_every_node(values: Any, request: LabelRequest) -> bool:
    return not _is_collection(values[0]) and request.count_nodes(as_cells(values)) == request.n_nodes > 1


def _from_named(name: str, partitions: Mapping[str, Any], request: LabelRequest) -> list[Labelling]:
    found = []
    for title, partition in partitions.items():
        for labelling in _read_any(partition, request, f"{name} {title!r}"):
            columns = labelling.columns
            titles = [title if len(columns) == 1 else f"{title} {key}" for key in columns]
            renamed = replace(labelling, columns=dict(zip(titles, columns.values(), strict=True)))
            found.append(labelling if isinstance(partition, os.PathLike) and title.isdecimal() else renamed)
    return found


def labels_by_id(name: str, ids: Iterable[Any], labels: Iterable[Any], title: str = "") -> Labelling:
    """Pair ids with labels. A node that has a collection of labels gets a row for each."""
    may_overlap = False
    if isinstance(labels, list) and not _are_plain(labels):
        ids = list(ids)
        # Sets that hold their own nodes are sets of fellow members, and not of communities.
        n_fellows = sum(isinstance(own, Set) and node in own for node, own in zip(ids, labels, strict=True))
        may_overlap = 2 * n_fellows <= len(ids)
        ids, labels = _one_label_each(ids, labels)
    cells = as_cells(ids if not hasattr(ids, "levels") else list(ids))
    if cells.null_count:
        raise InputError(f"{name} has a missing node id.")
    return Labelling(name, as_names(cells), {title: as_cells(labels)}, may_overlap=may_overlap)


def _one_label_each(ids: list[Any], labels: list[Any]) -> tuple[list[Any], list[Any]]:
    if all(isinstance(own, Set) for own in labels) and (numbers := _number_member_sets(ids, labels)):
        return ids, numbers
    groups = [own if _is_collection(own) and not isinstance(own, tuple | frozenset) else [own] for own in labels]
    return [node for node, own in zip(ids, groups, strict=True) for _ in own], list(chain.from_iterable(groups))


def _number_member_sets(ids: list[Any], sets: list[Set[Any]]) -> list[int] | None:
    """Return a number for each node if each has the set of its community's members, as in networkx's LFR graphs."""
    # The nodes of a community usually share one set, which is then hashed just once.
    shared = {id(own): own for own in sets}
    numbers: dict[frozenset[Any], int] = {}
    by_set = {key: numbers.setdefault(frozenset(members), len(numbers)) for key, members in shared.items()}
    if sum(map(len, numbers)) != len(ids) or not all(node in own for node, own in zip(ids, sets, strict=True)):
        return None
    return [by_set[id(own)] for own in sets]


def _from_members(name: str, communities: Mapping[Any, Any], title: str = "") -> Labelling:
    members = [to_host(group).tolist() if hasattr(group, "shape") else list(group) for group in communities.values()]
    owners = np.repeat(np.arange(len(members)), [len(group) for group in members])
    found = labels_by_id(name, list(chain.from_iterable(members)), as_cells(communities).take(owners), title)
    return replace(found, may_overlap=True)


def _from_igraph(name: str, clustering: Any) -> Labelling:
    """Take igraph's labels by the nodes' names, or else in node order. A cover has a list of them for each node."""
    graph = getattr(clustering, "graph", None)
    labels = clustering.membership
    for key in ("name", "_nx_name"):
        if graph is not None and key in graph.vs.attributes():
            return labels_by_id(name, graph.vs[key], labels)
    if labels and isinstance(labels[0], list):
        nodes = np.repeat(np.arange(len(labels)), list(map(len, labels)))
        return from_cover(name, Cover.from_pairs(nodes, np.fromiter(chain.from_iterable(labels), int), len(labels)))
    return Labelling(name, None, {"": as_cells(labels)})
