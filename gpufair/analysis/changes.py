"""Whether any method has become worse from one set of results to another.

The graphs are taken as given, so the only chance is that of the seeds. Each run is paired with a run of the same
method on the same graph, and the pair is the unit.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from gpufair.analysis import comparisons, statistics
from gpufair.analysis.findings import Estimate, Standing
from gpufair.analysis.kinds import Kind
from gpufair.analysis.of_kind import KindAnalysis
from gpufair.analysis.ranking import Criteria
from gpufair.core import InputError, unknown_name
from gpufair.core.significance import ALPHA, holm

WORSE = "worse"
FAILING = "failing"
SAME = "same"
UNSETTLED = "too few runs to tell"
NOT_COMPARED = ("added", "removed", "no results", "no runs in common")
_FAULTS = ("failed", "timeout")
_COLUMNS = ["graph", "method", "verdict", "score", "before", "after", "change", "change_low", "change_high", "n_runs"]


@dataclass(frozen=True)
class _Change:
    """One method's change in one score. `harm_sign` is 1 if a rise is for the worse, and −1 if a fall is."""

    graph: str
    method: str
    verdict: str = ""
    score: str = ""
    before: float = math.nan
    after: float = math.nan
    change: Estimate = field(default_factory=Estimate)
    n_runs: int = 0
    p_value: float = math.nan
    harm_sign: int = 1


def diff_kinds(before: Sequence[Kind], after: Sequence[Kind], tolerance: float, score: str | None) -> pd.DataFrame:
    """Return a row per kind of graph and method, with its change in a score and a verdict."""
    if not tolerance >= 0:
        raise InputError(f"The tolerance must be 0 or more, not {tolerance}.")
    directed = [one.name for one in after[0].scores.values() if one.better in ("higher", "lower")]
    if score is not None and score not in directed:
        raise unknown_name("score to compare", score, directed)
    changes = [change for old, new in _matched_kinds(before, after) for change in _changes(old, new, score)]
    # Results that are just what they were cannot raise a false alarm, so they do not count as tests.
    p_values = np.array([math.nan if one.verdict else one.p_value for one in changes], float)
    rows: dict[tuple[str, str], _Change] = {}
    for change, adjusted in zip(changes, holm(p_values), strict=True):
        judged = replace(change, verdict=change.verdict or _verdict(change, adjusted < ALPHA, tolerance))
        key = judged.graph, judged.method
        if key not in rows or (judged.verdict == WORSE and rows[key].verdict not in (WORSE, FAILING)):
            rows[key] = judged
    if all(one.verdict in NOT_COMPARED for one in rows.values()):
        raise InputError("No method has results on the same graph in both folders, so there is nothing to compare.")
    return pd.DataFrame(
        [(*key, one.verdict, one.score, one.before, one.after, *one.change, one.n_runs) for key, one in rows.items()],
        columns=_COLUMNS,
    )


def _verdict(change: _Change, is_established: bool, tolerance: float) -> str:
    harm = change.harm_sign * change.change.value
    if is_established and abs(harm) > tolerance:
        return WORSE if harm > 0 else "better"
    most_harm = change.change.high if change.harm_sign > 0 else -change.change.low
    return "no worse" if is_established or most_harm <= tolerance else UNSETTLED


def _matched_kinds(before: Sequence[Kind], after: Sequence[Kind]) -> Iterator[tuple[Kind | None, Kind | None]]:
    """Pair kinds by their recipes. Their titles name only what each sweep varied, so those may differ."""

    def by_recipe(kinds: Sequence[Kind]) -> dict[tuple[tuple[str, str], str | None], Kind]:
        return {(kind.recipe, kind.level): kind for kind in kinds}

    old = by_recipe(before)
    new = by_recipe(after)
    titles = {kind.title for kind in after}
    for recipe in new | old:
        if recipe in new:
            yield old.get(recipe), new[recipe]
        else:
            kind = old[recipe]
            yield (replace(kind, title=f"{kind.title} (before)") if kind.title in titles else kind), None


