"""Building the rows of finished jobs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Dataset
from gpufair.methods.method import REPAIR
from gpufair.store import as_json, with_matching
from gpufair.store.adding import FinishedJobs
from gpufair.store.schema import CODE, SCORES_REVISION, generator_of, own_label
from gpufair.sweep.planning.own_part import ATTRIBUTES
from gpufair.sweep.worker.batches import Done, Failure, GraphRequest, GraphSize, JobRange
from gpufair.sweep.worker.session import RunFacts


@dataclass(frozen=True)
class PreparedGraph:
    """A pickled graph for a child process, with the columns of its rows. `failure` is set if it could not be made.

    Attributes
    ----------
    levels
        The columns that describe each truth, by its level. With one truth or none, the only level is None.
    attributes
        A hash of its node attributes, if it was read and has any.
    inputs
        The files that a user's generator read to make it.
    """

    columns: Mapping[str, Any]
    content: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(0, np.uint8))
    levels: Mapping[str | None, Mapping[str, Any]] = field(default_factory=lambda: {None: {}})
    attributes: str | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)
    has_weights: bool = False
    has_direction: bool = False
    failure: Failure | None = None

    @classmethod
    def of(
        cls, request: GraphRequest, data: Dataset, content: NDArray[np.uint8], inputs: Mapping[str, str]
    ) -> "PreparedGraph":
        graph = data.graph
        columns = {
            **request.columns,
            "n_nodes": graph.n_nodes,
            "n_edges": graph.n_edges,
            "n_true_communities": data.n_true_communities,
        }
        levels = {
            level: {"level": level, "n_true_communities": one.n_true_communities, "mixing": one.mixing}
            for level, one in data.by_level.items()
        }
        return cls(columns, content, levels, request.attributes, inputs, graph.weights is not None, graph.directed)

    @property
    def size(self) -> GraphSize:
        return GraphSize(self.columns.get("n_nodes", 0), self.columns.get("n_edges", 0), len(self.content))


def rows_of(jobs: JobRange, done: Done, graph: PreparedGraph, facts: RunFacts, part: str) -> Iterator[FinishedJobs]:
    """Yield the rows of jobs that are over, for each matching and each truth. `part` is to hold their labels."""
    detection = jobs.detection
    parameters = dict(detection.parameters)
    if detection.true_k_parameter and (true_k := graph.columns.get("n_true_communities")):
        parameters[detection.true_k_parameter] = true_k
    own_parts = _own_parts(jobs, done, graph, facts)
    labels = done.labels if facts.keeps_all else None
    shared = {
        **graph.columns,
        **detection.columns,
        **done.columns,
        "used_weights": detection.uses_weights and graph.has_weights,
        "used_direction": detection.uses_direction and graph.has_direction,
        "status": done.status,
        "reason": done.reason,
        "own_parts": as_json(own_parts) if own_parts else None,
        "scores_revision": SCORES_REVISION,
        "labels_part": None if labels is None else part,
        "run": facts.run,
    }
    for matching, method_key in detection.method_keys.items():
        own = {"method_key": method_key, "parameters": as_json(with_matching(parameters, matching))}
        for number, (level, of_truth) in enumerate(graph.levels.items()):
            scores = done.scores.get((matching, level), {})
            yield FinishedJobs({**shared, **own, **of_truth}, jobs.seeds, scores, None if number else labels)


def _own_parts(jobs: JobRange, done: Done, graph: PreparedGraph, facts: RunFacts) -> dict[str, dict[str, str]]:
    """Return what a row depends on beyond its key: files, node attributes, and the code of the user's scores."""
    attributes = {ATTRIBUTES + graph.columns["graph_key"]: graph.attributes} if graph.attributes else {}
    own_parts = {REPAIR: attributes} if jobs.detection.repair and attributes else {}
    for label, part in facts.own_parts.items():
        files_read = done.files_read.get((part.role, part.name), {})
        if part.role == "score":
            own_parts[label] = {**files_read, **attributes, CODE: part.revision}
        elif label == own_label("method", jobs.detection.method):
            own_parts[label] = {**files_read, **attributes}
        elif label == own_label("generator", generator_of(graph.columns["graph_revision"])):
            own_parts[label] = dict(graph.inputs)
    return own_parts
