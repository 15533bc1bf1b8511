"""Time Louvain, Leiden, fluid, Walktrap and ABCD generation beside their peers. Needs the [bench] extra."""

import argparse
import os
import random
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

from measuring import (
    group_study_graphs,
    in_new_process,
    machine,
    markdown,
    median_seconds,
    peak_megabytes,
    study_graphs,
    use_one_thread,
)

XI = 0.4
N_GRAPHS = 5
N_SEEDS = 4


def beside_peers(weighted: bool = False) -> str:
    import networkit
    import numpy as np

    import gpufair

    networkit.setNumberOfThreads(1)
    networkit.setSeed(0, False)
    random.seed(0)
    # Every library gets the graphs ready in its own form.
    model = {"name": "lfr", "mu": 0.5, "weight_mu": 0.4} if weighted else {"name": "abcd", "xi": XI}
    generator, weights = model.pop("name"), "weight" if weighted else None
    graphs = [gpufair.generate(generator, n=10_000, seed=seed, **model).graph for seed in range(N_GRAPHS)]
    igraphs = [graph.to_igraph() for graph in graphs]
    ends = [tuple(graph.edges.T.astype(np.uint64, order="C")) for graph in graphs]
    networkits = [
        networkit.GraphFromCoo((graph.weights.copy(), pairs) if weighted else pairs, graph.n_nodes, weighted=weighted)
        for graph, pairs in zip(graphs, ends, strict=True)
    ]
    seeds = range(N_SEEDS)

    def ours(name: str) -> list:
        return [gpufair.detect(graph, name, seeds=seeds, device="cpu", engine="kernel") for graph in graphs]

    def with_igraph(function: str, *arguments: str) -> list:
        return [[getattr(graph, function)(*arguments, weights=weights).membership for _ in seeds] for graph in igraphs]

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
    seconds, rows = median_seconds(contenders, 3, time.process_time), []
    for (name, library), contender in contenders.items():
        found = zip(igraphs, np.array(contender()).tolist(), strict=True)
        modularity = np.mean([graph.modularity(labels, weights) for graph, batch in found for labels in batch])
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


def shapes() -> str:
    """Leiden on graphs unlike those that it was tuned on."""
    import igraph
    import numpy as np

    import gpufair

    random.seed(0)
    networks = {
        "Grid, 300 × 300": igraph.Graph.Lattice([300, 300], circular=False),
        "Barabási–Albert, 50,000 nodes": igraph.Graph.Barabasi(50_000, 5),
        "Dense blocks, 5,000 nodes": igraph.Graph.SBM((0.3 * np.eye(20) + 0.02).tolist(), [250] * 20),
        "Geometric, 100,000 nodes": igraph.Graph.GRG(100_000, 0.006),
    }
    others = {
        "ABCD, 1,000 nodes": gpufair.generate("abcd", n=1000, xi=XI).graph.to_igraph(),
        "The group study's LFR, μ = 0.4": next(group_study_graphs(only="μ = 0.4"))[1].graph.to_igraph(),
    }
    rows, ratios = [], []
    for name, network in (networks | others).items():
        graph = gpufair.Graph.from_edges(network.get_edgelist(), network.vcount())
        ours = partial(gpufair.detect, graph, "leiden", device="cpu")
        theirs = partial(network.community_leiden, "modularity")
        seconds = median_seconds({"ours": ours, "theirs": theirs}, 9, time.process_time)
        ratios.append(seconds["theirs"] / seconds["ours"])
        scores = f"{network.modularity(ours()[0].tolist()):.4f}, {theirs().modularity:.4f}"
        rows.append((name, f"{seconds['ours'] * 1e3:.1f}", f"{ratios[-1]:.1f}×", scores))
    mean_ratio = np.exp(np.log(ratios[: len(networks)]).mean())
    rows.insert(len(networks), ("Geometric mean of these four", "", f"{mean_ratio:.1f}×", ""))
    return markdown(["Leiden on", "ms a run", "igraph's time beside ours", "Modularity: ours, igraph's"], rows)


def one_large_job() -> str:
    import gpufair
    from gpufair.backend.devices.host import HostDevice
    from gpufair.methods import METHODS, Request

    graph, rows = gpufair.generate("abcd", n=10**6, xi=XI).graph, []
    for method in map(METHODS.find, ("louvain", "leiden", "infomap", "label-propagation")):
        run = partial(method.engines["kernel"].run, [Request(graph, [0], method.check({}))])
        seconds = median_seconds({count: partial(run, HostDevice(n_threads=count)) for count in (1, 2)}, 3)
        rows.append((f"`{method.name}`", f"{seconds[1]:.2f}", f"{seconds[2]:.2f}", f"{seconds[1] / seconds[2]:.2f}×"))
    return markdown(["One job on a million nodes", "Seconds on one core", "On two", "Gain"], rows)


