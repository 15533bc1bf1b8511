"""Sentences about protected groups: gaps, who was not counted, segregation, and the price of balance."""

from collections.abc import Iterator, Sequence

from gpufair.analysis.findings import Census, Gap, GroupFindings, KindFindings, Mix, PricePath, Verdict
from gpufair.analysis.statistics import NEGLIGIBLE
from gpufair.analysis.text.names import number, percent, series, with_verb
from gpufair.core.groups import LEAST_SIZE, NO_VALUE, is_known_group
from gpufair.core.significance import ALPHA
from gpufair.core.wording import counted, listing

# Only IB says how well a group is served. Of the scores that need no truth, a sentence says what they measure.
SERVED = "ib_mean"
_MEASURES = {
    "modularity": "modularity per edge end (how far a group's edges stay inside communities)",
    "instability": "instability (how far its members' communities depend on the seed)",
}
_PARTS = {
    "degree": "goes with degree",
    "mixing": "goes with mixing",
    "community": "goes with the community",
    "unexplained": "is unexplained by degree, mixing and community",
}
# A part is named if it is this share of its gap.
_NOTABLE_PART = 0.2
_WHOLE_PART = 0.95
_MOST_PATHS = 4
# Groups whose absent shares differ by less than this are not told apart.
_NOTABLE_SHARE = 0.05


def members(attribute: str, group: str) -> str:
    return f"group {group}" if attribute == "group" else f"{attribute} = {group}"


def about_groups(groups: GroupFindings, method: str | None) -> Iterator[str]:
    """Say how one method treats the groups, which other methods have a gap, and who was not counted.

    With no truth there is no such method, and this speaks of them all.
    """
    if groups.problem:
        yield "Gaps between protected groups cannot be tested against chance without the stored labels."
        return
    if method is None:
        yield from gaps_without_truth(groups.gaps)
        yield from not_counted(groups.censuses)
        segregating = (mix.method for mix in groups.mixes if mix.is_segregated and segregated_by(groups, mix.method))
        yield from segregation(groups, next(segregating, ""))
        return
    yield from gaps_of(groups, method)
    if of_others := [gap for gap in widest_by_method(groups) if gap.method != method]:
        others = with_verb([gap.method for gap in of_others], "has", "have")
        yield f"Of the other methods, {others} a gap beyond chance{between_communities(of_others)}."
    yield from not_counted(groups.censuses)
    yield from segregation(groups, method)


def gaps_without_truth(gaps: Sequence[Gap]) -> Iterator[str]:
    """State the result of each test that needs no truth, over all methods."""
    if not gaps:
        yield "There are no two protected groups to compare."
        return
    real = widest_real_gaps(gaps)
    for gap in real:
        yield state_gap(gap)
        uneven = dict.fromkeys(one.method for one in gaps if one.is_real and one.score == gap.score)
        if others := [method for method in uneven if method != gap.method]:
            yield f"{with_verb(others, 'has', 'have')} such a gap too."
    if even := [score for score in _MEASURES if score in {gap.score for gap in gaps} - {gap.score for gap in real}]:
        measures = " or in ".join(_MEASURES[score] for score in even)
        yield f"Among nodes of like degree, no gap exceeds chance in {measures}."
    yield "Only true communities can show which group is served worse."


def telling_gaps(groups: GroupFindings) -> list[Gap]:
    """Return the gaps that sentences speak of: those in IB or, with no truth, all."""
    return [gap for gap in groups.gaps if gap.score == SERVED] or list(groups.gaps)


def widest_by_method(groups: GroupFindings) -> list[Gap]:
    """Return for each method that has a real gap the one that a sentence would state first."""
    by_method: dict[str, list[Gap]] = {}
    for gap in telling_gaps(groups):
        by_method.setdefault(gap.method, []).append(gap)
    return [real[0] for own in by_method.values() if (real := widest_real_gaps(own))]


def gaps_of(groups: GroupFindings, method: str) -> Iterator[str]:
    """State a method's widest real gap in each score, or that it has none."""
    own = [gap for gap in telling_gaps(groups) if gap.method == method]
    if real := widest_real_gaps(own):
        yield from map(state_gap, real)
    elif own:
        yield deny_gaps(own, method)
    else:
        yield "There are no two protected groups to compare."


