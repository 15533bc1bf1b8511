"""Data sets from files, names and other libraries' objects."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from gpufair.backend import to_host
from gpufair.core import Dataset, Graph, InputError, Levels, NodeLabels
from gpufair.formats import ReadOptions, datasets
from gpufair.formats.advice import idle_note
from gpufair.formats.graphs.origin import Origin
from gpufair.formats.labels.parsing import integer_labels
from gpufair.formats.options import group_sources

TruthColumns: TypeAlias = str | int | Sequence[str | int] | None


def load(source: Any, *, truth: Any = None, truth_column: TruthColumns = None, **options: Any) -> Dataset:
    """Read a graph and its true communities.

    Parameters
    ----------
    source
        A path, a name in `gpufair.formats.DATASET_NAMES`, an (m, 2) array or a frame of edges, an adjacency matrix,
        an AnnData object, or a graph of networkx, igraph or cuGraph.
    truth
        A path, or labels in any form that `evaluate` takes.
    truth_column
        The truth's column in `truth` or, without that, a node attribute of the graph. A list gives several truths.
    **options
        The fields of `gpufair.formats.ReadOptions`.

    Returns
    -------
    Dataset
        Its nodes are in sorted id order, and its `notes` say what was read and what was dropped.

    Notes
    -----
    Weights are used, unless `weights="none"`, and direction is dropped, unless `directed=True`. Self-loops are dropped
    and repeated edges merged. `data.truth` follows the order of `data.graph`, which need not be that of the object or
    file that it was loaded from.

    Examples
    --------
    >>> gpufair.load("karate").graph.n_edges
    78
    """
    with keyword_hint():
        return open_source(source, truth, truth_column, ReadOptions.from_keywords(options))


def open_source(source: Any, truth: Any, truth_column: TruthColumns, options: ReadOptions) -> Dataset:
    if isinstance(truth_column, list | tuple) and len(truth_column) < 2:
        truth_column = truth_column[0] if truth_column else None
    if isinstance(source, str | os.PathLike) and str(source).endswith((".edges.parquet", ".nodes.parquet")):
        from gpufair.formats.graphs.stored import read_stored

        if stored := read_stored(Path(source).expanduser()):
            # A stored graph already has the truth and groups of its nodes file, so asking for them changes nothing.
            is_own = isinstance(truth, str | os.PathLike) and str(truth) == str(source).replace(".edges.", ".nodes.")
            if (is_own or truth is None) and truth_column in (None, "truth", "truth_name"):
                truth = truth_column = None
            if isinstance(options.groups, str | list) and group_sources(options.groups) in (["group"], ["group_name"]):
                options = replace(options, groups=None)
            source = stored
    if isinstance(source, Dataset | Graph):
        return _reopen(source, truth, truth_column, options)
    if known := datasets.dataset_name(source):
        return _open_named(known, truth, truth_column, options)

    from gpufair.formats.graphs.reading import read_graph

    graph, origin = read_graph(source, options)
    name = Path(source).name if isinstance(source, str | os.PathLike) else "graph"
    return _complete(Dataset(graph, name=name), origin, truth, truth_column, options)


def _open_named(name: str, truth: Any, truth_column: TruthColumns, options: ReadOptions) -> Dataset:
    """Read a named data set, with its own truth and groups unless the caller gives others."""
    from gpufair.formats.graphs.reading import read_graph

    dataset = datasets.DATASETS[name]
    files = datasets.open_dataset(name)
    graph, origin = read_graph(files.graph, replace(options, weights=options.weights or "none"))
    origin = replace(origin, name=name, form=f"published by {dataset.credit}")
    if files.people is not None:
        present = files.people.loc[graph.node_ids]
        graph = replace(graph, node_values={str(key): column.to_numpy(object) for key, column in present.items()})
        if options.groups is None and dataset.groups is not None:
            # The note on the groups will count the people who had no contact, so they need no note here.
            options = replace(options, groups=files.people[dataset.groups])
        elif n_absent := len(files.people) - len(present):
            origin = replace(origin, notes=(*origin.notes, f"Left out {n_absent} people who had no contact."))
    if truth is None:
        truth = files.truth
        truth_column = dataset.truth_column if truth_column is None else truth_column
    return _complete(Dataset(graph, name=name), origin, truth, truth_column, options)


def _complete(data: Dataset, origin: Origin, truth: Any, truth_column: TruthColumns, options: ReadOptions) -> Dataset:
    """Add the truth, drop the nodes that the options drop, say what was read, and add the groups."""
    from gpufair.formats.labels.absences import absence_notes
    from gpufair.formats.labels.dropping import drop_nodes
    from gpufair.formats.labels.reading_note import reading_note
    from gpufair.formats.labels.truths import add_truth

    whole = data.graph
    if truth is not None or truth_column is not None:
        data = add_truth(data, origin, truth, truth_column, options)
    elif whole.n_nodes == 0:
        raise InputError(f"{origin.name} has no nodes.")
    else:
        data = replace(data, notes=())
    data, lost_nodes = drop_nodes(data, options)
    notes = (reading_note(data, origin, lost_nodes), *origin.notes, *data.notes)
    data = replace(data, notes=notes + (absence_notes(data.graph) if options.groups is None else ()))
    return _with_groups(data, whole, origin, truth, options)


def _with_groups(data: Dataset, whole: Graph, origin: Origin, truth: Any, options: ReadOptions) -> Dataset:
    """Add any protected groups.

    Also note each option that had no effect because the file that it describes was not read.
    """
    roles = [role for role, source in (("truth", truth), ("groups", options.groups)) if source is None]
    names = [f"{role}_{option}" for role in roles for option in ("format", "header", "sheet")]
    if not origin.is_fresh:
        names += ["format", "columns", "header", "separator", "sheet", "node_name"]
        if options.merge_directions != "sum":
            names.append("merge_directions")
    given = {name: getattr(options, name) for name in names}
    # The format "paths" is not idle, since it also applies to a truth in a node attribute.
    if idle := {name: value for name, value in given.items() if value not in (None, "auto", "paths")}:
        data = replace(data, notes=data.notes + idle_note(idle, "these inputs"))
    if options.groups is None:
        return data

    from gpufair.formats.labels.groups import add_groups

    return add_groups(data, whole, origin, truth, options)


def is_raw_source(graph: Any) -> bool:
    """Tell whether a graph is a file or another library's object. Labels with no ids follow its node order."""
    return not isinstance(graph, Graph | Dataset)


