"""Set fair-leiden's objective beside the figures of MOUFLON and Fair-mod, and time it beside NetworkX's Louvain.

The networks are read from GPUFAIR_TEST_DATA: the largest component of the nodes whose group is known, unweighted.
"""

import os
from pathlib import Path
from typing import Any

from measuring import machine, markdown, median_seconds, use_one_thread

SCORES = {"proportional": "group_proportional_balance", "balance": "group_balance"}
SETTINGS = [(objective, alpha) for objective in SCORES for alpha in (0.9, 0.5)]
# The mean J that the authors' programs reach at each of the settings.
PEERS = {
    ("highschool_facebook", "gender"): (0.542, 0.640, 0.523, 0.595),
    ("drugnet", "gender"): (0.735, 0.820, 0.674, 0.507),
    ("twitch_de", "mature"): (0.349, 0.608, 0.308, 0.433),
}


def load(name: str, attribute: str) -> Any:
    import numpy as np

    import gpufair
    from gpufair.core.components import component_labels

    folder = Path(os.environ["GPUFAIR_TEST_DATA"], "real", name)
    graph = gpufair.load(
        folder / "edges.csv", groups=folder / "nodes.csv", groups_column=attribute, weights="none"
    ).graph
    # In drugnet, 0 stands for unknown.
    unknown = "0" if name == "drugnet" else "Unknown"
    graph = graph.subgraph(graph.groupings[attribute].astype(str) != unknown)
    component = component_labels(graph.n_nodes, graph.edges)
    return graph.subgraph(component == np.bincount(component).argmax())


def main() -> None:
    use_one_thread()
    import networkx

    import gpufair

    rows = []
    for (name, attribute), peers in PEERS.items():
        graph, cells = load(name, attribute), []
        for (objective, alpha), peer in zip(SETTINGS, peers, strict=True):
            method = {"name": "fair-leiden", "objective": objective, "alpha": alpha}
            found = gpufair.compare(graph, [method], seeds=10, device="cpu").summary
            cells.append(
                f"{(alpha * found['modularity'] + (1 - alpha) * found[SCORES[objective]]).mean():.3f}, {peer:.3f}"
            )
        rows.append([f"{name} ({graph.n_nodes:,} nodes), {attribute}", *cells])
    print(f"One thread on {machine()}\n")
    print(
        markdown(
            ["Mean J: ours, and the peer's", *(f"{objective}, α = {alpha}" for objective, alpha in SETTINGS)], rows
        )
    )

    network = graph.to_networkx()
    contenders = {"NetworkX": lambda: [networkx.community.louvain_communities(network, seed=seed) for seed in range(2)]}
    for objective in (*SCORES, "group-modularity"):
        contenders[objective] = lambda objective=objective: gpufair.detect(
            graph, "fair-leiden", seeds=range(2), objective=objective, device="cpu"
        )
    seconds = median_seconds(contenders, 3)
    rows = [[name, f"{time * 500:.0f}", f"{seconds['NetworkX'] / time:.0f}×"] for name, time in seconds.items()]
    print(markdown(["On twitch_de", "ms a run", "Speed beside NetworkX's Louvain"], rows))


if __name__ == "__main__":
    main()
