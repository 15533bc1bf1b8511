"""Hearing of workers that join or leave, without asking again and again. This runs on the scheduler."""

import asyncio
import secrets
from contextlib import suppress
from typing import Any

from distributed import SchedulerPlugin

# A call whose driver has died ends by itself after this long.
_MOST_SECONDS = 60


class _Doorbell(SchedulerPlugin):
    def __init__(self) -> None:
        self.rung = asyncio.Event()

    def add_worker(self, *arguments: object, **keywords: object) -> None:
        self.rung.set()

    def remove_worker(self, *arguments: object, **keywords: object) -> None:
        self.rung.set()


async def next_roll(known: list[str] | None, dask_scheduler: Any) -> list[str]:
    """Return the workers' addresses, as soon as they are other than those that are known."""
    if known is not None and set(known) == set(dask_scheduler.workers):
        doorbell, name = _Doorbell(), f"gpufair-roll-{secrets.token_hex(8)}"
        dask_scheduler.add_plugin(doorbell, name=name)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(doorbell.rung.wait(), _MOST_SECONDS)
        finally:
            dask_scheduler.remove_plugin(name)
    return list(dask_scheduler.workers)
