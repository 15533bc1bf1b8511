"""A sweep from start to end."""

import os
import signal
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gpufair import store as stores
from gpufair.backend import DEVICE_NAMES, gpu_problem, rapids_installed, unused_gpu_warning
from gpufair.core import DeviceError, unknown_name
from gpufair.core.wording import counted
from gpufair.store import FAILURES, Store, Writer, upkeep
from gpufair.store.graphs import graph_facts, graph_paths
from gpufair.store.parts import is_intact
from gpufair.store.records import append_output
from gpufair.store.rescoring import rescore_parts, stale_parts
from gpufair.store.schema import distinct_rows, own_label
from gpufair.sweep.planning.currency import Currency
from gpufair.sweep.planning.job_states import TO_RUN, JobStates
from gpufair.sweep.planning.plan import Plan, Planner
from gpufair.sweep.planning.spec import Spec, read_spec
from gpufair.sweep.recording import RunRecord
from gpufair.sweep.scheduling.cluster import Cluster
from gpufair.sweep.scheduling.driver import Driver
from gpufair.sweep.scheduling.progress import Progress
from gpufair.sweep.scheduling.worker_pool import WorkerPool
from gpufair.sweep.summary import Outcome, summarise
from gpufair.sweep.worker.survey import library_versions

SpecSource = str | os.PathLike[str] | Mapping[str, Any]
_MOST_NAMED_FILES = 10


class SweepInterrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a sweep. Its finished jobs are stored."""

    def __init__(self, signal_number: int, message: str) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def run_sweep(
    spec: SpecSource,
    out: str | os.PathLike[str],
    *,
    device: str = "auto",
    engine: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    scheduler_file: str | os.PathLike[str] | None = None,
    client: Any = None,
    security: Any = None,
    dashboard: bool = False,
    retry_failed: bool = False,
    progress: bool = True,
) -> Outcome:
    """Run the jobs of a sweep that `out` does not hold yet, and store their labels and scores.

    Jobs that fail become rows with a reason; they raise nothing here. `load_results(out)` returns the rows.

    Parameters
    ----------
    spec
        A sweep file, a preset's name, or a store, whose latest sweep is repeated. Or a dict laid out as a file is, in
        which a method's `name`, a `generator` and the `scores` may be Python objects, and `data` a graph in memory.
    engine
        The engine of every method that has it, in place of the sweep's top-level `engine`.
    device
        `auto`, `cuda`, `cpu` or `numpy`. With `cuda`, every score is computed on a GPU.
    workers
        How many GPUs, or else cores, of this machine to use; all by default.
        On an existing cluster, how many workers to wait for before starting.
    scheduler, scheduler_file, client
        An existing Dask cluster: its address, its scheduler file or a `distributed.Client`, which is left open.
    security
        A `distributed.Security`, for a scheduler that uses TLS.
    dashboard
        Whether the sweep's own cluster serves Dask's dashboard, on loopback. A note gives its address.
    retry_failed
        Whether to run jobs that failed or timed out again.
    progress
        Whether to show notes and a progress bar on standard error.

    Returns
    -------
    Outcome
        Counts of jobs, and mean scores by graph and method. Printing it gives the table that the command shows.

    Examples
    --------
    >>> def by_degree(graph, *, seed, bound):
    ...     return graph.degrees > bound
    >>> sweep = {"seeds": 3, "graphs": [{"dataset": "karate"}], "methods": [{"name": by_degree, "bound": [2, 4]}]}
    >>> gpufair.run_sweep(sweep, out="runs/degree", progress=False).counts["ok"]
    6
    """
    cluster = Cluster(workers, scheduler, scheduler_file, client, security, dashboard)
    sweep = _Sweep(read_spec(spec, engine=engine), out, device, cluster, retry_failed, Progress(shown=progress))
    with ExitStack() as stack:
        return sweep.run(stack)


def preview_sweep(
    spec: SpecSource,
    out: str | os.PathLike[str],
    *,
    device: str = "auto",
    engine: str | None = None,
    retry_failed: bool = False,
    **where: Any,
) -> JobStates:
    """Return the state of each job of a sweep, without running or changing anything."""
    sweep = _Sweep(read_spec(spec, engine=engine), out, device, Cluster(**where), retry_failed, Progress())
    with ExitStack() as stack:
        return sweep.preview(stack)


class _Sweep:
    """Everything that can refuse a sweep happens before the store is first written to."""

    def __init__(
        self,
        spec: Spec,
        out: str | os.PathLike[str],
        device: str,
        cluster: Cluster,
        retry_failed: bool,
        progress: Progress,
    ) -> None:
        if device not in DEVICE_NAMES:
            raise unknown_name("device", device, DEVICE_NAMES)
        self._device, self._cluster, self._progress = str(device), cluster, progress
        self._redone = ("skipped", *FAILURES) if retry_failed else ("skipped",)
        self._use_gpus = cluster.is_own and device in ("auto", "cuda") and gpu_problem() is None
        if cluster.is_own and device == "cuda" and not self._use_gpus:
            raise DeviceError(f"The cuda device cannot run here: {gpu_problem()}. Choose the cpu device, or auto.")
        self._store = Store.at(out)
        self._planner = Planner(spec, self._store)
        self._pool: WorkerPool | None = None
        if cluster.is_own and device == "auto" and (warning := unused_gpu_warning()):
            progress.note(warning)
        for note in self._planner.notes:
            progress.note(note)

    def preview(self, stack: ExitStack) -> JobStates:
        damaged = upkeep.find_damage(self._store)
        self._note_damage(damaged)
        states, _ = self._look(stack, damaged, self._expects_rapids(stack))
        states.reopen(self._redone)
        return states

    def run(self, stack: ExitStack) -> Outcome:
        store, is_new = self._store, not self._store.exists
        if not is_new:
            stack.enter_context(store.locked())
        damaged, has_rapids = upkeep.find_damage(store), self._expects_rapids(stack)
        states, currency = self._look(stack, damaged, has_rapids)
        outdated_graphs = self._outdated_graphs(states.plan, currency)
        has_work = bool(outdated_graphs) or self._has_work(states, damaged)
        # The GPUs that were counted on may turn out not to work, which changes the engines.
        is_misjudged = has_work and self._assemble(stack).has_rapids != has_rapids
        if is_new:
            stack.enter_context(store.locked())
        if is_new or is_misjudged:
            states, currency = self._look(stack, damaged, has_rapids != is_misjudged)

        self._note_damage(damaged)
        upkeep.set_aside(store, damaged)
        upkeep.set_aside(store, outdated_graphs, "superseded")
        for change, n_rows in upkeep.keep_current(store, currency).items():
            self._progress.note(
                f"{change} has changed. Its {counted(n_rows, 'earlier row')} moved to {store.path / 'superseded'}."
            )
        upkeep.supersede(store, states.reopen(self._redone))
        upkeep.keep_each_job_once(store)
        plan, n_to_run = states.plan, states.counts()[TO_RUN]
        own_scores = upkeep.keep_one_schema(store, [score.name for score in plan.scores])
        any_lost = bool(damaged) or (has_work and plan.keeps_all and upkeep.has_scores_alone(store))
        with closing(Writer(store, own_scores)) as writer:
            record = RunRecord(store, writer.run, self._planner, plan, self._device)
            if has_work:
                self._drive(states, writer, record, self._assemble(stack), n_to_run, any_lost=any_lost)
            else:
                record.keep_if_new()
        if any_lost:
            # A job that failed this time keeps the scores that it had.
            states = JobStates(plan, stores.read_rows(store, ["graph_key", "method_key", "seed", "status"]))
        self._rescore(currency)
        return summarise(store, states, n_run=n_to_run)

    def _expects_rapids(self, stack: ExitStack) -> bool:
        if self._cluster.is_own or self._device in ("cpu", "numpy"):
            return self._use_gpus and rapids_installed()
        return self._assemble(stack).has_rapids

    def _look(self, stack: ExitStack, damaged: list[Path], has_rapids: bool) -> tuple[JobStates, Currency]:
        """Settle names and engines beside what the store holds, and find the state of each job."""

        def currency() -> Currency:
            found = self._planner.currency()
            if not self._cluster.is_own:
                found.read_digests = lambda paths: self._assemble(stack).read_digests(paths)
            return found

        self._planner.take_in(currency().holdings(damaged))
        plan, current = self._planner.plan(has_rapids=has_rapids), currency()
        versions: dict[tuple[str, str, str], set[str]] = defaultdict(set)

        def rows() -> Iterator[pa.Table]:
            for part in upkeep.preview_rows(self._store, current, damaged):
                made = part.select(["graph", "graph_parameters", "method_key", "libraries"]).drop_null()
                for *pooled, version in (row.values() for row in distinct_rows(made)[0]):
                    versions[tuple(pooled)].add(version)
                # A job whose labels are lost, or were not kept, is run again for them.
                yield part.filter(pc.invert(part["is_lost"])) if plan.keeps_all else part

        states, kinds = JobStates(plan, rows()), {graph.kind for graph in plan.graphs}
        # Rows of an older library stand until they would be pooled with those of another.
        for index, setting in enumerate(plan.settings):
            if not setting.libraries:
                continue
            to_run = {graph.kind for graph in compress(plan.graphs, states.graphs_with(TO_RUN, index))}
            for kind in kinds:
                stored = versions.get((*kind, setting.key), set())
                if stored and (kind in to_run or len(stored) > 1):
                    now = setting.versions(self._libraries(stack))
                    current.libraries |= {(*kind, setting.key): now} if now and stored != {now} else {}
        return JobStates(plan, rows()) if current.libraries else states, current

    def _libraries(self, stack: ExitStack) -> dict[str, str]:
        return (
            library_versions(self._planner.parts.values()) if self._cluster.is_own else self._assemble(stack).libraries
        )

    def _outdated_graphs(self, plan: Plan, currency: Currency) -> list[Path]:
        """Return the files of graphs that a user's generator made from inputs that have changed since."""
        return [
            path
            for graph in plan.graphs
            if graph.generator and (label := own_label("generator", graph.generator.name)) in self._planner.parts
            if all(is_intact(path, thorough=False) for path in graph_paths(self._store, graph.key))
            if currency.changed_input(label, graph_facts(self._store, graph.key)["inputs"])
            for path in graph_paths(self._store, graph.key)
        ]

    def _has_work(self, states: JobStates, damaged: list[Path]) -> bool:
        graphs = zip(states.plan.graphs, states.graphs_with("ok"), strict=True) if states.plan.keeps_all else ()
        lacks_graph = (is_used and not graph.is_in(self._store) for graph, is_used in graphs)
        n_jobs = sum(n for state, n in states.counts().items() if state in (TO_RUN, *self._redone))
        return bool(n_jobs or any(path.parent.name == "graphs" for path in damaged) or any(lacks_graph))

    def _assemble(self, stack: ExitStack) -> WorkerPool:
        if self._pool is None:
            cluster, note, parts = self._cluster, self._progress.note, list(self._planner.parts.values())
            client = stack.enter_context(cluster.connect(use_gpus=self._use_gpus, note=note))
            device = "cpu" if cluster.is_own and self._device == "auto" and not self._use_gpus else self._device
            self._pool = WorkerPool(client, device, cluster.workers if cluster.is_own else None, note, parts)
            stack.callback(self._pool.dismiss)
            n_wanted = len(client.cluster.workers) if cluster.is_own else cluster.workers or 1
            self._pool.assemble(n_wanted, may_grow=not cluster.is_own)
        return self._pool

    def _note_damage(self, damaged: list[Path]) -> None:
        if self._planner.spec.keep == "scores":
            damaged = [path for path in damaged if path.parent.name not in ("labels", "graphs")]
        for path in damaged[:_MOST_NAMED_FILES]:
            is_labels = path.parent.name == "labels"
            fate = (
                "Its rows keep their scores, and this sweep's own jobs among them are"
                if is_labels
                else "What it held is"
            )
            self._progress.note(f"{path} is damaged or missing. {fate} to be redone.")
        if len(damaged) > _MOST_NAMED_FILES:
            self._progress.note(f"So are {len(damaged) - _MOST_NAMED_FILES:,} more files.")

    def _rescore(self, currency: Currency) -> None:
        own = currency.own_scores()
        if paths := stale_parts(self._store, own):
            device = (
                "cuda" if self._use_gpus and self._device == "cuda" else "numpy" if self._device == "numpy" else "cpu"
            )
            self._progress.note(f"A score is new or revised. Scoring the stored labels again, here, on {device}.")
            rescore_parts(self._store, paths, device, own, only_stale=True)

    def _drive(
        self, states: JobStates, writer: Writer, record: RunRecord, pool: WorkerPool, n_to_run: int, *, any_lost: bool
    ) -> None:
        plan, progress = states.plan, self._progress
        n_gpus = sum(lanes.count for lanes in pool.lanes if lanes.is_gpu)
        places = [*([counted(n_gpus, "GPU")] if n_gpus else []), counted(pool.n_lanes - n_gpus, "core")]
        stored = f" ({plan.n_jobs - n_to_run:,} more are already stored)" if n_to_run < plan.n_jobs else ""
        if note := plan.engines_note:
            progress.note(note)
        progress.note(f"Running {counted(n_to_run, 'job')} on {' and '.join(places)}{stored}.")
        record.keep_sweep(pool.machines)
        pool.on_new_device = lambda: record.keep_facts(pool.machines)
        pool.on_output = partial(append_output, self._store, writer.run)
        driver = Driver(states, self._store, writer, pool, progress, self._planner.parts, device=self._device)
        with _noting_signals() as received, progress.running(plan.n_jobs - n_to_run, plan.n_jobs):
            try:
                driver.run(lambda: bool(received), may_wait=not self._cluster.is_own)
            finally:
                writer.close()
            record.keep_imported()
            if any_lost:
                upkeep.keep_each_job_once(self._store)
        if received:
            n_finished = plan.n_jobs - states.counts()[TO_RUN]
            message = f"Stopped with {n_finished:,} of {plan.n_jobs:,} jobs stored. Run the same command to go on."
            raise SweepInterrupted(received[0], message)


@contextmanager
def _noting_signals() -> Iterator[list[int]]:
    """List Ctrl-C and SIGTERM as they come, so that the sweep can stop between steps. A second one stops it at once."""
    received: list[int] = []

    def note(number: int, _: object) -> None:
        received.append(number)
        if len(received) > 1:
            raise KeyboardInterrupt

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
