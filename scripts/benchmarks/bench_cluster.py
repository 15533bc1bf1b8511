"""Measure what a sweep costs its driver and its scheduler, and how busy it keeps many GPUs. Needs no GPU.

    python scripts/bench_cluster.py [--only costs busy] [--gpus 32] [--width 16] [--seconds 180] [--keep all]

The scheduler and the workers are other processes, on loopback. The graphs are ABCD with 10,000 nodes. A simulated GPU
only waits, and returns labels and scores that it made beforehand; everything else is the real sweep. A cost is the
difference in CPU time between a large and a small sweep, planning and the closing table included.
"""

import argparse
import asyncio
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import psutil

import gpufair
from measuring import machine, markdown

N_NODES = 10_000
# A launch runs this many jobs side by side, in this many seconds: the estimate for Louvain on an H100.
# Dozens of those would need dozens of cores to encode their labels, so slower ones have as many batches, but smaller.
FAST_GPU, SLOW_LAUNCH_SECONDS = (528, 0.035), 0.25
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def simulate_lane(width: int, seconds: float, folder: str) -> None:
    """Make this lane's `cuda` device one that waits, and logs when it did."""
    from gpufair.backend import get_device
    from gpufair.methods import METHODS
    from gpufair.metrics import SCORES
    from gpufair.sweep.worker import child

    if "CUDA_VISIBLE_DEVICES" not in os.environ:
        # On a cluster, the lanes that generate graphs would not take their workers' cores.
        os.nice(5)
        return
    device, rng, names = get_device("cpu"), np.random.default_rng(), list(SCORES.built_in)
    partitions = np.load(f"{folder}/partitions.npy", mmap_mode="r")
    kernel = METHODS.built_in["louvain"].engines["kernel"]

    def run(requests: Sequence[Any], _: object) -> list[Any]:
        if requests[0].graph.n_nodes == N_NODES:
            started, length = time.time(), seconds * math.ceil(sum(len(one.seeds) for one in requests) / width)
            time.sleep(length)
            with Path(folder, "launches", str(os.getpid())).open("a") as file:
                file.write(f"{started} {started + length}\n")
        return [np.asarray(partitions)[rng.integers(256) - np.arange(len(one.seeds)) % 256] for one in requests]

    def summaries(batches: Sequence[Any], _: object) -> list[dict[str, Any]]:
        return [{name: rng.random(len(batch[1])) * (name[:2] != "n_") for name in names} for batch in batches]

    scorer = SimpleNamespace(for_each=lambda datasets, _: list(datasets), summaries=summaries)
    engine = SimpleNamespace(**{name: getattr(kernel, name) for name in dir(kernel) if name[0] != "_"} | {"run": run})
    METHODS.built_in["louvain"] = replace(METHODS.built_in["louvain"], engines={"kernel": engine})
    vars(device).update(blocks_for_jobs=lambda *_: width, free_bytes=lambda: 80 * 2**30)
    vars(child).update(get_device=lambda _: device, Scorer=scorer)


async def serve(folder: str, n_workers: int, gpu: tuple[int, float] | None) -> None:
    """Be the scheduler; or some workers, each a machine with two cores, or with one and a simulated GPU."""
    from distributed import Scheduler, Worker, get_worker

    from gpufair.sweep.worker import lanes, survey

    file = f"{folder}/scheduler.json"
    if gpu:
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        simulation = f"import bench_cluster; bench_cluster.simulate_lane(*{gpu}, {folder!r}); from"
        lanes._LAUNCH = lanes._LAUNCH.replace("from", simulation)
        host = SimpleNamespace(gethostname=lambda: get_worker().address)
        vars(survey).update(count_gpus=lambda: 1, socket=host, library_version=cache(survey.library_version))
    options = {"scheduler_file": file, "nthreads": 1 if gpu else 2, "memory_limit": 0, "local_directory": folder}
    servers = [Worker(**options, **LOOPBACK) for _ in range(n_workers)]
    await asyncio.gather(*servers or [Scheduler(port=0, scheduler_file=file, dashboard=False, **LOOPBACK)])
    await asyncio.Event().wait()


