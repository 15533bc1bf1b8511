"""What a sweep keeps on a Dask worker: its child processes, and the resource by which Dask sends it tasks."""

import asyncio
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from distributed import Status, WorkerPlugin

from gpufair.store import Store
from gpufair.sweep.planning.own_part import OwnPart
from gpufair.sweep.worker.batches import Death, Report
from gpufair.sweep.worker.child_process import ChildProcess
from gpufair.sweep.worker.messages import Ready, Start
from gpufair.sweep.worker.resources import CORE, GPU, RAPIDS, resource_name

# A device runs one task at a time. The others that count against it are writing their files.
TASKS_A_DEVICE = 4
# How often a worker asks the scheduler whether the driver is still there.
DRIVER_CHECK_SECONDS = 15
_MOST_FAILED_STARTS = 5


@dataclass(frozen=True)
class RunFacts:
    """What holds for every task of a run.

    Attributes
    ----------
    core_device
        The device of a core: `cpu`, or `numpy`.
    """

    run: str
    store: Store
    keeps_all: bool
    own_parts: Mapping[str, OwnPart]
    core_device: str


@dataclass(frozen=True)
class Offer:
    """The resources that a worker offers a sweep, with how many devices, and what each device said of itself."""

    resources: Sequence[str]
    n_devices: int
    ready: Mapping[str, Ready]
    problems: Sequence[str]


def sign_of_life(run: str) -> str:
    """Return the key of a task that the scheduler has for as long as the run's driver lives."""
    return f"gpufair-{run}"


@dataclass
class _Device:
    start: Start
    child: ChildProcess | None = None


