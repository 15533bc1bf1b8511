"""How far sampling each node's neighbours moves `ricci` from the exact flow, and how much time it saves."""

import argparse
import time

from measuring import machine, markdown, study_graphs, use_one_thread

use_one_thread()

import numpy as np  # noqa: E402

import gpufair  # noqa: E402


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="core$", help="a pattern for the graphs' names")
    parser.add_argument("--share", type=float, default=1, help="keep this share of the nodes, and the greatest hub")
    parser.add_argument("--neighbours", type=int, default=48)
    parser.add_argument("--redraws", type=int, default=1, help="exact runs without a random hundredth of the edges")
    options = parser.parse_args()
    rows = []
    for name, data in study_graphs(only=options.only):
        rng = np.random.default_rng(0)
        kept = rng.random(data.graph.n_nodes) < options.share
        kept[data.graph.degrees.argmax()] = True
        graph = data.graph.subgraph(kept).undirected().unweighted()
        runs = [("Exact", graph, graph.n_nodes), ("Sampled", graph, options.neighbours)]
        for _ in range(options.redraws):
            edges = graph.edges[rng.random(graph.n_edges) > 0.01]
            runs.append(("Exact, on 99% of the edges", gpufair.Graph.from_edges(edges, graph.n_nodes), graph.n_nodes))
        for flow, seen, neighbours in runs:
            started = time.process_time()
            labels = gpufair.detect(seen, "ricci", neighbours=neighbours, device="cpu")[0]
            seconds = time.process_time() - started
            scores = gpufair.evaluate(graph, data.truth[kept], labels).summary.loc[0, ["nmi", "ib_mean", "ib_g"]]
            rows.append([name, flow, f"{seconds:.1f}", *(f"{score:.3f}" for score in scores)])
    print(machine(), markdown(["Graph", "Flow", "CPU seconds", "NMI", "Mean IB", "IB_G"], rows), sep="\n\n")


if __name__ == "__main__":
    main()
