"""The answer for one kind of graph. Each sentence only words a finding."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from gpufair.analysis.comparisons import CLOSE, MOST_UNITS
from gpufair.analysis.findings import Comparison, KindFindings, Rule, Setting, Standing, Verdict
from gpufair.analysis.statistics import NEGLIGIBLE
from gpufair.analysis.text import groups
from gpufair.analysis.text.harms import errors_stay, what_goes_with_it, whom_it_fails
from gpufair.analysis.text.names import duration, explain_marks, explain_terms, number, what_it_is, with_verb
from gpufair.analysis.text.picks import cannot_rank, who_counts
from gpufair.core.hierarchy import WHOLE
from gpufair.core.wording import counted, listing

HOW_TO_CHOOSE = (
    "A sound pick needs labels: neither the highest modularity nor the steadiest runs show the real communities. "
    "`gpufair sample` draws about 50 nodes to label, and `gpufair choose` picks by them, or guesses without them."
)
_OPEN = (Verdict.UNSETTLED, Verdict.UNTESTED)
_NOTABLE_SLOWDOWN = 1.5
_NOTABLE_SECONDS = 0.1
_NOTABLE_INSTABILITY = 0.05


@dataclass(frozen=True)
class Answer:
    """A verdict, and what there is to say of it under a few headings. `meanings` are those of parameters."""

    verdict: str
    points: Mapping[str, str]
    meanings: Mapping[str, str]

    @classmethod
    def of(cls, verdict: str, sentences: Mapping[str, Iterable[str]], meanings: Mapping[str, str]) -> "Answer":
        points = {heading: " ".join(said) for heading, said in sentences.items()}
        return cls(verdict, {heading: text for heading, text in points.items() if text}, meanings)

    def terms(self, beside: str = "") -> list[str]:
        """Explain the terms that it uses, and the terms and marks of a table that stands beside it.

        The sentences have no marks: a star in them is part of a name, such as that of the class PC*.
        """
        text = " ".join([self.verdict, *self.points.values(), beside])
        return explain_terms(text, self.meanings) + explain_marks(beside)

    def __str__(self) -> str:
        return " ".join([self.verdict, *self.points.values(), *self.terms()])


def headline(found: KindFindings) -> str:
    """Return the answer in a few words."""
    first = found.standings[0]
    if not first.n_ok:
        return "No results"
    if not found.has_truth:
        return "No true communities"
    if not first.fits:
        return "No method fits"
    as_good = [one for one in found.standings[1:] if one.contends and not is_clearly_behind(one.behind)]
    return first.label + (f", with {len(as_good):,} more not ruled out" if as_good else "")


def is_clearly_behind(behind: Comparison | None) -> bool:
    return behind is not None and behind.verdict == Verdict.HIGHER


def kind_answer(found: KindFindings) -> Answer:
    first = found.standings[0]
    if not first.n_ok:
        return Answer("No job has succeeded on this kind of graph, so there is nothing to compare.", {}, {})
    is_alone = len(found.standings) == 1
    points: dict[str, Iterable[str]]
    if first.fits:
        verdict = f"{first.method} fits the true communities." if is_alone else f"Use {first.method}."
        points = {
            "What it is": what_it_is(first.setting),
            "Why": _why(found, first),
            "How sure": how_sure(found),
            "What it costs": _costs(found, first),
            "Who counts": who_counts(found.picks, found.titles),
        }
    elif found.has_truth:
        verdict = "No method fits the true communities, so none is recommended."
        verdict = f"{first.method} does not fit the true communities." if is_alone else verdict
        points = {"Why": why_unfit(found, first), "How sure": how_sure(found) if first.contends else ()}
    else:
        verdict = "There are no true communities to judge by, so no method is recommended."
        points = {"What to do": [HOW_TO_CHOOSE], "What can be said": _without_truth(found)}
    if found.harms:
        staying = [errors_stay(one) for one in found.containment if one.method == first.method]
        points["Whom it fails"] = [*whom_it_fails(found.harms), *staying, *what_goes_with_it(found.harms)]
    if found.groups:
        points["Protected groups"] = groups.about_groups(found.groups, first.method if found.has_truth else None)
    points["Price of balance"] = groups.price_of_balance(found)
    points["Beware"] = _cautions(found, first)
    return Answer.of(verdict, points, found.meanings)


def _why(found: KindFindings, first: Standing) -> Iterator[str]:
    ranking = found.titles[found.ranked_by]
    ranking = f"estimated {ranking}" if found.is_sample else ranking
    harm = first.mean(found.ranked_by)
    value = with_interval(found, first)
    n_fit = sum(one.fits for one in found.standings)
    if n_fit > 1:
        yield f"Of the {n_fit:,} methods that fit the true communities, it has the lowest {ranking}, {value}."
    else:
        only = "It is the only method that fits the true communities. " if len(found.standings) > 1 else ""
        yield f"{only}Its {ranking} is {value}."
    quality = found.quality if found.quality in first.scores else first.agreement
    if quality:
        yield f"Its {found.titles[quality]} is {number(first.mean(quality))}."
    lower = [one for one in found.standings if one.mean(found.ranked_by) < harm - 1e-9]
    if lucky := [one.method for one in lower if one.fits]:
        yield f"{with_verb(lucky, 'has', 'have')} a lower mean only for not having results on the same graphs."
    if unfit := [one for one in lower if not one.fits]:
        lowest = min(unfit, key=lambda one: one.mean(found.ranked_by))
        yield f"{lowest.method} has a lower {ranking}, but {_misfit(found, lowest)}."


def with_interval(found: KindFindings, standing: Standing) -> str:
    """Spell a method's ranking score. An estimate from a labelled sample is too rough to go without its interval."""
    value, low, high = standing.scores[found.ranked_by]
    interval = f" (95% interval {number(low)} to {number(high)})" if found.is_sample and low < high else ""
    return number(value) + interval


