"""The answer in plain words. Each sentence says only what a mean, an interval or a corrected test supports."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from gpufair.api.protected import like_the_truth, worst_served
from gpufair.core.wording import counted, listing
from gpufair.report.analysis import comparisons
from gpufair.report.analysis.details import Details, GroupDetails
from gpufair.report.analysis.findings import Findings
from gpufair.report.analysis.standings import FAILS_ALIKE, OUTDONE, POOR_MEAN
from gpufair.report.analysis.statistics import NEGLIGIBLE
from gpufair.report.content.parts import Answer
from gpufair.report.names import duration, number, title

RMS_IB = (
    "A node's individual bias (IB) is how far its community is from its true one, from 0 to 1; "
    "RMS IB is an average that weighs the worst served most"
)
# The communities that fare worse when Φ is positive, and when it is negative.
_LOSERS = {
    "size": ("smaller", "larger"),
    "density": ("sparser", "denser"),
    "conductance": ("better separated", "less separated"),
}
_NOTABLE_PHI, _POOR_F1, _NOTABLE_SLOWDOWN, _NOTABLE_SECONDS = 0.05, 0.5, 1.5, 0.1
_AGREEMENT = "agreement with the truth, from 0 by chance to 1"
_MEANINGS = dict.fromkeys(("ami", "ari", "rmi", "omega"), _AGREEMENT) | {
    "modularity": "how many more edges lie inside communities than by chance",
    **dict.fromkeys(("nmi", "pf1", "nf1", "onmi", "average_f1"), "agreement with the truth, up to 1"),
}


def headline(found: Findings) -> str:
    """Return the answer in a few words."""
    if not found.scores:
        return "No results"
    if not found.has_truth:
        return "No true communities to judge fairness by"
    if found.leader is None:
        return "No method fits"
    behind = found.versus_first("ib_rms").query("is_rival")
    n_level = int(behind["verdict"].isin([comparisons.TIE, comparisons.TOO_SMALL]).sum())
    return str(found.standings["label"].iloc[0]) + (f" (tied with {n_level} more)" if n_level else "")


def answer(found: Findings) -> Answer:
    """Return the verdict, then why, how surely, at what cost, and whom it fails."""
    table, leader = found.standings, found.leader
    if not found.scores:
        return Answer("No job has succeeded on this kind of graph, so there is nothing to compare.", {})
    first = str(table.index[0])
    if leader:
        verdict = f"Use {leader}."
        behind = found.versus_first("ib_rms")
        sure = [*repeats(table, leader), *rivals(behind, leader, _basis(found), f"{found.unit}s")]
        points = {"Why": _why(found, leader), "How sure": sure, "What it costs": _costs(found, leader)}
    elif found.has_truth:
        verdict = "No method fits the true communities, so none is recommended."
        nearest = table.sort_values(found.quality, ascending=found.sign < 0).query("family != 'baseline'")
        first = str([*nearest.index, first][0])
        points = {"Why": [f"The nearest is {first}.", *_merits(found, first)]}
    else:
        verdict = "There are no true communities to judge by, so no method is recommended."
        lead = f"On average, none has a {_better(found)} {title(found.quality)} than {first}: {_quality(found, first)}."
        points = {"Quality": [lead] if found.quality in found.scores else []}
    return Answer.of(verdict, {**points, "Whom it fails": _failures(found, first), "Beware": _cautions(found)})


def verb(subjects: Sequence[str] | pd.Index, singular: str, plural: str) -> str:
    """Return a list of methods, with the verb that suits it."""
    return f"{listing(subjects)} {singular if len(subjects) == 1 else plural}"


def repeats(table: pd.DataFrame, leader: str) -> Iterator[str]:
    if len(same := table.index[table["same_as"] == leader]):
        yield f"{verb(same, 'gives', 'give')} the same results as {leader}, and would do as well."


def rivals(behind: pd.DataFrame, leader: str, basis: str, units: str) -> Iterator[str]:
    """Say how the leader's RMS IB compares with its rivals'. `units` are what it would take more of to settle a tie."""
    of = dict(list(behind[behind["is_rival"]].sort_values("difference").groupby("verdict")))
    if (rows := of.get(comparisons.HIGHER)) is not None:
        yield f"{basis}, {leader} clearly beats {listing(rows.index)}; {_nearest(rows)}."
    if (rows := of.get(comparisons.TIE)) is not None:
        yield f"{leader} cannot be told apart from {listing(rows.index)}; {_nearest(rows)}. {_remedy(rows, units)}"
    if (rows := of.get(comparisons.TOO_SMALL)) is not None:
        yield f"{verb(rows.index, 'is', 'are')} behind by under {NEGLIGIBLE}, which is too little to matter."
    if (rows := of.get(comparisons.UNSETTLED)) is not None:
        yield f"{verb(rows.index, 'is', 'are')} well behind on average, but too variable for that to be sure."
        yield _remedy(rows, units)
    if (rows := of.get(comparisons.LOWER)) is not None:
        yield f"On the graphs that they share, {verb(rows.index, 'does', 'do')} better than {leader}."
    if (rows := of.get(comparisons.UNTESTED)) is not None:
        yield f"There are too few runs to test {leader} against {listing(rows.index)}: the order may be chance."


def _nearest(rows: pd.DataFrame) -> str:
    size, low, high = (number(rows[f"difference{end}"].iloc[0]) for end in ("", "_low", "_high"))
    spread = "in every run" if low == high else f"(95% interval {low} to {high})"
    return (
        f"the RMS IB of {rows.index[0]}{', the nearest of them,' if len(rows) > 1 else ''} is higher by {size} {spread}"
    )


def _remedy(rows: pd.DataFrame, units: str) -> str:
    if (more := rows["more_units"].dropna()).empty:
        return f"That is too little to be worth more {units}."
    which = "it" if len(rows) == 1 else f"that for {more.index[0]}"
    if math.isinf(more.iloc[0]):
        return f"Even {comparisons.MOST_UNITS:,} more {units} would hardly settle {which}."
    return f"About {more.iloc[0]:,.0f} more {units} would settle {which}, if the difference is real."


def _basis(found: Findings) -> str:
    return f"Over {counted(found.n_graphs, 'graph')}" if found.is_paired else "On this one graph"


def _better(found: Findings) -> str:
    return "higher" if found.sign > 0 else "lower"


def _quality(found: Findings, method: str) -> str:
    meaning = _MEANINGS.get(found.quality)
    return number(found.standings[found.quality][method]) + (f" ({meaning})" if meaning else "")


def _merits(found: Findings, method: str) -> Iterator[str]:
    yield f"Its RMS IB is {number(found.standings['ib_rms'][method])}. {RMS_IB}."
    if found.quality in found.scores:
        yield f"Its {title(found.quality)} is {_quality(found, method)}."


def _why(found: Findings, leader: str) -> Iterator[str]:
    table = found.standings
    if (table["n_ok"] > 0).sum() == 1:
        yield "It is the only method with results, and it fits the true communities."
    elif (n_fit := int(table["is_candidate"].sum())) == 1:
        yield "It is the only method that fits the true communities."
    else:
        yield f"Of the {n_fit} methods that fit the true communities, it misplaces nodes least."
    yield from _merits(found, leader)
    if len(lucky := table.index[table["is_candidate"] & (table["ib_rms"] < table["ib_rms"][leader] - 1e-9)]):
        yield f"{verb(lucky, 'has', 'have')} a lower mean only for not having run on the same graphs."


def _costs(found: Findings, leader: str) -> Iterator[str]:
    table, quality = found.standings, found.quality
    fit = found.distinct[found.distinct["is_candidate"]]
    if len(fit) > 1 and fit[quality].notna().all():
        best = str((fit[quality] * found.sign).idxmax())
        if abs(fit[quality][best] - fit[quality][leader]) < NEGLIGIBLE:
            yield f"Nothing in quality: no method that fits has a notably {_better(found)} {title(quality)}."
        else:
            is_clear = found.versus_first(quality)["verdict"][best] in (comparisons.HIGHER, comparisons.LOWER)
            doubt = "" if is_clear else ", though that may be chance"
            both = f"{number(fit[quality][best])} against {number(fit[quality][leader])}"
            yield f"{best} has a {_better(found)} {title(quality)}, {both}{doubt}."
    seconds = found.seconds.reindex(table.index[table["is_candidate"]]).dropna()
    if leader in seconds:
        slowdown = seconds[leader] / seconds.min()
        slower = f", {slowdown:,.{int(slowdown < 10)}f} times as long as with {seconds.idxmin()}"
        is_notable = slowdown >= _NOTABLE_SLOWDOWN and seconds[leader] >= _NOTABLE_SECONDS
        yield f"A run takes {duration(seconds[leader])}{slower if is_notable else ''}."
    yield from true_k(table, table["is_candidate"])


def true_k(table: pd.DataFrame, fits: "pd.Series[bool]") -> Iterator[str]:
    """Say if the first method was handed the true k, and which to use without it."""
    if table["given_true_k"].iloc[0]:
        unhelped = table.index[fits & ~table["given_true_k"]]
        instead = f"use {unhelped[0]}" if len(unhelped) else "no method here fits"
        yield f"It was handed the true number of communities. If you do not know that, {instead}."


def badly_placed(found: Findings, method: str) -> float:
    """Return the share of sampled nodes with an IB of a half or more, or NaN if the partitions cannot be read."""
    if not isinstance(found.details, Details):
        return math.nan
    bins = found.details.histogram.query("method == @method")
    return float(bins["share"][bins["ib"] >= POOR_MEAN].sum())


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}"


def _failures(found: Findings, method: str) -> Iterator[str]:
    if isinstance(found.details, Details):
        share = badly_placed(found, method)
        which = f"{percent(share)} of the nodes" if share else "no node"
        yield f"In its first runs, {method} places {which} badly, which means an IB of {POOR_MEAN} or more."
        worst = found.details.worst_communities.query("method == @method and f1 < @_POOR_F1")
        if len(worst) and not found.is_paired:
            named = (f"{row['community']} ({counted(row['size'], 'node')})" for _, row in worst[:3].iterrows())
            yield f"It fails worst on the {'community' if len(worst) == 1 else 'communities'} {listing(named)}."
    elif found.details:
        yield "Nodes and communities cannot be named, since the store lacks the partitions."
    if found.has_truth:
        yield from _lean(found.leans.swaplevel().loc[[method]].droplevel(0))
    if isinstance(found.groups, GroupDetails):
        yield from worst_served(found.groups.gaps, [method])
    elif found.groups:
        yield "Gaps between protected groups cannot be tested without the partitions."


def _lean(leans: pd.DataFrame) -> Iterator[str]:
    clear = []
    for name, losers in _LOSERS.items():
        if (lean := leans.to_dict("index")[name])["is_clear"] and abs(lean["phi"]) >= _NOTABLE_PHI:
            phi, low, high = (number(lean[key], f"phi_{name}_f1") for key in ("phi", "low", "high"))
            clear.append(f"{losers[lean['phi'] < 0]} (Φ {phi}, from {low} to {high})")
    if clear:
        yield f"It does worse on communities that are {listing(clear)}. Φ measures such a lean, from −1 to 1."
    elif (leans["low"] < leans["high"]).any():
        yield "No lean against communities of some size, density or separation is established."


def unused(table: pd.DataFrame) -> Iterator[str]:
    """Name the methods that did not see all of the graph."""
    for what, rows in table[table["unused"] != ""].groupby("unused"):
        yield f"{verb(rows.index, 'was', 'were')} run without the graph's {what} (‡)."


def _cautions(found: Findings) -> Iterator[str]:
    table = found.standings
    yield from unused(table[table["family"] != "baseline"])
    if len(seeing := table.index[table["saw_groups"]]):
        yield f"{listing(table['name'][seeing].unique())} saw the protected groups (§)."
        yield from like_the_truth(found.first_graph) if found.first_graph else ()
    for method, better in table["outdone_by"][table["barred"] == OUTDONE].items():
        yield f"Every sampled node fares worse under {method} than under {better}, or no better."
    if len(alike := table.index[(table["barred"] == FAILS_ALIKE) & (table["family"] != "baseline")]):
        yield f"{verb(alike, 'fails', 'fail')} everyone alike, which is even but not fair."
    if len(absent := table.index[table["n_ok"] == 0]):
        yield f"There are no results for {listing(absent)}."
    if len(partial := table.index[table["is_incomplete"] & (table["n_ok"] > 0)]):
        yield f"Some results are missing for {listing(partial)}. Means of the rest may flatter."
