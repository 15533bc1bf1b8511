"""Vanilla spectral clustering: the top k eigenvectors of D^-½ A D^-½, rotated to the nearest partition."""

import numpy as np

from gpufair.backend import to_host
from gpufair.core import DeviceArray, Graph
from gpufair.core.components import components
from gpufair.methods.array_engine import ArrayEngine, Run
from gpufair.methods.common_parameters import K
from gpufair.methods.eigenvectors import leading_eigenvectors, unit_rows
from gpufair.methods.method import Method

_MAX_ROUNDS = 100


def _scipy(graph: Graph, run: Run, *, k: int) -> DeviceArray:
    matrix = graph.adjacency()
    pieces = components(matrix)
    if pieces.max() + 1 >= k:
        return pieces
    return _discretise(unit_rows(leading_eigenvectors("rsc-v", matrix, k, run)), run)


def _discretise(points: DeviceArray, run: Run) -> DeviceArray:
    """Alternate between giving each point its nearest axis and turning the axes to fit, as Yu and Shi do."""
    xp, (n_points, k) = run.algebra.xp, points.shape
    axes, overlap = [points[int(run.rng.integers(n_points))]], xp.zeros(n_points)
    while len(axes) < k:
        overlap += abs(points @ axes[-1])
        axes.append(points[int(overlap.argmin())])
    rotation, last_fit = xp.stack(axes), 0.0
    for _ in range(_MAX_ROUNDS):
        labels = (points @ rotation.T).argmax(axis=1)
        left, values, right = np.linalg.svd(to_host(run.algebra.sum_by_label(points, labels, k)))
        if values.sum() <= last_fit * (1 + 1e-12):
            break
        rotation, last_fit = xp.asarray(left @ right), values.sum()
    return labels


METHOD = Method(
    name="rsc-v",
    family="spectral",
    reference="Zhang and Rohe (2018); Yu and Shi (2003)",
    engines={"scipy": ArrayEngine(_scipy, weighted=True)},
    parameters=[K],
    revision=2,
)
