"""The driver's view of a cluster: its workers as they come and go, and the tasks sent to them.

Nothing here blocks on the scheduler, so a frozen one cannot keep a sweep from stopping.
"""

import asyncio
import pickle
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from operator import getitem
from queue import Empty, SimpleQueue
from typing import Any
from weakref import WeakSet

from gpufair.core import DeviceError, GpufairError, InputError
from gpufair.sweep.planning.inputs import ABSENT, file_digests
from gpufair.sweep.planning.own_part import OwnPart
from gpufair.sweep.worker import session
from gpufair.sweep.worker.messages import Ready, Start
from gpufair.sweep.worker.session import Status
from gpufair.sweep.worker.survey import mismatch, survey
from gpufair.sweep.worker.tasks import (
    Bundle,
    Delivery,
    Order,
    close_session,
    collect,
    keep_alive,
    open_session,
    run_batch,
)

_ROLL_CALL_SECONDS = 1
# How long the start waits for workers that are busy with other tasks, once enough have answered.
_SURVEY_SECONDS = 30
# An adaptive cluster wants a thread for each 5 s of waiting tasks, and takes an unknown task to last 0.5 s.
_TASKS_A_THREAD = 10
_MOST_WAITING_TASKS = 20_000


@dataclass(eq=False)
class Lanes:
    """A worker's GPUs, or its cores, and the driver's batches that are `running` there, by number."""

    address: str
    device: str
    count: int = 0
    ready: Ready | None = None
    most_labels: int = 2**26
    running: dict[int, Any] = field(default_factory=dict)

    @property
    def is_gpu(self) -> bool:
        return self.device == "cuda"


@dataclass(eq=False)
class _Worker:
    address: str
    n_threads: int
    facts: dict[str, Any] | None = None
    starts: list[Start] = field(default_factory=list)
    lanes: list[Lanes] = field(default_factory=list)  # empty until its GPUs have been tried
    problems: set[int] = field(default_factory=set)


