"""Whether each method serves protected groups alike, and how its communities mix them, over its first runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from gpufair.analysis.estimates import Estimates
from gpufair.analysis.findings import Census, Estimate, Gap, GroupFindings, Mix
from gpufair.analysis.first_runs import FirstRuns, GraphRuns, stack
from gpufair.analysis.harms import node_bias
from gpufair.analysis.kinds import Kind
from gpufair.core import Dataset, InputError
from gpufair.core.dataset import UNLABELLED
from gpufair.core.groups import Grouping, single_groupings_of
from gpufair.core.significance import ALPHA, holm
from gpufair.metrics.accounting import NodeFacts, gap_parts
from gpufair.metrics.group_tests import measure_gaps, mix_by_chance, node_scores_of_runs
from gpufair.metrics.intervals import Replicated
from gpufair.metrics.protected import MIX_SCORES

# Communities are called segregated where their imbalance is beyond its chance level by both this much and this factor.
_SEGREGATED_EXCESS = 0.1
_SEGREGATED_FACTOR = 1.5
# Several methods are tested with the same shuffles, up to this many node scores at a time.
_MOST_VALUES = 2**24
_NUMBERS = ("at_worst", "at_best", "gap", "chance", "p_value")


def find_group_gaps(estimates: Estimates, methods: Sequence[str]) -> GroupFindings:
    tests: dict[str, list[dict[str, Any]]] = {method: [] for method in methods}
    mixes: dict[tuple[str, str, str], list[tuple[float, float]]] = defaultdict(list)
    censuses: list[Census] = []
    try:
        for graph in _graphs_with_groups(estimates.first_runs, methods):
            censuses += take_censuses(graph.data, graph.name)
            for test in _tests(graph):
                tests[test["method"]].append(test)
            for method, runs in graph.runs.items():
                for grouping in graph.scorer.groupings:
                    found = graph.scorer.mix(runs.labels, grouping)
                    chance = mix_by_chance(graph.scorer, grouping, runs.labels)
                    for score in MIX_SCORES:
                        mixes[method, grouping.attribute, score].append((found[score].mean(), chance[score].mean()))
        # With no truth no method is picked, so the answer speaks of them all, and their tests are corrected together.
        families = list(tests.values()) if "ib_rms" in estimates.scores else [list(chain(*tests.values()))]
        gaps = _with_parts([gap for family in families for gap in _corrected(family)], estimates)
    except InputError as error:
        return GroupFindings(problem=str(error))
    return GroupFindings(gaps, [_mix(*key, *np.mean(pairs, axis=0).tolist()) for key, pairs in mixes.items()], censuses)


def _graphs_with_groups(first_runs: FirstRuns, methods: Sequence[str]) -> Iterator[GraphRuns]:
    return (graph for graph in first_runs.graphs(methods) if graph.data.graph.groups is not None)


def _tests(graph: GraphRuns) -> Iterator[dict[str, Any]]:
    """Yield a test for each method, attribute and score, of the gap in each node's mean over the method's runs."""
    methods = list(graph.runs)
    step = max(1, _MOST_VALUES // graph.data.graph.n_nodes)
    for some in (methods[start : start + step] for start in range(0, len(methods), step)):
        means = [node_scores_of_runs(graph.scorer, graph.runs[method].labels) for method in some]
        intervals = [_gap_intervals(graph, method) for method in some]
        for grouping in graph.scorer.groupings:
            for score in means[0]:
                found = measure_gaps(graph.data, grouping, score, np.array([own[score] for own in means]))
                for row in np.flatnonzero(~np.isnan(found["gap"])):
                    yield {
                        "method": some[row],
                        "graph": graph.name,
                        "attribute": grouping.attribute,
                        "score": score,
                        "worst": str(found["worst"][row]),
                        "best": str(found["best"][row]),
                        **{name: float(found[name][row]) for name in (*_NUMBERS, "p_tail")},
                        "interval": intervals[row].get(grouping.attribute) if score == "ib_mean" else None,
                    }


def _gap_intervals(graph: GraphRuns, method: str) -> dict[str, Estimate]:
    """Return the interval of the gap in IB by each attribute, if the labelled nodes are a sample."""
    if graph.data.stands_for is None or graph.data.labelled is None:
        return {}
    replicated = Replicated.of(graph.scorer, graph.runs[method].labels)
    gaps = {one.attribute: replicated.gap(one, graph.data.labelled) for one in graph.scorer.groupings}
    return {attribute: Estimate(gap.value, gap.low, gap.high) for attribute, gap in gaps.items()}


def _corrected(tests: Sequence[dict[str, Any]]) -> list[Gap]:
    """Return some gaps, judged together by Holm's method. In a sample, a gap's interval must also leave out 0.

    With a truth the answer speaks only of the gaps in IB, so those are corrected apart from the others.
    """
    p_values = np.array([test.pop("p_tail") for test in tests], float)
    is_in_ib = np.array([test["score"] == "ib_mean" for test in tests], bool)
    adjusted = np.fmin(holm(np.where(is_in_ib, p_values, np.nan)), holm(np.where(is_in_ib, np.nan, p_values)))
    return [
        Gap(**test, is_real=p_value <= ALPHA and (test["interval"] is None or test["interval"].low > 0))
        for test, p_value in zip(tests, adjusted.tolist(), strict=True)
    ]


def _with_parts(gaps: Sequence[Gap], estimates: Estimates) -> list[Gap]:
    """Return the gaps, with each real one in IB divided into its parts."""
    divided = list(gaps)
    positions = [position for position, gap in enumerate(gaps) if gap.is_real and gap.score == "ib_mean"]
    methods = list(dict.fromkeys(gaps[position].method for position in positions))
    for graph in _graphs_with_groups(estimates.first_runs, methods) if methods else ():
        own = [position for position in positions if gaps[position].graph == graph.name]
        if not own:
            continue
        facts = _facts_in_finest_communities(estimates.kind, graph)
        labelled = slice(None) if graph.data.labelled is None else graph.data.labelled
        groupings = {grouping.attribute: grouping for grouping in graph.scorer.groupings}
        for position in own:
            gap = gaps[position]
            grouping = groupings[gap.attribute]
            names = grouping.names.astype(str)
            in_worst, in_best = ((names == name)[grouping.of_node[labelled]] for name in (gap.worst, gap.best))
            parts = gap_parts(facts, node_bias(graph, gap.method).mean(axis=0), in_worst, in_best)
            is_shared = bool(np.isin(facts.community[in_worst], facts.community[in_best]).any())
            divided[position] = replace(gap, parts=parts, shares_communities=is_shared)
    return divided


def _facts_in_finest_communities(kind: Kind, graph: GraphRuns) -> NodeFacts:
    """Return the nodes' facts. Groups that follow the finest of nested levels can make a gap at any of them."""
    facts = NodeFacts.of(graph.data)
    if kind.level not in kind.nested_levels[:-1]:
        return facts
    finest = NodeFacts.of(kind.data_at(kind.nested_levels[-1], graph.jobs))
    return replace(facts, community=finest.community) if len(finest.community) == len(facts.community) else facts


