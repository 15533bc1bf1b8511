"""The process of a lane: it opens a device, then runs batches until it is killed."""

import ctypes
import faulthandler
import math
import os
import pickle
import re
import signal
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import accumulate, groupby, pairwise
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from gpufair.backend import Device, KernelDevice, get_device, to_host
from gpufair.core import MAX_COUNT, Dataset, GpufairError, Graph, LabelBatch, MissingLibraryError
from gpufair.core.errors import describe_error
from gpufair.generators import GENERATORS
from gpufair.methods import METHODS, Method, Request, resolve
from gpufair.methods.repair import run_method
from gpufair.metrics import SCORES, Scorer
from gpufair.sweep.planning.own_part import LoadedPart, OwnPart
from gpufair.sweep.worker.messages import Batch, Began, Died, Done, Ended, JobGroup, Ready, Start
from gpufair.sweep.worker.transit import send_in_background

# Imports, compiling and moving a graph to the device are not held to a job's own time limit, but to this.
_SET_UP_SECONDS = 900
# Seeds of a quick built-in method run this long at a time: scoring and reporting each would cost more than finding it.
# A user's method may be quick for one seed and not the next, so it always runs one at a time.
_CALL_SECONDS = 0.03
# More labels than this go to the worker in the background. Sending them can take as long as finding them.
_MOST_WAITED_BYTES = 2**18
_PR_SET_PDEATHSIG = 1
_CUDA_ERROR = re.compile(r"cudaError|CUDA_ERROR|CUDA error")


def main() -> None:
    descriptor, parent = map(int, sys.argv[1:3])
    _die_with(parent)
    faulthandler.enable()
    connection = Connection(descriptor)
    os.set_inheritable(descriptor, False)
    with suppress(EOFError, ConnectionError):
        start: Start = connection.recv()
        if start.cores:
            os.sched_setaffinity(0, start.cores)
        try:
            device = get_device(start.device)
        except GpufairError as error:
            connection.send(Died("no device", str(error)))
            return
        width = device.blocks_for_jobs(MAX_COUNT, MAX_COUNT) if isinstance(device, KernelDevice) and start.gpu else 1
        connection.send(Ready(device.has_rapids, device.free_bytes(), width, device.describe()))
        runner = Runner(device, start.own_parts, connection)
        while True:
            runner.run(connection.recv())


