"""The error that comes of knowing the true communities of only a random sample of the nodes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from gpufair.analysis.first_runs import FirstRuns
from gpufair.analysis.worst_groups import WORST_GROUP, replicated_worst_group
from gpufair.core import Floats, InputError
from gpufair.metrics.intervals import Replicated, degrees_of_freedom, least_error
from gpufair.metrics.samples import Sample


@dataclass(frozen=True)
class Jackknife:
    """Each method's scores over its first runs, with each labelled node left out in turn, by score and method.

    It is empty where the partitions cannot be read, and every error is then unknown.
    """

    sample: Sample | None = None
    replicates: Mapping[str, Mapping[str, Floats]] = field(default_factory=dict)

    @classmethod
    def of(cls, first_runs: FirstRuns, methods: Sequence[str]) -> "Jackknife":
        """The runs are all on one graph."""
        sample = None
        replicates: dict[str, dict[str, Floats]] = defaultdict(dict)
        try:
            for graph in first_runs.graphs(methods):
                for method, runs in graph.runs.items():
                    replicated = Replicated.of(graph.scorer, runs.labels)
                    sample = replicated.sample
                    for score, values in replicated.scores.items():
                        replicates[score][method] = values
                    if WORST_GROUP.name in graph.jobs:
                        replicates[WORST_GROUP.name][method] = replicated_worst_group(graph.scorer, replicated)
        except InputError:
            return cls()
        return cls(sample, replicates)

    @property
    def n_labelled(self) -> int:
        return len(self.sample.stands_for) if self.sample else 0

    @property
    def n_unlabelled(self) -> int:
        return self.sample.n_nodes - self.n_labelled if self.sample else 0

    @property
    def freedom(self) -> float:
        return degrees_of_freedom(self.sample) if self.sample else np.nan

    def squared_errors(self, score: str, methods: Sequence[str], subtracted: str | None = None) -> Floats:
        """Return the squared standard error of each method's score, or of that less another method's.

        The same nodes are behind both methods' scores, so the error of a difference can be far less than either's.
        """
        if self.sample is None or score not in self.replicates:
            return np.full(len(methods), np.nan)
        own = self.replicates[score]
        unknown = np.full(len(self.sample.replicates), np.nan)
        values = np.array([own.get(method, unknown) for method in methods])
        floors = [least_error(self.sample, score, value) for value in values[:, 0]]
        if subtracted is not None:
            values = values - own.get(subtracted, unknown)
        return np.maximum(self.sample.standard_error(values), floors) ** 2