def _misfit(found: KindFindings, standing: Standing) -> str:
    """Say which rule a method broke, as a clause."""
    misfit = standing.misfit
    assert misfit
    value = f"its {found.titles.get(misfit.score or '')} is {number(misfit.value)}"
    return {
        Rule.BASELINE: "it is a baseline, which is there only for comparison",
        Rule.NEAR_CHANCE: f"{value}, and a fit needs at least {misfit.limit}",
        Rule.FAR_FROM_TRUTH: f"{value}, and a fit needs under {misfit.limit}",
        Rule.FAR_BELOW_BEST: f"{value}, under half that of {misfit.other}",
        Rule.OUTDONE: f"in their first runs no node fares better under it than under {misfit.other}",
        Rule.NO_LEVEL: "it fits none of the single levels",
    }[misfit.rule]


def why_unfit(found: KindFindings, first: Standing) -> Iterator[str]:
    clause = _misfit(found, first)
    if len(found.standings) > 1:
        yield f"The nearest is {first.method}, but {clause}."
    else:
        yield f"{clause[0].upper()}{clause[1:]}."
    yield f"Its {found.titles[found.ranked_by]} is {with_interval(found, first)}."


def _without_truth(found: KindFindings) -> Iterator[str]:
    """Say how far the methods disagree on the scale, and which disagrees most with itself. Neither picks a method."""
    measured = [one for one in found.standings if "n_communities" in one.scores and one.setting.family != "baseline"]
    if measured:
        counts = {one.method: round(one.mean("n_communities")) for one in measured}
        fewest = min(counts, key=counts.__getitem__)
        most = max(counts, key=counts.__getitem__)
        if counts[fewest] == counts[most]:
            yield f"{with_verb(list(counts), 'finds', 'find')} {counted(counts[most], 'community', 'communities')}."
        else:
            yield f"The number of communities runs from {counts[fewest]:,} ({fewest}) to {counts[most]:,} ({most})."
    if found.instabilities and (least_stable := found.instabilities[-1]).instability >= _NOTABLE_INSTABILITY:
        yield (
            f"The runs of {least_stable.method} disagree, so they cannot all be right: its instability is "
            f"{number(least_stable.instability)}{', the highest here' if len(found.instabilities) > 1 else ''}."
        )


def how_sure(found: KindFindings, *, only_open: bool = False) -> Iterator[str]:
    """Say how the first method compares with its rivals or, with `only_open`, with those that may yet be better."""
    first, *others = found.standings
    if only_open:
        others = [one for one in others if one.behind and one.behind.verdict in _OPEN]
    yield from repeats([] if only_open else [one.method for one in others if one.same_as == first.method])
    rivals = {one.method: one.behind for one in others if one.contends and one.behind and not one.same_as}
    if found.unit != "label":
        basis = f"Over {counted(first.n_graphs, 'graph')}" if found.unit == "graph" else "On this one graph"
        yield from against_rivals(rivals, basis, f"{found.unit}s")
    elif found.n_labelled:
        yield from against_rivals(rivals, f"On the {found.n_labelled:,} labelled nodes", "labels")
    else:
        yield "The error of a labelled sample cannot be measured without the stored graph and partitions."


def repeats(methods: Sequence[str]) -> Iterator[str]:
    if methods:
        yield f"{with_verb(methods, 'gives', 'give')} the same results."


def against_rivals(rivals: Mapping[str, Comparison], basis: str, units: str) -> Iterator[str]:
    """Say how the first method compares with its rivals. `units` are what it would take more of to tell them apart."""

    def judged(*verdicts: Verdict) -> list[str]:
        """Return the rivals with these verdicts, the nearest first."""
        chosen = [method for method, behind in rivals.items() if behind.verdict in verdicts]
        return sorted(chosen, key=lambda method: _nan_last(rivals[method].difference.value))

    def nearest(methods: Sequence[str]) -> str:
        """Name some rivals, with the first one's distance."""
        value = rivals[methods[0]].difference.value
        distance = "" if math.isnan(value) else f" ({number(abs(value))} {'behind' if value >= 0 else 'ahead'})"
        return listing([methods[0] + distance, *methods[1:]])

    if beaten := judged(Verdict.HIGHER):
        yield f"{basis}, it clearly beats {nearest(beaten)}."
    if ahead := judged(Verdict.LOWER):
        yield f"{basis}, it is clearly beaten by {nearest(ahead)}."
    if level := judged(Verdict.TIE, Verdict.NEGLIGIBLE):
        yield f"{with_verb(level, 'is', 'are')} within {CLOSE} of it."
    if unknown := judged(*_OPEN):
        yield f"There are too few {units} to tell it from {nearest(unknown)}."
        more = rivals[unknown[0]].more_units
        which = "that" if len(unknown) == 1 else "the first"
        if units == "labels":
            yield from _more_labels(more, which, min(rivals[method].difference.low for method in unknown))
        elif math.isfinite(more):
            yield f"About {more:,.0f} more would settle {which}, if the difference is real."
        elif math.isinf(more):
            yield f"Even {MOST_UNITS:,} more would hardly settle {which}."


