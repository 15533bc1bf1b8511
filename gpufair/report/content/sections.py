"""The sections about one kind of graph. Each is a function in `SECTIONS`, which returns None to be left out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gpufair.core.wording import counted
from gpufair.metrics.group import PROPERTIES
from gpufair.report.analysis import comparisons
from gpufair.report.analysis.details import WHICH_GRAPH, Details
from gpufair.report.analysis.findings import Findings
from gpufair.report.charts import detail_charts, score_charts
from gpufair.report.charts.style import ChartSpec
from gpufair.report.content import balance_price, node_sections, sentences, sureness
from gpufair.report.content.parts import MARKS, Answer, Figure, Listing, Section, with_intervals
from gpufair.report.names import duration, title

_BIASES = ("ib_g", "ib_rms", "ib_mean")
_VERDICTS = {comparisons.HIGHER: "worse", comparisons.LOWER: "less IB"}


def _key(found: Findings) -> str:
    return (
        f"Rings mark the methods that no other betters on both axes. Bars are 95% intervals over {found.unit}s. "
        f"The recommended method is named in bold. {MARKS}"
    )


def input_notes(table: pd.DataFrame) -> list[Any]:
    """Return columns of notes on what each method saw more or less of than others."""
    return [
        np.where(table["given_true_k"], "given true k", ""),
        np.where(table["unused"] != "", "no " + table["unused"], ""),
        np.where(table["saw_groups"], "saw the groups", ""),
    ]


def _notes(found: Findings) -> list[str]:
    table = found.standings
    n_undefined = found.estimates["n_undefined"].unstack(level=0)[found.scores].sum(axis=1)
    notes = [
        np.where(table["on_front"], "front", table["barred"]),
        *input_notes(table),
        np.where(table["is_incomplete"], "incomplete", ""),
        np.where(n_undefined[table.index] > 0, "some scores undefined", ""),
    ]
    return [", ".join(filter(None, row)) for row in zip(*notes, strict=True)]


def _scatter(
    found: Findings,
    name: str,
    heading: str,
    caption: str,
    xs: Sequence[str],
    ys: Sequence[str],
    paths: pd.DataFrame | None = None,
) -> list[Figure]:
    """Return a figure of any of `ys` against any of `xs`, where `all` is a grid. Undefined scores give none.

    `paths` gives some methods a `path` and an `alpha`, by which they are joined.
    """
    across, up = found.defined(xs), found.defined(ys)
    if not (across and up):
        return []
    table = found.standings.assign(notes=_notes(found))
    table["is_leader"] = table.index == found.leader
    table["can_lead"] = (table["barred"] == "") & (table["same_as"] == "")
    data = table[["label", "family", "rank", "is_leader", "can_lead", "barred", "notes", *with_intervals(found.scores)]]
    data = data if paths is None else data.join(paths[["path", "alpha"]].astype({"path": object}))

    def draw(x: bool, show: str, narrow: bool) -> ChartSpec:
        shown = table if show == "all" else table[table["barred"] == ""]
        spec = score_charts.scatter(
            across if x else (), families=list(shown["family"]), joined=paths is not None, narrow=narrow
        )
        return spec if show == "all" else {**spec, "transform": [{"filter": "!datum.barred"}, *spec["transform"]]}

    # Leaving out the worst methods spreads the others over the axes.
    show = ["all", "recommendable"] if table["is_candidate"].any() and (table["barred"] != "").any() else ["all"]
    choices = {"x": ["all", *across] if "all" in xs else across, "y": up, "show": show}
    return [Figure(name, heading, caption, data, draw, choices, {"x": "all".__eq__, "show": str})]


def verdict_columns(behind: pd.DataFrame, table: pd.DataFrame, leader: str | None) -> pd.DataFrame:
    """Return for each method of some standings its RMS IB less the first one's, and what to make of that."""
    behind = behind.reindex(table.index.where(table["same_as"] == "", table["same_as"])).set_axis(table.index)
    verdict = behind["verdict"].replace(_VERDICTS).mask(table["same_as"] != "", "same as " + table["same_as"])
    ends = {f"behind{end}": behind[f"difference{end}"] for end in ("", "_low", "_high")}
    return pd.DataFrame({**ends, "verdict": verdict.mask(table.index == leader, "recommended").fillna("")})


