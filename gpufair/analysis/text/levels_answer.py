"""The one short answer for a graph that has several truths. Each level's own answer says more."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from gpufair.analysis.findings import KindFindings, LevelFindings
from gpufair.analysis.text import across_kinds
from gpufair.analysis.text.harms import errors_stay, failures, losses
from gpufair.analysis.text.kind_answer import (
    Answer,
    about_missing,
    about_recommended,
    how_sure,
    kind_answer,
    why_unfit,
    with_interval,
)
from gpufair.analysis.text.names import number, what_it_is
from gpufair.analysis.text.picks import cannot_rank, who_counts
from gpufair.core.hierarchy import WHOLE
from gpufair.core.wording import listing

_MOST_LEVELS_IN_VERDICT = 6


def levels_answer(found: LevelFindings, kinds: Sequence[KindFindings]) -> Answer:
    """`kinds` are the findings at the graph's levels."""
    named = [kind for kind in kinds if kind.level != WHOLE]
    if not any(kind.has_truth for kind in named):
        return kind_answer(named[0])
    picks = {str(kind.level): kind.recommended for kind in named}
    distinct = list(dict.fromkeys(filter(None, picks.values())))
    points: dict[str, Iterable[str]] = {}
    if len(distinct) == 1:
        points["What it is"] = what_it_is(next(kind for kind in named if kind.recommended).standings[0].setting)
    points |= {f"By {kind.level}": _at_level(kind, distinct) for kind in named if kind.has_truth}
    points["All levels"] = _at_all_levels(found, kinds, distinct)
    points["Protected groups"] = across_kinds.about_groups(named, None)
    points["Price of balance"] = across_kinds.price_of_balance(named)
    points["Beware"] = dict.fromkeys(sentence for kind in named for sentence in _cautions(kind, len(distinct) > 1))
    verdict = _verdict(picks) if len(named[0].standings) > 1 else _verdict_alone(named[0].standings[0].method, picks)
    return Answer.of(verdict, points, named[0].meanings)


def pick_by_level(picks: Mapping[str, str | None]) -> str:
    """Name the method to use at each level where one fits."""
    levels: dict[str, list[str]] = {}
    for level, method in picks.items():
        if method:
            levels.setdefault(method, []).append(level)
    return listing((f"{method} by {listing(own)}" for method, own in levels.items()), _MOST_LEVELS_IN_VERDICT)


def _verdict(picks: Mapping[str, str | None]) -> str:
    methods = list(dict.fromkeys(picks.values()))
    if methods == [None]:
        return "No method fits the true communities at any level, so none is recommended."
    if len(methods) == 1:
        return f"Use {methods[0]} at every level."
    unfit = [level for level, method in picks.items() if not method]
    return f"Use {pick_by_level(picks)}." + (f" No method fits by {listing(unfit)}." if unfit else "")


def _verdict_alone(method: str, picks: Mapping[str, str | None]) -> str:
    fitted = [level for level in picks if picks[level]]
    unfit = [level for level in picks if not picks[level]]
    if fitted and unfit:
        return f"{method} fits the true communities by {listing(fitted)}, but not by {listing(unfit)}."
    return f"{method} fits the true communities at {'every' if fitted else 'no'} level."


def _at_level(found: KindFindings, picks: Sequence[str]) -> Iterator[str]:
    """Say how the first method does at one level, and how the methods do that the other levels pick."""
    first = found.standings[0]
    if first.fits:
        others = [own for method in picks if method != first.method and (own := found.standing(method)) and own.n_ok]
        against = listing(f"{number(one.mean(found.ranked_by))} under {one.method}" for one in others)
        value = with_interval(found, first) + (f", against {against}" if others else "")
        subject = f"Under {first.method}," if len(picks) > 1 else "Its"
        yield f"{subject} {found.titles[found.ranked_by]} is {value}."
    else:
        yield from why_unfit(found, first)
    if first.contends:
        yield from how_sure(found, only_open=True)
    if found.harms:
        yield from losses(found.harms) if found.harms.n_lost > 0 else ()
        yield from failures(found.harms)
    yield from (errors_stay(one) for one in found.containment if one.method == first.method)
    yield from who_counts(found.picks, found.titles)


def _at_all_levels(found: LevelFindings, kinds: Sequence[KindFindings], picks: Sequence[str]) -> Iterator[str]:
    """Name the one method for all levels, unless every level picks it anyway."""
    method = found.recommended
    if method is None or list(picks) == [method]:
        return
    whole = next((kind for kind in kinds if kind.level == WHOLE and kind.graph in found.ranked_kinds), None)
    if whole is None:
        yield f"If one method must serve them all, use {method}, which does best over the single levels."
    else:
        first = whole.standings[0]
        hmi = f", and its HMI is {number(first.mean('hmi'))}" if "hmi" in first.scores else ""
        yield (
            f"If one method must serve them all, use {method}. Against the whole hierarchy it has the lowest "
            f"{whole.titles[whole.ranked_by]}, {with_interval(whole, first)}{hmi}."
        )
        yield from how_sure(whole, only_open=True)
    unfit = [
        str(kind.level)
        for kind in kinds
        if kind.recommended and kind.level != WHOLE and not ((own := kind.standing(method)) and own.fits)
    ]
    if unfit:
        yield f"It does not fit by {listing(unfit)}."


def _cautions(found: KindFindings, is_one_of_several: bool) -> Iterator[str]:
    first = found.standings[0]
    if first.fits:
        yield from about_recommended(found, first.method if is_one_of_several else "It")
    if found.rank_by != found.asked_rank_by:
        yield cannot_rank(found.asked_rank_by)
    yield from about_missing(found)
