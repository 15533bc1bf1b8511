"""What the driver hands to a task, and what a task reports."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Counts, Dataset, LabelBatch

if TYPE_CHECKING:
    from gpufair.store.parts import Encoded

# The digest of each file that the user's parts have read, by the part's role and name.
FilesRead = Mapping[tuple[str, str], Mapping[str, str]]
ScoreTables = Mapping[tuple[str, str | None], Mapping[str, NDArray[Any]]]
# How many deaths of each cause it takes to fail a job. A death may be no fault of the job's: an earlier job may have
# spoilt the process, and kills mostly come from outside. Dask itself tries a task on four workers before it is "lost".
ATTEMPTS = {"timeout": 1, "crashed": 2, "killed": 3, "lost": 2}


@dataclass(frozen=True)
class Detection:
    """A method with its parameters, as plain data that needs none of the user's code.

    Attributes
    ----------
    method_keys
        The `method_key` for each matching by which the labels are scored. Each matching counts as a job of its own.
    columns
        The columns of its rows that do not depend on the graph.
    gpu_edges
        The method gains from a GPU on graphs with at least this many edges.
    repair
        The node attributes that its repair reads, or None if it has no repair.
    """

    method: str
    engine: str
    parameters: Mapping[str, Any]
    true_k_parameter: str | None
    timeout: float
    method_keys: Mapping[str, str]
    columns: Mapping[str, Any]
    gpu_edges: float
    is_batched: bool
    uses_weights: bool
    uses_direction: bool
    repair: Sequence[str] | None


class Failure(NamedTuple):
    status: str
    reason: str


@dataclass(frozen=True)
class Done:
    """How the next `n_jobs` of a batch went, as a child reports it.

    Attributes
    ----------
    scores
        Each score, by the matching and the level of the truth.
    columns
        The columns that say on which devices the jobs ran, and for how long each.
    graph
        The pickle of the graph that a recipe gave.
    """

    n_jobs: int
    status: str = "ok"
    reason: str | None = None
    labels: LabelBatch | None = None
    scores: ScoreTables = field(default_factory=dict)
    columns: Mapping[str, Any] = field(default_factory=dict)
    files_read: FilesRead = field(default_factory=dict)
    graph: NDArray[np.uint8] | None = None


@dataclass(frozen=True)
class JobRange:
    """Jobs that differ only in seed. `graph` is a position in the plan.

    Attributes
    ----------
    found
        The outcome of detection, with the labels, when the jobs are only to be scored.
    most_jobs
        Set for jobs that were running when a process died. They then run apart from all others, this many at a time.
    deaths
        The cause of each death that was pinned on this one job.
    failure
        Set once the job has had all its attempts. A task then only writes its row.
    """

    graph: int
    detection: Detection
    seeds: Counts
    found: Done | None = None
    most_jobs: int | None = None
    deaths: tuple[str, ...] = ()
    failure: Failure | None = None

    def __len__(self) -> int:
        return len(self.seeds)

    def cut(self, start: int, stop: int | None = None) -> "JobRange":
        found = self.found
        if found and found.labels is not None:
            found = replace(found, labels=found.labels.rows(slice(start, stop)))
        return replace(self, seeds=self.seeds[start:stop], found=found)


def take_jobs(ranges: deque[JobRange], n_jobs: int) -> list[JobRange]:
    """Remove and return the first jobs, cutting a range in two if need be."""
    taken = []
    while ranges and n_jobs > 0:
        first = ranges.popleft()
        if len(first) > n_jobs:
            ranges.appendleft(first.cut(n_jobs))
            first = first.cut(0, n_jobs)
        taken.append(first)
        n_jobs -= len(first)
    return taken


@dataclass(frozen=True)
class Batch:
    """Jobs of one method and engine, for one task.

    Attributes
    ----------
    number, columns
        The number that goes into the names of its files, and the columns that its rows must have.
    shared_timeout
        The seconds allowed to several jobs that share a call.
    hand_back_seconds
        After this long, the jobs that have not started go back to the driver, for idle workers to share.
    detects_on_gpu
        Whether a GPU worker uses its GPU to detect. It always does to score.
    graph_sets
        The `version` that each of the task's sets of graphs must have.
    """

    ranges: Sequence[JobRange]
    number: int
    columns: Sequence[str]
    shared_timeout: float
    hand_back_seconds: float
    detects_on_gpu: bool = False
    graph_sets: Sequence[str] = ()


@dataclass(frozen=True)
class Recipe:
    generator: str
    parameters: Mapping[str, Any]
    seed: int


@dataclass(frozen=True)
class GraphRequest:
    """A graph that a task is to prepare. `graph` is its position in the plan.

    Attributes
    ----------
    source
        The graph, its recipe, or None to read it from the store. A `Failure` makes all of its jobs fail.
    columns
        The columns of its rows that are known before the graph has been generated.
    inputs
        The files that a user's generator read, for a graph that it made earlier.
    """

    graph: int
    source: Dataset | Recipe | Failure | None
    columns: Mapping[str, Any]
    is_to_store: bool
    attributes: str | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)


class GraphSize(NamedTuple):
    n_nodes: int
    n_edges: int
    n_bytes: int


@dataclass(frozen=True)
class Death:
    """A process is gone, while `n_suspects` jobs were running.

    `killed` is by a signal from outside, and `lost` is of the Dask worker itself. `was_new` says that the process
    had finished no job, so that no earlier job can have spoilt it.
    """

    cause: Literal["timeout", "crashed", "killed", "lost", "no device"]
    reason: str
    n_suspects: int = 0
    was_new: bool = False


@dataclass
class Report:
    """What any task tells the driver.

    Attributes
    ----------
    seconds
        How long the work took, without waiting and set-up.
    files
        The files that the task could not write to the store itself.
    problems
        Why devices of its worker have been given up.
    has_left
        Whether its worker has no device left for this sweep.
    """

    worker: str = ""
    seconds: float = 0
    files: dict[Path, "Encoded"] = field(default_factory=dict)
    printed: str = ""
    problems: list[str] = field(default_factory=list)
    has_left: bool = False


@dataclass
class BatchReport(Report):
    """How a batch went.

    Attributes
    ----------
    counts
        The jobs that now have a row, by their status.
    n_run
        The detections that took its `seconds`.
    unfinished
        The jobs that were not run, and must be queued again.
    deaths
        Each death of a child, with the jobs that were running.
    lacks_graphs
        Whether a set of graphs differs from what the batch expected, because Dask made it again on another worker.
    """

    counts: Counter[str] = field(default_factory=Counter)
    n_run: int = 0
    unfinished: list[JobRange] = field(default_factory=list)
    deaths: list[tuple[Death, list[JobRange]]] = field(default_factory=list)
    ran_out_of_memory: bool = False
    lacks_graphs: bool = False


@dataclass
class GraphsReport(Report):
    """The sizes of the graphs that were prepared, by their position in the plan, and the `version` of their set."""

    sizes: dict[int, GraphSize] = field(default_factory=dict)
    version: str = ""
    lacks_store: bool = False
