"""The note that says what was read, used and dropped."""

from collections.abc import Sequence

import numpy as np

from gpufair.core import Dataset, Graph, Hierarchy, Levels
from gpufair.core.wording import counted, listing
from gpufair.formats.graphs.origin import Origin
from gpufair.formats.tables.names import show

_MOST_NAMED = 10


def reading_note(data: Dataset, origin: Origin, lost_nodes: Sequence[str]) -> str:
    graph = data.graph
    namings = list(graph.source_nodes.namings) if graph.source_nodes and origin.is_fresh else []
    is_renamed = len(namings) > 1 and namings[0] != "id"
    form = f"{origin.form}, with nodes named by {namings[0]}" if is_renamed else origin.form
    counts = [count_nodes(data), counted(len(graph.arcs), "arc" if graph.directed else "edge")]
    if data.truth is not None:
        counts.append(count_communities(data))
    sentences = [f"Read {origin.name.replace('The graph', 'the graph')} as {form}: {', '.join(counts)}."]
    sentences += _about_edges(graph, origin, lost_nodes)
    if graph.unused_numbers:
        sentences.append(f"Not used: {_some(graph.unused_numbers)}, which --weights can name.")
    if unread := [name for name in origin.unread if name != data.truth_column]:
        sentences.append(f"Left unread: {_some(unread)}.")
    return " ".join(sentences)


def count_nodes(data: Dataset) -> str:
    graph = data.graph
    kinds = []
    if graph.n_isolated:
        kinds.append(f"{graph.n_isolated:,} isolated")
    if data.labelled is not None:
        kinds.append(f"{np.count_nonzero(data.labelled):,} labelled")
    if data.stands_for is not None:
        kinds.append("as a random sample")
    return counted(graph.n_nodes, "node") + (f" ({', '.join(kinds)})" if kinds else "")


def count_communities(data: Dataset) -> str:
    if not isinstance(data.truth, Levels):
        return counted(data.n_true_communities or 0, "true community", "true communities")
    each = [f"{data.by_level[name].n_true_communities:,} by {show(name)}" for name in data.truth.names]
    nesting = "nest" if isinstance(data.truth, Hierarchy) else "do not nest"
    return f"true communities that {nesting}: {listing(each, most=len(each))}"


def _about_edges(graph: Graph, origin: Origin, lost_nodes: Sequence[str]) -> list[str]:
    repeats = counted(graph.n_duplicates, "repeated arc" if graph.directed else "repeated or reversed edge")
    sentences = []
    if graph.weights is not None:
        merging = f", merging {repeats}: repeats add up, and the heavier direction counts"
        merging = merging if origin.takes_heavier_direction else f", adding up {repeats}"
        sentences.append(f"Weighted by {show(graph.weights_name or 'weight')}{merging if graph.n_duplicates else ''}.")
    losses = {
        "direction, which --directed keeps": origin.lost_direction,
        f"{counted(graph.n_zero_weights, 'edge')} of weight 0": graph.n_zero_weights,
        counted(graph.n_self_loops, "self-loop"): graph.n_self_loops,
        repeats: graph.n_duplicates and graph.weights is None,
    }
    if dropped := [*(loss for loss, has_happened in losses.items() if has_happened), *lost_nodes]:
        sentences.append(f"Dropped {'; '.join(dropped)}.")
    return sentences


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(show, names[:_MOST_NAMED])) + more
