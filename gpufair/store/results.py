"""Reading a store's rows."""

import json
import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufair.core.wording import counted
from gpufair.store import migration
from gpufair.store.duplicates import WORTH, best_of_each_job, worth_of
from gpufair.store.folder import Store
from gpufair.store.parts import DamagedPartError, open_part
from gpufair.store.schema import RESULTS, SCORES_REVISION, is_among, join_rows, row_codes, with_columns

if TYPE_CHECKING:
    import pandas as pd

_ORDER = ("graph", "graph_parameters", "graph_member", "graph_seed", "method", "engine", "parameters", "seed")
_JOB = ("graph_key", "method_key", "seed")
# `load_results` leaves these out. They say where and when a row was written, and not what was found.
_BOOKKEEPING = ("graph_source", "own_parts", "doubt", "labels_part", "run")


def read_result_part(path: Path, columns: Sequence[str] | None = None, *, as_dictionaries: bool = False) -> pa.Table:
    """Return a part of `results/` or `superseded/` in today's format: these columns, or else all of them.

    With `as_dictionaries`, text may come back dictionary-encoded, which is many times quicker to read.
    """
    with open_part(path, as_dictionaries=columns or () if as_dictionaries else ()) as (part, facts):
        if columns is None:
            columns = list(dict.fromkeys([*RESULTS.names, *facts["columns"]]))
        if not migration.is_outdated(facts):
            return with_columns(part.read([name for name in columns if name in facts["columns"]]), columns)
    return with_columns(migration.upgraded_rows(path), columns)


def read_rows(store: Store, columns: Sequence[str] | None = None, section: str = "results") -> Iterator[pa.Table]:
    """Yield a store's rows, a part at a time. A damaged part is named in a warning and left out.

    Until a sweep has ended, a job can come more than once. `current_rows` has each job once.
    """
    seen: set[Path] = set()
    waiting = store.parts(section)
    while waiting:
        seen.add(path := waiting.pop(0))
        try:
            yield read_result_part(path, columns)
        except DamagedPartError as error:
            if path.exists():
                warnings.warn(f"Some rows are left out. {error}", stacklevel=2)
            else:
                # A sweep has just joined this part with others, so look for the new part that has its rows.
                waiting = [other for other in store.parts(section) if other not in seen]


def current_rows(
    store: Store, columns: Sequence[str] | None = None, *, jobs: Sequence[str] | None = None, section: str = "results"
) -> pa.Table:
    """Return the rows of every job, or of these jobs, with each job once. They have at least these columns."""
    wanted = None if columns is None else list(dict.fromkeys(["job", *columns, *_JOB, *WORTH]))
    parts = [
        rows if jobs is None else rows.filter(is_among(rows["job"], jobs)) for rows in read_rows(store, wanted, section)
    ]
    rows = join_rows(parts, wanted or RESULTS.names)
    has_labels = is_among(rows["labels_part"], (path.stem for path in store.parts("labels")))
    part_of_row = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    is_best = best_of_each_job(row_codes(rows.select(_JOB)), part_of_row, worth_of(rows, has_labels))
    return rows if is_best.all() else rows.filter(is_best)


def load_results(folder: str | os.PathLike[str]) -> "pd.DataFrame":
    """Return a row per job of the sweeps in a folder, sorted by graph, method and seed.

    On a graph with several truths, a job has a row for each `level`. Each parameter has a column of its own. One whose
    name is taken by another column, or that both a generator and a method have, is prefixed with `graph_` or `method_`.
    Rows made from an input file that has since changed, or by an earlier revision of a method, are left out. The sweep
    may still be running.

    Examples
    --------
    >>> sweep = {"seeds": 2, "graphs": [{"dataset": "karate"}], "methods": [{"name": "leiden", "resolution": [0.5, 1]}]}
    >>> _ = gpufair.run_sweep(sweep, out="runs/resolution", progress=False)
    >>> gpufair.load_results("runs/resolution").groupby("resolution")["n_communities"].mean().to_dict()
    {0.5: 2.0, 1.0: 4.0}
    """
    import pandas as pd

    rows = current_rows(Store.open(folder))
    for sentence in _cautions(rows, folder):
        warnings.warn(sentence, stacklevel=2)
    order = pc.sort_indices(rows, [(name, "ascending") for name in _ORDER])
    columns = {name: rows[name] for name in rows.column_names if name not in _BOOKKEEPING}
    del rows
    # Each column is freed as soon as it is sorted, so that the memory holds the rows once and not twice.
    in_order = pa.table({name: columns.pop(name).take(order) for name in list(columns)})
    frame: pd.DataFrame = in_order.to_pandas(self_destruct=True)
    for sentence in mixed_versions(frame):
        warnings.warn(sentence, stacklevel=2)
    graph, method = (_spread(frame[name]) for name in ("graph_parameters", "parameters"))
    taken = {*RESULTS.names, *frame.columns, *graph.columns, *method.columns}
    clashing = {*RESULTS.names, *frame.columns, *(set(graph.columns) & set(method.columns))}
    for after, prefix, parameters in (("graph_parameters", "graph_", graph), ("parameters", "method_", method)):
        for name in reversed(parameters.columns):
            column = name
            while name in clashing and column in taken:
                column = prefix + column
            taken.add(column)
            frame.insert(list(frame.columns).index(after) + 1, column, parameters[name])
    return frame


def _cautions(rows: pa.Table, folder: str | os.PathLike[str]) -> Iterator[str]:
    """Yield a sentence for each way in which rows of an earlier gpufair fall short."""
    is_outdated = pc.and_(pc.equal(rows["status"], "ok"), pc.less(rows["scores_revision"], SCORES_REVISION))
    if n_outdated := pc.sum(is_outdated).as_py():
        yield (
            f"Scores that have been added or corrected since are blank in {counted(n_outdated, 'row')}. "
            f"Run their sweep again, or `gpufair rescore {folder}`."
        )
    for doubt in rows["doubt"].drop_null().unique().to_pylist():
        yield f"{doubt} Run their sweep again, which redoes them."


def mixed_versions(rows: "pd.DataFrame") -> Iterator[str]:
    """Yield a sentence for each method whose rows were made with several versions of its library."""
    made = rows[["method", "engine", "libraries"]].dropna().drop_duplicates()
    for (method, _), versions in made.groupby(["method", "engine"])["libraries"]:
        if len(versions) > 1:
            yield f"The rows of {method} were made with {' and with '.join(sorted(versions))}."


def _spread(texts: "pd.Series[str]") -> "pd.DataFrame":
    import pandas as pd

    codes, distinct = pd.factorize(texts)
    return pd.DataFrame([json.loads(text) for text in distinct]).take(codes).reset_index(drop=True)
