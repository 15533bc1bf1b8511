"""Fairwalk: node2vec on walks that pick one of the neighbouring groups evenly, and then a neighbour in it."""

from typing import Any

import numpy as np

from gpufair.core import DeviceArray, Graph, Parameter
from gpufair.methods.array_engine import NEVER, ArrayEngine, Run
from gpufair.methods.method import Method
from gpufair.methods.walk_embedding import cluster_by_walks, walk_parameters


def _kernel(graph: Graph, run: Run, *, random_groups: int, **parameters: Any) -> DeviceArray:
    groups = (
        run.rng.integers(random_groups, size=graph.n_nodes, dtype=np.int32) if graph.groups is None else graph.groups
    )
    return cluster_by_walks("fairwalk", graph, run, skip_gram=True, groups=groups, **parameters)


METHOD = Method(
    name="fairwalk",
    family="embedding",
    reference="Rahman, Surma, Backes and Zhang (2019)",
    engines={"kernel": ArrayEngine(_kernel, gpu_edges=NEVER, weighted=True)},
    parameters=[
        *walk_parameters(),
        Parameter("random_groups", int, 5, "groups to draw at random if the graph has none", minimum=1, maximum=10**6),
    ],
)
