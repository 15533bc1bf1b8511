"""The methods' order over all kinds of graph. Here the kind is the unit, so no one graph can carry a claim."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from gpufair.analysis import comparisons, statistics
from gpufair.analysis.findings import Estimate, OverallStanding, Pick, Setting, Standing, Verdict
from gpufair.analysis.of_kind import KindAnalysis
from gpufair.analysis.ranking import RANKINGS
from gpufair.core import Counts, Floats
from gpufair.core.hierarchy import WHOLE


def counted_kinds(kinds: Sequence[KindAnalysis], rank_by: str) -> list[KindAnalysis]:
    """Return the kinds without counting a graph twice: its whole hierarchy stands for its nested levels.

    The levels stand for themselves where no method fits the whole, or where only they can be ranked in this way.
    """
    rankable = {kind.kind.recipe for kind in kinds if rank_by in kind.rankings}
    as_wholes = {
        kind.kind.recipe
        for kind in kinds
        if kind.kind.level == WHOLE and kind.recommended
        if rank_by in kind.rankings or kind.kind.recipe not in rankable
    }
    return [kind for kind in kinds if (kind.kind.level == WHOLE) == (kind.kind.recipe in as_wholes)]


def ranked_kinds(kinds: Sequence[KindAnalysis], rank_by: str) -> list[KindAnalysis]:
    """Return the kinds that decide the order: those that some method fits or, failing that, all with a truth."""
    counted = counted_kinds(kinds, rank_by)
    return [kind for kind in counted if kind.recommended] or [kind for kind in counted if kind.has_truth]


def _in_order(
    settings: Mapping[str, Setting], by_kind: Sequence[Mapping[str, Standing]], with_results: Collection[str]
) -> tuple[list[str], Floats, Counts]:
    """Return the methods from the best to the worst, their harm as [kind, method], and the kinds that each fits."""
    methods = list(settings)
    shape = len(by_kind), len(methods)
    harm = np.reshape([[own[one].harm if one in own else np.nan for one in methods] for own in by_kind], shape)
    fits = np.reshape([[one in own and own[one].fits for one in methods] for own in by_kind], shape)
    n_fits = fits.sum(axis=0).astype(int)
    adjusted = statistics.adjusted_means(harm) if by_kind else np.full(len(methods), np.nan)

    def order(column: int) -> tuple[float, ...]:
        setting = settings[methods[column]]
        mean = math.inf if np.isnan(adjusted[column]) else round(adjusted[column], 9)
        is_baseline = setting.family == "baseline"
        return -n_fits[column], setting.method not in with_results, is_baseline, mean, *setting.help_given

    columns = sorted(range(len(methods)), key=order)
    return [methods[column] for column in columns], harm[:, columns], n_fits[columns]


def _with_results(kinds: Sequence[KindAnalysis]) -> set[str]:
    return {method for kind in kinds for method in kind.methods_with_results}


def pick_overall(kinds: Sequence[KindAnalysis], rank_by: str) -> list[Pick]:
    """Return what each way of ranking recommends over all kinds, `rank_by` first. Some method must fit some kind."""
    settings = _settings(kinds)
    ways = [way for way in dict.fromkeys([rank_by, *RANKINGS]) if any(way in kind.rankings for kind in kinds)]
    firsts = {}
    harms: dict[str, dict[str, Floats]] = {}
    for way in ways:
        by_kind = [{one.method: one for one in kind.in_order(way)} for kind in ranked_kinds(kinds, way)]
        methods, harm, _ = _in_order(settings, by_kind, _with_results(kinds))
        firsts[way] = methods[0]
        harms[way] = dict(zip(methods, harm.T, strict=True))
    recommended = firsts[rank_by]
    picks = []
    for way, method in firsts.items():
        # As in the standings, a mean is over the kinds on which the recommended method has results.
        means = {one: float(own[method][~np.isnan(own[recommended])].mean()) for one, own in harms.items()}
        pair = np.column_stack([harms[way][recommended], harms[way][method]])
        (_, gain) = comparisons.judge(comparisons.differences(_each_result_once(pair), 0, paired=True))
        picks.append(Pick(way, method, settings[method].had_help, means, math.nan, gain.verdict == Verdict.LOWER))
    return picks


def rank_overall(kinds: Sequence[KindAnalysis], rank_by: str) -> list[OverallStanding]:
    """Rank methods by the number of kinds that they fit, and then by their mean harm, each kind counting alike."""
    ranked = ranked_kinds(kinds, rank_by)
    by_kind = [{standing.method: standing for standing in kind.standings} for kind in ranked]
    settings = _settings(kinds)
    methods, harm, n_fits = _in_order(settings, by_kind, _with_results(kinds))
    # Means are comparable only over the same kinds, so a method that lacks one of the first method's kinds has none.
    shared = harm[~np.isnan(harm[:, 0])]
    means = shared.mean(axis=0) if len(shared) else np.full(len(methods), np.nan)
    same_as = _repeats(methods, by_kind)

    own_scores: dict[str, list[KindAnalysis]] = {}
    for kind in (kind for kind in kinds if kind.kind.level != WHOLE):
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
    least, most = kinds[0].kind.scores[kinds[0].criteria.ranked_by].range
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
        on_kind = comparisons.against_leader(kind.estimates.differences(kind.criteria.ranked_by, methods), is_rival)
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
                truth_chose_level=known.truth_chose_level or new.truth_chose_level,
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
