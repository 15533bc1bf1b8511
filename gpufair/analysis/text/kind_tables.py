"""The tables about one kind of graph. Each is a function in `KIND_TABLES`, which returns None if it has no rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpufair.analysis import statistics
from gpufair.analysis.comparisons import POWER
from gpufair.analysis.details import N_TIE_SEEDS
from gpufair.analysis.findings import Estimate, Setting, Standing
from gpufair.analysis.groups import measure_each_group
from gpufair.analysis.of_kind import KindAnalysis
from gpufair.analysis.ranking import RANKINGS
from gpufair.analysis.text.kind_answer import is_incomplete
from gpufair.analysis.text.names import verdict_on_kind
from gpufair.analysis.text.picks import rival_picks
from gpufair.analysis.text.table import Table, column_title, with_intervals
from gpufair.analysis.worst_groups import WORST_GROUP
from gpufair.core.hierarchy import WHOLE
from gpufair.metrics import all_scores
from gpufair.metrics.group import PROPERTIES
from gpufair.metrics.run_counts import INSTABILITY_RUNS

#: What an interval allows for, by the unit of the statistics.
INTERVALS_OVER = {
    "graph": "graphs, each averaged over its seeds",
    "seed": "runs on this one graph",
    "label": "the labelled nodes and the runs",
}
_FIRST_RUNS = "each method's first runs"


def spread(name: str, estimate: Estimate) -> dict[str, float]:
    """Return an estimate as a column and the ends of its interval."""
    return dict(zip(with_intervals([name]), estimate, strict=True))


def means(standings: Sequence[Standing], scores: Sequence[str]) -> pd.DataFrame:
    """Return a row per method, with these scores and their intervals."""
    undefined = Estimate()
    rows = [[end for score in scores for end in one.scores.get(score, undefined)] for one in standings]
    return pd.DataFrame(rows, columns=with_intervals(scores), dtype=float)


def notes_on_inputs(setting: Setting) -> list[str]:
    notes = {
        "given true k": setting.given_true_k,
        f"no {setting.unused}": bool(setting.unused),
        "saw the groups": setting.saw_groups,
        "truth chose the level": setting.truth_chose_level,
    }
    return [note for note in notes if notes[note]]


def notes_on(standing: Standing, analysis: KindAnalysis) -> str:
    notes = {
        "front": standing.on_front,
        "fails everyone alike": bool(standing.misfit and standing.misfit.fails_everyone_alike),
        "incomplete": bool(standing.n_ok) and is_incomplete(standing, analysis.findings),
    }
    return ", ".join([*(note for note in notes if notes[note]), *notes_on_inputs(standing.setting)])


def main_scores(analysis: KindAnalysis) -> list[str]:
    """Return the scores that an answer's table shows, as far as they are defined."""
    estimates = analysis.estimates
    of_covers = [
        one.agreement for one in analysis.standings if one.finds_overlap and analysis.quality not in one.scores
    ]
    listed = [
        analysis.criteria.ranked_by,
        "ib_rms",
        *(RANKINGS[pick.rank_by] for pick in rival_picks(analysis.findings.picks)),
        analysis.quality,
        *of_covers,
        "ib_mean",
        "ib_g",
        *estimates.of_family("yours"),
    ]
    return [score for score in dict.fromkeys(listed) if score and score in estimates.scores]


def _table(analysis: KindAnalysis, name: str, title: str, caption: str, rows: Any, **options: Any) -> Table | None:
    data = pd.DataFrame(rows)
    if "name" in data and (data["name"] == "").all():
        data = data.drop(columns="name")
    if "of_graph" in data and data["of_graph"].isna().all():
        data = data.drop(columns="of_graph")
    return Table(name, title, caption, data, analysis.kind.scores, **options) if len(data) else None


