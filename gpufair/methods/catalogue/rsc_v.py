"""Vanilla spectral clustering: the top k eigenvectors of D^-½ A D^-½, rotated to the nearest partition."""

import numpy as np

from gpufair.backend import to_host
from gpufair.core import DeviceArray, Graph
from gpufair.core.components import component_labels
from gpufair.methods.array_engine import ArrayEngine, Run
from gpufair.methods.common_parameters import K
from gpufair.methods.eigenvectors import leading_eigenvectors, unit_rows
from gpufair.methods.method import Method

_MAX_ROUNDS = 100


def _scipy(graph: Graph, run: Run, *, k: int) -> DeviceArray:
    component = component_labels(graph.n_nodes, graph.edges)
    if component.max() + 1 >= k:
        return component
    return _discretise(run.algebra.xp.asarray(run.shared(_directions, graph, k)), run)


def _directions(graph: Graph, run: Run, k: int) -> DeviceArray:
    # Rows of length 1 need no more than single precision, in which products take half the time.
    return unit_rows(leading_eigenvectors("rsc-v", graph.adjacency(), k, run)).astype(np.float32)


def _discretise(points: DeviceArray, run: Run) -> DeviceArray:
    """Alternate between giving each point its nearest axis and turning the axes to fit, as Yu and Shi do."""
    xp = run.algebra.xp
    n_points, k = points.shape
    axes = [points[int(run.rng.integers(n_points))]]
    overlap = xp.zeros(n_points)
    while len(axes) < k:
        overlap += abs(points @ axes[-1])
        axes.append(points[int(overlap.argmin())])
    rotation = xp.stack(axes)
    last_fit = 0.0
    for _ in range(_MAX_ROUNDS):
        labels = (points @ rotation.T).argmax(axis=1)
        sums = to_host(run.algebra.sum_by_label(points, labels, k))
        left, values, right = np.linalg.svd(sums.astype(np.float64))
        if values.sum() <= last_fit * (1 + 1e-12):
            break
        rotation = xp.asarray((left @ right).astype(np.float32))
        last_fit = values.sum()
    return labels


METHOD = Method(
    name="rsc-v",
    family="spectral",
    reference="Zhang and Rohe (2018); Yu and Shi (2003)",
    engines={"scipy": ArrayEngine(_scipy, weighted=True)},
    parameters=[K],
    revision=3,
)
