"""Matrix Market. Nodes are numbered from 1, as in the file."""

import io
import re

from gpufair.formats.advice import Doubt, Remedy
from gpufair.formats.graphs.listing import Format, Listing, check_declared
from gpufair.formats.graphs.matrices import list_any_matrix
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.files import File

_BANNER = r"(?i)\A\s*%+\s*MatrixMarket"
# Matches a file whose first line after the banner and the comments has two numbers, where the size line has three.
_EDGE_FOR_SIZES = rb"(?i)[^\n]*coordinate[^\n]*\n(\s*%[^\n]*\n)*+\s*\d+[ \t]+\d+[ \t]*\n"


def _read(file: File, options: ReadOptions) -> Listing:
    from scipy.io import mminfo, mmread

    # Many files of the Network Repository start with a single %, and some have their sizes in a comment.
    content = re.sub(_BANNER.encode(), b"%%MatrixMarket", file.utf8) + b"\n"
    if re.match(_EDGE_FOR_SIZES, content):
        raise Doubt(f"{file.name} has no size line.", Remedy({"format": "edgelist"}), otherwise="Add one.")
    n_rows, n_columns, n_entries, *_ = mminfo(io.BytesIO(content))
    check_declared(file.name, max(n_rows, n_columns), n_entries, len(content))
    matrix = mmread(io.BytesIO(content), spmatrix=False)
    return list_any_matrix(file.name, "Matrix Market", matrix, options, first_id=1)


FORMAT = Format("mtx", _BANNER, (".mtx",), _read)
