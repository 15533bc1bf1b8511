"""Finding the graph among the named arrays of a MATLAB or NumPy file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gpufair.core import InputError
from gpufair.formats.graphs.listing import Listing, list_matrix


def list_arrays(name: str, form: str, arrays: Mapping[str, Any], first_id: int) -> Listing:
    """List the one square matrix. Each array with a value for every node is an attribute."""
    square = [key for key, array in arrays.items() if array.ndim == 2 and array.shape[0] == array.shape[1] > 1]
    usual = [key for key in square if key.lower() in ("a", "adj", "network", "w")] or square
    if len(usual) != 1:
        raise InputError(f"{name} must hold one square matrix, or call it A. It has: {', '.join(arrays) or 'nothing'}.")
    matrix = arrays[usual[0]]
    if hasattr(matrix, "check_format"):
        # SciPy indexes with these numbers unchecked.
        matrix.check_format(full_check=True)
    listing = list_matrix(name, form, matrix)
    n_nodes = matrix.shape[0]
    vectors = {key: array for key, array in arrays.items() if isinstance(array, np.ndarray) and array.dtype.kind != "O"}
    attributes = {key: array.ravel().tolist() for key, array in vectors.items() if array.size == n_nodes in array.shape}
    return replace(listing, namings={"id": np.arange(n_nodes) + first_id}, attributes=attributes)
