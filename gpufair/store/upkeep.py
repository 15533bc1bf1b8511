"""Bringing a store up to date before a sweep, so that `results/` holds each current job once and nothing else.

No row is ever deleted: it moves to `superseded/`. Every step replaces whole files and can be repeated, so it may be
killed at any moment.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core.files import explain_write_errors
from gpufair.store.folder import Store, new_run_id
from gpufair.store.graphs import has_graph
from gpufair.store.parts import is_intact, read_facts, read_part, write_part
from gpufair.store.results import read_result_part
from gpufair.store.schema import BUILT_IN_SCORES, RESULTS, distinct_rows, first_rows, join_rows

# The columns that a sweep restates for the graphs that it has, and those that tell whether a row is current.
GRAPH_NAMES = ("graph", "graph_member", "graph_source")
_JUDGED = [*GRAPH_NAMES, "graph_parameters", "graph_revision", "method", "method_key", "method_revision", "engine"]
_JUDGED += ["libraries", "own_parts", "status", "run", "scores_revision"]
# The columns by which `row_worth` and `best_of_each_job` choose among the rows of a job.
WORTH = ["job", "status", "labels_part"]


class Verdict(NamedTuple):
    change: str | None  # what has changed since the row was made
    is_known: bool  # whether the sweep has its graph and its method, and so can vouch for it


class Current(Protocol):
    """What a sweep's graphs and methods are today. Stored rows of others are left as they are."""

    @property
    def graph_names(self) -> Mapping[str, Sequence[str | None]]:
        """`GRAPH_NAMES` by graph key."""

    def judge(self, row: Mapping[str, Any]) -> Verdict:
        """`row` also has `is_planned`, whether its graph key is among those, and `has_scores_alone`."""


def restated(rows: pa.Table, graph_names: Mapping[str, Sequence[str | None]]) -> pa.Table:
    """Give stored graphs the names that they have now, or the first few of them."""
    keys = rows["graph_key"].combine_chunks().dictionary_encode()
    found = [graph_names.get(key) for key in keys.dictionary.to_pylist()]
    is_found = pa.array([names is not None for names in found], pa.bool_()).take(keys.indices)
    for index, column in enumerate(GRAPH_NAMES[: max(map(len, filter(None, found)), default=0)]):
        now = pa.array([names and names[index] for names in found], pa.string()).take(keys.indices)
        rows = rows.set_column(rows.column_names.index(column), column, pc.if_else(is_found, now, rows[column]))
    return rows


class JudgedPart:
    """A part of `results/` or `superseded/`, as a sweep sees it. `kinds` are the distinct rows to judge."""

    def __init__(self, store: Store, path: Path, current: Current) -> None:
        self.path, self._names = path, current.graph_names
        self._stored = read_result_part(store, path, [*_JUDGED, "graph_key", "seed", "labels_part"])
        self._stored = self._stored.append_column("has_scores_alone", _has_scores_alone(self._stored))
        firsts, codes = first_rows(self._stored.select([*_JUDGED, "has_scores_alone", "graph_key"]))
        stored = self._stored.take(firsts)
        now = restated(stored, self._names)
        self.is_restated = not now.equals(stored)
        is_planned = pa.array([key in self._names for key in now["graph_key"].to_pylist()], pa.bool_())
        judged = now.select([*_JUDGED, "has_scores_alone"]).append_column("is_planned", is_planned)
        self.kinds, kind_of = distinct_rows(judged)
        for kind in self.kinds if lacking_scores(path) else ():
            kind["scores_revision"] = None
        self.codes = kind_of[codes]
        self.verdicts = list(map(current.judge, self.kinds))

    def rows(self, chosen: NDArray[np.bool_]) -> pa.Table:
        rows = self._stored if chosen.all() else self._stored.filter(chosen)
        return restated(rows, self._names) if self.is_restated else rows

    def jobs(self) -> pa.Table:
        return read_part(self.path, ["job"])

    def where(self, flags: Sequence[bool]) -> NDArray[np.bool_]:
        """Spread a flag for each kind over the rows."""
        return np.array(flags, bool)[self.codes]

    @property
    def is_outdated(self) -> NDArray[np.bool_]:
        return self.where([verdict.change is not None for verdict in self.verdicts])


