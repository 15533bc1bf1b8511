"""Measure a sweep's start-up, its throughput, its driver's memory, and the time that a finished one takes to resume.

    python scripts/benchmarks/bench_sweep.py football.gml [--jobs 100000] [--large 1000000] [--graphs 2000]

Each sweep is the real command in a new process, start-up included. The peers, in the same run and on one core, are
the same jobs through `gpufair.detect` and `gpufair.evaluate` with nothing stored, and igraph's Louvain alone.
A sweep of many small graphs, with one job each, is set beside generating, detecting and scoring them in a loop.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    driver_bytes: int


SMALL_ABCD = {"n": 200, "xi": 0.3, "min_community": 10, "max_community": 50, "max_degree": 20}


def sweep(arguments: argparse.Namespace, folder: Path, n_jobs: int, *, a_graph_each: bool = False) -> Usage:
    spec = folder / "sweep.toml"
    graphs: dict[str, object] = {"file": str(arguments.graph.absolute()), "truth_column": arguments.truth_column}
    if a_graph_each:
        graphs = {"generator": "abcd", "instances": n_jobs, **SMALL_ABCD}
    lines = [
        f"seeds = {1 if a_graph_each else n_jobs}",
        "[[graphs]]",
        *(f"{key} = {json.dumps(value)}" for key, value in graphs.items()),
        f"[[methods]]\nname = 'louvain'\nengine = '{arguments.engine}'",
    ]
    spec.write_text("\n".join(lines))
    out = folder / f"{n_jobs}-{a_graph_each}"
    options = ["--out", out, "--workers", arguments.workers, "--device", arguments.device]
    command = [sys.executable, "-m", "gpufair", "sweep", spec, "--no-report", *options]
    before, started, peak = os.times(), time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        driver = psutil.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT)
        while driver.poll() is None:
            peak = max(peak, driver.memory_info().rss)
            time.sleep(0.02)
        seconds, after = time.perf_counter() - started, os.times()
        output.seek(0)
        if f"{n_jobs:,} ok." not in (text := output.read()):
            sys.exit(f"The sweep did not finish:\n{text}")
    cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return Usage(seconds, cpu_seconds, peak)


def peer_rates(arguments: argparse.Namespace, n_jobs: int = 3000) -> dict[str, float]:
    """Return jobs per CPU second."""
    import igraph

    import gpufair

    data = gpufair.load(arguments.graph, truth_column=arguments.truth_column)
    converted = igraph.Graph(n=data.graph.n_nodes, edges=data.graph.edges)

    def in_process(n_runs: int) -> None:
        labels = gpufair.detect(data.graph, "louvain", seeds=range(n_runs), device="cpu", engine=arguments.engine)
        gpufair.evaluate(data.graph, data.truth, labels, device="cpu")

    def igraph_alone(n_runs: int) -> None:
        for _ in range(n_runs):
            converted.community_multilevel()

    rates = {}
    for name, run in {"detect and evaluate, nothing stored": in_process, "igraph, no scores": igraph_alone}.items():
        run(2)
        started = time.process_time()
        run(n_jobs)
        rates[name] = n_jobs / (time.process_time() - started)
    return rates


def loop_seconds(arguments: argparse.Namespace) -> float:
    """Return the CPU time of generating, detecting and scoring the small graphs."""
    import gpufair
    from gpufair.backend import get_device
    from gpufair.metrics import Scorer

    for seed in range(-1, arguments.graphs):
        if seed == 0:
            started = time.process_time()
        data = gpufair.generate("abcd", seed=abs(seed), **SMALL_ABCD)
        labels = gpufair.detect(data.graph, "louvain", seeds=[0], device="cpu", engine=arguments.engine)
        Scorer(data, get_device("cpu")).summary(labels)
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", type=Path, help="a graph file that holds its truth, such as football.gml")
    parser.add_argument("--truth-column", default="value")
    parser.add_argument("--jobs", type=int, default=100_000, help="jobs in the timed sweep")
    parser.add_argument("--large", type=int, default=1_000_000, help="jobs in the sweep that is resumed; 0 skips it")
    parser.add_argument("--graphs", type=int, default=2000, help="small graphs in their sweep; 0 skips it")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--engine", default="auto")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"

    print(f"{'':38}{'seconds':>8}{'CPU s':>8}{'jobs/CPU s':>12}{'driver MB':>11}")
    runs = {"1 job": 1, f"{arguments.jobs:,} jobs": arguments.jobs}
    if arguments.large:
        runs |= {f"{arguments.large:,} jobs": arguments.large, "the same again, nothing to run": arguments.large}
    rates = {}
    with tempfile.TemporaryDirectory() as name:
        # Python may first have to compile its modules.
        sweep(arguments, Path(name), 2)
        for title, n_jobs in runs.items():
            usage = sweep(arguments, Path(name), n_jobs)
            rate = "" if n_jobs in (1, *rates) else f"{rates.setdefault(n_jobs, n_jobs / usage.cpu_seconds):,.0f}"
            print(f"{title:38}{usage.seconds:8.1f}{usage.cpu_seconds:8.1f}{rate:>12}{usage.driver_bytes / 1e6:11.0f}")
    own_rate = rates[arguments.jobs]
    for title, rate in peer_rates(arguments).items():
        print(f"{title:55}{rate:12,.0f}   the sweep of {arguments.jobs:,} is {own_rate / rate:.2f}× this")
    if arguments.graphs:
        with tempfile.TemporaryDirectory() as name:
            usage, loop = sweep(arguments, Path(name), arguments.graphs, a_graph_each=True), loop_seconds(arguments)
        print(
            f"\n{arguments.graphs:,} small graphs take {usage.seconds:.1f} s, or {usage.cpu_seconds:.1f} CPU s. "
            f"That is {usage.seconds / loop:.2f}× and {usage.cpu_seconds / loop:.2f}× the loop's {loop:.1f} s."
        )


if __name__ == "__main__":
    main()
