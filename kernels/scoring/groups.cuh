// Sums over each protected group's nodes: their bias, their share of modularity, and how they are spread.
#pragma once
#include "../common/balance.cuh"
#include "cells.cuh"

struct Groups {
    int n_groups;
    int n_stretches;
    const int* of_node;    // [n_nodes]
    const int* size;       // [n_groups]
    const int* members;    // [n_nodes], sorted by group
    const Stretch* stretches;   // [n_stretches], of members
    const u32* first_arc;  // [n_nodes + 1]
    const int* target;     // [2 n_edges]
    const i64* weight;     // [2 n_edges], or null if all are 1
    double total_weight;
    // Nodes whose group is unknown do not count in how communities are mixed.
    const int* known_size;  // [n_groups]: the size, or 0 for a group that stands for an unknown value
    int n_known_groups;
    int n_known_nodes;
    double evenness;  // the whole graph's balance
};

// The nodes of known group in one B.
struct Mix {
    int size;
    int n_groups;
    int least;  // the number of members of its rarest group, among the groups that it has
};

// Shares of the nodes are summed as whole numbers, so their order does not matter.
constexpr double BALANCE_UNITS = 0x1p62;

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
    i64 balance;  // the whole partition's. This and the next are kept in the first group's totals.
    i64 proportional_balance;
};

// The second table and the list of cells are no longer needed by now, so they are reused to count each group in each B.
DEVICE int* share_counts(const Partition& partition) { return partition.cell_list; }

// The matching's candidates are no longer needed one step later, so their memory is reused for each B's mix.
DEVICE Mix* mixes(const Partition& partition) { return (Mix*)(Candidate*)partition.candidates; }

DEVICE void sum_groups(Team team, const Partition& partition, const Groups& groups, GroupTotals* totals) {
    const Truth& truth = partition.truth;
    const auto share = [&](Volume of) { return share_of(of.out + of.in, truth.total_volume.out + truth.total_volume.in); };
    fill(team, partition.second_table(), 2 * (i64)partition.truth.n_nodes, NONE);
    fill(team, share_counts(partition), partition.truth.n_nodes, 0);
    for (i64 index : team.share_by_warp(groups.n_stretches)) {
        const Stretch stretch = groups.stretches[index];
        ExactSum bias = {}, volume_products = {};
        i64 inside_arcs = 0;
        for (i64 member : lanes(stretch.first, stretch.stop)) {
            const int node = groups.members[member];
            const int cell = cell_of(partition, node);
            const int label = partition.labels[node];
            bias.add(partition.bias[cell]);
            const Volume own = truth.volume ? truth.volume[node] : Volume{truth.degree[node], truth.degree[node]};
            volume_products.add(share(own) * share(partition.volume_of(partition.cells[cell].predicted)) * SHARE_SCALE);
            for (u32 arc = groups.first_arc[node]; label != UNASSIGNED && arc < groups.first_arc[node + 1]; ++arc) {
                inside_arcs += (partition.labels[groups.target[arc]] == label) * (groups.weight ? groups.weight[arc] : 1);
            }
        }
        add_from_warp(&totals[stretch.owner].bias, bias);
        add_from_warp(&totals[stretch.owner].inside_arcs, inside_arcs);
        add_from_warp(&totals[stretch.owner].volume_products, volume_products);
    }
}

DEVICE void count_shares(Team team, const Partition& partition, const Groups& groups, GroupTotals* totals) {
    for (i64 index : team.share(partition.totals->n_communities)) {
        mixes(partition)[partition.predicted_list[index]] = {0, 0, INT_LIMIT};
    }
    for (i64 index : team.share_by_warp(groups.n_stretches)) {
        const Stretch stretch = groups.stretches[index];
        const double mean = totals[stretch.owner].bias.value() / groups.size[stretch.owner];
        ExactSum squared_deviation = {};
        for (i64 member : lanes(stretch.first, stretch.stop)) {
            const int node = groups.members[member];
            const double deviation = partition.bias[cell_of(partition, node)] - mean;
            squared_deviation.add(deviation * deviation);
            const int first =
                first_alike(partition.second_table(), partition.truth.n_nodes, partition.labels, groups.of_node, node);
            atomic_add(share_counts(partition) + first, 1);
        }
        add_from_warp(&totals[stretch.owner].squared_deviation, squared_deviation);
    }
}

DEVICE Mix* mix_around(const Partition& partition, i64 node) {
    return mixes(partition) + partition.cells[cell_of(partition, (int)node)].predicted;
}

DEVICE void tally_mixes(Team team, const Partition& partition, const Groups& groups) {
    for (i64 node : team.share(partition.truth.n_nodes)) {
        const int count = share_counts(partition)[node];
        if (count == 0 || groups.known_size[groups.of_node[node]] == 0) continue;
        Mix* mix = mix_around(partition, node);
        atomic_add(&mix->size, count);
        atomic_add(&mix->n_groups, 1);
        atomic_min(&mix->least, count);
    }
}

DEVICE double expected_balance(const Groups& groups, int size) {
    i64 spare = size;
    for (int group = 0; group < groups.n_groups; ++group) {
        spare -= (i64)size * groups.known_size[group] / groups.n_known_nodes;
    }
    return expected_balance(groups.n_known_groups, groups.evenness, size, spare);
}

DEVICE void sum_balance(Team team, const Partition& partition, const Groups& groups, GroupTotals* totals) {
    const int n_groups = groups.n_known_groups;
    i64 plain = 0, proportional = 0;
    for (i64 index : team.share(partition.totals->n_communities)) {
        const Mix mix = mixes(partition)[partition.predicted_list[index]];
        if (n_groups < 2 || mix.size < n_groups) continue;
        const double balance = balance_of(n_groups, mix.n_groups < n_groups ? 0 : mix.least, mix.size);
        const double shortfall = greater<double>(expected_balance(groups, mix.size) - balance, 0);
        const double units = BALANCE_UNITS / groups.n_known_nodes * mix.size;
        plain += (i64)(units * balance);
        proportional += (i64)(units * (1 - shortfall));
    }
    add_from_warp(&totals->balance, plain);
    add_from_warp(&totals->proportional_balance, proportional);
}

DEVICE void finish_groups(Team team, const Partition& partition, const Groups& groups, GroupTotals* totals) {
    sum_balance(team, partition, groups, totals);
    for (i64 node : team.share(partition.truth.n_nodes)) {
        const i64 count = share_counts(partition)[node];
        const int group = groups.of_node[node];
        if (count == 0 || groups.known_size[group] == 0) continue;
        const i64 expected = (i64)mix_around(partition, node)->size * groups.size[group];
        atomic_add(&totals[group].excess, greater<i64>(count * groups.n_known_nodes - expected, 0));
    }
    for (i64 group : team.share(groups.n_groups)) {
        totals[group].bias_mean = totals[group].bias.value() / groups.size[group];
        totals[group].bias_spread = sqrt(totals[group].squared_deviation.value() / groups.size[group]);
        totals[group].inside = totals[group].inside_arcs / groups.total_weight;
        totals[group].expected_inside = totals[group].volume_products.value() / SHARE_SCALE;
    }
}
