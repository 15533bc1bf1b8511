"""MATLAB's .mat up to version 7, as Facebook100 and SuiteSparse publish it. Nodes are numbered from 1."""

import io
import struct
import zlib

import numpy as np

from gpufair.formats.graphs.arrays import list_arrays
from gpufair.formats.graphs.listing import Format, Listing
from gpufair.formats.tables.files import File, check_unpacked, explain_damage

_FACEBOOK100 = ("status", "gender", "major", "minor", "dorm", "year", "high_school")
_COMPRESSED = 15


def _read(file: File) -> Listing:
    from scipy.io import loadmat

    with explain_damage(file.name, "a MATLAB file"):
        check_unpacked(file.name, _unpacked_bytes(file.content), len(file.content))
        found = loadmat(io.BytesIO(file.content), simplify_cells=True, spmatrix=False)
        found |= found.pop("Problem", {})
        arrays = {key: value for key, value in found.items() if hasattr(value, "shape")}
        if np.shape(arrays.get("local_info", ()))[1:] == (len(_FACEBOOK100),):
            # 0 stands for unknown.
            columns = zip(_FACEBOOK100, arrays.pop("local_info").T, strict=True)
            arrays |= {key: np.where(column == 0, np.nan, column) for key, column in columns}
        return list_arrays(file.name, "a MATLAB file", arrays, 1)


def _unpacked_bytes(content: bytes) -> int:
    """Add up the sizes that the compressed variables declare."""
    tag, start, total = struct.Struct("<II" if content[126:128] == b"IM" else ">II"), 128, 0
    while start < len(content):
        kind, size = tag.unpack_from(content, start)
        if kind == _COMPRESSED:
            total += tag.unpack(zlib.decompressobj().decompress(content[start + 8 : start + 4096], 8))[1]
        start += 8 + size
    return total


FORMAT = Format("mat", r"\AMATLAB 5", (), _read)
