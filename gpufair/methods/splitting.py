"""Splitting communities by running Leiden inside each of them."""

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import Device, KernelJobs, detect_with_kernel, to_host
from gpufair.core import Floats, Graph, Labels
from gpufair.core.arrays import sum_by
from gpufair.methods.kernel_engine import kernel_runner
from gpufair.methods.planted_partition import Evidence, Fit, as_counts
from gpufair.methods.relative_weights import weights_or_ones, with_relative_weights

Mask = NDArray[np.bool_]


class Pieces:
    """What Leiden finds inside the marked communities of a fit, in one run for all of them.

    Attributes
    ----------
    fit
        The fit to the pieces. In a community that is not marked, every node is a piece.
    parent
        The community that each piece lies in.
    """

    def __init__(self, whole: Fit, is_marked: Mask, resolution: float, rng: np.random.Generator, device: Device):
        graph = whole.graph
        inner = np.flatnonzero((whole.ends[0] == whole.ends[1]) & is_marked.take(whole.ends[0]))
        # Scale each community's weights to sum to 1, so that one run treats each as if it were the whole graph.
        weights = weights_or_ones(graph)[inner] / whole.inside[whole.ends[0, inner]]
        apart = Graph.from_edges(graph.edges.take(inner, axis=0), graph.n_nodes, weights)
        jobs = KernelJobs(apart, [int(rng.integers(2**63))], resolution * np.count_nonzero(is_marked))
        (found,) = detect_with_kernel(kernel_runner(device), "leiden", [jobs])
        self._whole = whole
        self.fit = whole.relabelled(to_host(found)[0])
        self.parent = np.empty(len(self.fit.size), np.int32)
        self.parent[self.fit.labels] = whole.labels

    def replacing(self, is_split: Mask) -> Labels:
        """Return the labels of the whole, with the marked communities replaced by their pieces."""
        labels = self._whole.labels
        return np.where(is_split[labels], len(is_split) + self.fit.labels, labels)


def communities_to_try(fit: Fit, among: Mask) -> Mask:
    """Mark the communities that have an edge, and most of whose nodes are among the marked nodes."""
    return np.asarray((fit.inside >= 1) & (sum_by(fit.labels, among) > fit.size / 2))


def levels_by_splitting(graph: Graph, labels: Labels, seed: int, device: Device) -> list[Labels]:
    """Return the labels, then those with their communities split, and so on while the edges support a split."""
    fit = Fit(Evidence(as_counts(with_relative_weights(graph.undirected()))), labels)
    rng = np.random.default_rng(seed)
    levels = [fit.labels]
    is_new = np.ones(graph.n_nodes, bool)
    while (is_tried := communities_to_try(fit, is_new)).any():
        pieces = Pieces(fit, is_tried, 1.0, rng, device)
        is_split = is_tried & (_nats_saved(fit, pieces) > 0)
        is_new = is_split[fit.labels]
        fit = fit.relabelled(pieces.replacing(is_split))
        levels.append(fit.labels)
    return levels


def _nats_saved(whole: Fit, pieces: Pieces) -> Floats:
    """Return by how much its pieces shorten the description of each community, taken as a graph of its own.

    Edges have one rate inside the pieces and another between them. Leiden finds pieces even in a random graph, but
    there they save less than it costs to say which piece each node is in.
    """
    from scipy.special import rel_entr

    n_edges = np.maximum(whole.inside, 1)
    volumes = sum_by(pieces.fit.labels, whole.n_own_edges)
    expected_share = sum_by(pieces.parent, volumes**2) / (2 * n_edges) ** 2
    share = np.minimum(sum_by(pieces.parent, pieces.fit.inside) / n_edges, 1)
    # Where one piece has every edge, both shares are 1 except for rounding.
    saved = n_edges * (rel_entr(share, expected_share) + rel_entr(1 - share, np.maximum(1 - expected_share, 1e-9)))
    naming = sum_by(pieces.parent, -rel_entr(pieces.fit.size, whole.size[pieces.parent]))
    return np.asarray(saved - naming - np.log1p(n_edges))
