// Sums over each protected group's nodes: their bias, their share of modularity, and how they are spread.
#pragma once
#include "cells.cuh"

struct Groups {
    int n_groups;
    int n_runs;
    const int* of_node;    // [n_nodes]
    const int* size;       // [n_groups]
    const int* members;    // [n_nodes], sorted by group
    const Stretch* runs;   // [n_runs], of members
    const u32* first_arc;  // [n_nodes + 1]
    const int* target;     // [2 n_edges]
    const u64* weight;     // [2 n_edges], or null if all are 1
    double total_weight;
};

// After the sums come the fields of gpufair.backend.GroupReductions.
struct GroupTotals {
    ExactSum bias;
    ExactSum squared_deviation;
    ExactSum volume_products;
    i64 inside_arcs;
    double bias_mean;
    double bias_spread;
    double inside;
    double expected_inside;
    i64 excess;
};

// The second table and the cells' list are done with by now, so they serve to count each group within each B.
DEVICE int* share_counts(const Partition& partition) { return partition.cell_list; }

DEVICE void sum_groups(Team team, const Partition& partition, const Groups& groups, GroupTotals* totals) {
    const Truth& truth = partition.truth;
    const auto share = [&](Volume of) { return share_of(of.out + of.in, truth.total_volume.out + truth.total_volume.in); };
    fill(team, partition.second_table(), 2 * (i64)partition.truth.n_nodes, NONE);
    fill(team, share_counts(partition), partition.truth.n_nodes, 0);
    for (i64 index : team.share_by_warp(groups.n_runs)) {
        const Stretch run = groups.runs[index];
        ExactSum bias = {}, volume_products = {};
        i64 inside_arcs = 0;
        for (i64 member : lanes(run.first, run.stop)) {
            const int node = groups.members[member], cell = cell_of(partition, node), label = partition.labels[node];
            bias.add(partition.bias[cell]);
            const Volume own = truth.volume ? truth.volume[node] : Volume{truth.degree[node], truth.degree[node]};
            volume_products.add(share(own) * share(partition.volume_of(partition.cells[cell].predicted)) * SHARE_SCALE);
            for (u32 arc = groups.first_arc[node]; label != UNASSIGNED && arc < groups.first_arc[node + 1]; ++arc) {
                inside_arcs += (partition.labels[groups.target[arc]] == label) * (groups.weight ? groups.weight[arc] : 1);
            }
        }
        add_from_warp(&totals[run.owner].bias, bias);
        add_from_warp(&totals[run.owner].inside_arcs, inside_arcs);
        add_from_warp(&totals[run.owner].volume_products, volume_products);
    }
}

DEVICE void count_shares(Team team, const Partition& partition, const Groups& groups, GroupTotals* totals) {
    for (i64 index : team.share_by_warp(groups.n_runs)) {
        const Stretch run = groups.runs[index];
        const double mean = totals[run.owner].bias.value() / groups.size[run.owner];
        ExactSum squared_deviation = {};
        for (i64 member : lanes(run.first, run.stop)) {
            const int node = groups.members[member];
            const double deviation = partition.bias[cell_of(partition, node)] - mean;
            squared_deviation.add(deviation * deviation);
            const int first =
                first_alike(partition.second_table(), partition.truth.n_nodes, partition.labels, groups.of_node, node);
            atomic_add(share_counts(partition) + first, 1);
        }
        add_from_warp(&totals[run.owner].squared_deviation, squared_deviation);
    }
}

DEVICE void finish_groups(Team team, const Partition& partition, const Groups& groups, GroupTotals* totals) {
    for (i64 node : team.share(partition.truth.n_nodes)) {
        const i64 count = share_counts(partition)[node];
        if (count == 0) continue;
        const int group = groups.of_node[node];
        const i64 expected = (i64)partition.predicted_size(cell_of(partition, (int)node)) * groups.size[group];
        atomic_add(&totals[group].excess, greater<i64>(count * partition.truth.n_nodes - expected, 0));
    }
    for (i64 group : team.share(groups.n_groups)) {
        totals[group].bias_mean = totals[group].bias.value() / groups.size[group];
        totals[group].bias_spread = sqrt(totals[group].squared_deviation.value() / groups.size[group]);
        totals[group].inside = totals[group].inside_arcs / groups.total_weight;
        totals[group].expected_inside = totals[group].volume_products.value() / SHARE_SCALE;
    }
}
