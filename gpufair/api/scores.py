"""The tables of scores for a batch of partitions."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpufair.api.protected import n_sampled_runs
from gpufair.api.summary import inputs_of, mark, unused_inputs
from gpufair.backend import get_device
from gpufair.core import Counts, Cover, Dataset, Floats, LabelBatch, NodeOrder
from gpufair.core.groups import groupings_of
from gpufair.core.memory import require_memory
from gpufair.core.wording import counted
from gpufair.methods import METHODS
from gpufair.methods.naming import name_settings
from gpufair.metrics import Scorer, measure_instability
from gpufair.metrics.group import COMMUNITY_SCORES, PROPERTIES
from gpufair.metrics.protected import MIX_SCORES, community_balance
from gpufair.metrics.shuffles import TESTED_SCORES, measure_gaps, mix_by_chance, node_scores
from gpufair.metrics.trends import trend

if TYPE_CHECKING:
    import pandas as pd

# A row of a table at its largest, while it is being built or written.
_ROW_BYTES = 120
_PIECE_LABELS = 2**23


def table_names(data: Dataset) -> list[str]:
    """Return the tables of `Scores` that a data set calls for."""
    by_truth = ["instability"] if data.truth is None else ["communities", "nodes", "trends"]
    return [
        "summary",
        *by_truth,
        *([] if data.graph.groups is None else ["groups", "group_tests", "group_mix", "balance"]),
    ]


def check_table_sizes(data: Dataset, n_partitions: int, tables: Iterable[str], n_found: int = 0) -> None:
    """Refuse tables that cannot fit in memory. The partitions have `n_found` communities in all."""
    n_groups = sum(len(grouping.names) for grouping in groupings_of(data.graph))
    n_true = n_partitions * (data.n_true_communities or 0)
    n_rows = {"nodes": n_partitions * data.graph.n_nodes, "communities": 2 * n_true, "trends": n_true}
    n_rows |= {"groups": n_partitions * n_groups, "balance": max(n_found, n_partitions) * n_groups}
    for table in tables:
        subject = f"The {table} table of {counted(n_partitions, 'partition')}"
        require_memory(subject, _ROW_BYTES * n_rows.get(table, 0), "Use fewer partitions or groups, or do without it.")


class Scores:
    """Tables of scores for a batch of partitions, each computed when first asked for. They can be pickled.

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
        scorer: Scorer,
        batch: LabelBatch,
        *,
        names: Sequence[str],
        tie_seeds: Counts,
        matching: str,
        runs: Mapping[str, Sequence[Any]] | None = None,
        notes: Sequence[str] = (),
        summary: Mapping[str, NDArray[Any]] | None = None,
        is_empty: NDArray[np.bool_] | None = None,
    ) -> None:
        """Score a batch, unless its `summary` is given. The rows that `is_empty` marks get no scores."""
        self.scorer = scorer
        self.data = scorer.data
        self.batch = LabelBatch(batch.labels, batch.covers, NodeOrder(scorer.data.graph))
        self.tie_seeds = tie_seeds
        self.matching = matching
        self.runs = runs or {}
        self.notes = (*scorer.data.notes, *notes)
        self._listed_names = list(names)
        self._scores = summary or scorer.summary(batch, tie_seeds, matching)
        self._is_empty = np.zeros(len(batch), bool) if is_empty is None else is_empty

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "batch": self.batch.on_host()}
        state.pop("scorer", None)
        return state

    @property
    def labels(self) -> Any:
        """What was scored, a row per partition, in the order of `data.graph`. Every call that takes labels reads it.

        It is an array, as from `detect`, unless some rows are covers. Those then come out of it as `Cover`s.
        """
        return self.batch.for_user()

    @cached_property
    def scorer(self) -> Scorer:
        """After unpickling, perhaps on another machine."""
        return Scorer(self.data, get_device())

    @cached_property
    def _names(self) -> "pd.Index[str]":
        import pandas as pd

        return pd.Index(self._listed_names, dtype="str")

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """A row per partition: `name`, every score and, if gpufair found the partitions, `method` and `seed`.

        With protected groups it has the gaps and the mix by the first attribute. With no truth it has each
        partition's `instability`.
        """
        scores = {name: self._blanked(values) for name, values in self._scores.items()}
        scores["n_unassigned"] = self._scores["n_unassigned"]
        if self.data.truth is None:
            scores["instability"] = self._instability[1]
        summary = _frame(self._listed_names, scores)
        return summary.assign(method=self._method_names(), seed=self.runs["seed"]) if self.runs else summary

    @cached_property
    def communities(self) -> "pd.DataFrame":
        """A row per partition and true community: its properties, and how well its match serves it."""
        return self._table({"community": self._community_ids, **self.scorer.properties()}, self._matches)

    @cached_property
    def nodes(self) -> "pd.DataFrame":
        """A row per partition and labelled node: its true community or communities, and its individual bias."""
        self._check_size("nodes")
        known = slice(None) if self.data.labelled is None else self.data.labelled
        bias = self.scorer.node_bias(self.batch)[:, known]
        truth = self.data.labelled_part.truth
        names = truth.describe(range(truth.n_nodes)) if isinstance(truth, Cover) else self._community_ids[truth]
        described = {"node": self.data.graph.node_ids[known], "community": names}
        return self._table(described, {"ib": bias})

    @cached_property
    def trends(self) -> "pd.DataFrame":
        """A row per partition, property and score: Φ, the R² of its line, and two measures that need no line."""
        properties, pairs = self.scorer.properties(), list(product(PROPERTIES, COMMUNITY_SCORES))
        found = [
            {"phi": self.summary[f"phi_{name}_{score}"].to_numpy(), **trend(properties[name], self._matches[score])}
            for name, score in pairs
        ]
        described = dict(zip(("property", "score"), np.transpose(pairs), strict=True))
        return self._table(described, {key: np.column_stack([one[key] for one in found]) for key in found[0]})

    @cached_property
    def groups(self) -> "pd.DataFrame":
        """A row per partition, attribute and protected group: its size, IB, modularity and excess.

        `compared` is false for unknown values and tiny groups, which set no gap.
        """
        self._check_size("groups")
        tables = []
        for one in self.scorer.groupings:
            order = np.argsort(~one.is_known, kind="stable")
            scores = {name: values[:, order] for name, values in self.scorer.groups(self.batch, one).items()}
            table = self._table({"group": one.names[order], "size": one.sizes[order]}, scores)
            compared = np.tile(one.compared()[order], len(self._names))
            tables.append(table.assign(attribute=one.attribute, compared=compared))
        return self._by_partition(tables)

    @cached_property
    def group_tests(self) -> "pd.DataFrame":
        """A row per partition, attribute and score: the `worst` and `best` served groups, and the `gap` between them.

        `chance` is the mean gap when the nodes' groups are shuffled, and `p_value` the share of shuffles that reach it.
        """
        import pandas as pd

        pieces: dict[tuple[str, str], list[pd.DataFrame]] = {}
        for labels in self._pieces():
            for (score, values), one in product(node_scores(self.scorer, labels).items(), self.scorer.groupings):
                pieces.setdefault((one.attribute, score), []).append(pd.DataFrame(measure_gaps(one, score, values)))
        tables = []
        for one, score in product(self.scorer.groupings, TESTED_SCORES):
            found = pd.concat(pieces[one.attribute, score], ignore_index=True).drop(
                columns=["at_worst", "at_best", "p_tail"]
            )
            found.loc[self._is_empty] = np.nan
            tables.append(pd.DataFrame({"name": self._names, "attribute": one.attribute, "score": score}).join(found))
        return self._by_partition(tables)

    @cached_property
    def group_mix(self) -> "pd.DataFrame":
        """A row per partition, attribute and score of how communities mix the groups: its `value`, and its `chance`."""
        tables = []
        for one in self.scorer.groupings:
            value = np.column_stack(list(self.scorer.mix(self.batch, one).values()))
            chance = [np.column_stack(list(mix_by_chance(self.scorer, one, part).values())) for part in self._pieces()]
            described = {"attribute": np.repeat([one.attribute], len(MIX_SCORES)), "score": np.array(MIX_SCORES)}
            tables.append(self._table(described, {"value": value, "chance": np.concatenate(chance)}))
        return self._by_partition(tables)

    @cached_property
    def balance(self) -> "pd.DataFrame":
        """A row per partition, predicted community and protected group: the group's share there, less its overall."""
        import pandas as pd

        self._check_size("balance")
        tables = []
        for (row, name), one in product(enumerate(self._names), self.scorer.groupings):
            table = community_balance(one, self.batch.cover(row))
            table["first_node"] = self.data.graph.node_ids[table["first_node"]]
            tables.append(pd.DataFrame({"name": name, **table, "attribute": one.attribute}))
        return pd.concat(tables, ignore_index=True)

    def covers(self) -> list[Cover]:
        """Return each prediction as a `Cover`, whether or not it overlaps."""
        return [self.batch.cover(row) for row in range(len(self.batch))]

    def first_runs(self, most_methods: int) -> dict[str, LabelBatch]:
        """Return the first runs of the first methods, by name. Given partitions that share a name are one method's."""
        names, rows = self._listed_names, defaultdict(list)
        if self.runs:
            names = [name + own for name, own in zip(self._method_names(), self.marks(), strict=True)]
        for row in np.flatnonzero(~self._is_empty).tolist():
            rows[names[row]].append(row)
        return {
            name: self.batch.rows(own[: n_sampled_runs(self.data.graph.n_nodes)])
            for name, own in list(rows.items())[:most_methods]
        }

    def marks(self) -> list[str]:
        """Mark each partition whose method missed weights or direction (‡), or saw the groups (§).

        Nothing is known of given partitions.
        """
        import pandas as pd

        if not self.runs:
            return []
        jobs = pd.DataFrame(self.runs).assign(method=self._method_names(), graph_key="")
        unused, has_groups = (
            unused_inputs(jobs, inputs_of(self.data))[jobs["method"]],
            self.data.graph.groups is not None,
        )
        seeing = {name for name, method in METHODS.all().items() if method.uses_groups and has_groups}
        return [mark(False, own, "", name in seeing) for own, name in zip(unused, self.runs["method"], strict=True)]

    def _pieces(self) -> Iterator[LabelBatch]:
        step = max(1, _PIECE_LABELS // self.data.graph.n_nodes)
        return (self.batch.rows(slice(start, start + step)) for start in range(0, len(self._names), step))

    def _by_partition(self, tables: Sequence["pd.DataFrame"]) -> "pd.DataFrame":
        """Join tables that each have equally many rows for every partition, keeping a partition's rows together."""
        import pandas as pd

        owners = [np.arange(len(self._names)).repeat(len(table) // len(self._names)) for table in tables]
        return pd.concat(tables).iloc[np.argsort(np.concatenate(owners), kind="stable")].reset_index(drop=True)

    @cached_property
    def instability(self) -> "pd.DataFrame":
        """A row per method with several runs, and node: the node's mean IB between those runs."""
        import pandas as pd

        by_method, ids = self._instability[0], self.data.graph.node_ids
        values = np.reshape(list(by_method.values()), -1)
        methods = pd.Index(list(by_method), dtype="str").repeat(len(ids))
        return pd.DataFrame({"method": methods, "node": np.tile(ids, len(by_method)), "instability": values})

    @cached_property
    def _matches(self) -> dict[str, NDArray[Any]]:
        self._check_size("communities")
        return self.scorer.communities(self.batch, self.tie_seeds, self.matching)

    @cached_property
    def _instability(self) -> tuple[dict[str, Floats], Floats]:
        """Each method's instability by node, and each partition's."""
        methods = np.array(self._method_names())
        by_method, by_run = {}, np.full(len(methods), np.nan)
        for method in dict.fromkeys(methods.tolist()):
            if len(rows := np.flatnonzero((methods == method) & ~self._is_empty)) > 1:
                # A slice leaves the labels where they are, on a GPU or in a file.
                is_stretch = rows[-1] - rows[0] < len(rows)
                runs = self.batch.rows(slice(int(rows[0]), int(rows[-1]) + 1) if is_stretch else rows)
                by_method[method], by_run[rows] = measure_instability(runs, self.scorer.device)
        return by_method, by_run

    def _method_names(self) -> list[str]:
        """Name each partition's method. Given partitions are runs of one, or of one for each name that repeats."""
        if not self.runs:
            names = self._listed_names
            return ["all"] * len(names) if len(set(names)) == len(names) else names
        runs = list(zip(*(self.runs[key] for key in ("method", "engine", "parameters")), strict=True))
        distinct = list(dict.fromkeys(runs))
        named = name_settings([(name, engine, json.loads(text)) for name, engine, text in distinct], briefly=True)
        label_of = dict(zip(distinct, named, strict=True))
        return [label_of[run].label for run in runs]

    def _check_size(self, table: str) -> None:
        check_table_sizes(self.data, len(self._listed_names), [table], int(self._scores["n_communities"].sum()))

    def __repr__(self) -> str:
        return f"Scores, with {', '.join(table_names(self.data))}:\n{self.summary!r}"

    @property
    def _community_ids(self) -> NDArray[Any]:
        ids = self.data.community_ids
        return np.arange(self.data.n_true_communities or 0) if ids is None else ids

    def _table(self, described: Mapping[str, NDArray[Any]], scored: Mapping[str, NDArray[Any]]) -> "pd.DataFrame":
        """Join columns that hold for every partition with [partition, item] scores."""
        import pandas as pd

        n_partitions, n_items = next(iter(scored.values())).shape
        items = np.tile(np.arange(n_items), n_partitions)
        columns: dict[str, Any] = {"name": self._names.repeat(n_items)}
        columns |= {name: pd.Index(values).take(items) for name, values in described.items()}
        columns |= {name: self._blanked(values).reshape(-1) for name, values in scored.items()}
        return pd.DataFrame(columns, copy=False)

    def _blanked(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return scores with NaN for the partitions that assign no node."""
        return np.where(self._is_empty, np.nan, values.T).T if self._is_empty.any() else values


def _frame(names: Sequence[str], scores: Mapping[str, NDArray[Any]]) -> "pd.DataFrame":
    """Build a summary from whole blocks. pandas's own constructor takes longer than scoring a small graph does."""
    import pandas as pd
    import pyarrow as pa
    from pandas.api.internals import create_dataframe_from_blocks

    places: dict[str, list[int]] = {}
    columns = list(scores.values())
    for place, values in enumerate(columns):
        places.setdefault(values.dtype.char, []).append(place)
    blocks: list[Any] = [(np.array([columns[at] for at in own]), np.add(own, 1)) for own in places.values()]
    titles = _titles(("name", *scores))
    blocks.append((titles.dtype.__from_arrow__(pa.array(names, pa.large_string())), np.zeros(1, np.intp)))
    frame: pd.DataFrame = create_dataframe_from_blocks(blocks, pd.RangeIndex(len(names)), titles.view())
    return frame


@lru_cache(maxsize=8)
def _titles(names: tuple[str, ...]) -> Any:
    import pandas as pd

    return pd.Index(names, dtype="str")
