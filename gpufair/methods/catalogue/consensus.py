"""Consensus: what many runs agree on, at the resolution that best describes the graph, with doubtful nodes settled."""

from collections.abc import Iterable
from operator import attrgetter

import numpy as np

from gpufair.backend import KernelJobs, detect_with_kernel, to_host
from gpufair.core import Graph, Labels, Parameter
from gpufair.methods.array_engine import NEVER, ArrayEngine, Run
from gpufair.methods.components import split_by_component
from gpufair.methods.kernel_engine import kernel_runner
from gpufair.methods.method import Method
from gpufair.methods.planted_partition import Evidence, Fit, as_counts, mend, polish, settle

_RESOLUTIONS = (0.25, 0.5, 1, 2, 4, 8, 16, 32)
_LENGTH = attrgetter("length")


def _consensus(graph: Graph, run: Run, *, ensemble: int) -> Labels:
    graph = as_counts(graph)
    evidence = Evidence(graph)

    def fits(kernel: str, resolutions: Iterable[float], n_rounds: int, n_spins: int = 0) -> list[Fit]:
        jobs = [
            KernelJobs(graph, [int(run.rng.integers(2**63))], resolution, n_rounds=n_rounds, n_spins=n_spins)
            for resolution in resolutions
        ]
        return [
            Fit(evidence, to_host(found)[0]) for found in detect_with_kernel(kernel_runner(run.device), kernel, jobs)
        ]

    scout, resolution = min(zip(fits("leiden", _RESOLUTIONS, 2), _RESOLUTIONS, strict=True), key=lambda x: x[0].length)
    if scout.length >= evidence.pointless_length:
        # Leiden found nothing. Annealing finds weak communities that greedy moves miss. They are not merged, since that
        # would only drift towards one community.
        weak = fits("spinglass", [1, 1], 7, n_spins=25) + fits("ecg", [1], ensemble)
        return split_by_component(graph, min((settle(fit, run.rng) for fit in weak), key=_LENGTH).labels)
    voted = fits("ecg", [resolution, resolution / 2, resolution * 2], ensemble)
    best, second, *_ = sorted((polish(fit, run.rng) for fit in (*voted, scout)), key=_LENGTH)

    # The two best fits tend to err in different places. Polishing their intersection can mend the errors of both.
    shared = np.unique(best.labels.astype(np.int64) * graph.n_nodes + second.labels, return_inverse=True)[1]
    best = min(best, polish(Fit(evidence, shared.astype(np.int32)), run.rng), key=_LENGTH)
    return split_by_component(graph, mend(best).labels)


METHOD = Method(
    name="consensus",
    family="inference",
    reference="gpufair's own",
    engines={"kernel": ArrayEngine(_consensus, gpu_edges=NEVER, weighted=True)},
    parameters=[Parameter("ensemble", int, 16, "the runs that vote at each resolution", minimum=1, maximum=10_000)],
    revision=3,
)
