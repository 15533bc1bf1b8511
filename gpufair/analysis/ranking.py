"""Which methods fit the true communities of one kind of graph, which give the same results, and their order."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gpufair.analysis import comparisons, statistics
from gpufair.analysis.estimates import Estimates
from gpufair.analysis.findings import Comparison, Misfit, Rule, Setting, Standing
from gpufair.analysis.worst_groups import WORST_GROUP
from gpufair.core import Dataset, unknown_name

#: Who may count when methods are ranked, with the score for each. Lower is better in all.
RANKINGS = {"nodes": "ib_rms", "communities": "ib_rms_balanced", "groups": WORST_GROUP.name}
CHANCE_CORRECTED = ("ami", "ari", "rmi", "omega")
# IB forgives merging, so one big community can have the least of it. These limits rule that out.
MOST_MEAN_IB = 0.5
LEAST_AGREEMENT = 0.1
LEAST_SHARE_OF_BEST = 0.5
# A method "fails everyone alike" if its mean IB is high and at least this many times its IB_G. By Cantelli's
# inequality, over 69% of the nodes then have more than half the mean IB.
_ALIKE_RATIO = 3
_ALIKE_LEAST_MEAN = 0.1

#: Given a method and some others, returns one of the others under which every node fares better.
FindBetter = Callable[[str, Sequence[str]], str | None]


@dataclass(frozen=True)
class Criteria:
    """`rank_by` says who counts when methods are ranked, and `quality` is shown beside the ranking score."""

    rank_by: str = "nodes"
    quality: str = "ami"

    def __post_init__(self) -> None:
        if self.rank_by not in RANKINGS:
            raise unknown_name("ranking", self.rank_by, RANKINGS)

    @property
    def ranked_by(self) -> str:
        return RANKINGS[self.rank_by]


def possible_rankings(estimates: Estimates) -> list[str]:
    """Return the ways of ranking whose score every method has, of the methods that were scored against a truth."""
    judged = [means for means in estimates.means.values() if "ib_rms" in means]
    return [rank_by for rank_by, score in RANKINGS.items() if judged and all(score in means for means in judged)]


def describe_methods(estimates: Estimates, criteria: Criteria, first_graph: Dataset | None) -> list[Standing]:
    """Return each method's means and counts, in the order of the sweep and not yet ranked or judged."""
    kind, ok = estimates.kind, estimates.ok
    by_method = ok.groupby("method")
    n_ok = by_method.size().to_dict()
    n_graphs = by_method["graph_key"].nunique().to_dict()
    n_stored = kind.jobs["method"].value_counts().to_dict()
    seconds = ok["detect_seconds"].where(ok["detect_seconds"] > 0).groupby(ok["method"]).median().to_dict()
    unused = _unused_inputs(ok, first_graph)
    has_groups = bool(estimates.of_family("protected"))
    agreements = [score for score in (criteria.quality, *CHANCE_CORRECTED) if score in CHANCE_CORRECTED]
    standings = []
    for method, facts, finds_overlap in zip(
        estimates.methods, kind.methods.to_dict("records"), estimates.finds_overlap.tolist(), strict=True
    ):
        setting = Setting(
            method=method,
            name=facts["name"],
            engine=facts["engine"],
            parameters=json.loads(facts["parameters"]),
            family=facts["family"],
            given_true_k=facts["given_true_k"],
            saw_groups=facts["uses_groups"] and has_groups and method in n_ok,
            unused=unused.get(method, ""),
            truth_chose_level={"predicted_level", "ib_rms"} <= estimates.means[method].keys(),
        )
        standing = Standing(
            setting=setting,
            scores=estimates.means[method],
            n_ok=n_ok.get(method, 0),
            n_jobs=n_stored.get(method, 0) + facts["n_not_run"],
            n_graphs=n_graphs.get(method, 0),
            seconds=seconds.get(method, math.nan),
            harm=math.nan,
            agreement=next((score for score in agreements if score in estimates.means[method]), None),
            finds_overlap=finds_overlap,
        )
        standings.append(standing)
    return standings


