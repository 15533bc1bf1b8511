"""Scoring predicted partitions against the truth."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpufair.api.loading import TruthColumns, is_raw_source, keyword_hint, open_source
from gpufair.api.scores import Scores
from gpufair.backend import get_device, to_host
from gpufair.core import UNASSIGNED, Counts, Dataset, Floats, Graph, InputError, as_seeds
from gpufair.formats import ReadOptions
from gpufair.formats.labels.parsed import ParsedLabels
from gpufair.formats.labels.parsing import nodes_of_runs, parse_labels
from gpufair.formats.options import LABEL_FORMATS, UNASSIGNED_POLICIES, check_choice
from gpufair.metrics import Scorer, check_matching, measure_instability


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
    truth_column: TruthColumns = None,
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
        Either may be a `Hierarchy`. A list as `truth_column` gives several truths, each of which is scored.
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
    reading = ReadOptions.from_keywords(options)
    place = get_device(device)
    with keyword_hint():
        data = open_source(graph, truth, truth_column, reading)
        parsed = parse_labels(
            predicted,
            data,
            as_listed=is_raw_source(graph),
            arrays=place.arrays,
            columns=(predicted_columns,) if isinstance(predicted_columns, str | int) else tuple(predicted_columns),
            format=predicted_format,
            header=predicted_header,
            sheet=predicted_sheet,
            id_column=reading.id_column,
            comments=reading.comments,
            encoding=reading.encoding,
            overlapping=reading.overlapping,
        )
        if names is not None:
            if isinstance(names, str) or len(names) != len(parsed.names):
                raise InputError(f"names must list a name for each of the {len(parsed.names):,} partitions.")
            parsed = replace(parsed, names=[str(name) for name in names])
        scorers = Scorer.by_level(data, place)
        tie_seeds = as_seeds(tie_seed)
        summaries = {level: scorer.summary(parsed.batch, tie_seeds, matching) for level, scorer in scorers.items()}
        n_unassigned = next(iter(summaries.values()))["n_unassigned"]
        is_empty = n_unassigned == data.graph.n_nodes
        if unassigned == "error" and n_unassigned.any():
            _refuse_gaps(data.graph, parsed, np.flatnonzero((n_unassigned > 0) & ~is_empty))
    empty_notes = [f"{parsed.source(int(row))} assigns no node: its scores are empty." for row in is_empty.nonzero()[0]]
    return Scores(
        scorers,
        parsed.batch,
        data=data,
        names=parsed.names,
        tie_seeds=tie_seeds,
        matching=matching,
        notes=[*parsed.notes, *empty_notes],
        summaries=summaries,
        blanks_empty_rows=True,
    )


def instability(labels: Any, *, device: str = "auto") -> Floats:
    """Return each node's mean IB between pairs of runs: how much the nodes that it is placed with depend on the seed.

    It needs no truth and no graph. A value of 0 means that all runs agree, though they may all be wrong. Beyond 17
    runs, each run is compared with only 16 others, so the cost grows linearly with the number of runs.

    Parameters
    ----------
    labels
        What `detect` returns, a (runs, n) array of integers, or a list of partitions or covers in any form that
        `evaluate` takes. −1 leaves a node on its own.

    Returns
    -------
    numpy.ndarray
        A value for each node, in the order of the first run, or of the sorted ids if that is a list of sets.

    Examples
    --------
    >>> gpufair.instability([[0, 0, 1, 1], [5, 5, 6, 7]]).round(2).tolist()
    [0.0, 0.0, 0.29, 0.29]
    """
    if hasattr(labels, "columns"):
        raise InputError("A frame has a column per run, but this takes a row per run. Pass frame.to_numpy().T.")
    place = get_device(device)
    order = nodes_of_runs(labels)
    try:
        parsed = parse_labels(labels, Dataset(order.graph), as_listed=False, arrays=place.arrays, name="Run")
    except InputError as error:
        raise InputError(f"Every run must have a label for each of the same nodes. {error}") from None
    for row, is_named in enumerate(parsed.is_named or ()):
        if not (is_named.all() or parsed.has_own_gaps[row] or row in parsed.batch.covers):
            raise InputError(
                f"Every run must have a label for each of the same nodes. {parsed.source(row)} lacks some."
            )
    return order.arranged(measure_instability(parsed.batch, place)[0])


def _refuse_gaps(graph: Graph, parsed: ParsedLabels, rows: Counts) -> None:
    """Raise an error if one of these rows leaves out a node that has an edge, unless gpufair itself left it out."""
    from gpufair.formats.tables.names import show_some

    for row in rows.tolist():
        if parsed.has_own_gaps[row]:
            continue
        is_missing = (to_host(parsed.batch.labels[row]) == UNASSIGNED) & (graph.degrees > 0)
        if is_missing.any():
            source = parsed.source(row)
            hint = " If that column is no partition, name the others with --predicted-column."
            raise InputError(
                f"{source} has no label for {show_some(graph.node_ids[is_missing])}. Add them, or pass --unassigned "
                f"singleton to score each as a community of its own.{hint if source.startswith('Column') else ''}"
            )
