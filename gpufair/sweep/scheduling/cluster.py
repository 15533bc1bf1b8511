"""Starting a Dask cluster on this machine, or joining one."""

import logging
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from gpufair.backend import count_gpus
from gpufair.core import InputError

_CONNECT_SECONDS = 10
_OWN_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # These only feed the dashboard and warnings, and would wake an idle driver 50 times a second.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "2s",
}
_DASHBOARD_CONFIG = {
    "distributed.scheduler.http.routes": ["distributed.http.statics"],
    # By default, a page of any site that the user has open may connect to the dashboard. This allows only its own.
    "distributed.scheduler.dashboard.bokeh-application": {"allow_websocket_origin": []},
}


@dataclass(frozen=True)
class Cluster:
    """Where a sweep runs. With no scheduler and no client, it starts a cluster of its own."""

    workers: int | None = None
    scheduler: str | None = None
    scheduler_file: str | os.PathLike[str] | None = None
    client: Any = None
    security: Any = None
    dashboard: bool = False

    def __post_init__(self) -> None:
        if sum(given is not None for given in (self.scheduler, self.scheduler_file, self.client)) > 1:
            raise InputError("Give only one of a scheduler's address, a scheduler file and a client.")
        if self.workers is not None and not (isinstance(self.workers, int) and 1 <= self.workers <= 4096):
            raise InputError(f"The number of workers must be from 1 to 4,096, not {self.workers!r}.")
        if self.dashboard and not self.is_own:
            raise InputError(
                "An existing cluster's dashboard is opened by its scheduler. Leave the dashboard option out."
            )
        if self.dashboard and not find_spec("bokeh"):
            raise InputError("Dask's dashboard needs Bokeh. Install it with `pip install bokeh`.")

    @property
    def is_own(self) -> bool:
        return self.scheduler is None and self.scheduler_file is None and self.client is None

    @contextmanager
    def connect(self, *, use_gpus: bool, note: Callable[[str], None]) -> Iterator[Any]:
        """Yield a Dask client, and afterwards close whatever was started here."""
        import dask
        from distributed import Client
        from distributed.utils import silence_logging_cmgr

        with ExitStack() as stack:
            # Graphs that were read travel inside tasks, from which Dask can restore them when a worker is lost.
            stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}))
            if self.client is not None:
                yield self.client
                return
            # Dask logs harmless tracebacks as connections close. The sweep reports real problems itself.
            stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
            if self.is_own:
                stack.enter_context(dask.config.set(_OWN_CONFIG | (_DASHBOARD_CONFIG if self.dashboard else {})))
                cluster = self._start(stack, use_gpus, note)
                if self.dashboard:
                    note(f"The dashboard is at http://localhost:{cluster.scheduler.services['dashboard'].port}/status")
                yield stack.enter_context(Client(cluster, set_as_default=False))  # type: ignore[no-untyped-call]
            else:
                client = self._join()
                stack.callback(_leave, client)
                yield client

    def _start(self, stack: ExitStack, use_gpus: bool, note: Callable[[str], None]) -> Any:
        """Start a worker for the cores and, if they are to be used, workers for the GPUs."""
        from dask.system import CPU_COUNT
        from distributed import Security, Worker

        # Whoever reaches a scheduler can run code through it, and on a shared node others reach loopback too.
        private = {
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
            "scheduler_kwargs": {"dashboard": self.dashboard},
            "security": Security.temporary(),  # type: ignore[no-untyped-call]
            "silence_logs": logging.CRITICAL,
            "memory_limit": 0,
        }
        if not use_gpus:
            return stack.enter_context(_cluster_in_driver(self.workers or CPU_COUNT, private))

        n_gpus = min(count_gpus(), self.workers or sys.maxsize)
        cluster = None
        if find_spec("dask_cuda"):
            stack.enter_context(_main_hidden())
            try:
                cluster = _cuda_cluster(n_gpus, private)
            except Exception as error:
                note(f"Dask-CUDA did not start ({type(error).__name__}: {error}). Using the GPUs through plain Dask.")
        cluster = stack.enter_context(cluster or _cluster_in_driver(n_gpus, private))

        async def start_cores() -> Any:
            options = {name: private[name] for name in ("host", "dashboard_address", "security", "memory_limit")}
            n_cores = max(1, CPU_COUNT - n_gpus)
            return await Worker(cluster.scheduler_address, nthreads=n_cores, resources={"GPU": 0}, **options)

        stack.callback(cluster.sync, cluster.sync(start_cores).close)
        return cluster

    def _join(self) -> Any:
        from distributed import Client

        where: dict[str, Any] = {"address": self.scheduler}
        if self.scheduler_file is not None:
            # Dask would wait for this file for ever.
            path = Path(self.scheduler_file).expanduser()
            deadline = time.monotonic() + _CONNECT_SECONDS
            while not path.is_file():
                if time.monotonic() > deadline:
                    raise InputError(
                        f"There is no scheduler file {path}. Start `dask scheduler --scheduler-file` first."
                    )
                time.sleep(0.2)
            where = {"scheduler_file": str(path)}
        try:
            with warnings.catch_warnings():
                # The sweep compares versions itself, and says which ones matter.
                warnings.filterwarnings("ignore", "Mismatched versions")
                return Client(**where, security=self.security, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except Exception as error:
            raise InputError(
                f"Cannot join the scheduler at {self.scheduler or self.scheduler_file}: {error}. "
                "Check that it is running, and for a tls:// address give the TLS files."
            ) from None


def _leave(client: Any) -> None:
    # Without a time limit, closing would wait for ever on a frozen scheduler.
    with suppress(TimeoutError):
        client.close(timeout=3)


def _cluster_in_driver(n_devices: int, options: dict[str, Any]) -> Any:
    """Start one worker with a thread for each device. Its children do the work, so it can live in this process."""
    from distributed import LocalCluster

    return LocalCluster(n_workers=1, threads_per_worker=n_devices, processes=False, **options)  # type: ignore[no-untyped-call]


def _cuda_cluster(n_gpus: int, options: dict[str, Any]) -> Any:
    from dask_cuda import LocalCUDACluster
    from dask_cuda.plugins import CUDFSetup

    class LeanCluster(LocalCUDACluster):  # type: ignore[misc]
        def new_worker_spec(self) -> Any:
            # Only a worker's child computes. A CUDA context in the worker would waste memory, or lock the child out.
            self.new_spec["options"]["preload_argv"] = ["--no-create-cuda-context"]
            ((name, spec),) = super().new_worker_spec().items()
            # CUDFSetup imports cuDF, which only the children use. A broken cuDF would keep the worker from starting.
            plugins = spec["options"]["plugins"]
            spec["options"]["plugins"] = {plugin for plugin in plugins if not isinstance(plugin, CUDFSetup)}
            return {name: spec}

    gpus = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(n_gpus)))
    cluster = LeanCluster(CUDA_VISIBLE_DEVICES=gpus.split(",")[:n_gpus], device_memory_limit=None, **options)
    # Dask raises nothing when a worker fails to start, and the sweep would wait for that worker for ever.
    if len(cluster.scheduler.workers) < n_gpus:
        cluster.close()
        raise RuntimeError("a worker failed to start")
    return cluster


@contextmanager
def _main_hidden() -> Iterator[None]:
    """Keep spawned workers from running the user's script again, so that it needs no `__main__` guard."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main