def _die_with(parent: int) -> None:
    """Have Linux kill this process when its parent dies, even in native code, and first when memory runs out."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
    if os.getppid() != parent:
        sys.exit()


class Runner:
    """Runs batches on a device, and reports each job as soon as it is over."""

    def __init__(self, device: Device, own_parts: Sequence[OwnPart], connection: Connection) -> None:
        self._device = device
        self._connection, self._send = connection, connection.send
        self._own = {(part.role, part.name): LoadedPart(part) for part in own_parts}
        self._own_scores = [key for key in self._own if key[0] == "score"]
        self._graphs: dict[str, Dataset] = {}
        self._scorers: dict[str, Scorer] = {}
        self._warm: set[tuple[str, str, bool]] = set()
        self._set_up_seconds, self._set_up_limit = 0.0, math.inf
        self._running_now = Began(0, math.inf)
        self._ran_out_of_memory = False
        if isinstance(device, KernelDevice):
            device.compiling = lambda: self._setting_up(self._running_now.n_jobs)

    def _clock(self) -> float:
        """Return a time that stands still during set-up."""
        return time.perf_counter() - self._set_up_seconds

    def _begin(self, running: Began) -> None:
        self._running_now = running
        self._send(running)

    def run(self, batch: Batch) -> None:
        for key in self._graphs.keys() - {part.graph_key for part in batch.parts}:
            del self._graphs[key]
            self._scorers.pop(key, None)
        self._graphs |= {key: pickle.loads(content) for key, content in batch.graphs.items()}
        started, self._ran_out_of_memory = self._clock(), False
        self._set_up_limit = max(batch.timeout, _SET_UP_SECONDS)
        for parts in self._calls(batch):
            self._attempt(batch, parts)
            if self._clock() - started > batch.hand_back_seconds:
                break
        self._send(Ended(self._clock() - started, self._ran_out_of_memory))

    def _calls(self, batch: Batch) -> Iterator[Sequence[JobGroup]]:
        """Yield the jobs of each call in turn. What a call finds is reported before the next one starts."""
        is_built_in = batch.action != "generate" and ("method", batch.name) not in self._own
        if batch.action == "score" or (is_built_in and METHODS.built_in[batch.name].engines[batch.engine].batched):
            yield batch.parts
            return
        for part in batch.parts:
            start, n_jobs = 0, 1
            while start < len(part.seeds):
                began = time.perf_counter()
                yield [_cut(part, start, start + n_jobs)]
                start += n_jobs
                if is_built_in:
                    n_jobs = max(1, int(n_jobs * _CALL_SECONDS / (time.perf_counter() - began)))

    def _attempt(self, batch: Batch, parts: Sequence[JobGroup]) -> None:
        """Run jobs in one call. If it raises, run each half, until the fault is pinned on single jobs."""
        n_jobs = sum(len(part.seeds) for part in parts)
        try:
            outcomes = self._call(batch, parts, n_jobs)
        except BaseException as error:
            status, reason = "skipped" if isinstance(error, MissingLibraryError) else "failed", describe_error(error)
            out_of_memory = self._device.is_out_of_memory(error)
        else:
            # If another call of this batch followed and crashed, reports in transit would be lost, and it not blamed.
            n_bytes = sum(done.labels.labels.nbytes for done in outcomes if done.labels is not None)
            if parts is batch.parts and n_bytes > _MOST_WAITED_BYTES:
                send_in_background(self._connection, outcomes)
            else:
                for outcome in outcomes:
                    self._send(outcome)
            return
        # Only here, past the handler, are the failed call's arrays freed.
        self._ran_out_of_memory |= out_of_memory
        try:
            self._device.synchronise()
        except Exception:
            self._give_up(reason, n_jobs)
        if n_jobs > 1 and status == "failed":
            for half in _halves(parts, n_jobs // 2):
                self._attempt(batch, half)
        elif (out_of_memory and self._device.name == "cuda") or _CUDA_ERROR.search(reason):
            # A user's method may have a CUDA context of its own, and a new process has the GPU's memory to itself.
            self._give_up(reason, n_jobs)
        else:
            inputs = self._inputs([("method", batch.name), *self._own_scores])
            for part in parts:
                self._send(Done(len(part.seeds), status, reason, inputs=inputs))

    def _give_up(self, reason: str, n_suspects: int) -> NoReturn:
        self._send(Died("crashed", reason, n_suspects))
        os._exit(1)

    def _call(self, batch: Batch, parts: Sequence[JobGroup], n_jobs: int) -> list[Done]:
        self._running_now = Began(n_jobs, self._set_up_limit)
        limit = Began(n_jobs, batch.timeout if n_jobs == 1 else batch.shared_timeout)
        if batch.action == "generate":
            generator, (part,) = self._record("generator", batch, n_jobs), parts
            self._begin(limit)
            with self._running("generator", batch, part):
                data = generator.generate(part.parameters, seed=int(part.seeds[0]))
            return [Done(1, generated=data, inputs=self._inputs([("generator", batch.name)]))]
        for score in self._own_scores if batch.action != "detect" else ():
            self._load(self._own[score], n_jobs)
        if batch.action != "detect" and (new := {part.graph_key for part in parts} - self._scorers.keys()):
            with self._setting_up(n_jobs):
                self._scorers.update(
                    zip(new, Scorer.for_each(map(self._graphs.__getitem__, new), self._device), strict=True)
                )
        if batch.action == "score":
            self._begin(limit)
            return list(self._score(parts, [part.labels for part in parts if part.labels is not None]))

        method = self._method(batch, n_jobs)
        requests = [Request(self._graphs[part.graph_key].graph, part.seeds.tolist(), part.parameters) for part in parts]
        self._begin(limit)
        started = self._clock()
        with self._running("method", batch, parts[0]):
            found = run_method(method, batch.engine, requests, self._device)
        inputs = self._inputs([("method", batch.name)])
        self._device.synchronise()
        shares = self._shares(parts, self._clock() - started)
        outcomes = [Done(len(one.seeds)) for one in parts] if batch.action == "detect" else [*self._score(parts, found)]
        fetched = _fetch(found, self._device) if batch.returns_labels else [None] * len(found)
        return [
            replace(
                done,
                labels=labels,
                detect_seconds=share,
                inputs={**done.inputs, **inputs},
            )
            for done, labels, share in zip(outcomes, fetched, shares, strict=True)
        ]

    def _score(self, parts: Sequence[JobGroup], labels: Sequence[LabelBatch]) -> Iterator[Done]:
        """Yield each part's scores. All are scored in one call, and share its time by the size of their graphs."""
        started, batches, counts = self._clock(), [], []
        for (key, matching), run in groupby(zip(parts, labels, strict=True), lambda x: (x[0].graph_key, x[0].matching)):
            members, found = zip(*run, strict=True)
            seeds = np.concatenate([part.seeds for part in members])
            batches.append((self._scorers[key], LabelBatch.join(found, self._device.arrays), seeds, matching))
            counts.append([len(part.seeds) for part in members])
        summaries = Scorer.summaries(batches, SCORES.built_in.values())
        for own in map(self._own.__getitem__, self._own_scores):
            with own.running():
                for summary, (scorer, stacked, seeds, matching) in zip(summaries, batches, strict=True):
                    summary.update(scorer.summary(stacked, seeds, matching, [own.record]))
        seconds, inputs = iter(self._shares(parts, self._clock() - started)), self._inputs(self._own_scores)
        for summary, lengths in zip(summaries, counts, strict=True):
            for start, stop in pairwise(accumulate(lengths, initial=0)):
                scores = {name: values[start:stop] for name, values in summary.items()}
                yield Done(stop - start, scores=scores, score_seconds=next(seconds), inputs=inputs)

    def _shares(self, parts: Sequence[JobGroup], seconds: float) -> list[float]:
        """Return the time of one job of each part. Jobs that share a launch cannot be timed apart."""
        graphs = (self._graphs[part.graph_key].graph for part in parts)
        sizes = np.array([graph.n_nodes + graph.n_edges for graph in graphs])
        return list(map(float, seconds * sizes / (sizes @ [len(part.seeds) for part in parts])))

    @contextmanager
    def _setting_up(self, n_jobs: int) -> Iterator[None]:
        """Hold what runs inside to the limit for set-up, and then start the earlier limit again."""
        earlier, stopped_at = self._running_now, self._clock()
        self._begin(Began(n_jobs, self._set_up_limit))
        try:
            yield
        finally:
            self._set_up_seconds += self._clock() - stopped_at
            self._begin(earlier)

    def _record(self, role: str, batch: Batch, n_jobs: int) -> Any:
        if own := self._own.get((role, batch.name)):
            return self._load(own, n_jobs)
        return (METHODS if role == "method" else GENERATORS).built_in[batch.name]

    def _load(self, own: LoadedPart, n_jobs: int) -> Any:
        with nullcontext() if "record" in vars(own) else self._setting_up(n_jobs):
            return own.record

    def _running(self, role: str, batch: Batch, jobs: JobGroup) -> AbstractContextManager[None]:
        own = self._own.get((role, batch.name))
        return own.running(jobs.parameters) if own else nullcontext()

    def _inputs(self, keys: Sequence[tuple[str, str]]) -> dict[tuple[str, str], Mapping[str, str]]:
        return {key: self._own[key].inputs.found for key in keys if key in self._own}

    def _method(self, batch: Batch, n_jobs: int) -> Method:
        method: Method = self._record("method", batch, n_jobs)
        repairs = any(method.repair_in(part.parameters) is not None for part in batch.parts)
        if ("method", batch.name) not in self._own and (key := (batch.name, batch.engine, repairs)) not in self._warm:
            with self._setting_up(n_jobs):
                self._warm_up(method, batch.engine, repairs)
            self._warm.add(key)
        return method

    def _warm_up(self, method: Method, engine: str, repairs: bool) -> None:
        """Load libraries and compile kernels on two joined cliques, so that no job's time includes that."""
        pairs = np.column_stack(np.triu_indices(8, 1))
        graph = Graph.from_edges(np.vstack([pairs, pairs + 8, [[7, 8]]]))
        # A real fault shows again in the job itself, which records it.
        with suppress(Exception):
            parameters = resolve(method, {"repair": repairs}).parameters_on(2)
            run_method(method, engine, [Request(graph, [0], parameters)], self._device)