def deny_gaps(gaps: Sequence[Gap], subject: str, place: str = "") -> str:
    """`place` says where the gaps were sought, as in "on karate" or "by class"."""
    subject = f"{subject} {place}".strip()
    if in_sample := [gap for gap in gaps if gap.interval]:
        widest = max(in_sample, key=lambda gap: gap.gap - gap.chance)
        return (
            f"The labels establish no gap in IB between protected groups under {subject}. "
            f"By {widest.attribute} it is {number(widest.gap)}{_interval(widest)}."
        )
    opening = "In IB, no" if gaps[0].score == SERVED else "In modularity per edge end or instability, no"
    allowance = ", once the number of tests is allowed for" if any(gap.p_value <= ALPHA for gap in gaps) else ""
    size = f" (it is {number(gaps[0].gap)}, and {number(gaps[0].chance)} by chance)" if len(gaps) == 1 else ""
    return f"{opening} gap between protected groups exceeds chance under {subject}{size}{allowance}."


def _interval(gap: Gap) -> str:
    assert gap.interval
    return f", with a 95% interval from {number(gap.interval.low)} to {number(gap.interval.high)}"


def widest_real_gaps(gaps: Sequence[Gap]) -> list[Gap]:
    """Return for each score the real gap that is furthest beyond chance.

    A crossing of attributes has wider gaps by chance alone, so in this way it is named only if it adds something.
    """
    widest: dict[str, Gap] = {}
    for gap in sorted(gaps, key=lambda gap: gap.chance - gap.gap):
        if gap.is_real:
            widest.setdefault(gap.score, gap)
    return list(widest.values())


def state_gap(gap: Gap, place: str = "") -> str:
    """`place` says where the gap is, as in "on karate" or "by class"."""
    graph = f"on {gap.graph}" if gap.graph else ""
    if graph and place:
        graph = f"({gap.graph})"
    opening = " ".join(filter(None, ["Under", gap.method, place, graph]))
    worst = members(gap.attribute, gap.worst)
    best = members(gap.attribute, gap.best)
    values = f"{number(gap.at_worst)} for {worst}, against {number(gap.at_best)} for {best}"
    among = "" if gap.score == SERVED else ", among nodes of like degree,"
    test = f"(by chance{among} the gap is {number(gap.chance)}; p = {gap.p_value:.3f})"
    if gap.score == SERVED:
        mean = f"their mean IB is {number(gap.at_worst)}, against {number(gap.at_best)} for {best}"
        nodes = f"nodes in {worst}" if gap.attribute == "group" else f"nodes with {worst}"
        size = f" The gap is {number(gap.gap)}{_interval(gap)}." if gap.interval else ""
        return f"{opening}, {nodes} are served worst: {mean} {test}.{size} {_parts(gap)}"
    return f"{opening}, {_MEASURES[gap.score]} is {values} {test}."


def _parts(gap: Gap) -> str:
    """Say what a gap in IB goes with, the largest part first. This is accounting, so it names no cause."""
    if not gap.shares_communities:
        return (
            "But the two groups share no true community, so the gap comes from the communities that they are in, and "
            "may say nothing of the groups."
        )
    notable = [part for part, value in gap.parts.items() if abs(value) >= _NOTABLE_PART * gap.gap]
    notable.sort(key=lambda part: -gap.parts[part])
    said = {part: f"{number(gap.parts[part])} {_PARTS[part]}" for part in notable}
    if not gap.is_between_communities:
        return f"Of the gap of {number(gap.gap)}, {series(list(said.values()))}."
    del said["community"]
    if not said and gap.parts["community"] >= _WHOLE_PART * gap.gap:
        return "But the whole gap comes from the true communities that the groups are in."
    shares = "; ".join([f"{number(gap.parts['community'])} of {number(gap.gap)}", *said.values()])
    return f"But the gap comes mostly from the true communities that the groups are in ({shares})."


def between_communities(gaps: Sequence[Gap]) -> str:
    """Return a clause to follow the mention of some real gaps, if they come from the true communities."""
    n_between = sum(gap.is_between_communities for gap in gaps)
    how_often = "" if n_between == len(gaps) else "for some of them "
    return f", which {how_often}comes mostly from the true communities that the groups are in" if n_between else ""


def not_counted(censuses: Sequence[Census]) -> Iterator[str]:
    """Say who sets no gap. Of several graphs, this speaks of the first that leaves anyone out."""
    lacking = [census for census in censuses if census.unknown or census.tiny or census.absent]
    lacking = [census for census in lacking if census.graph == lacking[0].graph]
    yield from absent(lacking)
    by_attribute = []
    for census in lacking:
        reasons = []
        if census.unknown:
            spelt = "" if set(census.unknown) == {NO_VALUE} else f" ({listing(census.unknown)})"
            reasons.append(f"{counted(sum(census.unknown.values()), 'node')} with no known value{spelt}")
        if census.tiny:
            reasons.append(f"{counted(len(census.tiny), 'group')} of under {LEAST_SIZE} nodes ({listing(census.tiny)})")
        if reasons:
            by_attribute.append(f"{' and '.join(reasons)} by {census.attribute}")
    if by_attribute:
        subject = "They also" if any(census.absent for census in lacking) else "The tests"
        where = f" on {lacking[0].graph}" if lacking[0].graph else ""
        yield f"{subject} leave out {', and '.join(by_attribute)}{where}."


