"""Scoring batches of partitions, covers and hierarchies of one graph."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import Device, Reductions, numbered, reduce_each, to_host
from gpufair.core import (
    Counts,
    Dataset,
    DeviceArray,
    Floats,
    Hierarchy,
    InputError,
    LabelBatch,
    Labels,
    Levels,
    as_seeds,
    unknown_name,
)
from gpufair.core.arrays import distinct
from gpufair.core.groups import Grouping, groupings_of
from gpufair.metrics import group, protected
from gpufair.metrics.host_truths import HostTruth
from gpufair.metrics.layout import Columns, CoverLayout, PartitionLayout, PlacedData, Rows
from gpufair.metrics.measures import Measures
from gpufair.metrics.samples import bias_scores
from gpufair.metrics.score import SCORES, Score, all_scores

MATCHINGS = ("greedy", "optimal")
_NEEDING_TRUTH = ("truth", "cover")
# The pairs of sampled nodes are a fair sample of all pairs, so scores that count pairs need no correction.
_SOUND_IN_A_SAMPLE = ("ari", "omega")


class Scorer:
    """A data set held on a device, ready to score any number of partitions, covers and hierarchies.

    The data set is an entry of `data.by_level`: it has one truth, a `Hierarchy` that is scored as a whole, or no truth.

    `labels` is always a `LabelBatch` in the graph's own order, or a (partitions, n) array of integers on the host or
    the device. Labels are names, so any values will do, except that −1 leaves a node in a community of its own.
    `tie_seeds` is one seed for all rows or one for each. Results are NumPy arrays with an entry per row.

    With no truth, the scores that need one are NaN. When only some nodes are labelled, those scores are taken on the
    subgraph of the labelled nodes. If the labelled nodes are a random sample, the scores are instead estimates for the
    whole graph, or NaN where a sample gives no estimate.
    """

    def __init__(self, data: Dataset, device: Device) -> None:
        if data.graph.n_nodes == 0:
            raise InputError(f"{data.name} has no nodes.")
        self.data = data
        self.device = device
        self._flattened: WeakKeyDictionary[LabelBatch, tuple[LabelBatch, Floats]] = WeakKeyDictionary()
        if isinstance(data.truth, Levels) and not isinstance(data.truth, Hierarchy):
            raise InputError(f"{data.name} has several truths, which are scored one at a time.")
        is_hierarchy = isinstance(data.truth, Hierarchy)
        self.host_truth = HostTruth(data) if is_hierarchy or data.stands_for is not None else None
        is_truth_whole = data.labelled is None and not is_hierarchy
        self._whole = PlacedData(data if is_truth_whole else Dataset(data.graph), device)
        self._labelled = self._whole if is_truth_whole or is_hierarchy else PlacedData(data.labelled_part, device)

    @classmethod
    def for_each(cls, datasets: Iterable[Dataset], device: Device) -> list["Scorer"]:
        """Return a scorer for each data set, with its graph on the device. Small graphs share a launch."""
        scorers = [cls(data, device) for data in datasets]
        layouts = [placed.usual_layout for scorer in scorers for placed in {scorer._whole, scorer._labelled}]
        PartitionLayout.measure_baselines(layout for layout in layouts if isinstance(layout, PartitionLayout))
        return scorers

    @classmethod
    def by_level(cls, data: Dataset, device: Device) -> dict[str | None, "Scorer"]:
        """Return a scorer for each entry of `data.by_level`."""
        return {level: cls(own, device) for level, own in data.by_level.items()}

    @staticmethod
    def summaries(
        batches: Sequence[tuple["Scorer", LabelBatch | DeviceArray, Counts, str]], scores: Collection[Score]
    ) -> list[Columns]:
        """Return a `summary` for each (scorer, labels, tie seeds, matching). Small graphs share a launch."""
        asked = {}
        for index, (scorer, labels, seeds, _) in enumerate(batches):
            batch = scorer._checked(labels)
            layout = scorer._whole.usual_layout
            if isinstance(layout, PartitionLayout) and batch.is_plain:
                asked[index] = layout.reducer, batch.labels, _seed_each(seeds, len(batch)), layout.weights
        found = dict(zip(asked, reduce_each(list(asked.values())), strict=True))
        return [
            scorer.summary(labels, seeds, matching, scores, reductions=found.get(index))
            for index, (scorer, labels, seeds, matching) in enumerate(batches)
        ]

    def summary(
        self,
        labels: LabelBatch | DeviceArray,
        tie_seeds: int | Iterable[int] = 0,
        matching: str = "greedy",
        scores: Iterable[Score] | None = None,
        *,
        reductions: Reductions | None = None,
    ) -> Columns:
        """Return these scores, or all. Scores of protected groups or of hierarchies are left out if there are none."""
        given = self._checked(labels)
        batch, chosen_levels = self.flattened(given)
        seeds = _seed_each(tie_seeds, len(batch))
        check_matching(matching)
        wanted = list(all_scores().values() if scores is None else scores)
        known = {} if chosen_levels is None else {"predicted_level": chosen_levels}
        if self.host_truth and any(score.needs in (*_NEEDING_TRUTH, "levels") for score in wanted):
            known |= self.host_truth.scores(self.for_host_truth(given))
        if self.data.graph.groups is None:
            wanted = [score for score in wanted if score.needs != "groups"]
        elif any(score.needs == "groups" and score.batched for score in wanted):
            of_groups = self._protected(given, batch, self._first_grouping)
            known |= {name: values for name, values in of_groups.items() if name not in protected.GROUP_SCORES}
        wanted = [score for score in wanted if score.needs != "levels" or score.name in known]

        def score_on(placed: PlacedData, on_its_nodes: LabelBatch, chosen: Sequence[Score]) -> Columns:
            def measure(rows: Rows) -> Columns:
                own = {name: values[rows.positions] for name, values in known.items()}
                reduced = reductions if placed is self._whole else None
                return self._scores_of(
                    rows, placed, chosen, _measures(rows, seeds[rows.positions], matching, reduced, own)
                )

            return placed.gather(on_its_nodes, measure) if chosen else {}

        if self._labelled is self._whole and not self.host_truth:
            return score_on(self._whole, batch, wanted)
        of_truth = [score for score in wanted if score.needs in _NEEDING_TRUTH]
        found = score_on(self._whole, batch, [score for score in wanted if score.needs not in _NEEDING_TRUTH])
        if self.host_truth:
            found |= {score.name: known.get(score.name, np.full(len(batch), np.nan)) for score in of_truth}
            is_one_level = self._labelled is not self._whole
            of_truth = [score for score in of_truth if is_one_level and score.name in _SOUND_IN_A_SAMPLE]
        found |= score_on(self._labelled, self._on_labelled(batch), of_truth)
        return {score.name: found[score.name] for score in wanted}

    def flattened(self, batch: LabelBatch) -> tuple[LabelBatch, Floats | None]:
        """Return the batch with one level in place of each hierarchy, and which level that is, counted from 1.

        Against a single truth it is the level of least RMS IB, and with no truth the level of highest modularity.
        Against a true hierarchy it is the finest level, and None is returned for the levels chosen.
        """
        if not batch.upper_levels or isinstance(self.data.truth, Hierarchy):
            return replace(batch, upper_levels={}) if batch.upper_levels else batch, None
        if batch not in self._flattened:
            labels = to_host(batch.labels).copy()
            chosen = np.full(len(batch), np.nan)
            for row in batch.upper_levels:
                levels = batch.levels(row)
                best = int(np.argmin(self._harm(levels).round(12)))
                labels[row] = levels[best]
                chosen[row] = best + 1
            self._flattened[batch] = replace(batch, labels=labels, upper_levels={}), chosen
        return self._flattened[batch]

    def _harm(self, levels: Labels) -> Floats:
        """Return how bad each level is: its mean squared IB or, with no truth, minus its modularity."""
        if self.data.truth is None:
            return -np.nan_to_num(self.summary(levels, scores=[SCORES.built_in["modularity"]])["modularity"])
        bias = self.node_bias(levels)
        bias = bias if self.data.labelled is None else bias[:, self.data.labelled]
        return np.asarray(np.average(bias**2, axis=1, weights=self.host_truth.weights if self.host_truth else None))

    def for_host_truth(self, batch: LabelBatch) -> LabelBatch:
        """Return a batch on the labelled nodes, for `host_truth`. Hierarchies are flattened unless the truth is one."""
        whole = batch if isinstance(self.data.truth, Hierarchy) else self.flattened(batch)[0]
        return whole.on_nodes(self.data.labelled)

    def _scores_of(self, rows: Rows, placed: PlacedData, scores: Sequence[Score], measures: Measures) -> Columns:
        has_overlap = isinstance(rows.layout, CoverLayout) or self.data.overlaps
        found = {}
        for score in scores:
            lacks_truth = score.needs in _NEEDING_TRUTH and self.data.truth is None
            is_for_partitions = score.needs != "cover" and score.name not in SCORES.built_in
            if lacks_truth or (has_overlap and is_for_partitions):
                found[score.name] = np.full(len(rows.batch), np.nan)
            elif score.batched:
                found[score.name] = score.compute(measures)
            else:
                data = placed.data if score.needs in _NEEDING_TRUTH else self.data
                found[score.name] = _one_by_one(score, data, rows.batch)
        return found

    def properties(self) -> Columns:
        """Return `size`, `density` and `conductance`, with an entry per true community."""
        self._require_exact_truth()
        layout = self._labelled.usual_layout
        return {**dict(zip(group.PROPERTIES, layout.properties.T, strict=True)), "size": layout.reducer.profile.size}

    def communities(
        self, labels: LabelBatch | DeviceArray, tie_seeds: int | Iterable[int] = 0, matching: str = "greedy"
    ) -> Columns:
        """Return `overlap`, `matched_size`, `fccn`, `f1` and `fcce` as [row, true community]."""
        self._require_exact_truth()
        batch = self._on_labelled(self.flattened(self._checked(labels))[0])
        seeds = _seed_each(tie_seeds, len(batch))
        check_matching(matching)
        return self._labelled.gather(batch, lambda rows: _matched(rows, seeds[rows.positions], matching))

    def node_bias(self, labels: LabelBatch | DeviceArray) -> Floats:
        """Return IB as [row, node]: 1 − t / √(|A|·|B|), from 0 for a node placed perfectly towards 1.

        An unlabelled node has NaN.
        """
        self.require_truth()
        given = self._checked(labels)
        batch, _ = self.flattened(given)
        if self.host_truth:
            found = self.host_truth.by_node(self.for_host_truth(given))["ib"]
        else:
            found = self._labelled.gather(
                self._on_labelled(batch), lambda rows: {"ib": rows.layout.reducer.node_bias(rows.labels)}
            )["ib"]
        if self.data.labelled is None:
            return found
        bias = np.full((len(batch), self.data.graph.n_nodes), np.nan)
        bias[:, self.data.labelled] = found
        return bias

    def node_modularity(self, labels: LabelBatch | DeviceArray) -> Floats:
        """Return each node's term of the undirected modularity as [row, node].

        The terms of a protected group's nodes add up to the group's modularity.
        """
        batch, _ = self.flattened(self._checked(labels))
        terms = self._without_truth.for_covers.reducer.node_modularity([batch.cover(row) for row in range(len(batch))])
        return terms if self.data.graph.n_edges else np.full(terms.shape, np.nan)

    def groups(self, labels: LabelBatch | DeviceArray, grouping: Grouping | None = None) -> dict[str, Floats]:
        """Return `ib_mean`, `ib_g`, `modularity` and `excess` as [row, group], for one grouping or the first."""
        given = self._checked(labels)
        found = self._protected(given, self.flattened(given)[0], grouping or self.groupings[0])
        return {name: found[name] for name in protected.GROUP_SCORES}

    def mix(self, labels: LabelBatch | DeviceArray, grouping: Grouping) -> dict[str, Floats]:
        """Return each row's imbalance and its two balances."""
        placed = self._without_truth if self.data.overlaps else self._whole
        found = protected.reduce_by_group(placed, self.flattened(self._checked(labels))[0], grouping)
        return {name: found[name] for name in protected.MIX_SCORES}

    @cached_property
    def groupings(self) -> list[Grouping]:
        """Each protected attribute, and then their crossing."""
        if self.data.graph.groups is None:
            raise InputError(f"{self.data.name} has no protected groups. Give them with --groups.")
        return list(groupings_of(self.data.graph))

    @cached_property
    def _first_grouping(self) -> Grouping:
        return next(groupings_of(self.data.graph))

    @cached_property
    def _without_truth(self) -> PlacedData:
        return self._whole if self._whole.data.truth is None else PlacedData(Dataset(self.data.graph), self.device)

    def _protected(self, given: LabelBatch, batch: LabelBatch, grouping: Grouping) -> Columns:
        """Return each group's scores, and each row's gaps and mix."""
        found = protected.reduce_by_group(self._whole, batch, grouping)
        labelled = self.data.labelled
        if self._whole.data.truth is None:
            found |= {name: np.full_like(found[name], np.nan) for name in ("ib_mean", "ib_g")}
        if self.host_truth:
            bias = self.host_truth.by_node(self.for_host_truth(given))["ib"]
            groups = grouping.of_node if labelled is None else grouping.of_node[labelled]
            for present in np.unique(groups):
                own = bias_scores({"ib": bias[:, groups == present]}, self.host_truth.weights[groups == present])
                for name in ("ib_mean", "ib_g"):
                    found[name][:, present] = own[name]
        elif labelled is not None:
            present, of_node = distinct(grouping.of_node[labelled])
            among_labelled = replace(grouping, of_node=of_node, names=grouping.names[present])
            of_labelled = protected.reduce_by_group(self._labelled, self._on_labelled(batch), among_labelled)
            for name in ("ib_mean", "ib_g"):
                found[name][:, present] = of_labelled[name]
        return found | protected.gaps(found, grouping, labelled)

    def require_truth(self) -> None:
        if self.data.truth is None:
            raise InputError(f"{self.data.name} has no true communities. Give them with --truth or --truth-column.")

    def _require_exact_truth(self) -> None:
        self.require_truth()
        if self.host_truth:
            raise InputError("Communities are matched against one truth, and not a sample or a whole hierarchy.")

    def _on_labelled(self, batch: LabelBatch) -> LabelBatch:
        return batch.on_nodes(self.data.labelled, self.device.arrays)

    def _checked(self, labels: LabelBatch | DeviceArray) -> LabelBatch:
        shape = (labels.labels if isinstance(labels, LabelBatch) else labels).shape
        n_nodes = self.data.graph.n_nodes
        if len(shape) != 2 or shape[0] == 0 or shape[1] != n_nodes:
            raise InputError(f"Labels must have shape (partitions, {n_nodes}), not {shape}.")
        return LabelBatch.of(labels).as_int32()


