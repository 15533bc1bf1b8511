"""Predicted partitions and covers, read from files and objects and matched to a graph's nodes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import UNASSIGNED, Cover, Dataset, InputError, LabelBatch, Labels
from gpufair.formats.graphs.listing import BY_ROW
from gpufair.formats.labels.covers import as_cover
from gpufair.formats.labels.label_tables import Labelling, LabelRequest
from gpufair.formats.labels.matching import Nodes, describe, encode_labels, mark_unassigned, spread
from gpufair.formats.labels.parsed import ParsedLabels, overlap_note
from gpufair.formats.labels.reading import read_labels
from gpufair.formats.tables.names import show_some


@dataclass(frozen=True)
class _Prediction:
    name: str
    file: str
    source: str
    communities: Labels | Cover
    is_named: NDArray[np.bool_]
    has_own_gaps: bool
    notes: tuple[str, ...]


def read_predictions(source: Any, data: Dataset, *, as_listed: bool, name: str | None, **reading: Any) -> ParsedLabels:
    """Read every partition of a source, except a table's own copy of the truth."""
    nodes = Nodes.of(data.graph)
    n_dropped = len(nodes.ids) - data.graph.n_nodes
    request = LabelRequest("predicted", data.graph, nodes.are_nodes, n_dropped, BY_ROW in nodes.namings, **reading)
    found: list[_Prediction] = []
    notes: list[str] = []
    for labelling in takewhile(lambda one: one.columns, read_labels(source, request, name)):
        _, rows = nodes.find(labelling, in_own_order=as_listed)
        notes += labelling.notes
        may_hold_truth = len(labelling.columns) > 1 and not request.columns
        labelling = replace(labelling, may_overlap=labelling.may_overlap or request.overlapping)
        for title in labelling.columns:
            truth = data.truth if may_hold_truth and title == data.truth_column else None
            found += _match(labelling, title, rows, nodes, truth)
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
        notes=[*notes, *(note for one in found for note in one.notes)],
        is_named=[one.is_named for one in found],
    )


def _match(labelling: Labelling, title: str, rows: Labels, nodes: Nodes, truth: Any) -> Iterator[_Prediction]:
    """Yield one column in node order, unless it is a copy of `truth`."""
    what = describe(labelling, title)
    kept = slice(None) if nodes.kept is None else nodes.kept
    names, codes, notes = encode_labels(labelling.columns[title], what)

    def cover_of(codes: Labels) -> Cover | None:
        cover = as_cover(codes, names, rows, len(nodes.ids))
        return cover if cover is None or nodes.kept is None else cover.take(nodes.kept)

    if isinstance(truth, Cover):
        if (cover := cover_of(codes)) and _are_same_cover(cover, truth):
            return
    elif truth is not None and _are_alike(spread(codes, names, rows, nodes.ids, what)[kept], np.asarray(truth)):
        return
    is_named = np.bincount(rows[(rows >= 0) & (codes != UNASSIGNED)], minlength=len(nodes.ids)) > 0
    codes = mark_unassigned(codes, names)
    if (is_stranger := (rows < 0) & (codes != UNASSIGNED)).any():
        assert labelling.ids is not None
        raise InputError(
            f"{what} has a label for {show_some(labelling.ids[is_stranger])}, which neither the graph nor "
            "the truth has. Check that these belong together."
        )
    communities: Labels | Cover
    if labelling.may_overlap and (cover := cover_of(codes)):
        communities = cover
        notes = (*notes, overlap_note(what, cover))
    else:
        communities = spread(codes, names, rows, nodes.ids, what)[kept]
    file = labelling.name if labelling.is_file else ""
    name = title or Path(file).stem or "0"
    yield _Prediction(name, file, what, communities, is_named[kept], labelling.has_own_gaps, notes)


def _are_same_cover(one: Cover, other: Cover) -> bool:
    return np.array_equal(one.nodes, other.nodes) and np.array_equal(one.communities, other.communities)


def _are_alike(labels: Labels, truth: Labels) -> bool:
    pairs = np.unique(labels.astype(np.int64) << 32 | (truth + 1))
    return len(pairs) == len(np.unique(labels)) == len(np.unique(truth))
