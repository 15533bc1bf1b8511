"""All that gpufair knows about the stores of its earlier versions.

Every reader gets an outdated part's rows through `upgraded_rows`, which changes no file. A command that writes to the
store saves them in that form. Each file's footer gives its own format, so an upgrade may be killed at any moment.
"""

import json
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufair.formats.graphs.stored import STORED_NAME
from gpufair.store.folder import FORMAT_VERSION, Store, new_part_name
from gpufair.store.graphs import graph_paths, without_folders
from gpufair.store.parts import DamagedPartError, copy_part, encode, read_facts, read_part, write_encoded
from gpufair.store.records import read_records
from gpufair.store.schema import (
    BUILT_IN_SCORES,
    OWN_ENGINES,
    RESULTS,
    REVISED_SCORES,
    distinct_rows,
    with_columns,
    with_values,
)
from gpufair.store.sources import Source, with_moved_sources

# These were corrected after 0.1.0 with no new revision, so only a run's version tells their wrong rows from right ones.
_MENDED_METHODS = ("infomap", "spectral", "fluid")
# Format 1 handed these libraries weights that they could not take: all of them tiny, or of too wide a range.
_ENGINES_OF_ORDINARY_WEIGHTS = ("igraph", "leidenalg", "infomap", "scikit-network")
# When format 1 scored a cover on an unweighted directed graph, these scores counted a two-way pair only once.
_SCORES_OF_ARCS = (
    "modularity",
    "group_unfairness",
    "phi_size_fcce",
    "phi_density_fcce",
    "phi_conductance_fccn",
    "phi_conductance_f1",
    "phi_conductance_fcce",
)


def is_outdated(facts: Mapping[str, Any]) -> bool:
    """Tell from its footer whether a part of rows needs upgrading."""
    return (
        facts["format_version"] < FORMAT_VERSION
        or facts["revised_scores"] != REVISED_SCORES
        or not set(RESULTS.names) <= set(facts["columns"])
    )


def upgraded_rows(path: Path) -> pa.Table:
    """Return a part's rows with every column of today. A score that is known to be wrong or outdated is null."""
    facts = read_facts(path)
    store = Store(path.parents[1])
    rows = with_columns(read_part(path), dict.fromkeys([*RESULTS.names, *facts["columns"]]))
    if facts["format_version"] == 1:
        rows = _without_miscounted_arcs(_with_columns_of_later_versions(rows, store, facts["columns"]), store)
        rows = _with_doubts_about_weights(rows, store)
        # Format 1 kept the whole path to an input even where that led through the root.
        rows = with_moved_sources(rows, store, store)
    for name in BUILT_IN_SCORES:
        if facts.get("revised_scores", {}).get(name) != REVISED_SCORES.get(name):
            rows = with_values(rows, name, pa.nulls(len(rows), rows[name].type))
    return rows


def keep_original(path: Path) -> None:
    """Copy a part to `superseded/` if upgrading it blanks any score, so that no stored value is lost."""
    stored = read_part(path)
    upgraded = upgraded_rows(path)
    if any(upgraded[name].null_count > stored[name].null_count for name in stored.column_names):
        copy_part(path, Store(path.parents[1]).part("superseded", new_part_name()))


def upgrade_nodes_file(path: Path, facts: Mapping[str, Any]) -> None:
    """Take the absolute paths of its inputs out of a graph's notes."""
    notes = facts.get("notes", [])
    if facts["format_version"] == 1 and without_folders(notes) != notes:
        nodes = read_part(path)
        write_encoded(path, encode(nodes.schema, [nodes], {**facts, "notes": without_folders(notes)}))


def source_by_name(name: str, typed: str) -> Source:
    """Return all that 0.1.0 knew of where a graph came from: its name, and its file or data set as it was typed."""
    return Source({"name": name, "typed": typed})


