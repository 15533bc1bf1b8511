// Individual bias and element-centric similarity. Both are the same for all the nodes of a cell.
#pragma once
#include "cells.cuh"

// A bias is 1 minus a double in (0, 1], so it is a whole multiple of this.
constexpr double BIAS_UNIT = 0x1p-53;

DEVICE void sum_bias(Team team, const Partition& partition) {
    ExactSum sum = {}, similarity = {};
    double least = 1, greatest = 0;
    for (i64 index : team.share(partition.totals->n_cells)) {
        const int cell = partition.cell_list[index];
        const int size = partition.cell_size(cell);
        const double bias = bias_of(size, partition.true_size(cell), partition.predicted_size(cell));
        partition.bias[cell] = bias;
        sum.add(size * bias);
        similarity.add((double)size * size / greater(partition.true_size(cell), partition.predicted_size(cell)));
        least = lesser(least, bias);
        greatest = greater(greatest, bias);
    }
    add_from_warp(&partition.totals->bias, sum);
    add_from_warp(&partition.totals->similarity, similarity);
    least = -warp_max(-least);
    greatest = warp_max(greatest);
    if (lane_index() == 0) {
        atomic_min(&partition.totals->least_bias, (i64)(least / BIAS_UNIT));
        atomic_max(&partition.totals->greatest_bias, (i64)(greatest / BIAS_UNIT));
    }
}

DEVICE double bias_mean(const Partition& partition) { return partition.totals->bias.value() / partition.truth.n_nodes; }

DEVICE double bias_range(const Partition& partition) {
    return (partition.totals->greatest_bias - partition.totals->least_bias) * BIAS_UNIT;
}

// Deviations are divided by the range of the biases, so that a tiny spread keeps its precision in the fixed-point sum.
DEVICE void sum_bias_deviations(Team team, const Partition& partition) {
    if (bias_range(partition) == 0) return;
    const double mean = bias_mean(partition);
    const double scale = 1 / bias_range(partition);
    ExactSum sum = {};
    for (i64 index : team.share(partition.totals->n_cells)) {
        const int cell = partition.cell_list[index];
        const double deviation = (partition.bias[cell] - mean) * scale;
        sum.add(partition.cell_size(cell) * deviation * deviation);
    }
    add_from_warp(&partition.totals->squared_deviation, sum);
}

DEVICE double bias_spread(const Partition& partition) {
    return bias_range(partition) * sqrt(partition.totals->squared_deviation.value() / partition.truth.n_nodes);
}

// node_bias: [n_nodes], written.
DEVICE void write_node_bias(Team team, const Partition& partition, double* node_bias) {
    for (i64 node : team.share(partition.truth.n_nodes)) node_bias[node] = partition.bias[cell_of(partition, (int)node)];
}
