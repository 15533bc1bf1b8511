"""Measure what a sweep costs its driver, scheduler and workers, and how busy it keeps many GPUs. Needs no GPU.

    python scripts/benchmarks/bench_cluster.py [--only costs idle busy] [--gpus 32] [--width 16] [--seconds 180]

The scheduler and the workers are other processes, on loopback. The graphs are ABCD with 10,000 nodes. A simulated GPU
only waits, and returns labels and scores that it made beforehand; everything else is the real sweep. A cost is the
difference in CPU time between a large and a small sweep, less what the process uses meanwhile when it has no work.
"""

import argparse
import asyncio
import math
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil

import gpufair
from measuring import machine, markdown

N_NODES = 10_000
N_PARTITIONS = 256
# A launch runs this many jobs side by side, in this many seconds: the estimate for Louvain on an H100.
H100 = 528, 0.035
# Dozens of H100s would need dozens of cores to encode their labels, so the many GPUs are slower ones.
SLOW_LAUNCH_SECONDS = 0.25
IDLE_SECONDS = 20
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def simulate_gpu(width: int, seconds: float, folder: str) -> None:
    """Make this child process's `cuda` device one that waits, and logs when it did."""
    from gpufair.backend import get_device
    from gpufair.methods import METHODS
    from gpufair.metrics import SCORES
    from gpufair.sweep.worker import child

    device, rng = get_device("cpu"), np.random.default_rng()
    partitions = np.asarray(np.load(f"{folder}/partitions.npy", mmap_mode="r"))
    louvain = METHODS.built_in["louvain"]

    def run(requests: Sequence[Any], _: object) -> list[Any]:
        if requests[0].graph.n_nodes == N_NODES:
            n_launches = math.ceil(sum(len(one.seeds) for one in requests) / width)
            started = time.time()
            time.sleep(seconds * n_launches)
            with Path(folder, "launches", str(os.getpid())).open("a") as file:
                file.write(f"{started} {started + seconds * n_launches}\n")
        return [partitions[np.asarray(one.seeds) % N_PARTITIONS] for one in requests]

    def summaries(batches: Sequence[Any], _: object) -> list[dict[str, Any]]:
        names = [name for name, score in SCORES.built_in.items() if score.family != "count"]
        return [dict(zip(names, rng.random((len(names), len(labels))), strict=True)) for _, labels, *_ in batches]

    kernel = louvain.engines["kernel"]
    engine = SimpleNamespace(**{name: getattr(kernel, name) for name in dir(kernel) if name[0] != "_"} | {"run": run})
    METHODS.built_in["louvain"] = replace(louvain, engines={"kernel": engine})
    vars(device).update(blocks_for_jobs=lambda *_: width, free_bytes=lambda: 80 * 2**30)
    scorer = SimpleNamespace(for_each=lambda datasets, _: list(datasets), summaries=summaries)
    vars(child).update(get_device=lambda _: device, Scorer=scorer)


async def serve(folder: str, role: str, n_gpus: int, gpu: tuple[int, float] | None) -> None:
    """Be the scheduler, the worker for this machine's cores, or a worker for each simulated GPU."""
    from distributed import Scheduler, Worker

    from gpufair.sweep.worker import child_process, survey

    file = f"{folder}/scheduler.json"
    options = {"scheduler_file": file, "memory_limit": 0, "local_directory": folder, **LOOPBACK}
    if role == "scheduler":
        await Scheduler(port=0, scheduler_file=file, dashboard=False, **LOOPBACK)
    elif role == "cores":
        await Worker(nthreads=os.cpu_count(), resources={"GPU": 0}, **options)
    else:
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        simulation = f"import bench_cluster; bench_cluster.simulate_gpu(*{gpu}, {folder!r}); from"
        child_process._LAUNCH = child_process._LAUNCH.replace("from", simulation)
        survey.count_gpus = lambda: n_gpus
        await asyncio.gather(*(Worker(nthreads=1, **options) for _ in range(n_gpus)))
    await asyncio.Event().wait()