def answer(analysis: KindAnalysis) -> Table | None:
    found = analysis.findings
    standings = found.standings
    defined = analysis.estimates.scores
    scores = main_scores(analysis)
    phi = [f"phi_{name}_f1" for name in PROPERTIES]
    plain = [score for score in (*phi, "n_communities", "n_lost", "predicted_level") if score in defined]
    also_in_csv = [score for score in ("nmi",) if score in defined and score not in scores]
    columns: dict[str, Any] = {"method": [one.method for one in standings], **means(standings, scores[:1])}
    if found.has_truth:
        columns["verdict"] = [verdict_on_kind(one, found.titles) for one in standings]
    if standings[0].contends:
        behind = [spread("behind", one.behind.difference if one.behind else Estimate()) for one in standings]
        columns |= {**pd.DataFrame(behind)}
    columns |= {**means(standings, [*scores[1:], *also_in_csv])}
    columns |= {score: [one.mean(score) for one in standings] for score in plain}
    if any(one.seconds > 0 for one in standings):
        columns["seconds"] = [one.seconds for one in standings]
    columns["notes"] = [notes_on(one, analysis) for one in standings]
    columns["runs"] = [f"{one.n_ok:,}" + (f" of {one.n_jobs:,}" if one.n_ok < one.n_jobs else "") for one in standings]
    columns["engine"] = [one.setting.engine for one in standings]
    hidden = [
        *also_in_csv,
        "engine",
        *(["runs"] if not found.missing else []),
        *([] if any(columns["notes"]) else ["notes"]),
    ]
    marks = {"method": [one.label.removeprefix(one.method) for one in standings]}
    caption = f"Means, with 95% intervals over {INTERVALS_OVER[found.unit]}."
    if found.recommended:
        caption += (
            f" The front is the methods that fit, and that no other such method betters on both "
            f"{found.titles[found.ranked_by]} and {found.titles[found.quality]}."
        )
    return _table(analysis, "answer", "Every method", caption, columns, hidden=hidden, marks=marks)


def scores(analysis: KindAnalysis) -> Table | None:
    estimates = analysis.estimates
    if not estimates.scores:
        return None
    methods = analysis.kind.methods
    index = pd.MultiIndex.from_product([estimates.scores, methods.index], names=["score", "method"])

    def by_row(table: Any) -> Any:
        return table.reindex(index=methods.index, columns=estimates.scores).to_numpy(float).T.ravel()

    rows = pd.DataFrame([estimates.means[method].get(score, Estimate()) for score, method in index], index)
    rows = rows.rename(columns={"value": "mean"})
    parts = statistics.variance_components(estimates.values, estimates.ok["method"], estimates.ok["graph_key"])
    by_seed = by_row(parts["seed"])
    # A method that ignores its seed has one run on each graph, and all of its variance comes from the graphs.
    is_fixed = np.tile(methods["is_fixed"], len(estimates.scores)) & np.isnan(by_seed) & rows["mean"].notna()
    rows = rows.assign(
        unit=estimates.unit,
        n_units=np.nan_to_num(estimates.n_units.T.ravel()).astype(int),
        n_undefined=np.nan_to_num(by_row(estimates.values.isna().groupby(estimates.ok["method"]).sum())).astype(int),
        graph_variance=np.where(is_fixed, estimates.variance_of_units.T.ravel(), by_row(parts["graph"])),
        seed_variance=np.where(is_fixed, 0.0, by_seed),
    )
    caption = "Each mean with its 95% interval, and the parts of its variance that are due to the graph and the seed."
    return _table(analysis, "scores", "Every score", caption, rows.reset_index())


def _comparison_rows(analysis: KindAnalysis) -> list[dict[str, Any]]:
    return [
        {
            "score": score,
            "method": method,
            **spread("difference", behind.difference),
            "p": behind.p_value,
            "verdict": str(behind.verdict),
            "more_units": behind.more_units,
            "other": analysis.standings[0].method,
        }
        for score in main_scores(analysis)
        for method, behind in analysis.versus_first(score).items()
    ]


def comparisons(analysis: KindAnalysis) -> Table | None:
    test = {
        "graph": "paired by graph",
        "seed": "over seeds, which speak of this graph alone",
        "label": "paired by labelled node, and over seeds",
    }[analysis.estimates.unit]
    caption = (
        f"Differences from {analysis.standings[0].method}, {test}. The intervals allow for the number of methods, and "
        "for the first having been picked from these same runs."
    )
    rows = _comparison_rows(analysis)
    return _table(analysis, "comparisons", "Which differences are real", caption, rows, hidden=["other"])


def open_ties(analysis: KindAnalysis) -> Table | None:
    caption = (
        f"The {analysis.estimates.unit}s to add for each method, for a {POWER:.0%} chance of showing a difference of "
        "the size that was seen. The true difference may well be smaller."
    )
    if analysis.estimates.unit == "label":
        caption = f"The nodes still to label, for a {POWER:.0%} chance of showing either a difference or a tie."
    columns = ["method", "score", *with_intervals(["difference"]), "more_units"]
    rows = pd.DataFrame(_comparison_rows(analysis), columns=columns).dropna(subset="more_units")
    return _table(analysis, "open_ties", "What would settle each open comparison", caption, rows)


