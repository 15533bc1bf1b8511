"""Stored partitions: a row per job, with a label per node in the order of the graph's nodes file."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core import UNASSIGNED, Hierarchy, InputError, LabelBatch
from gpufair.formats.labels.parsed import STORED_LABELS
from gpufair.store.folder import Store
from gpufair.store.graphs import graph_paths
from gpufair.store.label_lists import as_lists, from_lists
from gpufair.store.parts import Encoded, encode, open_part, read_part
from gpufair.store.results import current_rows

if TYPE_CHECKING:
    import pandas as pd

# A row group is the least that can be read, so this bounds the cost of fetching one job.
_GROUP_LABELS = 2**20
_NOT_KEPT = 'Its sweep had keep = "scores". Run that again with keep = "all".'
# The columns that say where a job's labels are, or why it has none.
_WHEREABOUTS = ("graph_key", "labels_part", "status", "reason", "n_nodes")
_LABELS = pa.schema([("job", pa.string()), ("labels", pa.list_(pa.int32()))])


def encode_labels(tables: Iterable[pa.Table]) -> Encoded:
    """Return tables of `job` and `labels` as one part. Small tables share a row group."""

    def row_groups() -> Iterator[pa.Table]:
        group = []
        n_labels = 0
        for table in tables:
            group.append(table)
            n_labels += pc.sum(pc.list_value_length(table["labels"])).as_py() or 0
            if 2 * n_labels >= _GROUP_LABELS:
                yield pa.concat_tables(group)
                group = []
                n_labels = 0
        if group:
            yield pa.concat_tables(group)

    options = {"write_statistics": False, "use_dictionary": ["labels.list.element"], "write_batch_size": 2**16}
    return encode(_LABELS, row_groups(), None, **options)


def label_tables(jobs: pa.Array, batch: LabelBatch) -> Iterator[pa.Table]:
    """Yield a batch that is on the host, with the job of each row, in pieces that fit a row group."""
    step = max(1, _GROUP_LABELS // batch.n_nodes)
    for start in range(0, len(batch), step):
        yield pa.table([jobs.slice(start, step), as_lists(batch.rows(slice(start, start + step)))], schema=_LABELS)


def read_labels(path: Path, jobs: pa.Array) -> Iterator[tuple[NDArray[Any], pa.ListArray]]:
    """Yield, a row group at a time, positions in `jobs` and the labels of those jobs."""
    with open_part(path) as (part, _):
        n_found = 0
        for group in range(part.num_row_groups):
            positions = pc.index_in(part.read_row_group(group, ["job"])["job"], jobs)
            if positions.null_count < len(positions):
                labels = part.read_row_group(group, ["labels"])["labels"].filter(positions.is_valid())
                n_found += len(labels)
                yield positions.drop_null().to_numpy(), labels.combine_chunks()
        if n_found < len(jobs):
            # open_part reports this as a damaged part.
            raise ValueError


def find_labels(store: Store, jobs: Sequence[str]) -> LabelBatch:
    """Return the labels of current jobs on one graph that are `ok`, in the order asked for."""
    rows = current_rows(store, _WHEREABOUTS, jobs=jobs)
    if unknown := set(jobs) - set(rows["job"].to_pylist()):
        raise InputError(f"{store.path} has no labels for job {min(unknown)}.")
    return _labels_of(store, rows, jobs)


def _labels_of(store: Store, rows: pa.Table, jobs: Sequence[str]) -> LabelBatch:
    for row in rows.filter(rows["labels_part"].is_null()).to_pylist():
        why = _NOT_KEPT if row["status"] == "ok" else f"Its status is {row['status']}: {row['reason']}"
        raise InputError(f"Job {row['job']} has no labels. {why}")
    found: dict[str, pa.ListArray] = {}
    for part in rows["labels_part"].unique().to_pylist():
        members = rows["job"].filter(pc.equal(rows["labels_part"], part)).unique()
        for positions, labels in read_labels(store.part("labels", part), members):
            found |= {job: labels.slice(row, 1) for row, job in enumerate(members.take(positions).to_pylist())}
    return from_lists(pa.concat_arrays([found[job] for job in jobs]), pc.max(rows["n_nodes"]).as_py())


def load_labels(folder: str | os.PathLike[str], job: str) -> "pd.Series[int] | Hierarchy":
    """Return the partition that a job found, indexed by node id. −1 marks a node that the method left out.

    `job` is a value of the `job` column of `load_results`. A cover has an entry for each membership. A method that
    found a hierarchy gives a `Hierarchy`, each of whose levels is such a Series.
    """
    store = Store.open(folder)
    rows = current_rows(store, _WHEREABOUTS, jobs=[job])
    if not len(rows):
        rows = current_rows(store, _WHEREABOUTS, jobs=[job], section="superseded")
    if not len(rows):
        raise InputError(f"{folder} has no job {job!r}. Jobs are named in the job column of its results.")
    batch = _labels_of(store, rows, [job])
    ids = read_part(graph_paths(store, rows["graph_key"][0].as_py())[1], ["id"])["id"].to_numpy()
    if cover := batch.covers.get(0):
        return _as_series(cover.communities, ids[cover.nodes], is_marked=True)
    levels = [_as_series(level, ids, is_marked=UNASSIGNED in level) for level in batch.levels(0)]
    return Hierarchy(levels) if batch.upper_levels else levels[0]


def _as_series(labels: NDArray[Any], ids: NDArray[Any], *, is_marked: bool) -> "pd.Series[int]":
    """Return labels by node id. `is_marked` tells gpufair's readers that −1s and repeated nodes are no mistake."""
    import pandas as pd

    series: pd.Series[int] = pd.Series(labels, pd.Index(ids, name="node"), name="community")
    if is_marked:
        series.attrs[STORED_LABELS] = True
    return series
