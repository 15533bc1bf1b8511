"""Fair Leiden: alpha × modularity + (1 − alpha) × a score of how the protected groups fare."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpufair.backend import KernelJobs
from gpufair.core import Graph, NotApplicableError, Parameter, unknown_name
from gpufair.core.groups import Grouping
from gpufair.methods.common_parameters import ITERATIONS, RESOLUTION
from gpufair.methods.kernel_engine import KernelEngine
from gpufair.methods.method import Method
from gpufair.methods.protected_groups import first_grouping

# A job holds a count of each group for every community, and a community can be balanced only if it has them all.
_MOST_GROUPS = 100


def _kernel(
    graph: Graph,
    seeds: Sequence[int],
    *,
    alpha: float,
    objective: str,
    protected: str | None,
    resolution: float,
    iterations: int,
) -> KernelJobs:
    grouping = first_grouping("fair-leiden", graph)
    if not 1 <= (n_groups := int(grouping.is_known.sum())) <= _MOST_GROUPS:
        raise NotApplicableError(
            f"fair-leiden takes 1 to {_MOST_GROUPS} groups, but {grouping.attribute} has {n_groups:,}."
        )
    plain = KernelJobs(graph, seeds, resolution=resolution, n_rounds=iterations, kernel="leiden")
    if alpha == 1 or n_groups == 1:
        return plain
    if objective == "group-modularity":
        return _favouring(plain, grouping.of_node == _protected_group(grouping, protected), alpha)
    groups = grouping.numbered(grouping.is_known)
    return replace(plain, kernel=f"{objective}_leiden", alpha=alpha, group=groups, n_spins=n_groups, width=n_groups + 1)


def _protected_group(grouping: Grouping, name: str | None) -> int:
    if name is None:
        return int(np.argmin(np.where(grouping.compared(), grouping.sizes, np.inf)))
    names = [str(one) for one in grouping.names.tolist()]
    if name not in names:
        raise unknown_name(f"group of {grouping.attribute}", name, names)
    return names.index(name)


def _favouring(jobs: KernelJobs, is_member: np.ndarray, alpha: float) -> KernelJobs:
    """Give more weight to the terms of modularity whose first node is in the protected group.

    The result has the form of directed modularity, so the directed kernel can optimise it.
    """
    graph = jobs.graph
    if not (own := graph.strengths[is_member].sum()):
        return jobs
    factor = alpha + (1 - alpha) * is_member * (graph.strengths.sum() / own)
    weights = factor[graph.edges].sum(axis=1) * (1 if graph.weights is None else graph.weights / graph.weights.max())
    volumes = np.stack([factor * graph.strengths, graph.strengths], axis=1)
    return replace(jobs, graph=Graph.from_edges(graph.edges, graph.n_nodes, weights), volumes=volumes)


METHOD = Method(
    name="fair-leiden",
    family="modularity",
    reference="Panayiotou, Simon, Magnani and Calikus (2025); Gkartzios, Pitoura and Tsaparas (2025)",
    engines={"kernel": KernelEngine("leiden", _kernel, weighted=True)},
    parameters=[
        Parameter("alpha", float, 0.9, "modularity's share of the objective; 1 is plain Leiden", maximum=1),
        Parameter(
            "objective",
            str,
            "proportional",
            "the score of fairness",
            choices=("proportional", "balance", "group-modularity"),
        ),
        Parameter("protected", str, None, "the group of group-modularity; by default the smallest", optional=True),
        RESOLUTION,
        ITERATIONS,
    ],
    uses_groups=True,
)
