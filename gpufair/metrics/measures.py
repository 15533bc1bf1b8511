"""What the built-in scores are formulas of."""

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
    weight: float  # of all the edges, in the unit of `Reductions.inside`
    n_communities: int
    membership_entropy: float  # as in `Reductions`, of the true communities
    pairs: float = math.nan  # pairs of nodes that share a true community
    entropy: float = math.nan  # Σ |A| ln(n/|A|)
    code_length_alone: float = math.nan  # nats that send the truth with no partition to help
    code_length_known: float = math.nan  # and with the truth itself as the partition


@dataclass(frozen=True)
class Measures:
    """A batch of partitions or of covers, boiled down by a device when a score first asks.

    Attributes
    ----------
    known
        What was worked out beforehand, by its column: the gaps between protected groups and their mix, and the scores
        of hierarchies.
    """

    reduce: Callable[[], Reductions]
    lean: Callable[[Reductions], Floats]
    truth: Baseline
    known: Mapping[str, Floats]

    @cached_property
    def found(self) -> Reductions:
        return self.reduce()

    @cached_property
    def is_unequal(self) -> NDArray[np.bool_]:
        """Marks the rows that are not the truth itself."""
        return np.asarray(
            (self.found.n_cells != self.truth.n_communities) | (self.found.n_cells != self.found.n_communities)
        )

    @cached_property
    def phi(self) -> Floats:
        """Φ as [row, property, score]."""
        return self.lean(self.found)
