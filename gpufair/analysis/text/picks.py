"""Sentences about who counts: nodes, communities or protected groups, where that changes the recommendation."""

from collections.abc import Iterator, Mapping, Sequence

from gpufair.analysis.findings import Pick
from gpufair.analysis.ranking import RANKINGS
from gpufair.analysis.statistics import NEGLIGIBLE
from gpufair.analysis.text.names import number

NEEDED_TO_RANK = {
    "communities": "the balanced RMS IB, against one truth that is no sample",
    "groups": "a truth, protected groups and the stored labels",
}
_CONDITIONS = {
    "nodes": "If every node counts alike",
    "communities": "If every community counts alike",
    "groups": "If the worst-served group counts",
}


def rival_picks(picks: Sequence[Pick]) -> list[Pick]:
    """Return the picks after the first that are notably better than it by their own ranking."""
    return [pick for pick in picks[1:] if picks[0].harms[pick.rank_by] - pick.harms[pick.rank_by] >= NEGLIGIBLE]


def who_counts(picks: Sequence[Pick], titles: Mapping[str, str]) -> Iterator[str]:
    """Say what each other way of ranking would pick, what that gains, and what it costs."""
    for pick in rival_picks(picks):
        first = picks[0]
        gain, cost = (
            f"{titles[RANKINGS[rank_by]]} from {number(first.harms[rank_by])} to {number(pick.harms[rank_by])}"
            for rank_by in (pick.rank_by, first.rank_by)
        )
        doubt = "" if pick.is_established else " (which may be chance)"
        helped = ", which had help from the truth" if pick.had_help else ""
        lost = ""
        if "communities" in (pick.rank_by, first.rank_by) and abs(pick.n_lost - first.n_lost) >= 0.5:
            lost = f" The number of lost communities goes from {_count(first.n_lost)} to {_count(pick.n_lost)}."
        yield (
            f"{_CONDITIONS[pick.rank_by]} (--rank-by {pick.rank_by}), use {pick.method}{helped}. "
            f"That takes {gain}{doubt}, but {cost}.{lost}"
        )


def _count(mean: float) -> str:
    return f"{mean:,.1f}".removesuffix(".0")


def cannot_rank(rank_by: str, place: str = "here") -> str:
    """Say why nodes count in place of what was asked for."""
    return f"Ranking by {rank_by} takes {NEEDED_TO_RANK[rank_by]}, so {place} every node counts alike."
