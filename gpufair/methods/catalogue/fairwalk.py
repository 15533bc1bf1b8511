"""Fairwalk: node2vec on walks that pick one of the neighbouring groups evenly, and then a neighbour in it."""

from typing import Any

import numpy as np

from gpufair.core import Graph, Parameter
from gpufair.core.groups import groupings_of
from gpufair.methods.array_engine import Run
from gpufair.methods.method import Method
from gpufair.methods.walk_embedding import WalkEngine, walk_parameters


def _bias(graph: Graph, run: Run, *, random_groups: int) -> dict[str, Any]:
    grouping = next(groupings_of(graph), None)
    if grouping is None or not (is_known := grouping.is_known[grouping.of_node]).any():
        return {"groups": run.rng.integers(random_groups, size=graph.n_nodes, dtype=np.int32)}
    # Give nodes of unknown group a random known one. As a group of their own, a few of them would draw as many steps as
    # a whole group does, and in no group they would draw none.
    groups = grouping.of_node.copy()
    groups[~is_known] = run.rng.choice(groups[is_known], np.count_nonzero(~is_known))
    return {"groups": groups}


METHOD = Method(
    name="fairwalk",
    family="embedding",
    reference="Rahman, Surma, Backes and Zhang (2019)",
    engines={"kernel": WalkEngine(name="fairwalk", skip_gram=True, function=_bias)},
    parameters=[
        *walk_parameters(),
        Parameter("random_groups", int, 5, "groups to draw at random if the graph has none", minimum=1, maximum=10**6),
    ],
    uses_groups=True,
    revision=3,
)
