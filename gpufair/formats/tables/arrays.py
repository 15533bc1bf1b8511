"""The named arrays of a MATLAB or NumPy file, dense or sparse."""

import io
import re
import struct
import zlib
from contextlib import suppress
from typing import Any

import numpy as np

from gpufair.core import InputError
from gpufair.formats.tables.files import File, check_unpacked, passing_on_complaints

MAT_SIGNATURE = r"\AMATLAB 5"
NPZ_SIGNATURE = r"(?s)\APK\x03\x04.{26}[\w. -]+\.npy"
NPY_SIGNATURE = r"\A\x93NUMPY"

_FACEBOOK100 = ("status", "gender", "major", "minor", "dorm", "year", "high_school")
# Two kinds of element in a MATLAB file.
_MATRIX = 14
_COMPRESSED = 15


def read_arrays(file: File) -> dict[str, Any] | None:
    """Return the arrays by name, or None if this is another kind of file. The one array of an .npy is called ""."""
    start = file.content[:200].decode("latin-1")
    for signature, form, read in (
        (MAT_SIGNATURE, "a MATLAB file", _read_mat),
        (NPZ_SIGNATURE, "a NumPy archive", _read_npz),
        (NPY_SIGNATURE, "a NumPy array", _read_npy),
    ):
        if re.match(signature, start):
            with passing_on_complaints(file.name, form):
                arrays = read(file)
                for array in arrays.values():
                    # SciPy indexes with the numbers in a sparse matrix unchecked.
                    if hasattr(array, "check_format"):
                        array.check_format(full_check=True)
                return arrays
    return None


def _read_npy(file: File) -> dict[str, Any]:
    return {"": np.load(io.BytesIO(file.content))}


def _read_npz(file: File) -> dict[str, Any]:
    """Read SciPy's `save_npz`, or arrays of which some may together hold a sparse matrix, as `adj_data` is."""
    from scipy import sparse

    archive = np.load(io.BytesIO(file.content))
    if "format" in archive:
        return {"A": sparse.load_npz(io.BytesIO(file.content))}
    arrays = {}
    for key in archive.files:
        # An array of objects is a pickle, which could run any code, so NumPy refuses it.
        with suppress(ValueError):
            arrays[key] = archive[key]
    for prefix in [key.removesuffix("indptr") for key in arrays if key.endswith("indptr")]:
        keys = [prefix + ending for ending in ("data", "indices", "indptr", "shape")]
        if all(key in arrays for key in keys):
            *compressed, shape = map(arrays.pop, keys)
            arrays[prefix.rstrip("_.") or "A"] = sparse.csr_array(tuple(compressed), tuple(shape))
    return arrays


def _read_mat(file: File) -> dict[str, Any]:
    """Read MATLAB up to version 7, also as SuiteSparse and Facebook100 lay it out."""
    from scipy.io import loadmat

    _check_elements(file, memoryview(file.content)[128:], 0)
    found = loadmat(io.BytesIO(file.content), simplify_cells=True, spmatrix=False)
    found |= found.pop("Problem", {})
    arrays = {key: value for key, value in found.items() if hasattr(value, "shape")}
    if np.shape(arrays.get("local_info", ()))[1:] == (len(_FACEBOOK100),):
        # Facebook100 writes 0 for unknown.
        columns = zip(_FACEBOOK100, arrays.pop("local_info").T, strict=True)
        arrays |= {key: np.where(column == 0, np.nan, column) for key, column in columns}
    return arrays


def _check_elements(file: File, elements: memoryview, n_unpacked: int) -> None:
    """SciPy crashes on an element of an unknown type or a wrong length, and unpacks without a limit."""
    tag = struct.Struct("<II" if file.content[126:128] == b"IM" else ">II")
    while elements:
        kind, size = tag.unpack_from(elements)
        if kind >> 16:
            # A small element has its size and its data in the tag.
            kind &= 0xFFFF
            size = 0
        if kind not in (*range(1, 8), 9, *range(12, 19)):
            raise InputError(f"{file.name} has an element of type {kind}, which MATLAB's format does not define.")
        if 8 + size > len(elements):
            raise InputError(f"{file.name} is cut short: it ends in the middle of an array.")
        content = elements[8 : 8 + size]
        padding = 0 if kind == _COMPRESSED else -size % 8
        elements = elements[8 + size + padding :]
        if kind == _COMPRESSED:
            stream = zlib.decompressobj()
            start = stream.decompress(content, 8)
            _, inner_size = tag.unpack(start)
            n_unpacked += inner_size
            check_unpacked(file.name, n_unpacked, len(file.content))
            content = memoryview(start + stream.decompress(stream.unconsumed_tail, inner_size + 8))
        if kind in (_MATRIX, _COMPRESSED):
            _check_elements(file, content, n_unpacked)
