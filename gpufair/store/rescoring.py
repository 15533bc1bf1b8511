"""Scoring stored labels again, without detecting again."""

import json
import os
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.backend import get_device
from gpufair.core import Floats, LabelBatch
from gpufair.core.wording import counted
from gpufair.metrics import SCORES, Score, Scorer
from gpufair.store.folder import Store, new_part_name
from gpufair.store.graphs import has_graph, read_graph
from gpufair.store.inventory import Inventory, RowIndex
from gpufair.store.label_lists import from_lists
from gpufair.store.labels import read_labels
from gpufair.store.parts import write_part
from gpufair.store.results import read_result_part
from gpufair.store.schema import (
    BUILT_IN_SCORES,
    SCORES_REVISION,
    as_json,
    distinct_rows,
    is_among,
    matching_of,
    own_label,
    score_array,
    with_values,
)
from gpufair.store.upkeep import Changes, apply_changes


@dataclass(frozen=True)
class OwnScore:
    """A user's score.

    Attributes
    ----------
    load
        Returns the score. That may run the user's code, so it is called only when there is something to score.
    inputs
        Takes a graph's key, and returns the digests of what the score depends on there. Rows keep them in `own_parts`.
    is_current
        Tells whether the inputs that a row keeps are still as they were.
    """

    name: str
    load: Callable[[], Score]
    inputs: Callable[[str], Mapping[str, str]] = lambda graph_key: {}
    is_current: Callable[[Mapping[str, str]], bool] = lambda inputs: True

    @property
    def label(self) -> str:
        return own_label("score", self.name)


def rescore(folder: str | os.PathLike[str], *, device: str = "auto") -> int:
    """Replace every row's scores with those of its stored labels, and return the number of jobs scored.

    Registered scores are added. Rows whose labels are lost keep their scores, and rows whose values change leave a
    copy in `superseded/`.
    """
    store = Store.open(folder)
    own = [OwnScore(name, partial(SCORES.find, name)) for name in SCORES.all() if name not in BUILT_IN_SCORES]
    rescorer = Rescorer(store, device, own)
    with store.locked():
        inventory = Inventory.take(store)
        for path in filter(Path.exists, inventory.damaged):
            warnings.warn(f"{path} is damaged, and moves to damaged/. A sweep redoes what it held.", stacklevel=2)
        is_current = inventory.rows.best(~inventory.rows.is_superseded)
        apply_changes(inventory, Changes(is_current, own_scores=[one.name for one in own]))
        for path in store.parts("results"):
            rescorer.rescore_part(path, only_stale=False)
    if n_lost := rescorer.n_lost:
        warnings.warn(
            f"{counted(n_lost, 'row')} could not be scored again: labels or graphs are missing.", stacklevel=2
        )
    return rescorer.n_scored


def stale_parts(rows: RowIndex, own: Sequence[OwnScore]) -> list[Path]:
    """Return the parts of `results/` in which `Rescorer.rescore_part` has something to do."""
    blocks = rows.blocks.filter(~rows.is_superseded & is_among(rows.blocks["status"], ["ok"]))
    is_due = has_stale_scores(blocks, own) & blocks["has_labels"].to_numpy()
    for one in own:
        is_due |= _is_outdated(blocks, one)
    paths = list(rows.parts)
    return [paths[number] for number in np.unique(blocks["part"].to_numpy()[is_due])]


def has_stale_scores(rows: pa.Table, own: Sequence[OwnScore]) -> NDArray[np.bool_]:
    """Mark the rows that lack a score, or have an outdated one."""
    is_stale = rows["scores_revision"].to_numpy() != SCORES_REVISION
    for one in own:
        is_stale |= _by_own_parts(rows, lambda parts, label=one.label: label not in parts) | _is_outdated(rows, one)
    return np.asarray(is_stale)


def _is_outdated(rows: pa.Table, own: OwnScore) -> NDArray[np.bool_]:
    """Mark the rows that have this score from other code or other inputs than today's."""
    return _by_own_parts(rows, lambda parts: own.label in parts and not own.is_current(parts[own.label]))


def _by_own_parts(rows: pa.Table, test: Callable[..., bool]) -> NDArray[np.bool_]:
    kinds, codes = distinct_rows(rows.select(["own_parts"]))
    return np.array([test(json.loads(kind["own_parts"] or "{}")) for kind in kinds], bool)[codes]


