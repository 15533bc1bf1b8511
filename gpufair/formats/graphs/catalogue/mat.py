"""MATLAB's .mat up to version 7, as Facebook100 and SuiteSparse publish it. Nodes are numbered from 1."""

import io
import struct
import zlib

import numpy as np

from gpufair.formats.graphs.arrays import list_arrays
from gpufair.formats.graphs.listing import Format, Listing
from gpufair.formats.tables.files import File, check_unpacked

_FACEBOOK100 = ("status", "gender", "major", "minor", "dorm", "year", "high_school")
_MATRIX, _COMPRESSED = 14, 15


def _read(file: File) -> Listing:
    from scipy.io import loadmat

    _check_elements(file, memoryview(file.content)[128:], 0)
    found = loadmat(io.BytesIO(file.content), simplify_cells=True, spmatrix=False)
    found |= found.pop("Problem", {})
    arrays = {key: value for key, value in found.items() if hasattr(value, "shape")}
    if np.shape(arrays.get("local_info", ()))[1:] == (len(_FACEBOOK100),):
        # 0 stands for unknown.
        columns = zip(_FACEBOOK100, arrays.pop("local_info").T, strict=True)
        arrays |= {key: np.where(column == 0, np.nan, column) for key, column in columns}
    return list_arrays(file.name, "a MATLAB file", arrays, 1)


def _check_elements(file: File, elements: memoryview, n_unpacked: int) -> None:
    """SciPy crashes on an element of an unknown type or a wrong length, and unpacks without a limit."""
    tag = struct.Struct("<II" if file.content[126:128] == b"IM" else ">II")
    while elements:
        kind, size = tag.unpack_from(elements)
        # A small element has its size and its data in the tag.
        kind, size = (kind & 0xFFFF, 0) if kind >> 16 else (kind, size)
        if kind not in (*range(1, 8), 9, *range(12, 19)) or 8 + size > len(elements):
            raise ValueError("an element has no known type, or is cut short")
        content, elements = elements[8 : 8 + size], elements[8 + size + (0 if kind == _COMPRESSED else -size % 8) :]
        if kind == _COMPRESSED:
            stream = zlib.decompressobj()
            start = stream.decompress(content, 8)
            check_unpacked(file.name, n_unpacked := n_unpacked + tag.unpack(start)[1], len(file.content))
            content = memoryview(start + stream.decompress(stream.unconsumed_tail, tag.unpack(start)[1] + 8))
        if kind in (_MATRIX, _COMPRESSED):
            _check_elements(file, content, n_unpacked)


FORMAT = Format("mat", r"\AMATLAB 5", (), _read)
