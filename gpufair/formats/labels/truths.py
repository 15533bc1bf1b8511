"""Giving a graph its truths, under the policy for nodes that only one of the two has."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from gpufair.core import UNASSIGNED, Cover, Dataset, Floats, Graph, Hierarchy, InputError, Labels, Levels, NodeLabels
from gpufair.formats.advice import Changes, Doubt, Remedy, read_or_advise
from gpufair.formats.graphs.numbering import named_by, with_more_nodes
from gpufair.formats.graphs.origin import Origin
from gpufair.formats.labels.attributes import from_attribute, without_truths
from gpufair.formats.labels.covers import as_cover, split_lists
from gpufair.formats.labels.labelling import Labelling
from gpufair.formats.labels.matching import Nodes, encode_labels, label_request, mark_unassigned, spread
from gpufair.formats.labels.parsed import overlap_note
from gpufair.formats.labels.paths import split_paths
from gpufair.formats.labels.reading import HOW_TO_EXPORT, read_labels
from gpufair.formats.labels.reading_note import count_communities, count_nodes
from gpufair.formats.labels.samples import with_blanks_taken_over
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.names import Names, locate, show, show_some

_FOR_UNLABELLED_NODES = (
    Remedy({"unlabelled": "keep"}, "you want scores of just the labelled nodes, with the graph left whole"),
    Remedy({"unlabelled": "sample"}, "they were drawn at random and you want estimates for the whole graph"),
)


@dataclass(frozen=True)
class _Truth:
    """One column of labels, numbered: `codes` has each row's position in `names`, or −1."""

    labelling: Labelling
    column: str
    names: Names
    codes: Labels
    may_have_gaps: bool


@dataclass(frozen=True)
class _Placed:
    """A truth in the graph's order of nodes. Of a `cover`, `labels` has each node's first community."""

    truth: _Truth
    labels: Labels
    cover: Cover | None
    stands_for: Floats | None
    node_names: dict[str, NDArray[Any]]
    notes: tuple[str, ...]


def add_truth(data: Dataset, origin: Origin, truth: Any, columns: Any, options: ReadOptions) -> Dataset:
    """Return the data set with the truth that is in `truth` or, without that, in these node attributes."""

    def read(changes: Changes) -> Dataset:
        wanted = changes.get("truth_column", columns)
        changed = replace(options, **{name: value for name, value in changes.items() if name != "truth_column"})
        return _join(data, origin, read_truths(data.graph, origin, truth, wanted, changed), changed)

    return read_or_advise(lambda: read({}), lambda changes: _outcome(read(changes)), HOW_TO_EXPORT)


def _outcome(data: Dataset) -> str:
    outcome = f"{count_nodes(data)} and {count_communities(data)}"
    # Of two readings, the wrong one usually has fewer of the edges inside its communities.
    is_telling = data.labelled is None and not math.isnan(data.mixing)
    return f"{outcome}, which hold {1 - data.mixing:.0%} of the edges" if is_telling else outcome


def read_truths(graph: Graph, origin: Origin, truth: Any, columns: Any, options: ReadOptions) -> list[Labelling]:
    """Read each truth that is asked for: the levels of `truth`, or these columns or node attributes."""
    listed = list(dict.fromkeys(columns)) if isinstance(columns, list | tuple) else [columns]
    if not isinstance(truth, Levels):
        found = [_read_truth(graph, origin, truth, column, options) for column in listed]
        if len(found) > 1 and max(map(len, found)) > 1:
            raise InputError("The paths of one column are the levels of a hierarchy, so name just that column.")
        return [labelling for levels in found for labelling in levels]
    levels = []
    for position, name in enumerate(truth.names if columns is None else listed):
        *_, labelling = _read_truth(graph, origin, truth[name], None, options)
        (cells,) = labelling.columns.values()
        is_below = position > 0 and isinstance(truth, Hierarchy) and truth.order is None
        levels.append(replace(labelling, columns={str(name): cells}, divides_previous=is_below))
    return levels


def _read_truth(graph: Graph, origin: Origin, truth: Any, column: Any, options: ReadOptions) -> list[Labelling]:
    """Read one column, which gives several labellings if it holds paths."""
    request = label_request("truth", graph, options, () if column is None else (column,))
    labellings = [from_attribute(graph, origin, str(column))] if truth is None else read_labels(truth, request)
    if (count := sum(len(labelling.columns) for labelling in labellings)) != 1:
        raise Doubt(
            f"The truth must be one partition, with a label for each node, but it holds {count:,}.",
            request.remedy("it is a matrix of memberships", format="matrix"),
            otherwise="",
        )
    (labelling,) = labellings
    if column is not None and "" in labelling.columns and not str(column).isdecimal():
        raise InputError(f"{labelling.name} has no column {show(column)}: it is one partition with no name.")
    return split_paths(split_lists(labelling, request), request)


