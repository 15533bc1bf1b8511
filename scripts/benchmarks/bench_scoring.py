"""Time scoring beside igraph on one core, and measure how it grows with the graph.

    python scripts/benchmarks/bench_scoring.py EDGES NODES

The two files are a graph and a table of its `ground_truth` and some partitions, such as the ABCD network published by
de Vink, Takes and Saxena. The partitions are repeated to fill the batch.
"""

import argparse
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from measuring import in_new_process, machine, markdown, median_seconds, peak_megabytes, use_one_thread


def speed(edges: Path, nodes: Path, n_partitions: int, device: str) -> str:
    import igraph
    import numpy as np
    import pandas as pd

    import gpufair

    data = gpufair.load(edges, truth=nodes, truth_column="ground_truth")
    distinct = pd.read_csv(nodes, index_col="id").drop(columns="ground_truth").loc[data.graph.node_ids].to_numpy().T
    labels = np.resize(distinct, (n_partitions, data.graph.n_nodes))
    # igraph gets its graph and its lists ready-made.
    graph, truth, lists = (
        igraph.Graph(n=data.graph.n_nodes, edges=data.graph.edges),
        data.truth.tolist(),
        labels.tolist(),
    )

    def ours(device: str) -> pd.DataFrame:
        return gpufair.evaluate(data.graph, data.truth, labels, device=device).summary

    def theirs() -> list[list[float]]:
        return [
            [
                *(igraph.compare_communities(truth, row, name) for name in ("nmi", "adjusted_rand")),
                graph.modularity(row),
            ]
            for row in lists
        ]

    np.testing.assert_allclose(ours(device)[["nmi", "ari", "modularity"]], theirs(), atol=1e-9)
    peer = "igraph: NMI, ARI and modularity"
    seconds = median_seconds({f"gpufair `{device}`: every score": lambda: ours(device), peer: theirs}, 9)
    seconds |= median_seconds({"gpufair `numpy`: every score": lambda: ours("numpy")}, 1)
    rows = [
        (name, f"{time / n_partitions * 1e3:.3f}", f"{seconds[peer] / time:.2f}×") for name, time in seconds.items()
    ]
    return markdown([f"{n_partitions} partitions", "ms each", "Speed beside igraph"], rows)


def with_weights(device: str) -> str:
    import gpufair

    data = gpufair.generate("lfr", n=10_000, mu=0.5, weight_mu=0.4)
    labels = gpufair.detect(data.graph, "louvain", seeds=range(100))

    def score(graph: gpufair.Graph, n_partitions: int) -> object:
        # A copy is laid out afresh.
        return gpufair.evaluate(replace(graph), data.truth, labels[:n_partitions], device=device).summary

    rows = []
    for count in (1, 10, 100):
        graphs = {"weighted": data.graph, "plain": data.graph.unweighted()}
        seconds = median_seconds({name: partial(score, graph, count) for name, graph in graphs.items()}, 15)
        rows.append((count, f"{seconds['weighted'] * 1e3:.1f}", f"{seconds['weighted'] / seconds['plain']:.2f}×"))
    return markdown(["Partitions of a new LFR graph", "ms with weights", "Time beside none"], rows)


