"""How a node's IB is associated with its degree, its mixing and its community. Association shows no cause."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Counts, Cover, Dataset, Floats
from gpufair.core.arrays import distinct, sum_by
from gpufair.core.groups import Grouping

GAP_PARTS = ("degree", "mixing", "community", "unexplained")


@dataclass(frozen=True)
class NodeFacts:
    """Properties of the labelled nodes. Each attribute has an entry per labelled node.

    Attributes
    ----------
    degree
        The node's number of edges in the whole graph.
    mixing
        The share of its edges to labelled nodes, by weight, that leave its true community. It is NaN with no such edge,
        and in a sample, where few neighbours are labelled.
    community, community_size
        Its true community. In a cover, nodes with the same communities share a number, and the size is their mean.
    weight
        The number of nodes that it stands for, which is 1 unless the labelled nodes are a sample.
    """

    degree: Counts
    mixing: Floats
    community: Counts
    community_size: Floats
    weight: Floats

    @classmethod
    def of(cls, data: Dataset) -> "NodeFacts":
        """`data` has one truth. Of a hierarchy, the finest level is taken."""
        known = np.arange(data.graph.n_nodes) if data.labelled is None else np.flatnonzero(data.labelled)
        weight = np.ones(len(known)) if data.stands_for is None else data.stands_for[known]
        labelled = data.labelled_leaves
        cover = Cover.of(labelled.truth)
        sizes = sum_by(cover.communities, weight[cover.nodes])
        # Summing a random number per community gives nodes with the same set of communities the same signature.
        signatures = np.zeros(len(known), np.uint64)
        np.add.at(signatures, cover.nodes, np.random.PCG64(0).random_raw(cover.n_communities)[cover.communities])
        return cls(
            degree=data.graph.degrees[known].astype(np.int64),
            mixing=_mixing(labelled) if data.stands_for is None else np.full(len(known), np.nan),
            community=(distinct(signatures)[1] if cover.overlaps else cover.first).astype(np.int64),
            community_size=sum_by(cover.nodes, sizes[cover.communities]) / cover.counts,
            weight=weight,
        )

    @property
    def log_degree(self) -> Floats:
        """A node with no edge counts as having one."""
        return np.log(np.maximum(self.degree, 1))


def _mixing(data: Dataset) -> Floats:
    graph = data.graph
    leaving = data.crosses() * (1.0 if graph.pair_weights is None else graph.pair_weights)
    totals = sum_by(graph.edges.ravel(), leaving.repeat(2), graph.n_nodes)
    return totals / np.where(graph.degrees > 0, graph.arc_strengths, np.nan)


def variation_shares(facts: NodeFacts, bias: Floats) -> dict[str, float]:
    """Return the share of the variance of the nodes' IB that each of three properties accounts for on its own.

    Each is the R² of a straight line on log `degree`, on `mixing` or on log `community size`, with the sign of its
    slope. It is NaN where the property or the IB does not vary.
    """
    properties = {"degree": facts.log_degree, "mixing": facts.mixing, "community size": np.log(facts.community_size)}
    shares = dict.fromkeys(properties, np.nan)
    for name, values in properties.items():
        has_value = ~np.isnan(values)
        if has_value.any() and min(np.ptp(values[has_value]), np.ptp(bias[has_value])) > 1e-12:
            covariance = np.cov(values[has_value], bias[has_value], aweights=facts.weight[has_value])
            shares[name] = float(covariance[0, 1] * abs(covariance[0, 1]) / (covariance[0, 0] * covariance[1, 1]))
    return shares


@dataclass(frozen=True)
class GapParts:
    """The groups of highest and lowest mean IB, and the `GAP_PARTS`, which add up to the gap between them."""

    worst: Any
    best: Any
    parts: dict[str, float]


def parts_of_widest_gap(
    facts: NodeFacts, bias: Floats, grouping: Grouping, labelled: NDArray[np.bool_] | None
) -> GapParts | None:
    """Divide the gap between the worst and best served groups, or return None if fewer than two can be compared.

    `bias` has an entry per labelled node.
    """
    groups = grouping.of_node if labelled is None else grouping.of_node[labelled]
    compared = np.flatnonzero(grouping.compared(labelled))
    if len(compared) < 2:
        return None
    means = sum_by(groups, bias * facts.weight)[compared] / sum_by(groups, facts.weight)[compared]
    worst, best = compared[np.argsort(means.round(12), kind="stable")[[-1, 0]]]
    names = grouping.names.tolist()
    return GapParts(names[worst], names[best], gap_parts(facts, bias, groups == worst, groups == best))


def gap_parts(
    facts: NodeFacts, bias: Floats, in_worst: NDArray[np.bool_], in_best: NDArray[np.bool_]
) -> dict[str, float]:
    """Divide the gap in mean IB between two groups into the `GAP_PARTS`, by a pooled Oaxaca–Blinder decomposition.

    The two groups' IB is regressed on log degree, mixing, the true community and the group. A covariate's part is its
    coefficient times the difference between the two groups' means of it. The coefficient of the group itself is the
    unexplained part. If no community has members of both groups, the group's effect cannot be told from the
    communities', and goes into their part.
    """
    nodes = np.flatnonzero(in_worst | in_best)
    weight = facts.weight[nodes]
    is_worst = in_worst[nodes]
    community = distinct(facts.community[nodes])[1]
    columns = np.stack([bias[nodes], facts.log_degree[nodes], np.nan_to_num(facts.mixing[nodes]), is_worst])
    differences = columns @ np.where(is_worst, weight / weight[is_worst].sum(), -weight / weight[~is_worst].sum())
    # Taking out each community's means fits a coefficient for every community, without a column for each.
    means = np.array([sum_by(community, column * weight) for column in columns]) / sum_by(community, weight)
    within = (columns - means[:, community]) * np.sqrt(weight)
    within[np.abs(within).max(axis=1) < 1e-9] = 0
    degree, mixing, unexplained = np.linalg.lstsq(within[1:].T, within[0])[0] * differences[1:]
    parts = degree, mixing, differences[0] - degree - mixing - unexplained, unexplained
    return dict(zip(GAP_PARTS, map(float, parts), strict=True))
