"""The Dask tasks that run jobs. `run_batch` has a child detect and score them, and then writes their files.

Under the `cuda` device, a method that runs on a core is scored on a GPU. `detect_batch` and `score_batch` then divide
that work between two workers. A batch comes pickled, which keeps Dask from searching it for futures.
"""

import pickle
from collections import deque
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

from distributed import get_worker, secede

from gpufair.store.adding import job_files, try_to_write
from gpufair.store.folder import new_part_name
from gpufair.sweep.worker.batches import Batch, BatchReport, Death, Done, JobRange, take_jobs
from gpufair.sweep.worker.graph_tasks import GraphSet
from gpufair.sweep.worker.messages import RunBatch
from gpufair.sweep.worker.rows import rows_of
from gpufair.sweep.worker.session import Session, find_session

# Jobs that are over, with how they went.
Finished = list[tuple[JobRange, Done]]


def run_batch(run: str, pickled: bytes, *graph_sets: GraphSet) -> BatchReport:
    task = _Task(run, pickled, graph_sets, BatchReport())
    task.store(task.compute(task.batch.ranges))
    return task.finish()


def detect_batch(run: str, pickled: bytes, *graph_sets: GraphSet) -> tuple[Finished, BatchReport]:
    task = _Task(run, pickled, graph_sets, BatchReport())
    detected = task.compute(task.batch.ranges, scores=False)
    return detected, task.finish()


def score_batch(run: str, pickled: bytes, first: tuple[Finished, BatchReport], *graph_sets: GraphSet) -> BatchReport:
    detected, report = first
    task = _Task(run, pickled, graph_sets, deepcopy(report))
    task.store(task.compute([replace(jobs, found=done) for jobs, done in detected]))
    return task.finish()


class _Task:
    """A batch on this worker, with its graphs and what the driver is to be told of it."""

    def __init__(self, run: str, pickled: bytes, graph_sets: Sequence[GraphSet], report: BatchReport) -> None:
        self.batch: Batch = pickle.loads(pickled)
        self._report = report
        self._session = find_session(run, get_worker())
        self._graphs = {
            index: graph
            for graph_set, version in zip(graph_sets, self.batch.graph_sets, strict=True)
            if graph_set.report.version == version
            for index, graph in graph_set.graphs.items()
        }

    def compute(self, ranges: Sequence[JobRange], *, scores: bool = True) -> Finished:
        """Return the jobs that are over, and put the others in the report."""
        finished: Finished = []
        waiting: deque[JobRange] = deque()
        for jobs in ranges:
            if self._session is None or jobs.graph not in self._graphs:
                self._report.unfinished += _without_labels([jobs])
                self._report.lacks_graphs |= jobs.graph not in self._graphs
            elif jobs.found and jobs.found.status != "ok":
                finished.append((jobs, jobs.found))
            elif failure := jobs.failure or self._graphs[jobs.graph].failure:
                finished.append((jobs, Done(len(jobs), failure.status, failure.reason)))
            else:
                waiting.append(jobs)
        if self._session and waiting:
            finished += self._run_in_child(self._session, waiting, scores)
        self._report.unfinished += _without_labels(waiting)
        return finished

    def store(self, finished: Finished) -> None:
        """Write the jobs' files or, if this worker cannot, put them in the report."""
        if self._session is None or self._session.is_closed:
            self._report.unfinished += _without_labels([jobs for jobs, _ in finished])
            return
        # The device is free, so the worker may start its next task while this one writes.
        secede()  # type: ignore[no-untyped-call]
        facts = self._session.facts
        part = new_part_name(facts.run, self.batch.number)
        rows = [row for jobs, done in finished for row in rows_of(jobs, done, self._graphs[jobs.graph], facts, part)]
        files = job_files(facts.store, part, rows, self.batch.columns)
        if not try_to_write(files, facts.store.drafts(facts.run)):
            self._report.files = files
        for jobs, done in finished:
            self._report.counts[done.status] += len(jobs) * len(jobs.detection.method_keys)

    def finish(self) -> BatchReport:
        if self._session:
            self._session.complete(self._report)
        return self._report

    def _run_in_child(self, session: Session, waiting: deque[JobRange], scores: bool) -> Finished:
        """Take from `waiting` the jobs that the child finishes, and those that are running if it dies."""
        is_detecting = waiting[0].found is None
        returns_labels = is_detecting and (session.facts.keeps_all or not scores)
        with session.child() as child:
            if child is None:
                return []
            needed = {jobs.graph for jobs in waiting}
            new_graphs = {index: self._graphs[index].content for index in needed - child.graphs}
            child.graphs = needed
            order = RunBatch(replace(self.batch, ranges=list(waiting)), new_graphs, scores, returns_labels)
            outcomes, end = child.run(order)

        finished = [(jobs, _with_found(done, jobs)) for done in outcomes for jobs in take_jobs(waiting, done.n_jobs)]
        if isinstance(end, Death):
            self._report.deaths.append((end, _without_labels(take_jobs(waiting, end.n_suspects))))
        elif is_detecting:
            self._report.n_run = sum(done.n_jobs for done in outcomes)
            self._report.seconds = end.seconds
            self._report.ran_out_of_memory = end.ran_out_of_memory
        return finished


def _with_found(scored: Done, jobs: JobRange) -> Done:
    """Add to the outcome of scoring what an earlier task said of the detection."""
    if (found := jobs.found) is None:
        return scored
    return replace(
        scored,
        labels=found.labels if scored.status == "ok" else None,
        columns={**found.columns, **scored.columns},
        files_read={**found.files_read, **scored.files_read},
    )


def _without_labels(ranges: Sequence[JobRange]) -> list[JobRange]:
    """Return jobs as they go back to the driver, which never handles labels."""
    return [replace(jobs, found=None) for jobs in ranges]
