"""The methods that `choose` tries by default: fast ones, over a ladder of scales."""

import math
from typing import Any

from gpufair.analysis.choice import effective_count
from gpufair.api import detect
from gpufair.core import Graph

RESOLUTIONS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
# `consensus` takes as long as all the other methods together, which matters from about here.
_MOST_CONSENSUS_EDGES = 50_000
_MOST_EDGES_FOR_FIVE_SEEDS = 1_000_000
_MOST_SEARCH_STEPS = 10
_NEAR_ENOUGH = 1.05


def default_seeds(graph: Graph) -> int:
    return 5 if graph.n_edges <= _MOST_EDGES_FOR_FIVE_SEEDS else 3


def default_field(graph: Graph, n_communities: int | None, device: str) -> list[Any]:
    """Return the methods in the form that `compare` takes. A rough number of communities adds a rung that gives it."""
    resolutions = set(RESOLUTIONS)
    if n_communities is not None:
        resolutions.add(_resolution_for(graph, n_communities, device))
    others = ["infomap", "significance", "label-propagation"]
    if graph.n_edges <= _MOST_CONSENSUS_EDGES:
        others.append("consensus")
    return [{"name": "leiden", "resolution": sorted(resolutions)}, *others]


def _resolution_for(graph: Graph, n_communities: int, device: str) -> float:
    """Search for the resolution at which Leiden finds about this many communities, counted as equal ones."""
    misses: dict[float, float] = {}
    resolution = 1.0
    for _ in range(_MOST_SEARCH_STEPS):
        labels = detect(graph, "leiden", resolution=resolution, device=device)[0]
        misses[resolution] = math.log(effective_count(labels) / n_communities)
        if abs(misses[resolution]) < math.log(_NEAR_ENOUGH):
            break
        too_coarse = max((tried for tried, miss in misses.items() if miss < 0), default=None)
        too_fine = min((tried for tried, miss in misses.items() if miss > 0), default=None)
        if too_coarse and too_fine:
            resolution = math.sqrt(too_coarse * too_fine)
        else:
            resolution *= 4 if too_coarse else 1 / 4
        resolution = float(f"{resolution:.2g}")
        if resolution in misses:
            break
    return min(misses, key=lambda tried: abs(misses[tried]))
