"""The sweep's graphs: each is read or generated once, and then comes from the store."""

from collections.abc import Mapping
from dataclasses import dataclass

from gpufair.core import Dataset
from gpufair.store import Store, read_graph, write_graph
from gpufair.store.graphs import graph_facts
from gpufair.sweep.planning.plan import Plan

_CACHE_BYTES = 2**27


@dataclass(frozen=True, slots=True)
class Facts:
    """A graph's columns in the results."""

    n_nodes: int
    n_edges: int
    n_true_communities: int | None
    mixing: float
    has_weights: bool
    has_direction: bool

    @property
    def n_bytes(self) -> int:
        return 8 * (self.n_edges + self.n_nodes)


class GraphCache:
    """Graphs by their index in the plan, the latest few of them kept in memory."""

    def __init__(self, store: Store, plan: Plan) -> None:
        self._store, self._graphs = store, plan.graphs
        self._facts: dict[int, Facts] = {}
        self._cache: dict[int, Dataset] = {}
        self._inputs: dict[int, Mapping[str, str]] = {}
        self._n_bytes = 0

    def is_stored(self, graph: int) -> bool:
        return self._graphs[graph].is_in(self._store)

    def put(self, graph: int, data: Dataset, inputs: Mapping[str, str] | None = None) -> None:
        write_graph(self._store, self._graphs[graph].key, data, inputs)
        self._keep(graph, data)

    def inputs(self, graph: int) -> Mapping[str, str]:
        """Return the files that a user's generator read for this graph."""
        if graph not in self._inputs:
            self._inputs[graph] = graph_facts(self._store, self._graphs[graph].key).get("inputs", {})
        return self._inputs[graph]

    def get(self, graph: int) -> Dataset:
        planned = self._graphs[graph]
        data = self._cache.get(graph) or planned.data or read_graph(self._store, planned.key)
        self._keep(graph, data)
        return data

    def facts(self, graph: int) -> Facts:
        if graph not in self._facts:
            self.get(graph)
        return self._facts[graph]

    def _keep(self, graph: int, data: Dataset) -> None:
        if graph not in self._facts:
            self._facts[graph] = Facts(
                data.graph.n_nodes,
                data.graph.n_edges,
                data.n_true_communities,
                data.mixing,
                data.graph.weights is not None,
                data.graph.directed,
            )
        if self._cache.pop(graph, None) is None:
            self._n_bytes += self._facts[graph].n_bytes
        self._cache[graph] = data
        while self._n_bytes > _CACHE_BYTES and len(self._cache) > 1:
            oldest = next(iter(self._cache))
            del self._cache[oldest]
            self._n_bytes -= self._facts[oldest].n_bytes