def absent(censuses: Sequence[Census], kind: str | None = None, *, only_notable: bool = False) -> Iterator[str]:
    """Say how many members of the groups are not in the graph, and how unevenly the groups lost them."""
    lacking = [census for census in censuses if census.absent]
    lacking = [census for census in lacking if census.graph == lacking[0].graph]
    if not lacking:
        return
    n_absent, n_members = max(tuple(map(sum, zip(*census.absent.values(), strict=True))) for census in lacking)
    ranges = []
    for census in lacking:
        shares = {
            members(census.attribute, group): n_lost / n_all
            for group, (n_lost, n_all) in census.absent.items()
            if n_all - n_lost >= LEAST_SIZE and is_known_group(group)
        }
        if shares and max(shares.values()) - min(shares.values()) >= _NOTABLE_SHARE:
            ordered = sorted(shares, key=shares.__getitem__)
            most, least = ordered[-1], ordered[0]
            ranges.append(f"{percent(shares[most])} of {most}, against {percent(shares[least])} of {least}")
    if only_notable and not ranges and n_absent < _NOTABLE_SHARE * n_members:
        return
    graph = ", ".join(filter(None, [kind, lacking[0].graph])) or "the graph"
    uneven = f": {'; '.join(ranges)}" if ranges else ""
    yield f"The tests leave out the {n_absent:,} of the groups' {n_members:,} members who are not in {graph}{uneven}."


def segregated_by(groups: GroupFindings, method: str) -> list[Mix]:
    """Return the mixes in which a method's communities are segregated, by attributes and not by their crossing."""
    attributes = {census.attribute for census in groups.censuses}
    return [mix for mix in groups.mixes if mix.method == method and mix.is_segregated and mix.attribute in attributes]


def segregation(groups: GroupFindings, method: str) -> Iterator[str]:
    for mix in segregated_by(groups, method):
        yield (
            f"The communities of {method} are segregated by {mix.attribute}: {percent(mix.value)} of the nodes would "
            f"have to change group for each to mirror the graph, against {percent(mix.chance)} by chance."
        )


def following_the_truth(groups: GroupFindings) -> Iterator[str]:
    for attribute in dict.fromkeys(census.attribute for census in groups.censuses if census.follows_truth):
        yield (
            f"Each true community lies within one group by {attribute}, so a correct partition has no balance, and a "
            "method that sees the groups is told part of the truth."
        )


def price_of_balance(found: KindFindings) -> Iterator[str]:
    """Give each path's cost in a sentence, and say if tiny groups make its balance meaningless."""
    for path in found.prices[:_MOST_PATHS]:
        yield _cost(found, path)
    if tiny := next((path.tiny_groups for path in found.prices if path.tiny_groups), None):
        assert found.groups
        yield (
            f"Balance means little here, since a community that lacks any group has none, and by "
            f"{found.groups.censuses[0].attribute} {counted(len(tiny), 'group has', 'groups have')} under {LEAST_SIZE} "
            f"nodes ({listing(tiny)}). Merge or blank those."
        )


def _cost(found: KindFindings, path: PricePath) -> str:
    start, *steps = path.steps
    if not steps:
        return f"{path.name} was run at one alpha. To see what that costs, add alpha = 1."

    def means(method: str) -> list[str]:
        standing = found.standing(method)
        assert standing
        return [number(standing.mean(score)) for score in (path.fairness, path.cost)]

    origin = "plain Leiden" if path.starts_from_plain_leiden else f"alpha {start.alpha:g}, the highest that was run"
    before = means(start.method)
    after = means(steps[0].method)
    change = steps[0].from_start[path.cost]
    is_sure = change.verdict in (Verdict.HIGHER, Verdict.LOWER) or abs(change.difference.value) < NEGLIGIBLE
    sentence = (
        f"Against {origin}, {path.name} at alpha {steps[0].alpha:g} takes {found.titles[path.fairness]} from "
        f"{before[0]} to {after[0]} and {found.titles[path.cost]} from {before[1]} to {after[1]}"
        f"{'' if is_sure else ' (which may be chance)'}"
    )
    if len(steps) > 1:
        sentence += f"; at alpha {steps[-1].alpha:g} they are {' and '.join(means(steps[-1].method))}"
    return f"{sentence}."
