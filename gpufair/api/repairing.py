"""Repairing given partitions."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gpufair.api.detection import as_dataset, in_order_of
from gpufair.api.evaluation import Partitions, read_partitions, score_batch
from gpufair.api.scores import Scores
from gpufair.backend import get_device, to_host
from gpufair.core import Dataset, Graph, InputError, Labels, as_seeds
from gpufair.methods.repair import repair_labels
from gpufair.metrics.labels import as_int32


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
        int32 labels in the node order of `graph` as it was passed, and of an array's shape. Where the labels given
        are integers, a community that lives on keeps its own, so `repaired != labels` marks the nodes that moved.

    Examples
    --------
    >>> two_cliques = [(a, b) for a in range(12) for b in range(a) if a // 6 == b // 6] + [(5, 6)]
    >>> gpufair.repair(two_cliques, [3, 3, 3, 3, 7, 3, 7, 7, 7, -1, 7, 7]).tolist()
    [3, 3, 3, 3, 3, 3, 7, 7, 7, 7, 7, 7]
    """
    data, place, seeds = as_dataset(graph), get_device(device), as_seeds(seed).tolist()
    given = as_int32(to_host(read_partitions(labels, data, not isinstance(graph, Graph | Dataset), place).labels))
    if len(seeds) not in (1, len(given)):
        raise InputError(f"Give one seed, or one for each of the {len(given):,} partitions, not {len(seeds):,}.")
    names = [attributes] if isinstance(attributes, str) else attributes
    found = repair_labels(data.graph, given, np.resize(seeds, len(given)).tolist(), place, sorted(set(names)))
    found = in_order_of(graph, data, found)
    return found if len(found) > 1 or (getattr(labels, "shape", None) == found.shape) else np.asarray(found[0])


def beside_repaired(scores: Scores, tie_seed: int, device: str) -> Scores:
    """Return the scores of some given partitions, followed by those of each once repaired."""
    given, names, place = to_host(scores.labels), scores.summary["name"].tolist(), get_device(device)
    labels = np.vstack([given, repair(scores.data, given, device=device)])
    both = Partitions(
        labels, [*names, *(f"{name} repair=true" for name in names)], notes=scores.notes[len(scores.data.notes) :]
    )
    return score_batch(scores.data, both, place, tie_seed, None, scores.matching)
