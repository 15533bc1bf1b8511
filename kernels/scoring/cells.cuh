// Finding the cells and the predicted communities. Labels may be any integers.
#pragma once
#include "partition.cuh"

DEVICE void clear(Team team, const Partition& partition) {
    const i64 n_nodes = partition.truth.n_nodes;
    fill(team, partition.tables, 4 * n_nodes, NONE);
    fill(team, partition.size_counts, 2 * n_nodes, 0);
    fill(team, partition.cells, n_nodes, Cell{0, INT_LIMIT, NONE});
    fill(team, partition.communities, partition.truth.n_true, TrueCommunity{0, 0, UNASSIGNED, 0, 0, 0, 0});
    fill(team, partition.volumes, 2 * partition.volume_room, {});
    if (team.rank == 0) {
        *partition.totals = {};
        partition.totals->least_bias = (i64)1 << 62;
    }
}

// Return the node that represents all nodes with this one's label and its value in `sides`, such as its true community.
// An unassigned node represents only itself.
// table: [2 n_nodes], filled with NONE before the first call.
DEVICE int first_alike(int* table, int n_nodes, const int* labels, const int* sides, int node) {
    const int label = labels[node], side = sides[node];
    if (label == UNASSIGNED) return node;
    return claim(table, 2u * n_nodes, scramble((u32)label * 0x9E3779B1u + (u32)side), node,
                 [&](int owner) { return (labels[owner] == label) & (sides[owner] == side); });
}

DEVICE int cell_of(const Partition& partition, int node) {
    return first_alike(partition.tables, partition.truth.n_nodes, partition.labels, partition.truth.community, node);
}

DEVICE double bias_of(int overlap, int size, int other_size) { return 1 - overlap / sqrt((double)size * other_size); }

DEVICE void add_volume(Volume* total, Volume added) {
    atomic_add(&total->out, added.out);
    atomic_add(&total->in, added.in);
}

DEVICE void find_cells(Team team, const Partition& partition) {
    int n_unassigned = 0;
    for (i64 index : team.share(partition.truth.n_nodes)) {
        const int node = (int)index;
        const int cell = cell_of(partition, node);
        if (cell == node) {
            partition.cell_list[atomic_add(&partition.totals->n_cells, 1)] = cell;
            partition.predicted[cell] = {0, NONE, NONE, 0, 0};
            n_unassigned += partition.labels[node] == UNASSIGNED;
        }
        atomic_add(&partition.cells[cell].tally, tally_of_node(partition.truth.degree[node]));
        atomic_min(&partition.cells[cell].lowest_node, node);
        if (partition.truth.volume) add_volume(partition.volumes + cell, partition.truth.volume[node]);
    }
    add_from_warp(&partition.totals->n_unassigned, n_unassigned);
}

DEVICE void find_predicted(Team team, const Partition& partition) {
    const int n_nodes = partition.truth.n_nodes;
    for (i64 index : team.share(partition.totals->n_cells)) {
        const int cell = partition.cell_list[index];
        const int predicted = first_alike(partition.second_table(), n_nodes, partition.labels, partition.labels, cell);
        if (predicted == cell) partition.predicted_list[atomic_add(&partition.totals->n_communities, 1)] = cell;
        partition.cells[cell].predicted = predicted;
        atomic_add(&partition.predicted[predicted].tally, partition.cells[cell].tally);
        if (partition.truth.volume) add_volume(partition.predicted_volumes() + predicted, partition.volumes[cell]);
        partition.cell_sizes().insert(partition.cell_size(cell));
    }
}

// A product of two shares can be tiny, so it is multiplied by this before it is summed.
constexpr double SHARE_SCALE = 0x1p32;

DEVICE double share_of(i64 amount, i64 whole) { return (double)amount / greater<i64>(whole, 1); }

DEVICE void measure_predicted(Team team, const Partition& partition) {
    const Volume total = partition.truth.total_volume;
    ExactSum expected = {};
    for (i64 index : team.share(partition.totals->n_communities)) {
        const int community = partition.predicted_list[index];
        const Volume volume = partition.volume_of(community);
        partition.community_sizes().insert(size_of(partition.predicted[community].tally));
        expected.add(share_of(volume.out, total.out) * share_of(volume.in, total.in) * SHARE_SCALE);
    }
    add_from_warp(&partition.totals->expected_inside, expected);
}
