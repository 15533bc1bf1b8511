"""Having graphs prepared a little ahead of their jobs, and letting them go once those have run."""

import pickle
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from gpufair.store import Store, read_graph
from gpufair.store.graphs import graph_facts
from gpufair.sweep.planning.staleness import Review
from gpufair.sweep.scheduling.backlog import Backlog
from gpufair.sweep.scheduling.pace import Pace
from gpufair.sweep.scheduling.workers import WORKER_LOST, Workers
from gpufair.sweep.worker.batches import Failure, GraphRequest, GraphsReport, JobRange, Recipe, Report
from gpufair.sweep.worker.graph_tasks import prepare_graphs, report_of
from gpufair.sweep.worker.resources import CORE, GPU

# Graphs are made and moved in sets. A worker copies a whole set to run any job on it, so a set has the graphs of about
# one batch. A set below the least size is so quick to copy that a smaller one would gain nothing.
_LEAST_SET_BYTES = 2**21
_MOST_SET_BYTES = 2**26
_MOST_SET_GRAPHS = 2048
# The cluster may hold this many bytes of graphs for each device. Every set counts as at least the second figure.
_HELD_BYTES = {CORE: 2**27, GPU: 2**29}
_LEAST_HELD_BYTES = 2**25
_TASKS_A_DEVICE = 2
_MOST_LOSSES = 3
# Jobs wait for graphs, so those are made first.
_PRIORITY = 1


@dataclass(eq=False)
class HeldSet:
    """A `GraphSet` on the cluster. Dask frees it once nothing refers to its future.

    Attributes
    ----------
    n_open
        The detections on its graphs that are still to finish.
    """

    future: Any
    version: str
    graphs: Sequence[int]
    n_bytes: int
    n_open: int = 0


