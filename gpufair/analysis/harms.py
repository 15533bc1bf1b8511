"""Whom a method fails: the nodes that it places badly, the communities that it misses, and how it leans."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gpufair.analysis import statistics
from gpufair.analysis.estimates import Estimates
from gpufair.analysis.findings import Estimate, Harms, Lean
from gpufair.analysis.first_runs import FirstRuns, GraphRuns
from gpufair.core import Counts, Dataset, Floats, InputError, Labels
from gpufair.core.significance import ALPHA
from gpufair.metrics.group import PROPERTIES

BAD_IB = 0.5
POOR_F1 = 0.5
_NOTABLE_PHI = 0.05


def find_harms(estimates: Estimates, first_runs: FirstRuns, method: str) -> Harms:
    shares = []
    poorly_found: list[tuple[str, int]] = []
    f1_and_properties = None
    try:
        for graph in first_runs.graphs([method]):
            if graph.data.truth is None:
                continue
            # The nudge keeps a value that is a half exactly, such as 1 − 3/6, from falling short by rounding.
            is_bad = node_bias(graph, method) + 1e-9 >= BAD_IB
            weights = graph.data.stands_for
            if weights is not None and graph.data.labelled is not None:
                weights = weights[graph.data.labelled]
            shares.append(float(np.average(is_bad.mean(axis=0), weights=weights)))
            # A labelled sample says too little of single communities.
            if not estimates.is_paired and weights is None:
                f1_and_properties = community_scores(graph, method)["f1"].mean(axis=0), graph.scorer.properties()
                poorly_found = _poorly_found(graph.data, f1_and_properties[0], f1_and_properties[1]["size"])
    except InputError as error:
        return Harms(method, leans=_clear_leans(estimates, method, None), problem=str(error))
    return Harms(
        method,
        share_badly_placed=float(np.mean(shares)) if shares else math.nan,
        poorly_found=poorly_found,
        n_communities=len(f1_and_properties[0]) if f1_and_properties else 0,
        leans=_clear_leans(estimates, method, f1_and_properties),
    )


def node_bias(graph: GraphRuns, method: str) -> Floats:
    """Return the IB of the labelled nodes, as [run, node]."""
    bias = graph.scorer.node_bias(graph.runs[method].labels)
    return bias if graph.data.labelled is None else bias[:, graph.data.labelled]


def community_scores(graph: GraphRuns, method: str) -> dict[str, Floats]:
    """Return how well each true community is found, as [run, community], matched as it was when first scored."""
    runs = graph.runs[method]
    tie_seeds = graph.jobs["tie_seed"].to_numpy()[runs.positions]
    return graph.scorer.communities(runs.labels, tie_seeds, graph.jobs["matching"].iloc[runs.positions[0]])


def name_communities(data: Dataset, numbers: Counts | Labels) -> Sequence[str]:
    names: list[str] = (numbers if data.community_ids is None else data.community_ids[numbers]).astype(str).tolist()
    return names


def _poorly_found(data: Dataset, f1: Floats, sizes: Counts) -> list[tuple[str, int]]:
    poor = np.flatnonzero(f1 < POOR_F1)
    poor = poor[np.argsort(f1[poor], kind="stable")]
    return list(zip(name_communities(data, poor), sizes[poor].tolist(), strict=True))


def phi_estimate(
    estimates: Estimates,
    method: str,
    feature: str,
    f1_and_properties: tuple[Floats, dict[str, Floats]] | None,
    alpha: float = ALPHA,
) -> Estimate:
    """Return a method's Φ of F1 with an interval over communities, since more seeds do not make those more.

    Each graph brings communities of its own, so with several graphs the interval is over them.
    """
    score = f"phi_{feature}_f1"
    phi = estimates.means[method].get(score, Estimate()).value
    if estimates.is_paired:
        _, low, high = statistics.interval(estimates.units(score, [method]), alpha)
        return Estimate(phi, float(low.clip(-1)[0]), float(high.clip(max=1)[0]))
    if f1_and_properties is None:
        return Estimate(phi)
    f1, properties = f1_and_properties
    return Estimate(phi, *statistics.phi_interval(phi, statistics.slope_margin(properties[feature], f1, alpha)))


def _clear_leans(
    estimates: Estimates, method: str, f1_and_properties: tuple[Floats, dict[str, Floats]] | None
) -> list[Lean]:
    leans = []
    for feature in PROPERTIES:
        # Every property is looked at, so each interval is widened to keep the whole claim at 95%.
        wide = phi_estimate(estimates, method, feature, f1_and_properties, ALPHA / len(PROPERTIES))
        if abs(wide.value) >= _NOTABLE_PHI and wide.low * wide.high > 0:
            leans.append(Lean(feature, phi_estimate(estimates, method, feature, f1_and_properties)))
    return leans


def better_for_every_node(first_runs: FirstRuns, method: str, others: Sequence[str]) -> str | None:
    """Return one of `others` that serves no sampled node worse than `method` does, and some better."""
    gains: dict[str, list[float]] = defaultdict(list)
    try:
        for graph in first_runs.graphs([method, *others]):
            if method not in graph.runs or graph.data.truth is None:
                continue
            own_bias = node_bias(graph, method).mean(axis=0)
            for other in graph.runs:
                gain = own_bias - node_bias(graph, other).mean(axis=0)
                gains[other] += [gain.min(), gain.max()]
    except InputError:
        return None
    margin = statistics.ROUNDING
    return next((other for other, own in gains.items() if min(own) > -margin and max(own) > margin), None)
