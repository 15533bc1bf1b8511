"""Which graphs are on the cluster, in which bundles, and putting others there."""

import pickle
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from gpufair.store import Store, Writer, has_graph, read_graph
from gpufair.store.graphs import graph_facts
from gpufair.sweep.planning.plan import Plan
from gpufair.sweep.scheduling.worker_pool import WorkerPool
from gpufair.sweep.worker.tasks import Facts, Generated

# The bytes of graphs that are generated ahead of their jobs, and of those that are kept after a batch has used them.
_AHEAD_BYTES_A_LANE = 2**24
_KEPT_BYTES = 2**29
_LEAST_KEPT = 4


@dataclass
class _Held:
    """A graph's name in its bundle, and the bundle's future; or, until it is sent, its pickle."""

    name: str
    source: Any

    @property
    def is_lost(self) -> bool:
        return not isinstance(self.source, bytes) and self.source.status in ("cancelled", "error")


class GraphSupply:
    """Graphs by their index in the plan. Dask frees a bundle once neither this nor a task refers to it."""

    def __init__(self, store: Store, writer: Writer, plan: Plan, pool: WorkerPool) -> None:
        self._store, self._writer, self._plan, self._pool = store, writer, plan, pool
        self._facts: dict[int, Facts] = {}
        self._inputs: dict[int, Mapping[str, str]] = {}
        self._ahead: dict[int, _Held] = {}
        self._kept: dict[int, _Held] = {}  # least recently used first
        self._ahead_bytes = self._kept_bytes = 0

    @property
    def has_room(self) -> bool:
        return self._ahead_bytes < _AHEAD_BYTES_A_LANE * self._pool.n_lanes

    def is_known(self, graph: int) -> bool:
        planned = self._plan.graphs[graph]
        return graph in self._facts or planned.data is not None or has_graph(self._store, planned.key)

    def facts(self, graph: int) -> Facts:
        if graph not in self._facts:
            self._find(graph)
            self._trim(1)
        return self._facts[graph]

    def inputs(self, graph: int) -> Mapping[str, str]:
        """Return the files that a user's generator read for this graph."""
        if graph not in self._inputs:
            self._inputs[graph] = graph_facts(self._store, self._plan.graphs[graph].key).get("inputs", {})
        return self._inputs[graph]

    def receive(self, graph: int, generated: Generated, bundle: Any) -> None:
        self._facts[graph], self._inputs[graph] = generated.facts, generated.inputs
        if generated.files:
            self._writer.add_graph(self._plan.graphs[graph].key, generated.files)
        self._ahead[graph] = _Held(generated.name, bundle)
        self._ahead_bytes += generated.facts.n_bytes

    def locate(self, graphs: Collection[int], address: str) -> tuple[dict[int, str], list[Any]]:
        """Return the graphs' names and their bundles. One that is left out must be generated again."""
        found = {graph: held for graph in graphs if (held := self._find(graph))}
        if unsent := [held for held in found.values() if isinstance(held.source, bytes)]:
            bundle = self._pool.send_graphs({held.name: held.source for held in unsent}, address)
            for held in unsent:
                held.source = bundle
        self._trim(len(found))
        bundles = {held.source.key: held.source for held in found.values()}
        return {graph: held.name for graph, held in found.items()}, list(bundles.values())

    def forget(self, graph: int) -> _Held | None:
        if held := self._ahead.pop(graph, None):
            self._ahead_bytes -= self._facts[graph].n_bytes
        elif held := self._kept.pop(graph, None):
            self._kept_bytes -= self._facts[graph].n_bytes
        return held

    def _find(self, graph: int) -> _Held | None:
        held = self.forget(graph)
        if held is None or held.is_lost:
            held = self._read(graph)
        if held:
            self._kept[graph] = held
            self._kept_bytes += self._facts[graph].n_bytes
        return held

    def _read(self, graph: int) -> _Held | None:
        planned = self._plan.graphs[graph]
        if planned.data is None and not has_graph(self._store, planned.key):
            if not self._plan.keeps_all:
                return None
            self._writer.drain()
        data = planned.data or read_graph(self._store, planned.key)
        self._facts[graph] = Facts.of(data)
        return _Held(planned.key, pickle.dumps(data, pickle.HIGHEST_PROTOCOL))

    def _trim(self, n_in_use: int) -> None:
        most_bytes = min(_KEPT_BYTES, 4 * _AHEAD_BYTES_A_LANE * self._pool.n_lanes)
        while self._kept_bytes > most_bytes and len(self._kept) > max(n_in_use, _LEAST_KEPT):
            self.forget(next(iter(self._kept)))
