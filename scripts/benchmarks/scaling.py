"""Measure each phase of a job, and peak memory, against graph size, batch size and worker count.

Every engine of the method is measured on every device present, on ABCD graphs with ξ = 0.4. Each point gets a new
process, a warm-up that is left out, and a synchronised device around each phase. It writes scaling.csv, scaling.md and
scaling.svg, and needs matplotlib, from the [bench] extra.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from measuring import in_new_process, machine, markdown, peak_megabytes, use_one_thread

PHASES = ("generate", "transfer", "detect", "score", "store")
BASE_NODES, BASE_BATCH = 10_000, 8
# An engine is not taken to a further point of an axis once one job, or one batch, takes this long.
SLOW_SECONDS = {"nodes": 1, "batch": 2}


def run_phases(method: str, engine: str, device: Any, n_nodes: int, n_jobs: int) -> dict[str, float]:
    """Do what a sweep does with one graph, and return the seconds of each phase."""
    import numpy as np

    import gpufair
    from gpufair.backend import to_host
    from gpufair.core import LabelBatch
    from gpufair.methods import METHODS, Request, resolve
    from gpufair.metrics import Scorer
    from gpufair.store import Store
    from gpufair.store.adding import FinishedJobs, job_files, write_files
    from gpufair.store.folder import new_part_name
    from gpufair.store.schema import RESULTS

    seconds = dict.fromkeys(PHASES, 0.0)

    @contextmanager
    def phase(name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        device.synchronise()
        seconds[name] += time.perf_counter() - started

    with phase("generate"):
        data = gpufair.generate("abcd", n=n_nodes, xi=0.4)
    with phase("transfer"):
        scorer = Scorer(data, device)
    found, seeds = METHODS.find(method), np.arange(n_jobs)
    request = Request(data.graph, seeds.tolist(), resolve(found, {}).parameters_on(data.n_true_communities))
    with phase("detect"):
        labels = found.engines[engine].run([request], device)[0]
    with phase("score"):
        scores = scorer.summary(labels, seeds)
    with phase("transfer"):
        labels = to_host(labels)
    with tempfile.TemporaryDirectory() as folder, phase("store"):
        rows = FinishedJobs({"graph_key": "graph", "method_key": method}, seeds, scores, LabelBatch(labels))
        write_files(job_files(Store.at(folder), new_part_name(), [rows], RESULTS.names))
    return seconds


def watch_gpu_memory(device: Any) -> Callable[[], float]:
    """Return a function that gives the most bytes that the device's allocator has held."""
    if device.has_rapids:
        import rmm.statistics

        rmm.statistics.enable_statistics()
        return lambda: rmm.statistics.get_statistics().peak_bytes
    return device.arrays.get_default_memory_pool().total_bytes if device.name == "cuda" else lambda: float("nan")


def measure_point(method: str, engine: str, device_name: str, n_nodes: int, n_jobs: int) -> dict[str, float]:
    """Return each phase's median milliseconds per job, with the graph's phases shared among the jobs."""
    from gpufair.backend import get_device

    device = get_device(device_name)
    gpu_bytes = watch_gpu_memory(device)
    run_phases(method, engine, device, min(n_nodes, 1000), 1)
    runs = [run_phases(method, engine, device, n_nodes, n_jobs)]
    while len(runs) < 5 and sum(sum(run.values()) for run in runs) < 1:
        runs.append(run_phases(method, engine, device, n_nodes, n_jobs))
    times = {name: statistics.median(run[name] for run in runs) * 1e3 / n_jobs for name in PHASES}
    return {**times, "total": sum(times.values()), "host_mb": peak_megabytes(), "gpu_mb": gpu_bytes() / 1e6}


def measure_sweep(method: str, engine: str, device: str, n_nodes: int, n_jobs: int, n_workers: int) -> dict[str, float]:
    """Time a real sweep, less a warm sweep of one job a worker, which is nearly all start-up."""
    import psutil

    import gpufair

    def timed(folder: Path, n_seeds: int) -> float:
        folder.mkdir()
        (folder / "sweep.toml").write_text(
            f'seeds = {n_seeds}\n[[graphs]]\ngenerator = "abcd"\nn = {n_nodes}\nxi = 0.4\n'
            f'[[methods]]\nname = "{method}"\nengine = "{engine}"\n'
        )
        started = time.perf_counter()
        gpufair.run_sweep(folder / "sweep.toml", folder, device=device, workers=n_workers, progress=False)
        return time.perf_counter() - started

    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(1) as thread:
        start_up = min(timed(Path(name, attempt), n_workers) for attempt in ("cold", "warm"))
        sweep, peak = thread.submit(timed, Path(name, "timed"), n_workers + n_jobs), 0
        while not sweep.done():
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in [psutil.Process(), *psutil.Process().children(True)]))
            time.sleep(0.1)
        total, rows = sweep.result() - start_up, gpufair.load_results(Path(name, "timed"))
    phases = {name: rows[f"{name}_seconds"].mean() * 1e3 for name in ("detect", "score")}
    return {**phases, "total": total * 1e3 / n_jobs, "host_mb": peak / 1e6}


