"""The table that ends a sweep, and the list that a dry run prints."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufair.api.protected import n_sampled_runs
from gpufair.api.summary import (
    INSTABILITY,
    LEGENDS,
    column,
    explain_marks,
    format_groups,
    lay_out,
    mark,
    unused_inputs,
)
from gpufair.backend import get_device
from gpufair.core import InputError, LabelBatch
from gpufair.core.wording import counted
from gpufair.metrics import Score, Scorer, measure_instability
from gpufair.metrics.instability import SAMPLE_GRAPHS, SAMPLE_RUNS
from gpufair.store import FAILURES, STATUSES, Store, find_labels, job_name, load_results, read_graph, read_rows
from gpufair.store.graphs import graph_facts, graph_paths
from gpufair.store.parts import read_facts, read_part
from gpufair.store.schema import BUILT_IN_SCORES, row_codes
from gpufair.sweep.listing import graph_title, setting_parameters
from gpufair.sweep.planning.job_states import JobStates
from gpufair.sweep.planning.plan import Plan

if TYPE_CHECKING:
    import pandas as pd

_MOST_REASONS = 10
_USED = ("used_weights", "used_direction")


@dataclass(frozen=True, repr=False)
class Outcome:
    """How a sweep ended. Printing it gives the closing table.

    Attributes
    ----------
    counts
        The number of planned jobs with each status.
    n_run
        The jobs run by this call. The others were already stored.
    summary
        A row per kind of graph and setting of a method, with mean scores over the jobs that are `ok`.
    """

    folder: Path
    n_planned: int
    n_run: int
    counts: Mapping[str, int]
    summary: "pd.DataFrame"
    reasons: Mapping[tuple[str, str, str], int]
    scores: Sequence[Score]
    of_groups: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def n_failed(self) -> int:
        """The jobs that failed or timed out."""
        return sum(self.counts[status] for status in FAILURES)

    def results(self) -> "pd.DataFrame":
        """Return the folder's rows, as `load_results` does."""
        return load_results(self.folder)

    def __repr__(self) -> str:
        lines, has = [], self.summary.notna().any()
        for graph, block in self.summary.groupby("graph", sort=False):
            tested = self.of_groups.get(str(graph))
            # A gap means little without its groups and its chance level, so bare means stand in only for lack of those.
            shown = [
                one for one in self.scores if not (tested and one.family == "protected" and one.name in BUILT_IN_SCORES)
            ]
            lines += [*wrap(str(graph), 80), *_tables(block, shown), *(tested or ()), ""]
        lines.append("Scores are means over the jobs that are ok. NMI, ARI and Q (modularity) measure\nquality.")
        present = {
            name for score in (*self.scores, INSTABILITY) if has[score.name] for name in (score.family, score.name)
        }
        lines += [legend for family, legend in LEGENDS.items() if family in present]
        if not all(self.of_groups.values()):
            lines.append("Gaps between groups cannot be tested against chance without the stored labels.")
        lines += explain_marks(map(_marks, self.summary.to_dict("records")))
        lines.append("")
        for (method, status, reason), n_jobs in Counter(self.reasons).most_common(_MOST_REASONS):
            lines.append(f"{method}, {n_jobs:,} {status}: {reason}")
        if len(self.reasons) > _MOST_REASONS:
            lines.append("More reasons are in the reason column of the results.")
        tally = ", ".join(f"{n_jobs:,} {status}" for status, n_jobs in self.counts.items() if n_jobs)
        lines.append(f"{sum(self.counts.values()):,} of {counted(self.n_planned, 'planned job')} finished: {tally}.")
        return "\n".join(lines)


def _marks(row: Mapping[Any, Any]) -> str:
    return mark(row["given_true_k"], row["unused"], "", row["uses_groups"] and not math.isnan(row["group_imbalance"]))


def _name(row: Mapping[Any, Any]) -> str:
    return f"{row['method']}{_marks(row)} ({row['engine']}) {row['parameters']}".strip()


