"""The engine of the methods that find overlapping communities."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gpufair.backend import Device
from gpufair.core import Cover, LabelBatch
from gpufair.methods.method import Request, graph_for


@dataclass(frozen=True)
class CoverEngine:
    """An engine made of `function(graph, seeds, device, **parameters)`, which yields a `Cover` for each seed."""

    function: Callable[..., Iterable[Cover]]
    gpu_edges: float = 0
    batched: bool = True
    lacks: frozenset[str] = frozenset()
    weighted = True
    directed = False
    uses_gpu = True
    library = None

    def run(self, requests: Sequence[Request], device: Device) -> list[LabelBatch]:
        found = (self.function(graph_for(self, one.graph), one.seeds, device, **one.parameters) for one in requests)
        return [LabelBatch.join(list(covers)) for covers in found]


def without_nested(cover: Cover) -> Cover:
    """Drop each community that lies inside another. Of equal ones, the first stays."""
    matrix = cover.matrix()
    sizes = np.bincount(cover.communities, minlength=cover.n_communities)
    shared = (matrix.T @ matrix).tocoo()
    is_inside = (shared.data == sizes[shared.row]) & ((sizes[shared.col] > shared.data) | (shared.col < shared.row))
    is_kept = ~np.isin(cover.communities, shared.row[is_inside])
    return Cover.from_pairs(cover.nodes[is_kept], cover.communities[is_kept], cover.n_nodes)
