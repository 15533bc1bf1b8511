"""Joining the small files that a sweep's batches leave, once the sweep has ended.

New files are written before the old ones are deleted. A kill in between leaves jobs twice, which readers allow for.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gpufair.store.folder import Store, new_part_name
from gpufair.store.inventory import RowIndex
from gpufair.store.labels import encode_labels
from gpufair.store.parts import DamagedPartError, read_part, write_encoded, write_part
from gpufair.store.schema import is_among, with_values

# A part is small below this many rows, or this many labels. Joining larger parts takes longer than it saves readers.
_SMALL_ROWS = 2000
_SMALL_LABELS = 2**19
# A joined part is complete once it has this many rows, or has taken in this many small parts.
_JOINED_ROWS = 100_000
_JOINED_PARTS = 256
_N_THREADS = 8


def join_small_parts(store: Store, rows: RowIndex) -> None:
    """Join the small parts of `results/`, and their small parts of `labels/`. The store must have each job once."""
    labels_of = _small_labels(rows)

    def join(paths: Sequence[Path]) -> None:
        # A group with a damaged part stays as it is, and the next sweep deals with the damage.
        with suppress(DamagedPartError):
            _join(store, paths, [name for path in paths for name in labels_of[path]])

    with ThreadPoolExecutor(_N_THREADS) as threads:
        list(threads.map(join, [group for group in _groups(rows) if len(group) > 1]))


def _groups(rows: RowIndex) -> Iterator[list[Path]]:
    group = []
    n_rows = 0
    for path, facts in rows.parts.items():
        if path.parent.name == "results" and facts["n_rows"] < _SMALL_ROWS:
            group.append(path)
            n_rows += facts["n_rows"]
        if n_rows >= _JOINED_ROWS or len(group) >= _JOINED_PARTS:
            yield group
            group = []
            n_rows = 0
    yield group


def _small_labels(rows: RowIndex) -> defaultdict[Path, list[str]]:
    """Name, for each part of rows, the small parts of labels that no other part points to."""
    blocks = rows.blocks.filter(rows.blocks["has_labels"])
    blocks = blocks.append_column("n_labels", pc.multiply(blocks["n_rows"], blocks["n_nodes"]))
    uses = blocks.group_by(["labels_part", "part"], use_threads=False).aggregate([("n_labels", "sum")]).to_pylist()
    n_users = Counter(use["labels_part"] for use in uses)
    paths = list(rows.parts)
    labels_of = defaultdict[Path, list[str]](list)
    for use in uses:
        if n_users[use["labels_part"]] == 1 and use["n_labels_sum"] < _SMALL_LABELS:
            labels_of[paths[use["part"]]].append(use["labels_part"])
    return labels_of


def _join(store: Store, paths: Sequence[Path], labels_parts: Sequence[str]) -> None:
    rows = pa.concat_tables(map(read_part, paths))
    name = new_part_name()

    def wanted_labels(part: str) -> pa.Table:
        # In a merged store, a part of labels can also hold jobs whose rows were taken from another store.
        labels = read_part(store.part("labels", part))
        return labels.filter(pc.is_in(labels["job"], rows["job"].filter(pc.equal(rows["labels_part"], part))))

    joined_labels = labels_parts if len(labels_parts) > 1 else []
    if joined_labels:
        write_encoded(store.part("labels", name), encode_labels(map(wanted_labels, joined_labels)))
    now = pc.if_else(is_among(rows["labels_part"], joined_labels), name, rows["labels_part"])
    write_part(store.part("results", name), with_values(rows, "labels_part", now))
    for path in (*paths, *(store.part("labels", part) for part in joined_labels)):
        path.unlink()
