"""Fairwalk: node2vec on walks that pick one of the neighbouring groups evenly, and then a neighbour in it."""

from typing import Any

import numpy as np

from gpufair.core import Graph, Parameter
from gpufair.methods.array_engine import Run
from gpufair.methods.method import Method
from gpufair.methods.walk_embedding import WalkEngine, walk_parameters


def _bias(graph: Graph, run: Run, *, random_groups: int) -> dict[str, Any]:
    if graph.groups is None:
        return {"groups": run.rng.integers(random_groups, size=graph.n_nodes, dtype=np.int32)}
    return {"groups": graph.groups}


METHOD = Method(
    name="fairwalk",
    family="embedding",
    reference="Rahman, Surma, Backes and Zhang (2019)",
    engines={"kernel": WalkEngine(name="fairwalk", skip_gram=True, function=_bias)},
    parameters=[
        *walk_parameters(),
        Parameter("random_groups", int, 5, "groups to draw at random if the graph has none", minimum=1, maximum=10**6),
    ],
)
