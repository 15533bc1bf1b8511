"""A sweep from start to end."""

import os
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpufair.backend import DEVICE_NAMES, gpu_problem, rapids_installed, unused_gpu_warning
from gpufair.core import DeviceError, unknown_name
from gpufair.core.wording import counted
from gpufair.store import FAILURES, Store
from gpufair.store.compaction import join_small_parts
from gpufair.store.folder import new_run_id
from gpufair.store.inventory import Inventory, RowIndex
from gpufair.store.rescoring import Rescorer, stale_parts
from gpufair.store.schema import is_among
from gpufair.store.upkeep import Changes, apply_changes, move_rows
from gpufair.sweep.outcome import Outcome
from gpufair.sweep.planning.inputs import file_digests
from gpufair.sweep.planning.job_states import TO_RUN, JobStates
from gpufair.sweep.planning.own_inputs import OwnInputs, graph_inputs, stored_inputs
from gpufair.sweep.planning.plan import Plan, Planner
from gpufair.sweep.planning.spec import Spec, read_spec
from gpufair.sweep.planning.staleness import Review, holdings_of, review
from gpufair.sweep.planning.stored_code import refuse_stored_code, stored_code
from gpufair.sweep.recording import RunRecord
from gpufair.sweep.scheduling.cluster import Cluster
from gpufair.sweep.scheduling.progress import Progress
from gpufair.sweep.worker.resources import CORE, GPU, RAPIDS
from gpufair.sweep.worker.survey import library_versions

if TYPE_CHECKING:
    from gpufair.sweep.scheduling.workers import Workers

SpecSource = str | os.PathLike[str] | Mapping[str, Any]
_MOST_NAMED_FILES = 10


class SweepInterrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a sweep. Its finished batches are stored."""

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
    trust_code: bool = False,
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
    trust_code
        Whether to run the methods, generators and scores that a store keeps, when `spec` is a store.
    progress
        Whether to show notes and a progress bar on standard error.

    Returns
    -------
    Outcome
        Counts of jobs, and mean scores by graph and method. Printing it gives what the command shows.

    Examples
    --------
    >>> def by_degree(graph, *, seed, bound):
    ...     return graph.degrees > bound
    >>> sweep = {"seeds": 3, "graphs": [{"dataset": "karate"}], "methods": [{"name": by_degree, "bound": [2, 4]}]}
    >>> gpufair.run_sweep(sweep, out="runs/degree", progress=False).counts["ok"]
    6
    """
    sweep = read_spec(spec, engine=engine)
    if not trust_code:
        refuse_stored_code(sweep)
    cluster = Cluster(workers, scheduler, scheduler_file, client, security, dashboard)
    with ExitStack() as stack:
        return _Run(sweep, out, device, cluster, Progress(shown=progress), stack, trust_code).run(retry_failed)


def preview_sweep(
    spec: SpecSource,
    out: str | os.PathLike[str],
    *,
    device: str = "auto",
    engine: str | None = None,
    retry_failed: bool = False,
    **where: Any,
) -> JobStates:
    """Return the state of each job of a sweep. This changes nothing, and runs none of the code that a store keeps."""
    sweep = read_spec(spec, engine=engine)
    progress = Progress()
    if names := stored_code(sweep):
        progress.note(f"The store's own code was not loaded: {', '.join(names)}. Running it takes --trust-code.")
    with ExitStack() as stack:
        return _Run(sweep, out, device, Cluster(**where), progress, stack, trust_code=False).preview(retry_failed)