def _measures(rows: Rows, tie_seeds: Counts, matching: str, reduced: Reductions | None, known: Columns) -> Measures:
    layout = rows.layout

    def slopes(reductions: Reductions) -> Floats:
        if matching == "greedy":
            return reductions.weighted_scores
        found = _matched(rows, tie_seeds, matching)
        return np.stack([(found[name] - 1) @ layout.weights for name in group.COMMUNITY_SCORES], axis=2)

    return Measures(
        reduce=lambda: reduced or layout.reducer.reduce(rows.labels, tie_seeds, layout.weights),
        compute_phi=lambda reductions: group.phi(slopes(reductions), layout.weights),
        truth=layout.baseline,
        known=known,
    )


def _matched(rows: Rows, tie_seeds: Counts, matching: str) -> Columns:
    matches = rows.layout.matcher(matching).match(rows.labels, tie_seeds)
    scores = group.community_scores(rows.layout.reducer.profile, matches)
    return {"overlap": matches.overlap, "matched_size": matches.partner_size, **scores}


def _one_by_one(score: Score, data: Dataset, batch: LabelBatch) -> NDArray[Any]:
    if score.needs == "cover":
        return np.array([score.of_one(data, batch.cover(row).filled()) for row in range(len(batch))])
    return np.array([score.of_one(data, numbered(row).astype(np.int32)) for row in to_host(batch.labels)])


def check_matching(matching: object) -> str:
    if matching not in MATCHINGS:
        raise unknown_name("matching", matching, MATCHINGS)
    return str(matching)


def _seed_each(tie_seeds: int | Iterable[int], n_partitions: int) -> Counts:
    seeds = as_seeds(tie_seeds)
    if len(seeds) not in (1, n_partitions):
        raise InputError(f"Give one tie seed, or one for each of the {n_partitions} partitions, not {len(seeds)}.")
    return seeds if len(seeds) == n_partitions else seeds.repeat(n_partitions)


def join_columns(pieces: Sequence[Columns]) -> Columns:
    """Concatenate the scores of several batches. A column that some batches lack, such as `hmi`, is NaN for them."""
    lengths = [len(next(iter(piece.values()))) for piece in pieces]
    names = [name for name in all_scores() if any(name in piece for piece in pieces)]
    return {
        name: np.concatenate(
            [piece.get(name, np.full(length, np.nan)) for piece, length in zip(pieces, lengths, strict=True)]
        )
        for name in names
    }
