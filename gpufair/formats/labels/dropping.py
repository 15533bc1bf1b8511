"""Dropping nodes from a data set: the unlabelled ones, and those outside the largest component."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Cover, Dataset, Graph, Levels
from gpufair.core.components import component_labels
from gpufair.core.graph import SourceNodes
from gpufair.core.wording import counted
from gpufair.formats.labels.absences import absent_after_dropping
from gpufair.formats.options import ReadOptions


def drop_nodes(data: Dataset, options: ReadOptions) -> tuple[Dataset, list[str]]:
    """Return the data set without the nodes that the options drop, and a phrase for what each option cost."""
    losses = []

    def keep_only(kept: NDArray[np.bool_], noun: str, where: str = "") -> Dataset:
        if kept.all():
            return data
        smaller = on_nodes(data, _subgraph(data.graph, kept), kept)
        nodes = counted(data.graph.n_nodes - smaller.graph.n_nodes, noun)
        losses.append(f"{nodes}{where} with {counted(data.graph.n_edges - smaller.graph.n_edges, 'edge')}")
        return smaller

    marks = [level.labelled for level in data.by_level.values() if level.labelled is not None]
    if marks and options.unlabelled == "drop":
        data = keep_only(np.all(marks, axis=0), "unlabelled node")
    if options.largest_component:
        data = keep_only(_largest_component(data.graph), "node", " outside the largest component")
    return data, losses


def _subgraph(graph: Graph, kept: NDArray[np.bool_]) -> Graph:
    """Return the graph on some of its nodes, which remembers the others so that labels for them are no mistake."""
    nodes = graph.source_nodes or SourceNodes(graph.node_ids)
    positions = np.flatnonzero(kept) if nodes.kept is None else nodes.kept[kept]
    return replace(
        graph.subgraph(kept),
        source_nodes=replace(nodes, kept=positions),
        absent_by_group=absent_after_dropping(graph, ~kept),
    )


def _largest_component(graph: Graph) -> NDArray[np.bool_]:
    """Mark the component with the most nodes or, of several, the one with the first node."""
    components = component_labels(graph.n_nodes, graph.edges)
    return np.asarray(components == components[np.argmax(np.bincount(components)[components])])


def on_nodes(data: Dataset, graph: Graph, kept: NDArray[np.bool_], *, as_sample: bool = True) -> Dataset:
    """Return the data set on a graph of some of its nodes. Unless `as_sample`, it forgets that it was a sample."""
    stands_for = data.stands_for[kept] if as_sample and data.stands_for is not None else None
    truth: Any = data.truth
    if truth is None:
        return replace(data, graph=graph)
    if isinstance(truth, Levels):
        levels = {name: on_nodes(data.by_level[name], graph, kept, as_sample=as_sample).truth for name in truth.names}
        return Dataset(graph, Levels(levels), data.name, notes=data.notes, stands_for=stands_for)
    # The communities keep their names, even where those are just their numbers.
    names = np.arange(data.n_true_communities or 0) if data.community_ids is None else data.community_ids
    truth = replace(truth, names=names).take(kept) if isinstance(truth, Cover) else np.asarray(truth)[kept]
    labelled = None if data.labelled is None else data.labelled[kept]
    return Dataset(graph, truth, data.name, names, data.notes, data.truth_column, labelled, stands_for)
