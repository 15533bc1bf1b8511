// Individual bias between pairs of partitions, either of which stands in for the truth.
#pragma once
#include "cells.cuh"

// A row for every block.
struct PairScratch {
    const PairScratch* all;
    i64 row;
    SIZE(n_nodes);
    ARRAY(int, table, n_nodes * 2);
    ARRAY(int, firsts, n_nodes * 3);  // each node's representative in one partition, in the other, and in its cell
    ARRAY(int, counts, n_nodes * 3);  // by representative: the size of what it represents
    ARRAY(ExactSum, node_sums, n_nodes);  // written
};

struct PairArgs {
    PairScratch scratch;
    int n_pairs;
    const int* labels;    // [partitions, n_nodes]
    const int* pairs;     // [n_pairs, 2]
    ExactSum* pair_sums;  // [n_pairs], written
};

KERNEL(sum_pair_bias, PairArgs) {
    const Team team = block_team();
    const PairScratch scratch = {&args.scratch, block_index()};
    // Knowing that this fits 32 bits makes the host's loops 5% faster.
    const i64 n_nodes = (int)scratch.n_nodes;
    int *table = scratch.table, *firsts = scratch.firsts, *counts = scratch.counts;
    fill(team, scratch.node_sums, n_nodes, {});
    for (i64 pair = block_index(); pair < args.n_pairs; pair += n_blocks()) {
        const int* one = args.labels + args.pairs[2 * pair] * n_nodes;
        const int* other = args.labels + args.pairs[2 * pair + 1] * n_nodes;
        if (team.rank == 0) args.pair_sums[pair] = {};
        fill(team, counts, 3 * n_nodes, 0);
        for (int kind = 0; kind < 3; ++kind) {
            allow_stop(n_nodes);
            fill(team, table, 2 * n_nodes, NONE);
            sync_block();
            const int* labels = kind == 1 ? other : one;
            const int* sides = kind == 2 ? firsts + n_nodes : labels;
            for (i64 node : team.share(n_nodes)) {
                const int first = first_alike(table, (int)n_nodes, labels, sides, (int)node);
                firsts[kind * n_nodes + node] = first;
                atomic_add(counts + kind * n_nodes + first, 1);
            }
            sync_block();
        }
        ExactSum sum = {};
        for (i64 node : team.share(n_nodes)) {
            const auto size = [&](int kind) { return counts[kind * n_nodes + firsts[kind * n_nodes + node]]; };
            const double bias = bias_of(size(2), size(0), size(1));
            scratch.node_sums[node].add(bias);
            sum.add(bias);
        }
        add_from_warp(args.pair_sums + pair, sum);
        sync_block();
    }
}

struct AddRowsArgs {
    int n_rows;
    int length;
    const ExactSum* sums;  // [n_rows, length]
    double* totals;        // [length], written
};

KERNEL(add_rows, AddRowsArgs) {
    for (i64 column : blocks_team(n_blocks()).share(args.length)) {
        ExactSum total = {};
        for (i64 row = 0; row < args.n_rows; ++row) {
            total.coarse += args.sums[row * args.length + column].coarse;
            total.fine += args.sums[row * args.length + column].fine;
        }
        args.totals[column] = total.value();
    }
}
