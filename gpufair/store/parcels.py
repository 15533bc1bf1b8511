"""Finished jobs in the form in which they are stored. Workers make these, so that the driver need not."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core import Counts, Floats, LabelBatch
from gpufair.store.labels import encode_labels
from gpufair.store.parts import Encoded, encode
from gpufair.store.schema import RESULTS, SCORES_REVISION, job_name, join_rows

# A parcel with this many rows, or bytes of labels, gets files of its own.
_OWN_FILE_ROWS = 5000
_OWN_FILE_BYTES = 2**22


@dataclass(frozen=True)
class FinishedJobs:
    """Jobs that differ only in seed.

    Attributes
    ----------
    shared
        The value of each column that is the same for all of them. One left out is null.
    scores, labels
        Each score by its name, and [job, node]. None unless the status is `ok`.
    """

    shared: Mapping[str, Any]
    seeds: Counts
    scores: Mapping[str, NDArray[Any]] | None = None
    labels: LabelBatch | None = None


@dataclass(frozen=True)
class Parcel:
    """Two files called `name`; or, with no name, labels and an Arrow record batch that are to join others."""

    rows: Encoded | bytes
    labels: Encoded | None
    name: str | None = None


@dataclass(frozen=True)
class Packer:
    """Makes the parcels of one run."""

    run: str
    own_scores: tuple[str, ...] = ()

    @property
    def schema(self) -> pa.Schema:
        return _schema(self.own_scores)

    def pack(self, entries: Sequence[FinishedJobs], name: str | None = None) -> Parcel:
        """`name` is for the parcel's files, should it be large enough for its own."""
        batches = [rows.labels for rows in entries if rows.labels is not None]
        labelled = [rows for rows in entries if rows.labels is not None]
        labels = encode_labels(_job_names(labelled), batches) if batches else None
        parts = [None if rows.labels is None else name or "" for rows in entries]
        rows = _as_batch(entries, parts, self.run, self.schema)
        if name and (len(rows) >= _OWN_FILE_ROWS or (labels and len(labels.content) >= _OWN_FILE_BYTES)):
            return Parcel(encode(rows.schema, [pa.table(rows)]), labels, name)
        return Parcel(rows.serialize().to_pybytes(), labels)


@cache
def _schema(own_scores: tuple[str, ...]) -> pa.Schema:
    return join_rows([], [*RESULTS.names, *own_scores]).schema


def _owners(entries: Sequence[FinishedJobs]) -> pa.Array:
    """Return the entry of each job."""
    return pa.array(np.repeat(np.arange(len(entries)), [len(rows.seeds) for rows in entries]))


def _job_names(entries: Sequence[FinishedJobs]) -> pa.Array:
    stems = pa.array([job_name(rows.shared["graph_key"], rows.shared["method_key"], "") for rows in entries])
    seeds = pa.array(np.concatenate([rows.seeds for rows in entries]))
    return pc.binary_join_element_wise(stems.take(_owners(entries)), seeds.cast(pa.string()), "")


def score_array(values: Floats, kind: pa.DataType) -> pa.Array:
    """Return scores with undefined ones as null, which every reader's averages leave out."""
    return pa.array(values, from_pandas=True).cast(kind)


def _as_batch(
    entries: Sequence[FinishedJobs], labels_parts: Sequence[str | None], run: str, schema: pa.Schema
) -> pa.RecordBatch:
    starts, owners = np.cumsum([0, *(len(rows.seeds) for rows in entries)]), _owners(entries)
    scores: dict[str, Floats] = defaultdict(lambda: np.full(starts[-1], np.nan))
    for start, rows in zip(starts.tolist(), entries, strict=False):
        for name, values in (rows.scores or {}).items():
            scores[name][start : start + len(values)] = values
    columns = {
        "job": _job_names(entries),
        "seed": pa.array(np.concatenate([rows.seeds for rows in entries])),
        "labels_part": pa.array(labels_parts, pa.string()).take(owners),
        "run": pa.repeat(run, starts[-1]),
        "scores_revision": pa.repeat(SCORES_REVISION, starts[-1]),
    }
    for field in schema:
        if field.name in scores:
            columns[field.name] = score_array(scores[field.name], field.type)
        elif field.name not in columns:
            values = pa.array([rows.shared.get(field.name) for rows in entries], field.type, from_pandas=True)
            columns[field.name] = values.take(owners)
    return pa.record_batch(columns, schema=schema)
