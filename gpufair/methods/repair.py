"""Repairing any partition by the graph's own evidence: moving nodes, and splitting and merging communities."""

from collections.abc import Sequence

import numpy as np

from gpufair.backend import Device, to_host
from gpufair.core import UNASSIGNED, Counts, Graph, InputError, LabelBatch, Labels
from gpufair.core.arrays import sum_by
from gpufair.methods.attribute_evidence import attribute_values
from gpufair.methods.planted_partition import MOVING_SHARE, Evidence, Fit, as_counts, mend
from gpufair.methods.relative_weights import with_relative_weights
from gpufair.methods.splitting import Mask, Pieces, communities_to_try

_MAX_ROUNDS = 15
_ROUNDS_AFTER_A_STEP = 2
# At a resolution of 1, Leiden would cut up any sparse community, whether or not it has smaller ones inside.
_SPLITTING_RESOLUTION = 0.5
# No real community is quite uniform, so a split must save this much for each edge inside.
_SPLITTING_NATS_PER_EDGE = 0.03


def repair_labels(
    graph: Graph, batch: LabelBatch, seeds: Sequence[int], device: Device, attributes: Sequence[str] = ()
) -> Labels:
    """Return each row of labels repaired with its seed. A community that survives keeps its label."""
    if batch.overlaps.any():
        raise InputError("repair takes partitions, and these are overlapping communities. Do without it.")
    if batch.upper_levels:
        raise InputError("repair takes partitions, and this is a hierarchy. Repair one of its levels.")
    linked = np.flatnonzero(graph.degrees)
    repaired = np.array(to_host(batch.labels), np.int32)
    values = [attribute_values(graph, name)[linked] for name in attributes]
    if graph.n_edges == 0:
        return repaired
    plain = with_relative_weights(graph.undirected())
    evidence = Evidence(as_counts(plain.subgraph(linked) if graph.n_isolated else plain), values)
    for row, seed in zip(repaired, seeds, strict=True):
        given = row[linked].astype(np.int64)
        alone = np.where(given == UNASSIGNED, given.max() + 1 + np.arange(len(given)), given)
        # Number the communities by their first nodes, so that ties do not depend on the given labels' values.
        _, first, community = np.unique(alone, return_index=True, return_inverse=True)
        found = _repaired(Fit(evidence, first[community].astype(np.int32)), np.random.default_rng(int(seed)), device)
        row[linked] = _named_after(found, given, row)
    return repaired


def _repaired(given: Fit, rng: np.random.Generator, device: Device) -> Fit:
    every_node = np.ones(len(given.labels), bool)
    fit = settled = _settled(given, rng, every_node)
    untried = every_node
    for _ in range(_MAX_ROUNDS):
        fit, untried = _improved(fit, _split_labels(fit, untried, rng, device), rng)
        if not untried.any():
            break
    for _ in range(_MAX_ROUNDS):
        fit, is_merged = _improved(fit, fit.merged_labels(), rng)
        if not is_merged.any():
            break
    fit = mend(_settled(fit, rng, every_node))
    # Where the evidence is this weak, merging only drifts towards one big community.
    return fit if fit.length < fit.evidence.pointless_length else settled


def _improved(fit: Fit, labels: Labels, rng: np.random.Generator) -> tuple[Fit, Mask]:
    """Settle split or merged labels briefly, and adopt them if they fit better.

    Also return a mask of the nodes whose community was split or merged.
    """
    is_regrouped = np.bincount(labels)[labels] != fit.size[fit.labels]
    if is_regrouped.any():
        changed = _settled(fit.relabelled(labels), rng, _with_neighbours(fit, is_regrouped), _ROUNDS_AFTER_A_STEP)
        if changed.length < fit.length:
            return changed, is_regrouped
    return fit, np.zeros_like(is_regrouped)


def _settled(fit: Fit, rng: np.random.Generator, is_open: Mask, n_rounds: int = _MAX_ROUNDS) -> Fit:
    """Move some nodes, and then their neighbours, to their likeliest communities while that improves the fit."""
    for _ in range(n_rounds):
        likeliest = fit.likeliest_labels(np.flatnonzero(is_open))
        is_misplaced = likeliest != fit.labels
        if not is_misplaced.any():
            break
        moves = is_misplaced & (rng.random(len(likeliest)) < MOVING_SHARE)
        moved = fit.relabelled(np.where(moves, likeliest, fit.labels))
        if moved.length > fit.length:
            break
        fit, is_open = moved, _with_neighbours(fit, is_misplaced)
    return fit


def _with_neighbours(fit: Fit, is_chosen: Mask) -> Mask:
    return np.asarray(fit.evidence.links.matrix @ is_chosen > 0)


def _split_labels(fit: Fit, among: Mask, rng: np.random.Generator, device: Device) -> Labels:
    """Split the communities of some nodes, where their pieces fit clearly better."""
    is_tried = communities_to_try(fit, among)
    if not is_tried.any():
        return fit.labels
    pieces = Pieces(fit, is_tried, _SPLITTING_RESOLUTION, rng, device)
    gain = fit.costs(fit) - sum_by(pieces.parent, fit.costs(pieces.fit))
    return pieces.replacing(is_tried & (gain > _SPLITTING_NATS_PER_EDGE * fit.inside))


def _named_after(fit: Fit, given: Counts, taken: Labels) -> Labels:
    """Give each given label to the community that shares most nodes with it.

    Other communities get labels not `taken`.
    """
    is_assigned = given != UNASSIGNED
    n_communities = len(fit.size)
    cells, sizes = np.unique(given[is_assigned] * n_communities + fit.labels[is_assigned], return_counts=True)
    names = np.full(n_communities, UNASSIGNED)
    passed_on: set[int] = set()
    for cell in cells[np.argsort(-sizes, kind="stable")].tolist():
        label, community = divmod(cell, n_communities)
        if names[community] == UNASSIGNED and label not in passed_on:
            names[community] = label
            passed_on.add(label)
    is_new = names == UNASSIGNED
    # A node that was left out, and is still alone, stays left out.
    is_new[fit.labels[~is_assigned & (fit.size[fit.labels] == 1)]] = False
    free = np.setdiff1d(np.arange(len(taken) + n_communities), taken, assume_unique=True)
    names[is_new] = free[: np.count_nonzero(is_new)]
    return np.asarray(names[fit.labels], np.int32)
