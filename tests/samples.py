"""Graphs and partitions that several test modules use."""

import numpy as np

from gpufair import Dataset, Graph
from gpufair.backend import to_host
from gpufair.core import LabelBatch
from gpufair.methods import METHODS, Request, resolve

PHI_COLUMNS = [f"phi_{name}_{score}" for name in ("size", "density", "conductance") for score in ("fccn", "f1", "fcce")]
QUALITY_COLUMNS = ("modularity", "nmi", "ari", "ami", "ecs", "rmi", "pf1", "nf1")
BIAS_COLUMNS = ("ib_g", "ib_mean", "ib_rms", "ib_split", "ib_merge", "ib_rms_balanced")
COUNT_COLUMNS = ("n_communities", "n_lost", "n_unassigned")
SCORE_COLUMNS = (*BIAS_COLUMNS, *PHI_COLUMNS, *QUALITY_COLUMNS, "onmi", "omega", "average_f1", *COUNT_COLUMNS)
GROUP_COLUMNS = ("group_ib_gap", "group_unfairness", "group_imbalance", "group_balance", "group_proportional_balance")
BARBELL = Graph.from_edges([(0, 1), (1, 2), (0, 2), (3, 4), (4, 5), (3, 5), (2, 3)])


def cliques(sizes, *, linked=True):
    """Return a data set of cliques, each joined to the next by one edge if `linked`."""
    truth = np.repeat(np.arange(len(sizes)), sizes)
    edges = np.argwhere(np.triu(np.equal.outer(truth, truth), 1))
    starts = np.cumsum(sizes)[:-1] if linked else np.empty(0, int)
    return Dataset.from_labels(
        Graph.from_edges(np.concatenate([edges, np.stack([starts - 1, starts], axis=1)]), len(truth)), truth
    )


def star(n_leaves):
    return Graph.from_edges([(0, leaf + 1) for leaf in range(n_leaves)])


def run_method(name, graph, seeds, device, engine="kernel", true_k=None, **parameters):
    """Return one engine's (seeds, n) labels on the host."""
    setting = resolve(METHODS.find(name), parameters, engine, has_rapids=True)
    found = setting.engine.run([Request(graph, seeds, setting.parameters_on(true_k))], device)[0]
    return to_host(LabelBatch.of(found).labels)


def same_partition(first, second):
    return len(set(zip(first.tolist(), second.tolist(), strict=True))) == len(set(first)) == len(set(second))


def published(test_data, network):
    """Return one of the group-fairness study's networks, and a frame with a column per partition."""
    import pandas as pd  # Slow to load under a sanitizer, where the rest of this module is used.

    lines = (test_data / "published" / f"{network}_edges.csv").read_text().splitlines()
    rows = [[int(node) for node in line.split(",")] for line in lines if not line.startswith("#")]
    graph = Graph.from_edges([(row[0], other) for row in rows for other in row[1:]])
    table = pd.read_csv(test_data / "published" / f"{network}_nodes.csv", index_col="id").loc[graph.node_ids]
    return Dataset.from_labels(graph, table.pop("ground_truth")), table


def noisy_partitions(n_nodes=300, n_partitions=5, seed=0):
    """Return a random data set and partitions from nearly right to random, with nodes left out of the last."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(n_nodes) ** 2 * n_nodes**0.5).astype(int)
    order = np.argsort(truth)
    near = order[np.clip(np.arange(n_nodes)[:, None] + rng.integers(-8, 9, (n_nodes, 3)), 0, n_nodes - 1)]
    edges = np.concatenate([near[:, :2], near[:, 1:], rng.integers(n_nodes, size=(n_nodes, 2))])
    moved = rng.random((n_partitions, n_nodes)) < np.linspace(0.05, 1, n_partitions)[:, None]
    labels = np.where(moved, rng.integers(truth.max() + 4, size=moved.shape), truth).astype(np.int32)
    labels[-1, ::7] = -1
    return Dataset.from_labels(Graph.from_edges(edges, n_nodes), truth), labels


AWKWARD = {
    "one node": Graph.from_edges([], 1),
    "no edges": Graph.from_edges([], 5),
    "one edge": Graph.from_edges([(0, 1)]),
    "isolated first and last": Graph.from_edges(BARBELL.edges + 1, 9),
    "star": star(40),
    "path": Graph.from_edges([(node, node + 1) for node in range(30)]),
    "complete": cliques([12]).graph,
    "many components": cliques([2, 3, 1, 4] * 5, linked=False).graph,
}
