"""The matching of greatest weight in a sparse bipartite graph, with the kernel of `assignment.cu`."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.devices.host import HostDevice
from gpufair.backend.launch.source import load_program
from gpufair.core import Counts, Floats

_host = cache(HostDevice)


def heaviest_matching(rows: Counts, columns: Counts, weights: Floats) -> NDArray[np.bool_]:
    """Mark the (row, column) pairs of the matching of greatest weight.

    The pairs must be distinct and weigh at most 1, and the rows must be numbered with no gaps.
    """
    device = _host()
    program = load_program("assignment")
    single = np.arange(rows.max() + 1)
    # The kernel matches every row, so each row gets an extra column of weight 0 that stands for being unmatched.
    all_rows = np.append(rows, single)
    all_columns = np.append(columns, columns.max() + 1 + single)
    order = np.argsort(all_rows, kind="stable")
    costs = (2 - np.append(weights, 0 * single)) * 2**52
    chosen = device.empty(program, "int", len(single))
    device.launch(
        program,
        "assign_columns",
        1,
        n_rows=len(single),
        n_columns=all_columns[-1] + 1,
        first=np.append(0, np.cumsum(np.bincount(all_rows))),
        column=all_columns[order].astype(np.int32),
        cost=costs[order].astype(np.int64),
        chosen=chosen,
        paid=device.empty(program, "i64", len(single)),
        columns=device.empty(program, "Column", all_columns[-1] + 1),
        leads=device.empty(program, "Lead", len(order)),
        visited=device.empty(program, "int", len(single)),
    )
    return np.asarray(chosen[rows] == columns)
