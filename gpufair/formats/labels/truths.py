"""Joining a network and its truth into a data set, under the policy for unlabelled nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpufair.core import UNASSIGNED, Cover, Dataset, Floats, Graph, Hierarchy, InputError, Labels, Levels, NodeLabels
from gpufair.core.components import component_labels
from gpufair.core.wording import counted, listing
from gpufair.formats.graphs.listing import BY_ROW
from gpufair.formats.graphs.network import Network, renumbered
from gpufair.formats.labels.absences import absence_note, absent_after_dropping
from gpufair.formats.labels.covers import as_cover
from gpufair.formats.labels.label_tables import Labelling, LabelRequest
from gpufair.formats.labels.matching import Nodes, encode_labels, mark_unassigned, spread
from gpufair.formats.labels.parsed import overlap_note
from gpufair.formats.labels.reading import labels_by_id, read_labels
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.cells import TEXT, as_cells
from gpufair.formats.tables.names import Names, encode, show, show_some


@dataclass(frozen=True)
class _Truth:
    column: str
    names: Names
    labels: Labels
    notes: tuple[str, ...]
    node_names: dict[str, NDArray[Any]]
    cover: Cover | None  # If there is one, `labels` has each node's first community.
    stands_for: Floats | None


def build_dataset(network: Network, labellings: Sequence[Labelling], options: ReadOptions, *, name: str) -> Dataset:
    """Join a network and its truths, of which there may be none, one, or one for each level."""
    network, found = _join_all(network, labellings, options)
    graph, nodes = _with_attributes(network, found), Nodes.of(network)
    if graph.n_nodes == 0:
        raise InputError(f"{network.name} has no nodes.")
    kept, dropped = np.arange(graph.n_nodes), list[str]()
    is_hierarchy = any(labelling.divides_previous for labelling in labellings)
    if found and options.unlabelled == "drop":
        is_labelled = np.all([truth.labels != UNASSIGNED for truth in (found[:1] if is_hierarchy else found)], axis=0)
        graph, kept = _keep(graph, is_labelled, "unlabelled node", "", dropped), kept[is_labelled]
    if options.largest_component:
        is_inside = _largest_component(graph)
        graph, kept = _keep(graph, is_inside, "node", " outside the largest component", dropped), kept[is_inside]
    graph = replace(graph, source_nodes=replace(nodes, kept=kept if len(kept) < len(nodes.ids) else None))
    notes = tuple(dict.fromkeys(note for truth in found for note in truth.notes))
    levels = [_with_truth(graph, truth, kept, name, notes) for truth in found]
    data = levels[0] if levels else Dataset(graph, name=name)
    if len(levels) > 1:
        data = Dataset(graph, _as_levels(levels, is_hierarchy), name, notes=notes, stands_for=_sample_of(levels))
    absent = graph.absent_by_group if graph.groups is not None else {}
    absences = (absence_note(key, counts, graph.protected_attributes[key]) for key, counts in absent.items())
    return replace(data, notes=(_note(network, data, dropped), *network.notes, *data.notes, *absences))


def _join_all(network: Network, labellings: Sequence[Labelling], options: ReadOptions) -> tuple[Network, list[_Truth]]:
    found, unchanged_since = [], 0
    for index, labelling in enumerate(labellings):
        joined, truth = _join(network, labelling, options)
        unchanged_since = unchanged_since if joined is network else index
        network = joined
        found.append(truth)
    # A truth that renamed or added nodes has moved those that the earlier truths were matched to.
    found[:unchanged_since] = [_join(network, labelling, options)[1] for labelling in labellings[:unchanged_since]]
    return network, found


def _with_truth(graph: Graph, truth: _Truth, kept: NDArray[Any], name: str, notes: tuple[str, ...]) -> Dataset:
    labels = truth.labels[kept]
    communities = labels if truth.cover is None else truth.cover.take(kept)
    stands_for = None if truth.stands_for is None else truth.stands_for[kept]
    return Dataset(graph, communities, name, truth.names, notes, truth.column, labels != UNASSIGNED, stands_for)


def _as_levels(levels: Sequence[Dataset], is_hierarchy: bool) -> Levels:
    names = [str(level.truth_column) for level in levels]
    if not is_hierarchy:
        return Levels([level.truth for level in levels], names)
    if any(level.overlaps for level in levels):
        raise InputError("Each level of a hierarchy must be one partition, and some of these communities overlap.")
    # Labels that remember no order are taken as newly given, so a branch that ends early is continued.
    return Hierarchy([cast(NodeLabels, level.truth).view(NodeLabels) for level in levels], names)


def _sample_of(levels: Sequence[Dataset]) -> Floats | None:
    weights = [level.stands_for for level in levels if level.stands_for is not None]
    return np.max(weights, axis=0) if weights else None


def _with_attributes(network: Network, truths: Sequence[_Truth]) -> Graph:
    """Put the node attributes on the graph, except those that would tell a method the truth."""
    values = {}
    for name, listed in network.attributes.items():
        values[name] = np.full(network.graph.n_nodes, None, object)
        values[name][network.listed] = np.fromiter(listed, object)
    values = {name: own for truth in truths for name, own in truth.node_names.items()} | values
    for truth in truths:
        is_labelled = truth.labels != UNASSIGNED
        known = truth.labels[is_labelled]
        if truth.cover is not None:
            values.pop(truth.column, None)
        values = {name: own for name, own in values.items() if not _gives_away(own[is_labelled], known)}
    return replace(network.graph, node_values=values)


def _gives_away(values: NDArray[Any], truth: Labels) -> bool:
    """Tell whether each true community has one of these values to itself."""
    own = np.empty(truth.max(initial=0) + 1, object)
    own[truth] = values
    try:
        is_alike = all(one is other or one == other for one, other in zip(own[truth], values, strict=True))
    except ValueError:  # The values are arrays.
        return False
    return is_alike and len(set(map(repr, own[np.unique(truth)]))) == len(np.unique(truth))


def read_truths(network: Network, nodes: Nodes, truth: Any, columns: Any, options: ReadOptions) -> list[Labelling]:
    """Read each truth that is asked for: the levels of `truth`, or these columns or node attributes."""
    listed = list(columns) if isinstance(columns, list | tuple) else [columns]
    if not isinstance(truth, Levels):
        found = [_read_truth(network, nodes, truth, column, options) for column in dict.fromkeys(listed or [None])]
        return [labelling for labelling in found if labelling is not None]
    levels = []
    for position, name in enumerate(truth.names if columns is None else listed):
        labelling = cast(Labelling, _read_truth(network, nodes, truth[name], None, options))
        (cells,) = labelling.columns.values()
        is_below = position > 0 and isinstance(truth, Hierarchy) and truth.order is None
        levels.append(replace(labelling, columns={str(name): cells}, divides_previous=is_below))
    return levels


def _read_truth(
    network: Network, nodes: Nodes, truth: Any, column: str | int | None, options: ReadOptions
) -> Labelling | None:
    """Read one truth from its own source or, if there is none, from a node attribute."""
    if truth is None:
        return None if column is None else from_attribute(network, str(column))
    labellings = read_labels(truth, label_request("truth", network.graph, nodes, column, options))
    if (count := sum(len(labelling.columns) for labelling in labellings)) != 1:
        raise InputError(f"The truth must be one partition, with a label for each node, but it holds {count:,}.")
    if column is not None and "" in labellings[0].columns and not str(column).isdecimal():
        raise InputError(f"{labellings[0].name} has no column {show(column)}: it is one partition with no name.")
    return labellings[0]


def label_request(
    role: str, graph: Graph, nodes: Nodes, column: str | int | None, options: ReadOptions
) -> LabelRequest:
    """Return the request for the truth or the groups, with the options whose names start with that role."""
    return LabelRequest(
        role,
        graph,
        nodes.are_nodes,
        len(nodes.ids) - graph.n_nodes,
        BY_ROW in nodes.namings,
        columns=() if column is None else (column,),
        id_column=options.id_column,
        comments=options.comments,
        encoding=options.encoding,
        overlapping=options.overlapping and role == "truth",
        **{name: getattr(options, f"{role}_{name}") for name in ("format", "header", "sheet")},
    )


def from_attribute(network: Network, column: str) -> Labelling:
    keys = [key for key in network.attributes if key.casefold() == column.casefold()]
    if column not in keys and len(keys) != 1:
        known = f"It has: {', '.join(network.attributes)}." if network.attributes else "Give a label file with --truth."
        raise InputError(f"{network.name} has no node attribute {show(column)}. {known}")
    key = column if column in keys else keys[0]
    ids = next(iter(network.namings.values())).tolist()
    return labels_by_id(f"Attribute {show(key)} of {network.name}", ids, list(network.attributes[key]), key)


def _join(network: Network, labelling: Labelling, options: ReadOptions) -> tuple[Network, _Truth]:
    """Name the nodes as the truth does, and add those that only the truth has."""
    naming, rows = Nodes.of(network).find(labelling, in_own_order=True)
    if naming is not None and options.node_name is None:
        network = network.named_by(naming)
        _, rows = Nodes.of(network).find(labelling, in_own_order=True)
    ((column, cells),) = labelling.columns.items()
    names, codes, notes = encode_labels(cells, labelling.name)
    may_have_gaps = options.unlabelled in ("keep", "sample") or labelling.has_own_gaps or labelling.divides_previous
    if may_have_gaps:
        codes = mark_unassigned(codes, names)
    is_new = (rows < 0) & (codes != UNASSIGNED)
    if is_new.any():
        assert labelling.ids is not None
        network, numbers, added = _add_nodes(network, labelling.ids[is_new], labelling, options)
        rows = np.append(numbers, np.int32(-1)).astype(np.int32)[rows]
        rows[is_new] = added
    stands_for = np.ones(network.graph.n_nodes) if options.unlabelled == "sample" else None
    if labelling.stands_for is not None and options.unlabelled != "keep":
        stands_for = np.zeros(network.graph.n_nodes)
        stands_for[rows[rows >= 0]] = labelling.stands_for[rows >= 0]
    may_overlap = labelling.may_overlap or options.overlapping
    if may_overlap and (cover := as_cover(codes, names, rows, network.graph.n_nodes)):
        notes = (*labelling.notes, *notes, overlap_note(labelling.name, cover))
        return network, _Truth(column, names, cover.first, notes, {}, cover, stands_for)
    labels = spread(codes, names, rows, network.graph.node_ids, labelling.name)
    if len(labels) == 0:
        raise InputError(f"{network.name} has no nodes.")
    if (is_blank := labels == UNASSIGNED).all() or (
        is_blank.any() and options.unlabelled == "error" and not may_have_gaps
    ):
        advice = "Add them, or pass --unlabelled keep to score only the others and leave the graph whole."
        missing = show_some(network.graph.node_ids[is_blank])
        raise InputError(
            f"{labelling.name} has no label for {missing}. {'Check --truth-column.' if is_blank.all() else advice}"
        )
    if len(names) > 2 and names[0] == -1 and not may_have_gaps:
        notes += (f"{labelling.name}: -1 is scored as a true community. --unlabelled keep takes it for no label.",)
    own_rows = np.full(len(labels), -1)
    own_rows[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    # A column that repeats its values may be another partition, which a method must not see.
    node_names = {
        title: np.array([*cells.to_pylist(), None], object)[own_rows]
        for title, cells in labelling.node_names.items()
        if len(cells.unique()) > 0.9 * len(cells)
    }
    return network, _Truth(column, names, labels, labelling.notes + notes, node_names, None, stands_for)


def _add_nodes(
    network: Network, new: Names, labelling: Labelling, options: ReadOptions
) -> tuple[Network, Labels, Labels]:
    """Return the network with more nodes, the new number of each old node, and that of each added one."""
    old = network.graph.node_ids
    parts = [as_cells(old), as_cells(new)]
    ids, numbers = encode(pa.concat_arrays([part.cast(TEXT) for part in parts] if old.dtype != new.dtype else parts))
    if ids.dtype == object != old.dtype and len(old) and labelling.is_file and options.truth_format == "auto":
        odd = next((name for name in new if not str(name).isdecimal()), new[0])
        raise InputError(
            f"{labelling.name} has a label for {show(odd)}, but the graph's ids are all whole numbers. Remove that "
            "line or, if it is a node with no edge, pass --truth-format table."
        )
    listed = None if network.listed is None else numbers[network.listed]
    graph = renumbered(network.graph, numbers, ids)
    return replace(network, graph=graph, listed=listed), numbers[: len(old)], numbers[len(old) :]


def _keep(graph: Graph, keep: NDArray[np.bool_], noun: str, where: str, dropped: list[str]) -> Graph:
    """Return the graph on some of its nodes, and add what that costs to `dropped`."""
    if keep.all():
        return graph
    smaller = replace(graph.subgraph(keep), absent_by_group=absent_after_dropping(graph, ~keep))
    n_nodes, n_edges = graph.n_nodes - smaller.n_nodes, graph.n_edges - smaller.n_edges
    dropped.append(f"{counted(n_nodes, noun)}{where} with {counted(n_edges, 'edge')}")
    return smaller


def _largest_component(graph: Graph) -> NDArray[np.bool_]:
    """Mark the component with the most nodes or, of several, the one with the first node."""
    components = component_labels(graph.n_nodes, graph.edges)
    return np.asarray(components == components[np.argmax(np.bincount(components)[components])])


def _note(network: Network, data: Dataset, dropped: list[str]) -> str:
    graph, naming = data.graph, next(iter(network.namings), "id") if len(network.namings) > 1 else "id"
    kinds = [f"{graph.n_isolated:,} isolated"] if graph.n_isolated else []
    kinds += [] if data.labelled is None else [f"{np.count_nonzero(data.labelled):,} labelled"]
    kinds += [] if data.stands_for is None else ["as a random sample"]
    counts = counted(graph.n_nodes, "node") + (f" ({', '.join(kinds)})" if kinds else "")
    counts += f", {counted(len(graph.arcs), 'arc' if graph.directed else 'edge')}"
    if data.n_true_communities is not None:
        counts += f", {_true_communities(data)}"
    form = network.form if naming == "id" else f"{network.form}, with nodes named by {naming}"
    return f"Read {network.name.replace('The graph', 'the graph')} as {form}: {counts}.{_changes(network, dropped)}"


def _true_communities(data: Dataset) -> str:
    if not isinstance(data.truth, Levels):
        return counted(data.n_true_communities or 0, "true community", "true communities")
    each = [f"{data.by_level[name].n_true_communities:,} by {show(name)}" for name in data.truth.names]
    nesting = "nest" if isinstance(data.truth, Hierarchy) else "do not nest"
    return f"true communities that {nesting}: {listing(each, most=len(each))}"


def _changes(network: Network, dropped: list[str]) -> str:
    """Say what became of the edges, and of the nodes in `dropped`."""
    graph, text = network.graph, ""
    repeats = counted(graph.n_duplicates, "repeated arc" if graph.directed else "repeated or reversed edge")
    losses = {
        "direction, which --directed keeps": network.lost_direction,
        f"{counted(graph.n_zero_weights, 'edge')} of weight 0": graph.n_zero_weights,
        counted(graph.n_self_loops, "self-loop"): graph.n_self_loops,
        repeats: graph.n_duplicates and graph.weights is None,
    }
    if graph.weights is not None:
        text += f" Weighted by {show(graph.weights_name or 'weight')}"
        text += f", adding up {repeats}." if graph.n_duplicates else "."
    if dropped := [loss for loss, happened in losses.items() if happened] + dropped:
        text += f" Dropped {'; '.join(dropped)}."
    if graph.unused_numbers:
        text += f" Not used: {', '.join(map(show, graph.unused_numbers[:10]))}, which --weights can name."
    return text