def _changes(before: Kind | None, after: Kind | None, score: str | None) -> Iterator[_Change]:
    if before is None or after is None:
        for kind, verdict in ((before, "removed"), (after, "added")):
            yield from (_Change(kind.title, method, verdict) for method in kind.methods.index) if kind else ()
        return
    old = KindAnalysis(before, Criteria())
    new = KindAnalysis(after, Criteria())
    score = score or (old.criteria.ranked_by if old.has_truth else "modularity")
    unmatched = list(old.standings)
    for now in sorted(new.standings, key=lambda one: new.estimates.methods.index(one.method)):
        then = _counterpart(now, old.standings, new.standings)
        if then is None:
            yield _Change(after.title, now.method, "added")
            continue
        unmatched = [one for one in unmatched if one is not then]
        change = _change(old, new, then, now, score)
        is_failing = _share_failed(after, now.method) > _share_failed(before, then.method)
        yield replace(change, verdict=FAILING) if is_failing else change
        # IB forgives merging, so a method that has collapsed may show it only in its agreement with the truth.
        if score == old.criteria.ranked_by and then.fits and not now.fits and now.agreement:
            yield _change(old, new, then, now, now.agreement)
    for then in unmatched:
        is_name_taken = then.method in new.estimates.methods
        yield _Change(after.title, f"{then.method} (before)" if is_name_taken else then.method, "removed")


def _counterpart(now: Standing, old: Sequence[Standing], new: Sequence[Standing]) -> Standing | None:
    """Return the earlier method of the same name and parameters. Its engine may differ, if each side has only one."""

    def alike(standings: Sequence[Standing]) -> list[Standing]:
        own = now.setting.name, now.setting.parameters
        return [one for one in standings if (one.setting.name, one.setting.parameters) == own]

    earlier = alike(old)
    if len(earlier) == len(alike(new)) == 1:
        return earlier[0]
    return next((one for one in earlier if one.setting.engine == now.setting.engine), None)


def _share_failed(kind: Kind, method: str) -> float:
    statuses = kind.jobs["status"][kind.jobs["method"] == method]
    return float(statuses.isin(_FAULTS).mean()) if len(statuses) else 0.0


def _runs(analysis: KindAnalysis, method: str, score: str) -> "pd.Series[float]":
    """Return a method's scores by graph and by the run's place among that graph's seeds."""
    jobs = analysis.kind.jobs[analysis.kind.jobs["method"] == method]
    graph = [jobs["graph_member"].fillna("").astype(str), jobs["graph_seed"].fillna(0)]
    values = analysis.estimates.values.reindex(index=jobs.index, columns=[score])[score]
    return values.set_axis(pd.MultiIndex.from_arrays([*graph, jobs.groupby(graph).cumcount()])).dropna()


def _change(old: KindAnalysis, new: KindAnalysis, then: Standing, now: Standing, score: str) -> _Change:
    change = _Change(new.kind.title, now.method, score=score)
    runs = [_runs(old, then.method, score), _runs(new, now.method, score)]
    if runs[0].empty or runs[1].empty:
        verdict = "added" if len(runs[1]) else "no results"
        return replace(change, verdict=verdict, before=then.mean(score), after=now.mean(score))
    pairs = pd.concat(runs, axis=1, join="inner").to_numpy(float)
    if not len(pairs):
        return replace(change, verdict="no runs in common")
    before, after = pairs.mean(axis=0).tolist()
    harm_sign = 1 if new.kind.scores[score].better == "lower" else -1
    change = replace(change, before=before, after=after, n_runs=len(pairs), harm_sign=harm_sign)
    if np.abs(pairs[:, 1] - pairs[:, 0]).max() < statistics.ROUNDING:
        return replace(change, verdict=SAME, change=Estimate(0.0))
    if old.kind.methods["is_fixed"][then.method] and new.kind.methods["is_fixed"][now.method]:
        # A method that ignores its seed leaves nothing to chance.
        return replace(change, change=Estimate(*[after - before] * 3), p_value=0.0)
    tested = comparisons.judge(comparisons.differences(pairs, 0, paired=True))[1]
    return replace(change, change=tested.difference, p_value=tested.p_value)