@contextmanager
def keyword_hint() -> Iterator[None]:
    """Tell a Python caller how to read a message that names a command-line option."""
    try:
        yield
    except InputError as error:
        if " --" in str(error):
            error.add_note('In Python, --unlabelled keep is unlabelled="keep", --no-header is header=False, and so on.')
        raise


def _reopen(source: Dataset | Graph, truth: Any, truth_column: TruthColumns, options: ReadOptions) -> Dataset:
    """Give a truth to a graph that is already canonical, keeping the order of its nodes."""
    data = source if isinstance(source, Dataset) else Dataset(source)
    if truth is data.truth:
        truth = None
    data = _as_asked(data, options)
    if truth_column is None and (plain := _with_plain_truth(data, truth, options)):
        data = plain
        truth = None
    if truth is None and options.unlabelled in ("keep", "sample") and data.labelled is not None:
        data = _as_sample(data, options.unlabelled == "sample")
    if truth is None and truth_column is not None and _are_levels_of(data, truth_column):
        truth = data.truth
    has_gaps = any(level.labelled is not None for level in data.by_level.values())
    drops_nodes = options.largest_component or (has_gaps and options.unlabelled == "drop")
    if truth is None and truth_column is None and not drops_nodes:
        return _with_groups(data, data.graph, Origin(), None, options)
    return _complete(data, Origin(), truth, truth_column, options)


def _with_plain_truth(data: Dataset, truth: Any, options: ReadOptions) -> Dataset | None:
    """Return the data set with this truth if it is simply an integer for each node at each level, or else None.

    Such a truth needs no reader.
    """
    if (options.truth_format, options.truth_header, options.truth_sheet) != ("auto", None, None):
        return None
    levels = [integer_labels(level) for level in (truth if isinstance(truth, Levels) else [truth])]
    for labels in levels:
        if labels is None or labels.shape != (data.graph.n_nodes,):
            return None
        # When the options allow unlabelled nodes, −1 means "no label", and the readers deal with that.
        if options.unlabelled in ("keep", "sample") and not getattr(labels, "has_gaps", False):
            return None
    on_host = [labels if isinstance(labels, NodeLabels) else to_host(labels) for labels in levels]
    if isinstance(truth, Levels):
        return Dataset(data.graph, type(truth)(on_host, truth.names), data.name)
    return Dataset.from_labels(data.graph, on_host[0], name=data.name)


def _as_sample(data: Dataset, is_sample: bool) -> Dataset:
    """Return a partly labelled data set, marked as a random sample if `is_sample` and as no sample otherwise."""
    if is_sample == (data.stands_for is not None):
        return data
    if is_sample:
        return replace(data, stands_for=np.ones(data.graph.n_nodes))

    from gpufair.formats.labels.dropping import on_nodes

    return on_nodes(data, data.graph, np.ones(data.graph.n_nodes, bool), as_sample=False)


def _are_levels_of(data: Dataset, columns: TruthColumns) -> bool:
    listed = columns if isinstance(columns, list | tuple) else [columns]
    return isinstance(data.truth, Levels) and all(column in data.truth.names for column in listed)


def _as_asked(data: Dataset, options: ReadOptions) -> Dataset:
    """Drop the graph's weights or direction if the options say so. Asking for either when it lacks them is an error."""
    graph = data.graph
    is_unweighted = options.weights == "none"
    has_weights = graph.weights is not None and options.weights in (graph.weights_name, "weight")
    if not (options.weights is None or is_unweighted or has_weights) or (options.directed and not graph.directed):
        raise InputError("This graph was read without those weights or that direction. Load its source with them.")
    graph = graph.unweighted() if is_unweighted else graph
    graph = graph.undirected() if options.directed is False else graph
    return data if graph is data.graph else replace(data, graph=graph, notes=())