def _join(data: Dataset, origin: Origin, labellings: Sequence[Labelling], options: ReadOptions) -> Dataset:
    truths = [_numbered(labelling, options) for labelling in labellings]
    matches = [Nodes.of(data.graph).find(labelling, in_own_order=origin.is_fresh) for labelling in labellings]
    graph = _fitted(data.graph, origin, truths, matches, options)
    if graph is not data.graph:
        matches = [Nodes.of(graph).find(labelling, in_own_order=origin.is_fresh) for labelling in labellings]
    if graph.n_nodes == 0:
        raise InputError(f"{origin.name} has no nodes.")
    placed = [_place(graph, truth, rows, options) for truth, (_, rows) in zip(truths, matches, strict=True)]

    values = {name: own for one in placed for name, own in one.node_names.items()} | dict(graph.node_values)
    # A list of each node's communities is no copy of its first one, but tells a method as much.
    covers = {one.truth.column for one in placed if one.cover is not None}
    values = without_truths({name: values[name] for name in values if name not in covers}, [p.labels for p in placed])
    graph = replace(graph, node_values=values)
    notes = tuple(dict.fromkeys(note for one in placed for note in one.notes))
    if (n_added := graph.n_nodes - data.graph.n_nodes) > data.graph.n_nodes > 0:
        notes += (
            f"Most ids in {labellings[0].name} are not in {origin.name.replace('The ', 'the ')}. These {n_added:,} "
            "are scored as isolated nodes, so remove their rows if the graph is only a part of their network.",
        )
    levels = [_as_dataset(graph, one, data.name, notes) for one in placed]
    if len(levels) == 1:
        return levels[0]
    weights = [level.stands_for for level in levels if level.stands_for is not None]
    truth = _as_levels(levels, is_hierarchy=any(labelling.divides_previous for labelling in labellings))
    return Dataset(graph, truth, data.name, notes=notes, stands_for=np.max(weights, axis=0) if weights else None)


def _numbered(labelling: Labelling, options: ReadOptions) -> _Truth:
    ((column, cells),) = labelling.columns.items()
    names, codes, notes = encode_labels(cells, labelling.name)
    expects_gaps = labelling.has_own_gaps or labelling.divides_previous or labelling.stands_for is not None
    may_have_gaps = expects_gaps or options.unlabelled in ("keep", "sample")
    if may_have_gaps:
        codes = mark_unassigned(codes, names)
    elif len(names) > 2 and names[0] == -1:
        notes += (f"{labelling.name}: -1 is scored as a true community. --unlabelled keep takes it for no label.",)
    return _Truth(labelling.noting(*notes), column, names, codes, may_have_gaps)


def _fitted(
    graph: Graph,
    origin: Origin,
    truths: Sequence[_Truth],
    matches: Sequence[tuple[str | None, Labels]],
    options: ReadOptions,
) -> Graph:
    """Name the nodes as the truths do, and add those that only a truth has."""
    naming = next((naming for naming, _ in matches if naming is not None), None)
    if naming is not None and origin.is_fresh and options.node_name is None:
        graph = named_by(graph, naming, origin.name)
    for truth, (_, rows) in zip(truths, matches, strict=True):
        is_new = (rows < 0) & (truth.codes != UNASSIGNED)
        if not is_new.any():
            continue
        assert truth.labelling.ids is not None
        new = np.unique(truth.labelling.ids[is_new])
        _check_new_nodes(graph, truth.labelling, new, len(np.unique(rows[rows >= 0])), options)
        if graph.groups is not None and options.groups is None:
            raise InputError("This truth adds nodes to the graph, so give the groups again with it.")
        graph = with_more_nodes(graph, new)
    return graph


def _check_new_nodes(graph: Graph, labelling: Labelling, new: Names, n_found: int, options: ReadOptions) -> None:
    """Refuse to add nodes where a file's ids more likely mean that it was misread, or is about another graph."""
    if labelling.stands_for is not None and not labelling.has_own_gaps and options.unlabelled != "keep":
        raise InputError(
            f"{labelling.name} is a sample with {show_some(new)}, which the graph lacks. It may have been drawn from "
            "another graph, or a spreadsheet may have rewritten ids as dates or rounded numbers."
        )
    if not labelling.is_file or options.truth_format != "auto" or graph.n_edges == 0:
        return
    words = [name for name in new.tolist() if not str(name).isdecimal()] if new.dtype == object else []
    # A table that labels every node of the graph has its ids in the right column, and the note counts the others.
    is_table_of_all = labelling.form == "table" and n_found >= graph.n_nodes
    if len(new) > n_found and not is_table_of_all:
        cause = f"Most ids in {labelling.name} are no nodes of the graph: {show_some(new)}."
    elif words and graph.node_ids.dtype != object:
        cause = f"{labelling.name} has a label for {show(words[0])}, but the graph's ids are all whole numbers."
    else:
        return
    as_it_is = Remedy({"truth_format": labelling.form}, "such ids are nodes with no edge")
    could_be_ids = not any(re.search(r"\d[.,]\d|[^\w\s]$", word) for word in words)
    remedies = list(labelling.other_readings())
    if could_be_ids:
        remedies.append(as_it_is)
    raise Doubt(cause, *remedies)


