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

from gpufair.store.folder import Store
from gpufair.store.parts import DamagedPartError, read_facts, read_part
from gpufair.store.records import read_records
from gpufair.store.schema import OWN_ENGINES, RESULTS, distinct_rows, join_rows

if TYPE_CHECKING:
    import pandas as pd

_ORDER = ("graph", "graph_parameters", "graph_member", "graph_seed", "method", "engine", "parameters", "seed")
# These say where and when a row was written, so they would tell a resumed sweep from an unbroken one.
_BOOKKEEPING = ("graph_source", "own_parts", "labels_part", "run")


def read_result_part(store: Store, path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    """Return a part's rows with the columns that an earlier gpufair did not write, if they are asked for."""
    rows = _with_libraries(store, path, columns)
    for name in {"used_weights", "used_direction"} & set(rows.column_names):
        rows = rows.set_column(rows.column_names.index(name), name, rows[name].fill_null(False))
    return rows


def _with_libraries(store: Store, path: Path, columns: Sequence[str] | None) -> pa.Table:
    if "libraries" not in (columns or RESULTS.names) or "libraries" in read_facts(path)["columns"]:
        return join_rows([read_part(path, columns)], columns)
    # The run's record has the versions, under the engines' names.
    versions = {
        (record["run"], name.removesuffix("-cu13")): version
        for record in read_records(store)
        for worker in record["workers"].values()
        for name, version in worker["libraries"].items()
        if name not in OWN_ENGINES
    }
    kinds, codes = distinct_rows(read_part(path, ["run", "engine"]))
    found = [(kind["engine"], versions.get((kind["run"], kind["engine"]))) for kind in kinds]
    libraries = pa.array([version and f"{engine} {version}" for engine, version in found], pa.string()).take(codes)
    return join_rows([read_part(path, columns).append_column("libraries", libraries)], columns)


def read_rows(store: Store, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    """Yield the current rows, a part at a time. A damaged part is named in a warning and left out."""
    for path in store.parts("results"):
        try:
            yield read_result_part(store, path, columns)
        except DamagedPartError as error:
            warnings.warn(f"Some rows are left out. {error}", stacklevel=2)


def load_results(folder: str | os.PathLike[str]) -> "pd.DataFrame":
    """Return a row per job of the sweeps in a folder, sorted by graph, method and seed.

    Each parameter has a column of its own. One whose name is taken by another column, or that both a generator
    and a method have, is prefixed with `graph_` or `method_`. Rows made from an input file that has since changed,
    or by an earlier revision of a method, are left out. The sweep may still be running.

    Examples
    --------
    >>> sweep = {"seeds": 2, "graphs": [{"dataset": "karate"}], "methods": [{"name": "leiden", "resolution": [0.5, 1]}]}
    >>> _ = gpufair.run_sweep(sweep, out="runs/resolution", progress=False)
    >>> gpufair.load_results("runs/resolution").groupby("resolution")["n_communities"].mean().to_dict()
    {0.5: 2.0, 1.0: 4.0}
    """
    import pandas as pd

    rows = join_rows(part.drop_columns(_BOOKKEEPING) for part in read_rows(Store.open(folder)))
    rows = rows.drop_columns(_BOOKKEEPING)
    if len(revisions := rows["scores_revision"].unique()) > 1:
        warnings.warn(f"Rows with outdated scores are left out. Run `gpufair rescore {folder}`.", stacklevel=2)
        rows = rows.filter(pc.equal(rows["scores_revision"], pc.max(revisions)))
    # A job is stored twice while its lost labels are found again. Nulls sort last, so a row with scores comes first.
    order = pc.sort_indices(rows, [(name, "ascending") for name in (*_ORDER, "n_communities")]).to_numpy()
    jobs = rows["job"].combine_chunks().dictionary_encode().indices.to_numpy()[order]
    order = order[np.sort(np.unique(jobs, return_index=True)[1])]
    rows = rows.take(order)
    frame: pd.DataFrame = rows.to_pandas(self_destruct=True)
    # Rows from before `ib_rms` existed determine it.
    frame["ib_rms"] = frame["ib_rms"].fillna((frame["ib_mean"] ** 2 + frame["ib_g"] ** 2) ** 0.5)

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
