"""The kinds of array that cross package boundaries, and numbering labels."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpufair.core.errors import InputError

Labels: TypeAlias = NDArray[np.int32]
Counts: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]

# A CuPy array on the `cuda` device and a NumPy array on the others.
DeviceArray: TypeAlias = Any

# The label of a node that a prediction leaves out. It is scored as a community of its own.
UNASSIGNED = -1


def distinct(values: NDArray[Any]) -> tuple[NDArray[Any], Labels]:
    """Return the distinct values, sorted, and each value's position among them."""
    if values.dtype.kind in "iu" and values.size and values.min() >= 0 and (top := int(values.max())) < 4 * values.size:
        # Dense numbers go through a table, several times faster than by sorting.
        used = np.zeros(top + 1, bool)
        used[values] = True
        return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[values]
    names, positions = np.unique(values, return_inverse=True)
    return names, positions.astype(np.int32).reshape(values.shape)


def sum_by(keys: NDArray[Any], values: NDArray[Any] | None, n_keys: int = 0) -> Floats:
    """Return the sum of the values that have each key, for keys from 0 up. With no values, count the keys."""
    return np.asarray(np.bincount(keys, values, n_keys), np.float64)


def number_labels(labels: ArrayLike, names: ArrayLike | None, what: str) -> tuple[Labels, NDArray[Any] | None]:
    """Renumber labels as 0..k-1 with no gaps. Return the numbers, and their names or None if those are the numbers.

    If `names` is given, the labels are positions in it. `what` names the labels in an error message.
    """
    try:
        used, numbers = distinct(np.asarray(labels))
        if names is None:
            return numbers, None if used.dtype.kind in "iu" and np.array_equal(used, np.arange(len(used))) else used
        if len(used) and used[0] < 0:
            raise IndexError
        return numbers, np.asarray(names)[used]
    except (IndexError, TypeError):
        raise InputError(
            f"The {what} must be all numbers or all text, with none missing and a name for each."
        ) from None


def is_gpu_array(array: object) -> bool:
    """Tell whether this is an array in GPU memory, such as CuPy's."""
    return hasattr(array, "__cuda_array_interface__") and hasattr(array, "get")


def to_host(array: DeviceArray) -> NDArray[Any]:
    """Return an array from any device as a NumPy array."""
    return np.asarray(array.get() if is_gpu_array(array) else array)