@contextmanager
def cluster(n_workers: int, gpu: tuple[int, float] | None) -> Iterator[tuple[Path, list[psutil.Popen]]]:
    """Yield a folder with the scheduler's file, and the processes of the scheduler and of the workers."""
    quiet = {"DASK_LOGGING__DISTRIBUTED": "error", "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}
    environment = {**os.environ, **quiet, "PYTHONPATH": str(Path(__file__).parent.absolute())}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        Path(folder, "launches").mkdir()
        found = gpufair.detect(gpufair.generate("abcd", n=N_NODES, xi=0.3).graph, "louvain", seeds=[0], device="cpu")
        np.save(f"{folder}/partitions.npy", np.random.default_rng(0).permuted(found.repeat(256, axis=0), axis=1))
        processes = []
        for count in (0, n_workers):
            code = f"import asyncio, bench_cluster; asyncio.run(bench_cluster.serve({folder!r}, {count}, {gpu}))"
            processes.append(
                process := psutil.Popen([sys.executable, "-c", code], env=environment, stdin=subprocess.DEVNULL)
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
        while processes[0].poll() is None and not Path(folder, "scheduler.json").exists():
            time.sleep(0.1)
        yield Path(folder), processes


@cache
def stores() -> tempfile.TemporaryDirectory:
    """Keep every store until the end. Deleting one would count as the driver's work, and slow ext4's next files."""
    return tempfile.TemporaryDirectory()


def sweep(folder: Path, n_workers: int, n_graphs: int, n_seeds: int, *, device: str, keep: str) -> None:
    graphs = [{"generator": "abcd", "n": N_NODES, "xi": 0.3, "instances": n_graphs}]
    spec = {"keep": keep, "seeds": n_seeds, "graphs": graphs, "methods": ["louvain"]}
    where = {"scheduler_file": folder / "scheduler.json", "workers": n_workers, "device": device}
    out = tempfile.mkdtemp(dir=stores().name)
    if gpufair.run_sweep(spec, out, progress=False, **where).counts["ok"] != n_graphs * n_seeds:
        sys.exit(f"Some jobs failed: {gpufair.load_results(out)['reason'].dropna().iloc[0]}")


def costs(keep: str) -> None:
    rows = []
    for lanes, gpu, n_jobs in (("2 real cores", None, 6000), ("A simulated H100", FAST_GPU, 100_000)):
        with cluster(1, gpu) as (folder, processes):

            def so_far() -> Any:
                times = [one.cpu_times() for one in (psutil.Process(), *processes)]
                return np.array([times[0].user, *(one.user + one.system for one in times)])

            def cpu_seconds(n_graphs: int, n_seeds: int, device: str = "cuda" if gpu else "cpu") -> Any:
                before = so_far()
                sweep(folder, 1, n_graphs, n_seeds, device=device, keep=keep)
                return so_far() - before

            _, least = cpu_seconds(1, 1), cpu_seconds(1, 1)
            for unit, shape in (("new graph, with one job", (1501, 1)), ("job", (1, n_jobs + 1))):
                each = (cpu_seconds(*shape) - least) / (math.prod(shape) - 1)
                rows.append([lanes, unit, *(f"{1e3 * seconds:.2g}" for seconds in each)])
    spenders = ["Driver, without system calls", "Driver", "Scheduler", "Dask worker, without its lanes"]
    print(markdown(["Lanes", "CPU ms for each", *spenders], rows))


def busy(n_gpus: int, width: int, seconds: float, keep: str) -> None:
    n_seeds = 100
    n_graphs = round(n_gpus * seconds * width / SLOW_LAUNCH_SECONDS / n_seeds)
    with cluster(n_gpus, (width, SLOW_LAUNCH_SECONDS)) as (folder, processes):
        usage: list[list[float]] = []
        psutil.cpu_percent()
        with ThreadPoolExecutor() as thread:
            running = thread.submit(sweep, folder, n_gpus, n_graphs, n_seeds, device="cuda", keep=keep)
            while wait([running], 0.5).not_done:
                usage.append([time.time(), *(sum(one.cpu_times()[:2]) for one in (psutil.Process(), processes[0]))])
        running.result()
        print(f"This machine's cores were {psutil.cpu_percent():.0f}% busy.")
        launches = [np.loadtxt(log, ndmin=2) for log in (folder / "launches").iterdir()]
    every = np.concatenate(launches)
    spans = {
        "from the first launch to the last": (every.min(), every.max()),
        "once all have begun, until one has ended": (max(map(np.min, launches)), min(map(np.max, launches))),
    }
    print(f"{n_gpus} simulated GPUs ran {n_graphs * n_seeds:,} jobs on {n_graphs:,} graphs in {len(every):,} launches.")
    for title, (start, end) in spans.items():
        share = np.diff(every.clip(start, end)).sum() / (end - start) / n_gpus
        print(f"Busy {title} ({end - start:.0f} s): {share:.1%}")
    times, *spent = np.transpose(usage)
    n_launches = np.count_nonzero((start < every[:, 0]) & (every[:, 0] < end))
    driver, scheduler = (1e3 * np.ptp(np.interp([start, end], times, one)) / n_launches for one in spent)
    print(f"All CPU time in the latter, for each launch: the driver {driver:.1f} ms, the scheduler {scheduler:.1f} ms.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=["costs", "busy"], default=["costs", "busy"])
    parser.add_argument("--gpus", type=int, default=32, help="simulated GPUs, each with a worker of its own")
    parser.add_argument("--width", type=int, default=16, help="the jobs that each runs in a quarter of a second")
    parser.add_argument("--seconds", type=float, default=180, help="the work of each")
    parser.add_argument("--keep", choices=["all", "scores"], default="all")
    arguments = parser.parse_args()
    print(f"On {machine()}\n")
    if "costs" in arguments.only:
        costs(arguments.keep)
    if "busy" in arguments.only:
        busy(arguments.gpus, arguments.width, arguments.seconds, arguments.keep)


if __name__ == "__main__":
    main()
