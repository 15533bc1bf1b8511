"""How far each method's own runs disagree, which is all that can be said of single nodes where there is no truth."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gpufair.analysis.estimates import Estimates
from gpufair.analysis.findings import Instability
from gpufair.analysis.first_runs import GraphRuns, name_nodes, stack
from gpufair.analysis.harms import N_WORST
from gpufair.core import InputError, LabelBatch
from gpufair.metrics import measure_instability
from gpufair.metrics.run_counts import INSTABILITY_RUNS

ALL_PARTITIONS = "all partitions"


@dataclass(frozen=True)
class Instabilities:
    """Each method's instability and its least stable nodes. `problem` says why the partitions could not be read."""

    methods: list[Instability] = field(default_factory=list)
    nodes: pd.DataFrame = field(default_factory=pd.DataFrame)
    problem: str | None = None


def measure_instabilities(estimates: Estimates) -> Instabilities:
    summaries = defaultdict(list)
    nodes = []
    try:
        for graph, method, labels in _repeated_runs(estimates):
            by_node = measure_instability(labels, graph.scorer.device)[0]
            summaries[method].append((len(labels), by_node.mean(), by_node.std(), np.mean(by_node > 0.5)))
            worst = np.argsort(-by_node, kind="stable")[: min(N_WORST, np.count_nonzero(by_node))]
            nodes.append(
                {
                    "method": method,
                    **({"of_graph": graph.name} if graph.name else {}),
                    **name_nodes(graph.data.graph, worst),
                    "degree": graph.data.graph.degrees[worst],
                    "instability": by_node[worst],
                }
            )
    except InputError as error:
        return Instabilities(problem=str(error))
    methods = [
        Instability(method, sum(one[0] for one in by_graph), *np.array(by_graph).mean(axis=0)[1:].tolist())
        for method, by_graph in summaries.items()
    ]
    return Instabilities(sorted(methods, key=lambda one: one.instability), stack(nodes))


def _repeated_runs(estimates: Estimates) -> Iterator[tuple[GraphRuns, str, LabelBatch]]:
    """Yield the runs of each method that has several. Given partitions with names of their own are one method's."""
    are_given_singly = not estimates.ok["engine"].any() and estimates.ok["method"].is_unique
    for graph in estimates.first_runs.graphs(estimates.methods):
        batches = {method: runs.labels.rows(slice(INSTABILITY_RUNS)) for method, runs in graph.runs.items()}
        if are_given_singly:
            batches = {ALL_PARTITIONS: LabelBatch.join(list(batches.values()))}
        yield from ((graph, method, labels) for method, labels in batches.items() if len(labels) > 1)
