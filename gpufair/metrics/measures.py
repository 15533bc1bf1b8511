"""What the built-in scores are formulas of."""

from collections.abc import Mapping
from dataclasses import dataclass

from gpufair.backend import Reductions
from gpufair.core import Floats


@dataclass(frozen=True)
class Baseline:
    """What the scores need to know of the graph and the truth alone."""

    n_nodes: int
    weight: float  # of all the edges, in the unit of `Reductions.inside`
    n_communities: int
    pairs: int  # pairs of nodes that share a true community
    entropy: float  # Σ |A| ln(n/|A|)
    code_length_alone: float  # nats that send the truth with no partition to help
    code_length_known: float  # and with the truth itself as the partition


@dataclass(frozen=True)
class Measures:
    """A batch of partitions, boiled down by a device. With a partial truth, those of the labelled nodes."""

    found: Reductions
    truth: Baseline
    phi: Floats  # [partition, property, score]
    groups: Mapping[str, Floats]  # as `Scorer.groups` returns them, or empty
    between_groups: Mapping[str, Floats]  # the gaps and the mix, by their columns, or empty
