"""What counts as more than chance."""

import numpy as np

from gpufair.core.arrays import Floats

ALPHA = 0.05


def holm(p_values: Floats) -> Floats:
    """Return p-values adjusted by Holm's method. A NaN is no test, and is not counted."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted
