"""`choose`: compare some methods, let the analysis pick one, and take that one's most typical run."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from gpufair.analysis.choice import Basis, ChosenMethod, pick
from gpufair.analysis.text.choice import choice_answer
from gpufair.analysis.text.kind_answer import Answer
from gpufair.analysis.text.terminal import summarise
from gpufair.api import Scores, compare, load
from gpufair.api.detection import order_as_passed
from gpufair.api.loading import TruthColumns
from gpufair.backend import numbered, to_host
from gpufair.choosing.field import default_field, default_seeds
from gpufair.core import Cover, Floats, InputError, LabelBatch, Labels, NodeOrder
from gpufair.metrics import measure_instability
from gpufair.report import Report
from gpufair.report.output.page import render_for_notebook


@dataclass(frozen=True, eq=False, repr=False)
class Choice:
    """One partition, and why it was chosen. Printing it gives a table of the methods and the answer.

    Attributes
    ----------
    method
        The chosen method, with the parameters that tell it from the others.
    basis
        What it was chosen by: "truth", "sample", "count" or "guess".
    labels
        A label per node, in the order that `detect` gives. Communities are numbered from 0, largest first. A method
        that finds overlapping communities gives a `Cover`.
    nodes
        A row per node: its `id`, its `community`, its `instability` over the method's runs, and any `name`.
    report, scores
        The `Report` behind the choice, and the `Scores` of every run.
    """

    method: str
    basis: Basis
    labels: Any
    nodes: pd.DataFrame
    report: Report
    scores: Scores
    _answer: Answer = field(kw_only=True)

    def answer(self) -> str:
        """Return the reasons for the choice, in plain sentences."""
        return str(self._answer)

    def __repr__(self) -> str:
        return summarise(self.report.analysis, said=self._answer)

    def _repr_html_(self) -> str:
        return render_for_notebook(self.report.analysis, said=self._answer)


def choose(
    data: Any,
    n_communities: int | None = None,
    methods: Any = None,
    *,
    seeds: int | Iterable[int] | None = None,
    rank_by: str = "nodes",
    device: str = "auto",
    progress: bool = True,
    truth: Any = None,
    truth_column: TruthColumns = None,
    **options: Any,
) -> Choice:
    """Run a field of methods on one graph, and return the partition that suits it best.

    The pick is by the truth or the labelled sample, if there is one; else by `n_communities`; and else a guess.

    Parameters
    ----------
    data
        A `Dataset`, or anything that `load` reads, to which `truth`, `truth_column` and `options` are passed.
    n_communities
        Roughly how many communities you expect. Tiny communities hardly count towards it.
    methods
        As in `compare`. By default they are Leiden at seven resolutions from 1/8 to 8, `infomap`, `significance` and
        `label-propagation`, with `consensus` on graphs of up to 50,000 edges.
    seeds
        As in `compare`. By default each method runs five times, or three times on over a million edges.
    rank_by
        Who counts when the truth picks, as in `Report`: "nodes", "communities" or "groups".
    progress
        Whether to show a progress bar in a terminal or a notebook.

    Examples
    --------
    >>> choice = gpufair.choose(gpufair.load("karate").graph, n_communities=2)
    >>> str(choice.basis), choice.nodes["community"].nunique()
    ('count', 2)
    """
    opened = load(data, truth=truth, truth_column=truth_column, **options)
    graph = opened.graph
    is_count = isinstance(n_communities, Integral) and 1 <= n_communities <= graph.n_nodes
    if n_communities is not None and not is_count:
        raise InputError(
            f"The number of communities must be a whole number from 1 to {graph.n_nodes:,}, not {n_communities!r}."
        )
    if rank_by != "nodes" and opened.truth is None:
        raise InputError(f"Ranking by {rank_by} needs a truth. Without one, leave rank_by out.")
    if methods is None:
        methods = default_field(graph, n_communities if opened.truth is None else None, device)
    seeds = default_seeds(graph) if seeds is None else seeds
    scores = compare(opened, methods, seeds=seeds, device=device, progress=progress, k=n_communities)
    report = Report(scores, rank_by=rank_by)
    picked = pick(report.analysis, n_communities)
    typical, instability = _typical_run(scores, report, picked)
    order = order_as_passed(data, opened)
    return Choice(
        picked.method,
        picked.basis,
        typical.in_order(order)[0],
        _node_table(typical, instability, order),
        report,
        scores,
        _answer=choice_answer(report.analysis.findings, picked),
    )


def _typical_run(scores: Scores, report: Report, picked: ChosenMethod) -> tuple[LabelBatch, Floats]:
    """Return the chosen method's run that is nearest to its others, and each node's instability over them all.

    The truth has no say in which run that is: with few labels, it would pick the luckiest.
    """
    jobs = next(iter(report.analysis.kinds.values())).kind.jobs
    rows = jobs.loc[jobs["method"] == picked.method, "job"].to_numpy()
    runs = scores.scorer.flattened(scores.batch.rows(rows))[0]
    instability = np.full(runs.n_nodes, np.nan)
    distances = np.zeros(1)
    if len(runs) > 1:
        instability, distances = measure_instability(runs, scores.scorer.device)
    row = int(np.argmin(distances.round(12)))
    if runs.overlaps[row]:
        cover = runs.cover(row).filled()
        renumbered = Cover.from_pairs(cover.nodes, _largest_first(cover.communities), cover.n_nodes)
        return LabelBatch.of(renumbered), instability
    return LabelBatch.of(_largest_first(numbered(to_host(runs.labels[row])))), instability


def _largest_first(communities: Any) -> Labels:
    """Return communities that are numbered from 0 in the order of their sizes."""
    ranks = np.argsort(np.argsort(-np.bincount(communities), kind="stable"))
    return np.asarray(ranks[communities], np.int32)


def _node_table(typical: LabelBatch, instability: Floats, order: NodeOrder) -> pd.DataFrame:
    """Return a row for each node or, where communities overlap, for each membership."""
    cover = typical.in_order(order).cover(0)
    nodes = order.arranged(np.arange(cover.n_nodes))[cover.nodes]
    graph = order.graph
    table = pd.DataFrame(
        {"id": graph.node_ids[nodes], "community": cover.communities, "instability": instability[nodes]}
    )
    return table if graph.node_names is None else table.assign(name=graph.node_names[nodes])