def _tables(block: "pd.DataFrame", scores: Sequence[Score]) -> Iterator[str]:
    """Yield the lines about one kind of graph: the main scores, then any between groups, then the user's own."""
    rows, has = block.to_dict("records"), block.notna().any()
    names = list(map(_name, rows))
    ok = ["ok", *(f"{r['n_ok']}" + (f"/{r['n_planned']}" if r["n_ok"] < r["n_planned"] else "") for r in rows)]
    has_covers = (block["omega"].notna() & block["ari"].isna()).any()
    scores = [score for score in scores if has_covers or score.needs != "cover" or score.family == "yours"]
    lacks_truth = has["n_communities"] and not has["ib_g"]
    main = ("quality", "count") if lacks_truth else ("quality", "individual", "group")
    for families in (main, ["protected"], ["yours"]):
        shown = [score for family in families for score in scores if score.family == family and score.heading]
        shown += [INSTABILITY] if lacks_truth and families is main else []
        shows_blanks = families is main and not lacks_truth and not has_covers
        if shown := [score for score in shown if has[score.name] or (shows_blanks and score.needs != "cover")]:
            yield from lay_out(names, [ok, *(column(score.heading or "", score, rows) for score in shown)])


def summarise(store: Store, states: JobStates, *, n_run: int) -> Outcome:
    """Average the planned jobs' scores, a part at a time. Rows of other sweeps in the store are left out."""
    import pandas as pd

    plan, averaged = states.plan, [score.name for score in states.plan.scores]
    kinds: dict[tuple[str, str], int] = {}
    kind_of = np.array([kinds.setdefault(graph.kind, len(kinds)) for graph in plan.graphs])
    n_groups = len(kinds) * len(plan.settings)
    sums, n_defined = np.zeros((2, len(averaged), n_groups))
    n_ok, used = np.zeros(n_groups, np.int64), np.zeros((len(_USED), n_groups), bool)
    reasons: Counter[tuple[str, str, str]] = Counter()
    for stored in read_rows(
        store, ["graph_key", "method_key", "seed", "method", "status", "reason", *_USED, *averaged]
    ):
        # A job has a row for each truth, and the last of them stands for it.
        jobs_backwards = row_codes(stored.select(["graph_key", "method_key", "seed"]))[::-1]
        stored = stored.take(np.sort(len(stored) - 1 - np.unique(jobs_backwards, return_index=True)[1]))
        positions, graphs, settings, _ = states.locate(stored)
        rows, groups = stored.take(positions), kind_of[graphs] * len(plan.settings) + settings
        is_ok = pc.equal(rows["status"], "ok")
        np.add.at(n_ok, groups[is_ok.to_numpy()], 1)
        for own, name in zip(used, _USED, strict=True):
            own[groups[rows[name].to_numpy()]] = True
        for index, name in enumerate(averaged):
            values = rows[name].to_numpy()
            sums[index] += np.bincount(groups, np.nan_to_num(values), n_groups)
            n_defined[index] += np.bincount(groups, ~np.isnan(values), n_groups)
        reasons.update(_reasons(rows.filter(pc.invert(is_ok))))
    means = np.divide(sums, n_defined, out=np.full_like(sums, np.nan), where=n_defined > 0)
    summary = pd.DataFrame(_groups(plan, kind_of)).assign(n_ok=n_ok, **dict(zip(averaged, means, strict=True)))
    summary["instability"], summary["unused"], of_groups = np.nan, "", {}
    for kind in range(len(kinds)):
        block, first = (
            summary[kind * len(plan.settings) : (kind + 1) * len(plan.settings)],
            int(np.argmax(kind_of == kind)),
        )
        ran = block.index[block["n_ok"] > 0]
        jobs = pd.DataFrame({"method": ran, "graph_key": "", **dict(zip(_USED, used[:, ran], strict=True))})
        summary.loc[ran, "unused"] = unused_inputs(jobs, _inputs_of(store, plan.graphs[first].key))
        if block["group_imbalance"].notna().any():
            of_groups[block["graph"].iloc[0]] = _about_groups(
                store, states, first, list(map(_name, summary.loc[block.index].to_dict("records")))
            )
        if block["ib_g"].isna().all():
            each = [_instability(store, states, graph) for graph in np.flatnonzero(kind_of == kind)[:SAMPLE_GRAPHS]]
            summary.loc[block.index, "instability"] = pd.DataFrame(each).mean().to_numpy()
    counts = {state: n_jobs for state, n_jobs in states.counts().items() if state in STATUSES}
    return Outcome(store.path, plan.n_jobs, n_run, counts, summary, reasons, plan.scores, of_groups)


