"""Predicted partitions as a batch of labels in node order."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpufair.core import UNASSIGNED, Cover, InputError, Labels
from gpufair.core.cover import stack_rows
from gpufair.formats.labels.covers import as_cover, overlap_note
from gpufair.formats.labels.label_tables import Labelling, LabelRequest
from gpufair.formats.labels.matching import Nodes, describe, encode_labels, mark_unassigned, spread
from gpufair.formats.labels.reading import read_labels
from gpufair.formats.tables.names import show_some


@dataclass(frozen=True)
class Predictions:
    """`labels` is [partition, node] with −1 for a node left out, or packed covers.

    `sources` names each for messages. `is_named` is true where the source has a label for the node, be it −1.
    """

    names: list[str]
    sources: list[str]
    labels: Labels
    notes: tuple[str, ...]
    is_named: list[NDArray[np.bool_]]


class _Partition(NamedTuple):
    name: str
    file: str
    source: str
    labels: Labels
    is_named: NDArray[np.bool_]
    notes: tuple[str, ...]


def read_predictions(
    source: Any,
    nodes: Nodes,
    request: LabelRequest,
    truth: Any,
    truth_column: str | None,
    *,
    in_own_order: bool,
    name: str | None = None,
) -> Predictions:
    """Read every partition of a source, except a table's own copy of the truth."""
    found, notes = list[_Partition](), list[str]()
    for labelling in takewhile(lambda one: one.columns, read_labels(source, request, name)):
        _, rows = nodes.find(labelling, in_own_order=in_own_order)
        notes += labelling.notes
        may_hold_truth = truth is not None and len(labelling.columns) > 1 and not request.columns
        labelling = replace(labelling, may_overlap=labelling.may_overlap or request.overlapping)
        for title in labelling.columns:
            found += _match(labelling, title, rows, nodes, truth if may_hold_truth and title == truth_column else None)
    if not found:
        raise InputError("The prediction holds no partition.")
    names, files, sources, batch, named, remarks = map(list, zip(*found, strict=True))
    if request.columns and not any(files) and not hasattr(source, "columns"):
        raise InputError("predicted_columns picks columns of a file or a frame, and the prediction is neither.")
    counts = Counter(names)
    names = [f"{file}: {name}" if counts[name] > 1 and file else name for name, file in zip(names, files, strict=True)]
    return Predictions(names, sources, stack_rows(batch), tuple(chain(notes, *remarks)), named)


def _match(labelling: Labelling, title: str, rows: Labels, nodes: Nodes, truth: Any) -> list[_Partition]:
    """Return one column in node order, or nothing if it is a copy of `truth`."""
    what, kept = describe(labelling, title), slice(None) if nodes.kept is None else nodes.kept
    names, codes, notes = encode_labels(labelling.columns[title], what)
    if isinstance(truth, Cover):
        own = as_cover(codes, names, rows, len(nodes.ids))
        if own and np.array_equal((own if nodes.kept is None else own.take(nodes.kept)).pack(), truth.pack()):
            return []
    elif truth is not None and _are_alike(spread(codes, names, rows, nodes.ids, what)[kept], truth):
        return []
    is_named = np.bincount(rows[(rows >= 0) & (codes != UNASSIGNED)], minlength=len(nodes.ids)) > 0
    codes = mark_unassigned(codes, names)
    if (is_stranger := (rows < 0) & (codes != UNASSIGNED)).any():
        assert labelling.ids is not None
        raise InputError(
            f"{what} has a label for {show_some(labelling.ids[is_stranger])}, which neither the graph nor "
            "the truth has. Check that these belong together."
        )
    if labelling.may_overlap and (cover := as_cover(codes, names, rows, len(nodes.ids))):
        labels, notes = (
            (cover if nodes.kept is None else cover.take(nodes.kept)).pack(),
            (*notes, overlap_note(what, cover)),
        )
    else:
        labels = spread(codes, names, rows, nodes.ids, what)[kept]
    file = labelling.name if labelling.is_file else ""
    return [_Partition(title or Path(file).stem or "0", file, what, labels, is_named, notes)]


def _are_alike(labels: Labels, truth: Labels) -> bool:
    pairs = np.unique(labels.astype(np.int64) << 32 | (truth + 1))
    return len(pairs) == len(np.unique(labels)) == len(np.unique(truth))