def judged_parts(store: Store, section: str, current: Current, damaged: Collection[Path]) -> Iterator[JudgedPart]:
    return (JudgedPart(store, path, current) for path in store.parts(section) if path not in damaged)


def _is_in(column: pa.ChunkedArray, values: Collection[str]) -> pa.ChunkedArray:
    return pc.is_in(column, pa.array(list(values), pa.string()))


def has_labels(store: Store, rows: pa.Table, damaged: Collection[Path] = ()) -> NDArray[np.bool_]:
    """Tell which rows' labels are in the store."""
    sound = [path.stem for path in store.parts("labels") if path not in damaged]
    return np.asarray(_is_in(rows["labels_part"], sound).to_numpy(), bool)


def _has_scores_alone(rows: pa.Table) -> pa.ChunkedArray:
    """Tell which rows are of a sweep that kept no labels."""
    return pc.and_(pc.equal(rows["status"], "ok"), rows["labels_part"].is_null())


def has_scores_alone(store: Store) -> bool:
    return any(pc.any(_has_scores_alone(read_part(path, WORTH))).as_py() for path in store.parts("results"))


def can_be_scored(store: Store, rows: pa.Table) -> NDArray[np.bool_]:
    """Tell which rows have both their labels and their graph in the store."""
    stored = [key for key in rows["graph_key"].unique().to_pylist() if has_graph(store, key)]
    return np.asarray(has_labels(store, rows) & _is_in(rows["graph_key"], stored).to_numpy(), bool)


def lacking_scores(path: Path) -> frozenset[str]:
    """Return the built-in scores that a part has yet to compute. A column of nulls would hide that."""
    return BUILT_IN_SCORES - set(read_facts(path)["columns"])


def find_damage(store: Store, *, thorough: bool = False) -> list[Path]:
    """Return the files that cannot be read, and the parts of labels that lack what current rows point to."""
    damaged = []
    n_wanted: Counter[Path] = Counter()
    for path in store.parts("results") + store.parts("superseded"):
        if not is_intact(path, thorough=True):
            damaged.append(path)
        elif path.parent.name == "results":
            for entry in read_part(path, ["labels_part"])["labels_part"].drop_null().value_counts().to_pylist():
                n_wanted[store.part("labels", entry["values"])] += entry["counts"]
    # A copy made while a sweep was running can hold an earlier, shorter version of a part of labels.
    for path in sorted({*store.parts("labels"), *store.parts("graphs"), *n_wanted}):
        if not is_intact(path, thorough=thorough, n_rows=n_wanted[path]):
            damaged.append(path)
    return damaged


def set_aside(store: Store, paths: Sequence[Path], section: str = "damaged") -> None:
    """Move files to where nothing reads them, under names that no earlier one has."""
    for path in filter(Path.exists, paths):
        with explain_write_errors(store.path / section):
            (store.path / section).mkdir(exist_ok=True)
            path.replace(store.path / section / f"{path.parent.name}-{path.name}.{new_run_id()}.{section}")


def rewrite(
    store: Store, path: Path, names: Mapping[str, Sequence[str | None]], moving: NDArray[np.bool_], section: str
) -> None:
    """Restate a part's graphs, and move some of its rows to a new part of a section."""
    rows = restated(read_result_part(store, path), names).drop_columns(lacking_scores(path))
    if moving.any():
        write_part(store.part(section, f"{new_run_id()}-0"), rows.filter(moving))
    if moving.all():
        path.unlink()
    else:
        write_part(path, rows.filter(~moving))


def supersede(store: Store, jobs: Collection[str]) -> None:
    """Set these jobs' rows aside."""
    for path in store.parts("results") if len(jobs) else ():
        if (chosen := _is_in(read_part(path, ["job"])["job"], jobs).to_numpy()).any():
            rewrite(store, path, {}, chosen, "superseded")


def keep_current(store: Store, current: Current) -> Counter[str]:
    """Move outdated rows to `superseded/`, and bring back those that are current again.

    Return how many rows were set aside, by what changed.
    """
    changed: Counter[str] = Counter()
    for part in judged_parts(store, "results", current, ()):
        if part.is_restated or part.is_outdated.any():
            for verdict, n_rows in zip(part.verdicts, np.bincount(part.codes).tolist(), strict=True):
                changed.update({verdict.change: n_rows} if verdict.change else {})
            rewrite(store, part.path, current.graph_names, part.is_outdated, "superseded")
    for part, returning in _returning(store, current, ()):
        rewrite(store, part.path, current.graph_names, returning, "results")
    return changed


