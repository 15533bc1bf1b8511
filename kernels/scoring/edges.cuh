// The one pass over the edges, and the per-community scores that it completes.
#pragma once
#include "partition.cuh"

// if_together(edge, a, b) is an edge's weight if its ends, with the labels a and b, are in one community, and else 0.
template <class Sum, class IfTogether> DEVICE void sum_edges(Team team, const Partition& partition, IfTogether if_together) {
    const Truth& truth = partition.truth;
    const int* labels = partition.labels;
    for (i64 index : team.share_by_warp(truth.n_stretches)) {
        const Stretch stretch = truth.stretches[index];
        TrueCommunity& community = partition.communities[stretch.owner];
        // A community that is one cell has none of its edges cut.
        if (community.n_candidates == 1) continue;
        const int matched = community.matched_label;
        Sum enclosed = 0, kept = 0;
        for (i64 edge : lanes(stretch.first, stretch.stop)) {
            const int label = labels[truth.edges[edge].source];
            const Sum weight = if_together(edge, label, labels[truth.edges[edge].target]);
            enclosed += weight;
            kept += weight & -(Sum)(label == matched);
        }
        add_from_warp(&community.enclosed, (i64)enclosed);
        add_from_warp(&community.kept, (i64)kept);
    }
    Sum inside = 0;
    for (i64 index : team.share(truth.n_edges - truth.first_crossing)) {
        const i64 edge = truth.first_crossing + index;
        inside += if_together(edge, labels[truth.edges[edge].source], labels[truth.edges[edge].target]);
    }
    add_from_warp(&partition.totals->inside, (i64)inside);
}

// Sum the weight inside predicted communities, and that inside each true community's matched cell.
DEVICE void sum_edges(Team team, const Partition& partition) {
    const auto together = [](i64, int a, int b) { return (a == b) & (a != UNASSIGNED); };
    if (const i64* weight = partition.truth.weight) {
        sum_edges<i64>(team, partition, [&](i64 edge, int a, int b) { return weight[edge] & -(i64)together(edge, a, b); });
    } else if (partition.totals->n_unassigned > 0) {
        sum_edges<int>(team, partition, together);
    } else {
        sum_edges<int>(team, partition, [](i64, int a, int b) { return a == b; });
    }
}

DEVICE double fcce_of(const Partition& partition, i64 index) {
    const TrueCommunity& community = partition.communities[index];
    const i64 inside = partition.truth.inside[index];
    return inside > 0 && community.n_candidates > 1 ? (double)community.kept / inside : community.overlap > 0;
}

// Add the weight inside both a true and a predicted community to totals->inside,
// which so far has only edges between true communities.
DEVICE void sum_enclosed(Team team, const Partition& partition) {
    i64 inside = 0;
    for (i64 index : team.share(partition.truth.n_true)) {
        const TrueCommunity& community = partition.communities[index];
        const i64 enclosed = community.n_candidates > 1 ? community.enclosed : partition.truth.inside[index];
        inside += (i64)(enclosed * partition.truth.worth[index]);
    }
    add_from_warp(&partition.totals->inside, inside);
}

// Sum weight x (score - 1) for each of three properties and each of FCCN, F1 and FCCE.
// weights: [n_true, 3], read.
DEVICE void weigh_scores(Team team, const Partition& partition, const double* weights) {
    const Truth& truth = partition.truth;
    // One property at a time keeps few sums in registers.
    for (int property = 0; property < 3; ++property) {
        ExactSum fccn = {}, f1 = {}, fcce = {};
        for (i64 index : team.share(truth.n_true)) {
            const TrueCommunity& community = partition.communities[index];
            const double weight = weights[3 * index + property];
            const double size = truth.size[index];
            fccn.add(weight * (community.overlap / size - 1));
            f1.add(weight * (2.0 * community.overlap / (size + community.partner_size) - 1));
            fcce.add(weight * (fcce_of(partition, index) - 1));
        }
        ExactSum* totals = partition.totals->weighted_scores + 3 * property;
        add_from_warp(totals, fccn);
        add_from_warp(totals + 1, f1);
        add_from_warp(totals + 2, fcce);
    }
}
