"""The methods' order over all kinds of graph. Here the kind is the unit, so no one graph can carry a claim."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpufair.analysis import comparisons, statistics
from gpufair.analysis.findings import Estimate, OverallStanding, Setting, Standing
from gpufair.analysis.of_kind import KindAnalysis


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
            behind=None,
            own_scores={score: _mean_over(defining, method, score) for score, defining in own_scores.items()},
        )
        standings.append(standing)
    if not n_fits[0]:
        return standings

    is_compared = np.array([not one.same_as and not math.isnan(one.harm) for one in standings])
    is_rival = is_compared & (n_fits > 0) & (np.arange(len(methods)) > 0)
    judged = comparisons.against_leader(comparisons.differences(shared, 0, paired=True), is_rival, paired=True)
    first_mean = Estimate(*(float(end[0]) for end in statistics.interval(shared[:, :1])))
    least, most = ranked[0].kind.scores[ranked[0].criteria.ranked_by].range
    first_mean = Estimate(first_mean.value, max(first_mean.low, least), min(first_mean.high, most))
    behind = {
        methods[column]: comparisons.within_range(judged[column], first_mean, (least, most))
        for column in np.flatnonzero(is_compared)[1:]
    }
    return [replace(one, behind=behind.get(one.same_as or one.method)) for one in standings]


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
