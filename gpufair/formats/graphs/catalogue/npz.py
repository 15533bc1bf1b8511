"""NumPy's .npz, with a sparse or dense matrix or an array of edges. Nodes are numbered from 0."""

from functools import partial

from gpufair.formats.graphs.arrays import list_arrays
from gpufair.formats.graphs.listing import Format
from gpufair.formats.tables.arrays import NPZ_SIGNATURE

FORMAT = Format("npz", NPZ_SIGNATURE, (".npz",), partial(list_arrays, form="a NumPy archive", first_id=0))
