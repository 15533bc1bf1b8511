"""Whom a method fails: the nodes that it places badly, what it does to communities, and what goes with that."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gpufair.analysis import statistics
from gpufair.analysis.communities import Treatment
from gpufair.analysis.estimates import Estimates
from gpufair.analysis.findings import Estimate, Harms, Lean, Run
from gpufair.analysis.first_runs import FirstRuns, GraphRuns
from gpufair.core import Floats, InputError
from gpufair.core.arrays import sum_by
from gpufair.core.significance import ALPHA
from gpufair.metrics.accounting import NodeFacts, variation_shares
from gpufair.metrics.explaining import labelled_bias
from gpufair.metrics.group import PROPERTIES

BAD_IB = 0.5
N_WORST = 5
_NOTABLE_PHI = 0.05
# Where nodes differ less than this in IB, there is nothing to account for.
_NOTABLE_SPREAD = 0.02
_MOST_FROM_ONE = 2 / 3


def find_harms(estimates: Estimates, method: str) -> Harms:
    own_jobs = estimates.ok[estimates.ok["method"] == method]
    means = estimates.means[method]
    harms = Harms(
        method,
        is_sample=estimates.is_sample,
        ib_split=means.get("ib_split", Estimate()).value,
        ib_merge=means.get("ib_merge", Estimate()).value,
        n_lost=means.get("n_lost", Estimate()).value,
        n_communities=float(own_jobs["n_true_communities"].astype(float).mean()),
    )
    shares = []
    variations = []
    through_one = []
    f1_and_properties = None
    try:
        for graph in estimates.first_runs.graphs([method]):
            if graph.data.truth is None:
                continue
            bias = node_bias(graph, method)
            facts = NodeFacts.of(graph.data)
            # The nudge keeps a value that is a half exactly, such as 1 − 3/6, from falling short by rounding.
            shares.append(float(np.average((bias + 1e-9 >= BAD_IB).mean(axis=0), weights=facts.weight)))
            harms = replace(harms, truth=graph.data.truth_column)
            # A labelled sample says too little of single communities, and a whole hierarchy leaves them to its levels.
            if graph.scorer.host_truth:
                continue
            variations.append(account_for(facts, bias.mean(axis=0)))
            through_one.append(_through_one_community(facts, bias.mean(axis=0)))
            if not estimates.is_paired:
                f1_and_properties = community_scores(graph, method)["f1"].mean(axis=0), graph.scorer.properties()
                harms = _with_failures(harms, graph, bias)
    except InputError as error:
        return replace(harms, leans=_clear_leans(estimates, method, None), problem=str(error))
    return replace(
        harms,
        share_badly_placed=float(np.mean(shares)) if shares else math.nan,
        variation={str(name): share for name, share in pd.DataFrame(variations).mean().items()},
        through_one_community=sorted(set.intersection(*through_one)) if through_one else [],
        leans=_clear_leans(estimates, method, f1_and_properties),
    )


def _with_failures(harms: Harms, graph: GraphRuns, bias: Floats) -> Harms:
    """Add what a typical run does to the true communities or, if it finds them all, what the worst run does."""
    treatment = Treatment.of(graph, harms.method, bias)
    run = Run.TYPICAL if treatment.runs_differ else Run.EVERY
    if treatment.runs_differ and not treatment.failures(N_WORST):
        treatment = Treatment.of(graph, harms.method, bias, worst_run=True)
        run = Run.WORST
    return replace(harms, run=run, n_by_fate=treatment.n_by_fate, failures=treatment.failures(N_WORST))


def _through_one_community(facts: NodeFacts, bias: Floats) -> set[str]:
    """Return the properties whose covariance with IB comes mostly from the nodes of a single community."""
    properties = {"degree": facts.log_degree, "mixing": facts.mixing, "community size": np.log(facts.community_size)}
    found = set()
    for name, values in properties.items():
        is_known = ~np.isnan(values)
        if is_known.any():
            products = (values - values[is_known].mean()) * (bias - bias[is_known].mean())
            parts = sum_by(facts.community[is_known], products[is_known])
            if (parts * np.sign(parts.sum())).max() > _MOST_FROM_ONE * abs(parts.sum()):
                found.add(name)
    return found


def account_for(facts: NodeFacts, bias: Floats) -> dict[str, float]:
    """Return the signed share of the variance of the nodes' IB that each of their properties accounts for."""
    shares = variation_shares(facts, bias)
    if bias.std() < _NOTABLE_SPREAD:
        return dict.fromkeys(shares, math.nan)
    # Among two or three communities, size only stands for which community it is.
    if facts.community.max() + 1 < statistics.LEAST_COMMUNITIES:
        shares["community size"] = math.nan
    return shares


def node_bias(graph: GraphRuns, method: str) -> Floats:
    """Return the IB of the labelled nodes, as [run, node]."""
    return labelled_bias(graph.scorer, graph.runs[method].labels)


def community_scores(graph: GraphRuns, method: str) -> dict[str, Floats]:
    """Return how well each true community is found, as [run, community], matched as it was when first scored."""
    runs = graph.runs[method]
    tie_seeds = graph.jobs["tie_seed"].to_numpy()[runs.positions]
    return graph.scorer.communities(runs.labels, tie_seeds, graph.jobs["matching"].iloc[runs.positions[0]])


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
    """Return one of `others` that serves no node worse than `method` does, and some better, in their first runs."""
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