def which_method(found: Findings) -> Section:
    table = found.standings.assign(notes=_notes(found))
    table["runs"] = [
        f"{ok:,}" + (f" of {n:,}" if ok < n else "") for ok, n in table[["n_ok", "n_jobs"]].to_numpy().tolist()
    ]
    columns, phi = (
        ["method", *(["verdict"] if found.has_truth else []), "notes"],
        [f"phi_{name}_f1" for name in PROPERTIES],
    )
    over = "graphs, each averaged over its seeds" if found.is_paired else "runs on this one graph"
    caption = f"Means with 95% intervals over {over}. Runs that all agree give none; – is undefined."
    if found.has_truth:
        table = table.join(verdict_columns(found.versus_first("ib_rms"), table, found.leader))
        for name, score in zip(PROPERTIES, phi, strict=True):
            table[[f"{score}_low", f"{score}_high"]] = found.leans.loc[name][["low", "high"]]
        columns += with_intervals(["ib_rms", "behind"])
        caption += (
            " A method is behind by its RMS IB less the first one's. Mean IB is the average node's bias, and IB_G its "
            "spread over nodes, which is also low when all fare badly. Φ is how well communities are found (F1) as a "
            "property rises, from −1 to 1, with an interval over communities. The front is the methods that no other "
            f"betters on both RMS IB and {title(found.quality)}."
        )
    columns += with_intervals(found.defined([found.quality, "ib_mean", "ib_g", *phi, *found.of_family("yours")]))
    columns += ["runs", "engine"] if (table["engine"] != "").any() else ["runs"]
    hidden = [name for name in with_intervals(found.defined(["nmi"])) if name not in columns]
    xs, ys = [found.quality, *found.scores], ["ib_rms", "n_communities", *found.scores]
    parts: list[Answer | Figure | Listing] = [
        sentences.answer(found),
        Listing("answer", "Every method", caption, table.reset_index()[columns + hidden], hidden=hidden),
        *_scatter(found, "tradeoff", "One score against another", _key(found), xs, ys),
    ]
    return Section("answer", "Which method?", sentences.headline(found), parts, is_open=True)


def _sample(details: Details) -> str:
    return f"From each method's first runs: {details.n_runs:,} in all, on {counted(details.n_graphs, 'graph')}."


def whom_it_fails(found: Findings) -> Section | None:
    details, heading = found.details, "Whom does it fail?"
    if not isinstance(details, Details):
        return node_sections.unreadable("whom", heading, details) if details else None
    caption = f"Mean IB of the nodes in each range: 0 is placed perfectly, and darker is worse. {MARKS}"
    rows = pd.concat([details.by_degree.assign(by="node degree"), details.by_size.assign(by="true community size")])
    overlaps = details.by_memberships["least"].max() > 1
    if overlaps:
        rows = pd.concat([rows, details.by_memberships.assign(by="number of true communities")])
        caption += " A node in several true communities counts under their mean size."
    draw = partial(detail_charts.bias_by, list(rows["by"].unique()))
    figure = Figure("ib_by_degree_and_size", "IB by degree and by size", caption, found.labelled(rows), draw)
    # A node's name means nothing without its graph, where there are several.
    where = ["graph_member"] if found.ok["graph_member"].notna().any() else []
    where = where or (["graph_seed"] if found.kind.parameters or found.n_graphs > 1 else [])
    tables = [
        Listing(
            f"worst_{what}",
            f"Worst-served {what}",
            f"{by}, averaged over the sampled runs. Of equals, the first are listed; those served perfectly are not.",
            node_sections.without_blank_names(rows[[*rows.columns.drop(WHICH_GRAPH), *where]]),
            found.methods_with_results,
        )
        for what, by, rows in (
            (
                "communities",
                "Lowest F1 (overlap with the match; FCCN and FCCE are the shares of nodes and edges kept)",
                details.worst_communities,
            ),
            ("nodes", "Highest IB", details.worst_nodes),
        )
    ]
    summary = f"By degree, by community size{', by number of communities' if overlaps else ''} and by name"
    return Section("whom", heading, summary, [_sample(details), figure, *tables])


def price_of_balance(found: Findings) -> Section | None:
    if not found.standings["saw_groups"].any():
        return None
    paths = balance_price.paths(found)
    fairness = [*paths["fairness"], "group_proportional_balance", *found.of_family("protected")]
    caption = (
        f"A line joins the settings of one method, with alpha beside each. The other methods are points. {_key(found)}"
    )
    qualities = [found.quality, "modularity", "ib_rms", *found.scores]
    figures = _scatter(found, "price", "Quality against fairness between groups", caption, fairness, qualities, paths)
    parts: list[str | Figure | Listing] = [
        *balance_price.sentences(found, paths),
        *figures,
        *balance_price.steps(found, paths),
    ]
    return Section("price", "The price of balance", "What a step towards fairness costs", parts, is_open=True)


def score_against_score(found: Findings) -> Section | None:
    caption = (
        "IB_G and Φ are also near 0 when all fare equally badly, so a ring here is no recommendation. "
        f"Choose one x to see every method named. {_key(found)}"
    )
    lean = f"Φ above 0 favours communities that are high in that property. {caption}"
    quality, phi = found.qualities, ["all", *found.of_family("group")]
    figures = [
        *_scatter(found, "ib_quality", "Individual fairness against quality", caption, ["all", *quality], _BIASES),
        *_scatter(found, "ib_phi", "Individual against group fairness", lean, phi, _BIASES),
        *_scatter(found, "quality_phi", "Quality against group fairness", lean, phi, quality),
    ]
    return Section("scores", "Score against score", "IB_G, quality and the nine Φ", figures) if figures else None


