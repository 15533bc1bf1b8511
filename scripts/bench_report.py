"""Measure what the report adds to short commands, and its time and size on a store of 100,000 jobs.

    python scripts/bench_report.py [--only short|large] [--store DIR] [--nodes 200] [--workers 2] [--python PATH]

The short commands' peers are the same commands with `--no-report`. `--python` measures another installation.

The large store is a real sweep: 10 kinds of ABCD graph × 10 graphs × 40 settings × 25 seeds. With `--store` it is kept,
and a second run goes straight to the report. Its peer is the least that any summary must do: load the rows and average
them. Each row is a new process, start-up included.
"""

import argparse
import os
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
PEER = """
import sys, gpufair
gpufair.load_results(sys.argv[1]).groupby(["graph_parameters", "parameters"]).mean(numeric_only=True)
"""


def run(python: str, *arguments: object) -> tuple[float, float]:
    """Return the wall-clock and CPU seconds of a Python process."""
    before, started = os.times(), time.perf_counter()
    subprocess.run([python, "-P", *map(str, arguments)], check=True, capture_output=True)
    seconds, after = time.perf_counter() - started, os.times()
    return seconds, after.children_user + after.children_system - before.children_user - before.children_system


def short_commands(python: str, folder: Path) -> str:
    commands = {
        "A finished `sweep quick`, again": ["sweep", "quick", "--out", folder / "quick"],
        "`evaluate karate --out`": [
            "evaluate",
            "karate",
            "--method",
            "leiden",
            "--method",
            "louvain",
            "--out",
            folder / "one",
        ],
    }
    rows = []
    for title, command in commands.items():
        run(python, "-m", "gpufair", *command)
        rounds = [[run(python, "-m", "gpufair", *command, *more) for more in ([], ["--no-report"])] for _ in range(3)]
        (seconds, cpu), (peer, peer_cpu) = (map(min, zip(*own, strict=True)) for own in zip(*rounds, strict=True))
        rows.append([title, *(f"{value:.2f}" for value in (seconds, peer, cpu, peer_cpu, cpu / peer_cpu))])
    return markdown(["Command", "Seconds", "With --no-report", "CPU seconds", "With --no-report", "× that"], rows)


def large_store(python: str, folder: Path, store: Path, n_nodes: int, n_workers: int) -> str:
    spec = folder / "sweep.toml"
    spec.write_text(SWEEP.format(n_nodes=n_nodes, resolutions=[step / 10 for step in range(1, 41)]))
    run(python, "-m", "gpufair", "sweep", spec, "--out", store, "--workers", n_workers, "--no-report")
    peer_seconds, peer_cpu = run(python, "-c", PEER, store)
    rows = [["Load and average", f"{peer_seconds:.1f}", f"{peer_cpu:.1f}", "1.0", "", ""]]
    for figures in ("svg", "none"):
        out = folder / figures
        seconds, cpu = run(python, "-m", "gpufair", "report", store, "--out", out, "--figures", figures)
        page, everything = (out / "report.html").stat().st_size, sum(f.stat().st_size for f in out.rglob("*.*"))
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
