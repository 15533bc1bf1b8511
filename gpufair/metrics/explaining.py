"""What became of single nodes and true communities, for any kind of truth and prediction."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import to_host
from gpufair.core import Cover, Floats, LabelBatch
from gpufair.core.arrays import sum_by
from gpufair.metrics.fates import Flows
from gpufair.metrics.scorer import Scorer


def labelled_bias(scorer: Scorer, labels: LabelBatch) -> Floats:
    """Return IB as [row, labelled node]."""
    bias = scorer.node_bias(labels)
    return bias if scorer.data.labelled is None else bias[:, scorer.data.labelled]


def flows_of(scorer: Scorer, labels: LabelBatch) -> Iterator[Flows | None]:
    """Yield each row's flows among the labelled nodes, or None unless both the row and the truth are partitions."""
    data = scorer.data
    batch = scorer.flattened(labels)[0].on_nodes(data.labelled)
    truth = data.labelled_part.truth
    stands_for = None if data.stands_for is None else data.stands_for[data.labelled]
    for row, overlaps in zip(to_host(batch.labels), batch.overlaps, strict=True):
        yield Flows.of(np.asarray(truth), row, stands_for) if isinstance(truth, np.ndarray) and not overlaps else None


def bias_by_node(scorer: Scorer, labels: LabelBatch) -> dict[str, Floats]:
    """Return `ib`, `ib_split` and `ib_merge` as [row, labelled node].

    The last two are NaN unless both the row and the truth are partitions.
    """
    if scorer.host_truth:
        return scorer.host_truth.by_node(scorer.for_host_truth(labels))
    bias = labelled_bias(scorer, labels)
    split_and_merge = {name: np.full(bias.shape, np.nan) for name in ("ib_split", "ib_merge")}
    for row, flows in enumerate(flows_of(scorer, labels)):
        if flows:
            for name, values in flows.split_and_merge().items():
                split_and_merge[name][row] = values
    return {"ib": bias, **split_and_merge}


def community_fates(scorer: Scorer, labels: LabelBatch) -> dict[str, NDArray[Any]]:
    """Return `ib_mean`, `fate` and `merged_with` as [row, true community].

    `merged_with` is another true community's number, or −1. Where communities overlap, there is no fate.
    """
    data = scorer.data
    truth = scorer.data.labelled_part.truth
    cover = Cover.of(truth)
    weights = (np.ones(cover.n_nodes) if data.stands_for is None else data.stands_for[data.labelled])[cover.nodes]
    totals = [sum_by(cover.communities, row[cover.nodes] * weights) for row in labelled_bias(scorer, labels)]
    shape = len(labels), cover.n_communities
    fate = np.full(shape, None)
    merged_with = np.full(shape, -1)
    for row, flows in enumerate(flows_of(scorer, labels)):
        if flows:
            fate[row], merged_with[row] = flows.fates()
    return {"ib_mean": totals / sum_by(cover.communities, weights), "fate": fate, "merged_with": merged_with}