class GraphSupply:
    """Graphs are known by their position in the plan. `on_report` is told of each task that has ended."""

    def __init__(
        self, store: Store, review: Review, workers: Workers, backlog: Backlog, on_report: Callable[[Report], None]
    ) -> None:
        self._store = store
        self._plan = review.states.plan
        self._workers = workers
        self._backlog = backlog
        self._on_report = on_report
        self._stored = set(review.stored_graphs)
        self._waiting = deque(review.graphs_needed)
        self._preparing: dict[Any, Sequence[int]] = {}
        self._set_of: dict[int, HeldSet] = {}
        self._held_bytes = 0
        self._pace = Pace()
        self._bytes_each: dict[Hashable, int] = {}
        self._n_losses: Counter[int] = Counter()
        self._workers_reach_store = True

    @property
    def has_more(self) -> bool:
        """Whether some graphs have yet to bring their jobs to the backlog."""
        return bool(self._waiting or self._preparing)

    @property
    def is_preparing(self) -> bool:
        return bool(self._preparing)

    def request(self, seconds: float, graphs_a_batch: float) -> None:
        """Submit tasks of at most about this many seconds, as long as the cluster has room for their graphs."""
        if (resource := self._workers.resource_for(CORE)) is None:
            return
        n_devices = self._workers.n_devices[resource]
        room = sum(n_bytes * self._workers.n_devices[kind] for kind, n_bytes in _HELD_BYTES.items())
        while self._waiting and len(self._preparing) < _TASKS_A_DEVICE * n_devices:
            is_starving = not self._backlog and len(self._preparing) < n_devices
            if self._held_bytes >= room and not is_starving:
                return
            graphs = self._take(seconds, graphs_a_batch, n_devices)
            made = self._submit(graphs)
            # A second task fetches the report, so that the graphs stay on their worker. It has the first task's name,
            # because Dask times tasks by name, and would never move a brief one that waits behind a long job.
            report = self._workers.submit(self._name(graphs), report_of, made, resource=resource, priority=_PRIORITY)
            self._preparing[report] = graphs
            self._workers.when_done(report, partial(self._receive, made, report, seconds))

    def sets_of(self, ranges: Iterable[JobRange]) -> list[HeldSet]:
        return list(dict.fromkeys(self._set_of[jobs.graph] for jobs in ranges))

    def settle(self, sent: Sequence[JobRange], returned: Sequence[JobRange]) -> None:
        """Count a batch's jobs as finished, except the `returned` ones, and free the sets that have no job left."""
        for jobs in sent:
            self._set_of[jobs.graph].n_open -= len(jobs)
        for jobs in returned:
            self._set_of[jobs.graph].n_open += len(jobs)
        for held in self.sets_of(sent):
            self._release_if_done(held)

    def restore(self, held: HeldSet) -> None:
        """Replace a set that Dask has lost, or has made again in another version."""
        held.future = self._submit(held.graphs)
        held.version = ""

    def start_over(self) -> None:
        """Ask again for every set, because the kind of worker that they were asked of is gone."""
        for report, graphs in reversed(self._preparing.items()):
            self._workers.cancel(report)
            self._waiting.extendleft(reversed(graphs))
        self._preparing.clear()
        for held in set(self._set_of.values()):
            self.restore(held)

    def _take(self, seconds: float, graphs_a_batch: float, n_devices: int) -> list[int]:
        """Take graphs that cost alike from the head of the queue. One that may have killed a worker goes alone."""
        cost_class = self._cost_class(self._waiting[0])
        bytes_each = self._bytes_each.get(cost_class, 1)
        n_graphs = min(
            max(int(graphs_a_batch), _LEAST_SET_BYTES // bytes_each),
            self._pace.size(cost_class, seconds),
            _MOST_SET_BYTES // bytes_each,
            _MOST_SET_GRAPHS,
            len(self._waiting) // n_devices,
        )
        graphs = [self._waiting.popleft()]
        while len(graphs) < n_graphs and not self._n_losses[graphs[0]]:
            if self._cost_class(self._waiting[0]) != cost_class or self._n_losses[self._waiting[0]]:
                break
            graphs.append(self._waiting.popleft())
        return graphs

    def _cost_class(self, index: int) -> Hashable:
        graph = self._plan.graphs[index]
        generator = graph.generator.name if graph.generator else None
        # A user's generator may give no estimate of its size.
        size_class = int(graph.n_edges).bit_length() if graph.n_edges else graph.parameters_json
        return generator, size_class, graph.key in self._stored

    def _submit(self, graphs: Sequence[int]) -> Any:
        pickled = pickle.dumps([self._request(index) for index in graphs], pickle.HIGHEST_PROTOCOL)
        workers = self._workers
        is_generated = self._plan.graphs[graphs[0]].generator is not None
        resource = workers.resource_for(CORE, is_work=is_generated) or CORE
        name = self._name(graphs)
        return workers.submit(name, prepare_graphs, workers.run, pickled, resource=resource, priority=_PRIORITY)

    def _name(self, graphs: Sequence[int]) -> str:
        generator = self._plan.graphs[graphs[0]].generator
        return generator.name if generator else "graphs"

    def _request(self, index: int) -> GraphRequest:
        graph = self._plan.graphs[index]
        is_stored = graph.key in self._stored
        request = GraphRequest(
            index, graph.data, graph.columns, self._plan.keeps_all and not is_stored, graph.attributes
        )
        if self._n_losses[index] >= _MOST_LOSSES:
            return replace(request, source=Failure("failed", WORKER_LOST))
        if graph.generator and not is_stored:
            return replace(request, source=Recipe(graph.generator.name, graph.parameters, graph.seed))
        if graph.generator and not self._workers_reach_store:
            inputs = graph_facts(self._store, graph.key).get("inputs", {})
            return replace(request, source=read_graph(self._store, graph.key), inputs=inputs)
        return request

    def _receive(self, made: Any, future: Any, seconds: float, report: GraphsReport | None) -> None:
        """Take in a task's report, or None if Dask gave the task up. Its graphs' jobs join the backlog."""
        graphs = self._preparing.pop(future)
        if report is None:
            self._n_losses.update(graphs)
            report = GraphsReport()
        self._on_report(report)
        self._workers_reach_store &= not report.lacks_store
        self._waiting.extendleft(index for index in reversed(graphs) if index not in report.sizes)
        if not report.sizes:
            return
        n_bytes = sum(size.n_bytes for size in report.sizes.values())
        cost_class = self._cost_class(graphs[0])
        self._pace.learn(cost_class, len(report.sizes), report.seconds, seconds)
        self._bytes_each[cost_class] = max(n_bytes // len(report.sizes), 1)

        held = HeldSet(made, report.version, list(report.sizes), max(n_bytes, _LEAST_HELD_BYTES))
        self._held_bytes += held.n_bytes
        for index, size in report.sizes.items():
            self._set_of[index] = held
            held.n_open += self._backlog.add_graph(index, size, graphs[0])
            if self._plan.keeps_all and size.n_bytes:
                self._stored.add(self._plan.graphs[index].key)
        self._release_if_done(held)

    def _release_if_done(self, held: HeldSet) -> None:
        if held.n_open == 0:
            self._held_bytes -= held.n_bytes
            for index in held.graphs:
                del self._set_of[index]
