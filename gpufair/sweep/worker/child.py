"""The program of a child process: it opens a device, and then generates, detects and scores until it is killed."""

import ctypes
import faulthandler
import math
import os
import pickle
import re
import signal
import socket
import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from gpufair.backend import Device, KernelDevice, get_device, to_host
from gpufair.core import MAX_COUNT, Dataset, GpufairError, Graph, LabelBatch, MissingLibraryError, NotApplicableError
from gpufair.core.errors import describe_error
from gpufair.generators import GENERATORS
from gpufair.methods import METHODS, Method, Request, Setting, resolve
from gpufair.methods.running import run_method
from gpufair.metrics import SCORES, Scorer
from gpufair.sweep.planning.own_part import LoadedPart, OwnPart
from gpufair.sweep.worker.batches import (
    Batch,
    Death,
    Detection,
    Done,
    FilesRead,
    JobRange,
    Recipe,
    ScoreTables,
    take_jobs,
)
from gpufair.sweep.worker.messages import Began, Ended, Ready, RunBatch, as_array, receive, send

# Imports, compiling and moving a graph to the device are not held to a job's own time limit, but to this.
_SET_UP_SECONDS = 900
# A quick built-in method runs seeds for this long before it reports, because a report can cost more than a seed.
# A user's method may be quick for one seed and not the next, so it always runs one at a time.
_CALL_SECONDS = 0.03
_PR_SET_PDEATHSIG = 1
_CUDA_ERROR = re.compile(r"cudaError|CUDA_ERROR|CUDA error")


def main() -> None:
    descriptor, parent = map(int, sys.argv[1:3])
    _die_with(parent)
    faulthandler.enable()
    connection = socket.socket(fileno=descriptor)
    connection.set_inheritable(False)
    with suppress(EOFError, ConnectionError):
        start = receive(connection)
        try:
            device = get_device(start.device)
        except GpufairError as error:
            send(connection, Death("no device", str(error)))
            return
        width = device.blocks_for_jobs(MAX_COUNT, MAX_COUNT) if isinstance(device, KernelDevice) and start.gpu else 1
        send(connection, Ready(device.has_rapids, device.free_bytes(), width, device.describe()))
        runner = Runner(device, start.own_parts, partial(send, connection))
        while True:
            order = receive(connection)
            send(connection, runner.run(order) if isinstance(order, RunBatch) else runner.generate(order))


def _die_with(parent: int) -> None:
    """Have Linux kill this process when its parent dies, even in native code, and first when memory runs out."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
    if os.getppid() != parent:
        sys.exit()


class Clock:
    """Tells the task which jobs are running and what their time limit is. Its time stands still during set-up."""

    def __init__(self, tell: Callable[[object], None]) -> None:
        self.set_up_limit: float = _SET_UP_SECONDS
        self._tell = tell
        self._running = Began(0, math.inf)
        self._set_up_seconds = 0.0

    def now(self) -> float:
        return time.perf_counter() - self._set_up_seconds

    def begin(self, n_jobs: int, limit_seconds: float) -> None:
        self._running = Began(n_jobs, limit_seconds)
        self._tell(self._running)

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        """Apply the time limit for set-up inside this block, and afterwards restart the jobs' own limit."""
        earlier = self._running
        stopped_at = self.now()
        self.begin(earlier.n_jobs, self.set_up_limit)
        try:
            yield
        finally:
            self._set_up_seconds += self.now() - stopped_at
            self.begin(earlier.n_jobs, earlier.limit_seconds)