def beside_plain_scoring(device: str) -> str:
    """Time the slower kinds of scoring, each beside plain scoring of the same predictions."""
    import numpy as np

    import gpufair

    def summary(data: gpufair.Dataset, labels: object) -> object:
        return gpufair.evaluate(data, None, labels, device=device).summary

    cover = gpufair.generate("lfr", n=10_000, mu=0.2, n_overlapping=1000)
    groups = np.random.default_rng(0).integers(2, size=10_000)
    plain = gpufair.Dataset(cover.graph, cover.truth.first)
    grouped = replace(plain, graph=replace(plain.graph, groups=groups))
    labels, covers = (gpufair.detect(cover, name, seeds=range(10)) for name in ("leiden", "slpa"))

    nested = gpufair.generate("abcd", n=1_000_000, xi=0.3, n_parents=100)
    parents, communities = (np.asarray(level) for level in nested.truth)
    true_levels = np.stack([parents // 10, parents, communities])
    # A tenth of the nodes take another node's place at every level.
    rng = np.random.default_rng(0)
    places = np.where(rng.random(10**6) < 0.1, rng.integers(10**6, size=10**6), np.arange(10**6))
    found_levels = true_levels[:, places]
    deep, flat = (gpufair.Dataset(nested.graph, truth) for truth in (gpufair.Hierarchy(true_levels), communities))

    cases = {
        "Ten partitions against a cover, 10,000 nodes": (
            partial(summary, cover, labels),
            partial(summary, plain, labels),
        ),
        "Ten covers against a cover": (partial(summary, cover, covers), partial(summary, plain, labels)),
        "One partition's `group_tests`": (
            lambda: gpufair.evaluate(grouped, None, labels[0], device=device).group_tests,
            partial(summary, grouped, labels[0]),
        ),
        "Three levels against three, a million nodes": (
            partial(summary, deep, gpufair.Hierarchy(found_levels)),
            partial(summary, flat, found_levels[-1]),
        ),
    }
    rows = []
    for name, contenders in cases.items():
        seconds = median_seconds(dict(enumerate(contenders)), 7)
        rows.append((name, f"{seconds[0] * 1e3:.1f}", f"{seconds[0] / seconds[1]:.1f}×"))
    return markdown(["Task", "ms", "Time beside plain scoring"], rows)


def write_case(path: Path, n_nodes: int) -> None:
    """Save communities of ten scattered nodes, five edges a node, and a prediction that moves a fifth of the nodes."""
    import numpy as np

    import gpufair

    rng = np.random.default_rng(0)
    sources = rng.integers(n_nodes, size=7 * n_nodes)
    near = sources // 10 * 10 + rng.integers(10, size=len(sources))
    targets = np.where(rng.random(len(sources)) < 0.6, near, rng.integers(n_nodes, size=len(sources)))
    name = rng.permutation(n_nodes)
    edges = gpufair.Graph.from_edges(name[np.stack([sources, targets], axis=1)], n_nodes).edges
    truth = np.argsort(name) // 10
    labels = np.where(rng.random(n_nodes) < 0.2, rng.integers(n_nodes // 10, size=n_nodes), truth)
    np.savez(path, edges=edges[rng.choice(len(edges), 5 * n_nodes, replace=False)], truth=truth, labels=labels)


def score_case(path: Path, device: str) -> tuple[float, float]:
    import numpy as np

    import gpufair

    edges, truth, labels = np.load(path).values()
    graph = gpufair.Graph.from_edges(edges, len(truth))
    seconds = median_seconds({"": lambda: gpufair.evaluate(graph, truth, labels, device=device).summary}, 7)
    return seconds[""], peak_megabytes()


def growth(device: str) -> str:
    rows, first = [], None
    with tempfile.TemporaryDirectory() as folder:
        for n_nodes in (200_000, 2_000_000):
            write_case(path := Path(folder, "case.npz"), n_nodes)
            seconds, megabytes = in_new_process(score_case, path, device)
            first = first or seconds
            counts = (f"{count:,}" for count in (n_nodes, 5 * n_nodes, n_nodes // 10))
            rows.append((*counts, f"{seconds:.3f}", f"{seconds / first:.1f}×", f"{megabytes:.0f}"))
    return markdown(["Nodes", "Edges", "Communities", "Seconds", "Growth", "Peak MB of the process"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("edges", type=Path)
    parser.add_argument("nodes", type=Path)
    parser.add_argument("--batch", type=int, default=240)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    options = parser.parse_args()
    use_one_thread()
    print(f"One thread on {machine()}\n")
    print(speed(options.edges, options.nodes, options.batch, options.device), flush=True)
    print(with_weights(options.device), flush=True)
    print(beside_plain_scoring(options.device), flush=True)
    print(growth(options.device))


if __name__ == "__main__":
    main()
