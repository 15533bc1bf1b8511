"""What a Dask worker and a lane say to each other. A lane is a child process that computes on one GPU or one core.

A lane takes batches in turn, and reports the jobs of each in order. So a report needs only to say how many it covers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray

from gpufair.core import Counts, Dataset, LabelBatch
from gpufair.sweep.planning.own_part import OwnPart

Action = Literal["generate", "detect", "detect and score", "score"]


@dataclass(frozen=True)
class Start:
    device: str
    gpu: str | None  # as CUDA_VISIBLE_DEVICES names it
    cores: Sequence[int] = ()  # where it may run, if that is not where its worker may
    own_parts: Sequence[OwnPart] = ()


@dataclass(frozen=True)
class JobGroup:
    """Jobs that differ only in seed. `labels` are given when they are only to be scored."""

    graph_key: str
    parameters: Mapping[str, Any]
    seeds: Counts
    labels: LabelBatch | None = None
    matching: str = "greedy"


@dataclass(frozen=True)
class Batch:
    """Work for one method and engine, or for one generator.

    Attributes
    ----------
    timeout, shared_timeout
        The seconds allowed to one job, and to several that share a call.
    hand_back_seconds
        A batch of separate jobs that runs this long was misjudged. The rest goes back, for idle lanes to share.
    graphs
        The pickle of each graph that the lane's last batch did not have.
    """

    action: Action
    name: str
    engine: str
    parts: Sequence[JobGroup]
    timeout: float
    shared_timeout: float
    hand_back_seconds: float
    returns_labels: bool = True
    graphs: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Ready:
    """`width` is the number of a launch's jobs that the device runs side by side."""

    has_rapids: bool
    free_bytes: int
    width: int
    description: Mapping[str, str]


@dataclass(frozen=True)
class Began:
    """The next `n_jobs` are now running. The Dask worker keeps the time."""

    n_jobs: int
    limit_seconds: float


@dataclass(frozen=True)
class Done:
    """The outcome of the next `n_jobs`, which are all of one part. Durations are per job."""

    n_jobs: int
    status: str = "ok"
    reason: str | None = None
    labels: LabelBatch | None = None
    scores: Mapping[str, NDArray[Any]] | None = None
    detect_seconds: float | None = None
    score_seconds: float | None = None
    generated: Dataset | None = None
    inputs: Mapping[tuple[str, str], Mapping[str, str]] = field(default_factory=dict)  # by role and name


@dataclass(frozen=True)
class Ended:
    """A batch is over. Jobs that were not reported are handed back."""

    seconds: float
    ran_out_of_memory: bool


@dataclass(frozen=True)
class Died:
    """The lane is gone, and the next `n_suspects` jobs were running. `killed` means by a signal from outside."""

    cause: Literal["timeout", "crashed", "killed", "lost", "no device"]
    reason: str
    n_suspects: int = 0
    was_new: bool = False  # its process had finished no job
