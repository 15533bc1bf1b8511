"""Running community detection methods on one graph."""

import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from gpufair.api.loading import TruthColumns, is_raw_source, keyword_hint, load, open_source
from gpufair.api.own_parts import as_method
from gpufair.api.scores import Scores
from gpufair.backend import Device, get_device, to_host
from gpufair.core import (
    Counts,
    Cover,
    Dataset,
    GpufairError,
    Graph,
    InputError,
    LabelBatch,
    Labels,
    NodeOrder,
    as_seeds,
)
from gpufair.core.errors import describe_error
from gpufair.core.grid import grid_points
from gpufair.core.memory import require_memory
from gpufair.formats import ReadOptions
from gpufair.methods import METHODS, Method, Request, Setting, resolve
from gpufair.methods.method import REPAIR
from gpufair.methods.naming import name_settings
from gpufair.methods.running import run_method
from gpufair.methods.setting import engine_for, engines_note
from gpufair.metrics import Scorer, check_matching
from gpufair.metrics.layout import Columns
from gpufair.metrics.scorer import join_columns

MOST_RUNS = 1_000_000
# Labels are found and scored in pieces of at most this many, counted as runs × nodes.
_PIECE_LABELS = 2**25


def detect(
    graph: Any,
    method: Any,
    *,
    seeds: Iterable[int] = (0,),
    device: str = "auto",
    engine: str = "auto",
    **parameters: Any,
) -> Any:
    """Find communities, once for each seed.

    Parameters
    ----------
    graph
        A `Graph`, a `Dataset`, or anything that `load` reads. A method that must be told `k` gets the true number of
        communities, if there is a truth and `k` is not given.
    method
        A name; your own `function(graph, *, seed, **parameters)`, or "module:function"; or an object with
        `fit_predict`, which is handed the adjacency matrix.
    seeds
        The seeds themselves, such as `range(10)`, and not their number.
    **parameters
        The method's own, such as `resolution`. Any method takes `repair`: True to pass its labels through
        `gpufair.repair`, or the names of node attributes to count as evidence there.

    Returns
    -------
    numpy.ndarray
        (len(seeds), n) int32 labels, in the node order of `graph` as it was passed. −1 marks a node left out.
        The array remembers its `node_ids`, so gpufair reads it rightly beside any other form of the graph.
        A method that finds overlapping communities gives a list with a `Cover` for each seed instead, and one
        that finds several levels a `Hierarchy` for each.

    Notes
    -----
    Two engines of a method give different labels for a seed. `engine="kernel"` gives the same ones on every machine.

    Examples
    --------
    >>> (gpufair.detect("karate", "leiden", seeds=range(3)).max(axis=1) + 1).tolist()
    [4, 4, 4]
    """
    if isinstance(seeds, Integral) and seeds != 0:
        raise InputError(f"seeds must list the seeds: range({seeds}) for that many runs, or [{seeds}] for one.")
    found = as_method(method)
    numbers = _some_seeds(seeds)
    data = as_dataset(graph)
    runs = Runs.plan(data, [(found, parameters)], numbers, device, engine, every_seed=True)
    batch = runs.labels().in_order(order_as_passed(graph, data))
    if batch.upper_levels:
        return list(batch)
    return [batch.cover(row) for row in range(len(batch))] if batch.covers else batch.for_user()


def as_dataset(graph: Any) -> Dataset:
    if isinstance(graph, Dataset):
        return graph
    return Dataset(graph) if isinstance(graph, Graph) else load(graph)


def order_as_passed(source: Any, data: Dataset) -> NodeOrder:
    """Return the order in which `source`, the object or file that `data` was read from, lists its nodes."""
    return NodeOrder.as_listed(data.graph) if is_raw_source(source) else NodeOrder(data.graph)


