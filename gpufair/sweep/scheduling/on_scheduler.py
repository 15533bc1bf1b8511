"""Code that runs on Dask's scheduler. It tells the driver when workers join or leave, and has work stolen sooner.

Both last only as long as one call of `next_roll`, so a driver that dies leaves nothing behind.
"""

import asyncio
import secrets
from contextlib import suppress
from typing import Any

from distributed import SchedulerPlugin

# A call whose driver has died ends by itself after this long.
_MOST_SECONDS = 60
_STEALING_DELAY_SECONDS = 0.05


class _Watcher(SchedulerPlugin):
    def __init__(self, scheduler: Any) -> None:
        self.workers_changed = asyncio.Event()
        self._stealing = scheduler.extensions.get("stealing")
        self._is_steal_due = False

    def add_worker(self, *arguments: object, **keywords: object) -> None:
        self.workers_changed.set()

    def remove_worker(self, *arguments: object, **keywords: object) -> None:
        self.workers_changed.set()

    def transition(self, key: object, start: str, finish: str, *arguments: object, **keywords: object) -> None:
        """Dask gives a task to a worker that has its graphs, however busy, and corrects that only once a second."""
        if self._stealing and not self._is_steal_due and "processing" in (start, finish):
            self._is_steal_due = True
            asyncio.get_running_loop().call_later(_STEALING_DELAY_SECONDS, self._steal)

    def _steal(self) -> None:
        self._is_steal_due = False
        self._stealing.balance()


async def next_roll(known: list[str] | None, dask_scheduler: Any) -> list[str]:
    """Return the workers' addresses, as soon as they differ from the `known` ones."""
    if known is not None and set(known) == set(dask_scheduler.workers):
        watcher = _Watcher(dask_scheduler)
        name = f"gpufair-{secrets.token_hex(8)}"
        dask_scheduler.add_plugin(watcher, name=name)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(watcher.workers_changed.wait(), _MOST_SECONDS)
        finally:
            dask_scheduler.remove_plugin(name)
    return list(dask_scheduler.workers)
