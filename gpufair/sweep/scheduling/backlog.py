"""The jobs whose graphs are ready, and cutting the next batch from them."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from gpufair.sweep.planning.job_states import JobStates
from gpufair.sweep.planning.plan import PlannedSetting
from gpufair.sweep.scheduling.faults import N_PIECES
from gpufair.sweep.scheduling.pace import Pace
from gpufair.sweep.worker.batches import BatchReport, Detection, GraphSize, JobRange, take_jobs
from gpufair.sweep.worker.resources import CORE, GPU, RAPIDS

_MOST_RANGES = 2048
_MOST_JOBS = 2**15
# The nodes and edges, over all its jobs, of the first launch of a batched engine.
_FIRST_LAUNCH_ON_GPU = 20_000_000
_FIRST_LAUNCH_ON_CORE = 30_000


class BatchKey(NamedTuple):
    """Jobs with one key may share a batch, and are taken to cost the same. `need` is the resource that suits them."""

    need: str
    method: str
    engine: str
    timeout: float
    size_class: int


@dataclass(frozen=True)
class Capacity:
    """What a device can take in one batch. `width` is the number of a launch's jobs that it runs side by side."""

    is_gpu: bool
    width: int
    most_labels: int
    most_graph_bytes: int

    @classmethod
    def of(cls, is_gpu: bool, width: int, free_bytes: int) -> "Capacity":
        """Limit labels and graphs only: engines limit their own workspace. Cores get less, as they share memory."""
        if is_gpu:
            return cls(True, width, min(2**27, free_bytes // 64), min(2**30, free_bytes // 32))
        return cls(False, 1, min(2**23, free_bytes // 256), min(2**26, free_bytes // 64))


@dataclass(frozen=True)
class Cut:
    """The jobs of a batch, and how long it should take.

    Attributes
    ----------
    width
        The number of jobs that run side by side, and so take as long as one.
    expected_seconds
        Infinite, if no such jobs have been timed.
    """

    key: BatchKey
    ranges: Sequence[JobRange]
    is_gpu: bool
    width: int
    target_seconds: float
    expected_seconds: float


class Backlog:
    """A queue of jobs for each `BatchKey`. `libraries` are the versions that the workers have."""

    def __init__(self, states: JobStates, libraries: Mapping[str, str]) -> None:
        self._states = states
        self._libraries = libraries
        self._queues: dict[BatchKey, deque[JobRange]] = {}
        self._sizes: dict[int, GraphSize] = {}
        self._set_of: dict[int, int] = {}
        self._pace = Pace()
        # What has been learnt from launches that ran out of time, and out of memory.
        self._most_width: dict[BatchKey, int] = {}
        self._most_jobs: dict[BatchKey, int] = {}
        self._detections: dict[tuple[int, ...], Detection] = {}
        self._twins = _twins(states.plan.settings)

    def __bool__(self) -> bool:
        return bool(self._queues)

    def add_graph(self, graph: int, size: GraphSize, graph_set: int) -> int:
        """Queue the jobs that a graph of some set has left to run, and return how many detections they take."""
        self._set_of[graph] = graph_set
        self._sizes[graph] = size
        ranges = [jobs for twins in self._twins for jobs in self._ranges(graph, twins)]
        for jobs in ranges:
            self._queues.setdefault(self._key(jobs), deque()).append(jobs)
        return sum(map(len, ranges))

    def put_back(self, ranges: Sequence[JobRange]) -> None:
        """Queue jobs ahead of the others."""
        for jobs in reversed(ranges):
            self._queues.setdefault(self._key(jobs), deque()).appendleft(jobs)

    def waiting_keys(self) -> list[BatchKey]:
        """Return the keys that have jobs, earliest graph first, so that workers can free graphs soon."""
        return sorted(self._queues, key=lambda key: self._queues[key][0].graph)

    def is_timed(self, key: BatchKey, capacity: Capacity) -> bool:
        return self._pace.rate((key, capacity.is_gpu)) is not None

    def cut(self, key: BatchKey, capacity: Capacity, seconds: float, *, only_full: bool = False) -> Cut | None:
        """Take a batch of about this many seconds from a queue. With `only_full`, leave jobs too few to fill one."""
        queue = self._queues[key]
        seconds = min(seconds, key.timeout / 4)
        first = queue[0]
        cost_class = (key, capacity.is_gpu)
        size = self._sizes[first.graph]
        width = 1
        first_size = 1
        if first.detection.is_batched:
            width = min(capacity.width, self._most_width.get(key, capacity.width))
            launch = _FIRST_LAUNCH_ON_GPU if capacity.is_gpu else _FIRST_LAUNCH_ON_CORE
            first_size = launch // max(size.n_nodes + size.n_edges, 1)
        # A GPU takes as long for one job as for `width` of them, so a batch is a multiple of the width.
        n_jobs = max(self._pace.size(cost_class, seconds, first_size) // width, 1) * width
        n_jobs = min(n_jobs, _MOST_JOBS, self._most_jobs.get(key, n_jobs), first.most_jobs or n_jobs)

        ranges, is_full = self._take(queue, n_jobs, capacity)
        if only_full and not is_full:
            queue.extendleft(reversed(ranges))
            return None
        self._end_with_a_set(ranges, queue)
        if not queue:
            del self._queues[key]
        rate = self._pace.rate(cost_class)
        expected_seconds = max(sum(map(len, ranges)), width) / rate if rate else math.inf
        return Cut(key, ranges, capacity.is_gpu, width, seconds, expected_seconds)

    def learn(self, cut: Cut, report: BatchReport) -> None:
        """Take in how long a batch took, and whether it ran out of time or memory."""
        n_jobs = sum(map(len, cut.ranges))
        if report.n_run:
            self._pace.learn((cut.key, cut.is_gpu), max(report.n_run, cut.width), report.seconds, cut.target_seconds)
        if report.ran_out_of_memory and n_jobs > 1 and cut.ranges[0].detection.is_batched:
            self._most_jobs[cut.key] = min(n_jobs // 2, self._most_jobs.get(cut.key, n_jobs))
        for death, _ in report.deaths:
            if death.cause == "timeout" and death.n_suspects > 1:
                self._most_width[cut.key] = max(1, min(cut.width, death.n_suspects // N_PIECES))

    def _take(self, queue: deque[JobRange], n_jobs: int, capacity: Capacity) -> tuple[list[JobRange], bool]:
        """Take at least one job and at most `n_jobs`, and tell whether there were enough to reach a limit."""
        ranges: list[JobRange] = []
        graphs: set[int] = set()
        labels_left = capacity.most_labels
        bytes_left = capacity.most_graph_bytes
        while queue:
            head = queue[0]
            size = self._sizes[queue[0].graph]
            room = min(n_jobs, labels_left // max(size.n_nodes, 1))
            bytes_left -= 0 if head.graph in graphs else size.n_bytes
            if ranges and (room < 1 or bytes_left < 0 or head.most_jobs):
                return ranges, True
            ranges += take_jobs(queue, min(max(room, 1), len(head)))
            graphs.add(head.graph)
            n_jobs -= len(ranges[-1])
            labels_left -= len(ranges[-1]) * size.n_nodes
            if n_jobs < 1 or head.most_jobs or len(ranges) == _MOST_RANGES:
                return ranges, True
        return ranges, False

    def _end_with_a_set(self, ranges: list[JobRange], queue: deque[JobRange]) -> None:
        """If a batch ends partway through a set of graphs, give that set's jobs back, unless they are most of it.

        Dask sends a task to a worker that has some of its graphs, however busy. If each batch began in the set where
        the one before had ended, all would go to one worker.
        """
        if queue:
            unfinished = self._set_of[queue[0].graph]
            start = list(takewhile(lambda jobs: self._set_of[jobs.graph] == unfinished, reversed(ranges)))
            if start and 2 * sum(map(len, start)) <= sum(map(len, ranges)):
                del ranges[-len(start) :]
                queue.extendleft(start)

    def _key(self, jobs: JobRange) -> BatchKey:
        detection = jobs.detection
        size = self._sizes[jobs.graph]
        need = RAPIDS if detection.engine == "cugraph" else GPU if size.n_edges >= detection.gpu_edges else CORE
        # Graphs of one class differ in size by less than four times.
        size_class = (size.n_nodes + size.n_edges).bit_length() // 2
        return BatchKey(need, detection.method, detection.engine, detection.timeout, size_class)

    def _ranges(self, graph: int, twins: tuple[int, ...]) -> Iterator[JobRange]:
        """Yield the jobs of settings that differ only in their matching. A seed that several lack is detected once."""
        seeds_of = [self._states.seeds(graph, setting) for setting in twins]
        if len(twins) == 1:
            if len(seeds_of[0]):
                yield JobRange(graph, self._detection(twins), seeds_of[0])
            return
        seeds = np.unique(np.concatenate(seeds_of))
        wanted_by = sum(np.isin(seeds, own) << bit for bit, own in enumerate(seeds_of))
        for bits in np.unique(wanted_by):
            settings = tuple(setting for bit, setting in enumerate(twins) if bits >> bit & 1)
            yield JobRange(graph, self._detection(settings), seeds[wanted_by == bits])

    def _detection(self, twins: tuple[int, ...]) -> Detection:
        if twins not in self._detections:
            settings = [self._states.plan.settings[index] for index in twins]
            self._detections[twins] = _describe(settings, self._libraries)
        return self._detections[twins]


def _twins(settings: Sequence[PlannedSetting]) -> list[tuple[int, ...]]:
    """Group the positions of settings that find the same labels."""
    groups = defaultdict(list)
    for index, setting in enumerate(settings):
        groups[setting.detection_key].append(index)
    return list(map(tuple, groups.values()))


def _describe(twins: Sequence[PlannedSetting], libraries: Mapping[str, str]) -> Detection:
    setting = twins[0]
    uses = twins[0].uses(has_weights=True, has_direction=True)
    return Detection(
        method=setting.method.name,
        engine=setting.engine_name,
        parameters=setting.parameters,
        true_k_parameter=setting.true_k_parameter,
        timeout=max(twin.timeout for twin in twins),
        method_keys={twin.matching: twin.key for twin in twins},
        columns={
            "method": setting.method.name,
            "method_revision": setting.revision,
            "engine": setting.engine_name,
            "given_true_k": setting.given_true_k,
            "libraries": setting.versions(libraries),
        },
        gpu_edges=setting.engine.gpu_edges if setting.engine.uses_gpu else math.inf,
        is_batched=setting.engine.batched,
        uses_weights=uses["used_weights"],
        uses_direction=uses["used_direction"],
        repair=setting.repair,
    )
