"""The matching of greatest weight in a sparse bipartite graph, with the kernel of `assignment.cu`."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.devices.host import HostDevice
from gpufair.backend.launch.source import load_program
from gpufair.core import Counts, Floats

_host = cache(HostDevice)


def heaviest_matching(rows: Counts, columns: Counts, weights: Floats) -> NDArray[np.bool_]:
    """Mark the pairs in the matching. They are distinct, and weigh at most 1. Rows are numbered with no gaps."""
    device, program, single = _host(), load_program("assignment"), np.arange(rows.max() + 1)
    # The kernel matches every row, so each also gets a column of its own, worth nothing, for staying single.
    all_rows, all_columns = np.append(rows, single), np.append(columns, columns.max() + 1 + single)
    order, costs = np.argsort(all_rows, kind="stable"), (2 - np.append(weights, 0 * single)) * 2**52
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