@dataclass(frozen=True)
class Cluster:
    folder: Path
    processes: dict[str, psutil.Process]
    n_gpus: int

    def cpu_seconds(self) -> dict[str, float]:
        """Return the time that the driver and each process have used, and that of the workers' children."""
        seconds = {"driver": time.process_time()}
        for role, process in self.processes.items():
            times = process.cpu_times()
            seconds[role] = times.user + times.system
            living = sum(sum(child.cpu_times()[:2]) for child in process.children())
            seconds[f"children of {role}"] = times.children_user + times.children_system + living
        return seconds

    def cost_of(self, work: Callable[[], object]) -> dict[str, float]:
        """Return the CPU time that each process uses during some work, and the time that passes."""
        before, started = self.cpu_seconds(), time.monotonic()
        work()
        used = {role: seconds - before[role] for role, seconds in self.cpu_seconds().items()}
        return used | {"elapsed": time.monotonic() - started}

    def sweep(self, spec: dict[str, Any]) -> dict[str, float]:
        """Run a sweep, and return the CPU time of each process while jobs ran, and the driver's before and after."""
        from gpufair.sweep.scheduling.driver import Driver

        run, used = Driver.run, {}

        def timed_run(driver: Driver) -> None:
            used.update(self.cost_of(lambda: run(driver)))

        where = {"scheduler_file": self.folder / "scheduler.json", "workers": max(self.n_gpus, 1)}
        out, started = tempfile.mkdtemp(dir=stores().name), time.process_time()
        with patch.object(Driver, "run", timed_run):
            outcome = gpufair.run_sweep(spec, out, device="cuda" if self.n_gpus else "cpu", progress=False, **where)
        if outcome.counts["ok"] != outcome.n_planned:
            sys.exit(f"Some jobs failed: {outcome.results()['reason'].dropna().iloc[0]}")
        return used | {"driver otherwise": time.process_time() - started - used["driver"]}


@contextmanager
def cluster(n_gpus: int = 0, gpu: tuple[int, float] | None = None) -> Iterator[Cluster]:
    """Start a cluster as scripts/slurm_sweep.sh does, but on loopback."""
    settings = {
        "DASK_LOGGING__DISTRIBUTED": "error",
        "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
        # All the GPUs' workers share one process, in which their timers would otherwise add up.
        "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
        "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "5s",
    }
    environment = {**os.environ, **settings, "PYTHONPATH": str(Path(__file__).parent.absolute())}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        Path(folder, "launches").mkdir()
        found = gpufair.detect(gpufair.generate("abcd", n=N_NODES, xi=0.3).graph, "louvain", seeds=[0], device="cpu")
        shuffled = np.random.default_rng(0).permuted(np.asarray(found).repeat(N_PARTITIONS, axis=0), axis=1)
        np.save(f"{folder}/partitions.npy", shuffled.astype(np.min_scalar_type(-1 - int(shuffled.max()))))
        processes = {}
        for role in ("scheduler", "cores", *(["gpus"] if n_gpus else [])):
            code = f"import asyncio, bench_cluster as b; asyncio.run(b.serve({folder!r}, {role!r}, {n_gpus}, {gpu}))"
            processes[role] = psutil.Popen([sys.executable, "-c", code], env=environment, stdin=subprocess.DEVNULL)
            stack.callback(processes[role].wait)
            stack.callback(processes[role].kill)
        while processes["scheduler"].poll() is None and not Path(folder, "scheduler.json").exists():
            time.sleep(0.1)
        yield Cluster(Path(folder), processes, n_gpus)


@cache
def stores() -> tempfile.TemporaryDirectory:
    """Keep every store until the end. Deleting one would slow the making of the next one's files."""
    return tempfile.TemporaryDirectory()


def louvain_on(n_graphs: int, n_seeds: int, keep: str) -> dict[str, Any]:
    graphs = [{"generator": "abcd", "n": N_NODES, "xi": 0.3, "instances": n_graphs}]
    return {"keep": keep, "seeds": n_seeds, "graphs": graphs, "methods": ["louvain"]}


