"""The driver's view of a cluster: its workers as they come and go, and its tasks as they end.

Everything that happens there becomes an event, which `wait` handles on the driver's own thread. Nothing polls, and
nothing blocks on the scheduler, so a frozen one cannot keep a sweep from stopping.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from queue import Empty, SimpleQueue
from typing import Any
from weakref import WeakSet

from distributed import KilledWorker

from gpufair.core import DeviceError, GpufairError, InputError
from gpufair.sweep.planning.inputs import ABSENT, file_digests
from gpufair.sweep.scheduling.backlog import Capacity
from gpufair.sweep.scheduling.on_scheduler import next_roll
from gpufair.sweep.worker.batches import Report
from gpufair.sweep.worker.resources import CORE, GPU, resource_name
from gpufair.sweep.worker.session import Offer, RunFacts, close_session, open_session, sign_of_life
from gpufair.sweep.worker.survey import digests_here, mismatch, survey

WORKER_LOST = "Its worker was lost."
_SCHEDULER_LOST = "The scheduler was lost. Finished jobs are stored; run the same command to go on."
# How long the start waits for workers that are slow to answer, once enough have.
_STRAGGLER_SECONDS = 30
_PATIENT_SECONDS = 3
_DISMISSAL_SECONDS = 3
# An adaptive cluster wants a thread for each 5 s of waiting tasks, and takes an unknown task to last 0.5 s.
_TASKS_A_THREAD = 10
_MOST_WAITING_TASKS = 20_000


@dataclass(eq=False)
class _Worker:
    """`facts` come from its survey, and `offer` from its session once that is open."""

    address: str
    facts: dict[str, Any] = field(default_factory=dict)
    gpus: Sequence[str] = ()
    offer: Offer | None = None


class Workers:
    """Checks each worker that joins, and gives it the resource by which Dask sends it this run's tasks.

    Attributes
    ----------
    n_devices
        How many devices there are of each resource.
    libraries
        The versions that the workers agree on.
    machines
        What the run's record says of each worker that has taken part, by its address.
    last_problem
        Why a device or a worker was last turned down.
    on_join
        Called when a worker has been taken on.
    """

    def __init__(self, client: Any, facts: RunFacts, device: str, note: Callable[[str], None]) -> None:
        self.run = facts.run
        self.n_devices: Counter[str] = Counter()
        self.libraries: dict[str, str] = {}
        self.machines: dict[str, dict[str, Any]] = {}
        self.last_problem: str | None = None
        self.on_join: Callable[[], None] = lambda: None
        self._client = client
        self._facts = facts
        self._device = device
        self._note = note
        self._workers: dict[str, _Worker] = {}
        self._refused: dict[str, str] = {}
        self._capacities: dict[str, Capacity] = {}
        self._events: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._numbers = count()
        self._futures: WeakSet[Any] = WeakSet()
        self._is_assembled = False
        self._has_asked_for_cores = False
        # No worker has the resource that these tasks need, so they stay on the scheduler until they are let go.
        self._sign_of_life = client.submit(int, key=sign_of_life(self.run), resources=self._resources("none"))
        self._waiting_tasks: list[Any] = []
        self._roll_call = self._call_roll(None)

    def assemble(self, n_wanted: int, may_grow: bool) -> None:
        """Wait for this many workers, and check their versions and their GPUs before any work starts."""
        started = time.monotonic()
        has_told = False
        while True:
            for address, problem in self._refused.items():
                raise InputError(f"The worker at {address} cannot be used: {problem}. Install the same everywhere.")
            waited = time.monotonic() - started
            workers = list(self._workers.values())
            answered = [worker for worker in workers if worker.offer]
            # A sweep on `cuda` cannot start with workers that were started for their cores.
            n_ready = sum(not (self._device == "cuda" and worker.facts["is_for_cores"]) for worker in answered)
            is_awaiting = any(worker.facts or waited < _STRAGGLER_SECONDS for worker in workers if not worker.offer)
            if n_ready >= n_wanted and not is_awaiting:
                break
            if n_ready < n_wanted and not is_awaiting and waited > _PATIENT_SECONDS and not has_told:
                self._note(f"Waiting for workers to join: {n_ready} of {n_wanted} have.")
                has_told = True
            if may_grow:
                self.ask_for_workers(len(workers) < n_wanted)
            moments = [limit - waited for limit in (_PATIENT_SECONDS, _STRAGGLER_SECONDS) if limit > waited]
            self.wait(min(moments, default=None))
        if self._device == "cuda" and not self.n_devices[GPU]:
            raise DeviceError(f"No worker has a working GPU. {self.last_problem or 'Choose the cpu device, or auto.'}")
        self._is_assembled = True

    def resource_for(self, need: str, *, is_work: bool = False) -> str | None:
        """Return the resource that is to serve a need, or None if no worker can.

        GPUs stand in for cores, and cores for GPUs unless those were asked for. With `is_work`, the first time that
        a GPU is given a core's work, a note says so.
        """
        if self.n_devices[need]:
            return need
        stand_in = {CORE: GPU, GPU: None if self._device == "cuda" else CORE}.get(need)
        if stand_in is None or not self.n_devices[stand_in]:
            return None
        if is_work and stand_in == GPU and not self._has_asked_for_cores:
            self._has_asked_for_cores = True
            self._note(
                "The cluster has only GPU workers, so GPUs will wait while graphs are generated and other methods run. "
                "Add a worker for each machine's cores: `dask worker --resources GPU=0 --nthreads N`."
            )
        return stand_in

    def capacity(self, resource: str) -> Capacity:
        return self._capacities[resource]

    def submit(self, name: str, function: Any, *arguments: object, resource: str, priority: int = 0) -> Any:
        """Submit a task, which Dask's dashboard shows under `name`. Dask chooses its worker."""
        self._require_scheduler()
        key = f"{name}-{self.run[-8:]}", next(self._numbers)
        future = self._client.submit(
            function, *arguments, key=key, resources=self._resources(resource), priority=priority
        )
        self._futures.add(future)
        return future

    def when_done(self, future: Any, then: Callable[[Any], None]) -> None:
        """Have `wait` hand `then` a task's result, or None if the task was given up because workers died."""

        def answered(answer: Any) -> None:
            if future not in self._futures:
                return
            if isinstance(answer, KilledWorker | CancelledError):
                self._require_scheduler()
                then(None)
            elif isinstance(answer, Exception):
                self._require_scheduler()
                raise answer
            else:
                then(answer)

        self._call(partial(self._client.gather, future), answered)

    def cancel(self, future: Any) -> None:
        """Drop a task, and whatever was to be done at its end."""
        self._futures.discard(future)
        self._call(partial(self._client.cancel, [future]))

    def hear(self, report: Report) -> None:
        """Take in what a task's report says of its worker."""
        self._tell_problems(report.problems)
        if report.has_left and (worker := self._workers.get(report.worker)) and worker.offer:
            worker.offer = replace(worker.offer, resources=())
            self._call(partial(self._client.run, close_session, self.run, workers=[worker.address]))
            self._count_devices()

    def wait(self, seconds: float | None = None) -> None:
        """Sleep until something happens, for at most this long, and act on all that has."""
        with suppress(Empty):
            self._events.get(timeout=seconds)()
        for _ in range(self._events.qsize()):
            self._events.get()()

    def ask_for_workers(self, wants_more: bool) -> None:
        """Make an adaptive cluster double, or else let it shrink.

        Such a cluster grows with the number of waiting tasks, so this submits tasks that no worker can take.
        """
        n_threads = sum(worker.facts.get("n_threads", 1) for worker in self._workers.values())
        n_tasks = min(2 * _TASKS_A_THREAD * n_threads, _MOST_WAITING_TASKS) if wants_more else 0
        if (n_more := n_tasks - len(self._waiting_tasks)) > 0:
            self._require_scheduler()
            keys = [(f"waiting-{self.run[-8:]}", next(self._numbers)) for _ in range(n_more)]
            self._waiting_tasks += self._client.map(int, range(n_more), key=keys, resources=self._resources("none"))
        del self._waiting_tasks[n_tasks:]

    def read_digests(self, paths: Sequence[str]) -> list[str]:
        """Return the digest of each file on the workers that have it. If workers disagree, no stored digest matches."""
        addresses = [address for address, worker in self._workers.items() if worker.offer]
        answers = self._client.run(digests_here, paths, workers=addresses, on_error="ignore").values()
        # The last worker may have left as the sweep ended.
        answers = answers or [file_digests(paths)]
        found = [{digests[index] for digests in answers} - {ABSENT} for index in range(len(paths))]
        return [" ".join(sorted(digests)) or ABSENT for digests in found]

    def dismiss(self) -> None:
        """End this run's tasks and child processes. A worker that cannot be reached finds out for itself."""
        self._roll_call.cancel()
        if self._client.status == "running":
            cancel = partial(self._client.cancel, [*self._futures, *self._waiting_tasks, self._sign_of_life])
            addresses = [address for address, worker in self._workers.items() if worker.facts]
            closes = [partial(self._client.run, close_session, self.run, workers=[one]) for one in addresses]
            wait([self._call(call) for call in (cancel, *closes)], timeout=_DISMISSAL_SECONDS)

    def _resources(self, resource: str) -> dict[str, int]:
        return {resource_name(resource, self.run): 1}

    def _require_scheduler(self) -> None:
        if self._client.status != "running" or self._sign_of_life.cancelled():
            raise GpufairError(_SCHEDULER_LOST)

    def _call(self, call: Callable[[], Awaitable[Any]], then: Callable[[Any], None] | None = None) -> Future[None]:
        """Make a call on the client's event loop. `wait` then hands `then` its answer, or its error."""

        async def answer() -> None:
            try:
                outcome = await call()
            except Exception as error:
                outcome = error
            if then:
                self._events.put(partial(then, outcome))

        return asyncio.run_coroutine_threadsafe(answer(), self._client.loop.asyncio_loop)

    def _call_roll(self, known: list[str] | None) -> Future[None]:
        return self._call(partial(self._client.run_on_scheduler, next_roll, known), self._take_roll)

    def _take_roll(self, present: list[str] | Exception) -> None:
        if isinstance(present, OSError | CancelledError):
            raise GpufairError(_SCHEDULER_LOST)
        if isinstance(present, Exception):
            raise InputError(f"The scheduler cannot run this gpufair ({present!r}). Install the same everywhere.")
        self._refused = {address: problem for address, problem in self._refused.items() if address in present}
        if gone := self._workers.keys() - present:
            self._workers = {address: worker for address, worker in self._workers.items() if address not in gone}
            self._count_devices()
        # A survey needs only the names of the libraries that the user's parts import.
        parts = [replace(part, source="") for part in self._facts.own_parts.values()]
        for address in set(present) - self._workers.keys() - self._refused.keys():
            self._workers[address] = worker = _Worker(address)
            self._ask(worker, self._admit, survey, self._device in ("auto", "cuda"), parts)
        self._roll_call = self._call_roll(present)

    def _ask(self, worker: _Worker, then: Callable[[_Worker, Any], None], function: Any, *arguments: object) -> None:
        """Run a function on a worker, and hand `then` its answer, unless the worker leaves or fails first."""

        def answered(answers: Any) -> None:
            if self._workers.get(worker.address) is not worker:
                return
            if isinstance(answers, OSError):
                # If the worker is still there, the next roll call takes it on afresh.
                del self._workers[worker.address]
            elif isinstance(answers, Exception):
                self._refuse(worker, f"it cannot run this gpufair ({type(answers).__name__}: {answers})")
            else:
                then(worker, answers[worker.address])

        self._call(partial(self._client.run, function, *arguments, workers=[worker.address]), answered)

    def _refuse(self, worker: _Worker, problem: str) -> None:
        del self._workers[worker.address]
        self._refused[worker.address] = problem
        if self._is_assembled:
            self._tell_problems([f"The worker at {worker.address} gets no jobs: {problem}."])

    def _admit(self, worker: _Worker, facts: dict[str, Any]) -> None:
        if problem := mismatch(facts, self.libraries):
            self._refuse(worker, problem)
            return
        self.libraries |= facts["libraries"]
        if facts["gpu_warning"]:
            self._note(f"On {facts['host']}: {facts['gpu_warning']}")
        # Only one worker may use each GPU. Dask-CUDA's workers never share one, even where they give it the same name.
        neighbours = [other for other in self._workers.values() if other.facts.get("host") == facts["host"]]
        rivals = [other for other in neighbours if not (facts["is_dask_cuda"] and other.facts["is_dask_cuda"])]
        taken = {gpu for other in rivals for gpu in other.gpus}
        worker.facts = facts
        worker.gpus = [gpu for gpu in facts["gpus"] if gpu not in taken][: facts["n_threads"]]
        self._ask(worker, self._take_offer, open_session, self._facts, worker.gpus)

    def _take_offer(self, worker: _Worker, offer: Offer) -> None:
        worker.offer = offer
        self._tell_problems(offer.problems)
        devices = {name: dict(ready.description) for name, ready in offer.ready.items()}
        facts = worker.facts
        self.machines[worker.address] = {"host": facts["host"], "libraries": facts["libraries"], "devices": devices}
        self._count_devices()
        self.on_join()

    def _tell_problems(self, problems: Sequence[str]) -> None:
        for problem in problems:
            if problem != self.last_problem:
                self._note(problem)
            self.last_problem = problem

    def _count_devices(self) -> None:
        offers = [worker.offer for worker in self._workers.values() if worker.offer]
        self.n_devices = Counter()
        for offer in offers:
            self.n_devices.update(dict.fromkeys(offer.resources, offer.n_devices))
        for resource in self.n_devices:
            devices = [ready for offer in offers if resource in offer.resources for ready in offer.ready.values()]
            free_bytes = min(one.free_bytes for one in devices)
            width = max(one.width for one in devices)
            self._capacities[resource] = Capacity.of(resource != CORE, width, free_bytes)