def worst_communities(analysis: KindAnalysis) -> Table | None:
    caption = (
        f"The highest mean IB over {_FIRST_RUNS}, with the fate in a typical run. F1 is a community's overlap with its "
        "match, and FCCN and FCCE are the shares of its nodes and edges that the match keeps."
    )
    rows = analysis.details.worst_communities if analysis.details else None
    return _table(analysis, "worst_communities", "Worst-served communities", caption, rows)


def worst_nodes(analysis: KindAnalysis) -> Table | None:
    caption = f"The highest mean IB over {_FIRST_RUNS}. Of equals, the first are listed."
    rows = analysis.details.worst_nodes if analysis.details else None
    return _table(analysis, "worst_nodes", "Worst-served nodes", caption, rows)


def variation(analysis: KindAnalysis) -> Table | None:
    if not analysis.details:
        return None
    caption = (
        "The share of the variance of the nodes' IB that a straight line on each property accounts for by itself, with "
        "a minus sign where IB falls as the property rises. Mixing is the share of a node's edges that leave its true "
        "community. This is accounting, and shows no cause."
    )
    rows = analysis.details.variation.set_index("method").reindex(analysis.methods_with_results).dropna(how="all")
    rows = rows.rename(columns={"community size": "community_size"})
    return _table(analysis, "variation", "What goes with a node's IB", caption, rows.reset_index())


def ties(analysis: KindAnalysis) -> Table | None:
    if not analysis.details:
        return None
    caption = (
        f"Ties in matching communities are broken at random, so a first run of each method was scored with "
        f"{N_TIE_SEEDS} tie seeds. Each row is a method's widest range in any Φ, where that is at least "
        f"{statistics.NEGLIGIBLE}."
    )
    rows = analysis.details.ties
    rows = rows[rows["swing"] >= statistics.NEGLIGIBLE].sort_values("swing", ascending=False)
    rows = rows.assign(score=[column_title(score, analysis.kind.scores) for score in rows["score"]])
    return _table(analysis, "ties", "How far Φ moves with the tie seed", caption, rows)


def linearity(analysis: KindAnalysis) -> Table | None:
    caption = (
        "Φ of F1 with its 95% interval over communities, the R² of its line, a rank correlation, and the share of F1's "
        "ranks that quartiles of the property explain. Where rank η² is well above R², the bias is no straight line "
        "and Φ understates it."
    )
    rows = analysis.details.linearity if analysis.details else None
    return _table(analysis, "linearity", "Is the bias a straight line?", caption, rows)


def instability(analysis: KindAnalysis) -> Table | None:
    caption = (
        f"A node's mean IB between pairs of a method's first runs (up to {INSTABILITY_RUNS} on a graph), averaged over "
        "the nodes. 0 means that the runs agree, which they may also do in error."
    )
    return _table(analysis, "instability", "Instability", caption, analysis.instabilities.methods)


def unstable_nodes(analysis: KindAnalysis) -> Table | None:
    caption = "The nodes whose company depends most on the seed."
    return _table(analysis, "unstable_nodes", "Least stable nodes", caption, analysis.instabilities.nodes)


def group_tests(analysis: KindAnalysis) -> Table | None:
    gaps = analysis.groups.gaps if analysis.groups else ()
    columns = ["method", "attribute", "score", "worst", "best", "gap", "chance", "p_value", "graph"]
    rows = pd.DataFrame([vars(gap) for gap in gaps], columns=columns).rename(columns={"graph": "of_graph"})
    if intervals := {row: gap.interval for row, gap in enumerate(gaps) if gap.interval}:
        rows = rows.join(pd.DataFrame(intervals.values(), list(intervals), with_intervals(["gap"])).drop(columns="gap"))
    caption = (
        f"The widest gap between two groups, over {_FIRST_RUNS}. The group that is named first has the higher IB or "
        "instability, or the lower modularity; only a gap in IB says that it is served worse. Chance is the mean gap "
        "when the nodes' groups are shuffled (for modularity and instability, among nodes of like degree), and p is "
        "the share of shuffles that reach the gap."
    )
    headings = {"worst": "between", "best": "and"}
    marks = {"score": [" per edge end" if gap.score == "modularity" else "" for gap in gaps]}
    return _table(analysis, "group_tests", "Gaps, against chance", caption, rows, headings=headings, marks=marks)


