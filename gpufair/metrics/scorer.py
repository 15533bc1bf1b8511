"""Scoring batches of partitions of one graph."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import Device, PlainReducer, Reductions, reduce_each, reducer_on, to_host
from gpufair.core import Counts, Dataset, DeviceArray, Floats, Graph, InputError, as_seeds, unknown_name
from gpufair.core.arrays import distinct
from gpufair.core.groups import Grouping, groupings_of
from gpufair.metrics import group, protected
from gpufair.metrics.covers import CoverScorer
from gpufair.metrics.labels import as_int32, numbered
from gpufair.metrics.measures import Baseline, Measures
from gpufair.metrics.score import Score, all_scores

MATCHINGS = ("greedy", "optimal")
_MOST_KEPT_ITEMS = 1_000_000


class Scorer:
    """A data set held on a device, ready to score any number of partitions.

    `labels` is always a (partitions, n) array of integers in node order, on the host or on the device.
    Labels are names, so any values will do, except that −1 leaves a node in a community of its own.
    `tie_seeds` is one seed for all partitions or one for each. Results are NumPy arrays.
    With no truth, the scores that need one are NaN. With a partial one, they are those of the labelled nodes' subgraph.
    A batch that is wider than the graph holds packed covers (see `gpufair.core.cover`).
    """

    def __init__(self, data: Dataset, device: Device) -> None:
        if data.graph.n_nodes == 0:
            raise InputError(f"{data.name} has no nodes.")
        self.device = device
        self.data, self._n_nodes = data, data.graph.n_nodes
        # With a partial truth, this scorer has none, and another has all of the labelled nodes' own.
        self._labelled = None if data.labelled is None or data.overlaps else Scorer(data.labelled_part, device)
        lacks_truth = data.truth is None or data.overlaps or self._labelled
        self._truth = np.zeros(self._n_nodes, np.int32) if lacks_truth else np.asarray(data.truth)
        is_small = data.graph.n_nodes + data.graph.n_edges <= _MOST_KEPT_ITEMS
        lay_out = _lay_out_again if is_small else _Layout
        self._layout = lay_out(data.graph, self._truth.tobytes(), device)
        self._reducer, self._properties, self._weights = (
            self._layout.reducer,
            self._layout.properties,
            self._layout.weights,
        )

    @classmethod
    def for_each(cls, datasets: Iterable[Dataset], device: Device) -> list["Scorer"]:
        """Return a scorer for each data set. Small graphs' baselines share a launch."""
        scorers = [cls(data, device) for data in datasets]
        _measure_baselines(scorer._layout for scorer in scorers)
        return scorers

    @staticmethod
    def summaries(
        batches: Sequence[tuple["Scorer", DeviceArray, Counts, str]], scores: Collection[Score]
    ) -> list[dict[str, NDArray[Any]]]:
        """Return the `summary` for each scorer, labels, tie seed of each and matching. Small graphs share a launch."""
        plain = {index: batch for index, batch in enumerate(batches) if not batch[0].meets_covers(batch[1])}
        asked = [
            (one._reducer, one._checked(labels), _seed_each(seeds, len(labels)), one._weights)
            for one, labels, seeds, _ in plain.values()
        ]
        found = dict(zip(plain, reduce_each(asked), strict=True))
        return [
            scorer.summary(labels, seeds, matching, scores, reductions=found.get(index))
            for index, (scorer, labels, seeds, matching) in enumerate(batches)
        ]

    def meets_covers(self, labels: DeviceArray) -> bool:
        """Tell whether the truth or this batch has overlapping communities."""
        return bool(labels.ndim == 2 and (self.data.overlaps or labels.shape[1] > self._n_nodes))

    @cached_property
    def covers(self) -> CoverScorer:
        return CoverScorer(self.data, Scorer(Dataset(self.data.graph), self.device) if self.data.overlaps else self)

    def summary(
        self,
        labels: DeviceArray,
        tie_seeds: int | Iterable[int] = 0,
        matching: str = "greedy",
        scores: Iterable[Score] | None = None,
        *,
        reductions: Reductions | None = None,
    ) -> dict[str, NDArray[Any]]:
        """Return these scores, or all, with an entry per partition. With no groups or covers, theirs are left out."""
        seeds, matching = _seed_each(tie_seeds, len(labels)), check_matching(matching)
        wanted = list(all_scores().values() if scores is None else scores)
        if self.meets_covers(labels):
            return self.covers.summary(labels, seeds, matching, wanted)
        labels, data, summary = self._checked(labels), self.data, {}
        wanted = [score for score in wanted if score.needs != "cover"]
        if self._labelled and (of_truth := [score for score in wanted if score.needs == "truth"]):
            others = [score for score in wanted if score.needs != "truth"]
            summary = self._labelled.summary(self._cut_down(labels), seeds, matching, of_truth)
            summary |= self.summary(labels, seeds, "greedy", others, reductions=reductions)
            return {score.name: summary[score.name] for score in wanted if score.name in summary}
        batch = self._measure(labels, seeds, matching, reductions) if any(one.batched for one in wanted) else None
        for score in wanted:
            if score.needs == "truth" and data.truth is None:
                summary[score.name] = np.full(len(labels), np.nan)
            elif score.needs != "groups" or data.graph.groups is not None:
                summary[score.name] = score.compute(batch) if score.batched else self._one_by_one(score, labels)
        return summary

    def _measure(
        self, labels: DeviceArray, tie_seeds: Counts, matching: str, reductions: Reductions | None
    ) -> Measures:
        reductions = reductions or self._reducer.reduce(labels, tie_seeds, self._weights)
        if self._layout.baseline is None:
            _measure_baselines([self._layout])
        assert self._layout.baseline
        slopes = reductions.weighted_scores
        if matching == "optimal" and self.data.truth is not None:
            found = self.communities(labels, tie_seeds, matching)
            slopes = np.stack([(found[name] - 1) @ self._weights for name in group.COMMUNITY_SCORES], axis=2)
        by_group, between = ({}, {}) if self._first_grouping is None else self._protected(labels, self._first_grouping)
        return Measures(reductions, self._layout.baseline, group.phi(slopes, self._weights), by_group, between)

    def _one_by_one(self, score: Score, labels: DeviceArray) -> Floats:
        return np.array([score.of_one(self.data, numbered(row)) for row in to_host(labels)])

    def properties(self) -> dict[str, NDArray[Any]]:
        """Return `size`, `density` and `conductance`, with an entry per true community."""
        self._require_truth()
        if self.data.overlaps:
            return {
                **dict(zip(group.PROPERTIES, self.covers.properties.T, strict=True)),
                "size": self.covers.truth.sizes,
            }
        if self._labelled:
            return self._labelled.properties()
        return {**dict(zip(group.PROPERTIES, self._properties.T, strict=True)), "size": self._reducer.profile.size}

    def communities(
        self, labels: DeviceArray, tie_seeds: int | Iterable[int] = 0, matching: str = "greedy"
    ) -> dict[str, NDArray[Any]]:
        """Return `overlap`, `matched_size`, `fccn`, `f1` and `fcce` as [partition, true community]."""
        self._require_truth()
        if self.meets_covers(labels):
            return self.covers.communities(labels, _seed_each(tie_seeds, len(labels)), check_matching(matching))
        if self._labelled:
            return self._labelled.communities(self._cut_down(labels), tie_seeds, matching)
        matcher = self._optimal_matcher if check_matching(matching) == "optimal" else self._reducer
        matches = matcher.match(self._checked(labels), _seed_each(tie_seeds, len(labels)))
        scores = group.community_scores(self._reducer.profile, matches)
        return {"overlap": matches.overlap, "matched_size": matches.partner_size, **scores}

    def node_bias(self, labels: DeviceArray) -> Floats:
        """Return IB as [partition, node]: 1 − t / √(|A|·|B|), from 0 for a node placed perfectly towards 1.

        An unlabelled node has NaN.
        """
        self._require_truth()
        if self.meets_covers(labels):
            return self.covers.node_bias(labels)
        if self._labelled:
            bias = np.full(labels.shape, np.nan)
            bias[:, self.data.labelled] = self._labelled.node_bias(self._cut_down(labels))
            return bias
        return self._reducer.node_bias(self._checked(labels))

    def groups(self, labels: DeviceArray, grouping: Grouping | None = None) -> dict[str, Floats]:
        """Return `ib_mean`, `ib_g`, `modularity` and `excess` as [partition, group], for one grouping or the first."""
        if self.meets_covers(labels):
            return self.covers.groups(labels, grouping or self.groupings[0])
        return self._protected(self._checked(labels), grouping or self.groupings[0])[0]

    def mix(self, labels: DeviceArray, grouping: Grouping) -> dict[str, Floats]:
        """Return each partition's imbalance and its two balances."""
        if self.meets_covers(labels):
            return self.covers.mix(labels, grouping)
        reductions = self._reducer.reduce_groups(self._checked(labels), grouping.of_node, grouping.is_known)
        return protected.mix_scores(reductions, grouping)

    @cached_property
    def groupings(self) -> list[Grouping]:
        """Each protected attribute, and then their crossing."""
        if self._first_grouping is None:
            raise InputError(f"{self.data.name} has no protected groups. Give them with --groups.")
        return list(groupings_of(self.data.graph))

    @cached_property
    def _first_grouping(self) -> Grouping | None:
        return next(groupings_of(self.data.graph), None)

    def _protected(self, labels: DeviceArray, grouping: Grouping) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """Return each group's scores, and the partitions' gaps and mix."""
        reductions = self._reducer.reduce_groups(labels, grouping.of_node, grouping.is_known)
        scores, labelled = protected.group_scores(reductions, self.data.graph, grouping), self.data.labelled
        if self.data.truth is None or self._labelled:
            scores |= {name: np.full_like(scores[name], np.nan) for name in ("ib_mean", "ib_g")}
        if self._labelled:
            present, of_node = distinct(grouping.of_node[labelled])
            found = self._labelled.groups(self._cut_down(labels), Grouping("", of_node, grouping.names[present]))
            for name in ("ib_mean", "ib_g"):
                scores[name][:, present] = found[name]
        return scores, protected.gaps(scores, grouping, labelled) | protected.mix_scores(reductions, grouping)

    @cached_property
    def _optimal_matcher(self) -> PlainReducer:
        # An assignment problem does not divide among threads, so the host solves it for every device.
        return PlainReducer(self.data.graph, self._truth, optimal=True)

    def _require_truth(self) -> None:
        if self.data.truth is None:
            raise InputError(f"{self.data.name} has no true communities. Give them with --truth or --truth-column.")

    def _cut_down(self, labels: DeviceArray) -> DeviceArray:
        """Return the labelled nodes' labels."""
        assert self.data.labelled is not None
        nodes = np.flatnonzero(self.data.labelled)
        return self._checked(labels)[:, nodes if isinstance(labels, np.ndarray) else self.device.to_device(nodes)]

    def _checked(self, labels: DeviceArray) -> DeviceArray:
        if labels.ndim != 2 or labels.shape[0] == 0 or labels.shape[1] != self._n_nodes:
            raise InputError(f"Labels must have shape (partitions, {self._n_nodes}), not {labels.shape}.")
        return as_int32(labels)


