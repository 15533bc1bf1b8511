"""Which lanes get which batches. docs/clusters.md says why this is not left to Dask."""

import math
import time
from collections.abc import Iterator, Sequence

from gpufair.sweep.scheduling.backlog import Assignment, Backlog, Capacity
from gpufair.sweep.scheduling.worker_pool import Lanes

MOST_UNSCORED_LABELS = 2**27
# An estimate: a job has one block of a GPU, which takes as long over it as a core does over this many.
_CORE_JOBS_PER_LAUNCH = 4
# The brief batches that a lane may have at once. While a GPU runs one, others' graphs and labels are on their way.
_CORE_DEPTH, _GPU_DEPTH = 2, 4


class Sent:
    """A batch that is on the cluster, where batches should take `batch_seconds`."""

    def __init__(self, lanes: Lanes, assignment: Assignment, batch_seconds: float) -> None:
        self.lanes, self.assignment, self.batch_seconds = lanes, assignment, batch_seconds
        self.is_brief = assignment.seconds <= 2 * batch_seconds
        # Its finished jobs are fetched if it is still running then. A launch's all finish together.
        in_turn = assignment.setting and not assignment.setting.engine.batched and assignment.n_jobs > 1
        self.overdue_at = time.monotonic() + 2 * batch_seconds if in_turn else math.inf


def place(
    backlog: Backlog, all_lanes: Sequence[Lanes], batch_seconds: float, *, device: str, may_generate: bool
) -> Iterator[Sent]:
    """Cut a batch for each idle lane. Then cut more for those that will soon need them, so that none ever waits.

    The GPUs come first in `all_lanes`. The caller adds each batch to its lanes' `running` before it asks for the next.
    """
    for depth in range(1, _GPU_DEPTH + 1):
        for lanes in all_lanes if backlog else ():
            while (lanes.is_gpu or depth <= _CORE_DEPTH) and _has_room(lanes, depth):
                if lanes.is_gpu:
                    needs = _gpu_needs(backlog, lanes, all_lanes, device)
                elif device == "cuda" or all_lanes[0].is_gpu:
                    needs = _needs_beside_gpus(backlog, lanes, device)
                else:
                    needs = iter(("score", "any", "gpu", "cpu", "generate"))
                capacity = _capacity(lanes, batch_seconds)
                batches = (backlog.take(need, capacity) for need in needs if may_generate or need != "generate")
                if (assignment := next(filter(None, batches), None)) is None:
                    break
                yield Sent(lanes, assignment, batch_seconds)


def _gpu_needs(backlog: Backlog, lanes: Lanes, all_lanes: Sequence[Lanes], device: str) -> Iterator[str]:
    if device == "cuda":
        yield "score"
    if lanes.ready and lanes.ready.has_rapids:
        yield "rapids"
    yield "gpu"
    # These cores are idle, or busy only with the kernels' jobs.
    free_cores = (max(0, one.count - len(one.running) + _count(one, "any")) for one in all_lanes if not one.is_gpu)
    if backlog.n_jobs["any"] and backlog.n_jobs["any"] > _CORE_JOBS_PER_LAUNCH * sum(free_cores):
        yield "any"


def _needs_beside_gpus(backlog: Backlog, lanes: Lanes, device: str) -> Iterator[str]:
    # Graphs come first, so that no GPU waits for one behind a slow CPU method.
    yield "generate"
    if device != "cuda":
        yield "score"
    # While the GPUs are behind, half of the cores are kept from such methods, to be free when the GPUs catch up.
    is_feeding = backlog.n_jobs["generate"] and any(backlog.n_jobs[need] for need in ("any", "gpu", "rapids"))
    is_kept = is_feeding and _count(lanes, "cpu") >= lanes.count // 2
    if not is_kept and backlog.n_unscored_labels <= MOST_UNSCORED_LABELS:
        yield "cpu"
    yield "any"


def _count(lanes: Lanes, need: str) -> int:
    return sum(sent.assignment.need == need for sent in lanes.running.values())


def _has_room(lanes: Lanes, depth: int) -> bool:
    """Tell whether one more batch leaves at most `depth` for each lane. A long one has its lane to itself."""
    return sum(1 if sent.is_brief else depth for sent in lanes.running.values()) < depth * lanes.count


def _capacity(lanes: Lanes, seconds: float) -> Capacity:
    """Bound a batch by the lane's memory. Engines bound their own workspace; this is for labels and graphs."""
    free_bytes, width = (lanes.ready.free_bytes, lanes.ready.width) if lanes.ready else (2**32, 1)
    if lanes.is_gpu:
        return Capacity(True, width, seconds, min(lanes.most_labels, free_bytes // 64), min(2**30, free_bytes // 32))
    return Capacity(False, 1, seconds, min(lanes.most_labels, free_bytes // 256, 2**23), min(2**26, free_bytes // 64))
