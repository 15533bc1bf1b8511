"""The figures about one kind of graph. Each is a function in `KIND_FIGURES`, which returns None if it has no data."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from gpufair.analysis import KindAnalysis
from gpufair.analysis.text import kind_tables
from gpufair.analysis.text.names import explain_marks
from gpufair.report.charts import detail_charts, score_charts
from gpufair.report.charts.style import ChartSpec
from gpufair.report.content.figure import Figure
from gpufair.report.content.flows import flows

_BIASES = ("ib_g", "ib_rms", "ib_mean")
_NO_RECOMMENDATION = "IB_G and Φ are also near 0 when all fare equally badly, so a ring here is no recommendation."


def _figure(
    analysis: KindAnalysis, name: str, title: str, caption: str, data: pd.DataFrame, *more: Any
) -> Figure | None:
    """Return a figure whose caption explains the marks in its labels. `more` are its drawing and its menus."""
    if data.empty:
        return None
    marks = explain_marks("".join(data["label"].unique())) if "label" in data else []
    return Figure(name, analysis.kind.title, title, " ".join([caption, *marks]), data, analysis.kind.scores, *more)


def _defined(analysis: KindAnalysis, scores: Iterable[str]) -> list[str]:
    return [score for score in dict.fromkeys(scores) if score in analysis.estimates.scores]


def _points(analysis: KindAnalysis) -> pd.DataFrame:
    """Return a row per method with results: what a chart needs in order to name, colour and order it."""
    standings = [one for one in analysis.standings if one.n_ok]
    described = {
        "label": [one.label for one in standings],
        "family": [one.setting.family for one in standings],
        "rank": range(len(standings)),
        "is_leader": [one.method == analysis.recommended for one in standings],
        "can_lead": [one.fits and not one.same_as for one in standings],
        "barred": [one.misfit is not None for one in standings],
        "notes": [kind_tables.notes_on(one, analysis) for one in standings],
    }
    return pd.DataFrame(described, pd.Index([one.method for one in standings], dtype="str"))


def _labelled(analysis: KindAnalysis, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.join(_points(analysis)[["label", "family", "rank"]], on="method")


def _scatter(
    analysis: KindAnalysis,
    name: str,
    title: str,
    caption: str,
    xs: Sequence[str],
    ys: Sequence[str],
    paths: pd.DataFrame | None = None,
) -> Figure | None:
    """Return a figure of any of `ys` against any of `xs`, where `all` is a grid of them.

    `paths` gives some methods a `path` and an `alpha`, by which they are joined. Such a figure starts without the
    other methods that do not fit, which lie far off and would squeeze the paths into a corner.
    """
    across = _defined(analysis, xs)
    up = _defined(analysis, ys)
    if not (across and up):
        return None
    data = _points(analysis)
    means = kind_tables.means([one for one in analysis.standings if one.n_ok], analysis.estimates.scores)
    data = pd.concat([data, means.set_axis(data.index)], axis=1)
    is_kept = ~data["barred"]
    if paths is not None:
        # Plain Leiden may start several paths, and then has a row in each.
        data = data.join(paths).reset_index(drop=True)
        is_kept = ~data["barred"] | data["path"].notna()
    show = ["all", "recommendable"] if is_kept.any() and not is_kept.all() else ["all"]

    def draw(x: bool, show: str, narrow: bool) -> ChartSpec:
        shown = data if show == "all" else data[is_kept]
        grid = across if x else ()
        spec = score_charts.scatter(
            grid,
            analysis.kind.scores,
            families=list(shown.drop_duplicates("label")["family"]),
            paths=[] if paths is None else list(paths["path"].unique()),
            narrow=narrow,
        )
        only_kept = [] if show == "all" else [{"filter": "!datum.barred || isValid(datum.path)"}]
        return {**spec, "transform": [*only_kept, *spec["transform"]]}

    left_out = [
        *(["those that do not fit"] if data["barred"].any() else []),
        *(["those that repeat another's results"] if any(one.same_as for one in analysis.standings) else []),
    ]
    key = [
        caption,
        f"Rings mark the methods that no other betters on both axes{', leaving out ' if left_out else ''}"
        f"{' and '.join(left_out)}."
        if analysis.recommended
        else "",
        f"Bars are 95% intervals over {kind_tables.INTERVALS_OVER[analysis.estimates.unit]}.",
        "A method is not drawn where it lacks a score." if data[[across[0], up[0]]].isna().any(axis=None) else "",
        "The recommended method is named in bold." if analysis.recommended and "all" not in xs else "",
    ]
    choices = {"x": ["all", *across] if "all" in xs else across, "y": up, "show": show if paths is None else show[::-1]}
    shapes = {"x": "all".__eq__, "show": str}
    return _figure(analysis, name, title, " ".join(filter(None, key)), data, draw, choices, shapes)


def _qualities(analysis: KindAnalysis) -> list[str]:
    return [analysis.quality, *analysis.estimates.of_family("quality", "yours")]


def _phi(analysis: KindAnalysis) -> list[str]:
    return ["all", *analysis.estimates.of_family("group")]


def tradeoff(analysis: KindAnalysis) -> Figure | None:
    scores = analysis.estimates.scores
    ys = [analysis.criteria.ranked_by, "n_communities", *scores]
    return _scatter(analysis, "tradeoff", "One score against another", "", [analysis.quality, *scores], ys)


def ib_quality(analysis: KindAnalysis) -> Figure | None:
    xs = ["all", *_qualities(analysis)]
    return _scatter(analysis, "ib_quality", "Individual fairness against quality", _NO_RECOMMENDATION, xs, _BIASES)


def ib_phi(analysis: KindAnalysis) -> Figure | None:
    return _scatter(
        analysis, "ib_phi", "Individual against group fairness", _NO_RECOMMENDATION, _phi(analysis), _BIASES
    )


def quality_phi(analysis: KindAnalysis) -> Figure | None:
    title = "Quality against group fairness"
    return _scatter(analysis, "quality_phi", title, _NO_RECOMMENDATION, _phi(analysis), _qualities(analysis))


def price(analysis: KindAnalysis) -> Figure | None:
    if not any(one.setting.saw_groups for one in analysis.standings):
        return None
    prices = analysis.findings.prices
    steps = [(step.method, path.name, step.alpha) for path in prices for step in path.steps]
    paths = pd.DataFrame(steps, columns=["method", "path", "alpha"]).astype({"alpha": float}).set_index("method")
    xs = [*(path.fairness for path in prices), "group_proportional_balance", *analysis.estimates.of_family("protected")]
    ys = [*(path.cost for path in prices), analysis.quality, "modularity", *analysis.estimates.scores]
    caption = "A line joins the settings of one method, with alpha beside each."
    return _scatter(analysis, "price", "What fairness between groups costs", caption, xs, ys, paths)


def ib_by_degree_and_size(analysis: KindAnalysis) -> Figure | None:
    if not analysis.details:
        return None
    rows = _labelled(analysis, analysis.details.bias_by)
    features = list(rows["by"].unique())
    caption = (
        "Mean IB of the nodes in each range, over each method's first runs: 0 is placed perfectly, and darker is worse."
    )
    if "number of true communities" in features:
        caption += " A node in several true communities counts under their mean size."
    draw = partial(detail_charts.bias_by, features)
    return _figure(analysis, "ib_by_degree_and_size", "IB by degree and by size", caption, rows, draw)


def ib_distribution(analysis: KindAnalysis) -> Figure | None:
    if not analysis.details:
        return None
    rows = _labelled(analysis, analysis.details.histogram)
    caption = "Heights are on a square-root scale, so that a few badly placed nodes still show."
    draw = partial(detail_charts.histograms, families=list(rows["family"]))
    return _figure(analysis, "ib_distribution", "Distribution of IB over nodes", caption, rows, draw)


def communities(analysis: KindAnalysis) -> Figure | None:
    if not analysis.details:
        return None
    caption = (
        "On the method's first graph, averaged over its first runs. Φ is the angle of such a line, on an axis scaled "
        "from 0 to 1. Of many communities only some are drawn, but the line is fitted to all."
    )
    choices = {"method": analysis.methods_with_results, "score": ["f1", "fccn", "fcce"]}
    rows = analysis.details.communities
    title = "How well each true community is found"
    return _figure(analysis, "communities", title, caption, rows, detail_charts.communities, choices)


def correlation(analysis: KindAnalysis) -> Figure | None:
    if not analysis.details:
        return None
    caption = (
        "Pearson's r, averaged over the first graphs. Where two properties go together, so do their Φ, and neither "
        "shows which one is the cause. A property that never varies is left out."
    )
    title = "Correlation of the communities' properties"
    return _figure(analysis, "correlation", title, caption, analysis.details.correlation, detail_charts.correlation)


def comparisons(analysis: KindAnalysis) -> Figure | None:
    table = kind_tables.comparisons(analysis)
    if table is None:
        return None
    rows = _labelled(analysis, table.data.drop(columns="more_units"))
    draw = partial(detail_charts.comparisons, analysis.standings[0].method)
    return _figure(
        analysis, "comparisons", table.title, table.caption, rows, draw, {"score": list(rows["score"].unique())}
    )


def variance(analysis: KindAnalysis) -> Figure | None:
    table = kind_tables.scores(analysis)
    if table is None:
        return None
    parts = table.data.set_index(["score", "method"])[["graph_variance", "seed_variance"]]
    parts = parts.set_axis(pd.Index(["graph", "seed"], name="source"), axis=1)
    parts = parts[parts.sum(axis=1, skipna=False) > 1e-20]
    shares = pd.DataFrame({"share": parts.div(parts.sum(axis=1), axis=0).stack(), "deviation": parts.stack() ** 0.5})
    rows = _labelled(analysis, shares.reset_index())
    caption = (
        "Where the graph matters most, add graphs rather than seeds. With few graphs the split is rough. A method is "
        "left out if its score never varied, or if it has too few runs."
    )
    scores = _defined(analysis, [*kind_tables.main_scores(analysis), *analysis.estimates.scores])
    choices = {"score": [score for score in scores if score in set(rows["score"])]}
    return _figure(analysis, "variance", "Graph or seed?", caption, rows, detail_charts.variance, choices)


def run_times(analysis: KindAnalysis) -> Figure | None:
    ok = analysis.estimates.ok
    by_device = ok[ok["detect_seconds"] > 0].groupby(["method", "detect_device"])["detect_seconds"]
    times = by_device.agg(median="median", fastest="min", slowest="max").rename_axis(["method", "device"])
    rows = _labelled(analysis, times.reset_index())
    if rows["device"].nunique() > 1:
        rows["label"] += " on " + rows["device"]
    caption = "Median and range of the time to detect, without scoring. Runs that shared a launch share its time."
    draw = partial(detail_charts.run_times, families=list(rows["family"]))
    return _figure(analysis, "run_times", "Time per run", caption, rows, draw)


KIND_FIGURES: dict[str, Callable[[KindAnalysis], Figure | None]] = {
    build.__name__: build
    for build in (
        *(tradeoff, ib_quality, ib_phi, quality_phi, price, ib_by_degree_and_size, ib_distribution, communities),
        *(flows, correlation, comparisons, variance, run_times),
    )
}