class WorkerPool:
    def __init__(
        self,
        client: Any,
        device: str,
        most_gpus: int | None,
        note: Callable[[str], None],
        own_parts: Sequence[OwnPart] = (),
    ) -> None:
        self.token = secrets.token_hex(16)
        self.libraries: dict[str, str] = {}
        self.has_rapids = False
        self.last_problem: str | None = None
        self.machines: dict[str, dict[str, Any]] = {}
        self.lanes: list[Lanes] = []
        self.n_lanes = 0
        self.collecting: set[str] = set()
        self.on_new_device: Callable[[], None] = lambda: None
        self.on_output: Callable[[str], None] = lambda text: None
        self._client, self._device, self._most_gpus, self._note = client, device, most_gpus, note
        self._own_parts = own_parts
        self._workers: dict[str, _Worker] = {}
        self._refused: dict[str, str] = {}
        self._numbers = count()
        self._futures: WeakSet[Any] = WeakSet()
        self._answers: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._waiting_tasks: list[Any] = []
        self._call_roll_at = 0.0
        self._assembled = False
        self._heartbeat = self._call(self._keep_alive, lambda _: None)

    @property
    def is_growing(self) -> bool:
        return not all(worker.lanes for worker in self._workers.values())

    def assemble(self, n_wanted: int, *, may_grow: bool) -> None:
        """Wait for workers, and check their versions and their GPUs before any work starts."""
        started, told = time.monotonic(), False
        while True:
            if may_grow:
                self.ask_for_workers(len(self._workers) < n_wanted)
            self.poll()
            for address, problem in self._refused.items():
                raise InputError(f"The worker at {address} cannot be used: {problem}. Install the same everywhere.")
            waited, workers = time.monotonic() - started, self._workers.values()
            awaited = [worker for worker in workers if worker.facts or waited < _SURVEY_SECONDS]
            if len(awaited) >= n_wanted and all(worker.lanes for worker in awaited):
                break
            if len(workers) < n_wanted and waited > 3 and not told:
                self._note(f"Waiting for workers to join: {len(workers)} of {n_wanted} have.")
                told = True
        gpus = [lanes.ready for lanes in self.lanes if lanes.is_gpu and lanes.ready]
        if self._device == "cuda" and not gpus:
            raise DeviceError(f"No worker has a working GPU. {self.last_problem or 'Choose the cpu device, or auto.'}")
        self.has_rapids, self._assembled = any(gpu.has_rapids for gpu in gpus), True

    def ask_for_workers(self, wants_more: bool) -> None:
        """Have an adaptive cluster double, or else let it shrink. It goes by the tasks that no worker has taken."""
        n_threads = sum(worker.n_threads for worker in self._workers.values())
        n_tasks = min(2 * _TASKS_A_THREAD * n_threads or 1, _MOST_WAITING_TASKS) if wants_more else 1
        if (n_more := n_tasks - len(self._waiting_tasks)) > 0:
            keys = [self._key("waiting") for _ in range(n_more)]
            self._require_scheduler()
            self._waiting_tasks += self._client.map(int, range(n_more), key=keys, resources={self.token: 1})
        del self._waiting_tasks[n_tasks:]

    def send_graphs(self, bundle: Bundle, address: str) -> Any:
        """Return a future like that of a batch that generates. Dask can restore it, unlike scattered data."""
        return self._submit("graphs", address, tuple, [bundle, None], may_move=True)

    def send(self, order: Order, bundles: Sequence[Any], on_end: Callable[[Any, Delivery | Exception], None]) -> None:
        """Submit a batch. `on_end` gets its future, which holds any graphs that it generated, and how it went."""
        batch, pickled = order.batch, pickle.dumps(order, pickle.HIGHEST_PROTOCOL)
        name, worker = "score" if batch.action == "score" else batch.name, self._workers[order.address]
        future = self._submit(name, order.address, run_batch, pickled, *bundles, may_move=True)

        def end(answer: Any) -> None:
            if isinstance(answer, Exception):
                self._require_scheduler()
            else:
                status, answer = answer if batch.action == "generate" else answer[1]
                if status:
                    self._hear(status)
                elif answer.end is None:
                    self._drop(worker)
            on_end(future, answer)

        if batch.action == "generate":
            # The graphs stay where they were made.
            self._fetch(self._submit("store", order.address, getitem, future, 1, may_move=True), end)
        else:
            self._fetch(future, end)

    def collect(self, overdue: dict[str, list[int]], on_delivery: Callable[[int, Delivery], object]) -> None:
        """Fetch the finished jobs of these batches, by worker, which are slow to end."""

        def answered(address: str, answer: Any) -> None:
            self.collecting.remove(address)
            if not isinstance(answer, Exception) and (found := answer[address]):
                self._hear(found[0])
                for number, delivery in found[1].items():
                    on_delivery(number, delivery)

        for address in overdue.keys() - self.collecting:
            self.collecting.add(address)
            call = partial(self._client.run, collect, self.token, overdue[address], workers=[address])
            self._call(call, partial(answered, address))

    async def _keep_alive(self) -> None:
        """Show the workers that the driver lives, whatever its main thread is doing. A frozen one delays no other."""
        while True:
            await asyncio.sleep(session.ABANDONED_SECONDS / 4)
            self._call(partial(self._client.run, keep_alive, self.token, workers=list(self._workers)), lambda _: None)

    def poll(self) -> None:
        """Wait a moment for the cluster's answers, and act on all that have come."""
        self._require_scheduler()
        if time.monotonic() >= self._call_roll_at:
            self._call_roll_at = float("inf")
            self._call(self._client.nthreads, self._call_roll)
        with suppress(Empty):
            self._answers.get(timeout=0.2)()
        for _ in range(self._answers.qsize()):
            self._answers.get()()

    def read_digests(self, paths: Sequence[str]) -> list[str]:
        """Return the digest of each file on the workers that have it. Where those differ, it matches none."""
        addresses = [worker.address for worker in self._workers.values() if worker.facts]
        answers = self._client.gather([self._submit("digests", one, file_digests, paths) for one in addresses])
        return [" ".join(sorted(set(digests) - {ABSENT})) or ABSENT for digests in zip(*answers, strict=True)]

    def dismiss(self) -> None:
        """Kill every lane. A worker that cannot be reached does so itself, when it stops hearing from the driver."""
        self._heartbeat.cancel()
        if self._client.status == "running":
            addresses = [address for address, worker in self._workers.items() if worker.facts]
            calls = [partial(self._client.run, close_session, self.token, workers=[one]) for one in addresses]
            cancel = partial(self._client.cancel, [*self._futures, *self._waiting_tasks])
            wait([self._call(call, lambda _: None) for call in (cancel, *calls)], timeout=3)

    def _key(self, name: str) -> tuple[str, int]:
        return f"{name}-{self.token}", next(self._numbers)

    def _submit(self, name: str, address: str, *call: object, may_move: bool = False) -> Any:
        try:
            future = self._client.submit(*call, key=self._key(name), workers=[address], allow_other_workers=may_move)
        except Exception:
            self._require_scheduler()
            raise
        self._futures.add(future)
        return future

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise GpufairError("The scheduler was lost. Finished jobs are stored; run the same command to go on.")

    def _call(self, call: Callable[[], Awaitable[Any]], then: Callable[[Any], None]) -> Future[None]:
        """Make a call on the client's event loop. A later `poll` hands `then` its answer, or its error."""

        async def answer() -> None:
            try:
                self._answers.put(partial(then, await call()))
            except Exception as error:
                self._answers.put(partial(then, error))

        return asyncio.run_coroutine_threadsafe(answer(), self._client.loop.asyncio_loop)

    def _fetch(self, future: Any, then: Callable[[Any], None]) -> None:
        self._call(partial(self._client.gather, future), then)

    def _call_roll(self, present: dict[str, int] | Exception) -> None:
        self._call_roll_at = time.monotonic() + _ROLL_CALL_SECONDS * (1 if self._assembled else 0.1)
        if isinstance(present, Exception):
            return
        if self._workers and self._workers.keys().isdisjoint(present):
            # Tasks that found the cluster empty wait for the worker that they name, even though they may move.
            self._call(partial(self._client.cancel, list(self._futures)), lambda _: None)
        for address in self._workers.keys() - present.keys():
            self._drop(self._workers[address])
        self._refused = {address: problem for address, problem in self._refused.items() if address in present}
        for address in present.keys() - self._workers.keys() - self._refused.keys():
            self._workers[address] = worker = _Worker(address, present[address])
            # A survey needs only the names of their libraries.
            parts = [replace(part, source="") for part in self._own_parts]
            self._ask(worker, self._admit, survey, self._device in ("auto", "cuda"), parts)

    def _ask(self, worker: _Worker, then: Callable[[_Worker, Any], None], function: Any, *arguments: object) -> None:
        """Take a step towards using a worker, which may leave or fail meanwhile."""
        from distributed import KilledWorker

        def answered(answer: Any) -> None:
            if self._workers.get(worker.address) is not worker:
                return
            if isinstance(answer, KilledWorker | CancelledError):
                self._drop(worker)
            elif isinstance(answer, Exception):
                cause = answer.__cause__ or answer
                self._refuse(worker, f"it, or the scheduler, cannot run this gpufair ({type(cause).__name__}: {cause})")
            else:
                then(worker, answer)

        self._fetch(self._submit(function.__name__, worker.address, function, *arguments), answered)

    def _drop(self, worker: _Worker) -> None:
        """Forget a worker that has left, or has given up on a silent driver. A roll call may take it on afresh."""
        if self._workers.get(worker.address) is worker:
            del self._workers[worker.address]
            self._list_lanes()

    def _list_lanes(self) -> None:
        usable = (lanes for worker in self._workers.values() for lanes in worker.lanes if lanes.count)
        self.lanes = sorted(usable, key=lambda lanes: not lanes.is_gpu)
        self.n_lanes = sum(lanes.count for lanes in self.lanes)

    def _refuse(self, worker: _Worker, problem: str) -> None:
        self._drop(worker)
        self._refused[worker.address] = problem
        if self._assembled:
            self._note(f"The worker at {worker.address} gets no jobs: {problem}.")

    def _admit(self, worker: _Worker, facts: dict[str, Any]) -> None:
        if problem := mismatch(facts, self.libraries):
            self._refuse(worker, problem)
            return
        self.libraries |= facts["libraries"]
        if facts["gpu_warning"]:
            self._note(f"On {facts['host']}: {facts['gpu_warning']}")
        gpus, n_cores = facts["gpus"][: self._most_gpus], worker.n_threads
        if facts["is_dask_cuda"]:
            # It lists all of its machine's GPUs, its own first, and has one thread however many cores there are.
            gpus, n_cores = facts["gpus"][:1], max(n_cores, facts["n_cores"] // max(len(facts["gpus"]), 1) - 1)
        # A GPU needs only one lane. But two Dask-CUDA workers can have one name for different GPUs.
        taken = {
            start.gpu
            for other in self._workers.values()
            if other.facts and other.facts["host"] == facts["host"]
            if not (facts["is_dask_cuda"] and other.facts["is_dask_cuda"])
            for start in other.starts
        }
        gpus = [gpu for gpu in gpus if gpu not in taken and self._device in ("auto", "cuda")]
        core = Start("numpy" if self._device == "numpy" else "cpu", None, facts["cores"], self._own_parts)
        worker.facts, worker.starts = (
            facts,
            [Start("cuda", gpu, (), self._own_parts) for gpu in gpus] + [core] * n_cores,
        )
        self.machines[worker.address] = {"host": facts["host"], "libraries": facts["libraries"], "devices": {}}
        self._ask(worker, self._open, open_session, self.token, worker.starts)

    def _open(self, worker: _Worker, status: Status) -> None:
        devices = [start.device for start in worker.starts]
        worker.lanes = [Lanes(worker.address, device, devices.count(device)) for device in set(devices)]
        self._hear(status)
        self._list_lanes()

    def _hear(self, status: Status) -> None:
        if status.printed:
            self.on_output(status.printed)
        if not (worker := self._workers.get(status.address)) or not worker.lanes:
            return
        devices = self.machines[worker.address]["devices"]
        by_device = {lanes.device: lanes for lanes in worker.lanes}
        for index, ready in status.ready.items():
            start = worker.starts[index]
            by_device[start.device].ready = ready
            if (name := start.device if start.gpu is None else f"cuda:{start.gpu}") not in devices:
                devices[name] = dict(ready.description)
                self.on_new_device()
        for index in sorted(status.problems.keys() - worker.problems):
            start, problem = worker.starts[index], status.problems[index]
            if start.gpu or problem != self.last_problem:
                name = f"GPU {start.gpu}" if start.gpu else "A core"
                self._note(f"{name} of the worker at {worker.address} gets no jobs. {problem}")
            worker.problems.add(index)
            by_device[start.device].count -= 1
            self.last_problem = problem
            self._list_lanes()