def _mix(method: str, attribute: str, score: str, value: float, chance: float) -> Mix:
    least = max(chance + _SEGREGATED_EXCESS, chance * _SEGREGATED_FACTOR)
    return Mix(method, attribute, score, value, chance, is_segregated=score == "group_imbalance" and value >= least)


def take_censuses(data: Dataset, graph_name: str | None = None) -> Iterator[Census]:
    """Count, for each attribute, the people who set no gap. The crossing of the attributes has no census."""
    for grouping in single_groupings_of(data.graph):
        sizes = dict(zip(grouping.names.astype(str).tolist(), grouping.sizes.tolist(), strict=True))
        is_tiny = grouping.is_known & ~grouping.compared()
        absent = data.graph.absent_by_group.get(grouping.attribute, {})
        members = {name: sizes.get(name, 0) + absent.get(name, 0) for name in {**sizes, **absent}} if absent else {}
        yield Census(
            graph=graph_name,
            attribute=grouping.attribute,
            unknown={name: sizes[name] for name, known in zip(sizes, grouping.is_known, strict=True) if not known},
            tiny={name: sizes[name] for name, tiny in zip(sizes, is_tiny, strict=True) if tiny},
            absent={name: (absent.get(name, 0), n_members) for name, n_members in members.items()},
            follows_truth=_follows_truth(data, grouping),
        )


def _follows_truth(data: Dataset, grouping: Grouping) -> bool:
    if data.truth is None or data.overlaps:
        return False
    truth = np.asarray(data.finest.truth).astype(np.int64)
    is_known = grouping.is_known[grouping.of_node] & (truth != UNLABELLED)
    truth = truth[is_known]
    groups = grouping.of_node[is_known]
    n_cells = len(np.unique(truth * len(grouping.names) + groups))
    return n_cells == len(np.unique(truth)) and len(np.unique(groups)) > 1


def measure_each_group(first_runs: FirstRuns, methods: Sequence[str]) -> pd.DataFrame:
    """Return a row per method, attribute and group, with the group's mean scores over the first runs."""
    parts = [
        {
            "method": method,
            **({"of_graph": graph.name} if graph.name else {}),
            "attribute": grouping.attribute,
            "group": grouping.names.astype(str),
            "notes": np.select([~grouping.is_known, ~grouping.compared()], ["unknown", "too small"], ""),
            "size": grouping.sizes,
            **{name: values.mean(axis=0) for name, values in graph.scorer.groups(runs.labels, grouping).items()},
        }
        for graph in _graphs_with_groups(first_runs, methods)
        for method, runs in graph.runs.items()
        for grouping in graph.scorer.groupings
    ]
    return stack(parts).dropna(axis=1, how="all")
