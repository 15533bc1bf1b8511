"""Judge `consensus` and instability, neither of which sees the truth, against the truth.

    python scripts/benchmarks/bench_no_truth.py [--real FOLDER]

Graph seeds start at 300, and `consensus` was developed on seeds below 10. FOLDER holds football.gml, polbooks.gml,
email-Eu-core.txt and email-Eu-core-department-labels.txt, at any depth.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measuring import machine, markdown, use_one_thread

FIRST_SEED = 300
RIVALS = ("leiden", "louvain", "ecg", "cpm", "spinglass", "infomap", "significance", "label-propagation", "cnm")
SHARES = {
    "many majorities": [0.3] * 3 + [0.03] * 3 + [0.003] * 3,
    "many minorities": [0.9] + [0.02] * 3 + [0.01] * 3 + [0.005] * 3,
}


def kinds(real: Path | None, n_graphs: int) -> Iterator[tuple[str, list[Any]]]:
    """Yield each kind's graphs. A real network is repeated, so that it gets as many runs."""
    import gpufair

    def drawn(model: str, **parameters: Any) -> list[Any]:
        return [gpufair.generate(model, n=10_000, seed=FIRST_SEED + index, **parameters) for index in range(n_graphs)]

    yield from ((f"ABCD, ξ = {xi}", drawn("abcd", xi=xi)) for xi in (0.2, 0.4, 0.6))
    yield from ((f"LFR, μ = {mu}", drawn("lfr", mu=mu)) for mu in (0.4, 0.6))
    yield from ((f"HICH-BA, {name}", drawn("hich-ba", shares=shares)) for name, shares in SHARES.items())
    if real:
        files = {path.name: path for path in sorted(real.rglob("*"), reverse=True)}
        for name in ("football", "polbooks"):
            yield name, [gpufair.load(files[f"{name}.gml"], truth_column="value")] * n_graphs
        truth = files["email-Eu-core-department-labels.txt"]
        yield "email-Eu-core", [gpufair.load(files["email-Eu-core.txt"], truth=truth)] * n_graphs


def run(method: str, graphs: list[Any]) -> Any:
    import pandas as pd

    import gpufair

    rows = []
    for seed, data in enumerate(graphs):
        started = time.process_time()
        labels = gpufair.detect(data.graph, method, seeds=[seed], device="cpu")
        seconds = time.process_time() - started
        rows.append(gpufair.evaluate(data, predicted=labels, unassigned="singleton").summary.assign(seconds=seconds))
    return pd.concat(rows)[["nmi", "ib_g", "ib_mean", "seconds"]]


def target(real: Path | None) -> str:
    import gpufair

    graphs = [gpufair.generate("abcd", n=10_000, xi=0.4, seed=FIRST_SEED + index) for index in range(10)]
    rows = []
    for method in ("consensus", "ecg", "leiden"):
        run(method, graphs[:1])
        found = run(method, graphs)
        spread, seconds = found["ib_g"], found["seconds"]
        numbers = f"{found['nmi'].mean():.4f}", f"{spread.mean():.4f}", f"{spread.max():.4f}"
        rows.append((f"`{method}`", *numbers, f"{seconds.mean():.2f}", f"{seconds.max():.2f}"))
    return markdown(["Ten ABCD graphs, ξ = 0.4", "NMI", "IB_G", "Worst IB_G", "CPU seconds", "Most"], rows)


def front(real: Path | None) -> str:
    import pandas as pd

    rows = []
    for name, graphs in kinds(real, 3):
        means = pd.DataFrame({method: run(method, graphs).mean() for method in ("consensus", *RIVALS)}).T.round(3)
        own, rivals = means.loc["consensus"], means.drop("consensus")
        no_worse = (rivals["nmi"] >= own["nmi"]) & (rivals["ib_g"] <= own["ib_g"])
        better = rivals[no_worse & ((rivals["nmi"] > own["nmi"]) | (rivals["ib_g"] < own["ib_g"]))]
        best = rivals.sort_values(["nmi", "ib_g"], ascending=[False, True]).iloc[0]
        beaten_by = ", ".join(f"`{method}`" for method in better.index)
        pairs = (f"{row['nmi']:.3f}, {row['ib_g']:.3f}" for row in (own, best))
        rows.append((name, next(pairs), f"`{best.name}`: {next(pairs)}", f"No: {beaten_by}" if beaten_by else "Yes"))
    return markdown(["Graphs", "`consensus`: NMI, IB_G", "The most accurate rival", "On the front?"], rows)


def instability(real: Path | None) -> str:
    import numpy as np
    from scipy.stats import spearmanr

    import gpufair

    rows = []
    for name, (data,) in kinds(real, 1):
        labels = gpufair.detect(data.graph, "leiden", seeds=range(12), device="cpu")
        found = gpufair.instability(labels)
        bias = gpufair.evaluate(data, predicted=labels).nodes.groupby("node")["ib"].mean()
        correlation = f"{spearmanr(found, bias)[0]:.2f}" if np.ptp(found) and np.ptp(bias) else "–"
        rows.append((name, f"{found.mean():.3f}", f"{bias.mean():.3f}", correlation))
    labels, seconds = np.tile(labels, (100, 1)), []
    for n_runs in (120, 1200):
        started = time.process_time()
        gpufair.instability(labels[:n_runs], device="cpu")
        seconds.append(time.process_time() - started)
    table = markdown(["12 Leiden runs", "Mean instability", "True mean IB", "Rank correlation over nodes"], rows)
    return f"{table}\n1,200 runs take {seconds[1] / seconds[0]:.1f} times as long as 120.\n"


def main() -> None:
    parts = {part.__name__: part for part in (target, instability, front)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--real", type=Path)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    use_one_thread()
    print(f"One thread on {machine()}\n")
    for name in [options.only] if options.only else parts:
        print(parts[name](options.real), flush=True)


if __name__ == "__main__":
    main()
