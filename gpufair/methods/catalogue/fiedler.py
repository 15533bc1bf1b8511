"""Fiedler clustering: k-means on the normalised Laplacian's second eigenvector, with k chosen by silhouette."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpufair.backend import to_host
from gpufair.core import Counts, DeviceArray, Floats, Graph, Parameter
from gpufair.core.components import components
from gpufair.core.memory import require_memory
from gpufair.methods.array_engine import NEVER, ArrayEngine, Run
from gpufair.methods.eigenvectors import leading_eigenvectors
from gpufair.methods.method import Method


def _scipy(graph: Graph, run: Run, *, kmax: int) -> DeviceArray:
    matrix = graph.adjacency()
    kmax = min(kmax, graph.n_nodes)
    component = components(matrix)
    # The Fiedler vector of a disconnected graph is constant on each component.
    if component.any() or kmax == 1:
        return component
    require_memory("fiedler", 8 * kmax * graph.n_nodes)
    # Where the second eigenvalue is repeated, the starting vectors choose among its eigenvectors.
    run = replace(run, rng=np.random.default_rng(0))
    vector = to_host(leading_eigenvectors("fiedler", matrix, 2, run)[:, 1]) / np.sqrt(graph.strengths)
    # Rounding keeps nodes with the same neighbours together,
    # and fixing the sign keeps ties from depending on the solver.
    vector = np.round(vector / vector[np.abs(vector).argmax()], 10)
    values = np.sort(vector)
    bounds = max(best_intervals(values, kmax), key=lambda bounds: silhouette(values, bounds))
    return np.searchsorted(values[bounds[1:-1]], vector, side="right")


def best_intervals(values: Floats, kmax: int) -> Iterator[Counts]:
    """Yield the k + 1 bounds of the exact k-means clusters of sorted values, for k from 2 to kmax."""
    sums = np.concatenate([[0], np.cumsum(values - values.mean())])
    # The least squared error is the greatest total of each cluster's squared sum over its size.
    totals = sums**2 / np.maximum(np.arange(len(sums)), 1)
    last_starts = []
    for k in range(2, kmax + 1):
        totals, last_start = _add_cluster(sums, totals, k)
        last_starts.append(last_start)
        bounds = [len(values)]
        for starts in reversed(last_starts):
            bounds.append(starts[bounds[-1]])
        yield np.array([0, *reversed(bounds)])


def _add_cluster(sums: Floats, totals: Floats, k: int) -> tuple[Floats, Counts]:
    """From the best total of k − 1 clusters on each prefix, return the best of k, and where the last cluster starts.

    That start never falls as the prefix grows, so the prefixes solved at one stride bound the search at the next.
    """
    n_values = len(sums) - 1
    stride = 1 << (n_values - k + 1).bit_length()
    best = np.zeros_like(totals)
    start = np.full(k + stride, n_values - 1)
    start[k - 1] = k - 1
    while stride := stride // 2:
        ends = np.arange(k - 1 + stride, n_values + 1, 2 * stride)
        low = start[ends - stride]
        counts = np.minimum(start[ends + stride], ends - 1) - low + 1
        firsts = np.cumsum(counts) - counts
        tried = np.arange(counts.sum()) + np.repeat(low - firsts, counts)
        end = np.repeat(ends, counts)
        total = totals[tried] + (sums[end] - sums[tried]) ** 2 / (end - tried)
        best[ends] = np.maximum.reduceat(total, firsts)
        start[ends] = np.maximum.reduceat(tried * (total == np.repeat(best[ends], counts)), firsts)
    return best, start[: n_values + 1].copy()


def silhouette(values: Floats, bounds: Counts) -> float:
    """Return the mean silhouette of sorted values cut at `bounds`. Only adjacent clusters can be nearest."""
    sums = np.concatenate([[0], np.cumsum(values)])
    sizes = np.diff(bounds)
    place = np.arange(len(values))
    first = np.repeat(bounds[:-1], sizes)
    stop = np.repeat(bounds[1:], sizes)
    spread = values * (2 * place - first - stop) + sums[first] + sums[stop] - 2 * sums[place]
    inside = np.maximum(spread, 0) / np.maximum(stop - first - 1, 1)
    means = np.concatenate([[-np.inf], np.diff(sums[bounds]) / sizes, [np.inf]])
    outside = np.minimum(values - np.repeat(means[:-2], sizes), np.repeat(means[2:], sizes) - values)
    return float(np.mean((stop - first > 1) * (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-12)))


METHOD = Method(
    name="fiedler",
    family="spectral",
    reference="Higham, Kalna and Kibble (2007)",
    engines={"scipy": ArrayEngine(_scipy, gpu_edges=NEVER, weighted=True)},
    parameters=[Parameter("kmax", int, 2, "the most communities to try", minimum=1)],
    randomised=False,
    revision=2,
)
