"""The methods' order over all kinds of graph. Here the kind is the unit, so no one graph can carry a claim."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpufair.analysis import comparisons, statistics
from gpufair.analysis.findings import Estimate, OverallStanding, Setting, Standing, Verdict
from gpufair.analysis.of_kind import KindAnalysis
from gpufair.core import Floats


def ranked_kinds(kinds: Sequence[KindAnalysis]) -> list[KindAnalysis]:
    """Return the kinds that have a say. One that no method fits has none, unless all are such."""
    return [kind for kind in kinds if kind.recommended] or [kind for kind in kinds if kind.has_truth]


def rank_overall(kinds: Sequence[KindAnalysis]) -> list[OverallStanding]:
    """Rank methods by the number of kinds that they fit, and then by their mean harm, each kind counting alike."""
    ranked = ranked_kinds(kinds)
    by_kind = [{standing.method: standing for standing in kind.standings} for kind in ranked]
    settings = _settings(kinds)
    methods = list(settings)
    shape = len(ranked), len(methods)
    harm = np.reshape([[own[one].harm if one in own else np.nan for one in methods] for own in by_kind], shape)
    fits = np.reshape([[one in own and own[one].fits for one in methods] for own in by_kind], shape)
    n_fits = fits.sum(axis=0).astype(int)
    adjusted = statistics.adjusted_means(harm) if ranked else np.full(len(methods), np.nan)
    has_results = {one.method for kind in kinds for one in kind.standings if one.n_ok}

    def order(column: int) -> tuple[float, ...]:
        setting = settings[methods[column]]
        mean = math.inf if np.isnan(adjusted[column]) else round(adjusted[column], 9)
        is_baseline = setting.family == "baseline"
        return (
            -n_fits[column],
            setting.method not in has_results,
            is_baseline,
            mean,
            setting.given_true_k,
            setting.saw_groups,
        )

    columns = sorted(range(len(methods)), key=order)
    methods = [methods[column] for column in columns]
    harm = harm[:, columns]
    n_fits = n_fits[columns]
    # A mean over other kinds than the first method's could not be set beside that one's, so such a method has none.
    shared = harm[~np.isnan(harm[:, 0])]
    means = shared.mean(axis=0) if len(shared) else np.full(len(methods), np.nan)
    same_as = _repeats(methods, by_kind)

    own_scores: dict[str, list[KindAnalysis]] = {}
    for kind in kinds:
        for score in kind.estimates.of_family("yours"):
            own_scores.setdefault(score, []).append(kind)

    standings = []
    places: dict[str, int] = {}
    for column, method in enumerate(methods):
        standing = OverallStanding(
            setting=settings[method],
            place=places.setdefault(same_as[method] or method, len(places) + 1),
            n_kinds=int(np.count_nonzero(~np.isnan(harm[:, column]))),
            n_fits=int(n_fits[column]),
            harm=float(means[column]),
            same_as=same_as[method],
            own_scores={score: _mean_over(defining, method, score) for score, defining in own_scores.items()},
        )
        standings.append(standing)
    if not n_fits[0]:
        return standings

    return _compared(standings, shared, [kind for kind, own in zip(ranked, harm, strict=True) if not np.isnan(own[0])])


def _compared(
    standings: Sequence[OverallStanding], harm: Floats, kinds: Sequence[KindAnalysis]
) -> list[OverallStanding]:
    """Compare each method with the first. `harm` is [kind, method], on the kinds where the first has results."""
    score = kinds[0].criteria.ranked_by
    least, most = kinds[0].kind.scores[score].range
    mean, low, high = (float(end[0]) for end in statistics.interval(harm[:, :1]))
    first_mean = Estimate(mean, max(low, least), min(high, most))
    columns = [column for column, one in enumerate(standings) if not one.same_as and not math.isnan(one.harm)]
    methods = [standings[column].method for column in columns]
    is_rival = np.array([column > 0 and standings[column].n_fits > 0 for column in columns])
    harm = harm[:, columns]

    over_kinds = comparisons.differences(_each_result_once(harm), 0, paired=True)
    over_kinds = over_kinds._replace(difference=(harm - harm[:, :1]).mean(axis=0))
    judged = comparisons.against_leader(over_kinds, is_rival)
    is_beaten = np.full(len(methods), len(kinds) > 1)
    for kind in kinds:
        on_kind = comparisons.against_leader(kind.estimates.differences(score, methods), is_rival)
        is_beaten &= [comparison.verdict == Verdict.HIGHER for comparison in on_kind]

    compared = []
    position_of = {method: position for position, method in enumerate(methods)}
    for standing in standings:
        if position := position_of.get(standing.same_as or standing.method):
            behind = comparisons.within_range(judged[position], first_mean, (least, most))
            standing = replace(standing, behind=behind, is_beaten_on_each_kind=bool(is_beaten[position]))
        compared.append(standing)
    return compared


def _each_result_once(harm: Floats) -> Floats:
    """Blank a method's value on each kind where it and the first method only repeat their results on an earlier kind.

    Kinds that differ only in what neither method sees, such as the protected groups, are one piece of evidence.
    """
    once = np.full(harm.shape, np.nan)
    for column in range(harm.shape[1]):
        kept = np.unique(harm[:, [0, column]].round(9), axis=0, return_index=True)[1]
        once[kept, column] = harm[kept, column]
    once[:, 0] = harm[:, 0]
    return once


def _mean_over(kinds: Sequence[KindAnalysis], method: str, score: str) -> float:
    return sum(kind.estimates.means.get(method, {}).get(score, Estimate()).value for kind in kinds) / len(kinds)


def _settings(kinds: Sequence[KindAnalysis]) -> dict[str, Setting]:
    """Return each method in the order of the sweep, with the marks that it has on any kind of graph."""
    settings: dict[str, Setting] = {}
    for kind in kinds:
        by_label = {standing.method: standing.setting for standing in kind.standings}
        for method in kind.estimates.methods:
            new = by_label[method]
            known = settings.get(method, new)
            unused = [name for name in ("weights", "direction") if name in known.unused or name in new.unused]
            settings[method] = replace(
                known,
                given_true_k=known.given_true_k or new.given_true_k,
                saw_groups=known.saw_groups or new.saw_groups,
                unused=" and ".join(unused),
            )
    return settings


def _repeats(methods: Sequence[str], by_kind: Sequence[dict[str, Standing]]) -> dict[str, str | None]:
    """Return for each method the first earlier one that has the same results on every kind."""
    first_with: dict[tuple[str | None, ...], str] = {}
    same_as: dict[str, str | None] = {}
    for method in methods:
        key = tuple((own[method].same_as or method) if method in own and own[method].n_ok else None for own in by_kind)
        earliest = first_with.setdefault(key, method) if any(key) else method
        same_as[method] = None if earliest == method else earliest
    return same_as
