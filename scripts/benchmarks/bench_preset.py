#!/usr/bin/env python
"""Estimate the CPU time that each method takes in a preset, from a fixed sample of the preset's jobs.

The sample is the first graph of each kind, and the first two seeds of each randomised method. As in a sweep, each job
is a call of its own, on one thread, after a warm-up. The second seed stands for all the later ones, because the first
also pays for what a graph's seeds share. Generating the graphs and scoring the partitions are left out.

It uses only gpufair's public interface. So to measure another version, run it with that version's Python.
"""

import argparse
import itertools
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measuring import machine, markdown, use_one_thread

N_SAMPLED_SEEDS = 2
SCORES = ["nmi", "ib_mean", "ib_g", "phi_size_f1", "modularity", "n_communities"]
# A list that is one value, and not a grid of values.
LIST_PARAMETERS = {"shares", "group_shares"}


@dataclass(frozen=True)
class GraphKind:
    """One graph that stands for the `n_instances` of its kind in the preset."""

    name: str
    data: Any
    n_instances: int


def read_preset(name: str) -> dict[str, Any]:
    return tomllib.loads(subprocess.check_output([sys.executable, "-P", "-m", "gpufair", "preset", name], text=True))


def grid(table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a table of a sweep file once for each combination of the values that it lists."""
    choices = [
        value if isinstance(value, list) and key not in LIST_PARAMETERS else [value] for key, value in table.items()
    ]
    for values in itertools.product(*choices):
        yield dict(zip(table, values, strict=True))


def graph_kinds(preset: dict[str, Any], graph_seed: int) -> Iterator[GraphKind]:
    import gpufair

    for table in preset["graphs"]:
        for options in grid(table):
            if "dataset" in options:
                name = options.pop("dataset")
                yield GraphKind(name, gpufair.load(name, **options), 1)
                continue
            generator = options.pop("generator")
            n_instances = options.pop("instances", 1)
            name = options.pop("name", generator)
            varied = [f"{key}={value}" for key, value in options.items() if value != table[key]]
            data = gpufair.generate(generator, seed=graph_seed, **options)
            yield GraphKind(" ".join([name, *varied]), data, n_instances)


def sample_jobs(kind: GraphKind, setting: dict[str, Any], n_seeds: int, n_sampled: int) -> list[dict[str, Any]]:
    """Run a method on one graph. Return a row for each job, with the number of the preset's jobs that it stands for."""
    import gpufair

    parameters = dict(setting)
    method = parameters.pop("name")
    rows = []
    for seed in range(min(n_seeds, n_sampled)):
        started = time.process_time()
        labels = gpufair.detect(kind.data, method, seeds=[seed], device="cpu", **parameters)
        seconds = time.process_time() - started
        scores = gpufair.evaluate(kind.data.graph, kind.data.truth, labels, unassigned="singleton").summary
        n_seeds_like_it = 1 if seed == 0 else (n_seeds - 1) / (min(n_seeds, n_sampled) - 1)
        row = {"method": method, "graph": kind.name, "seed": seed, "seconds": seconds}
        rows.append({**row, "n_jobs": kind.n_instances * n_seeds_like_it, **scores[SCORES].iloc[0]})
    return rows


def usable_settings(preset: dict[str, Any], wanted: list[str]) -> list[dict[str, Any]]:
    """Warm each method up on the karate club, and leave out those whose library is missing."""
    import gpufair

    usable = []
    for setting in itertools.chain.from_iterable(map(grid, preset["methods"])):
        if wanted and setting["name"] not in wanted:
            continue
        try:
            gpufair.detect("karate", setting["name"], device="cpu")
        except ImportError as error:
            print(f"Left out {setting['name']}. {error}", file=sys.stderr)
        else:
            usable.append(setting)
    return usable


def print_estimate(jobs: Any) -> None:
    from gpufair.methods import METHODS

    jobs = jobs.assign(minutes=jobs["seconds"] * jobs["n_jobs"] / 60)
    by_method = jobs.groupby("method")[["n_jobs", "minutes"]].sum().sort_values("minutes", ascending=False)
    total = by_method["minutes"].sum()
    gpu_minutes = 0
    rows = []
    for name, n_jobs, minutes in by_method.itertuples():
        can_use_gpu = any(engine.uses_gpu for engine in METHODS.find(name).engines.values())
        gpu_minutes += minutes if can_use_gpu else 0
        rows.append([f"`{name}`", f"{n_jobs:,.0f}", f"{60 * minutes / n_jobs:.3f}", f"{minutes:.1f}"])
    print(markdown(["Method", "Jobs", "CPU seconds a job", "CPU minutes"], rows))
    print(f"In all, an estimated {total:,.1f} CPU minutes ({total / 60:.2f} hours) on one of {machine()}.")
    print(f"Methods that can run on a GPU take {gpu_minutes / total:.0%} of that.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("preset", help="such as group or individual")
    parser.add_argument("methods", nargs="*", help="methods to time; by default, all of the preset's")
    parser.add_argument("--graph-seed", type=int, default=0, help="the seed of the generated graphs")
    parser.add_argument("--seeds", type=int, default=N_SAMPLED_SEEDS, help="seeds to run on each graph, from 2")
    parser.add_argument("--out", type=Path, help="a CSV file for each sampled job's time and scores")
    options = parser.parse_args()
    if options.seeds < N_SAMPLED_SEEDS:
        parser.error(f"--seeds must be at least {N_SAMPLED_SEEDS}")
    use_one_thread()
    import pandas as pd

    from gpufair.methods import METHODS

    preset = read_preset(options.preset)
    settings = usable_settings(preset, options.methods)
    if not settings:
        parser.error(f"{options.preset} has none of these methods that can run here")
    rows = []
    for kind in graph_kinds(preset, options.graph_seed):
        print(f"Timing on {kind.name}", file=sys.stderr, flush=True)
        for setting in settings:
            n_seeds = preset["seeds"] if METHODS.find(setting["name"]).randomised else 1
            rows += sample_jobs(kind, setting, n_seeds, options.seeds)
        if options.out:
            pd.DataFrame(rows).to_csv(options.out, index=False)
    print_estimate(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