def costs(keep: str) -> None:
    spenders = {
        "driver": "Driver",
        "scheduler": "Scheduler",
        "gpus": "GPU's worker",
        "cores": "Cores' worker",
        "children of cores": "Its children",
        "driver otherwise": "Driver, before and after",
    }
    rows = []
    for title, n_gpus, n_jobs in (("A simulated H100", 1, 300_000), ("Real cores", 0, 6000)):
        with cluster(n_gpus, H100) as running:
            running.sweep(louvain_on(1, 1, keep))
            least = running.sweep(louvain_on(1, 1, keep))
            at_rest = running.cost_of(lambda: time.sleep(10))
            for unit, shape in (("new graph, with one job", (3001, 1)), ("job", (1, n_jobs + 1))):
                used = running.sweep(louvain_on(*shape, keep))
                rests = (used["elapsed"] - least["elapsed"]) / at_rest["elapsed"]
                extra = [used.get(role, 0) - least.get(role, 0) - rests * at_rest.get(role, 0) for role in spenders]
                rows.append(
                    [title, unit, *(f"{round(max(1e3 * one / (math.prod(shape) - 1), 0), 5):.2g}" for one in extra)]
                )
    print(markdown(["Jobs run on", "CPU ms for each", *spenders.values()], rows))


def idle() -> None:
    """Count how often the driver's own thread wakes while its one job sleeps."""

    def sleep(graph: Any, *, seed: int, begun: str) -> Any:
        Path(begun).touch()
        time.sleep(IDLE_SECONDS + 5)
        return graph.degrees

    def n_wakings() -> int:
        return psutil.Process(threading.main_thread().native_id).num_ctx_switches().voluntary

    def watch(begun: Path) -> None:
        while not begun.exists():
            time.sleep(0.1)
        time.sleep(2)
        wakings, seconds = n_wakings(), time.process_time()
        time.sleep(IDLE_SECONDS)
        wakings, seconds = n_wakings() - wakings, time.process_time() - seconds
        print(f"In {IDLE_SECONDS} idle seconds the driver's thread woke {wakings} times.", end=" ")
        print(f"With Dask's client, its process took {1e3 * seconds:.0f} ms.\n")

    with cluster() as running:
        begun = running.folder / "begun"
        threading.Thread(target=watch, args=[begun], daemon=True).start()
        running.sweep({"graphs": [{"dataset": "karate"}], "methods": [{"name": sleep, "begun": str(begun)}]})


def busy(n_gpus: int, width: int, seconds: float, n_seeds: int, keep: str) -> None:
    n_graphs = max(1, round(n_gpus * seconds * width / SLOW_LAUNCH_SECONDS / n_seeds))
    with cluster(n_gpus, (width, SLOW_LAUNCH_SECONDS)) as running:
        used = running.sweep(louvain_on(n_graphs, n_seeds, keep))
        launches = [np.loadtxt(log, ndmin=2) for log in (running.folder / "launches").iterdir()]
    every = np.concatenate(launches)
    spans = {
        "from the first launch to the last": (every.min(), every.max()),
        "once all have begun, until one has ended": (max(map(np.min, launches)), min(map(np.max, launches))),
    }
    print(f"{n_gpus} simulated GPUs ran {n_graphs * n_seeds:,} jobs on {n_graphs:,} graphs in {len(every):,} batches.")
    for title, (start, end) in spans.items():
        share = np.diff(every.clip(start, end)).sum() / (end - start) / n_gpus
        print(f"Busy {title} ({end - start:.0f} s): {share:.1%}")
    del used["driver otherwise"], used["children of scheduler"], used["elapsed"]
    shares = ", ".join(f"{role} {seconds / np.ptp(every):.2f}" for role, seconds in used.items())
    print(f"Cores used meanwhile: {shares}. The machine's load is {os.getloadavg()[1]:.1f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=["costs", "idle", "busy"], default=["costs", "idle", "busy"])
    parser.add_argument("--gpus", type=int, default=32, help="simulated GPUs, each with a worker of its own")
    parser.add_argument("--width", type=int, default=16, help="the jobs that each runs in a quarter of a second")
    parser.add_argument("--seconds", type=float, default=180, help="the work of each")
    parser.add_argument("--seeds", type=int, default=100, help="their jobs on each graph")
    parser.add_argument("--keep", choices=["all", "scores"], default="all")
    arguments = parser.parse_args()
    print(f"On {machine()}\n")
    if "costs" in arguments.only:
        costs(arguments.keep)
    if "idle" in arguments.only:
        idle()
    if "busy" in arguments.only:
        busy(arguments.gpus, arguments.width, arguments.seconds, arguments.seeds, arguments.keep)


if __name__ == "__main__":
    main()
