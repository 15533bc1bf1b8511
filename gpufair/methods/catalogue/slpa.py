"""Speaker-listener label propagation: each node remembers the labels that it took, and keeps the frequent ones."""

from collections.abc import Iterator, Sequence

import numpy as np

from gpufair.backend import Device, slpa_memories, to_host
from gpufair.core import Cover, Graph, Labels, Parameter
from gpufair.core.memory import require_memory
from gpufair.methods.cover_engine import CoverEngine, without_nested
from gpufair.methods.kernel_engine import kernel_runner
from gpufair.methods.method import Method

_LABELS_AT_ONCE = 2**26


def _slpa(graph: Graph, seeds: Sequence[int], device: Device, *, rounds: int, threshold: float) -> Iterator[Cover]:
    n_labels = max(graph.n_nodes, 1) * (rounds + 1)
    require_memory(f"slpa with {rounds:,} rounds", 20 * n_labels, "Use fewer rounds.")
    step = max(1, _LABELS_AT_ONCE // n_labels)
    for start in range(0, len(seeds), step):
        for memories in slpa_memories(kernel_runner(device), graph, seeds[start : start + step], rounds):
            yield without_nested(_frequent(to_host(memories), threshold))


def _frequent(memories: Labels, threshold: float) -> Cover:
    """Give each node the labels that fill at least `threshold` of its memory or, if none does, its commonest."""
    n_nodes, length = memories.shape
    labels = np.sort(memories, axis=1)
    is_new = np.ones(labels.shape, bool)
    is_new[:, 1:] = labels[:, 1:] != labels[:, :-1]
    starts = np.flatnonzero(is_new)
    nodes = starts // length
    counts = np.diff(starts, append=labels.size)
    ranks = counts * length - starts % length
    best = np.zeros(n_nodes, np.int64)
    np.maximum.at(best, nodes, ranks)
    is_kept = (counts / length >= threshold) | (ranks == best[nodes])
    return Cover.from_pairs(nodes[is_kept], labels.ravel()[starts[is_kept]], n_nodes)


METHOD = Method(
    name="slpa",
    family="propagation",
    reference="Xie, Szymanski and Liu (2011)",
    engines={"kernel": CoverEngine(_slpa)},
    parameters=[
        Parameter("rounds", int, 21, "the labels that each node takes", minimum=1, maximum=10_000),
        Parameter("threshold", float, 0.1, "the least share of a node's memory that makes a membership", maximum=1),
    ],
)