def _unused_inputs(ok: pd.DataFrame, first_graph: Dataset | None) -> dict[str, str]:
    """Say what each method did not see. A graph has weights or direction if a job used them, or it is seen to."""
    graph = first_graph.graph if first_graph else None
    is_on_first = ok["graph_key"].isin(ok["graph_key"][:1])
    first_has = {"weights": graph and graph.weights is not None, "direction": graph and graph.directed}
    unused: dict[str, list[str]] = {}
    for name, is_there in first_has.items():
        used = ok[f"used_{name}"].astype(bool)
        offered = used.groupby(ok["graph_key"]).transform("any") | (is_on_first & bool(is_there))
        for method in ok["method"][offered & ~used].unique():
            unused.setdefault(method, []).append(name)
    return {method: " and ".join(names) for method, names in unused.items()}


def shown_quality(standings: Sequence[Standing], asked: str) -> str:
    """Return the quality that was asked for or, where methods lack it, the nearest that they all have.

    A method that finds overlapping communities has no say while others do not, so it changes nothing for them.
    """
    with_results = [standing for standing in standings if standing.n_ok]
    deciding = [standing for standing in with_results if not standing.finds_overlap] or with_results
    for score in (asked, "ami", "ari", "omega", "hmi", "modularity"):
        has_it = [score in standing.scores for standing in deciding]
        if all(has_it) if score in CHANCE_CORRECTED else any(has_it):
            return score
    return asked


def in_order(described: Sequence[Standing], sign: int, quality: str, find_better: FindBetter) -> list[Standing]:
    """Judge each method's fit, and put the methods in order. `sign` is −1 if a lower quality is better.

    A leader loses its fit if some method that does not fit is better for every node. The next is then tried.
    """
    best = _best_agreement(described, quality)
    outdone: dict[str, str] = {}
    while True:
        standings = sorted(_with_misfits(described, outdone), key=lambda one: _order(one, quality, sign, best))
        first = standings[0]
        suspects = [one.method for one in standings if one.harm < first.harm and _mean_ib(one) < _mean_ib(first)]
        better = find_better(first.method, suspects) if first.fits and suspects else None
        if better is None:
            return standings
        outdone[first.method] = better


def _best_agreement(standings: Sequence[Standing], quality: str) -> float:
    return max((one.mean(quality) for one in standings if one.agreement == quality), default=math.nan)


def compared(
    standings: Sequence[Standing], estimates: Estimates, criteria: Criteria, sign: int, quality: str
) -> list[Standing]:
    """Find the methods that repeat another, and compare each with the first if that one could be picked."""
    best = _best_agreement(standings, quality)

    def contends(one: Standing) -> bool:
        fails_by_mean_ib = one.misfit is not None and one.misfit.rule == Rule.FAR_FROM_TRUTH
        return one.fits or (estimates.is_sample and fails_by_mean_ib and not _is_far_below(one, quality, best))

    standings = [replace(one, contends=contends(one)) for one in standings]
    fingerprints = estimates.fingerprints()
    first_with: dict[tuple[int, bool], str] = {}
    for index, standing in enumerate(standings):
        if standing.method in fingerprints:
            earliest = first_with.setdefault((fingerprints[standing.method], standing.fits), standing.method)
            standings[index] = replace(standing, same_as=None if earliest == standing.method else earliest)
    if not standings[0].contends:
        return standings

    behind = versus_first(standings, estimates, criteria.ranked_by)
    rivals = [one for one in standings if one.fits and not one.same_as and quality in one.scores]
    gains = np.reshape([(sign * one.mean(quality), -one.harm) for one in rivals], (-1, 2))
    front = {one.method for one, is_on in zip(rivals, statistics.pareto_front(gains), strict=True) if is_on}
    return [
        replace(one, behind=behind.get(one.same_as or one.method), on_front=one.method in front) for one in standings
    ]


