"""The jobs that a sweep file asks for: each graph × each setting of a method × that setting's seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from gpufair.core import Counts, InputError, Registry
from gpufair.core.grid import MOST_COMBINATIONS
from gpufair.core.wording import counted
from gpufair.generators import GENERATORS
from gpufair.methods import METHODS, Method, Setting, resolve
from gpufair.methods.setting import engine_for, engines_note
from gpufair.metrics import SCORES, Score, all_scores, check_matching
from gpufair.store import Store, as_json, with_matching
from gpufair.store.schema import BUILT_IN_SCORES, OWN_ENGINES, RESULTS, own_label
from gpufair.sweep.planning.graphs import PlannedGraph, content_key, load_graphs, named_apart, recipes
from gpufair.sweep.planning.own_part import OwnPart, pack_object, pack_reference, unpickle
from gpufair.sweep.planning.spec import GeneratedTable, MethodTable, Pickled, Spec, located
from gpufair.sweep.planning.stored_code import is_code, stand_in

MOST_JOBS = 100_000_000
_MOST_NOTED_GRAPHS = 5
_REGISTRIES: dict[str, Registry[Any]] = {"method": METHODS, "generator": GENERATORS, "score": SCORES}


@dataclass(frozen=True, eq=False)
class PlannedSetting(Setting):
    """A setting of a method, with its seeds and the matching that its partitions are scored by."""

    revision: str
    matching: str
    seeds: Counts  # sorted
    timeout: float
    libraries: Sequence[str]  # those whose version its results may depend on
    is_auto: bool

    @property
    def given_true_k(self) -> bool:
        return self.true_k_parameter is not None

    @cached_property
    def shown_parameters(self) -> dict[str, Any]:
        return with_matching(self.parameters, self.matching)

    @cached_property
    def key(self) -> str:
        return content_key(self.method.name, self.revision, self.engine_name, as_json(self.shown_parameters))

    @property
    def detection_key(self) -> tuple[str, str, str]:
        """Equal for settings that differ only in their matching, and so find the same labels."""
        return self.method.name, self.engine_name, as_json(self.parameters)

    def versions(self, installed: Mapping[str, str]) -> str | None:
        """Return the value of the `libraries` column for this setting's rows."""
        return ", ".join(f"{name} {installed[name]}" for name in self.libraries if name in installed) or None