def _with_columns_of_later_versions(rows: pa.Table, store: Store, stored_columns: Sequence[str]) -> pa.Table:
    """Fill in the columns that 0.1.0 lacked, mostly from the records of its runs."""
    records = {record["run"]: record for record in read_records(store)}

    def is_of_first_version(run: str) -> bool:
        # The run's record is better evidence than the part's columns, because a later version may rewrite a part.
        return "scores" not in records[run]["plan"] if run in records else "libraries" not in stored_columns

    def libraries(run: str, engine: str) -> str | None:
        for worker in records.get(run, {}).get("workers", {}).values():
            version = worker["libraries"].get(engine) or worker["libraries"].get(f"{engine}-cu13")
            if version and engine not in OWN_ENGINES and is_of_first_version(run):
                return f"{engine} {version}"
        return None

    def source(run: str, graph: str) -> str | None:
        return _typed_source(records[run], graph) if run in records and is_of_first_version(run) else None

    def doubt(run: str, method: str) -> str | None:
        # 0.1.0 did not note the files that a user's method reads, so its rows may come from files that have changed.
        if is_of_first_version(run) and (method in _MENDED_METHODS or ":" in method):
            return f"The rows of {method} that gpufair 0.1.0 made may be wrong."
        return None

    rows = _filled(rows, "libraries", libraries, ["run", "engine"])
    rows = _filled(rows, "graph_source", source, ["run", "graph"])
    rows = _filled(rows, "doubt", doubt, ["run", "method"])
    for name in ("used_weights", "used_direction"):
        rows = with_values(rows, name, rows[name].fill_null(False))
    ib_rms = pa.array(np.hypot(rows["ib_mean"].to_numpy(), rows["ib_g"].to_numpy()), from_pandas=True)
    return with_values(rows, "ib_rms", pc.coalesce(rows["ib_rms"], ib_rms))


def _filled(rows: pa.Table, column: str, value_of: Callable[..., str | None], arguments: Sequence[str]) -> pa.Table:
    """Replace a column's nulls by a function of other columns."""
    kinds, codes = distinct_rows(rows.select(arguments))
    values = pa.array([value_of(**kind) for kind in kinds], pa.string()).take(codes)
    return with_values(rows, column, pc.coalesce(rows[column], values))


def _typed_source(record: Mapping[str, Any], graph: str) -> str | None:
    """Find the file or data set that a run's sweep file gave this name."""
    for table in tomllib.loads(record["sweep_file"])["graphs"]:
        given = table.get("file") or table.get("dataset") or []
        for typed in given if isinstance(given, list) else [given]:
            if graph in (table.get("name"), Path(typed).name, typed.lower()):
                return source_by_name(graph, typed).text
    return None


def _with_doubts_about_weights(rows: pa.Table, store: Store) -> pa.Table:
    @cache
    def may_be_extreme(graph_key: str) -> bool:
        with suppress(DamagedPartError):
            weights = read_part(graph_paths(store, graph_key)[0], ["weight"])["weight"].to_numpy()
            return not 1e-6 <= weights.max(initial=0) <= min(1e30, 1e14 * weights.min(initial=np.inf))
        # The store did not keep the graph.
        return True

    def doubt(engine: str, used_weights: bool, graph_key: str) -> str | None:
        if engine in _ENGINES_OF_ORDINARY_WEIGHTS and used_weights and may_be_extreme(graph_key):
            return f"The rows that an earlier gpufair made with {engine} may be wrong, if the weights are extreme."
        return None

    return _filled(rows, "doubt", doubt, ["engine", "used_weights", "graph_key"])


def _without_miscounted_arcs(rows: pa.Table, store: Store) -> pa.Table:
    # In format 1, only rows that were scored as covers have these.
    was_cover = pc.or_(rows["omega"].is_valid(), rows["average_f1"].is_valid())
    graphs, codes = distinct_rows(rows.select(["graph_key", "graph_source", "own_parts"]).filter(was_cover))
    is_wrong = np.array(was_cover.to_numpy(), bool)
    is_wrong[is_wrong] = np.array([_may_be_unweighted_arcs(store, **graph) for graph in graphs], bool)[codes]
    for name in _SCORES_OF_ARCS:
        rows = with_values(rows, name, pc.if_else(is_wrong, None, rows[name]))
    return rows


def _may_be_unweighted_arcs(store: Store, graph_key: str, graph_source: str | None, own_parts: str | None) -> bool:
    edges, nodes = graph_paths(store, graph_key)
    with suppress(DamagedPartError):
        return read_facts(nodes).get("directed", False) and "weight" not in read_facts(edges)["columns"]
    # The graph is not in the store, so go by its source. A graph from a user's generator, from memory or from another
    # store may be directed. Any other file is directed only if the sweep file said so.
    if graph_source is None:
        return any(label.startswith("generator ") for label in json.loads(own_parts or "{}"))
    source = Source.parse(graph_source)
    is_from_store = STORED_NAME.fullmatch(source.files.get("file", "")) is not None
    return bool(source.options.get("directed")) or "data" in source.options or is_from_store
