"""Ego-splitting: a node gets a copy for each component among its neighbours, and the copies are partitioned."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import Device, to_host
from gpufair.core import Counts, Cover, Graph, InputError, Labels, Parameter
from gpufair.core.components import component_labels
from gpufair.methods.array_engine import NEVER, row_slices
from gpufair.methods.cover_engine import CoverEngine, without_nested
from gpufair.methods.method import METHODS, Method, Request
from gpufair.methods.relative_weights import in_ordinary_unit
from gpufair.methods.setting import resolve


def _ego_splitting(graph: Graph, seeds: Sequence[int], device: Device, *, base: str, min_size: int) -> Iterator[Cover]:
    method = METHODS.find(base)
    if METHODS.built_in.get(method.name) is not method or method.takes_k or method.uses_groups or _overlaps(method):
        raise InputError(f"base must be a built-in method that partitions with no k and no groups, not {base!r}.")
    if graph.n_edges == 0:
        yield from [Cover.from_labels(np.arange(graph.n_nodes))] * len(seeds)
        return
    setting = resolve(method, {})
    copies = _copies(graph)
    owners = np.empty(copies.max() + 1, np.int32)
    owners[copies] = graph.edges
    request = Request(Graph.from_edges(copies, len(owners), in_ordinary_unit(graph).weights), seeds, setting.parameters)
    for labels in to_host(setting.engine.run([request], device)[0]):
        found = Cover.from_pairs(owners[labels >= 0], labels[labels >= 0], graph.n_nodes)
        sizes = np.bincount(found.communities)[found.communities]
        largest = np.zeros(graph.n_nodes, np.int64)
        # A small community stays if some member has none larger.
        np.maximum.at(largest, found.nodes, sizes)
        is_kept = (sizes >= min_size) | (largest[found.nodes] == sizes)
        is_kept &= (sizes >= min_size) | _is_first(found.nodes, is_kept)
        yield without_nested(Cover.from_pairs(found.nodes[is_kept], found.communities[is_kept], graph.n_nodes).filled())


def _is_first(nodes: Labels, among: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark each node's first membership among those that `among` marks."""
    places = np.flatnonzero(among)
    is_first = np.zeros(len(nodes), bool)
    is_first[places[np.diff(nodes[places], prepend=-1) > 0]] = True
    return is_first


def _overlaps(method: Method) -> bool:
    return any(isinstance(engine, CoverEngine) for engine in method.engines.values())


def _copies(graph: Graph) -> Labels:
    """Return [edge, end]: which copy of that end's node gets the edge. Two edges of a triangle share a copy."""
    n_ends = 2 * graph.n_edges
    links: list[Counts] = []
    for corners in _corners(graph):
        links.append(corners)
        if sum(map(len, links)) > 4 * n_ends:
            # To save memory, replace the links by one from each end to the first of its component, which is equivalent.
            found = component_labels(n_ends, np.concatenate(links))
            links = [np.column_stack([np.arange(n_ends), np.unique(found, return_index=True)[1][found]])]
    return component_labels(n_ends, np.concatenate(links)).reshape(-1, 2)


def _corners(graph: Graph) -> Iterator[Counts]:
    """Yield the triangles' corners in pieces, each as two positions in the flattened edges."""
    # Seeking each triangle from its node of lowest degree bounds the pairs of edges that are tried by m^1.5.
    ranks = np.argsort(np.argsort(graph.degrees, kind="stable"))[graph.edges]
    keys = ranks.min(axis=1) * graph.n_nodes + ranks.max(axis=1)
    order = np.argsort(keys)
    keys = keys[order]
    low_end = (2 * np.arange(graph.n_edges) + ranks.argmin(axis=1))[order]
    low, high = np.divmod(keys, graph.n_nodes)
    places = np.arange(graph.n_edges)
    n_later = np.searchsorted(low, low, side="right") - places - 1
    for piece in row_slices(n_later.astype(float)):
        counts = n_later[piece]
        one = np.repeat(places[piece], counts)
        other = one + 1 + np.arange(len(one)) - np.repeat(counts.cumsum() - counts, counts)
        wanted = high[one] * graph.n_nodes + high[other]
        third = np.minimum(np.searchsorted(keys, wanted), graph.n_edges - 1)
        a, b, c = (low_end[edges[keys[third] == wanted]] for edges in (one, other, third))
        yield np.column_stack([a, b, a ^ 1, c, b ^ 1, c ^ 1]).reshape(-1, 2)


METHOD = Method(
    name="ego-splitting",
    family="modularity",
    reference="Epasto, Lattanzi and Paes Leme (2017)",
    engines={"kernel": CoverEngine(_ego_splitting, gpu_edges=NEVER)},
    parameters=[
        Parameter("base", str, "leiden", "the method that partitions the copies"),
        Parameter("min_size", int, 5, "a smaller community keeps only the nodes that have no larger one", minimum=1),
    ],
)