def _returning(
    store: Store, current: Current, damaged: Collection[Path]
) -> Iterator[tuple[JudgedPart, NDArray[np.bool_]]]:
    """Yield each superseded part that has good, current rows of jobs that `results/` lacks, and which they are."""
    present = None
    for path in reversed([path for path in store.parts("superseded") if path not in damaged]):
        part = JudgedPart(store, path, current)
        pairs = zip(part.kinds, part.verdicts, strict=True)
        if (
            wanted := part.where([kind["status"] == "ok" and verdict == (None, True) for kind, verdict in pairs])
        ).any():
            if present is None:
                stored = judged_parts(store, "results", current, damaged)
                present = [one.jobs().filter(~one.is_outdated) for one in stored]
            wanted &= ~pc.is_in(part.jobs()["job"], join_rows(present, ["job"])["job"]).to_numpy()
            if wanted.any():
                present.append(part.jobs().filter(wanted))
                yield part, wanted


def preview_rows(store: Store, current: Current, damaged: Collection[Path]) -> Iterator[pa.Table]:
    """Yield the rows that would be current after upkeep, changing nothing. `is_lost` marks those without labels."""
    kept = (part.rows(~part.is_outdated) for part in judged_parts(store, "results", current, damaged))
    for tables in (kept, (part.rows(wanted) for part, wanted in _returning(store, current, damaged))):
        for rows in tables:
            is_lost = pc.equal(rows["status"], "ok").to_numpy() & ~has_labels(store, rows, damaged)
            yield rows.append_column("is_lost", pa.array(is_lost))


def best_of_each_job(jobs: pa.ChunkedArray, worth: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the row of most worth for each job, and of equals the first."""
    codes, order = jobs.combine_chunks().dictionary_encode().indices.to_numpy(), np.argsort(-worth, kind="stable")
    is_best = np.zeros(len(jobs), bool)
    is_best[order[np.unique(codes[order], return_index=True)[1]]] = True
    return is_best


def row_worth(store: Store, rows: pa.Table, damaged: Collection[Path] = ()) -> NDArray[np.int8]:
    """Return 0 for a failure, 1 for scores alone, and 2 for scores with their labels."""
    return np.asarray(pc.equal(rows["status"], "ok").to_numpy().astype(np.int8) + has_labels(store, rows, damaged))


def _may_repeat_jobs(store: Store) -> bool:
    """Compare hashes, which take a tenth of the memory of the jobs' names."""
    hashes = [np.zeros(0, np.int64)]
    for path in store.parts("results"):
        rows = read_part(path, ["graph_key", "method_key", "seed"])
        kinds, codes = distinct_rows(rows.drop_columns("seed"))
        hashes.append(
            np.array([hash(tuple(kind.values())) for kind in kinds], np.int64)[codes] ^ rows["seed"].to_numpy()
        )
    return bool((np.diff(np.sort(np.concatenate(hashes))) == 0).any())


def keep_each_job_once(store: Store) -> None:
    """Of a job that was run again because its labels were lost, keep the better row."""
    if not _may_repeat_jobs(store):
        return
    parts = {path: read_part(path, WORTH) for path in store.parts("results")}
    rows = join_rows(parts.values(), WORTH)
    is_best = best_of_each_job(rows["job"], row_worth(store, rows))
    ends = np.cumsum([len(part) for part in parts.values()])
    for path, kept in zip(parts, np.split(is_best, ends.astype(int)), strict=False):
        if not kept.all():
            rewrite(store, path, {}, ~kept, "superseded")


def keep_one_schema(store: Store, scores: Collection[str] = ()) -> list[str]:
    """Give every part of `results/` the same columns, as readers of the whole folder need. Return its own scores."""
    columns = {path: set(read_facts(path)["columns"]) for path in store.parts("results")}
    own = sorted(set(scores).union(*columns.values()) - set(RESULTS.names))
    for path, present in columns.items():
        if (lacking := {*RESULTS.names, *own} - present) - BUILT_IN_SCORES:
            rows = join_rows([read_result_part(store, path)], [*RESULTS.names, *own])
            write_part(path, rows.drop_columns(lacking & BUILT_IN_SCORES))
    return own
