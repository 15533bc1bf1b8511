"""The Dask tasks of a sweep. A batch waits for a lane, runs there, and comes back as the bytes of the store."""

import asyncio
import hashlib
import pickle
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gpufair.core import Dataset
from gpufair.store import FinishedJobs, as_json
from gpufair.store.graphs import encode_graph
from gpufair.store.parcels import Packer, Parcel
from gpufair.store.parts import Encoded
from gpufair.store.schema import own_label
from gpufair.sweep.worker.lanes import Lane
from gpufair.sweep.worker.messages import Batch, Died, Done, Ended, Start
from gpufair.sweep.worker.session import SESSIONS, Session, Status
from gpufair.sweep.worker.transit import InTransit

# Pickled graphs by name. Dask keeps a bundle on the worker that made it, and copies it to those that need it.
Bundle = dict[str, bytes]


@dataclass(frozen=True)
class Facts:
    """What the driver knows of a graph."""

    n_nodes: int
    n_edges: int
    n_true_communities: int | None
    mixing: float
    has_weights: bool
    has_direction: bool

    @classmethod
    def of(cls, data: Dataset) -> "Facts":
        graph = data.graph
        has_weights = graph.weights is not None
        return cls(graph.n_nodes, graph.n_edges, data.n_true_communities, data.mixing, has_weights, graph.directed)

    @property
    def n_bytes(self) -> int:
        return 8 * (self.n_edges * (1 + self.has_weights + self.has_direction) + self.n_nodes)


@dataclass(frozen=True)
class Generated:
    """A graph that is now in a bundle. `name` is a hash, since a user's generator may not repeat itself."""

    name: str
    facts: Facts
    inputs: Mapping[str, str]
    files: Sequence[Encoded]


@dataclass(frozen=True)
class Order:
    """A batch for the worker at `address`, with the `columns` that the driver knows of each of its parts."""

    token: str
    number: int
    address: str
    on_gpu: bool
    batch: Batch
    columns: Sequence[Mapping[str, Any]]
    packer: Packer
    file_name: str
    keeps_all: bool


@dataclass
class Delivery:
    """The outcomes of a batch's jobs from the `first` on, and how the batch ended if it has.

    Attributes
    ----------
    outcomes
        The count and status of jobs that are in the parcel; a generated graph; or a report that makes no row yet.
    lacks_graph
        A bundle that Dask made again, after its worker was lost, is not as it was.
    """

    first: int = 0
    outcomes: list[tuple[int, str] | Generated | Done] = field(default_factory=list)
    parcel: Parcel | None = None
    end: Ended | Died | None = None
    lacks_graph: bool = False


def _secede() -> Any:
    """Give up this task's thread, and return its worker. The lanes bound the work: one thread may serve many."""
    from distributed import get_worker, secede

    secede()  # type: ignore[no-untyped-call]
    return get_worker()


def open_session(token: str, starts: Sequence[Start]) -> Status:
    """Give this worker its lanes, and try those that are GPUs."""
    return Session(token, _secede(), starts).status()


async def close_session(token: str, dask_worker: Any) -> None:
    if session := SESSIONS.get((token, dask_worker.address)):
        await asyncio.to_thread(session.close)


def keep_alive(token: str, dask_worker: Any) -> None:
    if session := SESSIONS.get((token, dask_worker.address)):
        session.heard_at = time.monotonic()


async def collect(token: str, numbers: Sequence[int], dask_worker: Any) -> tuple[Status, dict[int, Delivery]] | None:
    """Return the finished jobs of batches that are slow to end."""
    if (session := SESSIONS.get((token, dask_worker.address))) is None:
        return None
    running = {number: found for number in numbers if (found := session.running.get(number))}
    return session.status(), {number: await asyncio.to_thread(found.deliver) for number, found in running.items()}


