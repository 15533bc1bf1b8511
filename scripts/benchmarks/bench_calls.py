"""Time `evaluate` where the call and its input cost more than the scoring does, beside a peer on the same input.

python scripts/benchmarks/bench_calls.py
"""

from measuring import machine, markdown, median_seconds, use_one_thread

N_NODES, N_CALLS = 100_000, 200


def main() -> None:
    use_one_thread()
    import igraph
    import networkx as nx
    import numpy as np

    import gpufair

    karate = gpufair.load("karate")
    found = gpufair.detect(karate, "leiden")[0]
    club, lists = igraph.Graph(karate.graph.edges.tolist()), (karate.truth.tolist(), found.tolist())

    def three_scores() -> object:
        return *(igraph.compare_communities(*lists, name) for name in ("nmi", "adjusted_rand")), club.modularity(
            lists[1]
        )

    data = gpufair.generate("abcd", n=N_NODES, xi=0.3)
    labels = gpufair.detect(data, "louvain")[0]
    listed, edges = labels.tolist(), list(map(tuple, data.graph.edges.tolist()))
    words, network = [f"c{label}" for label in listed], nx.empty_graph(N_NODES)
    network.add_edges_from(edges)
    cases = [
        ("Karate, in a loop", (karate.graph, karate.truth, found), "igraph's NMI, ARI and modularity", three_scores),
        ("A networkx graph", (network, data.truth, labels), "`list(G.edges())`", lambda: list(network.edges())),
        ("A list of edges", (edges, data.truth, labels), "`np.array(edges)`", lambda: np.array(edges)),
        ("A list of labels", (data.graph, data.truth, listed), "`np.array(labels)`", lambda: np.array(listed)),
        ("A list of text labels", (data.graph, data.truth, words), "`np.array(labels)`", lambda: np.array(words)),
    ]
    rows = []
    for name, arguments, peer_name, peer in cases:
        n_calls = N_CALLS if arguments[0] is karate.graph else 1
        contenders = {
            "ours": lambda given=arguments, n=n_calls: [gpufair.evaluate(*given).summary for _ in range(n)],
            "peer": lambda peer=peer, n=n_calls: [peer() for _ in range(n)],
        }
        ours, theirs = (1000 * seconds / n_calls for seconds in median_seconds(contenders, 9).values())
        rows.append([name, f"{ours:.3g}", peer_name, f"{theirs:.3g}", f"{ours / theirs:.1f}×"])
    print(f"One thread, on {machine()}.\n")
    print(markdown(["Input", "ms", "Peer", "ms", "Time beside the peer"], rows))


if __name__ == "__main__":
    main()