class Runner:
    """Carries out orders on a device, and tells the task of each job as soon as it is over."""

    def __init__(self, device: Device, own_parts: Sequence[OwnPart], tell: Callable[[object], None]) -> None:
        self._device = device
        self._tell = tell
        self._clock = Clock(tell)
        self._own = {(part.role, part.name): LoadedPart(part) for part in own_parts}
        self._own_scores = [key for key in self._own if key[0] == "score"]
        self._graphs: dict[int, Dataset] = {}
        self._scorers: dict[int, dict[str | None, Scorer]] = {}
        self._warm: set[tuple[str, str, bool, str]] = set()
        self._ran_out_of_memory = False
        if isinstance(device, KernelDevice):
            device.compiling = self._clock.setting_up

    def generate(self, recipes: Sequence[Recipe]) -> Ended:
        started = self._clock.now()
        for recipe in recipes:
            self._clock.begin(1, math.inf)
            try:
                generator = self._record("generator", recipe.generator)
                with self._watching("generator", recipe.generator, recipe.parameters):
                    done = Done(1, graph=as_array(generator.generate(recipe.parameters, seed=recipe.seed)))
            except BaseException as error:
                done = Done(1, "failed", describe_error(error))
            self._tell(replace(done, files_read=self._files_read([("generator", recipe.generator)])))
        return Ended(self._clock.now() - started)

    def run(self, order: RunBatch) -> Ended:
        batch = order.batch
        for graph in self._graphs.keys() - {jobs.graph for jobs in batch.ranges}:
            del self._graphs[graph]
            self._scorers.pop(graph, None)
        self._graphs |= {graph: pickle.loads(content.data) for graph, content in order.new_graphs.items()}
        self._ran_out_of_memory = False
        self._clock.set_up_limit = max(batch.ranges[0].detection.timeout, _SET_UP_SECONDS)
        started = self._clock.now()
        for ranges in self._calls(batch):
            self._attempt(order, ranges)
            if self._clock.now() - started > batch.hand_back_seconds:
                break
        return Ended(self._clock.now() - started, self._ran_out_of_memory)

    def _calls(self, batch: Batch) -> Iterator[Sequence[JobRange]]:
        """Yield the jobs of each call in turn. What a call finds is reported before the next one starts."""
        first = batch.ranges[0]
        is_built_in = ("method", first.detection.method) not in self._own
        if first.found or (is_built_in and first.detection.is_batched):
            yield batch.ranges
            return
        for jobs in batch.ranges:
            start = 0
            n_jobs = 1
            while start < len(jobs):
                began = time.perf_counter()
                yield [jobs.cut(start, start + n_jobs)]
                start += n_jobs
                if is_built_in:
                    n_jobs = max(1, int(n_jobs * _CALL_SECONDS / (time.perf_counter() - began)))

    def _attempt(self, order: RunBatch, ranges: Sequence[JobRange]) -> None:
        """Run jobs in one call. If it raises, run each half, until the fault is pinned on single jobs."""
        n_jobs = sum(map(len, ranges))
        detection = ranges[0].detection
        self._clock.begin(n_jobs, detection.timeout if n_jobs == 1 else order.batch.shared_timeout)
        try:
            outcomes = self._call(order, ranges)
        except BaseException as error:
            is_skipped = isinstance(error, MissingLibraryError | NotApplicableError)
            reason = describe_error(error)
            is_out_of_memory = self._device.is_out_of_memory(error)
        else:
            for done in outcomes:
                self._tell(done)
            return

        # This must come after the `except` block, whose traceback keeps the failed call's arrays in memory.
        self._ran_out_of_memory |= is_out_of_memory
        try:
            self._device.synchronise()
        except Exception:
            self._give_up(reason, n_jobs)
        if is_skipped and len(ranges) > 1:
            # Whether a method applies depends on the graph and the parameters, but not on the seed.
            for jobs in ranges:
                self._attempt(order, [jobs])
        elif not is_skipped and n_jobs > 1:
            second_half = deque(ranges)
            self._attempt(order, take_jobs(second_half, n_jobs // 2))
            self._attempt(order, list(second_half))
        elif (is_out_of_memory and self._device.name == "cuda") or _CUDA_ERROR.search(reason):
            # Try again in a new process: the method may have broken its own CUDA context, or memory may be held here.
            self._give_up(reason, n_jobs)
        else:
            files_read = self._files_read([("method", detection.method), *self._own_scores])
            status = "skipped" if is_skipped else "failed"
            self._tell(Done(n_jobs, status, reason, columns={"device": self._device.name}, files_read=files_read))

    def _give_up(self, reason: str, n_suspects: int) -> NoReturn:
        self._tell(Death("crashed", reason, n_suspects))
        os._exit(1)

    def _call(self, order: RunBatch, ranges: Sequence[JobRange]) -> list[Done]:
        """Detect once, unless the jobs come with their labels, and score in every way that is asked for."""
        if order.scores:
            self._prepare_to_score(ranges)
        columns: list[dict[str, Any]] = [{} for _ in ranges]
        own_parts = list(self._own_scores) if order.scores else []

        found = [jobs.found.labels for jobs in ranges if jobs.found and jobs.found.labels is not None]
        if not found:
            spares_gpu = self._device.name == "cuda" and not order.batch.detects_on_gpu
            device = get_device("cpu") if spares_gpu else self._device
            started = self._clock.now()
            found = self._detect(ranges, device)
            for own, seconds in zip(columns, self._shares(ranges, started), strict=True):
                own.update(detect_device="cuda" if device.name == "cuda" else "cpu", detect_seconds=seconds)
            own_parts.append(("method", ranges[0].detection.method))

        scores: Sequence[ScoreTables] = [{}] * len(ranges)
        if order.scores:
            started = self._clock.now()
            scores = self._score(ranges, found)
            for own, seconds in zip(columns, self._shares(ranges, started), strict=True):
                own.update(device=self._device.name, score_seconds=seconds)

        labels = _fetch(found, self._device) if order.returns_labels else [None] * len(ranges)
        files_read = self._files_read(own_parts)
        return [
            Done(len(jobs), labels=labels[index], scores=scores[index], columns=columns[index], files_read=files_read)
            for index, jobs in enumerate(ranges)
        ]

    def _detect(self, ranges: Sequence[JobRange], device: Device) -> list[LabelBatch]:
        detection = ranges[0].detection
        method = self._record("method", detection.method)
        self._warm_up(method, detection, any(jobs.detection.repair is not None for jobs in ranges), device)
        requests = []
        for jobs in ranges:
            data = self._graphs[jobs.graph]
            setting = Setting(method, detection.engine, jobs.detection.parameters, jobs.detection.true_k_parameter)
            parameters = setting.parameters_on(data.n_true_communities, data.name)
            requests.append(Request(data.graph, jobs.seeds.tolist(), parameters))
        with self._watching("method", detection.method, detection.parameters):
            found = run_method(method, detection.engine, requests, device)
        device.synchronise()
        return found

    def _prepare_to_score(self, ranges: Sequence[JobRange]) -> None:
        for role, name in self._own_scores:
            self._record(role, name)
        if new := {jobs.graph for jobs in ranges} - self._scorers.keys():
            truths = [(graph, level, data) for graph in new for level, data in self._graphs[graph].by_level.items()]
            with self._clock.setting_up():
                scorers = Scorer.for_each([data for _, _, data in truths], self._device)
            for (graph, level, _), scorer in zip(truths, scorers, strict=True):
                self._scorers.setdefault(graph, {})[level] = scorer

    def _score(self, ranges: Sequence[JobRange], labels: Sequence[LabelBatch]) -> Sequence[ScoreTables]:
        """Score each range by each matching and truth. Ranges on one graph are stacked, and graphs share a launch."""
        members = defaultdict(list)
        for index, jobs in enumerate(ranges):
            for matching in jobs.detection.method_keys:
                members[jobs.graph, matching].append(index)
        batches = []
        owners = []
        for (graph, matching), indices in members.items():
            stacked = LabelBatch.join([labels[index] for index in indices], self._device.arrays)
            seeds = np.concatenate([ranges[index].seeds for index in indices])
            for level, scorer in self._scorers[graph].items():
                batches.append((scorer, stacked, seeds, matching))
                owners.append((indices, (matching, level)))

        summaries = Scorer.summaries(batches, SCORES.built_in.values())
        for own in map(self._own.__getitem__, self._own_scores):
            with own.running():
                for summary, (scorer, stacked, seeds, matching) in zip(summaries, batches, strict=True):
                    summary.update(scorer.summary(stacked, seeds, matching, [own.record]))

        scores: list[dict[Any, Any]] = [{} for _ in ranges]
        for (indices, way), summary in zip(owners, summaries, strict=True):
            start = 0
            for index in indices:
                stop = start + len(ranges[index])
                scores[index][way] = {name: values[start:stop] for name, values in summary.items()}
                start = stop
        return scores

    def _shares(self, ranges: Sequence[JobRange], started: float) -> list[float]:
        """Return the time of one job of each range. Jobs that share a call share its time by their graphs' sizes."""
        graphs = (self._graphs[jobs.graph].graph for jobs in ranges)
        sizes = np.array([graph.n_nodes + graph.n_edges for graph in graphs])
        return list(map(float, (self._clock.now() - started) * sizes / (sizes @ list(map(len, ranges)))))

    def _record(self, role: str, name: str) -> Any:
        if (own := self._own.get((role, name))) is None:
            return (METHODS if role == "method" else GENERATORS).built_in[name]
        with nullcontext() if own.is_loaded else self._clock.setting_up():
            return own.record

    def _watching(self, role: str, name: str, parameters: Mapping[str, Any]) -> AbstractContextManager[None]:
        """Note the files that a user's part reads while this lasts."""
        own = self._own.get((role, name))
        return own.running(parameters) if own else nullcontext()

    def _files_read(self, keys: Sequence[tuple[str, str]]) -> FilesRead:
        return {key: self._own[key].inputs.found for key in keys if key in self._own}

    def _warm_up(self, method: Method, detection: Detection, repairs: bool, device: Device) -> None:
        """Load a built-in method's libraries and compile its kernels on two joined cliques, outside any job's time."""
        key = method.name, detection.engine, repairs, device.name
        if key in self._warm or ("method", method.name) in self._own:
            return
        self._warm.add(key)
        pairs = np.column_stack(np.triu_indices(8, 1))
        graph = Graph.from_edges(np.vstack([pairs, pairs + 8, [[7, 8]]]))
        # A real fault shows again in the job itself, which records it.
        with self._clock.setting_up(), suppress(Exception):
            parameters = resolve(method, {"repair": repairs}).parameters_on(2)
            run_method(method, detection.engine, [Request(graph, [0], parameters)], device)


def _fetch(batches: Sequence[LabelBatch], device: Device) -> Sequence[LabelBatch]:
    """Bring labels to the host in one copy, and in the fewest bytes: they are most of what leaves the device."""
    flat = [device.to_device(batch.labels).reshape(-1) for batch in batches]
    labels = device.arrays.concatenate(flat) if flat[1:] else flat[0]
    narrow = to_host(labels.astype(np.min_scalar_type(min(int(labels.min()), -1 - int(labels.max()), -1))))
    pieces = np.split(narrow, np.cumsum([len(one) for one in flat])[:-1])
    return [replace(one, labels=piece.reshape(one.labels.shape)) for piece, one in zip(pieces, batches, strict=True)]
