"""Predicted partitions, covers and hierarchies, read from files and objects and matched to a graph's nodes."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import UNASSIGNED, Cover, Dataset, Hierarchy, InputError, LabelBatch, Labels, Levels
from gpufair.core.wording import counted
from gpufair.formats.advice import Changes, Doubt, read_or_advise
from gpufair.formats.labels.covers import as_cover, split_lists
from gpufair.formats.labels.labelling import Labelling, LabelRequest
from gpufair.formats.labels.matching import Nodes, describe, encode_labels, mark_unassigned, spread
from gpufair.formats.labels.parsed import ParsedLabels, overlap_note
from gpufair.formats.labels.paths import split_paths
from gpufair.formats.labels.reading import HOW_TO_EXPORT, read_labels
from gpufair.formats.tables.names import show_some


@dataclass(frozen=True)
class _Prediction:
    """`is_named` marks the nodes that the source has a label for, even if that is −1."""

    name: str
    file: str
    source: str
    communities: Labels | Cover | Hierarchy
    is_named: NDArray[np.bool_]
    has_own_gaps: bool
    notes: tuple[str, ...]


def read_predictions(source: Any, data: Dataset, *, as_listed: bool, name: str | None, **reading: Any) -> ParsedLabels:
    """Read every partition of a source, except a table's own copy of the truth."""

    def read(changes: Changes) -> ParsedLabels:
        given = reading | {key.removeprefix("predicted_"): value for key, value in changes.items()}
        if "column" in given:
            given["columns"] = (given.pop("column"),)
        return _read(source, data, Nodes.of(data.graph).request("predicted", data.graph, **given), as_listed, name)

    return read_or_advise(
        lambda: read({}), lambda changes: _outcome(read(changes)), HOW_TO_EXPORT if name is None else ""
    )


def _outcome(parsed: ParsedLabels) -> str:
    if len(parsed.batch) > 1:
        return counted(len(parsed.batch), "partition")
    cover = parsed.batch.cover(0)
    communities = counted(cover.n_communities, "community", "communities")
    return f"{counted(int(np.count_nonzero(cover.counts)), 'node')} in {communities}"


def _read(source: Any, data: Dataset, request: LabelRequest, as_listed: bool, name: str | None) -> ParsedLabels:
    nodes = Nodes.of(data.graph)
    found: list[_Prediction] = []
    for labelling in takewhile(lambda one: one.columns, read_labels(source, request, name)):
        _, rows = nodes.find(labelling, in_own_order=as_listed)
        for title, cells in labelling.columns.items():
            what = describe(labelling, title)
            column = replace(labelling, columns={title: cells})
            split = split_lists(column, request)
            own_rows = rows if split is column else nodes.find(split, in_own_order=as_listed)[1]
            if len(labelling.columns) > 1 and not request.columns and _copies_truth(split, own_rows, nodes, data):
                continue
            # Beside a truth that has levels, paths can only be meant as levels.
            levels = split_paths(split, request, by_evidence=isinstance(data.truth, Levels))
            found.append(_match_levels(levels, title, what, own_rows, nodes, request))
    if not found:
        raise InputError("The prediction holds no partition.")
    if request.columns and not any(one.file for one in found) and not hasattr(source, "columns"):
        raise InputError("predicted_columns picks columns of a file or a frame, and the prediction is neither.")
    counts = Counter(one.name for one in found)
    return ParsedLabels(
        LabelBatch.join([one.communities for one in found]),
        names=[f"{one.file}: {one.name}" if counts[one.name] > 1 and one.file else one.name for one in found],
        has_own_gaps=[one.has_own_gaps for one in found],
        sources=[one.source for one in found],
        notes=list(dict.fromkeys(note for one in found for note in one.notes)),
        is_named=[one.is_named for one in found],
    )


def _match_levels(
    levels: list[Labelling], title: str, what: str, rows: Labels, nodes: Nodes, request: LabelRequest
) -> _Prediction:
    first, *lower = (_match(level, title, what, rows, nodes, request) for level in levels)
    if not lower:
        return first
    if any(isinstance(level.communities, Cover) for level in (first, *lower)):
        raise InputError(f"{what}: each level of a hierarchy must be one partition.")
    labels = np.array([level.communities for level in (first, *lower)])
    return replace(first, communities=Hierarchy.of_labels(labels, None, what))


def _match(
    labelling: Labelling, title: str, what: str, rows: Labels, nodes: Nodes, request: LabelRequest
) -> _Prediction:
    """Put one column in the graph's order of nodes."""
    (cells,) = labelling.columns.values()
    names, codes, notes = encode_labels(cells, what)
    graph = request.graph
    own_rows = nodes.in_graph(rows)
    # The rows that name no node of the graph write to a spare last entry.
    is_named = np.zeros(graph.n_nodes + 1, bool)
    is_named[own_rows[codes != UNASSIGNED]] = True
    codes = mark_unassigned(codes, names)
    if (is_stranger := (rows < 0) & (codes != UNASSIGNED)).any():
        assert labelling.ids is not None
        raise Doubt(
            f"{what} has a label for {show_some(labelling.ids[is_stranger])}, which neither the graph nor "
            "the truth has.",
            *labelling.other_readings(),
            otherwise="Check that these belong together.",
        )
    communities: Labels | Cover
    if (labelling.may_overlap or request.overlapping) and (cover := as_cover(codes, names, own_rows, graph.n_nodes)):
        communities = cover
        notes += (overlap_note(what, cover),)
    else:
        communities = spread(codes, own_rows, graph.node_ids, labelling, what)
    file = labelling.name if labelling.is_file else ""
    name = title or Path(file).stem or "0"
    return _Prediction(name, file, what, communities, is_named[:-1], labelling.has_own_gaps, labelling.notes + notes)


def _copies_truth(labelling: Labelling, rows: Labels, nodes: Nodes, data: Dataset) -> bool:
    """Tell whether a column has the name and the content of a truth."""
    ((title, cells),) = labelling.columns.items()
    level = next((level for level in data.by_level.values() if level.truth_column == title), None)
    if level is None or level.truth is None:
        return False
    names, codes, _ = encode_labels(cells, labelling.name)
    rows = nodes.in_graph(rows)
    cover = as_cover(codes, names, rows, data.graph.n_nodes)
    if cover is not None or isinstance(level.truth, Cover):
        return cover is not None and isinstance(level.truth, Cover) and _are_same_cover(cover, level.truth)
    return _are_alike(spread(codes, rows, data.graph.node_ids, labelling), np.asarray(level.truth))


def _are_same_cover(one: Cover, other: Cover) -> bool:
    return np.array_equal(one.nodes, other.nodes) and np.array_equal(one.communities, other.communities)


def _are_alike(labels: Labels, truth: Labels) -> bool:
    pairs = np.unique(labels.astype(np.int64) << 32 | (truth + 1))
    return len(pairs) == len(np.unique(labels)) == len(np.unique(truth))