@dataclass(frozen=True)
class Holdings:
    """What a store already has that a plan must allow for.

    Attributes
    ----------
    makers
        For each name of a graph that the sweep does not ask for, the `PlannedGraph.maker` of the graphs of that name.
    engines
        For each method, the engines of its finished rows.
    """

    makers: Mapping[str, set[str]] = field(default_factory=dict)
    engines: Mapping[str, set[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    """`parts` are the user's own methods, generators and scores, by their labels in `own_parts`."""

    graphs: Sequence[PlannedGraph]
    settings: Sequence[PlannedSetting]
    scores: Sequence[Score]
    parts: Mapping[str, OwnPart]
    keep: str

    @property
    def keeps_all(self) -> bool:
        """Whether labels and graphs are stored, and not only scores."""
        return self.keep == "all"

    @property
    def n_jobs(self) -> int:
        return len(self.graphs) * sum(len(setting.seeds) for setting in self.settings)

    def describe(self) -> dict[str, Any]:
        """Return the plan as it is recorded in the store."""
        graphs = [
            {"graph": name, "parameters": members[0].parameters, "graph_keys": [graph.key for graph in members]}
            for (name, _), run in groupby(self.graphs, lambda graph: graph.kind)
            for members in [list(run)]
        ]
        methods = [
            {
                "method": setting.method.name,
                "engine": setting.engine_name,
                "parameters": setting.shown_parameters,
                "method_key": setting.key,
                "seeds": seed_ranges(setting.seeds),
                "family": setting.method.family,
                "randomised": setting.method.randomised,
                "uses_groups": setting.method.uses_groups,
            }
            for setting in self.settings
        ]
        scores = [
            {"name": score.name, "title": score.title, "better": score.better, "family": score.family}
            | {"range": list(map(str, score.range))}
            for score in self.scores
            if score.name not in BUILT_IN_SCORES
        ]
        return {"n_jobs": self.n_jobs, "graphs": graphs, "methods": methods, "scores": scores}

    @property
    def engines_note(self) -> str | None:
        return engines_note(setting for setting in self.settings if setting.is_auto)


def seed_ranges(seeds: Counts) -> list[tuple[int, int]]:
    """Return sorted seeds as the first and last of each run of consecutive ones."""
    runs = np.split(seeds, np.flatnonzero(np.diff(seeds) != 1) + 1)
    return [(int(run[0]), int(run[-1])) for run in runs if len(run)]


class Planner:
    """Checks a sweep and reads its graphs and the user's code, once. Engines are chosen when the workers are known.

    The code that a store names is run only with `trust_code`. Without that, it has stand-ins that cannot be run.
    """

    def __init__(self, spec: Spec, store: Store, *, trust_code: bool = False) -> None:
        self.spec = spec
        self.notes: list[str] = []
        self.parts: dict[str, OwnPart] = {}
        self._store = store
        self._untrusted = None if trust_code else spec.stored_in
        self._records: dict[tuple[str, object], Any] = {}
        self._methods: list[Method] = []
        for place, table in spec.methods:
            with located(place):
                self._methods.append(self.record("method", table.name))
        with located("scores"):
            self._scores = self._find_scores()
        self._check_size(sum(table.instances if isinstance(table, GeneratedTable) else 1 for _, table in spec.graphs))
        self.graphs: Sequence[PlannedGraph] = []
        self.graphs = self._plan_graphs(self._settings(True, Holdings()))
        self._check_size(len(self.graphs))

    def would_use_cugraph(self, holdings: Holdings) -> bool:
        """Tell whether the plan depends on the workers' having RAPIDS."""
        return any(setting.engine_name == "cugraph" for setting in self._settings(True, holdings))

    def plan(self, *, has_rapids: bool, holdings: Holdings | None = None) -> Plan:
        """Return the plan. It leaves a store's other graphs their names, and keeps the engines of its rows."""
        holdings = holdings or Holdings()
        graphs = named_apart(self.graphs, holdings.makers)
        return Plan(graphs, self._settings(has_rapids, holdings), self._scores, self.parts, self.spec.keep)

    def _settings(self, has_rapids: bool, holdings: Holdings) -> list[PlannedSetting]:
        settings: dict[str, PlannedSetting] = {}
        n_edges = min((graph.n_edges for graph in self.graphs), default=0)
        directed = any(graph.data and graph.data.graph.directed for graph in self.graphs)
        asked = {
            (method.name, table.engine) for method, (_, table) in zip(self._methods, self.spec.methods, strict=True)
        }
        for method, (place, table) in zip(self._methods, self.spec.methods, strict=True):
            # `auto` keeps the engine of stored rows, unless the sweep also asks for that engine by name.
            stored = [name for name in holdings.engines.get(method.name, ()) if (method.name, name) not in asked]
            engine = table.engine or engine_for(method, self.spec.engine, self._methods)
            with located(place):
                chosen = resolve(
                    method,
                    table.others,
                    engine,
                    has_rapids=has_rapids,
                    n_edges=n_edges,
                    stored=stored,
                    directed=directed,
                )
                setting = self._with_seeds(chosen, table, is_auto=engine == "auto")
            if twin := settings.get(setting.key):
                setting = replace(setting, seeds=np.union1d(setting.seeds, twin.seeds))
            settings[setting.key] = setting
        return list(settings.values())

    def record(self, role: str, given: Any) -> Any:
        """Return the record of a method, generator or score. One that is not built in is packed for workers."""
        if (key := (role, given if isinstance(given, str | Pickled) else id(given))) not in self._records:
            self._records[key] = self._pack(role, given)
        return self._records[key]

    def _pack(self, role: str, given: Any) -> Any:
        registry = _REGISTRIES[role]
        folders = [self.spec.folder, *self.spec.python_path]
        name = None
        if self._untrusted and is_code(given):
            part, record = stand_in(role, given, self.spec, self._untrusted)
            self.parts[own_label(role, part.name)] = part
            return record
        if self._untrusted:
            # A module in the store must not take the place of one that an installed plug-in imports.
            folders = [Path.cwd()]
        if isinstance(given, Pickled):
            name = given.name
            given = unpickle(given.path, folders)
        elif isinstance(given, str) and ":" not in given:
            given = registry.find(given)
        if any(given is record for record in registry.built_in.values()):
            return given
        part, record = (
            pack_reference(role, given, folders) if isinstance(given, str) else pack_object(role, given, name, folders)
        )
        # A store knows a method by its name, so two that differ must not share one.
        if part.name == "lambda" or self.parts.get(own_label(role, part.name), part).revision != part.revision:
            if role == "score":
                raise InputError(f"Each score needs a name of its own, and {part.name} is not. Use a gpufair.Score.")
            part, record = pack_object(role, given, f"{part.name} {part.revision[:6]}", folders)
        self.parts[own_label(role, part.name)] = part
        return record

    def _find_scores(self) -> list[Score]:
        listed = [self.record("score", given) for given in self.spec.scores]
        known = all_scores(more=listed)
        for name, score in known.items():
            if name in RESULTS.names and score is not SCORES.built_in.get(name):
                raise InputError(f"A store already has a column called {name}. Give the score another name.")
            if not any(score is one for one in listed):
                self.record("score", score)
        return list(known.values())

    def _revision(self, method: Method) -> str:
        own = self.parts.get(own_label("method", method.name))
        return own.revision if own else str(method.revision)

    def _check_size(self, n_graphs: int) -> None:
        tables = (table for _, table in self.spec.methods)
        n_jobs = n_graphs * sum(map(_count_seeds, self._methods, tables))
        if n_graphs > MOST_COMBINATIONS or n_jobs > MOST_JOBS:
            raise InputError(
                f"This sweep has {n_jobs:,} jobs on {n_graphs:,} graphs. The limits are {MOST_JOBS:,} and "
                f"{MOST_COMBINATIONS:,}. Split it into several sweep files."
            )

    def _with_seeds(self, chosen: Setting, table: MethodTable, *, is_auto: bool) -> PlannedSetting:
        method = chosen.method
        own = self.parts.get(own_label("method", chosen.method.name))
        _check_plain(chosen.parameters)
        listed = method.randomised and isinstance(table.seeds, list)
        seeds = (np.unique(table.seeds) if listed else np.arange(_count_seeds(method, table))).astype(np.int64)
        libraries = own.libraries if own else [] if chosen.engine_name in OWN_ENGINES else [chosen.engine_name]
        return PlannedSetting(
            method,
            chosen.engine_name,
            chosen.parameters,
            chosen.true_k_parameter,
            revision=self._revision(method),
            matching=check_matching(table.matching),
            seeds=seeds,
            timeout=table.timeout,
            libraries=libraries,
            is_auto=is_auto,
        )

    def _plan_graphs(self, settings: Sequence[Setting]) -> list[PlannedGraph]:
        graphs: dict[str, PlannedGraph] = {}
        for place, table in self.spec.graphs:
            with located(place):
                if isinstance(table, GeneratedTable):
                    _check_plain(table.others)
                    generator = self.record("generator", table.generator)
                    own = self.parts.get(own_label("generator", generator.name))
                    planned = recipes(table, generator, own.revision if own else None)
                else:
                    planned = self._checked(list(load_graphs(table, self.spec.folder, self._store)), settings)
            for graph in planned:
                first = graphs.setdefault(graph.key, graph)
                if (first.name, first.member) != (graph.name, graph.member):
                    this, that = (" ".join(filter(None, [one.name, one.member])) for one in (graph, first))
                    self.notes.append(f"{this} is the same graph as {that}, and runs once, under that name.")
        return list(graphs.values())

    def _checked(self, graphs: list[PlannedGraph], settings: Sequence[Setting]) -> list[PlannedGraph]:
        """Refuse graphs that a method cannot run on, and note what was read."""
        name = graphs[0].name
        notes = []
        for index, graph in enumerate(graphs):
            assert graph.data is not None
            for setting in settings:
                setting.parameters_on(graph.data.n_true_communities, graph.data.name)
                setting.check_attributes(graph.data.graph)
            if graph.data.truth is None:
                notes.append(f"{name} has no true communities, so the scores that need them are undefined.")
            notes += [note if name in note else f"{name}: {note}" for note in graph.data.notes]
            if not (self.parts or any(setting.repair for setting in settings)):
                # Only repair and a user's code read node attributes. Other sweeps keep just those that name nodes.
                lean = replace(graph.data.graph, node_values=graph.data.graph.naming_values)
                graphs[index] = replace(graph, data=replace(graph.data, graph=lean))
        notes = list(dict.fromkeys(notes))
        if len(graphs) > _MOST_NOTED_GRAPHS:
            # For a large collection, leave out the notes that only say that a file was read.
            odd = [note for note in notes if "Read " not in note or " Dropped " in note]
            notes = [f"{name}: read {counted(len(graphs), 'graph')}.", *odd[:_MOST_NOTED_GRAPHS]]
            if len(odd) > _MOST_NOTED_GRAPHS:
                notes.append(f"{name}: {counted(len(odd) - _MOST_NOTED_GRAPHS, 'more note')} like these.")
        self.notes += notes
        return graphs


def _count_seeds(method: Method, table: MethodTable) -> int:
    if not method.randomised:
        return 1
    return table.seeds if isinstance(table.seeds, int) else len(table.seeds)


def _check_plain(parameters: Mapping[str, Any]) -> None:
    try:
        as_json(parameters)
    except TypeError as error:
        raise InputError(
            f"A parameter is a date or a time, or another object that a store cannot hold ({error}). "
            "Pass it as text, or bind it to the function with functools.partial."
        ) from None
