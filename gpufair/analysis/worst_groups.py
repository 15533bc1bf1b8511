"""The RMS IB of each run's worst-served protected group. No row holds it, so it is measured from the partitions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from gpufair.analysis.first_runs import FirstRuns
from gpufair.analysis.kinds import Kind
from gpufair.core import Floats, InputError, LabelBatch
from gpufair.core.groups import Grouping
from gpufair.metrics import Score, Scorer
from gpufair.metrics.intervals import Replicated
from gpufair.metrics.samples import weighted_mean

WORST_GROUP = Score(
    name="group_worst_ib_rms",
    compute=float,
    title="worst-group RMS IB",
    better="lower",
    range=(0, 1),
    needs="truth",
    family="protected",
)
# This many labels are read at once. If all jobs together have no more, every job is measured under any ranking.
_MOST_LABELS = 2**22


def with_worst_groups(kinds: Sequence[Kind], *, is_asked_for: bool) -> list[Kind]:
    """Add the score to the kinds that have a truth and groups: for every job or, in a large study, the first runs."""
    ok_jobs = [_jobs_with_groups(kind) for kind in kinds]
    is_small = sum(ok["n_nodes"].sum() for ok in ok_jobs) <= _MOST_LABELS
    return [
        _with_worst_group(kind, ok if is_asked_for or is_small else FirstRuns(kind, ok).jobs) if len(ok) else kind
        for kind, ok in zip(kinds, ok_jobs, strict=True)
    ]


def _jobs_with_groups(kind: Kind) -> pd.DataFrame:
    return kind.jobs[kind.jobs["group_ib_gap"].notna()] if "group_ib_gap" in kind.jobs else kind.jobs[:0]


def _with_worst_group(kind: Kind, chosen: pd.DataFrame) -> Kind:
    jobs = kind.jobs
    if WORST_GROUP.name not in jobs:
        try:
            jobs = jobs.assign(**{WORST_GROUP.name: pd.concat(_measure(kind, chosen))})
        except InputError:
            return kind
    return replace(kind, jobs=jobs, scores={**kind.scores, WORST_GROUP.name: WORST_GROUP})


def _measure(kind: Kind, chosen: pd.DataFrame) -> Iterator["pd.Series[float]"]:
    for _, jobs in chosen.groupby("graph_key", sort=False):
        scorer = kind.open_graph(jobs)
        step = max(1, _MOST_LABELS // scorer.data.graph.n_nodes)
        for some in (jobs.iloc[start : start + step] for start in range(0, len(jobs), step)):
            yield pd.Series(_of_runs(scorer, kind.read_labels(some)), some.index)


def _attributes(scorer: Scorer) -> Iterator[Grouping]:
    """Yield each attribute, but not their crossing, whose smallest groups would be the worst by luck."""
    return islice(scorer.groupings, max(1, len(scorer.groupings) - 1))


def _of_runs(scorer: Scorer, labels: LabelBatch) -> Floats:
    by_group = []
    for grouping in _attributes(scorer):
        scores = scorer.groups(labels, grouping)
        by_group.append(np.hypot(scores["ib_mean"], scores["ib_g"])[:, grouping.compared(scorer.data.labelled)])
    return np.asarray(np.hstack(by_group).max(axis=1))


def replicated_worst_group(scorer: Scorer, replicated: Replicated) -> Floats:
    """Return the score for each replicate of a labelled sample."""
    labelled = scorer.data.labelled
    by_group = [
        weighted_mean(replicated.bias**2, replicated.sample.replicates * (grouping.of_node[labelled] == group))
        for grouping in _attributes(scorer)
        for group in np.flatnonzero(grouping.compared(labelled))
    ]
    return np.asarray(np.sqrt(np.fmax.reduce(by_group)))
