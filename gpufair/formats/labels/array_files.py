"""Labels in a MATLAB or NumPy file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gpufair.core import InputError, unknown_name
from gpufair.formats.advice import Doubt
from gpufair.formats.labels.covers import from_matrix, join_columns
from gpufair.formats.labels.labelling import Labelling, LabelRequest
from gpufair.formats.tables.cells import as_cells
from gpufair.formats.tables.table import plain_word

_USUAL_NAMES = ("truth", "groundtruth", "label", "labels", "nodelabel", "nodelabels", "group", "y", "gnd")


def from_array(name: str, array: Any, request: LabelRequest) -> Labelling:
    """Read a label for each node, a row of them for each partition, or a matrix of nodes × communities."""
    if hasattr(array, "tocoo"):
        return from_matrix(name, array)
    if array.ndim not in (1, 2):
        raise InputError(f"{name} has shape {array.shape}. Give a label per node, or a row of them per partition.")
    if array.ndim == 1:
        return Labelling(name, None, {"": as_cells(array)})
    n_rows, width = array.shape
    if request.is_node_count(n_rows) and not request.is_node_count(width):
        if width == 1:
            return from_array(name, array[:, 0], request)
        if request.layout == "matrix" or (np.isin(array, (0, 1)).all() and array.any(axis=0).all()):
            return from_matrix(name, array).noting(f"Read {name} as a matrix of nodes × communities.")
    rows = Labelling(name, None, {str(index): as_cells(row) for index, row in enumerate(array)})
    return (request.layout == "matrix" and join_columns(rows, request)) or rows


def from_array_file(name: str, arrays: Mapping[str, Any], request: LabelRequest) -> list[Labelling]:
    """Read the arrays that are asked for, or else the one that has an entry for each node."""
    keys = [str(column) for column in request.columns] or [_choose(name, arrays, request)]
    found = []
    for key in keys:
        if key not in arrays:
            raise unknown_name(f"array of {name}", key, arrays)
        labelling = from_array(name, arrays[key], request)
        columns = {f"{key} {title}".strip(): cells for title, cells in labelling.columns.items()}
        found.append(replace(labelling, columns=columns))
    if len(arrays) > 1 and not request.columns:
        return [found[0].noting(f"{name}: took the array {keys[0]!r} as the labels.")]
    return found


def _choose(name: str, arrays: Mapping[str, Any], request: LabelRequest) -> str:
    def fits(array: Any) -> bool:
        # A square matrix is the graph itself.
        return sum(map(request.is_node_count, array.shape)) == 1

    fitting = list(arrays) if len(arrays) == 1 else [key for key, array in arrays.items() if fits(array)]
    usual = [key for key in fitting if plain_word(key) in _USUAL_NAMES]
    for keys in (fitting, usual):
        if len(keys) == 1:
            return keys[0]
    raise Doubt(
        f"{name} has {len(fitting) or 'no'} arrays with an entry for each of the {request.n_nodes:,} nodes. "
        f"It has: {', '.join(arrays) or 'nothing'}.",
        *(request.remedy(column=key) for key in fitting),
    )
