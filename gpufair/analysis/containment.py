"""Whether a method's errors at one level of a hierarchy stay within the level above it."""

from collections import defaultdict

import numpy as np

from gpufair.analysis.estimates import Estimates
from gpufair.analysis.findings import Containment
from gpufair.backend import to_host
from gpufair.core import Floats, InputError
from gpufair.core.arrays import distinct, sum_by
from gpufair.metrics.fates import Flows

# With less merging than this, a share of the errors would rest on a node or two.
_LEAST_MERGING = 0.01


def measure_containment(estimates: Estimates) -> list[Containment]:
    """Measure each method over its first runs, except those that hardly merge and those that find covers."""
    kind = estimates.kind
    coarser = kind.coarser_level
    if coarser is None:
        return []
    by_method: dict[str, list[Floats]] = defaultdict(list)
    try:
        for graph in estimates.first_runs.graphs(estimates.methods):
            data = graph.data
            labelled = slice(None) if data.labelled is None else data.labelled
            truth = np.asarray(data.truth)[labelled]
            parents = distinct(np.asarray(kind.data_at(coarser, graph.jobs).truth)[labelled])[1]
            weights = np.ones(len(truth)) if data.stands_for is None else data.stands_for[labelled]
            own_size = sum_by(truth, weights)[truth]
            by_chance = (sum_by(parents, weights)[parents] - own_size) / np.maximum(weights.sum() - own_size, 1)
            for method, runs in graph.runs.items():
                batch = graph.scorer.flattened(runs.labels)[0]
                for labels in to_host(batch.labels)[~batch.overlaps][:, labelled]:
                    # These are the shares of a node's companions from outside its community, and outside its parent.
                    wrong = Flows.of(truth, labels, weights).split_and_merge()["ib_merge"]
                    far = Flows.of(parents, labels, weights).split_and_merge()["ib_merge"]
                    by_method[method].append(np.average([wrong, wrong - far, wrong * by_chance], 1, weights))
    except InputError:
        return []
    means = {method: np.mean(own, axis=0).tolist() for method, own in by_method.items()}
    return [
        Containment(method, coarser, within / wrong, chance / wrong)
        for method, (wrong, within, chance) in means.items()
        if wrong >= _LEAST_MERGING
    ]
