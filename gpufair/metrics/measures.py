"""The inputs of the formulas of the built-in scores."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import Reductions
from gpufair.core import Floats


@dataclass(frozen=True)
class Baseline:
    """What the scores need to know of the graph and the truth alone. With overlap, the last four are NaN."""

    n_nodes: int
    weight: float  # the total weight of the edges, in the unit of `Reductions.inside`
    n_communities: int
    membership_entropy: float  # as in `Reductions`, of the true communities
    pairs: float = math.nan  # pairs of nodes that share a true community
    entropy: float = math.nan  # Σ |A| ln(n/|A|)
    code_length_alone: float = math.nan  # the nats needed to encode the truth on its own
    code_length_known: float = math.nan  # the nats needed to encode the truth, given the truth itself as the partition


@dataclass(frozen=True)
class Measures:
    """What a device measures of a batch of partitions or covers. The reduction runs when a score first needs it.

    Attributes
    ----------
    reduce
        Runs the reduction. Scores read its result as `found`.
    compute_phi
        Computes Φ from the reductions. Scores read its result as `phi`.
    known
        Scores that were computed beforehand, by column name: those of protected groups and of hierarchies.
    """

    reduce: Callable[[], Reductions]
    compute_phi: Callable[[Reductions], Floats]
    truth: Baseline
    known: Mapping[str, Floats]

    @cached_property
    def found(self) -> Reductions:
        return self.reduce()

    @cached_property
    def is_unequal(self) -> NDArray[np.bool_]:
        """Marks the rows that differ from the truth."""
        return np.asarray(
            (self.found.n_cells != self.truth.n_communities) | (self.found.n_cells != self.found.n_communities)
        )

    @cached_property
    def phi(self) -> Floats:
        """Φ as [row, property, score]."""
        return self.compute_phi(self.found)
