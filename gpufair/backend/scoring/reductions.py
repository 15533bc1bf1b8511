"""What a device boils partitions down to. Every score is a formula over these few numbers.

A is a true community, B a predicted one, and a cell is a non-empty A ∩ B, of size t.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Counts, DeviceArray, Floats, Labels


@dataclass(frozen=True)
class TruthProfile:
    """An entry per true community."""

    size: Counts
    n_inside: Counts  # edges with both ends in it
    inside: Floats  # their weight
    cut: Floats  # the weight of the edges with one end in it


@dataclass(frozen=True)
class Reductions:
    """An entry per partition."""

    n_cells: Counts
    n_communities: Counts
    n_unassigned: Counts
    inside: Floats  # the weight of the edges with both ends in one B, in a unit that the device chooses
    n_paired: Counts  # distinct A's that some B overlaps most
    cell_pairs: Counts  # Σ t(t − 1)/2
    community_pairs: Counts  # Σ |B|(|B| − 1)/2
    expected_inside: Floats  # Σ over B of its share of the weight that leaves nodes × of that which enters them
    chance_cell_entropy: Floats  # the mean of `cell_entropy` when the nodes are shuffled
    similarity: Floats  # the mean over nodes of t / max(|A|, |B|)
    cell_entropy: Floats  # Σ t ln(n/t)
    community_entropy: Floats  # Σ |B| ln(n/|B|)
    code_length: Floats  # nats that send the truth to one who has the partition (Dirichlet-multinomial code)
    bias_mean: Floats
    bias_spread: Floats
    paired_f1: Floats  # Σ over B of its F1 against the A that it overlaps most
    weighted_scores: Floats  # [partition, property, score]: Σ over A of weight × (score − 1), for FCCN, F1 and FCCE


@dataclass(frozen=True)
class Matches:
    """[partition, true community] arrays about the matched cell, all 0 where there is none."""

    overlap: Counts
    partner_size: Counts
    fcce: Floats  # its share of the weight inside A, or 1 if A has none


@dataclass(frozen=True)
class GroupReductions:
    """[partition, protected group] arrays. Nodes of unknown group are left out of the last three, and of n there."""

    bias_mean: Floats
    bias_spread: Floats
    inside: Floats  # the share of all arcs' weight that leads from its nodes into their own B
    expected_inside: Floats  # Σ over its nodes of their share of the strengths × their B's
    excess: Counts  # Σ over B of n × its members in B − |B| × its size, where that is positive
    balance: Floats  # an entry per partition, like the next; 0 with fewer than two known groups
    proportional_balance: Floats


class Reducer(Protocol):
    """A graph and its truth, held on a device.

    `labels` is a (partitions, n) int32 array on that device or the host, in which −1 leaves a node on its own.
    `tie_seeds` has an entry per partition. Results are on the host.
    """

    profile: TruthProfile

    def reduce(self, labels: DeviceArray, tie_seeds: Counts, weights: Floats) -> Reductions:
        """Reduce each partition. `weights` is [true community, property] for three properties."""

    def match(self, labels: DeviceArray, tie_seeds: Counts) -> Matches:
        """Match true with predicted communities, greedily by Jaccard index."""

    def reduce_groups(self, labels: DeviceArray, groups: Labels, is_known: NDArray[np.bool_]) -> GroupReductions:
        """Reduce each partition by these groups of the nodes, numbered from 0 with no gaps."""

    def node_bias(self, labels: DeviceArray) -> Floats:
        """Return IB as [partition, node]."""
