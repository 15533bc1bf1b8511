"""Adding finished jobs to a store, as new files. Any number of processes may do so at once."""

import os
import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core import Counts, Floats, LabelBatch
from gpufair.store.folder import Store
from gpufair.store.labels import encode_labels, label_tables
from gpufair.store.parts import Encoded, encode_rows, fill, write_encoded
from gpufair.store.schema import job_name, schema_of, score_array

# Files by their path in the store, in the order of writing: labels come before the rows that point to them.
Files = dict[Path, Encoded]


@dataclass(frozen=True)
class FinishedJobs:
    """The rows of jobs that differ only in seed, at one level of the truth.

    Attributes
    ----------
    shared
        The columns that have one value for all these jobs. A column that is left out is null.
    scores
        Each score by its name, with a value for each job.
    labels
        The jobs' labels on the host, if they are to be stored. With several levels, only the first has them.
    """

    shared: Mapping[str, Any]
    seeds: Counts
    scores: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    labels: LabelBatch | None = None


def job_files(store: Store, name: str, finished: Sequence[FinishedJobs], columns: Sequence[str]) -> Files:
    """Return a part of `results/` with these columns, and one of `labels/` if there are labels, both called `name`."""
    if not finished:
        return {}
    rows = _as_table(finished, schema_of(columns))
    names = rows["job"].combine_chunks()
    start = 0
    labelled = []
    for jobs in finished:
        if jobs.labels is not None:
            labelled.append((names.slice(start, len(jobs.seeds)), jobs.labels))
        start += len(jobs.seeds)
    files = {}
    if labelled:
        files[store.part("labels", name)] = encode_labels(table for one in labelled for table in label_tables(*one))
    return files | {store.part("results", name): encode_rows(rows)}


def _as_table(finished: Sequence[FinishedJobs], schema: pa.Schema) -> pa.Table:
    lengths = [len(jobs.seeds) for jobs in finished]
    owners = pa.array(np.repeat(np.arange(len(finished)), lengths))

    def spread(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
        return pa.array(values, kind, from_pandas=True).take(owners)

    scores: dict[str, Floats] = defaultdict(lambda: np.full(len(owners), np.nan))
    for start, jobs in zip(np.cumsum([0, *lengths]).tolist(), finished, strict=False):
        for name, values in jobs.scores.items():
            scores[name][start : start + len(values)] = values
    seeds = pa.array(np.concatenate([jobs.seeds for jobs in finished]))
    stems = spread(
        [job_name(jobs.shared["graph_key"], jobs.shared["method_key"], "") for jobs in finished], pa.string()
    )
    columns = {
        "job": pc.binary_join_element_wise(stems, seeds.cast(pa.string()), ""),
        "seed": seeds,
    }
    for column in schema:
        if column.name in scores:
            columns[column.name] = score_array(scores[column.name], column.type)
        elif column.name not in columns:
            columns[column.name] = spread([jobs.shared.get(column.name) for jobs in finished], column.type)
    return pa.table(columns, schema=schema)


def write_files(files: Files) -> None:
    """Write files directly, which only the process that holds the store's lock may do."""
    for path, file in files.items():
        write_encoded(path, file)


def try_to_write(files: Files, drafts: Path, *, durable: bool = True) -> bool:
    """Write files from a worker, by way of a run's folder of drafts, and tell whether that succeeded.

    It fails on a machine that does not see the store, and once the run is over. A file that is not `durable` may
    be found damaged after a power cut.
    """
    try:
        for path, file in files.items():
            draft = drafts / secrets.token_hex(8)
            fill(draft, file)
            if durable:
                with draft.open("r+b") as written:
                    os.fsync(written.fileno())
            path.parent.mkdir(exist_ok=True)
            draft.replace(path)
    except OSError:
        return False
    return True
