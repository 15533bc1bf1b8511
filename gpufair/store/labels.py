"""Stored partitions: a row per job, with a label per node in the order of the graph's nodes file.

A cover's row goes on with its further memberships, as `gpufair.core.cover` says.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core import Cover, InputError
from gpufair.store.folder import Store
from gpufair.store.graphs import graph_paths
from gpufair.store.parts import Encoded, encode, flagging_damage, open_part, read_part
from gpufair.store.results import read_rows
from gpufair.store.schema import join_rows

if TYPE_CHECKING:
    import pandas as pd

# A row group is the least that can be read, so this bounds the cost of fetching one job.
_GROUP_LABELS = 2**20
_NOT_KEPT = 'Its sweep had keep = "scores". Run that again with keep = "all".'
_LABELS = pa.schema([("job", pa.string()), ("labels", pa.list_(pa.int32()))])


def encode_labels(jobs: pa.Array, batches: Sequence[NDArray[Any]]) -> Encoded:
    """Return a part of (partitions, n) arrays, whose rows belong to `jobs` in turn."""

    def tables() -> Iterator[pa.Table]:
        start = 0
        for group in _row_groups(batches):
            lengths = np.repeat([batch.shape[1] for batch in group], [len(batch) for batch in group])
            offsets = pa.array(np.concatenate([[0], np.cumsum(lengths)]), pa.int32())
            values = np.concatenate([batch.reshape(-1) for batch in group], dtype=np.int32)
            yield pa.table([jobs.slice(start, len(lengths)), pa.ListArray.from_arrays(offsets, values)], schema=_LABELS)
            start += len(lengths)

    return encode(_LABELS, tables(), write_statistics=False, use_dictionary=["labels.list.element"])


def _row_groups(batches: Sequence[NDArray[Any]]) -> Iterator[list[NDArray[Any]]]:
    group, n_labels = [], 0
    for batch in batches:
        step = max(1, _GROUP_LABELS // batch.shape[1])
        for start in range(0, len(batch), step):
            group.append(batch[start : start + step])
            n_labels += group[-1].size
            if 2 * n_labels >= _GROUP_LABELS:
                yield group
                group, n_labels = [], 0
    if group:
        yield group


def read_labels(path: Path, jobs: pa.Array) -> Iterator[tuple[NDArray[Any], pa.ListArray]]:
    """Yield, a row group at a time, positions in `jobs` and the labels of those jobs."""
    with flagging_damage(path), open_part(path) as (part, _):
        n_found = 0
        for group in range(part.num_row_groups):
            positions = pc.index_in(part.read_row_group(group, ["job"])["job"], jobs)
            if positions.null_count < len(positions):
                labels = part.read_row_group(group, ["labels"])["labels"].filter(positions.is_valid())
                n_found += len(labels)
                yield positions.drop_null().to_numpy(), labels.combine_chunks()
        if n_found < len(jobs):
            raise ValueError


def find_labels(store: Store, jobs: Sequence[str]) -> list[NDArray[Any]]:
    """Return the partitions of current jobs that are `ok`, in the order asked for."""
    wanted, columns = pa.array(jobs, pa.string()), ["job", "labels_part", "status"]
    rows = join_rows((rows.filter(pc.is_in(rows["job"], wanted)) for rows in read_rows(store, columns)), columns)
    found: dict[str, NDArray[Any]] = {}
    for part in rows["labels_part"].unique().drop_null().to_pylist():
        members = rows["job"].filter(pc.equal(rows["labels_part"], part)).unique()
        for positions, labels in read_labels(store.part("labels", part), members):
            found.update(
                zip(members.take(positions).to_pylist(), (row.values.to_numpy() for row in labels), strict=True)
            )
    if missing := set(jobs) - set(found):
        is_unkept = {"job": min(missing), "labels_part": None, "status": "ok"} in rows.to_pylist()
        raise InputError(f"{store.path} has no labels for job {min(missing)}. {_NOT_KEPT if is_unkept else ''}".strip())
    return [found[job] for job in jobs]


def load_labels(folder: str | os.PathLike[str], job: str) -> "pd.Series[int]":
    """Return the partition that a job found, indexed by node id. −1 marks a node that the method left out.

    `job` is a value of the `job` column of `load_results`. A cover has an entry for each membership.
    """
    import pandas as pd

    store = Store.open(folder)
    for path in store.parts("results") + store.parts("superseded"):
        rows = read_part(path, ["job", "graph_key", "labels_part", "status", "reason"])
        for row in rows.filter(pc.equal(rows["job"], job)).to_pylist():
            if row["status"] != "ok":
                raise InputError(f"Job {job} has no labels. Its status is {row['status']}: {row['reason']}")
            if row["labels_part"] is None:
                raise InputError(f"Job {job} has no labels. {_NOT_KEPT}")
            _, labels = next(read_labels(store.part("labels", row["labels_part"]), pa.array([job])))
            ids = read_part(graph_paths(store, row["graph_key"])[1], ["id"])["id"].to_numpy()
            if len(labels.flatten()) > len(ids):
                cover = Cover.unpack(labels.flatten().to_numpy(), len(ids))
                return pd.Series(cover.communities, pd.Index(ids[cover.nodes], name="node"), name="community")
            return pd.Series(labels.flatten().to_numpy(), pd.Index(ids, name="node"), name="community")
    raise InputError(f"{folder} has no job {job!r}. Jobs are named in the job column of its results.")
