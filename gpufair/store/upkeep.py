"""The one step that brings a store into order: `results/` with each current job once, in today's format.

No row is ever deleted: it moves to `superseded/`. The step replaces whole files and can be repeated, so it may be
killed at any moment.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core.files import explain_write_errors
from gpufair.store import migration
from gpufair.store.folder import FORMAT_VERSION, Store, new_part_name, new_run_id
from gpufair.store.graphs import graph_facts, graph_paths
from gpufair.store.inventory import Inventory, RowIndex
from gpufair.store.parts import write_part
from gpufair.store.results import read_result_part
from gpufair.store.schema import RESULTS, row_codes, with_columns, with_values

# The present values of some of the columns that name a graph, by the column and then by the graph's key.
GraphNames = Mapping[str, Mapping[str, str | None]]


@dataclass(frozen=True)
class Changes:
    """The changes that bring a store up to date.

    Attributes
    ----------
    is_current
        Marks the rows of an index that belong in `results/`. The others belong in `superseded/`.
    own_scores
        The names of users' scores that must have a column, whether or not they have one yet.
    outdated_graphs
        The keys of graphs whose files are to be set aside.
    """

    is_current: NDArray[np.bool_]
    graph_names: GraphNames = field(default_factory=dict)
    own_scores: Collection[str] = ()
    outdated_graphs: Collection[str] = ()

    def columns(self, rows: RowIndex) -> list[str]:
        """Return the columns of `results/`. Every part gets them all, so that the folder reads as one table."""
        return [*RESULTS.names, *sorted((rows.own_scores | set(self.own_scores)) - set(RESULTS.names))]


def apply_changes(inventory: Inventory, changes: Changes) -> bool:
    """Make the changes, set damaged files aside and upgrade what is outdated. Tell whether any row was rewritten."""
    store = inventory.store
    store.mark_format()
    for key, facts in inventory.graphs.items():
        if facts["format_version"] < FORMAT_VERSION:
            migration.upgrade_nodes_file(graph_paths(store, key)[1], graph_facts(store, key))
    _set_aside(store, inventory.damaged, "damaged")
    _set_aside(store, [path for key in changes.outdated_graphs for path in graph_paths(store, key)], "superseded")
    return move_rows(store, inventory.rows, changes)


def move_rows(store: Store, rows: RowIndex, changes: Changes) -> bool:
    """Rewrite each part that is not as it should be, and tell whether there was any."""
    columns = changes.columns(rows)
    renamed_parts = _renamed_parts(rows, changes.graph_names)
    is_changed = False
    for number, (path, is_current) in enumerate(rows.by_part(changes.is_current)):
        facts = rows.parts[path]
        in_results = path.parent.name == "results"
        is_moving = ~is_current if in_results else is_current
        is_outdated = migration.is_outdated(facts)
        is_amiss = is_outdated or facts["columns"] != columns or number in renamed_parts
        if not (is_moving.any() or (in_results and is_amiss)):
            continue
        is_changed = True
        if in_results and is_outdated:
            migration.keep_original(path)
        table = renamed(read_result_part(path), changes.graph_names)
        current = with_columns(table.filter(is_current), columns)
        superseded = table.filter(~is_current)
        staying, moving = (current, superseded) if in_results else (superseded, current)
        if len(moving):
            write_part(store.part("superseded" if in_results else "results", new_part_name()), moving)
        if len(staying):
            write_part(path, staying)
        else:
            path.unlink()
    return is_changed


def renamed(rows: pa.Table, graph_names: GraphNames) -> pa.Table:
    """Give stored graphs the names that they have now."""
    keys = rows["graph_key"].combine_chunks().dictionary_encode()
    distinct_keys = keys.dictionary.to_pylist()
    for column, names in graph_names.items():
        is_named = pa.array([key in names for key in distinct_keys], pa.bool_()).take(keys.indices)
        now = pa.array([names.get(key) for key in distinct_keys], pa.string()).take(keys.indices)
        rows = with_values(rows, column, pc.if_else(is_named, now, rows[column]))
    return rows


def _renamed_parts(rows: RowIndex, graph_names: GraphNames) -> set[int]:
    names = [blocks.select(list(graph_names)) for blocks in (rows.blocks, renamed(rows.blocks, graph_names))]
    if not graph_names or names[0].equals(names[1]):
        return set()
    before, after = np.split(row_codes(pa.concat_tables(names)), 2)
    return set(rows.blocks["part"].to_numpy()[before != after].tolist())


def _set_aside(store: Store, paths: Sequence[Path], section: str) -> None:
    """Move files to where nothing reads them, under names that no earlier one has."""
    for path in filter(Path.exists, paths):
        with explain_write_errors(store.path / section):
            (store.path / section).mkdir(exist_ok=True)
            path.replace(store.path / section / f"{path.parent.name}-{path.name}.{new_run_id()}.{section}")
