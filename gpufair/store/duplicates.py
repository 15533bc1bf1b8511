"""Choosing among the rows of a job that was run more than once.

That happens when its labels were lost, when Dask runs a batch twice, and when stores are merged. All the rows of one
run of a job are in one part, and no part has two runs of the same job. So to choose a run is to choose a part.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core import Counts
from gpufair.store.schema import SCORES_REVISION

# The columns that `worth_of` reads, and the one that names a row's labels.
WORTH = ("status", "doubt", "scores_revision", "labels_part")


def worth_of(rows: pa.Table, has_labels: NDArray[np.bool_], *tie_breakers: NDArray[np.bool_]) -> Counts:
    """Give each row a number that is higher the better the row is. Each merit outweighs all the later ones."""
    merits = [
        pc.equal(rows["status"], "ok").to_numpy(),
        rows["doubt"].is_null().to_numpy(),
        has_labels,
        rows["scores_revision"].to_numpy() == SCORES_REVISION,
        *tie_breakers,
    ]
    worth = np.zeros(len(rows), np.int64)
    for merit in merits:
        worth = 2 * worth + merit
    return worth


def best_of_each_job(jobs: NDArray[Any], parts: NDArray[Any], worth: Counts) -> NDArray[np.bool_]:
    """Mark each job's rows of highest worth. A tie goes to the first part. Jobs and parts are numbered from 0."""
    rank = worth * (parts.max(initial=0) + 1) - parts
    best = np.full(jobs.max(initial=0) + 1, rank.min(initial=0))
    np.maximum.at(best, jobs, rank)
    return np.asarray(rank == best[jobs])
