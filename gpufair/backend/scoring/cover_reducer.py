"""Reducing covers, or partitions whose truth is a cover, to the same numbers as partitions are reduced to."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.devices.device import Device
from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.scoring.cells import match_greedily, match_optimally, reduce_cells
from gpufair.backend.scoring.cover_cells import Comparison, FullCover
from gpufair.backend.scoring.cover_edges import KernelCoverEdges, PlainCoverEdges
from gpufair.backend.scoring.cover_pairs import unlike_pairs
from gpufair.backend.scoring.plain import bias_by_group, reduce_bias, reduce_mix, weigh_scores
from gpufair.backend.scoring.reductions import GroupReductions, Matches, Reductions, TruthProfile
from gpufair.core import Counts, Cover, Floats, Graph, Labels
from gpufair.core.arrays import sum_by


class CoverReducer:
    """A `Reducer` whose rows are covers. The edges are on the device, and the host finds the intersections.

    Fields that only partitions define, such as the entropy of the cells, are NaN. With no truth, so are the fields that
    need one.
    """

    def __init__(self, device: Device, graph: Graph, truth: Cover | None, *, optimal: bool = False) -> None:
        self._edges = KernelCoverEdges(graph, device) if isinstance(device, KernelDevice) else PlainCoverEdges(graph)
        self._choose_matches = match_optimally if optimal else match_greedily
        self._has_truth = truth is not None
        self._truth = FullCover(truth or Cover.from_labels(np.zeros(graph.n_nodes, np.int32)))
        self._truth.squared_norms  # noqa: B018  Too much overlap is refused before any long work.
        n_inside, inside = self._edges.inside(self._truth)
        # Decide whether a cut is empty by counting edges, because a difference of weights may not round to exactly 0.
        has_cut = self._truth.totals(graph.degrees.astype(float)) > 2 * n_inside
        cut = np.where(has_cut, np.maximum(self._truth.totals(self._edges.strengths) - 2 * inside, 0), 0)
        self.profile = TruthProfile(self._truth.sizes, n_inside, inside, cut)

    def reduce(self, labels: Sequence[Cover], tie_seeds: Counts, weights: Floats) -> Reductions:
        rows = [self._reduce_one(FullCover(one), seed, weights) for one, seed in zip(labels, tie_seeds, strict=True)]
        return Reductions(
            **{one.name: np.array([row.get(one.name, np.nan) for row in rows]) for one in fields(Reductions)}
        )

    def match(self, labels: Sequence[Cover], tie_seeds: Counts) -> Matches:
        rows = [self._match_one(self._compare(cover), seed) for cover, seed in zip(labels, tie_seeds, strict=True)]
        return Matches(*map(np.array, zip(*rows, strict=True)))

    def reduce_groups(self, labels: Sequence[Cover], groups: Labels, is_known: NDArray[np.bool_]) -> GroupReductions:
        rows = []
        for cover in labels:
            predicted = FullCover(cover)
            bias = Comparison(self._truth, predicted).bias if self._has_truth else np.full(cover.n_nodes, np.nan)
            modularity = [sum_by(groups, terms) for terms in self._modularity_terms(predicted)]
            undefined = np.full(len(is_known), np.nan), np.nan, np.nan
            mix = undefined if cover.overlaps else reduce_mix(cover.first, groups, is_known)
            rows.append((*bias_by_group(bias, groups), *modularity, *mix))
        return GroupReductions(*map(np.array, zip(*rows, strict=True)))

    def node_bias(self, labels: Sequence[Cover]) -> Floats:
        return np.array([self._compare(cover).bias for cover in labels])

    def node_modularity(self, labels: Sequence[Cover]) -> Floats:
        """Return each node's terms of the undirected modularity as [row, node]."""
        return np.array([np.subtract(*self._modularity_terms(FullCover(cover))) for cover in labels])

    def _compare(self, cover: Cover) -> Comparison:
        return Comparison(self._truth, FullCover(cover))

    def _reduce_one(self, predicted: FullCover, tie_seed: int, weights: Floats) -> dict[str, Any]:
        found = {
            "n_communities": predicted.n_communities,
            "n_unassigned": predicted.n_unassigned,
            "inside": self._edges.enclosed_share(predicted),
            "expected_inside": self._expected_inside(predicted),
            "weighted_scores": np.full((3, 3), np.nan),
        }
        if not self._has_truth:
            return found
        compared = Comparison(self._truth, predicted)
        truth = self._truth
        bias = compared.bias
        found |= reduce_cells(compared.cells, truth.n_nodes, tie_seed)
        found |= reduce_bias(bias, truth.totals(bias) / truth.sizes, truth.totals(bias**2) / truth.sizes)
        found["weighted_scores"] = weigh_scores(weights, truth.sizes, *self._match_one(compared, tie_seed))
        found["unlike_pairs"], found["chance_unlike_pairs"] = unlike_pairs(compared)
        return found

    def _match_one(self, compared: Comparison, tie_seed: int) -> tuple[Counts, Counts, Floats]:
        """Return the rows of `Matches` for one cover."""
        cells = compared.cells
        inside = self.profile.inside
        matched = self._choose_matches(cells, tie_seed)
        table = np.zeros((3, len(inside)), np.int64)
        table[:, cells.true[matched]] = np.stack([cells.size, cells.predicted_size, cells.predicted])[:, matched]
        overlap, partner_size, partners = table
        _, kept = self._edges.inside(self._truth, (compared.predicted, partners))
        fcce = np.divide(kept, inside, out=np.ones(len(kept)), where=inside > 0)
        return overlap, partner_size, fcce * (overlap > 0)

    def _expected_inside(self, predicted: FullCover) -> float:
        graph = self._edges.graph
        if not graph.directed:
            volumes = predicted.totals(self._shares(self._edges.strengths, predicted))
            return float(volumes @ volumes)
        ways = (sum_by(ends, graph.arc_weights, graph.n_nodes) for ends in graph.arcs.T)
        leaving, entering = (predicted.totals(self._shares(way, predicted)) for way in ways)
        return float(leaving @ entering)

    def _modularity_terms(self, predicted: FullCover) -> tuple[Floats, Floats]:
        """Return each node's share of the arcs' weight that is inside communities, and what chance gives for that."""
        shares = self._shares(self._edges.strengths, predicted)
        cover = predicted.cover
        expected = shares * sum_by(cover.nodes, predicted.totals(shares)[cover.communities], cover.n_nodes)
        return self._edges.enclosed(predicted) / 2, expected

    @staticmethod
    def _shares(strengths: Floats, predicted: FullCover) -> Floats:
        """Return each node's share of the total, divided evenly among its communities."""
        return np.asarray(strengths / (strengths.sum() or 1) / predicted.counts)
