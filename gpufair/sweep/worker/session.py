"""One sweep's lanes on one Dask worker."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from queue import LifoQueue
from typing import Any

from gpufair.sweep.worker.lanes import Lane
from gpufair.sweep.worker.messages import Ready, Start

# Lanes whose driver has been silent this long are killed, so a driver that dies leaves a shared cluster clean.
ABANDONED_SECONDS = 60


@dataclass(frozen=True)
class Status:
    """A worker's lanes, by their place among its `Start`s, and what they have printed since the last status."""

    address: str
    ready: Mapping[int, Ready]
    problems: Mapping[int, str]
    printed: str


# By the sweep's token and the worker's address, since several workers can share a process.
SESSIONS: dict[tuple[str, str], "Session"] = {}


class Session:
    """`running` has whatever the tasks that are on its lanes want found there, by their batch's number."""

    def __init__(self, token: str, worker: Any, starts: Sequence[Start]) -> None:
        self.running: dict[int, Any] = {}
        self._key, self._worker = (token, worker.address), worker
        self._printed: deque[str] = deque()
        self._launcher, self._over = ThreadPoolExecutor(1, "gpufair-launcher"), threading.Event()
        self._lanes = [Lane(start, self._launcher, self._printed.append) for start in starts]
        # The lane that was used last is used next, so a small sweep need not start them all.
        self._idle: dict[bool, LifoQueue[Lane | None]] = {True: LifoQueue(), False: LifoQueue()}
        with ThreadPoolExecutor(len(starts)) as threads:
            list(threads.map(Lane.open, [lane for lane in self._lanes if lane.start.gpu]))
        for lane in reversed(self._lanes):
            self._put_back(lane)
        SESSIONS[self._key], self.heard_at = self, time.monotonic()
        threading.Thread(target=self._close_if_abandoned, name="gpufair-session", daemon=True).start()

    @contextmanager
    def lane(self, on_gpu: bool) -> Iterator[Lane | None]:
        """Wait for a lane of this kind, and yield it with its process running; or None if the worker has none."""
        while self._has_lane(on_gpu) and (lane := self._idle[on_gpu].get()):
            try:
                if lane.open():
                    yield lane
                    return
            finally:
                self._put_back(lane)
        # This wakes the next task that waits.
        self._idle[on_gpu].put(None)
        yield None

    def _has_lane(self, on_gpu: bool) -> bool:
        usable = (bool(lane.start.gpu) == on_gpu and not lane.problem for lane in self._lanes)
        return any(usable) and not self._over.is_set()

    def _put_back(self, lane: Lane) -> None:
        if not lane.problem:
            self._idle[bool(lane.start.gpu)].put(lane)

    def status(self) -> Status:
        ready = {index: lane.ready for index, lane in enumerate(self._lanes) if lane.ready}
        problems = {index: lane.problem for index, lane in enumerate(self._lanes) if lane.problem}
        printed = []
        with suppress(IndexError):
            while True:
                printed.append(self._printed.popleft())
        return Status(self._worker.address, ready, problems, "".join(printed))

    def close(self) -> None:
        if SESSIONS.get(self._key) is self:
            SESSIONS.pop(self._key, None)
        self._over.set()
        for lane in self._lanes:
            lane.kill()
        for lane in self._lanes:
            lane.close()
        self._launcher.shutdown()

    def _close_if_abandoned(self) -> None:
        while not self._over.wait(1):
            if time.monotonic() - self.heard_at > ABANDONED_SECONDS or self._worker.status.name == "closed":
                self.close()
