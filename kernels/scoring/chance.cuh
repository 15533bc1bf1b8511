// What the cells would be like if the nodes were shuffled, for adjusted mutual information.
//
// A cell's size t is then hypergeometric, and the score needs the mean of t ln t. The sum of that mean over the A's
// depends only on the size of B, so truth.chance_by_size caches it for later partitions. An entry is in multiples of
// CHANCE_UNIT, plus 1, so that 0 means not yet known.
#pragma once
#include "partition.cuh"

constexpr int N_LOGS = 1024;
constexpr double CHANCE_UNIT = 0x1p-56;

DEVICE double mean_x_log_x(const Truth& truth, double a, double b) {
    const double n = truth.n_nodes;
    const double rest = n - a - b;
    const double likeliest = floor((a + 1) * (b + 1) / (n + 2));
    const auto x_log_x = [&](double t) { return t < N_LOGS ? truth.x_log_x[(int)t] : t * log(t); };
    // Each size's odds relative to the likeliest size need no factorial. They reach 0 where the possible sizes end.
    double total = 1;
    double sum = x_log_x(likeliest);
    for (double t = likeliest + 1, odds = 1; (odds *= (a - t + 1) * (b - t + 1) / (t * (rest + t))) > 1e-17; ++t) {
        total += odds;
        sum += odds * x_log_x(t);
    }
    for (double t = likeliest, odds = 1; (odds *= t * (rest + t) / ((a - t + 1) * (b - t + 1))) > 1e-17; --t) {
        total += odds;
        sum += odds * x_log_x(t - 1);
    }
    return sum / total;
}

// For one warp. Return the sum over the A's of the mean of t ln t, for a B of this size, divided by that size. The
// result is under ln n.
DEVICE double chance_per_node(const Truth& truth, int size) {
    i64 known = from_lane(peek(truth.chance_by_size + size), 0);
    if (known == 0) {
        allow_stop(truth.n_true_sizes);
        for (i64 index : lanes(0, truth.n_true_sizes)) {
            const SizeCount alike = truth.true_sizes[index];
            known += (i64)(alike.count * mean_x_log_x(truth, alike.size, size) / size / CHANCE_UNIT);
        }
        known = warp_sum(known) + 1;
        if (lane_index() == 0) publish(truth.chance_by_size + size, known);
    }
    return (known - 1) * CHANCE_UNIT;
}

DEVICE void sum_chance(Team team, const Partition& partition) {
    const Sizes sizes = partition.community_sizes();
    ExactSum sum = {};
    for (i64 index : team.share_by_warp(*sizes.n_distinct)) {
        const int size = sizes.distinct[index];
        const double each = chance_per_node(partition.truth, size);
        if (lane_index() == 0) sum.add(each * size * sizes.counts[size - 1]);
    }
    add_from_warp(&partition.totals->chance_x_log_x, sum);
}