def _place(graph: Graph, truth: _Truth, rows: Labels, options: ReadOptions) -> _Placed:
    labelling = truth.labelling
    rows = Nodes.of(graph).in_graph(rows)
    notes = labelling.notes
    may_overlap = labelling.may_overlap or options.overlapping
    cover = as_cover(truth.codes, truth.names, rows, graph.n_nodes) if may_overlap else None
    if cover is None:
        labels = spread(truth.codes, rows, graph.node_ids, labelling)
        _check_gaps(graph, truth, labels, options)
    else:
        labels = cover.first
        notes += (overlap_note(labelling.name, cover),)

    # The row that names each node, or −1.
    own_rows = np.full(graph.n_nodes, -1)
    own_rows[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    stands_for = np.ones(graph.n_nodes) if options.unlabelled == "sample" else None
    if labelling.stands_for is not None and options.unlabelled != "keep":
        stands_for = np.nan_to_num(np.append(labelling.stands_for, 0)[own_rows])
        _check_drawn(graph, labelling, (labels != UNASSIGNED) & (stands_for <= 0))
        stands_for, remarks = with_blanks_taken_over(stands_for, labels != UNASSIGNED, labelling.name)
        notes += () if labelling.divides_previous else remarks
    # A column that repeats its values may be another partition, which a method must not see.
    node_names = {
        title: np.array([*cells.to_pylist(), None], object)[own_rows]
        for title, cells in labelling.node_names.items()
        if len(cells.unique()) > 0.9 * len(cells) and cover is None
    }
    return _Placed(truth, labels, cover, stands_for, node_names, notes)


def _check_gaps(graph: Graph, truth: _Truth, labels: Labels, options: ReadOptions) -> None:
    labelling = truth.labelling
    is_blank = labels == UNASSIGNED
    if is_blank.all():
        column = f"column {show(truth.column)}" if truth.column else "column of labels"
        raise InputError(f"{labelling.name} has no label for any node: its {column} is empty.")
    if is_blank.any() and options.unlabelled == "error" and not truth.may_have_gaps:
        n_labelled = np.count_nonzero(~is_blank)
        if len(truth.names) == n_labelled > 1 and (locate(truth.names, graph.node_ids[is_blank]) >= 0).all():
            raise Doubt(f"The labels in {labelling.name} are the other nodes, as if each column listed a community.")
        about_na = [note for note in labelling.notes if "unquoted NA" in note]
        cause = " ".join([f"{labelling.name} has no label for {show_some(graph.node_ids[is_blank])}.", *about_na])
        raise Doubt(cause, *_FOR_UNLABELLED_NODES, otherwise="Add them.")


def _check_drawn(graph: Graph, labelling: Labelling, is_added: NDArray[np.bool_]) -> None:
    if is_added.any():
        raise Doubt(
            f"{labelling.name} is a sample, but has no number above 0 in stands_for beside the label of "
            f"{show_some(graph.node_ids[is_added])}. Rows added by hand were not drawn at random, so remove them.",
            _FOR_UNLABELLED_NODES[0],
            otherwise="",
        )


def _as_dataset(graph: Graph, placed: _Placed, name: str, notes: tuple[str, ...]) -> Dataset:
    truth = placed.labels if placed.cover is None else placed.cover
    labelled = placed.labels != UNASSIGNED
    return Dataset(graph, truth, name, placed.truth.names, notes, placed.truth.column, labelled, placed.stands_for)


def _as_levels(levels: Sequence[Dataset], *, is_hierarchy: bool) -> Levels:
    names = [str(level.truth_column) for level in levels]
    if not is_hierarchy:
        return Levels([level.truth for level in levels], names)
    if any(level.overlaps for level in levels):
        raise InputError("Each level of a hierarchy must be one partition, and some of these communities overlap.")
    # Labels that remember no order are taken as newly given, so a branch that ends early is continued.
    return Hierarchy([cast(NodeLabels, level.truth).view(NodeLabels) for level in levels], names)