class _Layout:
    """A graph and its truth on the device, the communities' properties, their weights in Φ, and the baseline."""

    def __init__(self, graph: Graph, truth_bytes: bytes, device: Device) -> None:
        self.truth = np.frombuffer(truth_bytes, np.int32)
        self.reducer = reducer_on(device, graph, self.truth)
        self.properties = group.community_properties(self.reducer.profile)
        self.weights = group.slope_weights(self.properties)
        self.baseline: Baseline | None = None


def _measure_baselines(layouts: Iterable[_Layout]) -> None:
    # Measuring the truth as the partitions are measured makes a perfect score exactly 1 on every device.
    new, seeds = [layout for layout in layouts if layout.baseline is None], np.zeros(2, np.int64)
    batches = [(one.reducer, np.stack([np.zeros_like(one.truth), one.truth]), seeds, one.weights) for one in new]
    for layout, reference in zip(new, reduce_each(batches), strict=True):
        layout.baseline = Baseline(
            n_nodes=len(layout.truth),
            weight=float(reference.inside[0]),
            n_communities=len(layout.properties),
            pairs=int(reference.community_pairs[1]),
            entropy=reference.community_entropy[1],
            code_length_alone=reference.code_length[0],
            code_length_known=reference.code_length[1],
        )


# Scoring in a loop meets the same graph again. Only small ones are kept, since this keeps them alive.
_lay_out_again = lru_cache(maxsize=4)(_Layout)


def check_matching(matching: object) -> str:
    if matching not in MATCHINGS:
        raise unknown_name("matching", matching, MATCHINGS)
    return str(matching)


def _seed_each(tie_seeds: int | Iterable[int], n_partitions: int) -> Counts:
    seeds = as_seeds(tie_seeds)
    if len(seeds) not in (1, n_partitions):
        raise InputError(f"Give one tie seed, or one for each of the {n_partitions} partitions, not {len(seeds)}.")
    return seeds if len(seeds) == n_partitions else seeds.repeat(n_partitions)
