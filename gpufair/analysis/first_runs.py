"""The few runs of each method that are scored again, to show single nodes, communities and groups.

The cost of an analysis then does not grow with the number of jobs.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gpufair.analysis.kinds import Kind
from gpufair.core import Counts, Dataset, Graph, InputError, LabelBatch
from gpufair.metrics import Scorer
from gpufair.metrics.run_counts import INSTABILITY_RUNS, MOST_GRAPHS, n_first_runs

# Runs with up to this many labels in all are read once and kept. More are read as they are needed.
_MOST_KEPT_LABELS = 2**22


@dataclass(frozen=True)
class Runs:
    """One method's first runs on one graph, with their `positions` among the `jobs` of `GraphRuns`."""

    labels: LabelBatch
    positions: Counts


@dataclass(frozen=True)
class GraphRuns:
    """The first runs on one graph, by method. `name` tells the graph from the others of its kind, if it has any."""

    name: str | None
    scorer: Scorer
    jobs: pd.DataFrame
    runs: dict[str, Runs]

    @property
    def data(self) -> Dataset:
        return self.scorer.data


class FirstRuns:
    """Each method's first runs on its first graphs. `jobs` are those runs."""

    def __init__(self, kind: Kind, ok: pd.DataFrame) -> None:
        self._kind = kind
        self._ok = ok
        self._has_several_graphs = kind.jobs["graph_key"].nunique() > 1

    @cached_property
    def jobs(self) -> pd.DataFrame:
        ok = self._ok
        if ok.empty:
            return ok
        n_runs = n_first_runs(ok["n_nodes"].max())
        has_truth = ok["ib_rms"].notna().any()
        n_graphs = min(MOST_GRAPHS, ok["graph_key"].nunique(), n_runs if has_truth else MOST_GRAPHS)
        n_each = n_runs // n_graphs if has_truth else max(n_runs // n_graphs, INSTABILITY_RUNS)
        graph_number = ok.groupby("graph_key", sort=False).ngroup().groupby(ok["method"]).rank(method="dense")
        return ok[graph_number <= n_graphs].groupby(["method", "graph_key"]).head(n_each)

    def first_graph(self) -> Dataset | None:
        """Return the first graph with a result, if it can be read."""
        try:
            return self._kind.open_graph(self._ok).data if len(self._ok) else None
        except InputError:
            return None

    def graphs(self, methods: Collection[str]) -> Iterator[GraphRuns]:
        """Yield each of the first graphs with these methods' runs on it. Raise `InputError` if the store lacks them."""
        if self.jobs["n_nodes"].sum() > _MOST_KEPT_LABELS:
            yield from self._read(self.jobs[self.jobs["method"].isin(methods)])
            return
        for graph in self._kept:
            if runs := {method: graph.runs[method] for method in methods if method in graph.runs}:
                yield GraphRuns(graph.name, graph.scorer, graph.jobs, runs)

    @cached_property
    def _kept(self) -> list[GraphRuns]:
        return list(self._read(self.jobs))

    def _read(self, chosen: pd.DataFrame) -> Iterator[GraphRuns]:
        for _, jobs in chosen.groupby("graph_key", sort=False):
            labels = self._kind.read_labels(jobs)
            by_method = jobs.groupby("method", sort=False).indices
            runs = {str(method): Runs(labels.rows(rows), np.asarray(rows)) for method, rows in by_method.items()}
            member = jobs["graph_member"].iloc[0]
            name = member if isinstance(member, str) else f"graph {jobs['graph_seed'].iloc[0]}"
            yield GraphRuns(name if self._has_several_graphs else None, self._kind.open_graph(jobs), jobs, runs)


def name_nodes(graph: Graph, nodes: Counts) -> dict[str, Any]:
    """Return columns that tell some nodes: their ids and, where the input has them, their names."""
    names = next((values[nodes] for values in graph.naming_values.values()), [""] * len(nodes))
    ids = graph.node_ids[nodes].astype(str)
    shown = ["" if pd.isna(name) or str(name) == node else str(name) for name, node in zip(names, ids, strict=True)]
    return {"name": np.array(shown, object), "node": ids}


def stack(parts: Collection[dict[str, Any]]) -> pd.DataFrame:
    """Join small tables, given as dicts of columns, into one frame. A frame for each would be far slower.

    A column is an array, or one value for all its table's rows. The last column of each table must be an array.
    """
    lengths = [len([*part.values()][-1]) for part in parts]
    columns = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        pieces = zip((part.get(name, np.nan) for part in parts), lengths, strict=True)
        columns[name] = np.concatenate([piece if np.ndim(piece) else np.full(n, piece) for piece, n in pieces])
    return pd.DataFrame(columns)
