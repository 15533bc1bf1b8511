"""Hypothesis strategies."""

import numpy as np
from hypothesis import strategies as st

from gpufair import Dataset, Graph


@st.composite
def graphs(draw, max_nodes=24, weighted=False, directed=False):
    n_nodes = draw(st.integers(1, max_nodes))
    node = st.integers(0, n_nodes - 1)
    edges = draw(st.lists(st.tuples(node, node), max_size=4 * n_nodes))
    weight = st.sampled_from([1e-6, 3e-6, 0.7, 1, 2, 1e6])
    weights = draw(st.lists(weight, min_size=len(edges), max_size=len(edges))) if weighted else None
    return Graph.from_edges(edges, n_nodes, weights, directed=directed)


@st.composite
def scoring_cases(draw, **kind):
    """A small data set and one prediction, in which ties, singletons and left-out nodes are all common."""
    graph = draw(graphs(**kind))

    def labels(lowest):
        label = st.integers(lowest, draw(st.integers(0, 6)))
        return np.array(draw(st.lists(label, min_size=graph.n_nodes, max_size=graph.n_nodes)))

    return Dataset.from_labels(graph, labels(0)), labels(draw(st.integers(-1, 0)))
