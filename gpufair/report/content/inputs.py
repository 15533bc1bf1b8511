"""What was used of a kind of graph, and what was left out."""

from collections.abc import Iterator

from gpufair.core import Dataset
from gpufair.core.wording import counted, listing, spell
from gpufair.report.analysis.findings import Findings


def describe_inputs(found: Findings) -> list[str]:
    """Return a line for the graphs' size, one for what was used, and one for what was left out."""
    nouns = {"n_nodes": "nodes", "n_edges": "edges", "n_true_communities": "true communities"}
    means = found.kind.jobs[list(nouns)].astype(float).mean().dropna()
    sizes = ", ".join(f"{mean:,.0f} {nouns[str(name)]}" for name, mean in means.items())
    several = f"{found.n_graphs:,} graphs, with on average " if found.n_graphs > 1 and sizes else ""
    lines = [" · ".join(filter(None, [several + sizes, spell(found.kind.parameters)]))]
    if (data := found.first_graph) is not None:
        where = " of the first graph" if found.n_graphs > 1 else ""
        # An early store kept no notes, and no record of numbers that were dropped.
        left_out = "; ".join(_left_out(data)) or ("nothing" if data.notes else "nothing on record")
        lines.append(f"Used{where}: {'; '.join(_used(data))}. Left out: {left_out}.")
    elif len(found.ok):
        used = [name for name in ("weights", "direction") if found.ok[f"used_{name}"].any()]
        lines.append(
            f"Used: {listing(['edges', *used])}. The store lacks the graph, so what was left out of it is not known."
        )
    return lines


def _used(data: Dataset) -> Iterator[str]:
    graph = data.graph
    source = f" from “{graph.weights_name}”" if graph.weights_name else ""
    yield "edges without weights" if graph.weights is None else f"edges with weights{source}"
    yield "their direction" if graph.directed else "no direction"
    if data.labelled is not None:
        yield f"a truth for {data.labelled.sum():,} of the {graph.n_nodes:,} nodes"
    if attributes := graph.protected_attributes:
        yield "protected groups" + ("" if list(attributes) == ["group"] else f" by {listing(attributes)}")


def _left_out(data: Dataset) -> Iterator[str]:
    graph = data.graph
    if graph.unused_numbers:
        yield f"the edges' {listing(f'“{name}”' for name in graph.unused_numbers)}, which --weights can name"
    if graph.n_self_loops:
        yield counted(graph.n_self_loops, "self-loop")
    if graph.n_zero_weights:
        yield f"{counted(graph.n_zero_weights, 'edge')} of weight 0"
    if graph.n_duplicates:
        repeats = counted(graph.n_duplicates, "repeated edge" if graph.directed else "repeated or reversed edge")
        yield repeats + ("" if graph.weights is None else ", whose weights were added up")
    if data.labelled is not None:
        yield f"{counted(int((~data.labelled).sum()), 'unlabelled node')}, which methods saw but IB does not count"
    if (nodes := graph.source_nodes) is not None and nodes.kept is not None:
        yield "some nodes of the input, as the notes on reading say"
