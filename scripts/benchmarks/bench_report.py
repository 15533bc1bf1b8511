"""Measure the CPU time of short commands that write a report, and a report's time and size on 100,000 jobs.

    python scripts/benchmarks/bench_report.py [--only short|large] [--store DIR] [--nodes 200] [--python PATH]

Each short command has a peer that reads the same input and makes no report. `--python` measures another installation.

The large store is a real sweep: 10 kinds of ABCD graph × 10 graphs × 40 settings × 25 seeds. With `--store` it is kept,
and a second run goes straight to the report. Its peer is the least that any summary must do: load the rows and average
them. Each row is a new process, start-up included.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import markdown, use_one_thread

SWEEP = """
seeds = 25
[[graphs]]
generator = "abcd"
n = {n_nodes}
xi = [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5]
min_community = 10
max_community = 50
min_degree = 3
max_degree = 9
instances = 10
[[methods]]
name = "louvain"
resolution = {resolutions}
"""
ONE_JOB = """
[[graphs]]
dataset = "karate"
[[methods]]
name = "leiden"
"""
N_ROUNDS = 5
PEER = """
import sys, gpufair
gpufair.load_results(sys.argv[1]).groupby(["graph_parameters", "parameters"]).mean(numeric_only=True)
"""


def run(python: str, *arguments: object) -> tuple[float, float]:
    """Return the wall-clock and CPU seconds of a Python process."""
    before = os.times()
    started = time.perf_counter()
    subprocess.run([python, "-P", *map(str, arguments)], check=True, capture_output=True)
    seconds = time.perf_counter() - started
    after = os.times()
    return seconds, after.children_user + after.children_system - before.children_user - before.children_system


def short_commands(python: str, folder: Path) -> str:
    spec = folder / "one.toml"
    spec.write_text(ONE_JOB)
    store = folder / "one"
    run(python, "-m", "gpufair", "sweep", spec, "--out", store, "--workers", 1, "--no-report")
    evaluate = ["-m", "gpufair", "evaluate", "karate", "--method", "leiden", "--method", "louvain"]
    rows = []
    for title, command, peer_title, peer in (
        ("`evaluate karate --out`, two methods", evaluate, "With `--json` in place of `--out`", [*evaluate, "--json"]),
        ("`report` on a sweep of one job", ["-m", "gpufair", "report", store], "Load and average", ["-c", PEER, store]),
    ):
        # Each round writes in a new folder, so that nothing is left from the last. The first round warms the caches.
        outs = [folder / f"{len(rows)}-{number}" for number in range(N_ROUNDS + 1)]
        rounds = [(run(python, *command, "--out", out)[1], run(python, *peer)[1]) for out in outs][1:]
        cpu, peer_cpu = map(statistics.median, zip(*rounds, strict=True))
        rows.append([title, f"{cpu:.2f}", peer_title, f"{peer_cpu:.2f}", f"{cpu / peer_cpu:.2f}"])
    return markdown(["Command", "CPU seconds", "Its peer", "CPU seconds", "× peer"], rows)


def large_store(python: str, folder: Path, store: Path, n_nodes: int, n_workers: int) -> str:
    spec = folder / "sweep.toml"
    spec.write_text(SWEEP.format(n_nodes=n_nodes, resolutions=[step / 10 for step in range(1, 41)]))
    run(python, "-m", "gpufair", "sweep", spec, "--out", store, "--workers", n_workers, "--no-report")
    peer_seconds, peer_cpu = run(python, "-c", PEER, store)
    rows = [["Load and average", f"{peer_seconds:.1f}", f"{peer_cpu:.1f}", "1.0", "", ""]]
    for figures in ("none", "svg"):
        out = folder / figures
        seconds, cpu = run(python, "-m", "gpufair", "report", store, "--out", out, "--figures", figures)
        page = (out / "report.html").stat().st_size
        everything = sum(path.stat().st_size for path in out.rglob("*.*"))
        figures_of_row = seconds, cpu, cpu / peer_cpu, page / 1e6, everything / 1e6
        rows.append([f"`report --figures {figures}`", *(f"{value:.1f}" for value in figures_of_row)])
    return markdown(["Command", "Seconds", "CPU seconds", "× peer", "Page MB", "All MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["short", "large"])
    parser.add_argument("--store", type=Path)
    parser.add_argument("--nodes", type=int, default=200)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--python", default=sys.executable)
    arguments = parser.parse_args()
    use_one_thread()
    with tempfile.TemporaryDirectory() as name:
        if arguments.only != "large":
            print(short_commands(arguments.python, Path(name)))
        if arguments.only != "short":
            store = arguments.store or Path(name, "store")
            print(large_store(arguments.python, Path(name), store, arguments.nodes, arguments.workers))


if __name__ == "__main__":
    main()
