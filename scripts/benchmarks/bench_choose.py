"""Measure how well `choose` picks on real networks, and how long it takes.

    python scripts/benchmarks/bench_choose.py [picks] [placebos] [time]

The networks are in GPUFAIR_TEST_DATA/real, and are read without weights.

picks      Hides each network's truth, and picks with no labels, with the true number of communities, and with labelled
           samples. Regret is the pick's true RMS IB, less the lowest that any of 15 settings with at least half the
           best AMI reaches.
placebos   Counts how often the answer names a gap between groups that were dealt among nodes of equal degree.
time       Runs the command on twitch_de, and on a generated graph of a million nodes.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gpufair
from gpufair.analysis.choice import pick
from gpufair.choosing.field import RESOLUTIONS
from measuring import in_new_process, machine, markdown

REAL = Path(os.environ.get("GPUFAIR_TEST_DATA", "."), "real")
REFERENCE_FIELD = [
    {"name": "leiden", "resolution": list(RESOLUTIONS)},
    *("louvain", "infomap", "significance", "surprise", "label-propagation", "ecg", "consensus", "sbm"),
]


def networks() -> Iterator[tuple[str, gpufair.Dataset]]:
    def load(source: Any, **options: Any) -> gpufair.Dataset:
        return gpufair.load(source, weights="none", **options)

    for name in ("football", "polbooks", "polblogs"):
        yield name, load(REAL / name / f"{name}.gml", truth_column="value")
    email = REAL / "email_eu_core" / "email-Eu-core"
    yield email.name, load(f"{email}.txt", truth=f"{email}-department-labels.txt")
    columns = dict.fromkeys(("primary_school", "highschool_facebook", "highschool_diaries"), "class")
    columns["netzschleuder_wiki_science"] = "Class"
    columns |= dict.fromkeys(("congress_twitter", "addhealth_13", "addhealth_16", "addhealth_84"), "truth")
    columns |= dict.fromkeys(("openflights", "wikispeedia", "cora"), "truth")
    for name, column in columns.items():
        yield name, load(REAL / name / "edges.csv", truth=REAL / name / "nodes.csv", truth_column=column)
    os.environ["GPUFAIR_CACHE"] = str(REAL / "sociopatterns")
    for name in ("high-school", "primary-school", "workplace"):
        data = gpufair.load(name).finest
        yield name, replace(data, graph=replace(data.graph, groups=None, groupings={}))


def picks_on(data: gpufair.Dataset, n_labels: int, n_samples: int) -> dict[str, float]:
    reference = gpufair.compare(data, REFERENCE_FIELD, seeds=3).summary.groupby("method")[["ib_rms", "ami"]].mean()
    best = reference["ib_rms"][reference["ami"] >= reference["ami"].max() / 2].min()

    def regret(choice: gpufair.Choice) -> float:
        return gpufair.evaluate(data, None, choice.labels).summary["ib_rms"].item() - best

    guess = gpufair.choose(data.graph)
    methods = guess.scores.summary["method"].tolist()
    exact = gpufair.evaluate(data, None, guess.scores.labels, names=methods).summary.groupby("name")["ib_rms"]
    trials = []
    for seed in range(n_samples):
        # The field's runs are the same for every sample, so they are found once.
        table = gpufair.sample(data, n_labels, seed=seed)
        table["truth"] = pd.Series(np.asarray(data.truth), data.graph.node_ids)[table["id"]].to_numpy()
        scores = gpufair.evaluate(data.graph, table, guess.scores.labels, names=methods)
        picked = pick(gpufair.Report(scores).analysis, None).method
        estimates = scores.intervals.query("score == 'ib_rms'").reset_index(drop=True)
        errors = estimates["value"] - exact.obj
        is_covered = exact.obj.between(estimates["low"], estimates["high"])
        trials.append((exact.mean()[picked] - best, errors.mean(), is_covered.mean()))
    with_labels, bias, coverage = np.mean(trials, axis=0)
    return {
        "Leiden": reference["ib_rms"]["leiden resolution=1.0"] - best,
        "Guess": regret(guess),
        "Told the number": regret(gpufair.choose(data.graph, data.n_true_communities)),
        f"{n_labels} labels": with_labels,
        "Bias of RMS IB": bias,
        "Intervals that cover": coverage,
    }


def picks(options: argparse.Namespace) -> str:
    found = pd.DataFrame({name: picks_on(data, options.labels, options.samples) for name, data in networks()}).T
    found.loc["Mean"] = found.mean()
    return markdown(
        ["Network", *found.columns], [(name, *map("{:z.3f}".format, row)) for name, row in found.iterrows()]
    )


def placebos(options: argparse.Namespace) -> str:
    """Each placebo is `mature`, or the better connected half, dealt again among the nodes of equal degree."""
    twitch = gpufair.load(
        REAL / "twitch_de" / "edges.csv", groups=REAL / "twitch_de" / "nodes.csv", groups_column="mature"
    )
    cases = {"twitch_de": (twitch.graph, twitch.graph.groups)}
    random = np.random.default_rng(0)
    for name, data in networks():
        if name in ("email-Eu-core", "addhealth_16", "cora", "congress_twitter"):
            ranks = np.argsort(np.argsort(data.graph.degrees, kind="stable")) / data.graph.n_nodes
            cases[name] = data.graph, (random.random(len(ranks)) < ranks).astype(int)
    rows = []
    for name, (graph, groups) in cases.items():
        labels, n_named = gpufair.detect(graph, "leiden", seeds=range(5)), 0
        for _ in range(options.placebos):
            placebo = np.empty_like(groups)
            placebo[np.argsort(graph.degrees + random.random(graph.n_nodes) / 2)] = groups[np.argsort(graph.degrees)]
            scores = gpufair.evaluate(
                replace(graph, groupings={"placebo": placebo}), None, labels, names=["leiden"] * 5
            )
            n_named += any(gap.is_real for gap in gpufair.Report(scores).analysis.findings.kinds[0].groups.gaps)
        rows.append((name, options.placebos, f"{n_named / options.placebos:.1%}"))
    return markdown(["Network", "Placebos", "Named"], rows)


def run_command(*arguments: object) -> tuple[float, float, float]:
    """Return the seconds, the CPU seconds and the peak gigabytes of one command. Call it in a new process."""
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "gpufair", *map(str, arguments)], check=True, capture_output=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9


def timing(options: argparse.Namespace) -> str:
    with tempfile.TemporaryDirectory() as folder:
        in_new_process(run_command, "generate", "abcd", "--n", 10**6, "--xi", 0.4, "--out", folder)
        graphs = {"twitch_de": REAL / "twitch_de" / "edges.csv", "ABCD, a million nodes": Path(folder, "edges.csv")}
        rows = []
        for name, path in graphs.items():
            found = in_new_process(run_command, "choose", path, "--out", Path(folder, "communities.csv"))
            rows.append((name, *map("{:.1f}".format, found)))
    return markdown(["Graph", "Seconds", "CPU seconds", "Peak GB"], rows)


def main() -> None:
    parts = {"picks": picks, "placebos": placebos, "time": timing}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--labels", type=int, default=50)
    parser.add_argument("--samples", type=int, default=40)
    parser.add_argument("--placebos", type=int, default=200)
    options = parser.parse_args()
    print(f"{machine()}\n")
    for name in options.parts:
        print(parts[name](options), flush=True)


if __name__ == "__main__":
    main()
