"""What the command's table, a sweep's and the report share: the names of settings, and scores as text of 80 columns."""

from collections.abc import Iterable, Mapping, Sequence
from textwrap import wrap
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.cells import cell_len, chop_cells

from gpufair.api.protected import gaps_by_method, like_the_truth, mix_by_method, not_compared, worst_served
from gpufair.core import Dataset, LabelBatch
from gpufair.metrics import SCORES, Score, Scorer, all_scores
from gpufair.metrics.group import PROPERTIES

if TYPE_CHECKING:
    import pandas as pd

_WIDTH, _LEAST_NAME_WIDTH = 80, 12
_MOST_GROUP_WIDTH = 18
_MAIN = ("ib_g", "ib_mean", "modularity", "nmi", "ari", "ami", "ib_rms")
_GAP_HEADINGS = {"gap": "gap", "chance": "by\nchance", "p_value": "p"}
# It is a property of several runs, so it is no registered score, but it is shown like one.
INSTABILITY = Score(name="instability", compute=float, better="lower", family="quality")
LEGENDS = {
    "individual": "IB is how far a node's community is from its true one, from 0 to 1. RMS IB rises\n"
    "when any node fares worse. IB_G is its spread, also low if all fare badly.",
    "group": "Φ (phi) is how a community's score leans with its size, density and conductance:\n"
    "0 is no lean, and + favours high values. – is undefined.",
    "instability": "Instability is the mean IB between runs, so it takes several seeds. It is 0 if\n"
    "the seed does not matter, and cannot show an error that all runs share.",
    "protected": "A gap is between the worst and best served protected groups. Imbalance is 0 if\n"
    "each community mirrors the graph's mix of them, and the balances are at most 1.\n"
    "Chance is the mean with groups shuffled; p is how often that gives such a gap.",
}
_MARKS = {
    "*": "Was handed the true number of communities.",
    "‡": "Was run without the graph's weights or direction, which it cannot use.",
    "§": "Saw the protected groups.",
}

Row = Mapping[Any, Any]


def unused_inputs(jobs: "pd.DataFrame", first_has: Sequence[bool]) -> "pd.Series[str]":
    """Say for each `method` of some jobs what it did not see: "weights", "direction", both or "".

    A graph has them if some job used them. Of the first job's graph that is also known from `first_has`.
    """
    import pandas as pd

    used = jobs[["used_weights", "used_direction"]].astype(bool).set_axis(["weights", "direction"], axis=1)
    keys = jobs["graph_key"]
    offered = used.groupby(keys).transform("any") | np.outer(keys.isin(keys[:1]), first_has)
    lacking = (offered & ~used).groupby(jobs["method"]).any()
    return pd.Series([" and ".join(lacking.columns[own]) for own in lacking.to_numpy()], lacking.index, "str")


def inputs_of(data: Dataset | None) -> list[bool]:
    """Tell whether a graph has weights, and whether it has direction."""
    return [False, False] if data is None else [data.graph.weights is not None, data.graph.directed]


def mark(given_true_k: bool, unused: str, barred: str = "", saw_groups: bool = False) -> str:
    """Return the marks that follow a method's name."""
    marks = {"*": given_true_k, "†": barred, "‡": unused, "§": saw_groups}
    return "".join(sign for sign, applies in marks.items() if applies)


def format_partitions(partitions: Sequence[Row], marks: Sequence[str] = (), of_groups: Sequence[str] = ()) -> str:
    """Lay out rows of the summary, in which None is an undefined score.

    `marks` follow the partitions' names, and `of_groups` are lines about protected groups.
    """
    names = [row["name"] + own for row, own in zip(partitions, marks or [""] * len(partitions), strict=True)]
    scores = all_scores()
    k = column("k", scores["n_communities"], partitions)

    def defined(shown: Iterable[Score]) -> list[list[str]]:
        return [
            column(one.name, one, partitions)
            for one in shown
            if any(row.get(one.name) is not None for row in partitions)
        ]

    if "instability" in partitions[0]:
        shown = defined([*all_scores("individual", "quality").values(), INSTABILITY])
        blocks, legends = [lay_out(names, [k, *shown])], ["instability"]
    else:
        # Each kind of prediction leaves some scores of the other undefined.
        has_covers = any(row["omega"] is not None and row["ari"] is None for row in partitions)
        shown_scores = {
            name: one
            for name, one in all_scores("individual", "quality").items()
            if name in partitions[0]
            and (any(row.get(name) is not None for row in partitions) if has_covers else one.needs != "cover")
        }
        main = [column(name, scores[name], partitions) for name in _MAIN if name in shown_scores]
        rest = [column(name, one, partitions) for name, one in shown_scores.items() if name not in _MAIN]
        blocks = [
            ["Individual fairness and quality", *lay_out(names, [k, *main])],
            lay_out(names, rest),
            _phi_block(names, partitions),
        ]
        legends = ["individual", "group"]
    others = [one for one in all_scores("count", "protected", "yours").values() if one.name not in SCORES.built_in]
    if shown := defined(others):
        blocks.append(["Other scores", *lay_out(names, shown)])
    if of_groups:
        blocks.append(list(of_groups))
        legends.append("protected")
    key = ["k counts the communities found.", *map(LEGENDS.__getitem__, legends), *explain_marks(marks)]
    return "\n\n".join(map("\n".join, [*blocks, key]))


