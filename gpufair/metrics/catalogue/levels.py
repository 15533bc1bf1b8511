"""The columns that only hierarchies have."""

import math
from functools import partial

from gpufair.metrics.score import Score

_of_levels = partial(Score, needs="levels", batched=True)
SCORES = [
    _of_levels(
        name="hmi",
        title="HMI",
        family="quality",
        better="higher",
        range=(0, 1),
        compute=lambda batch: batch.known["hmi"],
    ),
    # A predicted hierarchy is scored against a single truth by its level of least RMS IB, so the truth chooses the
    # level. With no truth it is scored by its level of highest modularity. The coarsest level is 1.
    _of_levels(
        name="predicted_level",
        title="level chosen",
        family="count",
        range=(1, math.inf),
        compute=lambda batch: batch.known["predicted_level"],
    ),
]
