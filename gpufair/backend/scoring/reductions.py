"""What a device reduces partitions to. Every score is a formula over these few numbers.

A is a true community, B a predicted one, and a cell is a non-empty A ∩ B, of size t.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Counts, DeviceArray, Floats, Labels

# From this IB on, a node is badly placed and a community is lost. The margin keeps rounding from deciding a tie.
LOST_BIAS = 0.5 - 1e-12


def entropy_terms(counts: Counts, n_nodes: int) -> Floats:
    """Return k ln(n/k) for each count k of nodes."""
    return np.asarray(counts * np.log1p((n_nodes - counts) / np.maximum(counts, 1)))


def membership_entropy(sizes: Counts, n_nodes: int) -> Floats:
    """Return the entropy of being in a community of each size or not, over all the nodes."""
    return entropy_terms(sizes, n_nodes) + entropy_terms(n_nodes - sizes, n_nodes)


@dataclass(frozen=True)
class TruthProfile:
    """An entry per true community."""

    size: Counts
    n_inside: Counts  # edges with both ends in it
    inside: Floats  # their weight
    cut: Floats  # the weight of the edges with one end in it


@dataclass(frozen=True)
class Reductions:
    """An entry per partition or cover. For a cover, the fields that only partitions define are NaN."""

    n_cells: Counts
    n_communities: Counts
    n_unassigned: Counts
    inside: Floats  # the weight of the edges with both ends in one B, in a unit that the device chooses
    n_paired: Counts  # the number of distinct A's that some B overlaps most
    n_lost: Counts  # the number of A's whose nodes' mean IB is `LOST_BIAS` or more
    cell_pairs: Counts  # Σ t(t − 1)/2
    community_pairs: Counts  # Σ |B|(|B| − 1)/2
    expected_inside: Floats  # Σ over B of its share of the outgoing weight × its share of the incoming weight
    chance_cell_entropy: Floats  # the mean of `cell_entropy` when the nodes are shuffled
    similarity: Floats  # the mean over nodes of t / max(|A|, |B|)
    cell_entropy: Floats  # Σ t ln(n/t)
    community_entropy: Floats  # Σ |B| ln(n/|B|)
    code_length: Floats  # the nats that encode the truth, given the partition (Dirichlet-multinomial code)
    bias_mean: Floats
    bias_spread: Floats
    split_mean: Floats  # the mean over nodes of 1 − t / |A|
    merge_mean: Floats  # the mean over nodes of 1 − t / |B|
    community_squared_bias: Floats  # Σ over A of its nodes' mean squared bias
    true_best_f1: Floats  # Σ over A of its best F1 against a B
    predicted_best_f1: Floats  # Σ over B of its best F1 against an A
    best_information: Floats  # Σ over all A and B of the most mutual information with a community of the other side
    membership_entropy: Floats  # Σ over B of the entropy of being in it or not
    paired_f1: Floats  # Σ over B of its F1 against the A that it overlaps most
    weighted_scores: Floats  # [partition, property, score]: Σ over A of weight × (score − 1), for FCCN, F1 and FCCE
    # Only covers have these two. For partitions they follow from the counts of pairs above.
    unlike_pairs: Floats | None = None  # pairs of nodes whose numbers of shared A's and of shared B's differ
    chance_unlike_pairs: Floats | None = None


@dataclass(frozen=True)
class Matches:
    """[partition, true community] arrays about the matched cell, all 0 where there is none."""

    overlap: Counts
    partner_size: Counts
    fcce: Floats  # the cell's share of the weight inside A, or 1 if A has no edge inside


@dataclass(frozen=True)
class GroupReductions:
    """[partition, protected group] arrays. The last three fields, and n there, count only nodes of known group."""

    bias_mean: Floats
    bias_spread: Floats
    inside: Floats  # the share of all arcs' weight that leads from the group's nodes into their own B
    expected_inside: Floats  # Σ over the group's nodes of the node's share of all strength × its B's share
    excess: Counts  # Σ over B of n × its members in B − |B| × its size, where that is positive
    balance: Floats  # this and `proportional_balance` have an entry per partition; 0 with under two known groups
    proportional_balance: Floats


class Reducer(Protocol):
    """A graph and its truth, held on a device.

    `labels` is a (partitions, n) int32 array on that device or the host, in which −1 leaves a node on its own.
    For a `CoverReducer` it is a list of covers.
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