class _Run:
    """One run of a sweep. Everything that can refuse it happens before the store is first written to.

    `stack` closes what the run opens: the store's lock and, if it is needed at all, the cluster.
    """

    def __init__(
        self,
        spec: Spec,
        out: str | os.PathLike[str],
        device: str,
        cluster: Cluster,
        progress: Progress,
        stack: ExitStack,
        trust_code: bool,
    ) -> None:
        if device not in DEVICE_NAMES:
            raise unknown_name("device", device, DEVICE_NAMES)
        self._uses_own_gpus = cluster.is_own and device in ("auto", "cuda") and gpu_problem() is None
        if cluster.is_own and device == "cuda" and not self._uses_own_gpus:
            raise DeviceError(f"The cuda device cannot run here: {gpu_problem()}. Choose the cpu device, or auto.")
        self._id = new_run_id()
        self._device = str(device)
        self._cluster = cluster
        self._progress = progress
        self._stack = stack
        self._store = Store.at(out)
        self._planner = Planner(spec, self._store, trust_code=trust_code)
        if cluster.is_own and device == "auto" and (warning := unused_gpu_warning()):
            progress.note(warning)
        for note in self._planner.notes:
            progress.note(note)

    def preview(self, retry_failed: bool) -> JobStates:
        return self._review(Inventory.take(self._store), retry_failed, is_preview=True).states

    def run(self, retry_failed: bool) -> Outcome:
        store = self._store
        is_new = not store.exists
        if not is_new:
            self._stack.enter_context(store.locked())
        inventory = Inventory.take(store)
        verdict = self._review(inventory, retry_failed, is_preview=False)
        plan = verdict.states.plan
        workers = self._workers if verdict.graphs_needed else None
        if is_new:
            self._stack.enter_context(store.locked())

        is_changed = apply_changes(inventory, verdict.changes)
        for cause, n_rows in verdict.n_outdated.items():
            moved = f"Its {counted(n_rows, 'earlier row')} moved to {store.path / 'superseded'}."
            self._progress.note(f"{cause} has changed. {moved}")

        record = RunRecord(store, self._id, plan, self._planner.spec.text or "", self._device)
        if workers:
            record.keep_sweep(workers.machines)
            self._drive(verdict, verdict.changes.columns(inventory.rows), workers, record)
            rows = self._settle_duplicates()
            states = JobStates(plan, [rows.jobs(rows.each_row(~rows.is_superseded))])
            record.keep_imported(rows)
            join_small_parts(store, self._index() if self._rescore(plan, rows) else rows)
        else:
            rows = self._index() if is_changed else inventory.rows
            states = verdict.states
            if not record.is_same_as_last():
                record.keep_sweep({})
                record.keep_imported(rows)
            self._rescore(plan, rows)
        return Outcome(store.path, plan.describe(), verdict.states.counts()[TO_RUN], states.counts())

    @cached_property
    def _workers(self) -> "Workers":
        """The cluster's workers. The cluster is started or joined at first use, so a finished sweep needs none."""
        # These import Dask, which takes longer than all the rest of a finished sweep.
        from gpufair.sweep.scheduling.workers import Workers
        from gpufair.sweep.worker.session import RunFacts

        cluster = self._cluster
        note = self._progress.note
        client = self._stack.enter_context(cluster.connect(use_gpus=self._uses_own_gpus, note=note))
        device = "cpu" if cluster.is_own and self._device == "auto" and not self._uses_own_gpus else self._device
        core_device = "numpy" if device == "numpy" else "cpu"
        facts = RunFacts(self._id, self._store, self._planner.spec.keep == "all", self._planner.parts, core_device)
        workers = Workers(client, facts, device, note)
        self._stack.callback(workers.dismiss)
        workers.assemble(len(client.cluster.workers) if cluster.is_own else cluster.workers or 1, not cluster.is_own)
        return workers

    def _review(self, inventory: Inventory, retry_failed: bool, *, is_preview: bool) -> Review:
        """Plan the sweep, and compare the plan with the store to find the current rows and the jobs that are left."""
        self._note_damage(inventory.damaged)
        holdings = holdings_of(inventory.rows, self._planner.graphs)
        has_rapids = self._planner.would_use_cugraph(holdings) and self._has_rapids(is_preview)
        plan = self._planner.plan(has_rapids=has_rapids, holdings=holdings)

        of_graphs = ((label, read) for _, label, read in graph_inputs(inventory, plan))
        inputs = OwnInputs.read(plan, chain(stored_inputs(inventory.rows, plan.parts), of_graphs), self._read_digests)
        libraries: Mapping[str, str] = {}
        if len(inventory.rows.blocks["libraries"].drop_null()):
            libraries = library_versions(plan.parts.values()) if self._cluster.is_own else self._workers.libraries
        return review(plan, inventory, inputs, libraries, ("skipped", *FAILURES) if retry_failed else ("skipped",))

    def _has_rapids(self, is_preview: bool) -> bool:
        if self._device in ("cpu", "numpy"):
            return False
        if self._cluster.is_own and not (self._uses_own_gpus and rapids_installed()):
            return False
        # Only the workers know whether RAPIDS works, but a dry run does not start a cluster to find out.
        return (is_preview and self._cluster.is_own) or self._workers.n_devices[RAPIDS] > 0

    def _read_digests(self, paths: Sequence[str]) -> Sequence[str]:
        return file_digests(paths) if self._cluster.is_own else self._workers.read_digests(paths)

    def _note_damage(self, damaged: Sequence[Path]) -> None:
        if self._planner.spec.keep == "scores":
            damaged = [path for path in damaged if path.parent.name not in ("labels", "graphs")]
        for path in damaged[:_MOST_NAMED_FILES]:
            if path.parent.name == "labels":
                fate = "Its rows keep their scores, and this sweep's own jobs among them are to be redone."
            else:
                fate = "What it held is to be redone."
            self._progress.note(f"{path} is damaged or missing. {fate}")
        if len(damaged) > _MOST_NAMED_FILES:
            self._progress.note(f"So are {len(damaged) - _MOST_NAMED_FILES:,} more files.")

    def _drive(self, verdict: Review, columns: Sequence[str], workers: "Workers", record: RunRecord) -> None:
        from gpufair.sweep.scheduling.driver import Driver

        plan = verdict.states.plan
        progress = self._progress
        n_to_run = verdict.states.counts()[TO_RUN]
        n_stored = plan.n_jobs - n_to_run
        n_devices = {"GPU": workers.n_devices[GPU], "core": workers.n_devices[CORE]}
        devices = [counted(count, name) for name, count in n_devices.items() if count]
        stored = f" ({n_stored:,} more are already stored)" if n_stored else ""
        if note := plan.engines_note:
            progress.note(note)
        progress.note(f"Running {counted(n_to_run, 'job')} on {' and '.join(devices) or 'no worker yet'}{stored}.")

        workers.on_join = lambda: record.keep_facts(workers.machines)
        options = {"scores_on_gpu": self._device == "cuda", "may_wait": not self._cluster.is_own}
        driver = Driver(self._store, verdict, columns, workers, progress, **options)
        try:
            with self._store.open_to_workers(self._id), _stopping_on_signals(), progress.running(n_stored, plan.n_jobs):
                driver.run()
        except SweepInterrupted as stop:
            message = f"Stopped with {progress.n_finished:,} of {plan.n_jobs:,} jobs stored."
            raise SweepInterrupted(stop.signal_number, f"{message} Run the same command to go on.") from None

    def _index(self) -> RowIndex:
        """Index the store as it is now. This checks no file, because the damaged ones have been set aside."""
        labels = {path.stem for path in self._store.parts("labels")}
        return RowIndex.read(self._store.parts("results") + self._store.parts("superseded"), labels)

    def _settle_duplicates(self) -> RowIndex:
        """Keep the best rows of each job that was run more than once. A tie goes to this run."""
        rows = self._index()
        is_current = rows.best(~rows.is_superseded, is_among(rows.blocks["run"], [self._id]))
        return self._index() if move_rows(self._store, rows, Changes(is_current)) else rows

    def _rescore(self, plan: Plan, rows: RowIndex) -> bool:
        """Score stored labels again wherever a score is new or revised, and tell whether any was."""
        own = OwnInputs.read(plan, stored_inputs(rows, plan.parts), self._read_digests).scores()
        if paths := stale_parts(rows, own):
            is_as_asked = self._device == "numpy" or (self._device == "cuda" and self._uses_own_gpus)
            device = self._device if is_as_asked else "cpu"
            self._progress.note(f"A score is new or revised. Scoring the stored labels again, here, on {device}.")
            rescorer = Rescorer(self._store, device, own)
            for path in paths:
                rescorer.rescore_part(path, only_stale=True)
        return bool(paths)


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """Raise `SweepInterrupted` at Ctrl-C or SIGTERM. A sweep can stop at any moment without harm to its store."""

    def stop(number: int, _: object) -> None:
        raise SweepInterrupted(number, "")

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
