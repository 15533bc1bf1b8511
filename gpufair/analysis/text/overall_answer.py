"""The answer over several kinds of graph."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gpufair.analysis.findings import Findings, KindFindings, OverallStanding
from gpufair.analysis.statistics import NEGLIGIBLE
from gpufair.analysis.text import groups
from gpufair.analysis.text.kind_answer import (
    HOW_TO_CHOOSE,
    Answer,
    about_help,
    against_rivals,
    is_clearly_behind,
    is_incomplete,
    kind_answer,
    loss,
    repeats,
    whom_it_fails,
)
from gpufair.analysis.text.names import duration, number, what_it_is, with_verb
from gpufair.core.wording import counted, listing

_MOST_NAMED_KINDS = 3
_NOTABLE_SECONDS = 1


def answer(found: Findings) -> Answer:
    """Return the answer over all kinds of graph or, if there is only one, for that kind."""
    if len(found.kinds) == 1:
        return kind_answer(found.kinds[0])
    first = found.standings[0]
    points: dict[str, Iterable[str]] = {}
    if found.recommended:
        verdict = f"Overall, use {first.method}."
        points = {
            "What it is": what_it_is(first.setting),
            "Why": _why(found, first),
            "How sure": _how_sure(found, first),
            "By kind": _by_kind(found, first),
            "What it costs": _time(found, first),
            "Whom it fails": _failures(found, first),
        }
    elif found.ranked_kinds:
        verdict = "No method fits the true communities on any kind of graph, so none is recommended."
    else:
        verdict = "No kind of graph has results with true communities to judge by, so no method is recommended."
        points = {"What to do": [HOW_TO_CHOOSE] if found.n_runs else []}
    points["Protected groups"] = _groups(found)
    points["Price of balance"] = _price(found)
    points["Beware"] = _cautions(found, first)
    return Answer.of(verdict, points, {name: text for kind in found.kinds for name, text in kind.meanings.items()})


def _why(found: Findings, first: OverallStanding) -> Iterator[str]:
    ranking = found.kinds[0].titles[found.ranked_by]
    n_judged = sum(kind.has_truth for kind in found.kinds)
    have_truth = "" if n_judged == len(found.kinds) else " with a truth"
    fits = f"It fits {first.n_fits} of {counted(n_judged, 'kind')} of graph{have_truth}"
    as_many = [one for one in found.standings[1:] if one.n_fits == first.n_fits]
    if as_many:
        yield f"{fits}, and does best of the {len(as_many) + 1} methods that fit as many."
    else:
        yield f"{fits}{', more than any other method' if len(found.standings) > 1 else ''}."
    yield f"Its mean {ranking} over {counted(first.n_kinds, 'kind')} is {number(first.harm)}."
    if lower := [one.method for one in found.standings if one.harm < first.harm - 1e-9 and one.n_fits < first.n_fits]:
        yield f"{with_verb(lower, 'has', 'have')} a lower mean, but {'fits' if len(lower) == 1 else 'fit'} fewer kinds."


def _how_sure(found: Findings, first: OverallStanding) -> Iterator[str]:
    others = [one for one in found.standings[1:] if one.n_fits]
    yield from repeats([one.method for one in others if one.same_as == first.method])
    distinct = [one for one in others if not one.same_as]
    if beaten := [one.method for one in distinct if one.is_beaten_on_each_kind]:
        yield f"On each of these {first.n_kinds} kinds, it clearly beats {listing(beaten)}."
    rivals = {one.method: one.behind for one in distinct if one.behind and not one.is_beaten_on_each_kind}
    yield from against_rivals(rivals, f"Over these {first.n_kinds} kinds", "kinds of graph")
    if n_partial := sum(math.isnan(one.harm) for one in others):
        yield f"{counted(n_partial, 'method lacks', 'methods lack')} results on some kinds, and cannot be compared."


def _by_kind(found: Findings, first: OverallStanding) -> Iterator[str]:
    """Say where another method is the one to use, and where there is none."""
    ranked = [found.kind(graph) for graph in found.ranked_kinds]
    unfit = [kind for kind in ranked if not ((own := kind.standing(first.method)) and own.fits)]
    behind = [kind for kind in ranked if kind not in unfit and loss(kind, first.method)]
    behind.sort(key=lambda kind: -loss(kind, first.method))
    elsewhere = [*unfit, *behind]
    if n_best := len(ranked) - len(elsewhere):
        yield f"It is the best that fits, or within {NEGLIGIBLE} of that, on {counted(n_best, 'kind')}."
    for kind in elsewhere[:_MOST_NAMED_KINDS]:
        own = kind.standing(first.method)
        if own and own.fits:
            doubt = "" if is_clearly_behind(own.behind) else ", which may be chance"
            yield f"On {kind.graph}, {kind.recommended} is ahead by {number(loss(kind, first.method))}{doubt}."
        else:
            fault = "does not fit" if own and own.n_ok else "has no results on"
            yield f"It {fault} {kind.graph}: use {kind.recommended} there."
    if len(elsewhere) > _MOST_NAMED_KINDS:
        yield f"Another method is ahead on {counted(len(elsewhere) - _MOST_NAMED_KINDS, 'more kind')}."
    if hopeless := [kind.graph for kind in found.kinds if kind.has_truth and not kind.recommended]:
        yield f"No method fits {listing(hopeless)}."
    if unjudged := [kind.graph for kind in found.kinds if not kind.has_truth and kind.standings[0].n_ok]:
        yield f"{with_verb(unjudged, 'has', 'have')} no true communities."


def _time(found: Findings, first: OverallStanding) -> Iterator[str]:
    timed = [(standing.seconds, kind.graph) for kind in found.kinds if (standing := kind.standing(first.method))]
    if slow := [one for one in timed if one[0] >= _NOTABLE_SECONDS]:
        seconds, graph = max(slow)
        yield f"A run takes up to {duration(seconds)}, on {graph}."


def _failures(found: Findings, first: OverallStanding) -> Iterator[str]:
    if not (found.worst_kind and found.harms_kind and found.harms):
        return

    def with_score(graph: str) -> str:
        kind = found.kind(graph)
        standing = kind.standing(first.method)
        assert standing
        return f"{graph} ({kind.titles[found.ranked_by]} {number(standing.mean(found.ranked_by))})"

    if found.worst_kind == found.harms_kind:
        yield f"It does worst on {with_score(found.worst_kind)}."
    else:
        yield (
            f"It does worst on {with_score(found.worst_kind)} and, of the kinds that some method fits, on "
            f"{with_score(found.harms_kind)}."
        )
    yield from whom_it_fails(replace(found.harms, leans=()), "There it")


def _groups(found: Findings) -> Iterator[str]:
    """Sum up what each kind's own answer says of the recommended method or, with none, of that kind's first."""
    tested = []
    for kind in found.kinds:
        method = found.recommended or kind.standings[0].method
        gaps = groups.telling_gaps(kind.groups) if kind.groups else []
        gaps = [gap for gap in gaps if gap.method == method or not found.ranked_kinds]
        if kind.groups and gaps:
            tested.append((kind.graph, kind.groups, method, gaps))
    if any(kind.groups and kind.groups.problem for kind in found.kinds):
        yield "Gaps between protected groups cannot be tested against chance without the stored labels."
    if not tested:
        return
    gaps_by_kind = {graph: gaps for graph, _, _, gaps in tested}
    in_ib = {graph: gaps for graph, gaps in gaps_by_kind.items() if gaps[0].score == groups.SERVED}
    stated = in_ib or gaps_by_kind
    all_gaps = [gap for gaps in stated.values() for gap in gaps]
    uneven = [graph for graph, gaps in gaps_by_kind.items() if any(gap.is_real for gap in gaps)]
    if real := groups.widest_real_gaps(all_gaps):
        where = next(graph for graph, gaps in stated.items() if real[0] in gaps)
        uneven.remove(where)
        yield groups.state_gap(real[0], where)
    else:
        subject = found.recommended or ("each kind's first method" if found.ranked_kinds else "any method")
        yield groups.deny_gaps(all_gaps, subject, listing(stated))
    if also := [graph for graph in uneven if graph in stated]:
        yield f"There is also a gap beyond chance on {listing(also)}."
    if others := [graph for graph in uneven if graph not in stated]:
        yield f"On {listing(others)}, a gap in modularity or instability exceeds chance."
    if even := [graph for graph in gaps_by_kind if graph not in stated and graph not in uneven]:
        yield f"On {listing(even)}, no gap in modularity or instability exceeds chance."
    absences = [sentence for graph, own, _, _ in tested for sentence in groups.absent(own.censuses, graph)]
    yield from absences[:_MOST_NAMED_KINDS]
    if len(absences) > _MOST_NAMED_KINDS:
        yield f"Members are absent from {counted(len(absences) - _MOST_NAMED_KINDS, 'more kind')}."
    segregated: dict[str, list[str]] = {}
    for graph, own, method, _ in tested:
        for mix in groups.segregated_by(own, method):
            segregated.setdefault(mix.attribute, []).append(graph)
    if segregated:
        places = "; ".join(f"by {attribute} on {listing(graphs)}" for attribute, graphs in segregated.items())
        yield f"{'Its communities' if found.recommended else 'Communities'} are segregated {places}."


def _price(found: Findings) -> Iterator[str]:
    def cost(kind: KindFindings) -> tuple[bool, float]:
        changes = [path.steps[-1].from_start[path.cost].difference.value for path in kind.prices if path.steps[1:]]
        return kind.has_truth, max((abs(change) for change in changes if not math.isnan(change)), default=0)

    if priced := [kind for kind in found.kinds if any(path.steps[1:] for path in kind.prices)]:
        dearest = max(priced, key=cost)
        yield f"It is highest on {dearest.graph}." if len(priced) > 1 else f"It was measured on {dearest.graph}."
        yield from groups.price_of_balance(dearest)


def _cautions(found: Findings, first: OverallStanding) -> Iterator[str]:
    if found.recommended:
        unhelped = next((one.method for one in found.standings if one.n_fits and not one.setting.given_true_k), None)
        yield from about_help(first.setting, unhelped)
        own = [(standing, kind) for kind in found.kinds if (standing := kind.standing(first.method)) and standing.n_ok]
        if partial := [kind.graph for standing, kind in own if is_incomplete(standing, kind)]:
            yield f"Some of its results are missing on {listing(partial)}, so its mean may flatter."
    with_results = {one.method for kind in found.kinds for one in kind.standings if one.n_ok}
    if absent := [one.method for one in found.standings if one.method not in with_results]:
        yield f"There are no results for {listing(absent)}."
    if empty := [kind.graph for kind in found.kinds if with_results and not kind.standings[0].n_ok]:
        yield f"There are no results on {listing(empty)}."
