"""Predicted partitions as a batch of labels in node order."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import UNASSIGNED, InputError, Labels
from gpufair.formats.labels.label_tables import LabelRequest
from gpufair.formats.labels.matching import Nodes, describe, encode_labels, mark_unassigned, spread
from gpufair.formats.labels.reading import read_labels
from gpufair.formats.tables.names import show_some


@dataclass(frozen=True)
class Predictions:
    """`labels` is [partition, node] with −1 for a node left out. `sources` names each partition for messages.

    `is_named` is true where the source has a label for the node, be it −1.
    """

    names: list[str]
    sources: list[str]
    labels: Labels
    notes: tuple[str, ...]
    is_named: list[NDArray[np.bool_]]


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
    names, files, sources, batch, named, notes = [], [], [], [], [], list[str]()
    for labelling in read_labels(source, request, name):
        if not labelling.columns:
            break
        _, rows = nodes.find(labelling, in_own_order=in_own_order)
        notes += labelling.notes
        for title, cells in labelling.columns.items():
            what = describe(labelling, title)
            label_names, codes, remarks = encode_labels(cells, what)
            notes += remarks
            if truth is not None and title == truth_column and len(labelling.columns) > 1 and not request.columns:
                own = spread(codes, label_names, rows, nodes.ids, what)
                if _are_alike(own if nodes.kept is None else own[nodes.kept], truth):
                    continue
            named.append(np.bincount(rows[(rows >= 0) & (codes != UNASSIGNED)], minlength=len(nodes.ids)) > 0)
            codes = mark_unassigned(codes, label_names)
            if (is_stranger := (rows < 0) & (codes != UNASSIGNED)).any():
                assert labelling.ids is not None
                raise InputError(
                    f"{what} has a label for {show_some(labelling.ids[is_stranger])}, which neither the graph nor "
                    "the truth has. Check that these belong together."
                )
            labels = spread(codes, label_names, rows, nodes.ids, what)
            batch.append(labels if nodes.kept is None else labels[nodes.kept])
            names.append(title or (Path(labelling.name).stem if labelling.is_file else "0"))
            files.append(labelling.name if labelling.is_file else "")
            sources.append(what)
    if not batch:
        raise InputError("The prediction holds no partition.")
    if request.columns and not any(files) and not hasattr(source, "columns"):
        raise InputError("predicted_columns picks columns of a file or a frame, and the prediction is neither.")
    counts = Counter(names)
    names = [f"{file}: {name}" if counts[name] > 1 and file else name for name, file in zip(names, files, strict=True)]
    return Predictions(names, sources, np.stack(batch), tuple(notes), named)


def _are_alike(labels: Labels, truth: Labels) -> bool:
    pairs = np.unique(labels.astype(np.int64) << 32 | (truth + 1))
    return len(pairs) == len(np.unique(labels)) == len(np.unique(truth))
