"""Scoring where the truth, a prediction or both have overlapping communities."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import Comparison, PlacedCover, PlacedEdges, PlacedTruth, to_host
from gpufair.core import Counts, Cover, Dataset, DeviceArray, Floats, InputError
from gpufair.core.cover import overlapping_rows
from gpufair.core.groups import Grouping
from gpufair.metrics import group, protected
from gpufair.metrics.score import Score

if TYPE_CHECKING:
    from gpufair.metrics.scorer import Scorer


class CoverScorer:
    """What `Scorer` does, for batches of packed covers or a true cover. `plain` scores the rows that are partitions."""

    def __init__(self, data: Dataset, plain: "Scorer") -> None:
        self._data, self._plain, self._device, self._n_nodes = data, plain, plain.device, data.graph.n_nodes
        self._edges = PlacedEdges(data.graph, self._device)

    @cached_property
    def truth(self) -> PlacedTruth:
        """The truth of the labelled nodes."""
        part = self._data.labelled_part
        edges = self._edges if part is self._data else PlacedEdges(part.graph, self._device)
        cover = (
            part.truth if isinstance(part.truth, Cover) else Cover.unpack(np.asarray(part.truth), part.graph.n_nodes)
        )
        return PlacedTruth(cover, edges, self._device)

    @cached_property
    def properties(self) -> Floats:
        return group.community_properties(self.truth.profile)

    def summary(
        self, labels: DeviceArray, tie_seeds: Counts, matching: str, scores: Sequence[Score]
    ) -> dict[str, NDArray[Any]]:
        data, labels = self._data, to_host(labels)
        lacking = {"cover": data.truth is None, "groups": data.graph.groups is None}
        scores = [score for score in scores if not lacking.get(score.needs)]
        rows = [
            self._score(cover, seed, matching, scores)
            for cover, seed in zip(self._covers(labels), tie_seeds, strict=True)
        ]
        summary = {score.name: np.array([row.get(score.name, np.nan) for row in rows]) for score in scores}
        of_partitions = [
            score
            for score in scores
            if (score.name in protected.MIX_SCORES if data.overlaps else score.needs != "cover")
        ]
        if of_partitions and (is_partition := ~overlapping_rows(labels, self._n_nodes)).any():
            partitions = labels[is_partition, : self._n_nodes]
            for name, values in self._plain.summary(
                partitions, tie_seeds[is_partition], matching, of_partitions
            ).items():
                summary[name][is_partition] = values
        return summary

    def communities(self, labels: DeviceArray, tie_seeds: Counts, matching: str) -> dict[str, NDArray[Any]]:
        covers = zip(self._covers(labels), tie_seeds, strict=True)
        return _stacked([self._matches(self._compare(cover), seed, matching) for cover, seed in covers])

    def node_bias(self, labels: DeviceArray) -> Floats:
        return np.array([self._spread(self._compare(cover).bias) for cover in self._covers(labels)])

    def node_modularity(self, labels: DeviceArray) -> Floats:
        return np.array([self._edges.modularity(PlacedCover(cover, self._device))[1] for cover in self._covers(labels)])

    def groups(self, labels: DeviceArray, grouping: Grouping) -> dict[str, Floats]:
        terms = self.node_modularity(labels)
        bias = np.full(terms.shape, np.nan) if self._data.truth is None else self.node_bias(labels)
        found = _stacked([_by_group(grouping, *rows) for rows in zip(bias, terms, strict=True)])
        partitions, defined = self.as_partitions(labels)
        return found | {"excess": self._plain.groups(partitions, grouping)["excess"] * defined[:, np.newaxis]}

    def mix(self, labels: DeviceArray, grouping: Grouping) -> dict[str, Floats]:
        partitions, defined = self.as_partitions(labels)
        return {name: values * defined for name, values in self._plain.mix(partitions, grouping).items()}

    def as_partitions(self, labels: DeviceArray) -> tuple[NDArray[Any], Floats]:
        """Return each node's first community, and a factor that makes the scores of rows that overlap undefined."""
        labels = to_host(labels)
        return labels[:, : self._n_nodes].copy(), np.where(overlapping_rows(labels, self._n_nodes), np.nan, 1)

    def _score(self, cover: Cover, tie_seed: int, matching: str, scores: Sequence[Score]) -> dict[str, Any]:
        data, placed, bias = self._data, PlacedCover(cover, self._device), np.full(self._n_nodes, np.nan)
        found: dict[str, Any] = {"n_communities": placed.n_communities, "n_unassigned": np.sum(cover.counts == 0)}
        if data.truth is not None:
            compared = Comparison(self.truth, placed) if data.labelled is None else self._compare(cover)
            bias = self._spread(compared.bias)
            found |= self._against_truth(compared, tie_seed, matching)
            for score in scores:
                if score.needs == "cover":
                    found[score.name] = score.compute(compared) if score.batched else score.of_one(data, cover.filled())
        found["modularity"], terms = self._edges.modularity(placed)
        if data.graph.groups is not None:
            grouping = self._plain.groupings[0]
            by_group = {name: values[np.newaxis] for name, values in _by_group(grouping, bias, terms).items()}
            found |= {name: gap[0] for name, gap in protected.gaps(by_group, grouping, data.labelled).items()}
        return found

    def _against_truth(self, compared: Comparison, tie_seed: int, matching: str) -> dict[str, Any]:
        bias, cells, paired = compared.bias, compared.cells, compared.paired(tie_seed)
        found = {"ib_mean": bias.mean(), "ib_g": (bias - bias[0]).std(), "ib_rms": np.sqrt(np.mean(bias**2))}
        matched, weights = self._matches(compared, tie_seed, matching), group.slope_weights(self.properties)
        for score in group.COMMUNITY_SCORES:
            angles = group.phi(((matched[score] - 1) @ weights)[np.newaxis, :, np.newaxis], weights).ravel()
            found |= {f"phi_{name}_{score}": phi for name, phi in zip(group.PROPERTIES, angles, strict=True)}
        pf1 = np.mean((2 * cells.size / (cells.true_size + cells.predicted_size))[paired])
        n_paired = len(np.unique(cells.true[paired]))
        return found | {"pf1": pf1, "nf1": pf1 * n_paired**2 / (self.truth.n_communities * len(paired))}

    def _matches(self, compared: Comparison, tie_seed: int, matching: str) -> dict[str, NDArray[Any]]:
        matches = compared.match(tie_seed, optimal=matching == "optimal")
        scores = group.community_scores(self.truth.profile, matches)
        return {"overlap": matches.overlap, "matched_size": matches.partner_size, **scores}

    def _covers(self, labels: DeviceArray) -> Iterator[Cover]:
        if labels.shape[1] < self._n_nodes or (labels.shape[1] - self._n_nodes) % 2:
            raise InputError(f"Labels must have shape (partitions, {self._n_nodes}), not {labels.shape}.")
        return (Cover.unpack(row, self._n_nodes) for row in to_host(labels))

    def _compare(self, cover: Cover) -> Comparison:
        labelled = self._data.labelled
        return Comparison(self.truth, PlacedCover(cover if labelled is None else cover.take(labelled), self._device))

    def _spread(self, values: Floats) -> Floats:
        """Return the labelled nodes' values among NaN for the others."""
        spread = np.full(self._n_nodes, np.nan)
        spread[slice(None) if self._data.labelled is None else self._data.labelled] = values
        return spread


def _by_group(grouping: Grouping, bias: Floats, terms: Floats) -> dict[str, Floats]:
    known, n_groups = ~np.isnan(bias), len(grouping.names)
    groups, bias = grouping.of_node[known], bias[known]
    sizes = np.bincount(groups, minlength=n_groups)
    sizes = np.where(sizes > 0, sizes, np.nan)
    mean = np.bincount(groups, bias, n_groups) / sizes
    spread = np.sqrt(np.bincount(groups, (bias - mean[groups]) ** 2, n_groups) / sizes)
    return {"ib_mean": mean, "ib_g": spread, "modularity": np.asarray(np.bincount(grouping.of_node, terms, n_groups))}


def _stacked(rows: Sequence[dict[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
