"""A graph's edges as arcs, one in each direction."""

import numpy as np
from numpy.typing import NDArray

from gpufair.core.graph import Graph


def arc_ends(graph: Graph) -> NDArray[np.int32]:
    """Return a row of sources and a row of targets: every edge in order, and then every edge reversed."""
    return np.concatenate([graph.edges, graph.edges[:, ::-1]]).T


def first_arcs(graph: Graph) -> NDArray[np.uint32]:
    """Return the position of each node's first arc when arcs are sorted by source, followed by the number of arcs."""
    return np.concatenate([[0], np.cumsum(graph.degrees)]).astype(np.uint32)
