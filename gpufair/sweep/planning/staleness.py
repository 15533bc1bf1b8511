"""Which stored rows are current, and so which jobs are left to run. Nothing here reads or writes a file."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpufair.methods.method import REPAIR
from gpufair.store.inventory import Inventory, RowIndex
from gpufair.store.rescoring import has_stale_scores
from gpufair.store.schema import GRAPH_NAMES, distinct_rows, generator_of, is_among
from gpufair.store.sources import Source
from gpufair.store.upkeep import Changes, renamed
from gpufair.sweep.planning.graphs import PlannedGraph
from gpufair.sweep.planning.job_states import TO_RUN, JobStates
from gpufair.sweep.planning.own_inputs import OwnInputs, graph_inputs
from gpufair.sweep.planning.plan import Holdings, Plan

_GRAPH_COLUMNS = ["graph", "graph_source", "graph_parameters", "graph_revision"]
_METHOD_COLUMNS = ["method", "method_key", "method_revision", "libraries", "own_parts", "doubt", "status"]
# Rows that are averaged together share these.
_POOL = ("graph", "graph_parameters", "method_key")


@dataclass(frozen=True)
class Review:
    """A sweep's verdict on a store.

    Attributes
    ----------
    changes
        What is to be done to the store before any job runs.
    states
        The state of each planned job once that is done.
    n_outdated
        How many rows leave `results/` because of a change, by what has changed.
    stored_graphs
        The keys of the planned graphs whose files can be used.
    graphs_needed
        The positions in the plan of the graphs that have jobs to run, or that stored labels need.
    """

    changes: Changes
    states: JobStates
    n_outdated: Mapping[str, int]
    stored_graphs: Collection[str]
    graphs_needed: Sequence[int]


def review(
    plan: Plan, inventory: Inventory, inputs: OwnInputs, libraries: Mapping[str, str], redone: Collection[str]
) -> Review:
    """Decide which of a store's rows are current. Rows of graphs and methods that the sweep lacks stay where they are.

    Parameters
    ----------
    libraries
        The installed version of each library.
    redone
        The statuses of the planned jobs that are to be tried again.
    """
    rows = inventory.rows
    columns = [graph.columns for graph in plan.graphs] if len(rows.blocks) else []
    names = {name: {graph["graph_key"]: graph[name] for graph in columns} for name in GRAPH_NAMES}
    graphs = _GraphVersions(plan.graphs)
    kinds, kind_of = graphs.distinct_rows(renamed(rows.blocks, names), _METHOD_COLUMNS)
    revisions = {setting.method.name: setting.revision for setting in plan.settings}

    # A row comes back from superseded/ only if this sweep has its method and graph, and so can tell that it is current.
    is_vouched_for = [kind["status"] == "ok" and kind["method"] in revisions and graphs.knows(kind) for kind in kinds]
    is_candidate = ~rows.is_superseded | np.array(is_vouched_for, bool)[kind_of]
    # A job without labels runs again if labels are wanted or it lacks a score. Its old row stays in the meantime.
    is_wanting = is_among(rows.blocks["status"], ["ok"]) & ~rows.blocks["has_labels"].to_numpy()
    if not plan.keeps_all:
        is_wanting &= has_stale_scores(rows.blocks, inputs.scores())

    def sort_out(causes: Sequence[str | None]) -> tuple[NDArray[np.bool_], JobStates]:
        """Mark the current rows and find each job's state, given what has changed for each kind of row."""
        is_unchanged = np.array([cause is None for cause in causes], bool)[kind_of]
        is_current = rows.best(is_candidate & is_unchanged, ~rows.is_superseded)
        is_redone = is_current & rows.each_row(is_among(rows.blocks["status"], redone))
        is_current[_planned_rows(plan, rows, is_redone)] = False
        return is_current, JobStates(plan, [rows.jobs(is_current & ~rows.each_row(is_wanting))])

    causes = [graphs.change(kind) or _method_change(kind, revisions, inputs) for kind in kinds]
    is_current, states = sort_out(causes)
    current_kinds = [kinds[number] for number in np.unique(rows.each_row(kind_of)[is_current])]
    if versions := _versions_to_unify(states, current_kinds, libraries):
        causes = [cause or _library_change(kind, versions) for cause, kind in zip(causes, kinds, strict=True)]
        is_current, states = sort_out(causes)

    n_outdated: Counter[str] = Counter()
    n_in_results = np.bincount(kind_of, rows.blocks["n_rows"].to_numpy() * ~rows.is_superseded, len(kinds))
    for cause, n_rows in zip(causes, n_in_results.tolist(), strict=True):
        if cause and n_rows:
            n_outdated[cause] += int(n_rows)

    outdated_graphs = {key for key, label, read in graph_inputs(inventory, plan) if inputs.change(label, read)}
    stored_graphs = {graph.key for graph in plan.graphs if _is_stored(graph, inventory)} - outdated_graphs
    is_needed = states.graphs_with(TO_RUN)
    if plan.keeps_all:
        is_needed |= states.graphs_with("ok") & [graph.key not in stored_graphs for graph in plan.graphs]
    changes = Changes(is_current, names, [score.name for score in plan.scores], outdated_graphs)
    return Review(changes, states, n_outdated, stored_graphs, np.flatnonzero(is_needed).tolist())


