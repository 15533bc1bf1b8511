"""Each method at its best setting. The setting is chosen on some graphs, and scored on others."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpufair.analysis import statistics
from gpufair.analysis.estimates import Estimates
from gpufair.analysis.findings import Setting
from gpufair.analysis.kinds import Kind
from gpufair.analysis.of_kind import KindAnalysis
from gpufair.analysis.overall import rank_overall
from gpufair.core import Floats
from gpufair.core.hierarchy import WHOLE


@dataclass(frozen=True)
class TunedMethod:
    """The best of a method's `n_settings`, with its scores on the `n_graphs` held-out graphs where it has results."""

    setting: Setting
    n_settings: int
    n_graphs: int
    means: Mapping[str, float]
    standard_errors: Mapping[str, float]


@dataclass(frozen=True)
class Tuning:
    """The methods, the best first. The held-out graphs are of `n_kinds` kinds, which count alike."""

    n_chosen_on: int
    n_held_out: int
    n_kinds: int
    scores: Sequence[str]
    methods: Sequence[TunedMethod]


def tune(analyses: Sequence[KindAnalysis]) -> Tuning | None:
    """Choose settings on every second graph that has a truth, and score them on the others. None if too few."""
    analyses = [analysis for analysis in analyses if analysis.has_truth and analysis.kind.level != WHOLE]
    keys = list(dict.fromkeys(key for analysis in analyses for key in analysis.kind.jobs["graph_key"].unique()))
    if len(keys) < 2:
        return None
    # One table has one ranking score, so nodes count unless every kind can be ranked as was asked.
    criteria = next((one.criteria for one in analyses if one.criteria.rank_by == "nodes"), analyses[0].criteria)
    choosing = [KindAnalysis(kind, criteria) for kind in _on_graphs(analyses, keys[1::2])]
    settings: dict[str, list[Setting]] = {}
    for standing in rank_overall(choosing, criteria.rank_by):
        if standing.n_kinds and standing.setting.family != "baseline":
            settings.setdefault(standing.setting.name, []).append(standing.setting)
    chosen = [own[0].method for own in settings.values()]
    if not chosen:
        return None

    held_out = [Estimates(kind.with_methods(chosen)) for kind in _on_graphs(analyses, keys[::2])]
    qualities = {analysis.quality for analysis in analyses}
    # Omega is the one score of agreement that every kind has, where some of them overlap.
    quality = qualities.pop() if len(qualities) == 1 else "omega"
    scores = list(dict.fromkeys([criteria.ranked_by, "ib_mean", "ib_g", quality]))
    by_graph = {score: [_by_graph(estimates, score, chosen) for estimates in held_out] for score in scores}
    estimated = {score: statistics.mean_over_strata(own) for score, own in by_graph.items()}
    n_graphs = statistics.moments(np.concatenate(by_graph[criteria.ranked_by]))[0]
    methods = [
        TunedMethod(
            setting=own[0],
            n_settings=len(own),
            n_graphs=int(n_graphs[column]),
            means={score: float(means[column]) for score, (means, _) in estimated.items()},
            standard_errors={score: float(errors[column]) for score, (_, errors) in estimated.items()},
        )
        for column, own in enumerate(settings.values())
    ]
    methods.sort(key=lambda one: (-one.n_graphs, np.nan_to_num(one.means[criteria.ranked_by], nan=math.inf)))
    return Tuning(len(keys[1::2]), len(keys[::2]), len(held_out), scores, methods)


def _on_graphs(analyses: Sequence[KindAnalysis], keys: Sequence[str]) -> list[Kind]:
    kinds = [replace(one.kind, jobs=one.kind.jobs[one.kind.jobs["graph_key"].isin(keys)]) for one in analyses]
    return [kind for kind in kinds if len(kind.jobs)]


def _by_graph(estimates: Estimates, score: str, methods: Sequence[str]) -> Floats:
    """Return a score's means over seeds, as [graph, method]."""
    units = estimates.units(score)
    if not estimates.is_paired:
        units = statistics.moments(units)[1][np.newaxis]
    found = np.full((len(units), len(methods)), np.nan)
    found[:, [methods.index(method) for method in estimates.methods]] = units
    return found