def set_ups(method: str) -> list[tuple[str, str, int]]:
    """Return each engine with each device that it computes on, and how many of that device there are."""
    from dask.system import CPU_COUNT

    from gpufair.backend import count_gpus, rapids_installed
    from gpufair.methods import METHODS, usable_engines

    found, n_gpus = METHODS.find(method), count_gpus()
    on_cpu = [(engine, "cpu", CPU_COUNT) for engine in usable_engines(found, False)]
    usable = usable_engines(found, rapids_installed()) if n_gpus else []
    return [(engine, "cuda", n_gpus) for engine in usable if found.engines[engine].uses_gpu] + on_cpu


def study(options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    base_nodes = min(BASE_NODES, max(options.nodes))
    for engine, device, n_places in set_ups(options.method):
        where, case = {"engine": engine, "device": device}, (options.method, engine, device)
        points = {"nodes": lambda size: (size, BASE_BATCH), "batch": lambda size: (base_nodes, size)}
        for axis, point in points.items():
            for size in getattr(options, axis):
                found = in_new_process(measure_point, *case, *point(size))
                yield {"axis": axis, **where, "size": size, **found}
                if found["total"] * (size if axis == "batch" else 1) > SLOW_SECONDS[axis] * 1e3:
                    break
        for n_workers in (2**power for power in range(n_places.bit_length())):
            n_jobs = int(n_workers * options.sweep_seconds * 1e3 / found["total"]) + 1
            yield {
                "axis": "workers",
                **where,
                "size": n_workers,
                **in_new_process(measure_sweep, *case, base_nodes, n_jobs, n_workers),
            }


def plot(table: Any, title: str, path: Path) -> None:
    from matplotlib import rc_context, ticker
    from matplotlib.figure import Figure

    set_ups = table.groupby(["engine", "device"], sort=False)
    figure = Figure(figsize=(10, 2.6 * (len(set_ups) + 1)), layout="constrained")
    grid = figure.subplots(len(set_ups) + 1, 3, sharex="col")
    colours = dict(
        zip([*PHASES, "total"], ["#E69F00", "#56B4E9", "#009E73", "#D55E00", "#CC79A7", "black"], strict=True)
    )
    for column, (axis, label) in enumerate(
        {"nodes": "Nodes", "batch": "Jobs in a batch", "workers": "Workers"}.items()
    ):
        memory = grid[-1, column]
        for row, ((engine, device), rows) in enumerate(set_ups):
            points = rows[rows["axis"] == axis].set_index("size").dropna(axis=1, how="all")
            for name in (name for name in colours if name in points):
                grid[row, column].loglog(points[name], "o-", markersize=3, color=colours[name], label=name)
            for name in points.columns.intersection(["host_mb", "gpu_mb"]):
                memory.loglog(points[name], "s--", markersize=3, label=f"{engine} on {device}: {name[:-3]}")
            grid[row, 0].set_ylabel(f"{engine} on {device}\nms a job")
        memory.set_xlabel(label)
    workers = grid[-1, 2]
    workers.set_xscale("log", base=2)
    workers.xaxis.set_major_formatter(ticker.ScalarFormatter())
    grid[-1, 0].set_ylabel("Peak MB")
    grid[-1, 0].legend(fontsize="small")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=len(colours))
    figure.suptitle(title)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "gpufair"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--method", default="louvain")
    sizes = partial(parser.add_argument, type=int, nargs="+")
    sizes("--nodes", default=[10**3, 10**4, 10**5, 10**6], help=f"graph sizes, each with {BASE_BATCH} jobs")
    sizes("--batch", default=[1, 8, 64, 512, 4096], help=f"batch sizes, each at {BASE_NODES:,} nodes")
    parser.add_argument("--sweep-seconds", type=float, default=10, help="about how long each timed sweep runs")
    options = parser.parse_args()
    use_one_thread()
    import pandas as pd

    from gpufair.backend import count_gpus, get_device

    options.out.mkdir(parents=True, exist_ok=True)
    rows = []
    for row in study(options):
        print("{engine} on {device}, {axis} {size:,}: {total:.3g} ms a job".format(**row), flush=True)
        rows.append(row)
        (table := pd.DataFrame(rows)).to_csv(options.out / "scaling.csv", index=False)
    title = f"{options.method} on {machine()}" + (
        f" and {get_device('cuda').describe()['gpu']}" if count_gpus() else ""
    )
    shown = table.dropna(axis=1, how="all")
    cells = shown.map(
        lambda x: x if isinstance(x, str) else "" if pd.isna(x) else f"{x:,.0f}" if x >= 100 else f"{x:.3g}"
    )
    (options.out / "scaling.md").write_text(f"{title}, in ms a job.\n\n{markdown(shown.columns, cells.to_numpy())}")
    plot(table, title, options.out / "scaling.svg")
    print(f"The table and the plot are in {options.out}.")


if __name__ == "__main__":
    main()