def nodes_and_communities(found: Findings) -> Section | None:
    if not isinstance(details := found.details, Details):
        return None
    table = found.standings
    figures = [
        Figure(
            "ib_distribution",
            "Distribution of IB over nodes",
            "Heights are on a square-root scale, so that a few badly placed nodes still show. " + MARKS,
            found.labelled(details.histogram),
            partial(detail_charts.histograms, families=list(table["family"])),
        ),
        Figure(
            "communities",
            "Each true community's score",
            "On the method's first graph, averaged over the sampled runs. Φ is the angle of such a line, on an axis "
            "scaled from 0 to 1. Of many communities only some are drawn, but the line is fitted to all.",
            details.communities,
            detail_charts.communities,
            {"method": found.methods_with_results, "score": ["f1", "fccn", "fcce"]},
        ),
        Figure(
            "correlation",
            "Correlation of the communities' properties",
            "Pearson's r, averaged over the sampled graphs. Where two properties go together, so do their Φ, and "
            "neither shows which one is the cause. A property that never varies is left out.",
            details.correlation,
            detail_charts.correlation,
        ),
    ]
    caption = (
        "Φ of F1 with its 95% interval over communities, the R² of its line, a rank correlation, and the share of F1's "
        "ranks that quartiles of the property explain. Where rank η² is well above R², the bias is no straight line "
        "and Φ understates it."
    )
    leans = found.leans[["phi", "low", "high"]].rename(columns={"low": "phi_low", "high": "phi_high"})
    rows = details.linearity[["method", "property"]].join(leans, on=["property", "method"])
    rows = rows.join(details.linearity[["r2", "rho", "rank_eta2"]])
    linearity = Listing("linearity", "Is the bias a straight line?", caption, rows, found.methods_with_results)
    return Section(
        "nodes",
        "Nodes and communities",
        "What lies behind IB_G and Φ",
        [_sample(details), *(figure for figure in figures if len(figure.data)), linearity],
    )


def run_times(found: Findings) -> Section | None:
    timed = found.ok.assign(device=found.ok["detect_device"]).query("detect_seconds > 0")
    if timed.empty:
        return None
    rows = timed.groupby(["method", "device"])["detect_seconds"].agg(median="median", fastest="min", slowest="max")
    data = found.labelled(rows.reset_index())
    if data["device"].nunique() > 1:
        data["label"] += " on " + data["device"]
    caption = (
        "Median and range of the time to detect, without scoring. Runs that shared a launch share its time. " + MARKS
    )
    figure = Figure(
        "run_times", "Time per run", caption, data, partial(detail_charts.run_times, families=list(data["family"]))
    )
    return Section(
        "times",
        "Run times",
        f"From {duration(data['median'].min())} to {duration(data['median'].max())} a run",
        [figure],
    )


def what_is_missing(found: Findings) -> Section | None:
    jobs, n_not_run = found.kind.jobs, found.kind.methods["n_not_run"]
    faults = jobs[jobs["status"] != "ok"].fillna({"reason": ""}).groupby(["method", "status"])["reason"]
    rows: list[tuple[Any, ...]] = [(*key, len(reasons), reasons.mode()[0][:300]) for key, reasons in faults]
    rows += [(method, "not run", n, "The sweep has not finished.") for method, n in n_not_run[n_not_run > 0].items()]
    n_jobs = sum(row[2] for row in rows)
    undefined = found.estimates.query("n_undefined > 0").reset_index()
    for (method, n_runs), scores in undefined.groupby(["method", "n_undefined"])["score"]:
        rows.append((method, "undefined", n_runs, ", ".join(map(title, scores))))
    if not rows:
        return None
    table = pd.DataFrame(rows, columns=["method", "status", "jobs", "detail"])
    caption = (
        "None of these is counted as a zero: each mean is over the jobs that define it. A reason is the commonest one."
    )
    summary = [f"{counted(n_jobs, 'job')} without a result"] * bool(n_jobs) + ["Undefined scores"] * bool(
        len(undefined)
    )
    return Section(
        "missing", "What is missing", ". ".join(summary), [Listing("missing", "Jobs and scores", caption, table)]
    )


SECTIONS: list[Callable[[Findings], Section | None]] = [
    which_method,
    node_sections.instability,
    node_sections.protected_groups,
    price_of_balance,
    whom_it_fails,
    sureness.how_sure,
    score_against_score,
    nodes_and_communities,
    run_times,
    what_is_missing,
]
