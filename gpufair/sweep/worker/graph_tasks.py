"""The Dask task that prepares graphs: it generates or reads them, stores the new ones, and keeps them for the jobs."""

import pickle
import secrets
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from distributed import get_worker, secede
from numpy.typing import NDArray

from gpufair.core import Dataset
from gpufair.core.errors import describe_error
from gpufair.store import Store, read_graph
from gpufair.store.adding import Files, try_to_write
from gpufair.store.graphs import graph_facts, graph_files
from gpufair.store.schema import own_label
from gpufair.sweep.worker.batches import ATTEMPTS, Death, Failure, GraphRequest, GraphsReport, Recipe
from gpufair.sweep.worker.messages import as_array
from gpufair.sweep.worker.rows import PreparedGraph
from gpufair.sweep.worker.session import Session, find_session

# A request, its graph (which a child gives as a pickle), and the files that a user's generator read for it.
_Made = tuple[GraphRequest, Dataset | NDArray[np.uint8] | Failure, Mapping[str, str]]


@dataclass(frozen=True)
class GraphSet:
    """Graphs by their position in the plan. Dask keeps a set where it was made, and copies it to where it is needed."""

    graphs: dict[int, PreparedGraph] = field(default_factory=dict)
    report: GraphsReport = field(default_factory=GraphsReport)

    def __sizeof__(self) -> int:
        """Tell Dask what it costs to move."""
        return sum(size.n_bytes for size in self.report.sizes.values())


def prepare_graphs(run: str, pickled: bytes) -> GraphSet:
    """Prepare the graphs of some requests. One that is left out of the set is to be asked for again."""
    prepared = GraphSet()
    if (session := find_session(run, get_worker())) is None:
        return prepared
    requests: list[GraphRequest] = pickle.loads(pickled)
    report = prepared.report
    facts = session.facts
    generated = list(_generate(session, [one for one in requests if isinstance(one.source, Recipe)], report))
    # The child is free, so the worker may start its next task while this one encodes and writes.
    secede()  # type: ignore[no-untyped-call]

    started = time.thread_time()
    made = [*generated, *_fetch(session, [one for one in requests if not isinstance(one.source, Recipe)], report)]
    files: Files = {}
    for request, graph, inputs in made:
        prepared.graphs[request.graph], new_files = _prepare(request, graph, inputs, facts.store)
        report.sizes[request.graph] = prepared.graphs[request.graph].size
        recipe = request.source
        if new_files and isinstance(recipe, Recipe) and own_label("generator", recipe.generator) in facts.own_parts:
            # Dask may run this task twice, and a user's generator may give other graphs the second time. So the
            # driver, which gets only one report, stores them. The version tells these graphs from a second run's.
            report.files |= new_files
            report.version = secrets.token_hex(8)
        else:
            files |= new_files
    report.seconds += time.thread_time() - started
    # These graphs can be made again after a power cut, so do not wait for them to reach the disk.
    if not try_to_write(files, facts.store.drafts(run), durable=False):
        report.files |= files
    session.complete(report)
    return prepared


def report_of(prepared: GraphSet) -> GraphsReport:
    """The task that lets the driver hear of a set of graphs without fetching it."""
    return prepared.report


def _generate(session: Session, requests: Sequence[GraphRequest], report: GraphsReport) -> Iterator[_Made]:
    """Generate graphs in a child. They are made one at a time, so it is plain which one a death is due to."""
    waiting = deque(requests)
    n_deaths = 0
    while waiting:
        with session.child() as child:
            if child is None:
                return
            finished, end = child.run([request.source for request in waiting])
        for done in finished:
            graph = Failure("failed", str(done.reason)) if done.graph is None else done.graph
            yield waiting.popleft(), graph, next(iter(done.files_read.values()), {})
        if not isinstance(end, Death):
            report.seconds += end.seconds
        elif waiting:
            n_deaths = 1 if finished else n_deaths + 1
            if n_deaths >= ATTEMPTS[end.cause]:
                yield waiting.popleft(), Failure("failed", end.reason), {}
                n_deaths = 0


def _fetch(session: Session, requests: Sequence[GraphRequest], report: GraphsReport) -> Iterator[_Made]:
    """Yield the graphs that came with their requests, and those that are in the store if this worker can reach it."""
    store = session.facts.store
    for request in requests:
        if isinstance(request.source, Dataset | Failure):
            yield request, request.source, request.inputs
        elif store.drafts(session.facts.run).is_dir():
            key = request.columns["graph_key"]
            yield request, read_graph(store, key), graph_facts(store, key).get("inputs", {})
        else:
            report.lacks_store = True


def _prepare(
    request: GraphRequest, graph: Dataset | NDArray[np.uint8] | Failure, inputs: Mapping[str, str], store: Store
) -> tuple[PreparedGraph, Files]:
    if not isinstance(graph, Failure):
        try:
            data, content = (
                (graph, as_array(graph)) if isinstance(graph, Dataset) else (pickle.loads(graph.data), graph)
            )
            files = graph_files(store, request.columns["graph_key"], data, inputs) if request.is_to_store else {}
            return PreparedGraph.of(request, data, content, inputs), files
        except Exception as error:
            graph = Failure("failed", describe_error(error))
    failure = Failure("failed", f"Its graph could not be generated. {graph.reason}")
    return PreparedGraph(request.columns, inputs=inputs, failure=failure), {}
