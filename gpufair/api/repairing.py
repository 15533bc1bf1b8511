"""Repairing given partitions."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from gpufair.api.detection import as_dataset, order_as_passed
from gpufair.api.loading import is_raw_source
from gpufair.api.scores import Scores
from gpufair.backend import get_device, to_host
from gpufair.core import UNASSIGNED, InputError, LabelBatch, Labels, NodeLabels, as_seeds
from gpufair.formats.labels.parsing import integer_labels, parse_labels
from gpufair.methods.repair import repair_labels
from gpufair.metrics import Scorer


def repair(
    graph: Any,
    labels: Any,
    *,
    seed: int | Iterable[int] = 0,
    attributes: str | Sequence[str] = (),
    device: str = "auto",
) -> Labels:
    """Reassign the nodes that the graph's evidence places elsewhere, splitting and merging communities as needed.

    It never sees a truth. It uses weights and ignores direction, and gives the same labels on every device.

    Parameters
    ----------
    graph
        A `Graph`, a `Dataset`, or anything that `load` reads.
    labels
        One partition or several, in any form that `evaluate` takes. −1 marks a node left out, which it may place.
    seed
        One seed, or one for each partition.
    attributes
        The names of node attributes or protected attributes that count as evidence, as categories.

    Returns
    -------
    numpy.ndarray
        int32 labels, in the shape and node order of an array that was given, and otherwise in the node order of `graph`
        as it was passed. If the given labels are integers, a community that survives keeps its label, so `repaired !=
        labels` marks the nodes that moved. If a cut labelled −1 and 1 gains further communities, its −1 becomes 0.

    Examples
    --------
    >>> two_cliques = [(a, b) for a in range(12) for b in range(a) if a // 6 == b // 6] + [(5, 6)]
    >>> gpufair.repair(two_cliques, [3, 3, 3, 3, 7, 3, 7, 7, 7, -1, 7, 7]).tolist()
    [3, 3, 3, 3, 3, 3, 7, 7, 7, 7, 7, 7]
    """
    data = as_dataset(graph)
    place = get_device(device)
    seeds = as_seeds(seed).tolist()
    given = parse_labels(labels, data, as_listed=is_raw_source(graph)).batch
    if len(seeds) not in (1, len(given)):
        raise InputError(f"Give one seed, or one for each of the {len(given):,} partitions, not {len(seeds):,}.")
    names = [attributes] if isinstance(attributes, str) else attributes
    found = repair_labels(data.graph, given, np.resize(seeds, len(given)).tolist(), place, sorted(set(names)))
    own_order = labels.order.within(data.graph) if isinstance(labels, NodeLabels) and labels.order else None
    order = own_order or order_as_passed(graph, data)
    repaired = NodeLabels.of(order.arranged(found), order)
    if (array := integer_labels(labels)) is not None and array.size == repaired.size:
        _restore_sides(np.asarray(repaired), to_host(array).reshape(repaired.shape), to_host(given.labels))
    is_batch = len(repaired) > 1 or getattr(labels, "shape", None) == repaired.shape
    return repaired if is_batch else cast(NodeLabels, repaired[0])


def _restore_sides(repaired: Labels, passed: NDArray[Any], parsed: Labels) -> None:
    """Restore the label −1 in each cut that was passed as −1 and 1 and still has two sides. Parsing made it 0."""
    was_cut = (passed == -1).any(axis=1) & (parsed != UNASSIGNED).all(axis=1)
    for row in np.flatnonzero(was_cut):
        if np.array_equal(np.unique(repaired[row]), [0, 1]):
            repaired[row] = 2 * repaired[row] - 1


def beside_repaired(scores: Scores, tie_seed: int) -> Scores:
    """Return scores for the partitions of `scores`, followed by a repaired version of each."""
    names = scores.summary["name"].tolist()[: len(scores.batch)]
    repaired = repair_labels(scores.data.graph, scores.batch, [0] * len(names), scores.scorer.device)
    return Scores(
        Scorer.by_level(scores.data, scores.scorer.device),
        LabelBatch.join([scores.batch, repaired]),
        data=scores.data,
        names=[*names, *(f"{name} repair=true" for name in names)],
        tie_seeds=as_seeds(tie_seed),
        matching=scores.matching,
        notes=scores.notes[len(scores.data.notes) :],
    )
