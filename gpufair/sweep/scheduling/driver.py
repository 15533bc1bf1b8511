"""The loop that keeps every lane supplied with batches, and stores what comes back."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from gpufair.core import DeviceError, InputError
from gpufair.store import FinishedJobs, Store, Writer, write_graph
from gpufair.store.schema import own_label
from gpufair.sweep.planning.job_states import BORROWING, TO_RUN, JobStates
from gpufair.sweep.planning.own_part import OwnPart
from gpufair.sweep.scheduling.backlog import Assignment, Backlog, Piece
from gpufair.sweep.scheduling.borrowing import borrow_labels
from gpufair.sweep.scheduling.graph_supply import GraphSupply
from gpufair.sweep.scheduling.pace import target_seconds
from gpufair.sweep.scheduling.placement import MOST_UNSCORED_LABELS, Sent, place
from gpufair.sweep.scheduling.progress import Progress
from gpufair.sweep.scheduling.rows import Rows
from gpufair.sweep.scheduling.worker_pool import WorkerPool
from gpufair.sweep.worker.messages import Batch, Died, Done, Ended, JobGroup
from gpufair.sweep.worker.tasks import Delivery, Generated, Order, row_columns

# How often a job may be the one running when its process dies. A death may be no fault of the job's: an earlier job
# may have spoilt the process, and kills and lost workers mostly come from outside.
_ATTEMPTS = {"timeout": 1, "crashed": 2, "killed": 3, "lost": 5}
_WORKER_RESTART_SECONDS = 120
_LAST_FETCH_SECONDS = 2


class Driver:
    def __init__(
        self,
        states: JobStates,
        store: Store,
        writer: Writer,
        pool: WorkerPool,
        progress: Progress,
        parts: Mapping[str, OwnPart],
        *,
        device: str,
    ) -> None:
        self._states, self._plan, self._store, self._writer = states, states.plan, store, writer
        self._pool, self._progress, self._device, self._parts = pool, progress, device, parts
        self._graphs = GraphSupply(store, writer, self._plan, pool)
        self._rows = Rows(self._plan, self._graphs, parts, pool.libraries)
        self._backlog = Backlog(states, self._graphs.facts, score_on_gpu=device == "cuda")
        self._numbers, self._started_at = count(), time.monotonic()
        self._n_finished, self._n_to_run = 0, max(states.counts()[TO_RUN], 1)
        self._sent: dict[int, Sent] = {}
        # Jobs whose graph is being generated again, because it was neither stored nor still on the cluster.
        self._parked: dict[int, list[Piece]] = {}
        # Every job on a lost worker is a suspect. So its last attempt waits until it has the cluster to itself.
        self._last_chances: list[Piece] = []
        self._deaths: Counter[tuple[int, int | None, int, str]] = Counter()

    def run(self, should_stop: Callable[[], bool], *, may_wait: bool) -> None:
        """Run until no job is left. With `may_wait`, jobs that no worker can take wait for one to join."""
        for graph in self._plan.graphs if self._plan.keeps_all else ():
            if graph.data is not None and not graph.is_in(self._store):
                write_graph(self._store, graph.key, graph.data)
        try:
            # Settings that differ only in their matching detect once: the second round scores the first one's labels.
            for is_first in (True, False):
                lent = borrow_labels(self._store, self._states)
                if is_first and self._plan.keeps_all:
                    self._states.defer_twins()
                self._queue_graphs(is_first)
                self._work(lent, should_stop, may_wait)
                self._writer.drain()
                if should_stop() or not self._states.counts()[BORROWING]:
                    return
                self._states.stop_borrowing()
        finally:
            self._states.stop_borrowing()

    def _work(self, lent: Iterator[Piece], should_stop: Callable[[], bool], may_wait: bool) -> None:
        busy_at, checked_at, told = time.monotonic(), 0.0, False
        while not should_stop():
            while self._backlog.n_unscored_labels < MOST_UNSCORED_LABELS // 2 and (piece := next(lent, None)):
                self._backlog.put(piece)
            if self._last_chances and not (self._sent or self._backlog):
                self._backlog.put(self._last_chances.pop())
            seconds_so_far, has_room = time.monotonic() - self._started_at, self._graphs.has_room
            seconds = target_seconds(self._pool.n_lanes, seconds_so_far, self._n_finished / self._n_to_run)
            for sent in place(self._backlog, self._pool.lanes, seconds, device=self._device, may_generate=has_room):
                self._send(sent)
            if not (self._sent or self._backlog):
                return
            if self._pool.is_growing or (self._sent and self._pool.lanes):
                busy_at, told = time.monotonic(), False
            elif not may_wait and (self._pool.last_problem or time.monotonic() - busy_at > _WORKER_RESTART_SECONDS):
                raise DeviceError(f"No worker can run the remaining jobs. {self._pool.last_problem or ''}".strip())
            elif time.monotonic() - busy_at > 5 and not told:
                self._progress.note("No worker can run the remaining jobs. Waiting for one to join.")
                told = True
            if time.monotonic() - checked_at > seconds:
                checked_at = time.monotonic()
                self._collect(checked_at)
                if may_wait:
                    self._pool.ask_for_workers(bool(self._backlog))
            self._pool.poll()
            self._writer.flush_if_due()
            self._progress.refresh()
        # It was told to stop. What has finished is fetched, unless the cluster is too slow to answer.
        self._collect(math.inf)
        deadline = time.monotonic() + _LAST_FETCH_SECONDS
        while self._pool.collecting and time.monotonic() < deadline:
            self._pool.poll()

    def _collect(self, now: float) -> None:
        overdue = defaultdict(list)
        for number, sent in self._sent.items():
            if now > sent.overdue_at:
                overdue[sent.lanes.address].append(number)
        self._pool.collect(overdue, lambda number, early: number in self._sent and self._receive(number, early, None))

    def _queue_graphs(self, is_first: bool) -> None:
        to_run, finished = self._states.graphs_with(TO_RUN), self._states.graphs_with("ok")
        for index in range(len(self._plan.graphs)):
            is_wanted = to_run[index] or (is_first and finished[index] and self._plan.keeps_all)
            if is_wanted and not self._graphs.is_known(index):
                self._backlog.add_recipe(index)
            elif to_run[index]:
                self._add_graph(index)

    def _add_graph(self, index: int) -> bool:
        """Queue a graph's jobs, and tell whether it has any."""
        graph = self._plan.graphs[index]
        # Whether a user's generator gives a truth is known only now.
        if graph.generator and own_label("generator", graph.generator.name) in self._parts:
            for number, setting in enumerate(self._plan.settings):
                try:
                    setting.parameters_on(self._graphs.facts(index).n_true_communities, graph.name)
                except InputError as error:
                    self._fail([Piece(index, number, self._states.seeds(index, number))], str(error))
        return self._backlog.add_graph(index)

    def _send(self, sent: Sent) -> None:
        lanes, assignment, graphs = sent.lanes, sent.assignment, self._plan.graphs
        pieces, setting, bundles, columns = assignment.pieces, assignment.setting, list[Any](), []
        if setting is None:
            generator = graphs[pieces[0].graph].generator
            assert generator
            parts = [JobGroup(graphs[one.graph].key, graphs[one.graph].parameters, one.seeds) for one in pieces]
            batch = Batch("generate", generator.name, "", parts, math.inf, math.inf, 4 * sent.batch_seconds)
        else:
            needed = dict.fromkeys(piece.graph for piece in pieces)
            names, bundles = self._graphs.locate(needed, lanes.address)
            if len(names) < len(needed):
                self._park(assignment, needed.keys() - names.keys())
                return
            parts = [self._jobs(piece, names[piece.graph]) for piece in pieces]
            columns = [
                self._rows.running(piece, part.parameters, lanes.is_gpu)
                for piece, part in zip(pieces, parts, strict=True)
            ]
            # Jobs that share a call and far overrun are split up long before one job's limit.
            limits = setting.timeout, min(setting.timeout, 30 + 20 * assignment.seconds), 4 * sent.batch_seconds
            returns_labels = self._plan.keeps_all or assignment.action == "detect"
            batch = Batch(assignment.action, setting.method.name, setting.engine_name, parts, *limits, returns_labels)
        number, writer = next(self._numbers), self._writer
        self._sent[number] = lanes.running[number] = sent
        where = self._pool.token, number, lanes.address, lanes.is_gpu
        order = Order(*where, batch, columns, writer.packer, writer.new_name(), self._plan.keeps_all)
        self._pool.send(order, bundles, partial(self._end, number))

    def _jobs(self, piece: Piece, graph_name: str) -> JobGroup:
        assert piece.setting is not None
        setting, facts = self._plan.settings[piece.setting], self._graphs.facts(piece.graph)
        parameters = setting.parameters_on(facts.n_true_communities, self._plan.graphs[piece.graph].name)
        return JobGroup(graph_name, parameters, piece.seeds, piece.labels, setting.matching)

    def _park(self, assignment: Assignment, missing: set[int]) -> None:
        for graph in sorted(missing - self._parked.keys()):
            self._parked[graph] = []
            self._backlog.add_recipe(graph)
        for piece in reversed(assignment.pieces):
            (self._parked[piece.graph].append if piece.graph in missing else self._backlog.put)(piece)

    def _end(self, number: int, future: Any, answer: Delivery | Exception) -> None:
        """Take in how a batch ended, and queue its unfinished jobs again."""
        from distributed import KilledWorker

        sent, n_deaths = self._sent[number], 1
        assignment = sent.assignment
        if isinstance(answer, Exception):
            if isinstance(answer, KilledWorker) and answer.task == future.key:
                n_deaths = answer.allowed_failures + 1
            cause = "" if isinstance(answer, KilledWorker | CancelledError) else f": {type(answer).__name__}: {answer}"
            died = Died("lost", f"Its worker was lost{cause}.", assignment.n_jobs - assignment.n_reported)
            answer = Delivery(assignment.n_reported, end=died, lacks_graph=True)
        if self._receive(number, answer, future):
            if isinstance(answer.end, Ended) and assignment.n_reported:
                self._learn(sent, answer.end)
            elif isinstance(answer.end, Died):
                self._blame(sent, answer.end, n_deaths)
        for piece in reversed(assignment.pieces):
            self._backlog.put(piece)
            if answer.lacks_graph:
                self._graphs.forget(piece.graph)
        del self._sent[number], sent.lanes.running[number]

    def _receive(self, number: int, delivery: Delivery, bundle: Any) -> bool:
        """Store a delivery, unless Dask ran the batch twice and some of these jobs have come before."""
        assignment = self._sent[number].assignment
        if delivery.first < assignment.n_reported:
            return False
        # An earlier delivery was lost, or is late.
        for piece in assignment.take(delivery.first - assignment.n_reported):
            self._backlog.put(piece)
        if delivery.parcel:
            self._writer.add(delivery.parcel)
        for outcome in delivery.outcomes:
            if isinstance(outcome, Generated):
                self._take_graph(assignment.take(1)[0].graph, outcome, bundle)
            elif isinstance(outcome, Done):
                self._take_report(assignment.take(outcome.n_jobs)[0], outcome)
            else:
                self._mark(assignment.take(outcome[0])[0], outcome[1])
        return True

    def _take_graph(self, graph: int, generated: Generated, bundle: Any) -> None:
        self._graphs.receive(graph, generated, bundle)
        for piece in (parked := self._parked.pop(graph, [])):
            self._backlog.put(piece)
        if not (parked or self._add_graph(graph)):
            self._graphs.forget(graph)

    def _take_report(self, piece: Piece, done: Done) -> None:
        """Take in that a graph could not be generated, or that labels were found and are yet to be scored."""
        if piece.setting is None:
            graph, settings = piece.graph, range(len(self._plan.settings))
            pieces = self._parked.pop(graph, []) or [
                Piece(graph, one, self._states.seeds(graph, one)) for one in settings
            ]
            self._fail(pieces, f"Its graph could not be generated. {done.reason}")
        else:
            read = {own_label(*key): inputs for key, inputs in done.inputs.items()}
            detection = {"detect_seconds": done.detect_seconds, "detect_device": "cpu", "own_parts": read}
            self._backlog.put(replace(piece, labels=done.labels, detection=detection, most_jobs=None))

    def _learn(self, sent: Sent, ended: Ended) -> None:
        batch = sent.assignment
        load = batch.launch_load * batch.n_reported / batch.n_jobs
        self._backlog.pace.learn(batch.sizes, load, ended.seconds, batch.budget_seconds)
        if ended.ran_out_of_memory and batch.n_jobs > 1 and batch.setting and batch.setting.engine.batched:
            sent.lanes.most_labels = min(sent.lanes.most_labels, batch.n_labels // 2)

    def _blame(self, sent: Sent, died: Died, n_deaths: int) -> None:
        """Fail the job that was running if it is surely to blame. Several suspects run again in smaller batches."""
        batch, n_apart = sent.assignment, max(1, died.n_suspects // 8)
        suspects = [replace(piece, most_jobs=n_apart) for piece in batch.take(died.n_suspects)]
        if died.n_suspects == 1:
            (piece,) = suspects
            job = piece.graph, piece.setting, int(piece.seeds[0]), died.cause
            n_left = _ATTEMPTS[died.cause] - self._deaths[job]
            self._deaths[job] += min(n_deaths, n_left - 1)
            if died.cause == "lost" and 1 < n_left <= n_deaths + 1:
                self._last_chances.append(piece)
                return
            if n_left == 1 or (died.cause == "crashed" and died.was_new):
                done = Done(1, "timeout" if died.cause == "timeout" else "failed", died.reason)
                if piece.setting is None:
                    self._take_report(piece, done)
                else:
                    known = self._rows.running(piece, self._jobs(piece, "").parameters, sent.lanes.is_gpu)
                    self._store_failures([piece], [row_columns(known, done, sent.lanes.device)])
                return
        for sort in batch.sizes if died.cause == "timeout" else ():
            self._backlog.pace.narrow(sort, n_apart)
        batch.pieces.extendleft(reversed(suspects))

    def _fail(self, pieces: Sequence[Piece], reason: str) -> None:
        if pieces := [piece for piece in pieces if len(piece.seeds)]:
            done = Done(0, "failed", reason)
            self._store_failures(pieces, [row_columns(self._rows.planned(piece), done, None) for piece in pieces])

    def _store_failures(self, pieces: Sequence[Piece], columns: Sequence[Mapping[str, Any]]) -> None:
        rows = [FinishedJobs(shared, piece.seeds) for piece, shared in zip(pieces, columns, strict=True)]
        self._writer.add(self._writer.packer.pack(rows))
        for piece, shared in zip(pieces, columns, strict=True):
            self._mark(piece, shared["status"])

    def _mark(self, piece: Piece, status: str) -> None:
        assert piece.setting is not None
        self._states.mark(piece.graph, piece.setting, piece.seeds, status)
        self._n_finished += len(piece.seeds)
        self._progress.advance(len(piece.seeds), status)
