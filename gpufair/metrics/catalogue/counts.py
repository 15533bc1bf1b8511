"""Counts: of predicted communities, of true communities that are lost, and of nodes in no community."""

import math
from functools import partial

from gpufair.metrics.score import Score

_count = partial(Score, family="count", range=(0, math.inf), batched=True)
SCORES = [
    _count(name="n_communities", title="communities", compute=lambda batch: batch.found.n_communities),
    _count(
        name="n_lost",
        title="true communities lost",
        better="lower",
        needs="truth",
        compute=lambda batch: batch.found.n_lost,
    ),
    _count(name="n_unassigned", title="nodes left out", compute=lambda batch: batch.found.n_unassigned),
]
