"""Laying out a struct's values as the kernels read them. Neither CuPy nor ctypes checks arguments, so this does."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.launch.source import Program
from gpufair.core import DeviceArray


@dataclass(frozen=True)
class Packed:
    """A struct as a zero-dimensional array.

    `values` is kept so that the arrays that the struct points to stay alive.
    """

    struct: NDArray[np.void]
    values: Mapping[str, Any]


def pack(
    program: Program, struct: str, values: Mapping[str, Any] | Packed, address: Callable[[DeviceArray], int]
) -> Packed:
    """Pack a value for each field. A nested struct is a dict, or is packed already if many launches take it."""
    if isinstance(values, Packed):
        if values.struct.dtype is not (wanted := program.dtype(struct)) and values.struct.dtype != wanted:
            raise TypeError(f"These values were not packed as {struct}.")
        return values
    fields = program.fields(struct)
    if mismatched := values.keys() ^ {field.name for field in fields}:
        raise TypeError(f"Missing or unknown fields of {struct}: {', '.join(sorted(mismatched))}")
    packed: list[Any] = []
    for field in fields:
        value = values[field.name]
        dtype = program.dtype(field.type)
        if field.is_pointer:
            packed.append(0 if value is None else address(value))
            if value is not None and not _holds(value, dtype):
                raise TypeError(f"{struct}.{field.name} must be a contiguous array of {dtype}, not of {value.dtype}")
        elif dtype.names:
            packed.append(pack(program, field.type, value, address).struct)
        else:
            # NumPy refuses a built-in int that does not fit its field.
            packed.append(float(value) if dtype.kind == "f" else operator.index(value))
    return Packed(np.array(tuple(packed), program.dtype(struct)), values)


def _holds(array: DeviceArray, dtype: np.dtype[Any]) -> bool:
    fits = array.dtype == np.uint8 and array.shape[-1] == dtype.itemsize if dtype.names else array.dtype == dtype
    return bool(fits and array.flags.c_contiguous)
