"""How well a partition agrees with the truth, or divides the graph."""

import math
from functools import partial

import numpy as np

from gpufair.core import Floats
from gpufair.metrics.measures import Measures
from gpufair.metrics.score import Score


def modularity(batch: Measures) -> Floats:
    """Return Newman and Girvan's modularity, or with direction Leicht and Newman's: at most 1, NaN with no edges."""
    return batch.found.inside / (batch.truth.weight or np.nan) - batch.found.expected_inside


def nmi(batch: Measures) -> Floats:
    """Return mutual information over the mean of the two entropies: in [0, 1], and 1 for equal partitions."""
    entropies = batch.truth.entropy + batch.found.community_entropy
    shared = entropies - batch.found.cell_entropy
    return _one_if_equal(batch, np.maximum(2 * shared, 0), entropies)


def ami(batch: Measures) -> Floats:
    """Return Vinh, Epps and Bailey's adjusted mutual information: near 0 by chance, and 1 for equal partitions."""
    found = batch.found
    n_nodes = batch.truth.n_nodes
    # A partition into one community, or into single nodes, is unchanged by shuffling the nodes, so it scores 0.
    truth_varies = batch.truth.n_communities not in (1, n_nodes)
    varies = (found.n_communities > 1) & (found.n_communities < n_nodes) & truth_varies
    best = (batch.truth.entropy + found.community_entropy) / 2
    return _one_if_equal(
        batch, varies * (found.chance_cell_entropy - found.cell_entropy), found.chance_cell_entropy - best
    )


def ari(batch: Measures) -> Floats:
    """Return Hubert and Arabie's adjusted Rand index: near 0 by chance, and 1 for equal partitions."""
    # Pair counts are exact in int64. Their products are not, so those are taken in floating point.
    both = batch.found.cell_pairs
    split, joined = batch.truth.pairs - both, batch.found.community_pairs - both
    neither = batch.truth.n_nodes * (batch.truth.n_nodes - 1) // 2 - both - split - joined
    agreement = both.astype(float) * neither - split.astype(float) * joined
    scale = (both + split).astype(float) * (split + neither) + (both + joined).astype(float) * (joined + neither)
    return _one_if_equal(batch, 2 * agreement, scale)


def rmi(batch: Measures) -> Floats:
    """Return Jerdee, Kirkley and Newman's reduced mutual information, normalised by the truth's own.

    1 for equal partitions, 0 for one big community, and slightly negative for some unrelated partitions.
    NaN if the truth is one community.
    """
    if batch.truth.n_communities == 1:
        return np.full(len(batch.found.code_length), np.nan)
    saved = batch.truth.code_length_alone - batch.found.code_length
    return saved / (batch.truth.code_length_alone - batch.truth.code_length_known)


def pf1(batch: Measures) -> Floats:
    """Return the predicted communities' mean F1 against the true one that each overlaps most, in (0, 1]."""
    return batch.found.paired_f1 / batch.found.n_communities


def nf1(batch: Measures) -> Floats:
    """Return PF1 × coverage / redundancy, in (0, 1]."""
    coverage = batch.found.n_paired / batch.truth.n_communities
    redundancy = batch.found.n_communities / batch.found.n_paired
    return pf1(batch) * coverage / redundancy


def _one_if_equal(batch: Measures, numerator: Floats, denominator: Floats) -> Floats:
    """Return a ratio, or exactly 1 for a partition that is the truth."""
    ratio: Floats = np.divide(numerator, denominator, out=np.ones(len(numerator)), where=batch.is_unequal)
    return ratio


_quality = partial(Score, family="quality", better="higher", needs="truth", batched=True)
SCORES = [
    _quality(name="modularity", compute=modularity, range=(-0.5, 1), needs="graph"),
    _quality(name="nmi", compute=nmi, title="NMI", range=(0, 1)),
    _quality(name="ari", compute=ari, title="ARI", range=(-0.5, 1)),
    _quality(name="ami", compute=ami, title="AMI", range=(-1, 1)),
    _quality(name="ecs", compute=lambda batch: batch.found.similarity, title="ECS", range=(0, 1)),
    _quality(name="rmi", compute=rmi, title="RMI", range=(-math.inf, 1)),
    _quality(name="pf1", compute=pf1, title="PF1", range=(0, 1)),
    _quality(name="nf1", compute=nf1, title="NF1", range=(0, 1)),
]
