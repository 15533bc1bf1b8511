"""The section on how sure the answer is: differences from the first method, sources of variance, and ties."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from gpufair.report.analysis import comparisons
from gpufair.report.analysis.details import N_TIE_SEEDS, WHICH_GRAPH, Details
from gpufair.report.analysis.findings import Findings
from gpufair.report.analysis.statistics import NEGLIGIBLE
from gpufair.report.charts import detail_charts
from gpufair.report.content.parts import MARKS, Figure, Listing, Section, with_intervals
from gpufair.report.names import title


def _comparisons(found: Findings, scores: Sequence[str]) -> list[Figure | Listing]:
    if len(found.distinct) < 2 or not scores:
        return []
    first = found.distinct.index[0]
    rows = pd.concat({score: found.versus_first(score) for score in scores}, names=["score"]).reset_index()
    rows = rows.drop(columns="is_rival").assign(other=first)
    test = "paired by graph" if found.is_paired else "over seeds, which speak of this graph alone"
    caption = (
        f"Differences from {first}, {test}. The intervals allow for the number of methods, and for the first having "
        "been picked from these same runs. A tie is not established either way; a negligible difference is under "
        f"{NEGLIGIBLE}; an unsettled one is large, but its runs vary too much. {MARKS}"
    )
    draw = partial(detail_charts.comparisons, first)
    open_rows = rows[rows["more_units"].notna()]
    shown = open_rows[["method", "score", *with_intervals(["difference"]), "more_units"]]
    more = (
        f"The {found.unit}s to add for each method, for a {comparisons.POWER:.0%} chance of showing a difference of "
        "the size that was seen. The true one may well be smaller."
    )
    return [
        Figure(
            "comparisons",
            "Which differences are real",
            caption,
            found.labelled(rows.drop(columns="more_units")),
            draw,
            {"score": scores},
        ),
        *([Listing("open_ties", "What would settle each tie", more, shown)] if len(shown) else []),
        Listing("comparisons", "Every comparison", caption, rows, on_page=False),
    ]


def _variance(found: Findings, scores: Sequence[str]) -> str | Figure:
    parts = found.estimates.loc[list(scores), ["graph_variance", "seed_variance"]].set_axis(["graph", "seed"], axis=1)
    parts = parts[parts.sum(axis=1, skipna=False) > 1e-20].rename_axis(columns="source")
    if parts.empty:
        return "Splitting the variance between graphs and seeds takes several of each, and scores that vary."
    shares = pd.DataFrame({"share": parts.div(parts.sum(axis=1), axis=0).stack(), "deviation": parts.stack() ** 0.5})
    data = found.labelled(shares.reset_index())
    caption = (
        "Where the graph matters most, add graphs rather than seeds. With few graphs the split is rough. "
        "A method is left out if its score never varied, or if it has too few runs. " + MARKS
    )
    return Figure(
        "variance", "Graph or seed?", caption, data, detail_charts.variance, {"score": list(data["score"].unique())}
    )


def _ties(found: Findings) -> list[str | Listing]:
    if not isinstance(details := found.details, Details) or details.ties.empty:
        return []
    moved = details.ties[details.ties["swing"] >= NEGLIGIBLE].sort_values("swing", ascending=False)
    how = (
        "Ties in matching communities are broken at random, so each method's first run on each sampled graph was "
        f"scored with {N_TIE_SEEDS} tie seeds."
    )
    if moved.empty:
        return [f"{how} No Φ moved by as much as {NEGLIGIBLE}."]
    caption = f"{how} Each row is a method's widest range in any Φ. The others moved by less than {NEGLIGIBLE}."
    rows = moved.assign(score=moved["score"].map(title)).drop(columns=WHICH_GRAPH)
    return [Listing("ties", "How far Φ moves with the tie seed", caption, rows)]


def how_sure(found: Findings) -> Section | None:
    if not found.scores:
        return None
    main = found.defined(["ib_rms", found.quality, "ib_mean", "ib_g", *found.of_family("yours")])
    parts = [
        *_comparisons(found, main),
        _variance(found, found.defined([*main, *found.scores])),
        *_ties(found),
        Listing("scores", "Every score", "", found.estimates.reset_index(), on_page=False),
    ]
    return Section("sureness", "How sure is this?", "Corrected comparisons, sources of variance, and ties", parts)
