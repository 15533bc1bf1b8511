"""What an edge's weight may be."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from gpufair.core.arrays import Floats
from gpufair.core.errors import InputError

# Beyond this, a product of two totals could overflow.
MOST_WEIGHT = 1e140


def check_weights(values: ArrayLike, where: Callable[[int], str] = lambda row: f"Edge {row + 1}") -> Floats:
    """Return weights as floats, or refuse them. `where(row)` names a row, counted from 0, in the error message."""
    try:
        weights = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise InputError("Weights must be numbers.") from None
    if weights.size and not 0 <= weights.min() <= weights.max() <= MOST_WEIGHT:
        faulty = np.flatnonzero(~((weights >= 0) & (weights <= MOST_WEIGHT)))
        value = weights.flat[faulty[0]]
        fault = "no weight" if np.isnan(value) else f"the weight {value:g}"
        more = f" (and {len(faulty) - 1:,} more are faulty)" if len(faulty) > 1 else ""
        raise InputError(
            f"{where(int(faulty[0]))} has {fault}{more}. A weight must be a number from 0 to {MOST_WEIGHT:g}."
        )
    return weights