def run_batch(pickled: bytes, *sources: tuple[Bundle, object]) -> tuple[Bundle, tuple[Status | None, Delivery]]:
    """Return the graphs that a batch generated, and what goes to the driver.

    The order comes pickled, which keeps Dask from searching it for futures.
    """
    order: Order = pickle.loads(pickled)
    address, batch = _secede().address, order.batch
    # If it is elsewhere, Dask has brought it here from a worker that it may have killed.
    lost = Died("lost", "Its worker was lost.", sum(len(part.seeds) for part in batch.parts))
    stranded = Delivery(end=None if address == order.address else lost)
    if (session := SESSIONS.get((order.token, address))) is None:
        return {}, (None, stranded)
    offered = {name: content for bundle, _ in sources for name, content in bundle.items()}
    names = set() if batch.action == "generate" else {part.graph_key for part in batch.parts}
    if not names <= offered.keys():
        return {}, (session.status(), Delivery(lacks_graph=True))
    with session.lane(order.on_gpu) as lane:
        if lane is None:
            return {}, (session.status(), stranded)
        session.running[order.number] = running = _Running(order, lane)
        try:
            end = lane.run(batch, {name: offered[name] for name in names}, running.reports.append)
        finally:
            session.running.pop(order.number, None)
    # The lane is free by now, so it computes while this is received and encoded.
    delivery = replace(running.deliver(order.file_name), end=end)
    return running.bundle, (session.status(), delivery)


class _Running:
    def __init__(self, order: Order, lane: Lane) -> None:
        self.reports: deque[Done | InTransit] = deque()
        self.bundle: Bundle = {}
        self._order, self._device = order, lane.start.device
        self._lock = threading.Lock()
        self._n_jobs = self._part = self._start = 0

    def deliver(self, file_name: str | None = None) -> Delivery:
        """Encode what has been reported since the last delivery."""
        with self._lock:
            delivery, rows = Delivery(self._n_jobs), []
            for done in self._new_reports():
                if done.generated:
                    delivery.outcomes.append(self._generated(done.generated, done))
                elif self._order.batch.action == "generate" or (done.status == "ok" and done.scores is None):
                    delivery.outcomes.append(done)
                else:
                    delivery.outcomes.append((done.n_jobs, done.status))
                    rows.append(self._rows(done))
                self._n_jobs += done.n_jobs
                self._start += done.n_jobs
                if self._start == len(self._order.batch.parts[self._part].seeds):
                    self._part, self._start = self._part + 1, 0
            delivery.parcel = self._order.packer.pack(rows, file_name) if rows else None
            return delivery

    def _new_reports(self) -> Iterator[Done]:
        while self.reports:
            report = self.reports.popleft()
            yield from report.receive() if isinstance(report, InTransit) else [report]

    def _generated(self, data: Dataset, done: Done) -> Generated:
        content, inputs = pickle.dumps(data, pickle.HIGHEST_PROTOCOL), next(iter(done.inputs.values()), {})
        self.bundle[name := hashlib.sha256(content).hexdigest()[:32]] = content
        return Generated(name, Facts.of(data), inputs, encode_graph(data, inputs) if self._order.keeps_all else ())

    def _rows(self, done: Done) -> FinishedJobs:
        order, jobs = self._order, slice(self._start, self._start + done.n_jobs)
        part, shared = order.batch.parts[self._part], row_columns(order.columns[self._part], done, self._device)
        labels = done.labels if part.labels is None else part.labels.rows(jobs)
        return FinishedJobs(shared, part.seeds[jobs], done.scores, labels if done.scores and order.keeps_all else None)


def row_columns(known: Mapping[str, Any], done: Done, device: str | None) -> dict[str, Any]:
    """Return the columns that some jobs share, from what the driver knew of them and what their lane reported."""
    read = {own_label(*key): inputs for key, inputs in done.inputs.items()}
    own_parts = {label: {**read.get(label, {}), **inputs} for label, inputs in known["own_parts"].items()}
    return {
        "detect_seconds": done.detect_seconds,
        "device": device,
        **known,
        "status": done.status,
        "reason": done.reason,
        "score_seconds": done.score_seconds,
        "own_parts": as_json(own_parts) if own_parts else None,
    }
