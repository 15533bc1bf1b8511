"""The loop that feeds lanes and turns their reports into rows."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from gpufair.core import DeviceError, InputError
from gpufair.store import FinishedJobs, Store, Writer, as_json, with_matching
from gpufair.store.graphs import attributes_digest
from gpufair.store.records import append_output
from gpufair.store.schema import CODE, own_label
from gpufair.store.upkeep import GRAPH_NAMES
from gpufair.sweep.planning.currency import ATTRIBUTES
from gpufair.sweep.planning.job_states import BORROWING, TO_RUN, JobStates
from gpufair.sweep.planning.own_part import OwnPart
from gpufair.sweep.scheduling.backlog import MOST_GRAPHS, Assignment, Backlog, Capacity, Piece, take_jobs
from gpufair.sweep.scheduling.borrowing import borrow_labels
from gpufair.sweep.scheduling.graph_cache import GraphCache
from gpufair.sweep.scheduling.progress import Progress
from gpufair.sweep.scheduling.worker_pool import Lane, WorkerPool
from gpufair.sweep.worker.messages import Batch, Died, Done, Ended, JobGroup, Printed

# How often a job may be the one running when its process dies. A death may be no fault of the job's: an earlier job
# may have spoilt the process, and kills and lost workers mostly come from outside.
_ATTEMPTS = {"timeout": 1, "crashed": 2, "killed": 3, "lost": 5}
_MOST_UNSCORED_LABELS = 2**27
# An estimate: a job has one block of a GPU, which takes as long over it as a core does over this many.
_CORE_JOBS_PER_LAUNCH = 4
_WORKER_RESTART_SECONDS = 120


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
        self._pool, self._progress, self._device = pool, progress, device
        self._graphs = GraphCache(store, self._plan)
        self._backlog = Backlog(states, self._graphs, score_on_gpu=device == "cuda")
        self._parts = parts
        self._attributes = cache(lambda graph: attributes_digest(self._graphs.get(graph).graph))
        self._deaths: Counter[tuple[int, int | None, int, str]] = Counter()

    def run(self, should_stop: Callable[[], bool], *, may_wait: bool) -> None:
        """Run until no job is left. With `may_wait`, jobs that no worker can take wait for one to join."""
        self._store_graphs()
        try:
            # Settings that differ only in their matching detect once: the second round scores the first one's labels.
            for is_first in (True, False):
                lent = borrow_labels(self._store, self._states)
                if is_first:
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
        busy_at, told = time.monotonic(), False
        while not should_stop():
            while self._backlog.n_unscored_labels < _MOST_UNSCORED_LABELS // 2 and (piece := next(lent, None)):
                self._backlog.put(piece)
            self._assign()
            is_running = any(lane.assignments for lane in self._pool.lanes)
            if not (is_running or self._backlog):
                return
            if is_running or any(lane.number is not None and not lane.ready for lane in self._pool.lanes):
                busy_at, told = time.monotonic(), False
            elif not may_wait and (self._pool.last_problem or time.monotonic() - busy_at > _WORKER_RESTART_SECONDS):
                raise DeviceError(f"No worker can run the remaining jobs. {self._pool.last_problem or ''}".strip())
            elif time.monotonic() - busy_at > 5 and not told:
                self._progress.note("No worker can run the remaining jobs. Waiting for one to join.")
                told = True
            for lane, report in self._pool.poll():
                match report:
                    case Done():
                        self._finish(lane, take_jobs(lane.assignments[0].pieces, report.n_jobs), report)
                    case Ended():
                        self._end(lane, report)
                    case Died():
                        self._requeue(lane, report)
                    case Printed():
                        append_output(self._store, self._writer.run, report.text)
            self._writer.flush_if_due()
            self._progress.refresh()

    def _store_graphs(self) -> None:
        for index, graph in enumerate(self._plan.graphs):
            if graph.data is not None and not self._graphs.is_stored(index):
                self._graphs.put(index, graph.data)

    def _queue_graphs(self, is_first: bool) -> None:
        to_run, finished = self._states.graphs_with(TO_RUN), self._states.graphs_with("ok")
        for index, graph in enumerate(self._plan.graphs):
            if (to_run[index] or (is_first and finished[index])) and not (graph.data or self._graphs.is_stored(index)):
                self._backlog.add_recipe(index)
            elif to_run[index]:
                self._add_graph(index)

    def _add_graph(self, index: int) -> None:
        graph = self._plan.graphs[index]
        # Whether a user's generator gives a truth is known only now.
        if graph.generator and own_label("generator", graph.generator.name) in self._parts:
            for number, setting in enumerate(self._plan.settings):
                try:
                    setting.parameters_on(self._graphs.facts(index).n_true_communities, graph.name)
                except InputError as error:
                    self._fail(index, number, str(error), {})
        self._backlog.add_graph(index)

    def _fail(self, graph: int, setting: int, reason: str, columns: dict[str, Any]) -> None:
        if len(seeds := self._states.seeds(graph, setting)):
            self._record(Piece(graph, setting, seeds), setting, Done(len(seeds), "failed", reason), columns, {})

    def _assign(self) -> None:
        """Give each idle lane a batch. Then give a second to those that will soon need it, so that none ever waits."""
        # Lanes whose process is running come first: a small sweep need not start them all.
        lanes = sorted(self._pool.lanes, key=lambda lane: lane.ready is None)
        has_gpu = any(lane.gpu for lane in lanes)
        for depth in (0, 1):
            for lane in lanes:
                if len(lane.assignments) == depth and all(queued.is_brief for queued in lane.assignments):
                    capacity = _capacity(lane)
                    for queue in self._queues_of(lane, lanes, has_gpu):
                        if assignment := self._backlog.take(queue, lane.held, capacity):
                            lane.assignments.append(assignment)
                            self._pool.send(lane, self._batch(lane, assignment, capacity))
                            break

    def _queues_of(self, lane: Lane, lanes: Sequence[Lane], has_gpu: bool) -> list[str]:
        if lane.gpu:
            n_cores = sum(not one.gpu and all(batch.queue == "any" for batch in one.assignments) for one in lanes)
            gains = self._backlog.n_waiting("any") > _CORE_JOBS_PER_LAUNCH * n_cores
            queues = ["score"] if self._device == "cuda" else []
            queues += ["rapids", "gpu"] if lane.ready and lane.ready.has_rapids else ["gpu"]
            return [*queues, *(["any"] if gains or not n_cores else [])] if lane.ready else []
        if self._device == "cuda":
            return ["generate"] if self._backlog.n_unscored_labels > _MOST_UNSCORED_LABELS else ["generate", "cpu"]
        # Graphs come first, so that no GPU waits for one behind a slow CPU method.
        return ["generate", "score", "cpu", "any"] if has_gpu else ["score", "any", "gpu", "cpu", "generate"]

    def _jobs(self, piece: Piece) -> JobGroup:
        graph = self._plan.graphs[piece.graph]
        if piece.setting is None:
            return JobGroup(graph.key, graph.parameters, piece.seeds)
        setting = self._plan.settings[piece.setting]
        parameters = setting.parameters_on(self._graphs.facts(piece.graph).n_true_communities, graph.name)
        return JobGroup(graph.key, parameters, piece.seeds, piece.labels, setting.matching)

    def _batch(self, lane: Lane, assignment: Assignment, capacity: Capacity) -> Batch:
        graphs, setting = self._plan.graphs, assignment.setting
        parts = list(map(self._jobs, assignment.pieces))
        if setting is None:
            generator = graphs[assignment.pieces[0].graph].generator
            assert generator
            return Batch("generate", generator.name, "", parts, math.inf, math.inf)
        needed = dict.fromkeys(piece.graph for piece in assignment.pieces)
        new = {graphs[graph].key: self._graphs.get(graph) for graph in needed if graph not in lane.held}
        for graph in needed:
            lane.held.pop(graph, None)
            lane.held[graph] = self._graphs.facts(graph).n_bytes
        forget, n_bytes = [], sum(lane.held.values())
        while len(lane.held) > len(needed) and (n_bytes > capacity.most_graph_bytes or len(lane.held) > MOST_GRAPHS):
            oldest = next(iter(lane.held))
            n_bytes -= lane.held.pop(oldest)
            forget.append(graphs[oldest].key)
        # Jobs that share a call and far overrun are split up long before one job's limit.
        patience = 30 + 20 * assignment.load * assignment.budget_seconds if assignment.is_measured else math.inf
        limits = setting.timeout, min(setting.timeout, patience)
        return Batch(assignment.action, setting.method.name, setting.engine_name, parts, *limits, new, forget)

    def _end(self, lane: Lane, ended: Ended) -> None:
        assignment = lane.assignments.popleft()
        share = 1 - sum(len(piece.seeds) for piece in assignment.pieces) / assignment.n_jobs
        self._backlog.pace.learn(assignment.sizes, share * assignment.load, ended.seconds, assignment.budget_seconds)
        if (
            ended.ran_out_of_memory
            and assignment.n_jobs > 1
            and assignment.setting
            and assignment.setting.engine.batched
        ):
            lane.most_labels = min(lane.most_labels, assignment.n_labels // 2)
        for piece in reversed(assignment.pieces):
            self._backlog.put(piece)

    def _requeue(self, lane: Lane, died: Died) -> None:
        """Fail the job that was running, if it is surely to blame, and queue the lane's other jobs again."""
        pieces = deque(piece for assignment in lane.assignments for piece in assignment.pieces)
        lane.assignments.clear()
        suspects: list[Piece] = []
        n_left = died.n_suspects if lane.ready else 0
        while n_left and pieces:
            suspects.append(take_jobs(pieces, n_left))
            n_left -= len(suspects[-1].seeds)
        if died.n_suspects > 1:
            suspects = [replace(piece, most_jobs=max(1, died.n_suspects // 8)) for piece in suspects]
        elif suspects:
            (piece,) = suspects
            self._deaths[job := (piece.graph, piece.setting, int(piece.seeds[0]), died.cause)] += 1
            if self._deaths[job] >= _ATTEMPTS[died.cause] or (died.cause == "crashed" and lane.is_fresh):
                status = "timeout" if died.cause == "timeout" else "failed"
                self._finish(lane, suspects.pop(), Done(1, status, died.reason))
        for piece in reversed([*suspects, *pieces]):
            self._backlog.put(piece)

    def _finish(self, lane: Lane, piece: Piece, done: Done) -> None:
        lane.is_fresh = False
        inputs = {own_label(*key): read for key, read in done.inputs.items()}
        if done.generated:
            self._graphs.put(piece.graph, done.generated, next(iter(inputs.values()), None))
            self._add_graph(piece.graph)
        elif piece.setting is None:
            for setting in range(len(self._plan.settings)):
                self._fail(
                    piece.graph, setting, f"Its graph could not be generated. {done.reason}", {"device": lane.device}
                )
        else:
            detection = {**(piece.detection or self._detection(lane, piece.setting, done))}
            detection["own_parts"] = {**detection.get("own_parts", {}), **inputs}
            if done.status == "ok" and done.scores is None:
                self._backlog.put(replace(piece, labels=done.labels, detection=detection, most_jobs=None))
                return
            facts, jobs = self._graphs.facts(piece.graph), self._jobs(piece)
            own_parts = self._own_parts(piece.graph, piece.setting, detection.pop("own_parts"))
            columns = {
                "parameters": as_json(with_matching(jobs.parameters, jobs.matching)),
                "device": lane.device,
                **detection,
                **{name: getattr(facts, name) for name in facts.__slots__},
            }
            self._record(piece, piece.setting, done, columns, own_parts)

    def _detection(self, lane: Lane, setting: int, done: Done) -> dict[str, Any]:
        return {
            "detect_seconds": done.detect_seconds,
            "detect_device": "cuda" if lane.gpu else "cpu",
            "libraries": self._plan.settings[setting].versions(self._pool.libraries),
        }

    def _own_parts(self, graph: int, setting: int, read: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, str]]:
        """Return what a row rests on beyond its key: files, node attributes, and the code of the user's scores."""
        planned, method = self._plan.graphs[graph], own_label("method", self._plan.settings[setting].method.name)
        parts = {}
        for label, part in self._parts.items():
            if label == method or part.role == "score":
                parts[label] = {**read.get(label, {}), **({CODE: part.revision} if part.role == "score" else {})}
                if planned.data and (digest := self._attributes(graph)):
                    parts[label][ATTRIBUTES + planned.key] = digest
            elif planned.generator and label == own_label("generator", planned.generator.name):
                parts[label] = dict(self._graphs.inputs(graph))
        return parts

    def _record(
        self, piece: Piece, setting_index: int, done: Done, columns: dict[str, Any], own_parts: Mapping[str, Any]
    ) -> None:
        graph, setting = self._plan.graphs[piece.graph], self._plan.settings[setting_index]
        shared = {
            **dict(zip(GRAPH_NAMES, graph.stored_names, strict=True)),
            "graph_key": graph.key,
            "graph_revision": graph.revision,
            "graph_parameters": graph.parameters_json,
            "graph_seed": graph.seed,
            "method": setting.method.name,
            "method_key": setting.key,
            "method_revision": setting.revision,
            "engine": setting.engine_name,
            "parameters": columns.get("parameters") or as_json(setting.shown_parameters),
            "given_true_k": setting.given_true_k,
            **setting.uses(columns.get("has_weights", False), columns.get("has_direction", False)),
            "status": done.status,
            "reason": done.reason,
            "score_seconds": done.score_seconds,
            "own_parts": as_json(own_parts) if own_parts else None,
            **columns,
        }
        labels = None if done.scores is None else done.labels if piece.labels is None else piece.labels
        self._writer.add(FinishedJobs(shared, piece.seeds, done.scores, labels))
        self._states.mark(piece.graph, setting_index, piece.seeds, done.status)
        self._progress.advance(len(piece.seeds), done.status)


def _capacity(lane: Lane) -> Capacity:
    """Bound a batch by the lane's memory. Engines bound their own workspace; this is for labels and graphs."""
    free_bytes = lane.ready.free_bytes if lane.ready else 2**32
    if lane.gpu:
        return Capacity(True, min(lane.most_labels, free_bytes // 64), min(2**30, free_bytes // 32))
    return Capacity(False, min(lane.most_labels, free_bytes // 256, 2**23), min(2**26, free_bytes // 64))
