"""MATLAB's .mat up to version 7, as Facebook100 and SuiteSparse publish it. Nodes are numbered from 1."""

from functools import partial

from gpufair.formats.graphs.arrays import list_arrays
from gpufair.formats.graphs.listing import Format
from gpufair.formats.tables.arrays import MAT_SIGNATURE

FORMAT = Format("mat", MAT_SIGNATURE, (), partial(list_arrays, form="a MATLAB file", first_id=1))