def holdings_of(rows: RowIndex, planned: Sequence[PlannedGraph]) -> Holdings:
    """Return what a plan must allow for: the names of a store's other graphs, and the engines of its rows."""
    makers: dict[str, set[str]] = defaultdict(set)
    engines: dict[str, set[str]] = defaultdict(set)
    graphs = _GraphVersions(planned)
    for row in graphs.distinct_rows(rows.blocks.filter(~rows.is_superseded), ["method", "engine", "status"])[0]:
        if row["status"] == "ok":
            engines[row["method"]].add(row["engine"])
        if not (row["is_planned"] or graphs.change(row)):
            collection = row["graph_source"] and Source.parse(row["graph_source"]).collection
            makers[row["graph"]].add(collection or generator_of(row["graph_revision"]) or row["graph_revision"])
    return Holdings(makers, engines)


class _GraphVersions:
    """Tells a stored graph that is an earlier version of a planned one from a graph that the sweep does not have."""

    def __init__(self, graphs: Sequence[PlannedGraph]) -> None:
        self._keys = [graph.key for graph in graphs]
        self._recipes = {(graph.maker, graph.parameters_json): graph.revision for graph in graphs if graph.generator}
        self._identities = {identity for graph in graphs for identity in graph.identities}
        sources = [graph.source for graph in graphs if graph.source]
        self._digests = {source.files[key]: digest for source in sources for key, digest in source.digests.items()}

    def distinct_rows(self, blocks: pa.Table, more: Sequence[str]) -> tuple[list[dict[str, Any]], NDArray[np.intp]]:
        """Return the blocks' distinct values of the graph's columns and of `more`, and which each block has."""
        is_planned = pa.array(is_among(blocks["graph_key"], self._keys))
        return distinct_rows(blocks.select([*_GRAPH_COLUMNS, *more]).append_column("is_planned", is_planned))

    def knows(self, row: Mapping[str, Any]) -> bool:
        return bool(row["is_planned"]) or self._revision_of_recipe(row) is not None

    def change(self, row: Mapping[str, Any]) -> str | None:
        """Return the name of a row's graph if its generator has been revised or its files have been edited."""
        if row["is_planned"]:
            return None
        is_revised = self._revision_of_recipe(row) not in (None, row["graph_revision"])
        is_edited = row["graph_source"] and self._is_edited(Source.parse(row["graph_source"]))
        return str(row["graph"]) if is_revised or is_edited else None

    def _revision_of_recipe(self, row: Mapping[str, Any]) -> str | None:
        return self._recipes.get((generator_of(row["graph_revision"]), row["graph_parameters"]))

    def _is_edited(self, source: Source) -> bool:
        digests = source.digests.items()
        is_rewritten = any(self._digests.get(source.files[key], digest) != digest for key, digest in digests)
        return is_rewritten or source.identity in self._identities


def _method_change(row: Mapping[str, Any], revisions: Mapping[str, str], inputs: OwnInputs) -> str | None:
    """Name what has changed in a row's method, or in anything that the user's code read for it."""
    method: str = row["method"]
    if method in revisions and (row["doubt"] or row["method_revision"] != revisions[method]):
        return method
    own_parts = json.loads(row["own_parts"] or "{}")
    if row["is_planned"] and not own_parts.get(REPAIR, {}).items() <= inputs.attributes.items():
        return "A node attribute"
    for label, read in own_parts.items():
        # A finished job whose score has changed keeps its row, and is scored again.
        is_rescored = row["status"] == "ok" and label.startswith("score ")
        if not is_rescored and (change := inputs.change(label, read)):
            return change
    return None


def _versions_to_unify(
    states: JobStates, current: Sequence[Mapping[str, Any]], libraries: Mapping[str, str]
) -> dict[tuple[str, ...], str]:
    """Return the installed version for each pool of rows that would otherwise mix versions of a library.

    A pool is a set of rows that are averaged together. A pool that is all of one older version is left alone.
    """
    plan = states.plan
    stored: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for row in current:
        if row["libraries"]:
            stored[_pool_of(row)].add(row["libraries"])
    kinds = {graph.kind for graph in plan.graphs}
    wanted: dict[tuple[str, ...], str] = {}
    for index, setting in enumerate(plan.settings):
        if stored and (installed := setting.versions(libraries)):
            growing = {graph.kind for graph in compress(plan.graphs, states.graphs_with(TO_RUN, index))}
            for kind in kinds:
                versions = stored.get((*kind, setting.key), set()) | ({installed} if kind in growing else set())
                if len(versions) > 1:
                    wanted[*kind, setting.key] = installed
    return wanted


def _library_change(row: Mapping[str, Any], versions: Mapping[tuple[str, ...], str]) -> str | None:
    version = versions.get(_pool_of(row))
    if version and row["libraries"] not in (None, version):
        return f"The library of {row['method']} (from {row['libraries']} to {version})"
    return None


def _pool_of(row: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(row[name] for name in _POOL)


def _planned_rows(plan: Plan, rows: RowIndex, chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the positions of those of the chosen rows that are jobs of the plan."""
    return np.flatnonzero(chosen)[JobStates(plan).locate(rows.jobs(chosen))[0]]


def _is_stored(graph: PlannedGraph, inventory: Inventory) -> bool:
    """Tell whether the store has this graph, with the same node attributes and absent people, which its key omits."""
    if (facts := inventory.graphs.get(graph.key)) is None:
        return False
    absent = graph.data.graph.absent_by_group if graph.data else None
    return graph.attributes in (None, facts["attributes"]) and (not absent or absent == facts["absent_by_group"])
