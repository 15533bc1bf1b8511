"""What a store holds, read once, so that decisions about it can be pure functions."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpufair.core import Counts
from gpufair.core.arrays import distinct
from gpufair.store.duplicates import WORTH, best_of_each_job, worth_of
from gpufair.store.folder import Store
from gpufair.store.parts import DamagedPartError, check_part, read_facts
from gpufair.store.results import read_result_part
from gpufair.store.schema import GRAPH_NAMES, RESULTS, is_among, join_rows, row_codes, schema_of

_BLOCK_COLUMNS = [
    *GRAPH_NAMES,
    "graph_key",
    "graph_parameters",
    "graph_revision",
    "n_nodes",
    "level",
    "method",
    "method_key",
    "method_revision",
    "engine",
    "libraries",
    "own_parts",
    "run",
    *WORTH,
]
# Only these facts of each graph are held in memory, because a store can have a million graphs.
_GRAPH_FACTS = ("digest", "inputs", "attributes", "absent_by_group", "format_version")


@dataclass(frozen=True)
class RowIndex:
    """The rows of some parts, in order and without their scores.

    Attributes
    ----------
    parts
        The facts in each part's footer, by its path.
    blocks
        A row for each stretch of rows that differ only in seed. It has the columns that they share, and also `n_rows`,
        `part` (a position in `parts`) and `has_labels`.
    seeds
        The seed of every row.
    """

    parts: Mapping[Path, Mapping[str, Any]]
    blocks: pa.Table
    seeds: Counts

    @classmethod
    def read(cls, paths: Sequence[Path], labels: Collection[str]) -> "RowIndex":
        """Index those of these parts that can be read. `labels` names the parts of `labels/` that are sound."""
        with ThreadPoolExecutor(pa.cpu_count()) as threads:
            found = {path: part for path, part in zip(paths, threads.map(_read_blocks, paths), strict=True) if part}
        blocks = join_rows((part.blocks for part in found.values()), _BLOCK_COLUMNS).combine_chunks()
        none = np.zeros(0, np.int64)
        n_rows = np.concatenate([none, *(part.n_rows for part in found.values())])
        part_numbers = np.repeat(np.arange(len(found)), [len(part.blocks) for part in found.values()] or none)
        blocks = blocks.append_column("n_rows", pa.array(n_rows)).append_column("part", pa.array(part_numbers))
        blocks = blocks.append_column("has_labels", pa.array(is_among(blocks["labels_part"], labels)))
        seeds = np.concatenate([none, *(part.seeds for part in found.values())])
        return cls({path: part.facts for path, part in found.items()}, blocks, seeds)

    @property
    def is_superseded(self) -> NDArray[np.bool_]:
        """Marks the blocks that are in `superseded/`."""
        of_parts = np.array([path.parent.name == "superseded" for path in self.parts], bool)
        return np.asarray(of_parts[self.blocks["part"].to_numpy()])

    @property
    def own_scores(self) -> set[str]:
        """The columns of `results/` that hold users' scores."""
        current = (facts["columns"] for path, facts in self.parts.items() if path.parent.name == "results")
        return set().union(*current) - set(RESULTS.names)

    def each_row(self, of_blocks: NDArray[Any]) -> NDArray[Any]:
        """Turn an array with a value for each block into one with a value for each row."""
        return np.repeat(of_blocks, self.blocks["n_rows"].to_numpy())

    def by_part(self, of_rows: NDArray[Any]) -> Iterator[tuple[Path, NDArray[Any]]]:
        """Yield each part's path with its slice of an array that has a value for each row."""
        start = 0
        for path, facts in self.parts.items():
            yield path, of_rows[start : start + facts["n_rows"]]
            start += facts["n_rows"]

    def jobs(self, chosen: NDArray[np.bool_]) -> pa.Table:
        """Return the `graph_key`, `method_key`, `seed` and `status` of the chosen rows."""
        blocks = self.each_row(np.arange(len(self.blocks), dtype=np.int32))[chosen]
        shared = {
            name: self.blocks[name].combine_chunks().dictionary_encode().take(blocks)
            for name in ("graph_key", "method_key", "status")
        }
        return pa.table({**shared, "seed": self.seeds[chosen]})

    def best(self, is_eligible: NDArray[np.bool_], *tie_breakers: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Mark the rows to keep for each job.

        `is_eligible` marks the blocks that may be kept. Each tie-breaker marks blocks to prefer among equals.
        """
        worth = 1 + worth_of(self.blocks, self.blocks["has_labels"].to_numpy(), *tie_breakers)
        parts = self.each_row(self.blocks["part"].to_numpy())
        is_best = best_of_each_job(self._job_numbers, parts, self.each_row(np.where(is_eligible, worth, 0)))
        return np.asarray(is_best & self.each_row(is_eligible))

    @cached_property
    def _job_numbers(self) -> NDArray[Any]:
        pairs = self.each_row(row_codes(self.blocks.select(["graph_key", "method_key"])))
        seeds, seed_numbers = distinct(self.seeds)
        return distinct(pairs * len(seeds) + seed_numbers)[1]


class _IndexedPart(NamedTuple):
    facts: Mapping[str, Any]
    blocks: pa.Table
    n_rows: Counts
    seeds: Counts


def _read_blocks(path: Path) -> _IndexedPart | None:
    try:
        facts = read_facts(path)
        rows = read_result_part(path, [*_BLOCK_COLUMNS, "seed"], as_dictionaries=True)
    except DamagedPartError:
        return None
    starts = _block_starts(rows.select(_BLOCK_COLUMNS))
    blocks = rows.select(_BLOCK_COLUMNS).take(starts).cast(schema_of(_BLOCK_COLUMNS))
    return _IndexedPart(facts, blocks, np.diff(starts, append=len(rows)), rows["seed"].to_numpy())


def _block_starts(rows: pa.Table) -> NDArray[np.intp]:
    is_start = np.arange(len(rows)) == 0
    for column in rows.columns:
        codes = column.combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
        is_start[1:] |= codes[1:] != codes[:-1]
    return np.flatnonzero(is_start)


@dataclass(frozen=True)
class Inventory:
    """A store's rows, graphs and damaged files.

    Attributes
    ----------
    graphs
        Some facts from the footer of each graph whose two files are sound, by its key.
    labels
        The names of the sound parts of `labels/`.
    damaged
        The files that cannot be read, and the parts of `labels/` that lack what current rows point to.
    """

    store: Store
    rows: RowIndex
    graphs: Mapping[str, Mapping[str, Any]]
    labels: frozenset[str]
    damaged: Sequence[Path]

    @classmethod
    def take(cls, store: Store, *, thorough: bool = False) -> "Inventory":
        """Read a store. Unless `thorough`, a file that is unchanged since it was written is taken to be sound."""
        graphs, damaged = _check_graphs(store, thorough)
        row_parts = store.parts("results") + store.parts("superseded")
        checked = {path: check_part(path, thorough=thorough) for path in (*row_parts, *store.parts("labels"))}
        n_lists = {path.stem: facts["n_rows"] for path, facts in checked.items() if facts and _is_labels(path)}
        rows = RowIndex.read([path for path in row_parts if checked[path]], n_lists)
        damaged += [path for path in row_parts if path not in rows.parts]
        damaged += [path for path, facts in checked.items() if _is_labels(path) and not facts]

        lacking = {name for name, n_wanted in _n_labels_wanted(rows).items() if n_lists.get(name, 0) < n_wanted}
        damaged += [store.part("labels", name) for name in lacking]
        labels = frozenset(n_lists.keys() - lacking)
        if lacking & n_lists.keys():
            rows = RowIndex.read(list(rows.parts), labels)
        return cls(store, rows, graphs, labels, sorted(set(damaged)))


def _is_labels(path: Path) -> bool:
    return path.parent.name == "labels"


def _check_graphs(store: Store, thorough: bool) -> tuple[dict[str, dict[str, Any]], list[Path]]:
    with_edges = set()
    with_nodes = {}
    damaged = []
    for path in store.parts("graphs"):
        key, kind, _ = path.name.split(".")
        if (facts := check_part(path, thorough=thorough)) is None:
            damaged.append(path)
        elif kind == "edges":
            with_edges.add(key)
        else:
            with_nodes[key] = {name: facts.get(name) for name in _GRAPH_FACTS}
    return {key: facts for key, facts in with_nodes.items() if key in with_edges}, damaged


def _n_labels_wanted(rows: RowIndex) -> Counter[str]:
    """Count the current jobs that point to each part of `labels/`. A job has a row at each level, but one list."""
    blocks = rows.blocks.filter(~rows.is_superseded)
    n_wanted: Counter[str] = Counter()
    for group in blocks.group_by(["labels_part", "level"]).aggregate([("n_rows", "sum")]).to_pylist():
        if name := group["labels_part"]:
            n_wanted[name] = max(n_wanted[name], group["n_rows_sum"])
    return n_wanted
