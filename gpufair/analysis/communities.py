"""What one method did to the true communities of one graph, over its first runs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.analysis.findings import Failure
from gpufair.analysis.first_runs import GraphRuns
from gpufair.analysis.statistics import ROUNDING
from gpufair.core import Counts, Cover, Dataset, Floats, Labels
from gpufair.core.arrays import sum_by
from gpufair.metrics.explaining import flows_of
from gpufair.metrics.fates import FATES, Flows

FOUND = "found"
MERGED = "merged"


def name_communities(data: Dataset, numbers: Counts | Labels) -> list[str]:
    names: list[str] = (numbers if data.community_ids is None else data.community_ids[numbers]).astype(str).tolist()
    return names


@dataclass(frozen=True)
class Treatment:
    """How a method treated each true community.

    Attributes
    ----------
    sizes, bias
        Each community's nodes, and their mean IB over the runs.
    flows
        Where the nodes went in one run. None if communities overlap.
    runs_differ
        Whether some run treated the communities in another way.
    """

    data: Dataset
    sizes: Counts
    bias: Floats
    flows: Flows | None
    runs_differ: bool

    @classmethod
    def of(cls, graph: GraphRuns, method: str, node_bias: Floats, *, worst_run: bool = False) -> "Treatment":
        """Follow the typical run, whose communities' IB is nearest to their mean IB, or else the worst run.

        `node_bias` is the method's IB as [run, labelled node]. The graph has one truth, which is no sample.
        """
        truth = graph.data.labelled_part.truth
        cover = Cover.of(truth)
        by_run = np.array([sum_by(cover.communities, row) for row in node_bias[:, cover.nodes]])
        sizes = np.bincount(cover.communities)
        by_run /= sizes
        bias = by_run.mean(axis=0)
        distances = np.abs(by_run - bias).sum(axis=1).round(9)
        run = by_run.max(axis=1).argmax() if worst_run else distances.argmin()
        labels = graph.runs[method].labels.rows([int(run)])
        return cls(graph.data, sizes, bias, next(flows_of(graph.scorer, labels)), bool(distances.any()))

    @cached_property
    def worst_first(self) -> Counts:
        """The communities with any IB, the highest first and, of equals, the first."""
        harmed = np.flatnonzero(self.bias > ROUNDING)
        return harmed[np.argsort(-self.bias[harmed].round(9), kind="stable")]

    @cached_property
    def fates(self) -> tuple[NDArray[Any], Counts]:
        """Each community's fate in that run, and the one that it is most merged with, or −1."""
        return self.flows.fates() if self.flows else (np.full(len(self.bias), ""), np.full(len(self.bias), -1))

    @property
    def n_by_fate(self) -> dict[str, int]:
        return {fate: int(np.sum(self.fates[0] == fate)) for fate in FATES.ravel()} if self.flows else {}

    def failures(self, most: int) -> list[Failure]:
        """Return what befell the communities of highest IB. Those that were merged into one make one failure."""
        if self.flows is None:
            return [self._failure(None, [community]) for community in self.worst_first[:most].tolist()]
        fates, partners = self.fates
        homes = self.flows.predicted[self.flows.largest_cells]
        together: dict[tuple[str, int], list[int]] = {}
        for community in self.worst_first[fates[self.worst_first] != FOUND].tolist():
            fate = fates[community]
            key = fate, (homes[community] if fate == MERGED else community)
            if key in together or len(together) < most:
                together.setdefault(key, []).append(community)
        return [
            self._failure(fate, communities, int(partners[communities[0]]) if fate == MERGED else -1)
            for (fate, _), communities in together.items()
        ]

    def _failure(self, fate: str | None, communities: list[int], partner: int = -1) -> Failure:
        failed = np.array([one for one in communities if one != partner])
        highest = float(self.bias[communities[0]])
        merged_with = name_communities(self.data, np.array([partner]))[0] if partner >= 0 else None
        return Failure(fate, name_communities(self.data, failed), self.sizes[failed].tolist(), merged_with, highest)
