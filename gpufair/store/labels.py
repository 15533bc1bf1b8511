"""Stored partitions: a row per job, with a label per node in the order of the graph's nodes file."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core import UNASSIGNED, InputError, LabelBatch
from gpufair.formats.labels.parsed import STORED_LABELS
from gpufair.store.folder import Store
from gpufair.store.graphs import graph_paths
from gpufair.store.label_lists import as_lists, from_lists
from gpufair.store.parts import Encoded, encode, flagging_damage, open_part, read_part
from gpufair.store.results import read_rows
from gpufair.store.schema import join_rows

if TYPE_CHECKING:
    import pandas as pd

# A row group is the least that can be read, so this bounds the cost of fetching one job.
_GROUP_LABELS = 2**20
_NOT_KEPT = 'Its sweep had keep = "scores". Run that again with keep = "all".'
_LABELS = pa.schema([("job", pa.string()), ("labels", pa.list_(pa.int32()))])


def encode_labels(jobs: pa.Array, batches: Sequence[LabelBatch]) -> Encoded:
    """Return a part of batches that are on the host, whose rows belong to `jobs` in turn."""

    def tables() -> Iterator[pa.Table]:
        start = 0
        for group in _row_groups(batches):
            lists = pa.concat_arrays([as_lists(batch) for batch in group])
            yield pa.table([jobs.slice(start, len(lists)), lists], schema=_LABELS)
            start += len(lists)

    return encode(_LABELS, tables(), write_statistics=False, use_dictionary=["labels.list.element"])


def _row_groups(batches: Sequence[LabelBatch]) -> Iterator[list[LabelBatch]]:
    group, n_labels = [], 0
    for batch in batches:
        step = max(1, _GROUP_LABELS // batch.n_nodes)
        for start in range(0, len(batch), step):
            group.append(batch.rows(slice(start, start + step)))
            n_labels += group[-1].labels.size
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


def find_labels(store: Store, jobs: Sequence[str]) -> LabelBatch:
    """Return the labels of current jobs on one graph that are `ok`, in the order asked for."""
    wanted, columns = pa.array(jobs, pa.string()), ["job", "labels_part", "status", "n_nodes"]
    rows = join_rows((rows.filter(pc.is_in(rows["job"], wanted)) for rows in read_rows(store, columns)), columns)
    found: dict[str, pa.ListArray] = {}
    for part in rows["labels_part"].unique().drop_null().to_pylist():
        members = rows["job"].filter(pc.equal(rows["labels_part"], part)).unique()
        for positions, labels in read_labels(store.part("labels", part), members):
            found |= {job: labels.slice(row, 1) for row, job in enumerate(members.take(positions).to_pylist())}
    if missing := set(jobs) - set(found):
        is_unkept = {"job": min(missing), "labels_part": None, "status": "ok"} in rows.drop_columns(
            "n_nodes"
        ).to_pylist()
        raise InputError(f"{store.path} has no labels for job {min(missing)}. {_NOT_KEPT if is_unkept else ''}".strip())
    return from_lists(pa.concat_arrays([found[job] for job in jobs]), pc.max(rows["n_nodes"]).as_py())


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
            batch = from_lists(labels, len(ids))
            if cover := batch.covers.get(0):
                series = pd.Series(cover.communities, pd.Index(ids[cover.nodes], name="node"), name="community")
            else:
                series = pd.Series(batch.labels[0], pd.Index(ids, name="node"), name="community")
            if cover or (series == UNASSIGNED).any():
                series.attrs[STORED_LABELS] = True
            return series
    raise InputError(f"{folder} has no job {job!r}. Jobs are named in the job column of its results.")
