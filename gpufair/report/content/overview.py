"""The section that opens a report on several kinds of graph: one method for all, and methods against kinds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpufair.api.protected import worst_served
from gpufair.api.summary import mark
from gpufair.core.wording import counted, listing
from gpufair.report.analysis.details import GroupDetails
from gpufair.report.analysis.overall import Overall
from gpufair.report.analysis.statistics import NEGLIGIBLE
from gpufair.report.content import sentences
from gpufair.report.content.parts import Answer, Listing, Section
from gpufair.report.content.sections import input_notes, verdict_columns
from gpufair.report.names import duration, number


def overview(overall: Overall) -> Section:
    if not overall.counted:
        verdict = "No kind of graph has results with true communities to judge by, so no method is recommended."
        return Section("overall", "Overall", "No method is recommended", [Answer(verdict, {})], is_open=True)
    parts: list[Answer | Listing] = [_answer(overall), _table(overall)]
    return Section("overall", "Overall", overall.leader or "No method fits", parts, is_open=True)


def _answer(overall: Overall) -> Answer:
    table, leader = overall.standings, overall.leader
    if leader is None:
        return Answer("No method fits the true communities on any kind of graph, so none is recommended.", {})
    kinds = counted(len(overall.counted), "kind")
    sure = [
        *sentences.repeats(table, leader),
        *sentences.rivals(overall.versus_first, leader, f"Over the {kinds} ranked", "graphs or seeds on each kind"),
    ]
    points = {
        "Why": _why(overall, leader),
        "How sure": sure,
        "What it costs": _costs(overall, leader),
        "Whom it fails": _failures(overall, leader),
        "Beware": _cautions(overall),
    }
    return Answer.of(f"Overall, use {leader}.", points)


def _why(overall: Overall, leader: str) -> Iterator[str]:
    table, n_kinds = overall.standings, len(overall.counted)
    n_fits = int(table["n_fits"][leader])
    n_alike = int((table["n_fits"] == n_fits).sum())
    rivals = f"Of the {n_alike} methods that do, it misplaces nodes least" if n_alike > 1 else "No other method does"
    yield f"It fits the true communities on {n_fits} of {counted(len(overall.findings), 'kind')} of graph. {rivals}."
    mean = f"Its mean RMS IB over {counted(n_kinds, 'kind')} is {number(table['ib_rms'][leader])}."
    yield f"{mean} {sentences.RMS_IB}."
    if len(lower := table.index[table["ib_rms"] < table["ib_rms"][leader] - 1e-9]):
        yield f"{sentences.verb(lower, 'fits', 'fit')} fewer kinds, though with a lower mean."


def _costs(overall: Overall, leader: str) -> Iterator[str]:
    harm = overall.by_kind("harm", overall.counted)
    losses = {
        found.kind.title: (loss, found.leader)
        for found in overall.counted
        if (loss := harm[found.kind.title][leader] - harm[found.kind.title][str(found.leader)]) >= NEGLIGIBLE
    }
    if losses:
        kind = max(losses, key=losses.__getitem__)
        most = f"by most on {kind}, where" if len(losses) > 1 else f"{kind}, where"
        yield (
            f"Another method is ahead on {counted(len(losses), 'kind')}: {most} the RMS IB of {losses[kind][1]} is "
            f"lower by {number(losses[kind][0])}."
        )
    else:
        yield "No method that fits is notably ahead of it on any kind that it ran on."
    timed = [(found.seconds[leader], found.kind.title) for found in overall.counted if leader in found.seconds]
    if timed:
        yield f"A run takes up to {duration(max(timed)[0])}, on {max(timed)[1]}."
    yield from sentences.true_k(overall.standings, overall.standings["n_fits"] > 0)


def _failures(overall: Overall, leader: str) -> Iterator[str]:
    harm = overall.by_kind("ib_rms", overall.counted).loc[leader]
    found = next(found for found in overall.counted if found.kind.title == harm.idxmax())
    share = sentences.badly_placed(found, leader)
    badly = f", where it places {sentences.percent(share)} of the nodes badly" if share > 0 else ""
    if harm.max() >= NEGLIGIBLE:
        yield f"It does worst on {found.kind.title}{badly}. Each kind's own answer, below, says whom."
    else:
        yield "Hardly anyone, on the kinds that it fits."
    gaps = {one.kind.title: one.groups.gaps for one in overall.findings if isinstance(one.groups, GroupDetails)}
    if gaps:
        yield from worst_served(pd.concat(rows.assign(graph=kind) for kind, rows in gaps.items()), [leader])


def _cautions(overall: Overall) -> Iterator[str]:
    yield from sentences.unused(overall.standings.query("n_fits > 0"))
    if overall.standings["saw_groups"].iloc[0]:
        yield f"{overall.leader} saw the protected groups."
    if unfit := [found.kind.title for found in overall.findings if found not in overall.counted]:
        yield f"No method is recommended on {listing(unfit)}, which the ranking leaves out."


def _table(overall: Overall) -> Listing:
    table = overall.standings
    notes = [", ".join(filter(None, own)) for own in zip(*input_notes(table), strict=True)]
    own = pd.DataFrame({"rank": table["place"], "notes": notes, "fits": table["n_fits"], "ib_rms": table["ib_rms"]})
    own = own.join(verdict_columns(overall.versus_first, table, overall.leader)).reset_index(names="method")
    means, barred, unused, same_as = (
        overall.by_kind(column).loc[table.index] for column in ("ib_rms", "barred", "unused", "same_as")
    )
    leaders = [found.leader for found in overall.findings]
    is_best = np.equal.outer(table.index.to_numpy(), np.array(leaders)) | (same_as == leaders).to_numpy()
    marks = np.vectorize(mark)(False, unused.fillna(""), barred.fillna(""))
    titles = [f"{title} (graph)" if title in own else title for title in means.columns]
    caption = (
        "Each kind's column has the methods' RMS IB: lower is better, and its recommended method is in bold. Methods "
        "are ranked by the number of kinds that they fit, then by their mean over the kinds that any method fits, "
        "adjusted for those that they lack. "
        "† Does not fit there. ‡ Run without the graph's weights or direction."
    )
    cells = {title: list(zip(marks[:, at], is_best[:, at], strict=True)) for at, title in enumerate(titles)}
    rows = own.join(pd.DataFrame(means.to_numpy(float), columns=titles))
    rows = rows[list(dict.fromkeys(["method", "rank", "ib_rms", *titles, "verdict", *own]))]
    return Listing("overall", "Methods against kinds of graph", caption, rows, marks=cells)
