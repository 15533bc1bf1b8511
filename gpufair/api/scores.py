"""The tables of scores for a batch of partitions."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpufair.api import group_tables, truth_tables
from gpufair.api.scored_rows import ScoredRows
from gpufair.core import Counts, Cover, Dataset, LabelBatch, NodeOrder
from gpufair.core.groups import groupings_of
from gpufair.core.hierarchy import WHOLE
from gpufair.core.memory import require_memory
from gpufair.core.wording import counted
from gpufair.methods import METHODS
from gpufair.methods.naming import marks, name_settings
from gpufair.metrics import Scorer
from gpufair.metrics.run_counts import n_first_runs

if TYPE_CHECKING:
    import pandas as pd

# The most memory that one row of a table takes, which it does while the table is being built or written.
_ROW_BYTES = 160


def table_names(data: Dataset) -> list[str]:
    """Return the tables of `Scores` that a data set calls for."""
    if data.truth is None:
        names = ["summary", "instability"]
    else:
        names = ["summary", "communities", "nodes", "trends" if data.stands_for is None else "intervals"]
    if data.graph.groups is not None:
        names += ["groups", "group_tests"]
        if data.truth is not None:
            names.append("gap_parts")
        names += ["group_mix", "balance"]
    return names


def check_table_sizes(data: Dataset, n_partitions: int, tables: Iterable[str], n_found: int = 0) -> None:
    """Refuse tables that cannot fit in memory. The partitions have `n_found` communities in all."""
    n_groups = sum(len(grouping.names) for grouping in groupings_of(data.graph))
    n_true = n_partitions * (data.n_true_communities or 0)
    n_rows = {"nodes": n_partitions * data.graph.n_nodes, "communities": 2 * n_true, "trends": n_true}
    n_rows |= {"groups": n_partitions * n_groups, "balance": max(n_found, n_partitions) * n_groups}
    for table in tables:
        subject = f"The {table} table of {counted(n_partitions, 'partition')}"
        require_memory(
            subject,
            _ROW_BYTES * n_rows.get(table, 0) * len(data.by_level),
            "Use fewer partitions or groups, or do without it.",
        )


class Scores:
    """Tables of scores for a batch of partitions, each computed when first asked for. They can be pickled.

    With several truths, every table has a `level` column: the truth's name, or "all" for the whole hierarchy.

    Attributes
    ----------
    data, tie_seeds, matching
        What was scored against, and how.
    runs
        Each partition's `method`, `engine`, `parameters`, `given_true_k` and `seed`, if gpufair found them.
    notes
        What was read, dropped or skipped, in sentences for the user.
    """

    def __init__(
        self,
        scorers: Mapping[str | None, Scorer],
        batch: LabelBatch,
        *,
        data: Dataset,
        names: Sequence[str],
        tie_seeds: Counts,
        matching: str,
        runs: Mapping[str, Sequence[Any]] | None = None,
        notes: Sequence[str] = (),
        summaries: Mapping[str | None, Mapping[str, NDArray[Any]]] | None = None,
        blanks_empty_rows: bool = False,
    ) -> None:
        """Score a batch with `Scorer.by_level(data, device)`, unless each level's summary is given."""
        self.data = data
        self.batch = replace(batch, order=NodeOrder(data.graph))
        self.tie_seeds = tie_seeds
        self.matching = matching
        self.runs = runs or {}
        self.notes = (*data.notes, *notes)
        self._listed_names = list(names)
        self._levels: dict[str | None, ScoredRows] = {}
        methods = self._method_names()
        for level, scorer in scorers.items():
            scores = summaries[level] if summaries else scorer.summary(self.batch, tie_seeds, matching)
            self._is_empty = (scores["n_unassigned"] == data.graph.n_nodes) & blanks_empty_rows
            rows = ScoredRows(scorer.data, self.batch, names, tie_seeds, matching, scores, self._is_empty, methods)
            rows.scorer = scorer
            self._levels[level] = rows

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "batch": self.batch.on_host()}

    @cached_property
    def by_level(self) -> dict[str | None, "Scores"]:
        """The scores against each truth on its own, by its name. With one truth or none, the only key is None."""
        if None in self._levels:
            return {None: self}
        found = {}
        for level, rows in self._levels.items():
            found[level] = own = object.__new__(Scores)
            inputs = {name: value for name, value in vars(self).items() if not hasattr(Scores, name)}
            vars(own).update(inputs, data=rows.data, _levels={None: rows})
        return found

    @property
    def scorer(self) -> Scorer:
        """The scorer of the only truth, or of the finest."""
        return self._finest.scorer

    @property
    def _finest(self) -> ScoredRows:
        return self._levels.get(None) or self._levels[self.data.finest.truth_column]

    @property
    def labels(self) -> Any:
        """What was scored, a row per partition, in the order of `data.graph`. Every call that takes labels reads it.

        It is an array, as from `detect`, unless some rows are covers or hierarchies. Indexing it then gives an array, a
        `Cover` or a `Hierarchy`, whichever the row is.
        """
        return self.batch.for_user()

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """A row per partition: `name`, every score and, if gpufair found the partitions, `method` and `seed`.

        With protected groups it has the gaps and the mix by the first attribute. With no truth it has each
        partition's `instability`. With hierarchies it has `hmi` or `predicted_level`.
        """
        summary = self._at_each_level(ScoredRows.summary)
        if not self.runs:
            return summary
        of_runs = {"method": self._finest.methods, "seed": self.runs["seed"]}
        return summary.assign(**{name: list(values) * len(self._levels) for name, values in of_runs.items()})

    @cached_property
    def communities(self) -> "pd.DataFrame":
        """A row per partition and true community: its properties, how well its match serves it, and its `fate`.

        The fate is "found", "merged" with others, "split", or "scattered", which is both.
        """
        self._check_size("communities")
        return self._at_each_level(truth_tables.communities, with_whole=False)

    @cached_property
    def nodes(self) -> "pd.DataFrame":
        """A row per partition and labelled node: its community, `ib`, `ib_split`, `ib_merge`, degree and mixing."""
        self._check_size("nodes")
        return self._at_each_level(truth_tables.nodes)

    @cached_property
    def trends(self) -> "pd.DataFrame":
        """A row per partition, property and score: Φ, the R² of its line, and two rank-based measures of trend."""
        self._check_size("communities")
        return self._at_each_level(truth_tables.trends, with_whole=False)

    @cached_property
    def intervals(self) -> "pd.DataFrame":
        """With a labelled sample: a row per partition and estimate, with its 95% interval from `low` to `high`."""
        return self._at_each_level(truth_tables.intervals)

    @cached_property
    def groups(self) -> "pd.DataFrame":
        """A row per partition, attribute and protected group: its size, IB, modularity and excess.

        `compared` is false for unknown values and tiny groups, which are left out of gaps between groups. With no truth
        and several runs, the table also has the group's `instability` under the partition's method.
        """
        self._check_size("groups")
        return self._at_each_level(group_tables.groups)

    @cached_property
    def group_tests(self) -> "pd.DataFrame":
        """A row per partition, attribute and score: the groups with the `worst` and `best` values, and their `gap`.

        `chance` is the mean gap when the nodes' groups are shuffled, and `p_value` the share of shuffles that reach it.
        """
        return self._at_each_level(group_tables.group_tests)

    @cached_property
    def gap_parts(self) -> "pd.DataFrame":
        """A row per partition, attribute and `part` of the gap in mean IB between the `worst` and `best` served groups.

        One part each is associated with degree, mixing and the true community, and a fourth is unexplained. They add up
        to the gap. They show association, not cause.
        """
        return self._at_each_level(group_tables.gap_parts)

    @cached_property
    def group_mix(self) -> "pd.DataFrame":
        """A row per partition, attribute and score of how communities mix the groups: its `value`, and its `chance`."""
        return self._at_each_level(group_tables.group_mix)

    @cached_property
    def balance(self) -> "pd.DataFrame":
        """A row per partition, predicted community and protected group.

        `balance` is the group's share of the community minus its share of the graph.
        """
        self._check_size("balance")
        return self._at_each_level(group_tables.balance)

    def covers(self) -> list[Cover]:
        """Return each prediction as a `Cover`, whether or not it overlaps."""
        return [self.batch.cover(row) for row in range(len(self.batch))]

    def first_runs(self, most_methods: int) -> dict[str, LabelBatch]:
        """Return the first few runs of up to `most_methods` methods, by name.

        Partitions that the user gave count as runs of one method if they share a name.
        """
        names = self._listed_names
        rows = defaultdict(list)
        if self.runs:
            names = [name + own for name, own in zip(self._method_names(), self.marks(), strict=True)]
        for row in np.flatnonzero(~self._is_empty).tolist():
            rows[names[row]].append(row)
        return {
            name: self.batch.rows(own[: n_first_runs(self.data.graph.n_nodes)])
            for name, own in list(rows.items())[:most_methods]
        }

    def marks(self) -> list[str]:
        """Return each partition's footnote marks: ‡ if its method ignored weights or direction, § if it saw the groups.

        The list is empty for partitions that the user gave, whose methods are unknown.
        """
        if not self.runs:
            return []
        graph = self.data.graph
        seeing = {name for name, method in METHODS.all().items() if method.uses_groups and graph.groups is not None}
        runs = zip(self.runs["method"], self.runs["used_weights"], self.runs["used_direction"], strict=True)
        offered = graph.weights is not None, graph.directed
        return [marks(lacks_inputs=tuple(used) != offered, saw_groups=name in seeing) for name, *used in runs]

    def _at_each_level(
        self, build: Callable[[ScoredRows], "pd.DataFrame"], *, with_whole: bool = True
    ) -> "pd.DataFrame":
        """Build a table for the only truth, or one for each level, concatenated with a `level` column."""
        if None in self._levels:
            return build(self._levels[None])

        import pandas as pd

        tables = [
            build(rows).assign(level=level) for level, rows in self._levels.items() if with_whole or level != WHOLE
        ]
        columns = dict.fromkeys([tables[0].columns[0], "level", *(name for table in tables for name in table.columns)])
        return pd.concat(tables, ignore_index=True)[list(columns)]

    @cached_property
    def instability(self) -> "pd.DataFrame":
        """A row per method with several runs, and node: the node's mean IB between those runs."""
        import pandas as pd

        by_method = self._finest.instability[0]
        ids = self.data.graph.node_ids
        values = np.reshape(list(by_method.values()), -1)
        methods = pd.Index(list(by_method), dtype="str").repeat(len(ids))
        return pd.DataFrame({"method": methods, "node": np.tile(ids, len(by_method)), "instability": values})

    def _method_names(self) -> list[str]:
        """Name each partition's method.

        Partitions that the user gave count as runs of one method, "all", if their names all differ. Otherwise each
        distinct name is a method.
        """
        if not self.runs:
            names = self._listed_names
            return ["all"] * len(names) if len(set(names)) == len(names) else names
        runs = list(zip(*(self.runs[key] for key in ("method", "engine", "parameters")), strict=True))
        distinct = list(dict.fromkeys(runs))
        named = name_settings([(name, engine, json.loads(text)) for name, engine, text in distinct], briefly=True)
        label_of = dict(zip(distinct, named, strict=True))
        return [label_of[run].label for run in runs]

    def _check_size(self, table: str) -> None:
        check_table_sizes(self.data, len(self._listed_names), [table], int(self._finest.scores["n_communities"].sum()))

    def __repr__(self) -> str:
        return f"Scores, with {', '.join(table_names(self.data))}:\n{self.summary!r}"

    def _repr_html_(self) -> str:
        from gpufair.report import Report

        return f"{Report(self)._repr_html_()}<p>Scores, with the tables {', '.join(table_names(self.data))}.</p>"