def explain_marks(marks: Iterable[str]) -> list[str]:
    used = set("".join(marks))
    return [f"{sign} {meaning}" for sign, meaning in _MARKS.items() if sign in used]


def format_groups(scorer: Scorer, runs: Mapping[str, LabelBatch]) -> list[str]:
    """Return lines about protected groups: each gap and the mix beside their chance levels, and then the conclusion."""
    gaps, mix, scores, lines = gaps_by_method(scorer, runs), mix_by_method(scorer, runs), all_scores(), []
    for attribute, own in mix.groupby("attribute", sort=False):
        for score, rows in gaps[gaps["attribute"] == attribute].groupby("score"):
            names = [
                [f"{end}\nserved", *(_printable(name)[:_MOST_GROUP_WIDTH] for name in rows[end])]
                for end in ("worst", "best")
            ]
            numbers = [[name, *map("{:.3f}".format, rows[key])] for key, name in _GAP_HEADINGS.items()]
            lines += [
                f"Gap in {scores[str(score)].title} by {_printable(attribute)}",
                *lay_out(list(rows["method"]), names + numbers),
                "",
            ]
        numbers = [
            [heading, *map(scores[str(score)].format, rows[key])]
            for score, rows in own.groupby("score", sort=False)
            for key, heading in (("value", scores[str(score)].heading or ""), ("chance", "by\nchance"))
        ]
        lines += [f"Mix by {_printable(attribute)}", *lay_out(list(runs), numbers), ""]
    said = [*not_compared(scorer.data.graph), *like_the_truth(scorer.data), *worst_served(gaps, list(runs))]
    return lines + [line for sentence in said for line in wrap(_printable(sentence), _WIDTH, break_on_hyphens=False)]


def _printable(name: object) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(name))


def _phi_block(names: Sequence[str], partitions: Sequence[Row]) -> list[str]:
    phi = [column(name.rpartition("_")[2], score, partitions) for name, score in all_scores("group").items()]
    lines = lay_out(names, [[cell.rjust(5 if at % 3 else 7) for cell in cells] for at, cells in enumerate(phi)], gap=1)
    banner = "".join(f"   {f' {name} '.center(17, '-')}" for name in PROPERTIES)
    return ["Group fairness (phi)", banner.rjust(len(lines[0])), *lines]


def column(heading: str, score: Score, rows: Sequence[Row]) -> list[str]:
    return [heading, *(score.format(row[score.name]) for row in rows)]


def lay_out(names: Sequence[str], columns: Sequence[Sequence[str]], *, gap: int = 2) -> list[str]:
    """Align columns, each a heading and its cells, after the names. A name that does not fit gets a line of its own."""
    names = list(map(_printable, names))
    headings = [cells[0].split("\n") for cells in columns]
    depth = max(map(len, headings))
    padded = [[*[""] * (depth - len(top)), *top, *cells[1:]] for top, cells in zip(headings, columns, strict=True)]
    widths, longest = [max(map(len, cells)) for cells in padded], max(map(cell_len, names))
    if len(columns) > 1 and sum(widths) + len(widths) + min(longest, _LEAST_NAME_WIDTH) > _WIDTH:
        half = len(columns) // 2
        return [*lay_out(names, columns[:half], gap=gap), *lay_out(names, columns[half:], gap=gap)]
    gap = gap if longest + sum(widths) + gap * len(widths) <= _WIDTH else 1
    room, lines = min(longest, _WIDTH - sum(widths) - gap * len(widths)), []
    for name, cells in zip([*[""] * depth, *names], zip(*padded, strict=True), strict=True):
        numbers = "".join(cell.rjust(width + gap) for cell, width in zip(cells, widths, strict=True))
        if cell_len(name) > room:
            lines += [*chop_cells(name, _WIDTH), " " * room + numbers]
        else:
            lines.append(name + " " * (room - cell_len(name)) + numbers)
    return lines