def _inputs_of(store: Store, key: str) -> list[bool]:
    """Tell whether a stored graph has weights and direction, without reading it."""
    with suppress(InputError, OSError):
        return [
            "weight" in read_facts(graph_paths(store, key)[0])["columns"],
            graph_facts(store, key).get("directed", False),
        ]
    return [False, False]


def _about_groups(store: Store, states: JobStates, index: int, names: Sequence[str]) -> list[str]:
    """Return lines about the protected groups of one graph, or none if it or its labels are not in the store."""
    graph, settings = states.plan.graphs[index], states.plan.settings
    with suppress(InputError):
        data = read_graph(store, graph.key)
        seeds = [
            states.seeds(index, number, "ok")[: n_sampled_runs(data.graph.n_nodes)] for number in range(len(settings))
        ]
        jobs = [
            job_name(graph.key, setting.key, seed) for setting, own in zip(settings, seeds, strict=True) for seed in own
        ]
        labels = iter(find_labels(store, jobs))
        runs = {
            name: LabelBatch.join(list(islice(labels, len(own))))
            for name, own in zip(names, seeds, strict=True)
            if len(own)
        }
        if runs:
            where = "of the first graph, " if graph.generator or graph.member else ""
            return [
                "",
                f"Protected groups, {where}over each method's first runs",
                *format_groups(Scorer(data, get_device("cpu")), runs),
            ]
    return []


def _instability(store: Store, states: JobStates, index: int) -> list[float]:
    """Return each setting's instability over its first runs, on a graph that has no truth to judge it by."""
    graph, settings = states.plan.graphs[index], states.plan.settings
    found = []
    for number, setting in enumerate(settings):
        seeds = states.seeds(index, number, "ok")[:SAMPLE_RUNS]
        if len(seeds) > 1:
            found.append(math.nan)
            with suppress(InputError):  # The labels may be lost.
                _n_nodes(store, graph.key)
                labels = find_labels(store, [job_name(graph.key, setting.key, seed) for seed in seeds])
                found[-1] = float(measure_instability(labels, get_device("cpu"))[0].mean())
        else:
            found.append(0.0 if len(seeds) and not setting.method.randomised else math.nan)
    return found


def _n_nodes(store: Store, key: str) -> int:
    return len(read_part(graph_paths(store, key)[1], ["id"]))


def _reasons(rows: pa.Table) -> dict[tuple[str, str, str], int]:
    distinct = rows.group_by(["method", "status", "reason"], use_threads=False).aggregate([([], "count_all")])
    return {(row["method"], row["status"], row["reason"]): row["count_all"] for row in distinct.to_pylist()}


def _groups(plan: Plan, kind_of: np.ndarray[Any, Any]) -> Iterator[dict[str, Any]]:
    spelt = setting_parameters(plan.settings)
    for first, n_graphs in zip(*np.unique(kind_of, return_index=True, return_counts=True)[1:], strict=True):
        graph = plan.graphs[first]
        title = graph_title(graph) + (f" ({counted(n_graphs, 'graph')})" if graph.generator or graph.member else "")
        for setting, parameters in zip(plan.settings, spelt, strict=True):
            yield {
                "graph": title,
                "method": setting.method.name,
                "engine": setting.engine_name,
                "parameters": parameters,
                "given_true_k": setting.given_true_k,
                "uses_groups": setting.method.uses_groups,
                "n_planned": int(n_graphs) * len(setting.seeds),
            }
