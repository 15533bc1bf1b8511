"""What a user's method returns, as a label for each node."""

import os
from collections.abc import Mapping, Set
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import is_gpu_array, to_host
from gpufair.core import UNASSIGNED, Graph, InputError, Labels
from gpufair.core.arrays import distinct
from gpufair.metrics.labels import as_int32

_SOURCE = "The method's result"


def as_labels(returned: Any, graph: Graph) -> Labels:
    """Return a partition in any form that `evaluate` reads as new int32 labels in node order. −1 leaves a node out.

    Overlapping communities come packed.
    """
    wanted = (
        f"The method must return a label for each of the {graph.n_nodes} nodes, or their communities, but it returned"
    )
    if returned is None or isinstance(returned, Real) or (isinstance(returned, str) and not os.path.isfile(returned)):  # noqa: PTH113
        raise InputError(f"{wanted} {'None' if returned is None else type(returned).__name__}.")
    if np.ma.is_masked(returned):
        raise InputError(f"{wanted} missing values.")
    labels = _in_node_order(returned)
    if labels is None:
        return _by_node(returned, graph)
    if labels.shape not in ((graph.n_nodes,), (1, graph.n_nodes)):
        raise InputError(f"{wanted} shape {labels.shape}.")
    labels = labels.reshape(-1)
    if labels.dtype.kind == "f":
        if not (np.isfinite(labels) & (labels == np.rint(labels))).all():
            raise InputError(f"{wanted} missing or fractional values.")
        labels = np.where(
            labels == UNASSIGNED, UNASSIGNED, labels if abs(labels).max() < 2**31 else distinct(labels)[1]
        )
        labels = labels.astype(np.int32)
    # As in `evaluate`, labels of just −1 and 1 are the two sides of a cut.
    if labels.dtype.kind in "US" or (labels.min() == -1 and labels.max() == 1 and labels.all()):
        return distinct(labels)[1]
    return np.array(as_int32(labels[np.newaxis])[0], np.int32)


def _in_node_order(returned: Any) -> NDArray[Any] | None:
    """Return a plain array or list of numbers or text as an array. Anything else needs the readers."""
    if isinstance(returned, list | tuple | range):
        if len(returned) and isinstance(returned[0], list | tuple | Set | Mapping | np.ndarray):
            return None
    elif not (isinstance(returned, np.ndarray) or (is_gpu_array(returned) and not hasattr(returned, "index"))):
        # Other libraries' arrays, such as PyTorch's, carry no ids either.
        is_array = hasattr(returned, "__array__") and not any(hasattr(returned, key) for key in ("index", "to_pandas"))
        if not is_array:
            return None
    with suppress(ValueError):
        if (labels := to_host(returned)).dtype.kind in "iubfUS":
            return labels
    return None


def _by_node(returned: Any, graph: Graph) -> Labels:
    """Match by id, as `evaluate` does, or else by the nodes' numbers, which are what `graph.edges` holds.

    Every node that has an edge must be named, so the two cannot both fit unless they agree on those.
    A cover may leave nodes out, if that leaves just one reading.
    """
    from gpufair.formats.labels.label_tables import LabelRequest
    from gpufair.formats.labels.matching import Nodes
    from gpufair.formats.labels.predictions import read_predictions
    from gpufair.formats.tables.names import show_some

    def read(ids: NDArray[Any], *, may_miss: bool = False) -> Labels:
        nodes = Nodes(ids)
        request = LabelRequest("predicted", nodes.are_nodes, graph.n_nodes, graph.n_nodes - graph.n_isolated)
        found = read_predictions(returned, nodes, request, None, None, in_own_order=False, name=_SOURCE)
        if len(found.labels) > 1:
            raise InputError(f"The method must return one partition, but it returned {len(found.labels):,}.")
        may_miss &= found.labels.shape[1] > graph.n_nodes
        if (is_missing := ~found.is_named[0] & (graph.degrees > 0)).any() and not may_miss:
            raise InputError(f"{_SOURCE} has no label for {show_some(ids[is_missing])}. Give -1 to leave a node out.")
        return np.asarray(found.labels[0])

    # A generator can be read only once.
    returned = list(returned) if hasattr(returned, "__next__") else returned
    try:
        return read(graph.node_ids)
    except InputError:
        if graph.ids is not None:
            with suppress(InputError):
                return read(np.arange(graph.n_nodes))
        readings = []
        for ids in (graph.node_ids, np.arange(graph.n_nodes)):
            with suppress(InputError):
                readings.append(read(ids, may_miss=True))
        if readings and np.array_equal(readings[0], readings[-1]):
            return readings[0]
        raise