def gap_parts(analysis: KindAnalysis) -> Table | None:
    gaps = analysis.groups.gaps if analysis.groups else ()
    rows = [
        {"method": gap.method, "attribute": gap.attribute, "worst": gap.worst, "best": gap.best, "gap": gap.gap}
        | {**gap.parts, "of_graph": gap.graph}
        for gap in gaps
        if gap.parts
    ]
    caption = (
        "Each gap in IB that exceeds chance, divided into what goes with the groups' degrees, their mixing and the "
        "true communities that they are in, and what is left between like nodes of one community. This is accounting, "
        "and shows no cause."
    )
    return _table(analysis, "gap_parts", "The parts of each gap", caption, rows)


def groups(analysis: KindAnalysis) -> Table | None:
    if not analysis.groups or analysis.groups.problem:
        return None
    rows = measure_each_group(analysis.first_runs, analysis.methods_with_results)
    caption = f"Means over {_FIRST_RUNS}. Modularity is the group's part of the whole. A group with a note sets no gap."
    return _table(analysis, "groups", "Each group", caption, rows)


def group_mix(analysis: KindAnalysis) -> Table | None:
    mixes = analysis.groups.mixes if analysis.groups else ()
    rows = pd.DataFrame([vars(mix) for mix in mixes], columns=["method", "attribute", "score", "value", "chance"])
    caption = (
        "Imbalance is the share of nodes that would have to change group for every community to mirror the graph. "
        "Balance is 1 if each community has all groups equally, and proportional balance if none is less even than the "
        "graph. Where the real communities are segregated, a correct partition does worse than chance."
    )
    return _table(analysis, "group_mix", "How communities mix the groups", caption, rows)


def group_gaps(analysis: KindAnalysis) -> Table | None:
    protected = [score for score in analysis.estimates.of_family("protected") if score != WORST_GROUP.name]
    if not protected:
        return None
    rows = {"method": [one.method for one in analysis.standings], **means(analysis.standings, protected)}
    caption = "Means over all jobs, by the first attribute. Any method has some gap by chance."
    return _table(analysis, "group_gaps", "Gaps and mix", caption, rows)


def price(analysis: KindAnalysis) -> Table | None:
    rows = []
    for path in analysis.findings.prices:
        for before, step in zip(path.steps, path.steps[1:], strict=False):
            row: dict[str, Any] = {"from": before.method, "to": step.method, "score": path.fairness}
            for score, change in step.from_previous.items():
                row |= spread("fairness" if score == path.fairness else score, change.difference)
            rows.append(row)
    caption = (
        f"Each score's change from the setting before, with its 95% interval over "
        f"{INTERVALS_OVER[analysis.estimates.unit]}. Fairness is the score that is named."
    )
    return _table(analysis, "price", "Each step", caption, rows)


def missing(analysis: KindAnalysis) -> Table | None:
    rows = [(one.method, one.status, one.n_jobs, one.reason) for one in analysis.findings.missing]
    estimates = analysis.estimates
    # Φ is undefined for every job where the true communities are all alike, and that too is listed.
    has_phi = analysis.has_truth and not estimates.is_sample and analysis.kind.level != WHOLE
    expected = [score for score in estimates.scores if score not in (WORST_GROUP.name, "predicted_level")]
    expected += list(all_scores("group")) if has_phi else []
    undefined = estimates.values.reindex(columns=list(dict.fromkeys(expected))).isna()
    for method, counts in undefined.groupby(estimates.ok["method"]).sum().to_dict("index").items():
        for n_jobs in sorted(set(counts.values()) - {0}):
            titles = [column_title(str(score), analysis.kind.scores) for score in counts if counts[score] == n_jobs]
            rows.append((str(method), "undefined", n_jobs, ", ".join(titles)))
    caption = (
        "None of these counts as a zero: each mean is over the jobs that define it. A reason is the commonest one."
    )
    data = pd.DataFrame(rows, columns=["method", "status", "jobs", "detail"])
    return _table(analysis, "missing", "Jobs and scores that are missing", caption, data)


KIND_TABLES: dict[str, Callable[[KindAnalysis], Table | None]] = {
    build.__name__: build
    for build in (
        *(answer, comparisons, open_ties, worst_communities, worst_nodes, variation, linearity, ties),
        *(instability, unstable_nodes, group_tests, gap_parts, groups, group_mix, group_gaps, price, scores, missing),
    )
}
