"""The loop that keeps Dask supplied with batches, and queues again the jobs that come back unfinished."""

import math
import pickle
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from gpufair.core import DeviceError
from gpufair.store import Store
from gpufair.store.adding import write_files
from gpufair.store.records import append_output
from gpufair.sweep.planning.job_states import TO_RUN
from gpufair.sweep.planning.staleness import Review
from gpufair.sweep.scheduling.backlog import Backlog, BatchKey, Cut
from gpufair.sweep.scheduling.faults import after_death, must_run_alone
from gpufair.sweep.scheduling.graph_supply import GraphSupply
from gpufair.sweep.scheduling.pace import target_seconds
from gpufair.sweep.scheduling.progress import Progress
from gpufair.sweep.scheduling.workers import WORKER_LOST, Workers
from gpufair.sweep.worker.batches import Batch, BatchReport, Death, JobRange, Report
from gpufair.sweep.worker.job_tasks import detect_batch, run_batch, score_batch
from gpufair.sweep.worker.resources import CORE, GPU, RAPIDS

# How many batches are submitted at a time for each device. A GPU needs more: while it computes one batch, later
# batches fetch their graphs and earlier ones write their labels.
_BATCHES_A_DEVICE = {CORE: 2, GPU: 4, RAPIDS: 4}
_PATIENT_SECONDS = 5
_WORKER_RESTART_SECONDS = 120


@dataclass(frozen=True)
class _Submitted:
    """A batch on the cluster, and the futures of the sets of graphs that it was given."""

    cut: Cut
    resource: str
    graph_futures: Sequence[Any]


