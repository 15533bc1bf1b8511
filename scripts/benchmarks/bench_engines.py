"""Compare kernel engines with the libraries that they stand in for: their objective, their scores and their speed.

A cell has the kernel's mean over seeds, and then the library's mean and standard deviation. A star marks a kernel's
mean outside the range of the library's seeds. Real networks are read from GPUFAIR_TEST_DATA.
"""

import argparse
import time
from itertools import pairwise
from typing import Any

from measuring import group_study_graphs, machine, markdown, study_graphs, use_one_thread

LIBRARIES = {
    "infomap": "infomap",
    "significance": "leidenalg",
    "surprise": "leidenalg",
    "sbm": "graph-tool",
    "sbm-nested": "graph-tool",
}
SCORES = ("nmi", "ib_mean", "ib_g", "phi_size_f1", "phi_density_f1", "phi_conductance_f1")


def description_length(graph: Any, levels: Any, *, nested: bool) -> float:
    """Return what graph-tool makes of a block model. `levels` has a row of labels for each, the lowest first."""
    import graph_tool.all as graph_tool
    import numpy as np

    linked = graph.degrees > 0
    network = graph_tool.Graph(graph.undirected().subgraph(linked).edges.astype(np.int64), directed=False)
    levels = [np.unique(labels[linked], return_inverse=True)[1] for labels in levels]
    if not nested:
        return graph_tool.BlockState(network, b=network.new_vp("int", levels[0])).entropy()
    levels = [np.arange(linked.sum()), *levels, np.zeros(linked.sum(), int)]
    parents = [upper[np.unique(lower, return_index=True)[1]] for lower, upper in pairwise(levels)]
    return graph_tool.NestedBlockState(network, bs=parents).entropy()


def fit_nested(graph: Any, engine: str, n_seeds: int) -> list[Any]:
    """Return every level of `sbm-nested` for each seed, since the length of its description needs them all."""
    import numpy as np

    from gpufair.backend import get_device
    from gpufair.methods.catalogue.sbm_nested import block_levels
    from gpufair.methods.graph_tool_calls import block_labels

    if engine == "kernel":
        return block_levels(graph, range(n_seeds), get_device("cpu"))

    def with_graph_tool(seed: int) -> list[Any]:
        higher = []

        def fit(graph_tool: Any, network: Any) -> Any:
            state = graph_tool.minimize_nested_blockmodel_dl(network)
            for depth in range(1, len(state.levels)):
                higher.append(np.zeros(graph.n_nodes, int))
                higher[-1][graph.degrees > 0] = state.project_partition(depth, 0).a
            return state.levels[0]

        return [block_labels(graph.undirected(), seed, fit), *higher]

    return [with_graph_tool(seed) for seed in range(n_seeds)]


def objective(method: str, graph: Any, levels: Any) -> float:
    """Return what the library makes of a partition, which is the first of the `levels`. Higher is better."""
    import numpy as np

    if LIBRARIES[method] == "graph-tool":
        return -description_length(graph, levels, nested=method == "sbm-nested")
    labels = levels[0]
    if method == "infomap":
        import infomap

        network = infomap.Network()
        network.add_links(graph.arcs if graph.weights is None else np.column_stack([graph.arcs, graph.arc_weights]))
        start = {node: int(labels[node]) for node in np.flatnonzero(graph.degrees).tolist()}
        options = {"two_level": True, "directed": graph.directed, "no_infomap": True}
        return -infomap.run(network, initial_partition=start, **options).codelength
    import leidenalg

    graph = graph.undirected()
    options = {"weights": "weight"} if method == "surprise" and graph.weights is not None else {}
    return getattr(leidenalg, f"{method.title()}VertexPartition")(
        graph.to_igraph(), labels.tolist(), **options
    ).quality()


def compare(method: str, name: str, data: Any, n_seeds: int) -> list[str]:
    import numpy as np

    import gpufair

    def run(engine: str) -> tuple[float, float, Any]:
        gpufair.detect("karate", method, engine=engine, device="cpu")
        started = time.process_time()
        if method == "sbm-nested":
            found = fit_nested(data.graph, engine, n_seeds)
        else:
            rows = gpufair.detect(data.graph, method, seeds=range(n_seeds), engine=engine, device="cpu")
            found = np.asarray(rows)[:, np.newaxis]
        seconds = (time.process_time() - started) / n_seeds
        value = float(np.mean([objective(method, data.graph, levels) for levels in found]))
        labels = np.array([levels[0] for levels in found])
        return seconds, value, gpufair.evaluate(data, predicted=labels, device="cpu").summary

    (seconds, value, ours), (their_seconds, their_value, theirs) = run("kernel"), run(LIBRARIES[method])
    cells = []
    for score in SCORES:
        mean, others = ours[score].mean(), theirs[score]
        mark = "*" if mean < others.min() - 5e-4 or mean > others.max() + 5e-4 else ""
        cells.append(f"{mean:.3f}{mark}, {others.mean():.3f} ± {others.std():.3f}")
    return [
        name,
        f"{(value - their_value) / abs(their_value):+.2%}",
        *cells,
        f"{seconds * 1e3:.1f}",
        f"{their_seconds / seconds:.1f}×",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(LIBRARIES)[:3], help="the SBMs need graph-tool")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--graph-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="graphs whose name has this")
    parser.add_argument("--group", action="store_true", help="use the graphs of the group study")
    options = parser.parse_args()
    graphs = group_study_graphs if options.group else study_graphs
    use_one_thread()
    print(f"One thread on {machine()}\n")
    for method in options.methods:
        rows = (compare(method, *case, options.seeds) for case in graphs(options.graph_seed, options.only))
        print(markdown([f"`{method}`", "Objective", *SCORES, "ms", "The library's time beside ours"], rows), flush=True)


if __name__ == "__main__":
    main()