class Session(WorkerPlugin):
    """The child processes of a run on this worker, one for each device. As a plugin, it ends with its worker."""

    def __init__(self, facts: RunFacts, worker: Any) -> None:
        self.facts = facts
        self.is_closed = False
        self._worker = worker
        self._devices: list[_Device] = []
        self._idle: list[_Device] = []
        self._changed = threading.Condition()
        self._launcher = ThreadPoolExecutor(1, "gpufair-launcher")
        self._printed: deque[str] = deque()
        self._problems: deque[str] = deque()
        self._resources: list[str] = []
        self._watch: asyncio.Task[None] | None = None

    async def open(self, gpus: Sequence[str]) -> Offer:
        """Try these GPUs. If there are none, or none works, offer a core for each of the worker's threads."""
        self._watch = asyncio.create_task(self._end_with_driver())
        parts = list(self.facts.own_parts.values())
        self._devices = [_Device(Start("cuda", gpu, parts)) for gpu in gpus]
        answers = await asyncio.gather(*(asyncio.to_thread(self._start, device) for device in list(self._devices)))
        ready = {f"cuda:{gpu}": answer for gpu, answer in zip(gpus, answers, strict=True) if answer}
        if ready:
            self._resources = [GPU, RAPIDS] if all(one.has_rapids for one in ready.values()) else [GPU]
        else:
            start = Start(self.facts.core_device, None, parts)
            self._devices = [_Device(start) for _ in range(self._worker.state.nthreads)]
            # The other cores' processes start when they are first needed.
            if answer := await asyncio.to_thread(self._start, self._devices[-1]):
                ready = {start.device: answer}
                self._resources = [CORE]
        self._idle = list(self._devices)
        await self._advertise()
        return Offer(self._resources, len(self._devices), ready, _drain(self._problems))

    @contextmanager
    def child(self) -> Iterator[ChildProcess | None]:
        """Wait for a device, and yield its process, started afresh if need be; or None if no device is left."""
        while device := self._take_idle():
            if (device.child and device.child.is_alive) or self._start(device):
                break
        try:
            yield device.child if device else None
        except BaseException:
            # The child may be in the middle of an order, whose answers the next task would take for its own.
            if device:
                _stop(device)
            raise
        finally:
            with self._changed:
                if device and self.is_closed:
                    _stop(device)
                elif device:
                    self._idle.append(device)
                    self._changed.notify()

    def complete(self, report: Report) -> None:
        """Add to a task's report what has happened on this worker since the last one."""
        report.worker = self._worker.address
        report.printed += "".join(_drain(self._printed))
        report.problems += _drain(self._problems)
        report.has_left = not self._devices

    async def teardown(self, worker: Any) -> None:
        with self._changed:
            self.is_closed = True
            for device in self._devices:
                if device.child:
                    device.child.kill()
            idle = self._idle
            self._idle = []
            self._changed.notify_all()
        if self._watch and self._watch is not asyncio.current_task():
            self._watch.cancel()
        # A device that is in use is stopped by its task.
        for device in idle:
            await asyncio.to_thread(_stop, device)
        self._launcher.shutdown(wait=False)

    async def withdraw(self) -> None:
        """Have Dask send no more tasks. Those that it has already sent still start, and hand their jobs back."""
        nothing = {resource_name(resource, self.facts.run): 0 for resource in self._resources}
        await self._worker.scheduler.set_resources(resources=nothing, worker=self._worker.address)

    async def _advertise(self) -> None:
        amount = TASKS_A_DEVICE * len(self._devices)
        await self._worker.set_resources(**{resource_name(one, self.facts.run): amount for one in self._resources})
        # The scheduler looks again at tasks that no worker could take only when a worker joins or resumes.
        if self._worker.status == Status.running:
            self._worker.status = Status.paused
            self._worker.status = Status.running

    async def _end_with_driver(self) -> None:
        """Close this session if the driver is killed, so that nothing is left running on a shared cluster."""
        key = sign_of_life(self.facts.run)
        while True:
            await asyncio.sleep(DRIVER_CHECK_SECONDS)
            with suppress(OSError):
                if not (await self._worker.scheduler.get_task_status(keys=[key]))[key]:
                    await close_session(self.facts.run, self._worker)
                    return

    def _take_idle(self) -> _Device | None:
        with self._changed:
            self._changed.wait_for(lambda: self._idle or self.is_closed or not self._devices)
            # The device that was used last is used next, so that a small sweep need not start them all.
            return self._idle.pop() if self._idle else None

    def _start(self, device: _Device) -> Ready | None:
        """Give a device a new process. If that keeps failing, give the device up and note why."""
        is_first = device.child is None
        for _ in range(_MOST_FAILED_STARTS):
            _stop(device)
            try:
                device.child = ChildProcess(device.start, self._launcher, self._printed.append)
                answer = device.child.open_device()
            except (OSError, RuntimeError) as error:
                answer = Death("crashed", f"The worker could not start a process: {error}")
            if isinstance(answer, Ready):
                return answer
            # A GPU that has worked before may only need time to let go of the process that died.
            if self.is_closed or (answer.cause == "no device" and is_first):
                break
        _stop(device)
        name = f"GPU {device.start.gpu}" if device.start.gpu else "A core"
        assert isinstance(answer, Death)
        self._problems.append(f"{name} of the worker at {self._worker.address} gets no jobs. {answer.reason}")
        with self._changed:
            self._devices = [other for other in self._devices if other is not device]
            self._changed.notify_all()
        return None


def _stop(device: _Device) -> None:
    if device.child:
        device.child.close()
        device.child = None


def _drain(queue: deque[str]) -> list[str]:
    taken = []
    with suppress(IndexError):
        while True:
            taken.append(queue.popleft())
    return taken


def find_session(run: str, worker: Any) -> Session | None:
    session: Session | None = worker.plugins.get(sign_of_life(run))
    return session


async def open_session(facts: RunFacts, gpus: Sequence[str], dask_worker: Any) -> Offer:
    session = Session(facts, dask_worker)
    await dask_worker.plugin_add(session, name=sign_of_life(facts.run))
    return await session.open(gpus)


async def close_session(run: str, dask_worker: Any) -> None:
    if session := find_session(run, dask_worker):
        await dask_worker.plugin_remove(sign_of_life(run))
        await session.withdraw()
