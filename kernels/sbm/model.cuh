// The description length of a degree-corrected block model (Peixoto 2017), and what a move or a merger takes off it.
//
// With e_rs edges between two blocks, e_r ends and n_r nodes in one, and n_rk nodes of degree k in it, that is
//     sum over r of [ln e_r! + ln q(e_r, n_r) - ln e_rr!! - sum over k of ln n_rk!] - sum over r < s of ln e_rs!
// plus a cost for the number of blocks and a constant. q counts the ways to write e_r as a sum of up to n_r parts.
#pragma once
#include "../common/logarithm.cuh"
#include "../detection/objective.cuh"

// Lengths are whole numbers of 2^-20 nats, so that sums are the same in any order.
typedef i64 Length;
constexpr double UNITS_PER_NAT = 0x1p20;
constexpr Length LN_2 = 726817;

// The job's table has two columns at equal steps of (n^2 / e)^(1/4), from 0 to 4. Beyond that they are constant.
constexpr int N_TABLE_STEPS = 1024;

// Stirling's series, for a whole number.
DEVICE double ln_factorial(double n) {
    return n < 2 ? 0 : (n + 0.5) * ln(n) - n + 0.9189385332046727 + (1.0 / 12 - (1.0 / 360 - 1 / (1260 * n * n)) / (n * n)) / n;
}

DEVICE double ln_binomial(double n, double k) { return ln_factorial(n) - ln_factorial(k) - ln_factorial(n - k); }

// The masses of a node are its degree and, if that is not 0, 1.
struct BlockModel : Objective {
    static constexpr int width = 2;
    static constexpr bool needs_boundaries = true;  // for the announcing of moves. `counts` takes their place.
    const Length* factorials;  // the logarithms, up to the number of arcs
    const double* szekeres;
    const int* degree_class;  // by node
    const int* contact;       // by node: a random neighbour
    u32* counts;              // a row for each block: its arcs to each block, and then its nodes in each class
    int n_classes;
    int n_blocks;
    double n_linked;
    double n_edges;
    bool keeps_apart = false;  // no node may move towards its neighbours

    DEVICE void weigh(int, Weight degree, Weight* masses) const { masses[0] = degree, masses[1] = degree > 0; }
    DEVICE int row_length() const { return n_blocks + n_classes; }
    DEVICE u32* row(int block) const { return counts + (i64)block * row_length(); }

    // What the arcs from one block to another take off the length. Inside a block, each edge has two.
    DEVICE Length saving(u32 n_arcs, bool is_inside) const { return factorials[n_arcs >> is_inside] + is_inside * (n_arcs / 2 * LN_2); }

    // ln e! + ln q(e, n), the second by Szekeres's formula.
    DEVICE Length block_cost(u32 n_ends, u32 n_nodes) const {
        if (n_ends == 0) return 0;
        const double root = sqrt((double)n_ends), place = lesser(sqrt(n_nodes / root) * (N_TABLE_STEPS / 4), N_TABLE_STEPS - 0.5);
        const double *at = szekeres + 2 * (int)place, past = place - (int)place;
        return factorials[n_ends - 1] + (Length)(UNITS_PER_NAT * ((1 - past) * (root * at[0] + at[1]) + past * (root * at[2] + at[3])));
    }

    // For the sizes of so many blocks, and the edges between them.
    DEVICE Length number_cost(double count) const {
        return (Length)(UNITS_PER_NAT * (ln_binomial(n_linked - 1, count - 1) + ln_binomial(count * (count + 1) / 2 + n_edges - 1, n_edges)));
    }

    // For one warp. Return twice the block's share of the length.
    DEVICE Length double_share(const Clusters& blocks, int block) const {
        Length saved = 0;
        for (i64 column : lanes(0, row_length())) saved += saving(row(block)[column], column == block) * (column == block || column >= n_blocks ? 2 : 1);
        return 2 * block_cost(blocks.masses[2 * block], blocks.masses[2 * block + 1]) - warp_sum(saved);
    }

    // For one warp. Return what merging two blocks gains, apart from number_cost.
    DEVICE Length merger_gain(const Clusters& blocks, int one, int other) const {
        const u32 *a = row(one), *b = row(other);
        const auto pooled = [&](i64 column) { return factorials[a[column] + b[column]] - factorials[a[column]] - factorials[b[column]]; };
        Length gain = 0;
        for (i64 column : lanes(0, row_length())) gain += pooled(column);
        gain = warp_sum(gain) - pooled(one) - pooled(other);
        gain += saving(a[one] + b[other] + 2 * a[other], true) - saving(a[one], true) - saving(b[other], true) - factorials[a[other]];
        const Weight *p = blocks.masses + 2 * one, *q = blocks.masses + 2 * other;
        return gain + block_cost(p[0], p[1]) + block_cost(q[0], q[1]) - block_cost(p[0] + q[0], p[1] + q[1]);
    }
};

// Count the blocks in run.community, and return the length.
STAGE Length count_blocks(const Run& run, const Level& graph, const BlockModel& model) {
    const Clusters blocks = communities_of(run);
    fill(run.team, model.counts, (i64)model.n_blocks * model.row_length(), 0u);
    fill(run.team, blocks.masses, 2 * model.n_blocks, (Weight)0);
    run.sync();
    for (i64 node : run.team.share_by_warp(graph.n_nodes)) {
        u32* const row = model.row(run.community[node]);
        for (i64 arc : graph.arcs((int)node)) atomic_add(row + run.community[graph.target[arc]], 1u);
        if (lane_index() != 0 || graph.degree((int)node) == 0) continue;
        atomic_add(row + model.n_blocks + model.degree_class[node], 1u);
        blocks.add(model, run.queue[node] = run.community[node], graph.mass + 2 * node, 1);
    }
    run.sync();
    Length sum = 0;
    for (i64 block : run.team.share_by_warp(model.n_blocks)) sum += model.double_share(blocks, (int)block);
    return run.sum(lane_index() == 0 ? sum : 0) / 2 + model.number_cost(model.n_blocks);
}
