"""What was used of a kind of graph, and what was left out."""

from collections.abc import Iterator

from gpufair.analysis import KindAnalysis
from gpufair.core import Dataset
from gpufair.core.wording import counted, listing, spell


def describe_inputs(analysis: KindAnalysis) -> list[str]:
    """Return a sentence for the graphs' size, one for their recipe, and one each for what was used and left out."""
    kind = analysis.kind
    n_graphs = analysis.estimates.n_graphs
    nouns = {"n_nodes": "nodes", "n_edges": "edges", "n_true_communities": "true communities"}
    means = kind.jobs[list(nouns)].astype(float).mean().dropna()
    sizes = listing(f"{mean:,.0f} {nouns[str(name)]}" for name, mean in means.items())
    sentences = []
    if sizes:
        sentences.append(f"{n_graphs:,} graphs, with on average {sizes}." if n_graphs > 1 else f"{sizes}.")
    if kind.parameters:
        sentences.append(f"Generated with {spell(kind.parameters)}.")
    ok = analysis.estimates.ok
    if (data := analysis.first_runs.first_graph()) is not None:
        sentences.append(f"Used{' of the first graph' if n_graphs > 1 else ''}: {'; '.join(_used(data))}.")
        if left_out := "; ".join(_left_out(data)):
            sentences.append(f"Left out: {left_out}.")
    elif len(ok):
        used = [name for name in ("weights", "direction") if ok[f"used_{name}"].any()]
        sentences.append(f"Used: {listing(['edges', *used])}.")
        sentences.append("The store lacks the graph, so what was left out of it is not known.")
    return sentences


def _used(data: Dataset) -> Iterator[str]:
    graph = data.graph
    source = f" from “{graph.weights_name}”" if graph.weights_name else ""
    yield "edges without weights" if graph.weights is None else f"edges with weights{source}"
    yield "their direction" if graph.directed else "no direction"
    if data.labelled is not None:
        drawn = "" if data.stands_for is None else "a random sample of "
        yield f"a truth for {drawn}{data.labelled.sum():,} of the {graph.n_nodes:,} nodes"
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
    if data.labelled is not None and data.stands_for is None:
        yield f"{counted(int((~data.labelled).sum()), 'unlabelled node')}, which methods saw but IB does not count"
    if (nodes := graph.source_nodes) is not None and nodes.kept is not None:
        yield "some nodes of the input, as the notes on reading say"
