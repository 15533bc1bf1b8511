"""Adding finished jobs to a store."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gpufair.store.folder import Store, new_run_id
from gpufair.store.graphs import graph_paths
from gpufair.store.joining import JoinedFile
from gpufair.store.parcels import Packer, Parcel
from gpufair.store.parts import Encoded, write_encoded, write_part, write_pieces

_FLUSH_SECONDS = 1.5
# Small parcels share a part. The newest is rewritten at each flush until it reaches these limits, so a night leaves
# hundreds of files, not tens of thousands, and nothing ever needs compacting.
_PART_ROWS = 5000
_PART_BYTES = 2**20
_PART_PARCELS = 1000
_PART_SECONDS = 600
# A buffer this full is flushed early.
_BUFFER_BYTES = 2**26


class Writer:
    """Buffers parcels and graphs, and writes them in the background: rows last, after what they point to.

    The caller holds the store's lock, calls `flush_if_due` often, and ends with `close`.
    """

    def __init__(self, store: Store, own_scores: Sequence[str] = ()) -> None:
        self.run = new_run_id()
        self.packer = Packer(self.run, tuple(own_scores))
        self._store = store
        self._files: dict[Path, Encoded] = {}
        self._small: list[tuple[bytes, Encoded | None]] = []
        self._n_bytes = 0
        self._flushed_at = self._opened_at = time.monotonic()
        self._threads = ThreadPoolExecutor(9, "gpufair-store")
        self._writing: Future[None] | None = None
        self._numbers = count()
        self._rows_part, self._open_rows = self.new_name(), self.packer.schema.empty_table()
        self._labels_part, self._open_labels = self.new_name(), JoinedFile()
        self._labels_stamp = 0

    def new_name(self) -> str:
        return f"{self.run}-{next(self._numbers):06}"

    def add(self, parcel: Parcel) -> None:
        if isinstance(parcel.rows, bytes):
            self._small.append((parcel.rows, parcel.labels))
            self._count(len(parcel.rows) + len(parcel.labels.content if parcel.labels else b""))
        elif parcel.name:
            files = {"labels": parcel.labels, "results": parcel.rows}
            self._add_files({self._store.part(section, parcel.name): file for section, file in files.items() if file})

    def add_graph(self, key: str, files: Sequence[Encoded]) -> None:
        self._add_files(dict(zip(graph_paths(self._store, key), files, strict=True)))

    def flush_if_due(self) -> None:
        if time.monotonic() - self._flushed_at >= _FLUSH_SECONDS:
            self._flush()

    def drain(self) -> None:
        """Return once everything so far is in the store."""
        self._flush()
        self._wait()

    def close(self) -> None:
        with self._threads:
            self.drain()

    def _add_files(self, files: dict[Path, Encoded]) -> None:
        self._files |= files
        self._count(sum(len(file.content) for file in files.values()))

    def _count(self, n_bytes: int) -> None:
        self._n_bytes += n_bytes
        if self._n_bytes >= _BUFFER_BYTES:
            self._flush()

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _flush(self) -> None:
        # Waiting for the last write raises its error, and keeps a slow disk from filling the memory.
        self._wait()
        self._flushed_at = time.monotonic()
        if self._n_bytes:
            self._writing = self._threads.submit(self._write, self._files, self._small)
            self._files, self._small, self._n_bytes = {}, [], 0

    def _write(self, files: dict[Path, Encoded], small: Sequence[tuple[bytes, Encoded | None]]) -> None:
        for is_rows in (False, True):
            paths = [path for path in files if (path.parts[-2] == "results") == is_rows]
            list(self._threads.map(write_encoded, paths, map(files.get, paths)))
        if not small:
            return
        expired = time.monotonic() - self._opened_at > _PART_SECONDS
        if expired or len(self._open_labels) >= _PART_PARCELS or self._open_labels.n_bytes >= _PART_BYTES:
            self._labels_part, self._open_labels = self.new_name(), JoinedFile()
        if expired or len(self._open_rows) >= _PART_ROWS:
            self._rows_part, self._open_rows = self.new_name(), self.packer.schema.empty_table()
            self._opened_at = time.monotonic()
        self._write_labels([labels for _, labels in small if labels])
        self._write_rows([rows for rows, _ in small])

    def _write_labels(self, files: Sequence[Encoded]) -> None:
        for file in files:
            self._labels_stamp = self._labels_stamp if self._open_labels else file.stamp
            self._open_labels.append(file.content)
        if files:
            write_pieces(self._store.part("labels", self._labels_part), self._open_labels.pieces(), self._labels_stamp)

    def _write_rows(self, batches: Sequence[bytes]) -> None:
        schema = self.packer.schema
        rows = pa.Table.from_batches([pa.ipc.read_record_batch(pa.py_buffer(batch), schema) for batch in batches])
        parts = pc.if_else(rows["labels_part"].is_valid(), self._labels_part, None)
        rows = rows.set_column(schema.get_field_index("labels_part"), "labels_part", parts)
        self._open_rows = pa.concat_tables([self._open_rows, rows]).combine_chunks()
        write_part(self._store.part("results", self._rows_part), self._open_rows)
