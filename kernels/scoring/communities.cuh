// Sums over the true communities of how they were split and merged, and each community's best match on the other side.
#pragma once
#include "partition.cuh"

// A true community is lost if its nodes' mean bias is a half or more. The margin keeps rounding from deciding a tie.
constexpr double LOST_BIAS = 0.5 - 1e-12;
// A B's best F1, and its best information per node, lie in [0, 1]. They are scaled to whole numbers for atomic_max.
constexpr double BEST_UNITS = 0x1p62;

// The entropy of being in a community of this size or not, over all the nodes.
DEVICE double membership_entropy(const Truth& truth, int size) {
    return truth.entropy_of[size] + truth.entropy_of[truth.n_nodes - size];
}

// The mutual information of being in an A and being in a B, as McDaid, Greene and Hurley count it for overlapping NMI.
DEVICE double shared_information(const Truth& truth, int overlap, int true_size, int predicted_size) {
    const double alike = truth.entropy_of[overlap] + truth.entropy_of[truth.n_nodes - true_size - (predicted_size - overlap)];
    const double unlike = truth.entropy_of[true_size - overlap] + truth.entropy_of[predicted_size - overlap];
    const double shared = membership_entropy(truth, true_size) + membership_entropy(truth, predicted_size) - alike - unlike;
    // By their rule, a community that is more like the other's complement gets 0.
    // The margin keeps rounding from deciding a tie.
    return alike >= unlike * (1 - 1e-14) ? shared : 0;
}

// Go through each true community's cells, which are listed as its candidates. This also finds each B's best values.
DEVICE void sum_true_communities(Team team, const Partition& partition) {
    const Truth& truth = partition.truth;
    const double units_per_node = BEST_UNITS / truth.n_nodes;
    Agreement sums = {};
    int n_lost = 0;
    for (i64 community : team.share_by_warp(truth.n_true)) {
        const int first = truth.first_node[community], true_size = truth.size[community];
        const double per_member = 1.0 / true_size;
        ExactSum bias = {};
        i64 n_together = 0;
        double best_f1 = 0, best_information = 0;
        for (i64 index : lanes(first, first + partition.communities[community].n_candidates)) {
            const Candidate& cell = partition.candidates[index];
            Predicted& predicted = partition.predicted[cell.predicted];
            const int size = partition.cell_size(cell.cell);
            const int predicted_size = size_of(predicted.tally);
            const double cell_bias = partition.bias[cell.cell];
            bias.add(size * cell_bias);
            n_together += (i64)size * size;
            sums.squared_bias.add(size * cell_bias * cell_bias * per_member);
            sums.merged.add((double)size * (predicted_size - size) / predicted_size);

            const double f1 = 2.0 * size / ((double)true_size + predicted_size);
            const double information = shared_information(truth, size, true_size, predicted_size);
            best_f1 = greater(best_f1, f1);
            best_information = greater(best_information, information);
            atomic_max(&predicted.best_f1, (i64)(f1 * BEST_UNITS));
            atomic_max(&predicted.best_information, (i64)(information * units_per_node));
        }
        const double total_bias = warp_total(bias);
        n_together = warp_sum(n_together);
        best_f1 = warp_max(best_f1);
        best_information = warp_max(best_information);
        if (lane_index() != 0) continue;
        n_lost += total_bias >= LOST_BIAS * true_size;
        sums.split.add((double)((i64)true_size * true_size - n_together) / true_size);
        sums.true_f1.add(best_f1);
        sums.information.add(best_information);
    }
    Agreement& totals = partition.totals->agreement;
    add_from_warp(&partition.totals->n_lost, n_lost);
    add_from_warp(&totals.squared_bias, sums.squared_bias);
    add_from_warp(&totals.split, sums.split);
    add_from_warp(&totals.merged, sums.merged);
    add_from_warp(&totals.true_f1, sums.true_f1);
    add_from_warp(&totals.information, sums.information);
}

DEVICE void sum_predicted_communities(Team team, const Partition& partition) {
    ExactSum f1 = {}, information = {};
    for (i64 index : team.share(partition.totals->n_communities)) {
        const Predicted& predicted = partition.predicted[partition.predicted_list[index]];
        f1.add(predicted.best_f1 / BEST_UNITS);
        information.add(predicted.best_information / BEST_UNITS * partition.truth.n_nodes);
    }
    add_from_warp(&partition.totals->agreement.predicted_f1, f1);
    add_from_warp(&partition.totals->agreement.information, information);
}
