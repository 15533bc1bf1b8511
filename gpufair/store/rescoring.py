"""Scoring stored labels again, without detecting again."""

import json
import os
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.backend import Device, get_device
from gpufair.core.wording import counted
from gpufair.metrics import SCORES, Score, Scorer
from gpufair.store.folder import Store, new_run_id
from gpufair.store.graphs import read_graph
from gpufair.store.label_lists import from_lists
from gpufair.store.labels import read_labels
from gpufair.store.parcels import score_array
from gpufair.store.parts import write_part
from gpufair.store.results import read_result_part
from gpufair.store.schema import BUILT_IN_SCORES, SCORES_REVISION, as_json, distinct_rows, matching_of, own_label
from gpufair.store.upkeep import can_be_scored, has_labels, keep_one_schema, lacking_scores


@dataclass(frozen=True)
class OwnScore:
    """A user's score. A row's `own_parts` has its `inputs` as they were, and `is_current` judges those."""

    score: Score
    inputs: Callable[[str], Mapping[str, str]] = lambda graph_key: {}
    is_current: Callable[[Mapping[str, str]], bool] = bool


def rescore(folder: str | os.PathLike[str], *, device: str = "auto") -> int:
    """Replace every row's scores with those of its stored labels, and return the number of jobs scored.

    Registered scores are added. Rows whose labels are lost keep their scores, and rows whose values change leave a
    copy in `superseded/`.
    """
    store = Store.open(folder)
    own = [OwnScore(score) for name, score in SCORES.all().items() if name not in BUILT_IN_SCORES]
    with store.locked():
        n_scored, n_lost = rescore_parts(store, store.parts("results"), device, own, only_stale=False)
    if n_lost:
        warnings.warn(
            f"{counted(n_lost, 'row')} could not be scored again: labels or graphs are missing.", stacklevel=2
        )
    return n_scored


def _stale(store: Store, path: Path, own: Sequence[OwnScore]) -> NDArray[np.bool_]:
    """Mark the rows that can be scored, and that lack a score or have an outdated one."""
    rows = read_result_part(store, path, ["scores_revision", "own_parts", "labels_part", "status"])
    kinds, codes = distinct_rows(rows.select(["scores_revision", "own_parts"]))
    lacks_some, stale = bool(lacking_scores(path)), []
    for kind in kinds:
        parts = json.loads(kind["own_parts"] or "{}")
        is_current = all(one.is_current(parts.get(own_label("score", one.score.name), {})) for one in own)
        stale.append(lacks_some or kind["scores_revision"] != SCORES_REVISION or not is_current)
    is_old_failure = _has_failed(rows) & (rows["scores_revision"].to_numpy() != SCORES_REVISION)
    return np.asarray(np.array(stale, bool)[codes] & (lacks_some | has_labels(store, rows)) | is_old_failure)


def _has_failed(rows: pa.Table) -> NDArray[np.bool_]:
    return np.asarray(pc.not_equal(rows["status"], "ok").to_numpy())


def stale_parts(store: Store, own: Sequence[OwnScore]) -> list[Path]:
    return [path for path in store.parts("results") if _stale(store, path, own).any()]


def rescore_parts(
    store: Store, paths: Sequence[Path], device: str, own: Sequence[OwnScore], *, only_stale: bool
) -> tuple[int, int]:
    """Rescore parts of a store whose lock the caller holds. Count the rows scored, and those that could not be."""
    keep_one_schema(store, [one.score.name for one in own])
    rescorer, n_scored, n_lost = _Rescorer(store, get_device(device), own), 0, 0
    for path in paths:
        rows = read_result_part(store, path).combine_chunks()
        is_whole = can_be_scored(store, rows)
        chosen = is_whole & (_stale(store, path, own) if only_stale else True)
        scored = rescorer.rescored(rows, chosen)
        is_changed = np.zeros(len(rows), bool)
        for score in rescorer.scores:
            old, new = (table[score.name].to_numpy().astype(float) for table in (rows, scored))
            is_changed |= ~np.isnan(old) & ~np.isclose(old, new, rtol=1e-9, atol=1e-12)
        if is_changed.any():
            write_part(store.part("superseded", f"{new_run_id()}-0"), rows.filter(is_changed))
        write_part(path, scored)
        n_scored += int(chosen.sum())
        n_lost += int((~is_whole & ~_has_failed(rows)).sum())
    return n_scored, n_lost


class _Rescorer:
    def __init__(self, store: Store, device: Device, own: Sequence[OwnScore]) -> None:
        self._store, self._device, self._own = store, device, own
        self.scores = [*SCORES.built_in.values(), *(one.score for one in own)]
        self._scorer_of = lru_cache(maxsize=4)(lambda key: Scorer(read_graph(store, key), device))

    def rescored(self, rows: pa.Table, chosen: NDArray[np.bool_]) -> pa.Table:
        values = {
            name: np.full(len(rows), np.nan) for name in (*(score.name for score in self.scores), "score_seconds")
        }
        graph_keys, seeds = rows["graph_key"].to_numpy(), rows["seed"].to_numpy()
        kinds, codes = distinct_rows(rows.select(["parameters", "own_parts", "graph_key"]))
        matchings = np.array([matching_of(kind["parameters"]) for kind in kinds])[codes]
        for part in rows["labels_part"].filter(chosen).unique().to_pylist():
            members = np.flatnonzero(chosen & pc.equal(rows["labels_part"], part).fill_null(False).to_numpy())
            for positions, labels in read_labels(self._store.part("labels", part), rows["job"].take(members)):
                found = members[positions]
                for key, matching in dict.fromkeys(zip(graph_keys[found], matchings[found], strict=True)):
                    of_graph = (graph_keys[found] == key) & (matchings[found] == matching)
                    batch, scorer, started = found[of_graph], self._scorer_of(key), time.perf_counter()
                    partitions = from_lists(labels.filter(of_graph), scorer.data.graph.n_nodes)
                    for name, scored in scorer.summary(partitions, seeds[batch], matching, self.scores).items():
                        values[name][batch] = scored
                    values["score_seconds"][batch] = (time.perf_counter() - started) / len(batch)
        parts = [
            json.loads(kind["own_parts"] or "{}")
            | {own_label("score", one.score.name): one.inputs(kind["graph_key"]) for one in self._own}
            for kind in kinds
        ]
        new = {
            **{name: score_array(scored, rows.field(name).type) for name, scored in values.items()},
            "device": self._device.name,
            "own_parts": pa.array([as_json(part) if part else None for part in parts], pa.string()).take(codes),
        }
        is_revised = chosen | _has_failed(rows)
        columns = dict(zip(rows.column_names, rows.columns, strict=True))
        columns |= {name: pc.if_else(is_revised if name in values else chosen, new[name], rows[name]) for name in new}
        return pa.table(
            {**columns, "scores_revision": pc.if_else(is_revised, SCORES_REVISION, rows["scores_revision"])}
        )
