"""Which method's partition to hand to someone who wants just one, and on what grounds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from gpufair.analysis.of_kind import KindAnalysis
from gpufair.analysis.of_study import Analysis
from gpufair.backend import numbered, to_host
from gpufair.core import Labels

# Below this, two runs give the average node nearly the same company.
STABLE = 0.15
# A number of communities that is asked for is rough, by this factor.
_ROUGHNESS = 1.15
# Two settings whose numbers of communities are within this factor show the graph at one scale.
_SAME_SCALE = 1.5
_MOST_SCALES = 4


class Basis(StrEnum):
    TRUTH = "truth"
    SAMPLE = "sample"
    COUNT = "count"
    GUESS = "guess"


@dataclass(frozen=True)
class Scale:
    """How finely a method divides the graph, as a mean over its runs.

    Attributes
    ----------
    effective_count
        The number of equally large communities that would have the same entropy. Tiny ones hardly count.
    instability
        NaN for a method that ran once, and wherever there is a truth.
    """

    method: str
    n_communities: float
    effective_count: float
    instability: float
    modularity: float


@dataclass(frozen=True)
class ChosenMethod:
    """The method that is chosen. Only with no truth are its `scale`, and the graph's `stable_scales`, measured."""

    method: str
    basis: Basis
    asked_count: int | None = None
    scale: Scale | None = None
    stable_scales: Sequence[Scale] = ()


def effective_count(labels: Labels) -> float:
    shares = np.bincount(numbered(labels)) / len(labels)
    return float(np.exp(-shares @ np.log(shares)))


def pick(analysis: Analysis, asked_count: int | None) -> ChosenMethod:
    """Choose by the truth or the sample if there is one, else by a rough number of communities, else by modularity."""
    kind = next(iter(analysis.kinds.values()))
    if kind.has_truth:
        data = kind.first_runs.first_graph()
        basis = Basis.TRUTH if data is None or data.stands_for is None else Basis.SAMPLE
        # Where no method fits, the nearest leads the standings.
        return ChosenMethod(analysis.recommended or kind.standings[0].method, basis, asked_count)
    scales = _scales(kind)
    if asked_count is None:
        # No rule without labels is known to do clearly better than this one, which in the usual field is plain Leiden.
        chosen = _most_modular(scales)
        return ChosenMethod(chosen.method, Basis.GUESS, None, chosen, _stable(scales))
    chosen = _nearest(scales, asked_count)
    return ChosenMethod(chosen.method, Basis.COUNT, asked_count, chosen, _stable(scales))


def _most_modular(scales: Sequence[Scale]) -> Scale:
    return max(scales, key=lambda scale: np.nan_to_num(round(scale.modularity, 9), nan=-1))


def _nearest(scales: Sequence[Scale], asked_count: int) -> Scale:
    """Return the best of the scales that have about this count, since one that meets it exactly may be forced."""

    def miss(scale: Scale) -> float:
        return abs(math.log(scale.effective_count / asked_count))

    near = [scale for scale in scales if miss(scale) <= math.log(_ROUGHNESS)]
    return _most_modular(near) if near else min(scales, key=miss)


def _scales(kind: KindAnalysis) -> list[Scale]:
    """Return each method's scale, in the order in which the methods were given."""
    instability = {one.method: one.instability for one in kind.instabilities.methods}
    standings = {standing.method: standing for standing in kind.standings}
    scales = []
    for graph in kind.first_runs.graphs(kind.estimates.methods):
        for method, runs in graph.runs.items():
            count = float(
                np.mean([effective_count(row) for row in to_host(graph.scorer.flattened(runs.labels)[0].labels)])
            )
            mean = standings[method].mean
            scales.append(
                Scale(method, mean("n_communities"), count, instability.get(method, math.nan), mean("modularity"))
            )
    return scales


def _stable(scales: Sequence[Scale]) -> list[Scale]:
    """Return the steadiest method at each of the few scales where runs agree, coarsest first."""
    kept: list[Scale] = []
    # One big community is perfectly stable, and is no structure.
    steady = [scale for scale in scales if scale.instability < STABLE and scale.modularity > 0.1]
    for scale in sorted(steady, key=lambda scale: scale.instability):
        if all(abs(math.log(scale.effective_count / other.effective_count)) > math.log(_SAME_SCALE) for other in kept):
            kept.append(scale)
    return sorted(kept[:_MOST_SCALES], key=lambda scale: scale.effective_count)
