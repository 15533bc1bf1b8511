"""The methods' order over all kinds of graph."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from gpufair.report.analysis import comparisons, statistics
from gpufair.report.analysis.findings import Findings
from gpufair.report.analysis.standings import first_alike, rivals_of_first


class Overall:
    """Ranks methods by the number of kinds that they fit, and then by their mean RMS IB, each kind counting alike.

    A kind on which nothing fits has no say, unless all are such.
    """

    def __init__(self, findings: Sequence[Findings]) -> None:
        self.findings = findings
        self.counted = [found for found in findings if found.leader] or [one for one in findings if one.has_truth]

    def by_kind(self, column: str, findings: Sequence[Findings] = ()) -> pd.DataFrame:
        """Return a column of the standings as [method, kind of graph], for these kinds or all."""
        columns = {found.kind.title: found.standings[column] for found in self.findings}
        return pd.concat(columns, axis=1)[[found.kind.title for found in findings or self.findings]]

    @cached_property
    def standings(self) -> pd.DataFrame:
        """A row per method, the best first. Methods with the same results everywhere share a `place`."""
        harm = self.by_kind("harm", self.counted)
        table = pd.DataFrame(
            {
                "n_fits": self.by_kind("is_candidate", self.counted).eq(True).sum(axis=1),
                "ib_rms": statistics.adjusted_means(harm.to_numpy(float).T),
                "mean_rank": self.by_kind("rank", self.counted).mean(axis=1),
                "given_true_k": self.by_kind("given_true_k").eq(True).any(axis=1),
                "saw_groups": self.by_kind("saw_groups").eq(True).any(axis=1),
                "unused": self.by_kind("unused").fillna("").apply(lambda own: max(own, key=len), axis=1),
            }
        )
        order = table.round(9).sort_values(["n_fits", "ib_rms", "mean_rank"], ascending=[False, True, True])
        table = table.loc[order.index]
        # A method stands for itself on a kind unless it repeats another there.
        names = self.by_kind("same_as").loc[table.index]
        keys = names.mask(names == "", table.index.to_series(), axis=0).fillna("").agg("\n".join, axis=1)
        same_as = first_alike(keys)
        places = (same_as == "").cumsum()
        return table.assign(
            same_as=same_as, place=places[same_as.mask(same_as == "", table.index.to_series())].to_numpy()
        )

    @property
    def leader(self) -> str | None:
        return str(self.standings.index[0]) if self.standings["n_fits"].iloc[0] else None

    @cached_property
    def versus_first(self) -> pd.DataFrame:
        """Compare the leader's RMS IB with each distinct method's, over the kinds that both have."""
        table = self.standings[self.standings["same_as"] == ""]
        methods, is_paired = list(table.index), any(found.is_paired for found in self.counted)
        parts = [found.differences("ib_rms", methods[0], methods) for found in self.counted]
        is_rival = rivals_of_first(table["n_fits"] == table["n_fits"].iloc[0], table["ib_rms"])
        judged = comparisons.against_leader(comparisons.averaged(parts), is_rival, paired=is_paired)
        return judged.assign(is_rival=is_rival).set_axis(table.index)[1:]
