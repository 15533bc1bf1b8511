"""Scoring predicted partitions against the truth."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.api.loading import integer_array, is_integer_array, keyword_hint, open_source
from gpufair.api.scores import Scores
from gpufair.backend import Device, get_device, is_gpu_array, to_host
from gpufair.core import UNASSIGNED, Counts, Cover, Dataset, DeviceArray, Floats, Graph, InputError, as_seeds
from gpufair.core.cover import stack_rows
from gpufair.formats import ReadOptions
from gpufair.formats.options import LABEL_FORMATS, UNASSIGNED_POLICIES, check_choice
from gpufair.metrics import Scorer, check_matching, measure_instability


@dataclass(frozen=True)
class Partitions:
    """[partition, node] labels that the caller no longer holds. `sources` names each for messages."""

    labels: DeviceArray
    names: Sequence[str]
    sources: Sequence[str] | None = None
    notes: Sequence[str] = ()
    runs: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def source(self, index: int) -> str:
        if self.sources is not None:
            return self.sources[index]
        return "The prediction" if len(self.names) == 1 else f"Partition {self.names[index]}"


def evaluate(
    graph: Any,
    truth: Any = None,
    predicted: Any = None,
    *,
    device: str = "auto",
    tie_seed: int | Iterable[int] = 0,
    matching: str = "greedy",
    unassigned: str = "error",
    names: Sequence[str] | None = None,
    truth_column: str | int | None = None,
    predicted_columns: str | Sequence[str | int] = (),
    predicted_format: str = "auto",
    predicted_header: bool | None = None,
    predicted_sheet: str | None = None,
    **options: Any,
) -> Scores:
    """Score one partition or a batch for individual fairness, group fairness and quality.

    Parameters
    ----------
    graph
        A `Graph`, a `Dataset`, or anything that `load` reads.
    truth, predicted
        A path, an array, a dict, a Series, a frame, a list of sets, or a clustering of igraph or CDlib. Whatever
        carries ids is matched by id; arrays follow the node order of `graph` as it was passed. Several partitions
        are a (partitions, n) array, a frame's columns, a list, or a dict by name. `truth` may be None if `graph`
        has one, or with `truth_column`. With no truth at all, the scores that need one are NaN.
        Communities may overlap. They can then also be a `Cover`, or a sparse matrix of nodes × communities.
    tie_seed
        Breaks ties in the matching of communities: one seed, or one for each partition.
    matching
        "optimal" matches communities for the greatest total Jaccard index, and not greedily.
    unassigned
        "singleton" scores a node that a prediction leaves out (absent, empty or −1) as a community of its own.
    names
        A name for each partition.
    predicted_columns, predicted_format, predicted_header, predicted_sheet, **options
        How to read files, and `groups=`, the protected groups. See `gpufair.formats.ReadOptions`.

    Notes
    -----
    A node's IB is 1 − t / √(|A|·|B|), where A and B are its true and predicted communities and t is their overlap.
    `ib_mean` and `ib_g` are its mean and standard deviation over nodes. Each Φ is (2/π)·arctan of the slope of the true
    communities' scores on one of their properties, scaled to run from 0 to 1.

    `ib_g` and Φ are also near 0 when every node fares equally badly, so read them beside `ib_mean`. NMI rises as
    communities are split; ARI does not.

    Examples
    --------
    >>> barbell = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]
    >>> scores = gpufair.evaluate(barbell, [0, 0, 0, 1, 1, 1], [{0, 1, 2, 3}, {4, 5}])
    >>> round(float(scores.summary["ib_g"][0]), 4)
    0.209
    """
    check_matching(matching)
    check_choice("unassigned", unassigned, UNASSIGNED_POLICIES)
    check_choice("predicted_format", predicted_format, LABEL_FORMATS)
    if predicted is None:
        raise InputError("There is nothing to score: give the predicted labels.")
    reading, place = ReadOptions.from_keywords(options), get_device(device)
    with keyword_hint():
        data = open_source(graph, truth, truth_column, reading)
        in_own_order = not isinstance(graph, Graph | Dataset)
        columns = (predicted_columns,) if isinstance(predicted_columns, str | int) else tuple(predicted_columns)
        batch = None if columns else _from_array(predicted, data.graph, in_own_order, place)
        if batch is None:
            request: dict[str, Any] = {
                "columns": columns,
                "format": predicted_format,
                "header": predicted_header,
                "sheet": predicted_sheet,
            }
            request |= {"id_column": reading.id_column, "comments": reading.comments, "encoding": reading.encoding}
            request["overlapping"] = reading.overlapping
            batch = _read_batch(predicted, data, in_own_order, request)
        if names is not None:
            if isinstance(names, str) or len(names) != len(batch.names):
                raise InputError(f"names must list a name for each of the {len(batch.names):,} partitions.")
            batch = replace(batch, names=[str(name) for name in names])
        return score_batch(data, batch, place, tie_seed, unassigned, matching)


def instability(labels: Any, *, device: str = "auto") -> Floats:
    """Return each node's mean IB between pairs of runs: how far its company is at the mercy of the seed.

    It needs no truth and no graph. 0 means that every run agrees, which they can also do in error. Beyond 17 runs
    each is compared with 16 others, so the cost grows only in step with their number.

    Parameters
    ----------
    labels
        A (runs, n) array of integers or a list of covers, as `detect` returns. −1 leaves a node on its own.

    Examples
    --------
    >>> gpufair.instability([[0, 0, 1, 1], [5, 5, 6, 7]]).round(2).tolist()
    [0.0, 0.0, 0.29, 0.29]
    """
    if isinstance(labels, list | tuple) and labels and all(isinstance(one, Cover) for one in labels):
        if len({one.n_nodes for one in labels}) > 1:
            raise InputError("Every cover must be of the same nodes.")
        return measure_instability(stack_rows([one.pack() for one in labels]), get_device(device), labels[0].n_nodes)[0]
    try:
        batch = labels if is_gpu_array(labels) else np.asarray(labels)
    except ValueError:
        raise InputError("Every run must have a label for each of the same nodes.") from None
    if hasattr(labels, "columns"):
        raise InputError("A frame has a column per run, but this takes a row per run. Pass frame.to_numpy().T.")
    return measure_instability(batch, get_device(device))[0]


def score_batch(
    data: Dataset,
    batch: Partitions,
    device: Device,
    tie_seed: int | Iterable[int],
    unassigned: str | None,
    matching: str,
    summary: dict[str, NDArray[Any]] | None = None,
) -> Scores:
    """Score a batch, unless its `summary` is given. With no policy for `unassigned`, −1 is a node on its own."""
    scorer, tie_seeds = Scorer(data, device), as_seeds(tie_seed)
    summary = summary or scorer.summary(batch.labels, tie_seeds, matching)
    is_empty, notes = np.zeros(len(batch.names), bool), [*data.notes, *batch.notes]
    # The scores count the nodes left out, which saves a pass over labels that have none.
    if unassigned is not None and summary["n_unassigned"].any():
        if batch.sources is None and _rename_sides(batch.labels, summary, device):
            summary = scorer.summary(batch.labels, tie_seeds, matching)
        is_empty = summary["n_unassigned"] == data.graph.n_nodes
        notes += [
            f"{batch.source(int(index))} assigns no node: its scores are empty." for index in is_empty.nonzero()[0]
        ]
        if unassigned == "error":
            _refuse_gaps(data.graph, batch, np.flatnonzero((summary["n_unassigned"] > 0) & ~is_empty), device)
    return Scores(
        data,
        scorer,
        batch.labels,
        tie_seeds,
        names=batch.names,
        summary=summary,
        is_empty=is_empty,
        matching=matching,
        runs=batch.runs,
        notes=notes,
    )


def read_partitions(labels: Any, data: Dataset, in_own_order: bool, device: Device) -> Partitions:
    """Read partitions in any form, with no reading options."""
    return _from_array(labels, data.graph, in_own_order, device) or _read_batch(labels, data, in_own_order, {})


def _from_array(predicted: Any, graph: Graph, in_own_order: bool, device: Device) -> Partitions | None:
    """Take integer arrays with a label for each node as they are, and leave anything else to the readers."""
    shape = (graph.n_nodes,)
    if isinstance(predicted, list | tuple) and len(predicted) == graph.n_nodes:
        predicted = integer_array(predicted)
    if isinstance(predicted, list | tuple) and predicted:
        # A list of lists may also hold communities, but then no node is in two and no list is as long as the graph.
        is_batch = len(predicted) > 1 and all(type(row) is list and len(row) == graph.n_nodes for row in predicted)
        predicted = list(map(integer_array, predicted)) if is_batch else predicted
        if not all(is_integer_array(rows) and rows.shape[-1:] == shape and rows.ndim < 3 for rows in predicted):
            return None
        is_on_host = all(isinstance(rows, np.ndarray) for rows in predicted)
        predicted = np.vstack(predicted) if is_on_host else device.stack(predicted)
    if not (is_integer_array(predicted) and predicted.shape[-1:] == shape and predicted.ndim < 3 and predicted.size):
        return None
    labels = _private_copy((to_host(predicted) if device.arrays is np else predicted).reshape(-1, graph.n_nodes))
    nodes = graph.source_nodes
    if in_own_order and nodes and nodes.listed is not None and (np.diff(nodes.listed) < 0).any():
        if nodes.kept is not None or nodes.own_order is None:
            return None
        labels = labels[:, _beside(labels, np.argsort(nodes.own_order), device)]
    return Partitions(labels, list(map(str, range(len(labels)))))


def _private_copy(labels: DeviceArray) -> DeviceArray:
    """Copy labels, so that the tables built later are right whatever becomes of the caller's array."""
    if is_gpu_array(labels):
        return labels.copy()
    # Read as unsigned, negative labels are large too, so one pass shows whether all fit in 32 bits.
    fits = np.can_cast(labels.dtype, np.int32) or labels.view(labels.dtype.str.replace("i", "u")).max() < 2**31
    return labels.astype(np.int32 if fits else labels.dtype, order="C")