def _cut(part: JobGroup, start: int, stop: int | None) -> JobGroup:
    return replace(
        part, seeds=part.seeds[start:stop], labels=None if part.labels is None else part.labels.rows(slice(start, stop))
    )


def _halves(parts: Sequence[JobGroup], n_first: int) -> tuple[list[JobGroup], list[JobGroup]]:
    first, second = [], []
    for part in parts:
        n_taken = min(n_first, len(part.seeds))
        n_first -= n_taken
        if n_taken:
            first.append(_cut(part, 0, n_taken))
        if n_taken < len(part.seeds):
            second.append(_cut(part, n_taken, None))
    return first, second


def _fetch(batches: Sequence[LabelBatch], device: Device) -> Sequence[LabelBatch]:
    """Bring labels to the host in one copy, and in the fewest bytes: they are most of what leaves the device."""
    flat = [device.to_device(batch.labels).reshape(-1) for batch in batches]
    labels = device.arrays.concatenate(flat) if flat[1:] else flat[0]
    narrow = to_host(labels.astype(np.min_scalar_type(min(int(labels.min()), -1 - int(labels.max()), -1))))
    pieces = np.split(narrow, np.cumsum([len(one) for one in flat])[:-1])
    return [replace(one, labels=piece.reshape(one.labels.shape)) for piece, one in zip(pieces, batches, strict=True)]