def compare(
    data: Any,
    methods: Any,
    *,
    seeds: int | Iterable[int] = 1,
    device: str = "auto",
    engine: str = "auto",
    repair: Any = False,
    k: int | None = None,
    progress: bool = False,
    tie_seed: int = 0,
    matching: str = "greedy",
    truth: Any = None,
    truth_column: TruthColumns = None,
    **options: Any,
) -> Scores:
    """Run several methods on one graph, and score every run.

    Parameters
    ----------
    data
        A `Dataset`, or anything that `load` reads, to which `truth`, `truth_column` and `options` are passed.
    methods
        A list of anything that `detect` takes as a method. To set parameters, give `{"name": method, **parameters}`.
        As in a sweep file, a list of values is an axis, and every combination is run. Nest a list that is one value.
        A dict of these by name gives them names of your choosing.
    seeds
        The number of runs of each method, or a list of seeds. A method that ignores its seed runs once.
    engine
        The engine of every method that has it.
    repair
        As in `detect`, for every method that does not set it. A list, such as `[False, True]`, runs each way.
    k
        The number of communities, for every method that needs it and sets none. By default it is the true number.
    progress
        Whether to show a progress bar in a terminal or a notebook.

    Returns
    -------
    Scores
        As from `evaluate`. Its summary also has `method` and `seed`.

    Notes
    -----
    Differences between seeds speak of this graph alone. `Report(scores)` says which of them are more than chance.

    Examples
    --------
    >>> def by_degree(graph, *, seed):
    ...     return graph.degrees > 4
    >>> scores = gpufair.compare("karate", ["leiden", by_degree], seeds=3)
    >>> scores.summary.groupby("method")["ib_mean"].mean().round(2).to_dict()
    {'by_degree': 0.46, 'leiden': 0.32}
    """
    check_matching(matching)
    numbers = _some_seeds(range(int(seeds)) if isinstance(seeds, Integral) else seeds)
    chosen = [
        (method, {"k": k, **given} if k is not None and method.takes_k else given)
        for method, given in _settings_of(methods, repair)
    ]
    with keyword_hint():
        opened = open_source(data, truth, truth_column, ReadOptions.from_keywords(options))
        return Runs.plan(opened, chosen, numbers, device, engine).score(tie_seed, matching, progress=progress)


def _settings_of(methods: Any, repair: Any) -> Iterator[tuple[Method, dict[str, Any]]]:
    """Yield each method that `compare` was given, with each point of its grid of parameters."""
    entries: Iterable[tuple[Any, Any]]
    if isinstance(methods, Mapping) and "name" not in methods:
        entries = methods.items()
    else:
        entries = [(None, entry) for entry in (methods if isinstance(methods, list | tuple) else [methods])]
    for chosen_name, entry in entries:
        given = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
        given.setdefault(REPAIR, repair or False)
        for named in grid_points({"name": given.pop("name", None)}):
            method = as_method(named["name"])
            if chosen_name is not None:
                method = replace(method, name=str(chosen_name))
            for point in grid_points(_with_axes_as_lists(method, given)):
                if point[REPAIR] is False and REPAIR not in (entry if isinstance(entry, Mapping) else ()):
                    # A user's method with a `repair` of its own keeps its default.
                    del point[REPAIR]
                yield method, point


