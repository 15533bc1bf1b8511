"""Sentences about protected groups that sum up several kinds of graph, or the levels of one."""

import math
from collections.abc import Iterator, Mapping, Sequence

from gpufair.analysis.findings import Gap, GroupFindings, KindFindings
from gpufair.analysis.text import groups
from gpufair.core.wording import counted, listing

MOST_NAMED_KINDS = 3


def about_groups(kinds: Sequence[KindFindings], recommended: str | None) -> Iterator[str]:
    """Sum up what each kind's own answer says of the recommended method or, with none, of that kind's first."""
    has_truth = any(kind.has_truth for kind in kinds)
    # The levels of one graph need not repeat its name.
    is_one_graph = len({kind.graph_without_level for kind in kinds}) == 1
    gaps_by_kind: dict[str, list[Gap]] = {}
    # The levels of a graph share its groups, so the last one speaks for the graph.
    by_graph: dict[str | None, tuple[GroupFindings, str]] = {}
    for kind in kinds:
        method = recommended or kind.standings[0].method
        gaps = groups.telling_gaps(kind.groups) if kind.groups else []
        gaps = [gap for gap in gaps if gap.method == method or not has_truth]
        if kind.groups and gaps:
            gaps_by_kind[str(kind.level) if is_one_graph else kind.graph] = gaps
            by_graph[None if is_one_graph else kind.graph_without_level] = kind.groups, method
    if any(kind.groups and kind.groups.problem for kind in kinds):
        yield "Gaps between protected groups cannot be tested against chance without the stored labels."
    if not gaps_by_kind:
        return
    yield from _gaps(gaps_by_kind, "by" if is_one_graph else "on")
    absences = [
        sentence
        for graph, (own, _) in by_graph.items()
        for sentence in groups.absent(own.censuses, graph, only_notable=True)
    ]
    yield from absences[:MOST_NAMED_KINDS]
    if len(absences) > MOST_NAMED_KINDS:
        yield f"Members are absent from {counted(len(absences) - MOST_NAMED_KINDS, 'more kind')}."
    segregated: dict[str, list[str]] = {}
    for graph, (own, method) in by_graph.items():
        for mix in groups.segregated_by(own, method):
            segregated.setdefault(mix.attribute, []).append(graph or "")
    if segregated:
        places = "; ".join(f"by {attribute} on {listing(graphs)}" for attribute, graphs in segregated.items())
        places = f"by {listing(segregated)}" if is_one_graph else places
        yield f"{'Its communities' if recommended else 'The communities that are found'} are segregated {places}."


def _gaps(gaps_by_kind: Mapping[str, Sequence[Gap]], preposition: str) -> Iterator[str]:
    """State the widest real gap, in IB if any kind has a truth, and name the other kinds that have one."""
    in_ib = {graph: gaps for graph, gaps in gaps_by_kind.items() if gaps[0].score == groups.SERVED}
    stated = in_ib or gaps_by_kind
    all_gaps = [gap for gaps in stated.values() for gap in gaps]
    methods = {gap.method for gap in all_gaps}
    uneven = [graph for graph, gaps in gaps_by_kind.items() if any(gap.is_real for gap in gaps)]
    if real := groups.widest_real_gaps(all_gaps):
        where = next(graph for graph, gaps in stated.items() if real[0] in gaps)
        uneven.remove(where)
        yield groups.state_gap(real[0], f"{preposition} {where}")
    else:
        subject = listing(methods) if len(methods) == 1 else "these methods"
        yield groups.deny_gaps(all_gaps, subject, f"{preposition} {listing(stated)}")
    if also := {graph: groups.widest_real_gaps(stated[graph])[0] for graph in uneven if graph in stated}:
        places = listing(graph if len(methods) == 1 else f"{graph} (under {gap.method})" for graph, gap in also.items())
        source = groups.between_communities(list(also.values()))
        yield f"There is also a gap beyond chance {preposition} {places}{source}."
    if others := [graph for graph in uneven if graph not in stated]:
        yield f"On {listing(others)}, a gap in modularity or instability exceeds chance."
    if even := [graph for graph in gaps_by_kind if graph not in stated and graph not in uneven]:
        yield f"On {listing(even)}, no gap in modularity or instability exceeds chance."


def price_of_balance(kinds: Sequence[KindFindings]) -> Iterator[str]:
    """Give the price on the kind where it is highest."""

    def cost(kind: KindFindings) -> tuple[bool, float]:
        changes = [path.steps[-1].from_start[path.cost].difference.value for path in kind.prices if path.steps[1:]]
        return kind.has_truth, max((abs(change) for change in changes if not math.isnan(change)), default=0)

    if priced := [kind for kind in kinds if any(path.steps[1:] for path in kind.prices)]:
        dearest = max(priced, key=cost)
        yield f"It is highest on {dearest.graph}." if len(priced) > 1 else f"It was measured on {dearest.graph}."
        yield from groups.price_of_balance(dearest)
