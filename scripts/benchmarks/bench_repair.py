"""What repair does to the fast methods' scores, every case that it harms, and its time through each interface."""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from measuring import machine, markdown, study_graphs, use_one_thread

use_one_thread()

import pandas as pd  # noqa: E402

import gpufair  # noqa: E402

FAST = [
    "louvain",
    "leiden",
    "ecg",
    "cpm",
    "significance",
    "surprise",
    "infomap",
    "label-propagation",
    "chinese-whispers",
    "fluid",
]
# Repair was tuned on seed 1000.
FIRST_SEED = 2000
N_TIMED_SEEDS = 20


def unseen_networks(only: str) -> Iterator[tuple[str, gpufair.Dataset]]:
    """Yield the real networks that repair was not tuned on."""
    if re.search(only, "karate"):
        yield "karate", gpufair.load("karate")
    for name in ("highschool_facebook", "highschool_diaries"):
        if (folder := os.environ.get("GPUFAIR_TEST_DATA")) and re.search(only, name):
            real = Path(folder, "real", name)
            yield name, gpufair.load(real / "edges.csv", truth=real / "nodes.csv", truth_column="class")


def scores(n_seeds: int, only: str) -> pd.DataFrame:
    """Return the mean scores of each graph and method, before repair and after."""
    frames = []
    for seed in range(FIRST_SEED, FIRST_SEED + n_seeds):
        for name, data in chain(study_graphs(seed, only), unseen_networks(only)):
            summary = gpufair.compare(data, FAST, seeds=[seed], repair=[False, True]).summary
            parts = summary["method"].str.partition(" ")
            frames.append(summary.assign(graph=name, method=parts[0], repaired=parts[2] == "repair=true"))
    return pd.concat(frames).pivot_table(["ib_rms", "ami"], ["graph", "method"], "repaired", sort=False)


def print_effects(means: pd.DataFrame) -> None:
    def change(row: pd.Series, score: str) -> str:
        return f"{row[score, False]:.3f} → {row[score, True]:.3f}"

    rows = []
    for graph, own in means.groupby("graph", sort=False):
        rise = (own["ib_rms", True] - own["ib_rms", False]).droplevel("graph").round(3).sort_values(ascending=False)
        harmed = ", ".join(f"`{method}` +{amount:.3f}" for method, amount in rise[~(rise <= 0)].items())
        rows.append([graph, change(own.mean(), "ib_rms"), change(own.mean(), "ami"), harmed])
    print(markdown(["Graph", "`ib_rms`", "AMI", "Harmed: the rise in `ib_rms`"], rows))
    rows = [
        [method, change(own.mean(), "ib_rms"), change(own.mean(), "ami")] for method, own in means.groupby("method")
    ]
    print(markdown(["Method", "`ib_rms`", "AMI"], rows))


def cpu_seconds(call: Callable[[], object]) -> float:
    """Return the least CPU time of three calls, with that of the processes that they wait for."""

    def used() -> float:
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    times = []
    for _ in range(3):
        started = used()
        call()
        times.append(used() - started)
    return min(times)


def print_times(folder: Path) -> None:
    rows = []
    for n_nodes in (1000, 10_000, 100_000):
        data = gpufair.generate("abcd", n=n_nodes, xi=0.4, seed=FIRST_SEED)
        find = partial(gpufair.detect, data, "louvain", device="cpu")
        calls = (
            find,
            partial(gpufair.repair, data, find(), device="cpu"),
            partial(gpufair.detect, data, "consensus", device="cpu"),
        )
        rows.append([f"{n_nodes:,}", *(f"{1000 * cpu_seconds(call):,.0f}" for call in calls)])
    print(markdown(["Nodes", "`louvain`, ms", "`repair` of its labels, ms", "`consensus`, ms"], rows))

    data, edges = gpufair.generate("abcd", n=10_000, xi=0.4, seed=FIRST_SEED), folder / "edges.csv"
    pd.DataFrame(data.graph.edges, columns=["source", "target"]).to_csv(edges, index=False)

    def sweep(repair: bool) -> float:
        spec = {"seeds": N_TIMED_SEEDS, "graphs": [{"file": edges}], "methods": [{"name": "louvain", "repair": repair}]}
        gpufair.run_sweep(spec, out=(out := folder / str(repair)), workers=1, device="cpu")
        return float(gpufair.load_results(out)["detect_seconds"].sum())

    def command(repair: bool) -> None:
        options = f"--method louvain --seeds {N_TIMED_SEEDS} -p repair={repair} --device cpu".split()
        subprocess.run([sys.executable, "-m", "gpufair", "evaluate", edges, *options], check=True, capture_output=True)

    interfaces: dict[str, Callable[..., object]] = {
        "`detect`": partial(gpufair.detect, data, "louvain", seeds=range(N_TIMED_SEEDS), device="cpu"),
        "`compare`": partial(gpufair.compare, data, "louvain", seeds=N_TIMED_SEEDS, device="cpu"),
        "`gpufair evaluate`": command,
    }
    rows = [
        [name, *(f"{cpu_seconds(partial(call, repair=repair)):.2f}" for repair in (False, True))]
        for name, call in interfaces.items()
    ]
    rows.append(["A sweep's `detect_seconds`, by the clock", *(f"{sweep(repair):.2f}" for repair in (False, True))])
    print(markdown([f"{N_TIMED_SEEDS} seeds of `louvain`", "Seconds", "With repair"], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["effects", "times"])
    parser.add_argument("--seeds", type=int, default=3, help="graphs of each kind, and runs on each real network")
    parser.add_argument("--only", default="", help="a pattern for the graphs' names")
    options = parser.parse_args()
    print(machine(), end="\n\n")
    if options.part == "effects":
        print_effects(scores(options.seeds, options.only))
    else:
        with tempfile.TemporaryDirectory() as folder:
            print_times(Path(folder))


if __name__ == "__main__":
    main()
