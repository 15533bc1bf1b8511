"""How near a drawn graph must come to what was asked for, and drawing again when it does not."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from gpufair.core import Floats, InputError

DEGREE_TOLERANCE = 0.1
# From this many nodes on, missing a tolerance is not bad luck: another draw would miss it too.
LARGE = 5000
_N_REDRAWS = 30


def mixing_tolerance(n_edges: float) -> float:
    """Return how far the mixing may be off: 0.03 plus three times the largest standard error of a share of edges."""
    return float(0.03 + 1.5 / max(n_edges, 1) ** 0.5)


def overflow(degree_odds: Floats, inside_share: float, size_odds: Floats) -> float:
    """Return the share of edge ends that cannot stay inside communities, even if hubs get the largest ones.

    `degree_odds` and `size_odds` are the probabilities of each degree and each community size, from 0 up.
    """
    degrees, sizes = np.arange(len(degree_odds)), np.arange(len(size_odds))
    needs = np.arange(1, int(inside_share * degrees[-1]) + 1)
    wanting = 1 - np.cumsum(degree_odds)[np.searchsorted(inside_share * degrees, needs) - 1]
    seats = 1 - np.cumsum(size_odds * sizes).take(needs, mode="clip") / (size_odds @ sizes)
    return float(np.maximum(wanting - seats, 0).sum() / (degree_odds @ degrees))


def redrawing(draw: Callable[..., Any], may_miss: Callable[..., bool]) -> Callable[..., Any]:
    """Return a `sample` that tries again if `draw` refuses its graph, but only for parameters that `may_miss`."""

    def sample(rng: np.random.Generator, **parameters: Any) -> Any:
        for _ in range(_N_REDRAWS if may_miss(**parameters) else 0):
            with suppress(InputError):
                return draw(rng, **parameters)
        return draw(rng, **parameters)

    return sample