class Driver:
    """Runs the jobs that a review has left to run.

    With `scores_on_gpu`, even jobs that run on a core are scored on a GPU. With `may_wait`, jobs that no worker can
    take wait for one to join.
    """

    def __init__(
        self,
        store: Store,
        review: Review,
        columns: Sequence[str],
        workers: Workers,
        progress: Progress,
        *,
        scores_on_gpu: bool,
        may_wait: bool,
    ) -> None:
        self._store = store
        self._columns = columns
        self._workers = workers
        self._progress = progress
        self._scores_on_gpu = scores_on_gpu
        self._may_wait = may_wait
        self._backlog = Backlog(review.states, workers.libraries)
        self._graphs = GraphSupply(store, review, workers, self._backlog, self._take_report)
        self._submitted: dict[Any, _Submitted] = {}
        self._n_submitted: Counter[str] = Counter()
        self._lone_jobs: list[JobRange] = []
        self._routes: dict[str, str] = {}
        self._numbers = count()
        self._started_at = time.monotonic()
        self._stalled_at: float | None = None
        self._n_to_run = review.states.counts()[TO_RUN]
        self._n_graphs = len(review.graphs_needed)
        self._n_finished = 0
        self._job_seconds = 0.0

    def run(self) -> None:
        while self._graphs.has_more or self._backlog or self._submitted or self._lone_jobs:
            self._start_over_if_stranded()
            if self._lone_jobs and not (self._graphs.has_more or self._backlog or self._submitted):
                self._backlog.put_back([self._lone_jobs.pop()])
            seconds = self._target_seconds()
            self._graphs.request(seconds, self._graphs_a_batch(seconds))
            self._submit_batches(seconds)
            if self._may_wait:
                self._workers.ask_for_workers(self._graphs.has_more or bool(self._backlog))
            self._wait()

    @property
    def _share_done(self) -> float:
        return self._n_finished / max(self._n_to_run, 1)

    def _target_seconds(self) -> float:
        n_devices = self._workers.n_devices[CORE] + self._workers.n_devices[GPU]
        return target_seconds(n_devices, time.monotonic() - self._started_at, self._share_done)

    def _graphs_a_batch(self, seconds: float) -> float:
        """Return how many graphs' jobs take this long, going by the jobs so far."""
        return seconds * self._share_done * self._n_graphs / max(self._job_seconds, 1e-9)

    def _submit_batches(self, seconds: float) -> None:
        """Submit batches until every resource has as many as it should, or no job is left for it."""
        while any(self._submit_next(key, seconds) for key in self._backlog.waiting_keys()):
            pass

    def _submit_next(self, key: BatchKey, seconds: float) -> bool:
        """Submit a batch of the jobs with this key, and tell whether there was room for one."""
        resource = self._workers.resource_for(key.need, is_work=True)
        n_devices = self._workers.n_devices[resource] if resource else 0
        if resource is None or self._n_submitted[resource] >= _BATCHES_A_DEVICE[resource] * n_devices:
            return False
        capacity = self._workers.capacity(resource)
        # Until such jobs have been timed, a batch of them may take any time, so a device gets just one.
        n_alike = sum(other.cut.key == key for other in self._submitted.values())
        if n_alike >= n_devices and not self._backlog.is_timed(key, capacity):
            return False
        # Once every device has a batch, a few jobs can wait for more graphs to join them.
        only_full = self._graphs.is_preparing and self._n_submitted[resource] >= n_devices
        if (cut := self._backlog.cut(key, capacity, seconds, only_full=only_full)) is None:
            return False

        graph_sets = self._graphs.sets_of(cut.ranges)
        batch = Batch(
            cut.ranges,
            next(self._numbers),
            self._columns,
            # A call of many jobs that takes far longer than expected is split up, without waiting for the timeout.
            shared_timeout=min(key.timeout, 30 + 20 * cut.expected_seconds),
            hand_back_seconds=4 * seconds,
            detects_on_gpu=key.need != CORE,
            graph_sets=[held.version for held in graph_sets],
        )
        arguments = self._workers.run, pickle.dumps(batch, pickle.HIGHEST_PROTOCOL)
        graphs = [held.future for held in graph_sets]
        if self._scores_on_gpu and resource == CORE:
            found = self._workers.submit(key.method, detect_batch, *arguments, *graphs, resource=CORE)
            future = self._workers.submit("score", score_batch, *arguments, found, *graphs, resource=GPU, priority=1)
        else:
            future = self._workers.submit(key.method, run_batch, *arguments, *graphs, resource=resource)
        self._submitted[future] = _Submitted(cut, resource, graphs)
        self._n_submitted[resource] += 1
        self._workers.when_done(future, partial(self._receive, future))
        return True

    def _wait(self) -> None:
        """Sleep until something happens. If nothing can until a worker joins, say so, or give up."""
        workers = self._workers
        has_workers = workers.n_devices[GPU] if self._scores_on_gpu else workers.n_devices.total()
        if has_workers and (self._submitted or self._graphs.is_preparing):
            self._stalled_at = None
            workers.wait()
            return
        self._stalled_at = self._stalled_at or time.monotonic()
        if self._may_wait:
            patience = _PATIENT_SECONDS
        elif workers.last_problem:
            # The sweep's own cluster restarts a worker that has died, but not one that was turned down.
            patience = 0
        else:
            patience = _WORKER_RESTART_SECONDS
        if (seconds_left := self._stalled_at + patience - time.monotonic()) > 0:
            workers.wait(None if math.isinf(seconds_left) else seconds_left)
        elif self._may_wait:
            self._progress.note("No worker can run the remaining jobs. Waiting for one to join.")
            self._stalled_at = math.inf
        else:
            raise DeviceError(f"No worker can run the remaining jobs. {workers.last_problem or ''}".strip())

    def _receive(self, future: Any, report: BatchReport | None) -> None:
        """Take in a batch's report, or None if Dask gave the batch up, and queue what is left of it."""
        submitted = self._submitted.pop(future)
        cut = submitted.cut
        self._n_submitted[submitted.resource] -= 1
        if report is None:
            report = BatchReport(deaths=[(Death("lost", WORKER_LOST), list(cut.ranges))])
        self._take_report(report)
        self._progress.advance(report.counts)
        self._n_finished += report.counts.total()
        self._job_seconds += report.seconds
        self._backlog.learn(cut, report)

        for held, given in zip(self._graphs.sets_of(cut.ranges), submitted.graph_futures, strict=True):
            # Another batch may already have had the set replaced.
            if held.future is given and (report.lacks_graphs or given.status in ("error", "cancelled")):
                self._graphs.restore(held)
        returned = [jobs for death, suspects in report.deaths for jobs in after_death(death, suspects)]
        returned += report.unfinished
        self._backlog.put_back([jobs for jobs in returned if not must_run_alone(jobs)])
        self._lone_jobs += filter(must_run_alone, returned)
        self._graphs.settle(cut.ranges, returned)

    def _take_report(self, report: Report) -> None:
        write_files(report.files)
        if report.printed:
            append_output(self._store, self._workers.run, report.printed)
        self._workers.hear(report)

    def _start_over_if_stranded(self) -> None:
        """If the last worker of one kind has left and another kind can stand in, take every task back from Dask."""
        routes = {need: resource for need in (CORE, GPU) if (resource := self._workers.resource_for(need))}
        is_stranded = any(need in routes and not self._workers.n_devices[old] for need, old in self._routes.items())
        self._routes |= routes
        if is_stranded:
            for future, submitted in self._submitted.items():
                self._workers.cancel(future)
                self._backlog.put_back(submitted.cut.ranges)
            self._submitted.clear()
            self._n_submitted.clear()
            self._graphs.start_over()
