"""Gathering a drawn graph's communities into parents, so that its truth has two levels."""

from typing import Any

import numpy as np

from gpufair.core import Counts, Dataset, Graph, Hierarchy, InputError, Labels, Parameter
from gpufair.generators.extensions import Extension
from gpufair.generators.tolerances import DEGREE_TOLERANCE
from gpufair.generators.wiring import ends_of, keys_of, wire


def _check(*, n_overlapping: int | None = None, **_: Any) -> None:
    if n_overlapping:
        raise InputError("Communities that overlap cannot nest. Leave out n_overlapping or n_parents.")


def _nest(data: Dataset, rng: np.random.Generator, *, n_parents: int, within_parent: float) -> Dataset:
    """Rewire some of the edges between communities so that they stay inside a parent. Degrees and mixing are kept."""
    graph = data.graph
    community = np.asarray(data.truth)
    if 2 * n_parents > (n_communities := int(community.max()) + 1):
        raise InputError(
            f"{data.name} drew {n_communities:,} communities, too few to give each of {n_parents:,} parents two. "
            "Lower n_parents or max_community, or raise n."
        )
    parent = _deal(np.bincount(community), n_parents)[community]
    is_rewired = data.crosses() & (rng.random(graph.n_edges) < within_parent)
    n_stubs = np.bincount(graph.edges[is_rewired].ravel(), minlength=graph.n_nodes)

    # `wire` joins stubs within runs of consecutive nodes, so renumber the nodes by parent.
    by_parent = np.argsort(parent, kind="stable")
    starts = np.append(0, np.bincount(parent).cumsum())
    n_stubs = _with_even_sums(n_stubs[by_parent], starts)
    kept = np.sort(keys_of(*np.argsort(by_parent)[graph.edges[~is_rewired]].T))
    made, _ = wire(rng, n_stubs, starts, taken=kept, apart=community[by_parent])
    if len(made) + n_parents < (1 - DEGREE_TOLERANCE) * np.count_nonzero(is_rewired):
        raise InputError(
            f"{data.name} found room inside its parents for only {len(made):,} of {np.count_nonzero(is_rewired):,} "
            "edges. Lower n_parents or within_parent."
        )
    nested = Graph.from_edges(by_parent[ends_of(np.concatenate([kept, made]))], graph.n_nodes)
    return Dataset(nested, Hierarchy({"parent": parent, "community": community}), data.name)


def _deal(sizes: Counts, n_parents: int) -> Labels:
    """Deal the communities to the parents in turn, largest first, so that no parent is mostly one community."""
    parents = np.empty(len(sizes), np.int32)
    parents[np.argsort(-sizes, kind="stable")] = np.arange(len(sizes)) % n_parents
    return parents


def _with_even_sums(n_stubs: Counts, starts: Counts) -> Counts:
    """Take a stub from the best-connected node of each run whose stubs cannot be paired."""
    for run in np.flatnonzero(np.add.reduceat(n_stubs, starts[:-1]) % 2):
        n_stubs[starts[run] + n_stubs[starts[run] : starts[run + 1]].argmax()] -= 1
    return n_stubs


NESTING = Extension(
    [
        Parameter(
            "n_parents", int, None, "the number of parents that the communities nest in", minimum=2, optional=True
        ),
        Parameter(
            "within_parent", float, 0.6, "the share of edges between communities rewired inside a parent", maximum=1
        ),
    ],
    _nest,
    _check,
)
