"""Time Louvain, Leiden, fluid and ABCD generation beside their peers, and as they grow. Needs the [bench] extra."""

import argparse
import random
import time
from functools import partial
from typing import Any

from measuring import in_new_process, machine, markdown, median_seconds, peak_megabytes, study_graphs, use_one_thread

XI = 0.4
N_GRAPHS = 5
N_SEEDS = 4


def beside_peers() -> str:
    import igraph
    import networkit
    import numpy as np

    import gpufair

    networkit.setNumberOfThreads(1)
    networkit.setSeed(0, False)
    random.seed(0)
    # Every library gets the graphs ready in its own form.
    graphs = [gpufair.generate("abcd", n=10_000, xi=XI, seed=seed).graph for seed in range(N_GRAPHS)]
    igraphs = [igraph.Graph(n=graph.n_nodes, edges=graph.edges) for graph in graphs]
    networkits = [
        networkit.GraphFromCoo(tuple(graph.edges.T.astype(np.uint64, order="C")), graph.n_nodes) for graph in graphs
    ]
    seeds = range(N_SEEDS)

    def ours(name: str) -> list:
        return [gpufair.detect(graph, name, seeds=seeds, device="cpu", engine="kernel") for graph in graphs]

    def with_igraph(function: str, *arguments: str) -> list:
        return [[getattr(graph, function)(*arguments).membership for _ in seeds] for graph in igraphs]

    def with_networkit(algorithm: type) -> list:
        return [[algorithm(graph).run().getPartition().getVector() for _ in seeds] for graph in networkits]

    contenders = {
        ("louvain", "gpufair"): partial(ours, "louvain"),
        ("louvain", "igraph"): partial(with_igraph, "community_multilevel"),
        ("louvain", "NetworKit PLM"): partial(with_networkit, networkit.community.PLM),
        ("leiden", "gpufair"): partial(ours, "leiden"),
        ("leiden", "igraph"): partial(with_igraph, "community_leiden", "modularity"),
        ("leiden", "NetworKit ParallelLeiden"): partial(with_networkit, networkit.community.ParallelLeiden),
    }
    seconds, rows = median_seconds(contenders, 3), []
    for (name, library), contender in contenders.items():
        found = zip(igraphs, np.array(contender()).tolist(), strict=True)
        modularity = np.mean([graph.modularity(labels) for graph, batch in found for labels in batch])
        each, ratio = seconds[name, library] / (N_GRAPHS * N_SEEDS), seconds[name, library] / seconds[name, "gpufair"]
        rows.append((f"`{name}`", library, f"{each * 1e3:.1f}", f"{ratio:.1f}×", f"{modularity:.4f}"))
    return markdown(["Method", "Library", "ms a run", "Time beside gpufair", "Mean modularity"], rows)


def cores_and_size() -> str:
    import gpufair
    from gpufair.backend.devices.host import HostDevice
    from gpufair.methods import METHODS, Request

    one, two = HostDevice(n_threads=1), HostDevice(n_threads=2)
    small, medium, large = (gpufair.generate("abcd", n=n, xi=XI).graph for n in (10**4, 10**5, 10**6))
    rows = []
    for method in map(METHODS.find, ("louvain", "leiden")):
        cases = {"one": (small, 64, one), "two": (small, 64, two), "medium": (medium, 1, one), "large": (large, 1, one)}
        contenders = {
            case: partial(method.engines["kernel"].run, [Request(graph, range(n_seeds), method.check({}))], device)
            for case, (graph, n_seeds, device) in cases.items()
        }
        seconds = median_seconds(contenders, 5)
        speed_up, growth = seconds["one"] / seconds["two"], seconds["large"] / seconds["medium"]
        times = f"{seconds['medium']:.3f}", f"{seconds['large']:.2f}"
        rows.append((f"`{method.name}`", f"{speed_up:.2f}×", *times, f"{growth:.1f}×"))
    return markdown(["Method", "Two cores beside one", "Seconds at 100,000 nodes", "At a million", "Growth"], rows)


def fluid() -> str:
    import gpufair
    from gpufair.backend import get_device
    from gpufair.metrics import Scorer

    def measure(data: Any, engine: str) -> tuple[float, dict[str, Any]]:
        detect = partial(gpufair.detect, data.graph, "fluid", k=data.n_true_communities, device="cpu", engine=engine)
        detect()
        started = time.process_time()
        labels = detect(seeds=range(40))
        return (time.process_time() - started) / len(labels), Scorer(data, get_device("cpu")).summary(labels)

    rows = []
    for name, data in study_graphs(only="^(?!.*(weighted|directed))"):
        (seconds, ours), (their_seconds, theirs) = measure(data, "kernel"), measure(data, "igraph")
        scores = (
            f"{ours[score].mean():.3f}, {theirs[score].mean():.3f} ± {theirs[score].std():.3f}"
            for score in ("nmi", "ib_mean", "ib_g")
        )
        rows.append((name, *scores, f"{their_seconds / seconds:.1f}×"))
    large = gpufair.generate("abcd", n=100_000, xi=0.2, min_community=25_000, max_community=25_000)
    nmi = measure(large, "kernel")[1]["nmi"]
    return markdown(["Graph", "NMI", "Mean IB", "IB_G", "igraph's time beside ours"], rows) + (
        f"\nFour communities of 25,000 nodes: NMI is over 0.97 for {(nmi > 0.97).sum()} of {len(nmi)} seeds, "
        f"with mean {nmi.mean():.2f} and least {nmi.min():.2f}.\n"
    )


def generate(n_nodes: int, with_peer: bool) -> tuple[dict[str, float], float]:
    import gpufair

    contenders = {"gpufair": lambda: gpufair.generate("abcd", n=n_nodes, xi=XI)}
    if with_peer:
        from abcd_graph import ABCDGraph, ABCDParams

        limits = {"min_degree": 5, "max_degree": 50, "min_community_size": 100, "max_community_size": 1000}
        contenders["peer"] = lambda: ABCDGraph(ABCDParams(vcount=n_nodes, gamma=2.5, beta=1.5, xi=XI, **limits)).build()
    return median_seconds(contenders, 3 if with_peer else 1), peak_megabytes()


def generation() -> str:
    rows = []
    for n_nodes in (10**4, 10**5, 10**6, 10**7):
        seconds, megabytes = in_new_process(generate, n_nodes, n_nodes <= 10**5)
        ours, theirs = seconds["gpufair"], seconds.get("peer")
        peer = ("", f"{theirs:.2f}", f"{theirs / ours:.0f}×") if theirs else (f"{megabytes:,.0f}", "", "")
        rows.append((f"{n_nodes:,}", f"{ours:.3f}", f"{ours / n_nodes * 1e6:.2f}", *peer))
    return markdown(["Nodes", "Seconds", "µs a node", "Peak MB", "abcd-graph's seconds", "Its time beside ours"], rows)


def main() -> None:
    parts = {"peers": beside_peers, "growth": cores_and_size, "fluid": fluid, "generation": generation}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    use_one_thread()
    print(f"One thread unless stated, on {machine()}\n")
    for name in [only] if only else parts:
        print(parts[name](), flush=True)


if __name__ == "__main__":
    main()