def _with_axes_as_lists(method: Method, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters with each axis of the grid as a list.

    A range is always an axis. A tuple or an array is one only for a parameter that is declared to take a single value.
    """
    scalars = {parameter.name for parameter in method.parameters if not parameter.is_list}
    listed = {}
    for name, value in given.items():
        is_sequence = isinstance(value, tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
        listed[name] = list(value) if isinstance(value, range) or (is_sequence and name in scalars) else value
    return listed


def _some_seeds(seeds: Any) -> Counts:
    if isinstance(seeds, range) and len(seeds) > MOST_RUNS:
        raise InputError(f"One call takes up to {MOST_RUNS:,} seeds, not {len(seeds):,}. A sweep takes more.")
    if len(numbers := as_seeds(seeds)) == 0:
        raise InputError("Give at least one seed.")
    return numbers


@dataclass(frozen=True)
class _Series:
    """One setting's runs."""

    setting: Setting
    parameters: Mapping[str, Any]
    seeds: Sequence[int]
    device: Device


@dataclass(frozen=True)
class Runs:
    """The runs of some methods on one graph, checked and ready to start."""

    data: Dataset
    series: Sequence[_Series]
    device: Device
    notes: Sequence[str]

    @classmethod
    def plan(
        cls,
        data: Dataset,
        methods: Sequence[tuple[Method, Mapping[str, Any]]],
        seeds: Iterable[int],
        device: str,
        engine: str,
        *,
        every_seed: bool = False,
    ) -> "Runs":
        if not methods:
            raise InputError("Give at least one method.")
        place = get_device(device)
        n_edges = data.graph.n_edges
        numbers = as_seeds(seeds).tolist()
        series = []
        left_to_auto = []
        notes = []
        seen = Counter[str]()
        for method, given in methods:
            given = dict(given)
            asked = given.pop("engine", None) or engine_for(method, engine, [one for one, _ in methods])
            setting = resolve(
                method, given, asked, has_rapids=place.has_rapids, n_edges=n_edges, directed=data.graph.directed
            )
            if library := setting.engine.library:
                library.require()
            setting.check_attributes(data.graph)
            parameters = setting.parameters_on(data.n_true_communities, data.name)
            # Two functions with the same name, such as two lambdas, are still two methods, so the second is numbered.
            key = f"{method.name} {setting.engine_name} {_as_text(parameters)}"
            seen[key] += 1
            if seen[key] > 1:
                setting = replace(setting, method=replace(method, name=f"{method.name} {seen[key]}"))
            is_left_to_cores = device == "auto" and place.name == "cuda" and not setting.gains_from_gpu(n_edges)
            own_seeds = numbers if every_seed or method.randomised else numbers[:1]
            series.append(_Series(setting, parameters, own_seeds, get_device("cpu") if is_left_to_cores else place))
            if asked == "auto":
                left_to_auto.append(setting)
            if count := setting.true_k_parameter:
                notes.append(f"{method.name} was given the true number of communities, {count} = {parameters[count]}.")
        return cls(data, series, place, [*filter(None, [engines_note(left_to_auto)]), *dict.fromkeys(notes)])

    def __len__(self) -> int:
        return sum(len(one.seeds) for one in self.series)

    def describe(self) -> tuple[list[str], dict[str, list[Any]]]:
        """Return each run's name, and its columns of `Scores.runs`."""
        settings = [(one.setting.method.name, one.setting.engine_name, _as_text(one.parameters)) for one in self.series]
        labels = name_settings([(name, engine, json.loads(text)) for name, engine, text in settings], briefly=True)
        names = []
        rows = []
        for one, setting, (label, _) in zip(self.series, settings, labels, strict=True):
            names += [f"{label} seed {seed}" if len(one.seeds) > 1 else label for seed in one.seeds]
            used = one.setting.uses(self.data.graph.weights is not None, self.data.graph.directed)
            given = one.setting.true_k_parameter is not None, *used.values()
            method = one.setting.method
            rows += [
                (*setting, *given, seed, method.family, method.randomised, method.uses_groups) for seed in one.seeds
            ]
        columns = ["method", "engine", "parameters", "given_true_k", "used_weights", "used_direction", "seed"]
        columns += ["family", "randomised", "uses_groups"]
        return names, dict(zip(columns, map(list, zip(*rows, strict=True)), strict=True))

    def labels(self) -> LabelBatch:
        """Return every run's labels on the host."""
        shape = len(self), self.data.graph.n_nodes
        require_memory(f"Holding {len(self):,} partitions", 4 * shape[0] * shape[1], "Use fewer seeds, or a sweep.")
        return _gathered(self._pieces(), np.empty(shape, np.int32))

    def score(self, tie_seed: int, matching: str, *, progress: bool = False) -> Scores:
        """Find and score every partition. If there are many, their labels wait in a temporary file."""
        names, runs = self.describe()
        shape = len(self), self.data.graph.n_nodes
        scorers = Scorer.by_level(self.data, self.device)
        summaries: dict[str | None, list[Columns]] = {level: [] for level in scorers}

        def scored(piece: LabelBatch) -> LabelBatch:
            for level, scorer in scorers.items():
                summaries[level].append(scorer.summary(piece, tie_seed, matching))
            return piece

        pieces = _with_progress_bar(self._pieces(), len(self)) if progress else self._pieces()
        if shape[0] * shape[1] <= _PIECE_LABELS:
            batch = scored(LabelBatch.join(list(pieces), self.device.arrays))
        else:
            batch = _gathered(map(scored, pieces), _labels_on_disk(*shape))
        return Scores(
            scorers,
            batch,
            data=self.data,
            names=names,
            tie_seeds=as_seeds(tie_seed),
            matching=matching,
            runs=runs,
            notes=self.notes,
            summaries={level: join_columns(of_pieces) for level, of_pieces in summaries.items()},
        )

    def _pieces(self) -> Iterator[LabelBatch]:
        step = max(1, _PIECE_LABELS // max(self.data.graph.n_nodes, 1))
        for one in self.series:
            method = one.setting.method
            for start in range(0, len(one.seeds), step):
                request = Request(self.data.graph, one.seeds[start : start + step], one.parameters)
                try:
                    labels = run_method(method, one.setting.engine_name, [request], one.device)[0]
                except Exception as error:
                    if METHODS.built_in.get(method.name) is method or isinstance(error, MemoryError):
                        raise
                    kind = type(error) if isinstance(error, GpufairError) else InputError
                    raise kind(f"{method.name} failed: {describe_error(error)}") from error
                yield labels


def _with_progress_bar(pieces: Iterable[LabelBatch], n_runs: int) -> Iterator[LabelBatch]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = BarColumn(), TextColumn("{task.completed:,} of {task.total:,} runs"), TimeElapsedColumn()
    is_live = console.is_terminal or console.is_jupyter
    with Progress(*columns, console=console, transient=True, disable=not is_live, refresh_per_second=2) as bar:
        task = bar.add_task("", total=n_runs)
        for piece in pieces:
            yield piece
            bar.advance(task, len(piece))


def _labels_on_disk(n_runs: int, n_nodes: int) -> Labels:
    n_bytes = 4 * n_runs * n_nodes
    free = shutil.disk_usage(tempfile.gettempdir()).free
    if n_bytes > free:
        raise InputError(
            f"The labels of {n_runs:,} runs need {n_bytes / 1e9:,.1f} GB in {tempfile.gettempdir()}, and "
            f"{free / 1e9:,.1f} GB is free. Use fewer seeds, a sweep, or another TMPDIR."
        )
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, np.int32, "w+", shape=(n_runs, n_nodes))


def _gathered(pieces: Iterable[LabelBatch], room: Labels) -> LabelBatch:
    """Copy batches under each other into an array that has room for all of them."""
    covers: dict[int, Cover] = {}
    upper_levels: dict[int, Labels] = {}
    start = 0
    for piece in pieces:
        room[start : start + len(piece)] = to_host(piece.labels)
        covers |= {start + row: cover for row, cover in piece.covers.items()}
        upper_levels |= {start + row: levels for row, levels in piece.upper_levels.items()}
        start += len(piece)
    return LabelBatch(room, covers, upper_levels=upper_levels)


def _as_text(parameters: Mapping[str, Any]) -> str:
    return json.dumps(parameters, sort_keys=True, default=lambda value: f"{value!r:.40}")
