"""What each step towards fairness between groups costs, for the methods that trade it against quality by `alpha`."""

import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from gpufair.api.protected import worst_served
from gpufair.core.wording import listing, spell, varying
from gpufair.report.analysis import comparisons
from gpufair.report.analysis.details import GroupDetails
from gpufair.report.analysis.findings import Findings
from gpufair.report.analysis.statistics import NEGLIGIBLE
from gpufair.report.content.parts import Listing
from gpufair.report.names import number, title

# The score that shows each objective. Favouring a small group narrows the gap in modularity, up to a point.
_FAIRNESS = {"proportional": "group_proportional_balance", "balance": "group_balance"}
_OTHER_FAIRNESS = "group_unfairness"
_MOST_PATHS = 4


def paths(found: Findings) -> pd.DataFrame:
    """Return a row per method that has an `alpha`, the highest first, with its `path` and its score of `fairness`."""
    table = found.standings.query("saw_groups and n_ok > 0").sort_values("listed")
    settings = {method: own for method, text in table["parameters"].items() if "alpha" in (own := json.loads(text))}
    rows = []
    for method, own in settings.items():
        name = table["name"].to_dict()[method]
        swept = varying([other for key, other in settings.items() if table["name"].to_dict()[key] == name])
        path = f"{name} {spell(own, set(swept) - {'alpha'})}".strip()
        rows.append((path, float(own["alpha"]), _FAIRNESS.get(own.get("objective"), _OTHER_FAIRNESS)))
    found_paths = pd.DataFrame(rows, list(settings), ["path", "alpha", "fairness"]).astype({"alpha": float})
    return found_paths[found_paths["fairness"].isin(found.scores)].sort_values("alpha", ascending=False, kind="stable")


def _routes(found: Findings, paths: pd.DataFrame) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yield each path's name, scores and methods. One with no `alpha` of 1 starts from the best ordinary method."""
    ordinary = found.standings.query("not saw_groups and family != 'baseline'")["modularity"].dropna()
    for path, rows in paths.groupby("path", sort=False):
        start = [str(ordinary.idxmax())] if rows["alpha"].iloc[0] < 1 and len(ordinary) else []
        if len(methods := [*start, *rows.index]) > 1:
            yield str(path), found.defined([rows["fairness"].iloc[0], "modularity", found.quality, "ib_rms"]), methods


def _change(found: Findings, score: str, before: str, after: str) -> "pd.Series[Any]":
    differences = found.differences(score, before, [before, after])
    return comparisons.against_leader(differences, np.array([False, True]), paired=found.is_paired).iloc[1]


def _in_words(found: Findings, scores: list[str], before: str, after: str) -> str:
    moves = []
    for score in scores:
        change, values = _change(found, score, before, after), found.standings[score]
        if abs(change["difference"]) < NEGLIGIBLE:
            moves.append(f"{title(score)} hardly moves")
        else:
            doubt = "" if change["verdict"] in (comparisons.HIGHER, comparisons.LOWER) else " (which may be chance)"
            way = "rises" if values[after] > values[before] else "falls"
            moves.append(f"{title(score)} {way} from {number(values[before])} to {number(values[after])}{doubt}")
    return f"{moves[0]}, while {listing(moves[1:])}" if len(moves) > 1 else moves[0]


def sentences(found: Findings, paths: pd.DataFrame) -> Iterator[str]:
    for path, scores, methods in list(_routes(found, paths))[:_MOST_PATHS]:
        start, first, last = methods[0], methods[1], methods[-1]
        origin = f"alpha {paths['alpha'][start]:g}" if start in paths.index else start
        said = [f"{path}: from {origin} to alpha {paths['alpha'][first]:g}, {_in_words(found, scores, start, first)}."]
        if last != first:
            said.append(f"By alpha {paths['alpha'][last]:g}, {_in_words(found, scores, start, last)}.")
        if isinstance(sample := found.groups, GroupDetails):
            mix = sample.mix[(sample.mix["method"] == last) & (sample.mix["score"] == scores[0])]
            said += [f"Groups at random would give a {title(scores[0])} of {number(own)}." for own in mix["chance"][:1]]
            said += worst_served(sample.gaps, [last])
        yield " ".join(said)
    yield (
        "Balance can work against finding real communities. Where those are segregated, a correct partition is "
        "unbalanced, and a balanced one must misplace nodes, often those of the smaller group."
    )


def steps(found: Findings, paths: pd.DataFrame) -> list[Listing]:
    rows = []
    for _, scores, methods in _routes(found, paths):
        for before, after in pairwise(methods):
            row: dict[str, object] = {"from": before, "to": after, "score": scores[0]}
            for column, score in zip(["fairness", *scores[1:]], scores, strict=True):
                change = _change(found, score, before, after)
                row |= {column + end: change[f"difference{end}"] for end in ("", "_low", "_high")}
            rows.append(row)
    caption = f"Each score's change, with its 95% interval over {found.unit}s. Fairness is the score that is named."
    return [Listing("price", "Each step", caption, pd.DataFrame(rows))] if rows else []
