"""The answer over several kinds of graph."""

import math
from collections.abc import Iterable, Iterator

from gpufair.analysis.findings import Findings, KindFindings, OverallStanding
from gpufair.analysis.statistics import NEGLIGIBLE
from gpufair.analysis.text import across_kinds
from gpufair.analysis.text.across_kinds import MOST_NAMED_KINDS
from gpufair.analysis.text.harms import whom_it_fails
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
)
from gpufair.analysis.text.levels_answer import levels_answer, pick_by_level
from gpufair.analysis.text.names import duration, number, what_it_is, with_verb
from gpufair.analysis.text.picks import cannot_rank, who_counts
from gpufair.core.hierarchy import WHOLE
from gpufair.core.wording import counted, listing

_NOTABLE_SECONDS = 1


def answer_on(found: Findings, graph: str) -> Answer:
    """Return the answer for one kind of graph, or for all the levels of a graph."""
    for levels in found.levels:
        if levels.graph == graph:
            return levels_answer(levels, [found.kind(kind) for kind in levels.kinds])
    return kind_answer(found.kind(graph))


def answer(found: Findings) -> Answer:
    """Return the answer over all kinds of graph or, if there is only one, for that kind at all its levels."""
    if len(found.kinds) == 1:
        return kind_answer(found.kinds[0])
    if found.levels and len(found.levels[0].kinds) == len(found.kinds):
        return answer_on(found, found.levels[0].graph)
    first = found.standings[0]
    titles = {score: title for kind in found.kinds for score, title in kind.titles.items()}
    with_one_truth = [kind for kind in found.kinds if kind.level != WHOLE]
    points: dict[str, Iterable[str]] = {}
    if found.recommended:
        verdict = f"Overall, use {first.method}."
        points = {
            "What it is": what_it_is(first.setting),
            "Why": _why(found, first, titles[found.ranked_by]),
            "How sure": _how_sure(found, first),
            "By kind": _by_kind(found, first),
            "By level": _levels(found),
            "What it costs": _time(found, first),
            "Who counts": who_counts(found.picks, titles),
            "Whom it fails": _failures(found, first),
        }
    elif found.ranked_kinds:
        verdict = "No method fits the true communities on any kind of graph, so none is recommended."
    else:
        verdict = "No kind of graph has results with true communities to judge by, so no method is recommended."
        points = {"What to do": [HOW_TO_CHOOSE] if found.n_runs else []}
    points["Protected groups"] = across_kinds.about_groups(with_one_truth, found.recommended)
    points["Price of balance"] = across_kinds.price_of_balance(with_one_truth)
    points["Beware"] = _cautions(found, first)
    return Answer.of(verdict, points, {name: text for kind in found.kinds for name, text in kind.meanings.items()})


def _why(found: Findings, first: OverallStanding, ranking: str) -> Iterator[str]:
    n_judged = sum(found.kind(graph).has_truth for graph in found.counted_kinds)
    have_truth = "" if n_judged == len(found.counted_kinds) else " with a truth"
    fits = f"It fits {first.n_fits} of {counted(n_judged, 'kind')} of graph{have_truth}"
    as_many = [one for one in found.standings[1:] if one.n_fits == first.n_fits]
    if as_many:
        yield f"{fits}, and does best of the {len(as_many) + 1} methods that fit as many."
    else:
        yield f"{fits}{', more than any other method' if len(found.standings) > 1 else ''}."
    kinds = counted(first.n_kinds, "kind")
    if first.n_kinds == len(found.ranked_kinds) < n_judged:
        kinds = f"the {kinds} that some method fits"
    yield f"Its mean {ranking} over {kinds} is {number(first.harm)}."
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


def _recommended_on(kind: KindFindings) -> str | None:
    """Name a kind's recommended method, with a warning if it could not do as well without the truth."""
    if kind.recommended and kind.standings[0].setting.had_help:
        return f"{kind.recommended} (helped by the truth)"
    return kind.recommended