def leiden_on_saved(path: Path) -> tuple[int, float, float]:
    import numpy as np

    import gpufair

    graph = gpufair.Graph.from_edges(np.load(path))
    started = time.perf_counter()
    gpufair.detect(graph, "leiden", device="cpu")
    return graph.n_edges, time.perf_counter() - started, peak_megabytes()


def save_huge(path: Path) -> None:
    """Save 100 million edges on 5 million nodes, of which 7 in 10 fall inside communities of 1,000."""
    import numpy as np

    rng, n_nodes, n_edges = np.random.default_rng(0), 5_000_000, 102_000_000
    sources, targets = rng.integers(n_nodes, size=(2, n_edges), dtype=np.int32)
    near = slice(7 * n_edges // 10)
    targets[near] = sources[near] // 1000 * 1000 + targets[near] % 1000
    np.save(path, rng.permutation(n_nodes).astype(np.int32)[np.stack([sources, targets], axis=1)])


def huge() -> str:
    os.environ["OMP_NUM_THREADS"] = "2"
    with tempfile.TemporaryDirectory() as folder:
        in_new_process(save_huge, path := Path(folder, "edges.npy"))
        n_edges, seconds, megabytes = in_new_process(leiden_on_saved, path)
    return (
        f"Leiden on {n_edges:,} edges, with two threads: {seconds:.0f} s, and {megabytes / 1e3:.1f} GB at the peak.\n"
    )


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


def walktrap_once(graph: Any, engine: str) -> tuple[Any, float, float]:
    """Return the labels, the CPU seconds, and the megabytes that the run adds to the process's peak."""
    import gpufair

    gpufair.detect("karate", "walktrap", engine=engine, device="cpu")
    started, megabytes = time.process_time(), peak_megabytes()
    labels = gpufair.detect(graph, "walktrap", engine=engine, device="cpu")[0]
    return labels.tolist(), time.process_time() - started, peak_megabytes() - megabytes


def walktrap() -> str:
    import igraph

    import gpufair

    random.seed(1)
    graphs = {name: data.graph for name, data in study_graphs(1, "ξ = 0.4|LFR, weighted|twitch|core$")}
    graphs |= {f"Group study: {name}": data.graph for name, data in group_study_graphs(1, "0.2|ξ = 0.6|major")}
    for name, network in {
        "Geometric, 30,000 nodes": igraph.Graph.GRG(30_000, 0.01),
        "Random, 10,000 nodes of mean degree 6": igraph.Graph.Erdos_Renyi(10_000, m=30_000),
    }.items():
        graphs[name] = gpufair.Graph.from_edges(network.get_edgelist(), network.vcount())
    rows = []
    for name, graph in graphs.items():
        # The first of the two runs of each engine waits for the system to provide the memory.
        runs = [in_new_process(walktrap_once, graph, engine) for engine in ("kernel", "kernel", "igraph", "igraph")]
        (labels, seconds, megabytes), (their_labels, their_seconds, their_megabytes) = runs[1], runs[3]
        is_same = len(set(zip(labels, their_labels, strict=True))) == len(set(labels)) == len(set(their_labels))
        times = f"{seconds:.2f}", f"{their_seconds / seconds:.1f}×", f"{runs[2][1] / runs[0][1]:.1f}×"
        rows.append((name, "yes" if is_same else "no", *times, f"{megabytes:.0f}, {their_megabytes:.0f}"))
    titles = ["CPU seconds", "igraph's time beside ours", "In the first runs", "MB: ours, igraph's"]
    return markdown(["Walktrap on", "igraph's partition", *titles], rows)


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
    parts = {
        "peers": beside_peers,
        "weighted": partial(beside_peers, weighted=True),
        "shapes": shapes,
        "growth": cores_and_size,
        "large": one_large_job,
        "fluid": fluid,
        "walktrap": walktrap,
        "generation": generation,
        "huge": huge,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    use_one_thread()
    print(f"One thread unless stated, on {machine()}\n")
    for name in [only] if only else parts:
        print(parts[name](), flush=True)


if __name__ == "__main__":
    main()