class Rescorer:
    """Rescores the parts of a store that is in order, and whose lock the caller holds.

    Attributes
    ----------
    n_scored, n_lost
        How many jobs have been scored, and how many rows could not be because their labels or graphs are missing.
    """

    def __init__(self, store: Store, device: str, own: Sequence[OwnScore]) -> None:
        self.n_scored = 0
        self.n_lost = 0
        self._store = store
        self._device = get_device(device)
        self._own = own
        self._scores = [*SCORES.built_in.values(), *(one.load() for one in own)]
        self._scorers_of = lru_cache(maxsize=4)(lambda key: Scorer.by_level(read_graph(store, key), self._device))

    def rescore_part(self, path: Path, *, only_stale: bool) -> None:
        rows = read_result_part(path).combine_chunks()
        is_whole = self._has_labels_and_graph(rows)
        is_lost = is_among(rows["status"], ["ok"]) & ~is_whole
        chosen = is_whole & has_stale_scores(rows, self._own) if only_stale else is_whole
        scored = self._with_new_scores(rows, chosen)
        # An outdated value that cannot be worked out again must not be averaged with the new ones.
        for one in self._own:
            scored = _without_score(scored, is_lost & _is_outdated(rows, one), one)

        is_changed = np.zeros(len(rows), bool)
        for score in self._scores:
            old, new = (table[score.name].to_numpy().astype(float) for table in (rows, scored))
            is_changed |= ~np.isnan(old) & ~np.isclose(old, new, rtol=1e-9, atol=1e-12)
        if is_changed.any():
            write_part(self._store.part("superseded", new_part_name()), rows.filter(is_changed))
        write_part(path, scored)
        self.n_scored += len(rows["job"].filter(chosen).unique())
        self.n_lost += int(is_lost.sum())

    def _has_labels_and_graph(self, rows: pa.Table) -> NDArray[np.bool_]:
        labels = rows["labels_part"].drop_null().unique().to_pylist()
        labels = [name for name in labels if self._store.part("labels", name).is_file()]
        graphs = [key for key in rows["graph_key"].unique().to_pylist() if has_graph(self._store, key)]
        return is_among(rows["labels_part"], labels) & is_among(rows["graph_key"], graphs)

    def _with_new_scores(self, rows: pa.Table, chosen: NDArray[np.bool_]) -> pa.Table:
        names = [*(score.name for score in self._scores), "score_seconds"]
        values: dict[str, Floats] = {name: np.full(len(rows), np.nan) for name in names}
        seeds = rows["seed"].to_numpy()
        for positions, scorer, matching, labels in self._batches(rows, chosen):
            started = time.perf_counter()
            for name, scores in scorer.summary(labels, seeds[positions], matching, self._scores).items():
                values[name][positions] = scores
            values["score_seconds"][positions] = (time.perf_counter() - started) / len(positions)

        new: dict[str, Any] = {name: score_array(scores, rows[name].type) for name, scores in values.items()}
        for name, column in (new | {"device": self._device.name}).items():
            rows = with_values(rows, name, pc.if_else(chosen, column, rows[name]))
        # A job that failed has no scores that could be outdated.
        is_current = chosen | ~is_among(rows["status"], ["ok"])
        rows = with_values(rows, "scores_revision", pc.if_else(is_current, SCORES_REVISION, rows["scores_revision"]))
        return _with_own_parts(
            rows, chosen, lambda parts, key: parts | {one.label: one.inputs(key) for one in self._own}
        )

    def _batches(
        self, rows: pa.Table, chosen: NDArray[np.bool_]
    ) -> Iterator[tuple[NDArray[np.intp], Scorer, str, LabelBatch]]:
        """Yield the positions of rows that can be scored in one call, with their scorer, matching and labels."""
        kinds, kind_of = distinct_rows(rows.select(["graph_key", "parameters"]))
        # A job comes once among the rows of one level.
        sources, source_of = distinct_rows(rows.select(["labels_part", "level"]))
        for source in np.unique(source_of[chosen]):
            members = np.flatnonzero(chosen & (source_of == source))
            path = self._store.part("labels", sources[source]["labels_part"])
            for positions, lists in read_labels(path, rows["job"].take(members)):
                found = members[positions]
                for number in np.unique(kind_of[found]):
                    kind = kinds[number]
                    of_kind = kind_of[found] == number
                    scorer = self._scorers_of(kind["graph_key"])[sources[source]["level"]]
                    labels = from_lists(lists.filter(of_kind), scorer.data.graph.n_nodes)
                    yield found[of_kind], scorer, matching_of(kind["parameters"]), labels


def _without_score(rows: pa.Table, chosen: NDArray[np.bool_], own: OwnScore) -> pa.Table:
    rows = with_values(rows, own.name, pc.if_else(chosen, None, rows[own.name]))
    return _with_own_parts(rows, chosen, lambda parts, _: {key: parts[key] for key in parts.keys() - {own.label}})


def _with_own_parts(
    rows: pa.Table, chosen: NDArray[np.bool_], edit: Callable[[dict[str, Any], str], dict[str, Any]]
) -> pa.Table:
    """Replace the chosen rows' `own_parts` by a function of those and of the row's graph key."""
    kinds, codes = distinct_rows(rows.select(["own_parts", "graph_key"]))
    edited = (edit(json.loads(kind["own_parts"] or "{}"), kind["graph_key"]) for kind in kinds)
    texts = pa.array([as_json(parts) if parts else None for parts in edited], pa.string()).take(codes)
    return with_values(rows, "own_parts", pc.if_else(chosen, texts, rows["own_parts"]))