def _more_labels(more: float, which: str, lowest_difference: float) -> Iterator[str]:
    if math.isfinite(more):
        yield f"About {more:,.0f} more labels would most likely settle {which}."
    elif math.isinf(more):
        yield f"The runs differ too much for labels alone to settle {which}: add seeds."
    if lowest_difference <= -NEGLIGIBLE:
        yield f"No rival is likely to be ahead by more than {number(-lowest_difference)}."


def _nan_last(value: float) -> float:
    return math.inf if math.isnan(value) else value


def _costs(found: KindFindings, first: Standing) -> Iterator[str]:
    if cost := found.quality_cost:
        doubt = "" if cost.is_established else ", though that may be chance"
        yield f"{cost.method} has a better {found.titles[found.quality]}, {number(cost.value)}{doubt}."
    if first.seconds >= _NOTABLE_SECONDS:
        fastest = min((one for one in found.standings if one.fits), key=lambda one: _nan_last(one.seconds))
        slowdown = first.seconds / fastest.seconds
        slower = f", {slowdown:,.{int(slowdown < 10)}f} times as long as with {fastest.method}"
        yield f"A run takes {duration(first.seconds)}{slower if slowdown >= _NOTABLE_SLOWDOWN else ''}."


def about_help(setting: Setting, fitting: Sequence[Setting], subject: str = "It") -> Iterator[str]:
    """Say what the recommended method saw more or less of. `fitting` are the methods that fit, the best first."""
    unhelped = next((one.method for one in fitting if not one.had_help), None)
    instead = f"use {unhelped}" if unhelped else "no method here fits"
    if setting.given_true_k:
        yield f"{subject} was handed the true number of communities. If you do not know that, {instead}."
    if setting.truth_chose_level:
        advice = f"If you could not choose, use {unhelped}." if unhelped else "With no truth, you would have to choose."
        yield f"{subject} found several levels, and the truth chose among them. {advice}"
    if setting.unused:
        yield f"{subject} was run without the graph's {setting.unused}."
    if setting.saw_groups:
        yield f"{subject} saw the protected groups."


def about_recommended(found: KindFindings, subject: str = "It") -> Iterator[str]:
    return about_help(found.standings[0].setting, [one.setting for one in found.standings if one.fits], subject)


def _cautions(found: KindFindings, first: Standing) -> Iterator[str]:
    if first.fits:
        yield from about_recommended(found)
    if found.has_truth and found.rank_by != found.asked_rank_by:
        yield cannot_rank(found.asked_rank_by)
    if found.has_truth and found.level != WHOLE:
        yield from _other_quality(found)
    if found.groups and any(one.setting.saw_groups for one in found.standings):
        yield from groups.following_the_truth(found.groups)
    yield from about_missing(found)


def about_missing(found: KindFindings) -> Iterator[str]:
    if absent := [one.method for one in found.standings if not one.n_ok]:
        yield f"There are no results for {listing(absent)}."
    if partial := [one.method for one in found.standings if one.n_ok and is_incomplete(one, found)]:
        yield f"Some results are missing for {listing(partial)}, and a mean of the rest may flatter."


def is_incomplete(standing: Standing, found: KindFindings) -> bool:
    return standing.n_ok < standing.n_jobs or standing.n_graphs < found.n_graphs


def _other_quality(found: KindFindings) -> Iterator[str]:
    """Say where another score takes the place of the quality that was asked for."""
    asked = found.titles[found.asked_quality]
    with_results = [one for one in found.standings if one.n_ok]
    if found.quality != found.asked_quality and not (found.is_sample and found.quality == "ari"):
        other = found.titles[found.quality]
        if all(one.finds_overlap for one in with_results):
            yield f"Communities overlap here, so {other} takes the place of {asked}."
        else:
            yield f"Some results have no {asked}, so {other} takes its place."
    elif covers := [one.method for one in with_results if one.finds_overlap and found.quality not in one.scores]:
        finders = with_verb(covers, "finds", "find")
        yield f"{finders} overlapping communities, which have no {asked}, so Omega judges their fit."


def loss(found: KindFindings, method: str) -> float:
    """Return how far a method is behind the recommended one, or 0 if that is too little to matter."""
    standing = found.standing(method)
    behind = standing.harm - found.standings[0].harm if standing else math.nan
    return 0.0 if behind < NEGLIGIBLE else behind
