"""The jobs that wait, and cutting the next batch from them."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from gpufair.core import Counts, LabelBatch
from gpufair.sweep.planning.job_states import JobStates
from gpufair.sweep.planning.plan import PlannedSetting
from gpufair.sweep.scheduling.pace import Pace
from gpufair.sweep.worker.messages import Action
from gpufair.sweep.worker.tasks import Facts

_MOST_PIECES = 2048
_MOST_JOBS = 2**14
# The nodes and edges, over all its jobs, of a first launch.
_FIRST_LAUNCH = {"gpu": 20_000_000, "cpu": 30_000}


@dataclass(frozen=True)
class Piece:
    """Jobs that differ only in seed; or, with no setting, a graph to generate.

    Attributes
    ----------
    labels, detection
        Present when the jobs are only to be scored: their labels, and the columns that say how those were found.
    most_jobs
        Set for jobs that shared a call that crashed. They then run apart from all others, this many at a time.
    """

    graph: int
    setting: int | None
    seeds: Counts
    labels: LabelBatch | None = None
    detection: Mapping[str, Any] = field(default_factory=dict)
    most_jobs: int | None = None

    def cut(self, start: int, stop: int | None = None) -> "Piece":
        labels = None if self.labels is None else self.labels.rows(slice(start, stop))
        return replace(self, seeds=self.seeds[start:stop], labels=labels)


@dataclass(eq=False)
class Assignment:
    """A batch as the driver remembers it.

    Attributes
    ----------
    pieces
        Its jobs that have not been reported.
    load
        The share of `budget_seconds` that its jobs would take one after another.
    width
        The number of them that can run side by side.
    """

    need: str
    action: Action
    setting: PlannedSetting | None
    budget_seconds: float
    pieces: deque[Piece] = field(default_factory=deque)
    sizes: dict[Hashable, float] = field(default_factory=dict)
    load: float = 0
    width: int = 1
    n_jobs: int = 0
    n_reported: int = 0
    n_labels: int = 0
    graph_bytes: int = 0
    is_measured: bool = True

    @property
    def launch_load(self) -> float:
        """Its load, where a launch too small to fill the device is no quicker for that."""
        return self.load * max(1, self.width / self.n_jobs)

    @property
    def seconds(self) -> float:
        """How long it should take."""
        return self.launch_load * self.budget_seconds if self.is_measured else math.inf

    def take(self, n_jobs: int) -> list[Piece]:
        """Remove and return its next jobs."""
        taken = []
        while n_jobs > 0 and self.pieces:
            taken.append(piece := _take_jobs(self.pieces, n_jobs))
            n_jobs, self.n_reported = n_jobs - len(piece.seeds), self.n_reported + len(piece.seeds)
        return taken


def _take_jobs(pieces: deque[Any], n_jobs: int) -> Piece:
    """Remove and return up to `n_jobs` from the first piece."""
    piece: Piece = pieces.popleft()
    if n_jobs >= len(piece.seeds):
        return piece
    pieces.appendleft(piece.cut(n_jobs))
    return piece.cut(0, n_jobs)


@dataclass(frozen=True)
class Capacity:
    """What a lane can take in one batch."""

    is_gpu: bool
    width: int
    seconds: float
    most_labels: int
    most_graph_bytes: int


class Backlog:
    """Queues of the jobs that may share a batch, by what they need.

    A need is `generate`, `score`, `cpu`, `gpu`, `rapids` (a GPU with cuGraph) or `any`. That last is for the kernels'
    jobs, which give the same labels wherever they run, unless a GPU was asked for. A queue holds pieces, and the
    indices of graphs whose pieces are made only when they come to its head.
    """

    def __init__(self, states: JobStates, facts: Callable[[int], Facts], *, score_on_gpu: bool) -> None:
        self.pace = Pace()
        self.n_jobs: Counter[str] = Counter()
        self.n_unscored_labels = 0
        self._states, self._plan, self._facts, self._score_on_gpu = states, states.plan, facts, score_on_gpu
        self._queues: dict[str, dict[Hashable, deque[Piece | int]]] = defaultdict(lambda: defaultdict(deque))
        self._routes = cache(self._settings_by_route)

    def __bool__(self) -> bool:
        return any(self._queues.values())

    def add_recipe(self, graph: int) -> None:
        self._queues["generate"][self._plan.graphs[graph].revision].append(graph)
        self.n_jobs["generate"] += 1

    def add_graph(self, graph: int) -> bool:
        """Queue a graph's jobs, and tell whether it has any."""
        n_before = self.n_jobs.total()
        for (need, company), settings in self._routes(self._plan.graphs[graph].n_edges).items():
            if n_jobs := sum(len(self._states.seeds(graph, setting)) for setting in settings):
                self._queues[need][company].append(graph)
                self.n_jobs[need] += n_jobs
        return self.n_jobs.total() > n_before

    def put(self, piece: Piece) -> None:
        """Queue jobs ahead of the others."""
        graph = self._plan.graphs[piece.graph]
        if piece.setting is None:
            route: tuple[str, Hashable] = "generate", graph.revision
        else:
            route = self._route(piece.setting, graph.n_edges) if piece.labels is None else ("score", None)
        self._queues[route[0]][route[1]].appendleft(piece)
        self.n_jobs[route[0]] += len(piece.seeds)
        self.n_unscored_labels += 0 if piece.labels is None else piece.labels.labels.size

    def _route(self, index: int, n_edges: float) -> tuple[str, Hashable]:
        setting = self._plan.settings[index]
        company = setting.method.name, setting.engine_name, setting.timeout
        if not setting.gains_from_gpu(n_edges):
            return "cpu", company
        if setting.engine_name == "cugraph":
            return "rapids", company
        return "any" if setting.engine.batched and not self._score_on_gpu else "gpu", company

    def _settings_by_route(self, n_edges: float) -> dict[tuple[str, Hashable], list[int]]:
        routes = defaultdict(list)
        for index in range(len(self._plan.settings)):
            routes[self._route(index, n_edges)].append(index)
        return routes

    def take(self, need: str, capacity: Capacity) -> Assignment | None:
        """Fill a batch from the queue that is furthest behind, so that all use a graph while the workers have it."""
        if not (queues := self._queues[need]):
            return None
        company = min(queues, key=lambda key: head if isinstance(head := queues[key][0], int) else head.graph)
        queue, batch = queues[company], None
        while queue:
            if isinstance(head := queue[0], int):
                queue.popleft()
                queue.extendleft(reversed(self._pieces(head, need, company)))
                continue
            batch = batch or self._begin(need, head, capacity)
            if not self._fill(batch, queue, head, (company, batch.action), capacity):
                break
        if not queue:
            del queues[company]
        self.n_jobs[need] -= batch.n_jobs if batch else 0
        return batch

    def _pieces(self, index: int, need: str, company: Hashable) -> list[Piece]:
        graph = self._plan.graphs[index]
        if need == "generate":
            return [Piece(index, None, np.array([graph.seed]))]
        settings = self._routes(graph.n_edges)[need, company]
        return [Piece(index, one, seeds) for one in settings if len(seeds := self._states.seeds(index, one))]

    def _begin(self, need: str, piece: Piece, capacity: Capacity) -> Assignment:
        if piece.setting is None:
            return Assignment(need, "generate", None, capacity.seconds)
        setting = self._plan.settings[piece.setting]
        detects_only = self._score_on_gpu and not capacity.is_gpu
        action: Action = "score" if need == "score" else "detect" if detects_only else "detect and score"
        return Assignment(need, action, setting, min(capacity.seconds, setting.timeout / 4))

    def _fill(self, batch: Assignment, queue: deque[Any], piece: Piece, work: Hashable, capacity: Capacity) -> bool:
        """Move what fits of the queue's first piece to a batch, and tell whether there is room for more."""
        # These jobs are taken to cost the same.
        sort = work, self._plan.graphs[piece.graph].kind, capacity.is_gpu
        n_nodes, n_bytes, first_size, width = 1, 0, 1, 1
        if batch.setting:
            facts = self._facts(piece.graph)
            n_nodes = max(facts.n_nodes, 1)
            n_bytes = 0 if batch.pieces and batch.pieces[-1].graph == piece.graph else facts.n_bytes
            if batch.setting.engine.batched or batch.action == "score":
                first_size = max(1, _FIRST_LAUNCH["gpu" if capacity.is_gpu else "cpu"] // (n_nodes + facts.n_edges))
                width = 1 if batch.action == "score" else self.pace.width(sort, capacity.width)
        measured = self.pace.size(sort)
        size = measured or first_size
        room = min(
            max(int((1 - batch.load) * size + 1e-9), width - batch.n_jobs),
            (capacity.most_labels - batch.n_labels) // n_nodes,
            (piece.most_jobs or _MOST_JOBS) - batch.n_jobs,
        )
        if batch.pieces and (room < 1 or piece.most_jobs or batch.graph_bytes + n_bytes > capacity.most_graph_bytes):
            return False
        taken = _take_jobs(queue, max(room, 1))
        batch.pieces.append(taken)
        batch.sizes[sort], batch.width = size, width
        batch.is_measured &= measured is not None
        batch.load += len(taken.seeds) / size
        batch.n_jobs += len(taken.seeds)
        batch.n_labels += len(taken.seeds) * n_nodes
        batch.graph_bytes += n_bytes
        self.n_unscored_labels -= 0 if taken.labels is None else taken.labels.labels.size
        return not taken.most_jobs and len(taken.seeds) < room and len(batch.pieces) < _MOST_PIECES
