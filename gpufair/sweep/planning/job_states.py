"""The status of every planned job, at a byte each."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpufair.core import Counts
from gpufair.store import STATUSES
from gpufair.sweep.planning.plan import Plan

TO_RUN = "to run"
STATES = (*STATUSES, TO_RUN)
_CODES = {state: code for code, state in enumerate(STATES)}


class JobStates:
    """A table with a row for each graph, whose columns are each setting's seeds in turn.

    It is filled from stored rows, which need a `graph_key`, `method_key`, `seed` and `status`.
    """

    def __init__(self, plan: Plan, stored: Iterable[pa.Table] = ()) -> None:
        self.plan = plan
        self._starts = np.cumsum([0, *(len(setting.seeds) for setting in plan.settings)])
        self._states = np.full((len(plan.graphs), self._starts[-1]), _CODES[TO_RUN], np.int8)
        self._graph_keys = {graph.key: index for index, graph in enumerate(plan.graphs)}
        self._method_keys = {setting.key: index for index, setting in enumerate(plan.settings)}
        for rows in stored:
            positions, graphs, _, columns = self.locate(rows)
            self._states[graphs, columns] = _indices(rows["status"], _CODES)[positions]

    def locate(self, rows: pa.Table) -> tuple[Counts, Counts, Counts, Counts]:
        """Return the positions of the rows that are planned jobs, and their graphs, settings and columns."""
        graphs = _indices(rows["graph_key"], self._graph_keys)
        settings = _indices(rows["method_key"], self._method_keys)
        seeds = rows["seed"].to_numpy()
        columns = np.full(len(rows), -1)
        order = np.argsort(settings, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(settings[order])) + 1):
            if len(members) and (setting := settings[members[0]]) >= 0:
                planned = self.plan.settings[setting].seeds
                found = np.minimum(np.searchsorted(planned, seeds[members]), len(planned) - 1)
                columns[members] = np.where(planned[found] == seeds[members], self._starts[setting] + found, -1)
        positions = np.flatnonzero((graphs >= 0) & (columns >= 0))
        return positions, graphs[positions], settings[positions], columns[positions]

    def seeds(self, graph: int, setting: int, state: str = TO_RUN) -> Counts:
        states = self._states[graph, self._starts[setting] : self._starts[setting + 1]]
        return self.plan.settings[setting].seeds.compress(states == _CODES[state])

    def graphs_with(self, state: str, setting: int | None = None) -> NDArray[np.bool_]:
        """Mark the graphs that have a job in this state, of one setting or of any."""
        columns = slice(None) if setting is None else slice(self._starts[setting], self._starts[setting + 1])
        return np.asarray((self._states[:, columns] == _CODES[state]).any(axis=1))

    def counts(self) -> dict[str, int]:
        return {state: int(np.count_nonzero(self._states == code)) for state, code in _CODES.items()}


def _indices(column: pa.ChunkedArray, index_of: Mapping[str, int]) -> Counts:
    coded = column.combine_chunks().dictionary_encode()
    distinct = np.array([index_of.get(key, -1) for key in coded.dictionary.to_pylist()], np.int64)
    return np.asarray(distinct[coded.indices.to_numpy()])