def _by_kind(found: Findings, first: OverallStanding) -> Iterator[str]:
    """Say where another method is the one to use, and where there is none."""
    ranked = [found.kind(graph) for graph in found.ranked_kinds]
    unfit = [kind for kind in ranked if not ((own := kind.standing(first.method)) and own.fits)]
    behind = [kind for kind in ranked if kind not in unfit and loss(kind, first.method)]
    behind.sort(key=lambda kind: -loss(kind, first.method))
    elsewhere = [*unfit, *behind]
    if n_best := len(ranked) - len(elsewhere):
        yield f"It is the best that fits, or within {NEGLIGIBLE} of that, on {counted(n_best, 'kind')}."
    for kind in elsewhere[:MOST_NAMED_KINDS]:
        own = kind.standing(first.method)
        best = _recommended_on(kind)
        if own and own.fits:
            doubt = "" if is_clearly_behind(own.behind) else ", which may be chance"
            yield f"On {kind.graph}, {best} is ahead by {number(loss(kind, first.method))}{doubt}."
        else:
            fault = "does not fit" if own and own.n_ok else "has no results on"
            yield f"It {fault} {kind.graph}: use {best} there."
    if len(elsewhere) > MOST_NAMED_KINDS:
        yield f"Another method is ahead on {counted(len(elsewhere) - MOST_NAMED_KINDS, 'more kind')}."
    if hopeless := [
        kind.graph for kind in found.kinds if kind.has_truth and not kind.recommended and kind.level != WHOLE
    ]:
        yield f"No method fits {listing(hopeless)}."
    if unjudged := [kind.graph for kind in found.kinds if not kind.has_truth and kind.standings[0].n_ok]:
        yield f"{with_verb(unjudged, 'has', 'have')} no true communities."


def _time(found: Findings, first: OverallStanding) -> Iterator[str]:
    timed = [
        (standing.seconds, kind.graph_without_level)
        for kind in found.kinds
        if (standing := kind.standing(first.method))
    ]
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
        return f"{graph} ({kind.titles[kind.ranked_by]} {number(standing.mean(kind.ranked_by))})"

    if found.worst_kind == found.harms_kind:
        yield f"It does worst on {with_score(found.worst_kind)}."
    else:
        yield (
            f"It does worst on {with_score(found.worst_kind)} and, of the kinds that some method fits, on "
            f"{with_score(found.harms_kind)}."
        )
    yield from whom_it_fails(found.harms, "There it")


def _levels(found: Findings) -> Iterator[str]:
    """Name the graphs whose levels call for different methods."""
    sentences = []
    for graph in found.levels:
        levels = [kind for kind in map(found.kind, graph.kinds) if kind.level != WHOLE]
        picks = {str(kind.level): _recommended_on(kind) for kind in levels}
        if len(set(picks.values()) - {None}) > 1:
            sentences.append(f"On {graph.graph}, the best is {pick_by_level(picks)}.")
    yield from sentences[:MOST_NAMED_KINDS]
    if len(sentences) > MOST_NAMED_KINDS:
        yield f"The best depends on the level on {counted(len(sentences) - MOST_NAMED_KINDS, 'more graph')}."


def _cautions(found: Findings, first: OverallStanding) -> Iterator[str]:
    if found.recommended:
        yield from about_help(first.setting, [one.setting for one in found.standings if one.n_fits])
        if by_nodes := [kind for kind in map(found.kind, found.ranked_kinds) if kind.rank_by != kind.asked_rank_by]:
            yield cannot_rank(by_nodes[0].asked_rank_by, f"on {listing(kind.graph for kind in by_nodes)}")
        own = [(standing, kind) for kind in found.kinds if (standing := kind.standing(first.method)) and standing.n_ok]
        if partial := {kind.graph_without_level: None for standing, kind in own if is_incomplete(standing, kind)}:
            yield f"Some of its results are missing on {listing(partial)}, so its mean may flatter."
    with_results = {one.method for kind in found.kinds for one in kind.standings if one.n_ok}
    if absent := [one.method for one in found.standings if one.method not in with_results]:
        yield f"There are no results for {listing(absent)}."
    if empty := {kind.graph_without_level: None for kind in found.kinds if with_results and not kind.standings[0].n_ok}:
        yield f"There are no results on {listing(empty)}."