def versus_first(standings: Sequence[Standing], estimates: Estimates, score: str) -> dict[str, Comparison]:
    """Compare each method that has results of its own with the first. The rivals are those that could have led."""
    distinct = [one for one in standings if one.n_ok and not one.same_as]
    methods = [one.method for one in distinct]
    if len(methods) < 2:
        return {}
    is_rival = np.array([one.contends for one in distinct])
    if not is_rival[1:].any():
        is_rival[:] = True
    is_rival[0] = False
    judged = comparisons.against_leader(estimates.differences(score, methods), is_rival)
    return {
        method: estimates.within_range(comparison, score, methods[0])
        for method, comparison in zip(methods[1:], judged[1:], strict=True)
    }


def _mean_ib(standing: Standing) -> float:
    return standing.mean("ib_mean")


def _is_far_below(standing: Standing, quality: str, best_agreement: float) -> bool:
    return standing.mean(quality) < LEAST_SHARE_OF_BEST * best_agreement


def _order(standing: Standing, quality: str, sign: int, best_agreement: float) -> tuple[float, ...]:
    """Return what the methods are sorted by. Among equals, one that needed less help comes first."""
    if math.isnan(standing.harm):
        # With no truth, no score says which method is better, so they stay in the order of the sweep.
        return True, True, not standing.n_ok, standing.setting.family == "baseline"

    def last_if_undefined(value: float) -> float:
        return math.inf if math.isnan(value) else round(value, 9)

    setting = standing.setting
    # Near chance, the least harm belongs to one big community, so there the order is by agreement with the truth.
    agreement = min((standing.mean(score) for score in _agreements(standing)), default=math.inf)
    is_near_chance = agreement < LEAST_AGREEMENT
    return (
        not standing.fits,
        False,
        setting.family == "baseline",
        is_near_chance,
        not standing.fits and _is_far_below(standing, quality, best_agreement),
        last_if_undefined(-agreement if is_near_chance else standing.harm),
        last_if_undefined(-sign * standing.mean(quality)),
        *setting.help_given,
    )


def _with_misfits(standings: Sequence[Standing], outdone: Mapping[str, str]) -> list[Standing]:
    judged = [replace(one, misfit=_misfit_alone(one, outdone)) for one in standings]
    best_by = {
        score: max((one for one in judged if one.fits and score in one.scores), key=_by_mean(score), default=None)
        for score in CHANCE_CORRECTED
    }
    for index, standing in enumerate(judged):
        score = standing.agreement
        if standing.fits and score and (best := best_by[score]):
            limit = LEAST_SHARE_OF_BEST * best.mean(score)
            if standing.mean(score) < limit:
                is_alike = _fails_all_alike(standing)
                misfit = Misfit(Rule.FAR_BELOW_BEST, score, standing.mean(score), limit, best.method, is_alike)
                judged[index] = replace(standing, misfit=misfit)
    return judged


def _by_mean(score: str) -> Callable[[Standing], float]:
    return lambda standing: standing.mean(score)


def _misfit_alone(standing: Standing, outdone: Mapping[str, str]) -> Misfit | None:
    """Return the first rule that a method fails, of those that do not depend on the best method's agreement."""
    is_alike = _fails_all_alike(standing)
    if standing.n_ok and standing.setting.family == "baseline":
        return Misfit(Rule.BASELINE, fails_everyone_alike=is_alike)
    if standing.misfit:
        return standing.misfit
    if standing.method in outdone:
        return Misfit(Rule.OUTDONE, other=outdone[standing.method])
    for score in _agreements(standing):
        if standing.mean(score) < LEAST_AGREEMENT:
            return Misfit(Rule.NEAR_CHANCE, score, standing.mean(score), LEAST_AGREEMENT, None, is_alike)
    if _mean_ib(standing) >= MOST_MEAN_IB:
        return Misfit(Rule.FAR_FROM_TRUTH, "ib_mean", _mean_ib(standing), MOST_MEAN_IB, None, is_alike)
    return None


def _agreements(standing: Standing) -> list[str]:
    """Return the scores that must all be beyond chance. AMI alone can be, for a method that shatters the graph."""
    return [score for score in (standing.agreement, "ari", "omega") if score and score in standing.scores]


def _fails_all_alike(standing: Standing) -> bool:
    return _mean_ib(standing) >= max(_ALIKE_LEAST_MEAN, _ALIKE_RATIO * standing.mean("ib_g"))
