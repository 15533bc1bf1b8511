"""NumPy's .npz: a sparse matrix as SciPy saves it, one in the parts `adj_data` and so on, or a dense one."""

import io
from contextlib import suppress

import numpy as np

from gpufair.formats.graphs.arrays import list_arrays
from gpufair.formats.graphs.listing import Format, Listing
from gpufair.formats.tables.files import File


def _read(file: File) -> Listing:
    from scipy import sparse

    archive = np.load(io.BytesIO(file.content))
    arrays = {"A": sparse.load_npz(io.BytesIO(file.content))} if "format" in archive else {}
    for key in () if arrays else archive.files:
        # An array of objects is a pickle, which could run any code, so NumPy refuses it.
        with suppress(ValueError):
            arrays[key] = archive[key]
    for prefix in ("adj_", "adj_matrix."):
        if f"{prefix}indptr" in arrays:
            *parts, shape = (arrays.pop(prefix + part) for part in ("data", "indices", "indptr", "shape"))
            arrays["A"] = sparse.csr_array(tuple(parts), tuple(shape))
    return list_arrays(file.name, "a NumPy archive", arrays, 0)


FORMAT = Format("npz", r"(?s)\APK\x03\x04.{26}[\w.]+\.npy", (".npz",), _read)