def _beside(labels: DeviceArray, indices: NDArray[Any], device: Device) -> DeviceArray:
    """Return indices where the labels are: on the host or on the GPU."""
    return device.to_device(indices) if is_gpu_array(labels) else indices


def _read_batch(predicted: Any, data: Dataset, in_own_order: bool, reading: dict[str, Any]) -> Partitions:
    from gpufair.formats.labels.label_tables import LabelRequest
    from gpufair.formats.labels.matching import Nodes
    from gpufair.formats.labels.predictions import read_predictions

    n_nodes, nodes = data.graph.n_nodes, Nodes.of(data.graph)
    n_connected, n_dropped = n_nodes - data.graph.n_isolated, len(nodes.ids) - n_nodes
    request = LabelRequest("predicted", nodes.are_nodes, n_nodes, n_connected, n_dropped, **reading)
    found = read_predictions(predicted, nodes, request, data.truth, data.truth_column, in_own_order=in_own_order)
    return Partitions(found.labels, found.names, found.sources, found.notes)


def _rename_sides(labels: DeviceArray, summary: dict[str, NDArray[Any]], device: Device) -> bool:
    """Rename −1 in the partitions whose labels are just −1 and 1, and tell whether there were any."""
    n_unassigned = summary["n_unassigned"]
    rows = np.flatnonzero((n_unassigned > 0) & (summary["n_communities"] == n_unassigned + 1))
    if len(rows):
        rows = rows[to_host(labels[_beside(labels, rows, device)].max(axis=1)) == 1]
        chosen = _beside(labels, rows, device)
        labels[chosen] = (labels[chosen] == 1).astype(labels.dtype)
    return len(rows) > 0


def _refuse_gaps(graph: Graph, batch: Partitions, rows: Counts, device: Device) -> None:
    from gpufair.formats.tables.names import show_some

    if len(rows) == 0:
        return
    labels, connected = batch.labels, np.flatnonzero(graph.degrees)
    is_missing = (labels[_beside(labels, rows, device)] == UNASSIGNED)[:, _beside(labels, connected, device)]
    faulty = np.flatnonzero(to_host(is_missing.any(axis=1)))
    if len(faulty):
        missing = graph.node_ids[connected[to_host(is_missing[int(faulty[0])])]]
        source = batch.source(rows[faulty[0]])
        raise InputError(
            f"{source} has no label for {show_some(missing)}. Add them, or pass "
            "--unassigned singleton to score each as a community of its own."
            + " If that column is no partition, name the others with --predicted-column."
            * source.startswith("Column")
        )
