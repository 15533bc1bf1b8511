// The description length of one level of a block model, and the memory that its search needs.
//
// The lowest level describes the job's graph, with its degrees. With e_rs edges between two blocks, e_r ends and n_r
// nodes in one, and n_rk nodes of degree k in it, that takes
//     sum over r of [ln e_r! + ln q(e_r, n_r) - ln e_rr!! - sum over k of ln n_rk!] - sum over r < s of ln e_rs!
// where q counts the ways to write e_r as a sum of up to n_r whole numbers.
//
// The nodes of a higher level are the blocks of the level below, and it describes the edges between those. That takes
//     sum over r <= s of ln (the ways to put e_rs edges between the pairs of their nodes) - sum over r of ln n_r!
//
// Either kind also pays for the sizes of its blocks. The plain model has just one block above its lowest level.
#pragma once
#include "../detection/objective.cuh"
#include "lengths.cuh"

// The last level always has one block.
constexpr int MAX_LEVELS = 10;

// A row for every team, beside its Workspace. Level d keeps at most block_room / 2^d blocks.
struct BlockSpace {
    const BlockSpace* all;
    i64 row;
    SIZE(node_room);
    SIZE(factorial_room);
    SIZE(block_room);
    SIZE(column_room);
    SIZE(level_room);  // the levels above the lowest
    SIZE(pair_room);   // the pairs of blocks in all of those
    ARRAY(i64, factorials, factorial_room);
    ARRAY(int, degree_class, node_room);           // by node of the graph: the rank of its degree
    ARRAY(int, contact, node_room);                // by node: a random neighbour
    ARRAY(int, parent, node_room * 2);             // by block: its block in the next level
    ARRAY(u32, counts, block_room * column_room);  // by block: its arcs to each block, then its nodes in each class
    ARRAY(i64, shares, block_room);                // by block: the sum of the length's terms that involve it
    ARRAY(i64, gains, block_room);                 // by block: what its best merger gains
    ARRAY(u64, seats, block_room * 16);            // by block: the N_SEATS partners that it tries
    ARRAY(i64, seat_gains, block_room * 16);
    ARRAY(int, best_lowest, node_room);  // this and best_higher are the best Hierarchy so far
    ARRAY(int, best_higher, block_room * level_room);
    ARRAY(int, spare_lowest, node_room);  // this and spare_higher are a copy to go back to
    ARRAY(int, spare_higher, block_room * level_room);
    ARRAY(u32, higher_sizes, block_room * level_room);  // this and the next three hold each HigherLevel
    ARRAY(i64, higher_savings, block_room * level_room);
    ARRAY(u32, higher_counts, pair_room);
    ARRAY(int, higher_prices, pair_room);
};

// The level that is being searched. Its blocks are in run.community. A node has two masses: the number of edge ends
// that it stands for, and a size that is 1, or 0 if it has no edge ends.
// The arcs inside a node of a higher level are counted in run.outer.
struct BlockModel : Objective {
    static constexpr int width = 2;
    static constexpr bool needs_boundaries = true;  // so that sweeps call move_boundaries, which updates `counts`
    BlockSpace space;
    Lengths ln;
    const Weight* masses;  // by block
    int n_degrees;         // the number of distinct degrees in the job's graph
    bool is_nested;
    int depth = 0;
    int n_linked = 0;  // the nodes that have edges
    int n_blocks = 0;
    int n_parents = 1;
    bool keeps_apart = false;  // no node may move towards its neighbours

    DEVICE void weigh(int, Weight degree, Weight* own) const {
        own[0] = degree;
        own[1] = degree > 0;
    }

    DEVICE bool is_lowest() const { return depth == 0; }
    DEVICE int row_length() const { return n_blocks + (is_lowest() ? n_degrees : 0); }
    DEVICE u32* row(int block) const { return space.counts + (i64)block * row_length(); }
    DEVICE u32 n_ends(int block) const { return masses[2 * block]; }
    DEVICE u32 size(int block) const { return masses[2 * block + 1]; }

    // Indexed by the parent of another block: about what an edge between the two blocks adds to the levels above.
    DEVICE const int* prices(int block) const { return space.higher_prices + (i64)space.parent[block] * n_parents; }

    // For one warp. Return the sum of the length's terms that involve a block. The term for the edges between two
    // blocks is in the shares of both.
    // So if each block's own terms are also counted twice, the shares add up to twice the length.
    DEVICE Length share(int block, int weight_of_own_terms = 1) const {
        const u32* const counts = row(block);
        Length own = 0;
        Length shared = 0;
        if (is_lowest()) {
            for (i64 other : lanes(0, n_blocks)) shared -= ln.factorials[counts[other]];
            for (i64 column : lanes(n_blocks, row_length())) own -= ln.factorials[counts[column]];
            shared = warp_sum(shared) + ln.factorials[counts[block]];
            own = warp_sum(own) + ln.ends(n_ends(block), size(block)) - ln.matchings(counts[block], true);
        } else {
            for (i64 other : lanes(0, n_blocks)) shared += ln.placements((i64)size(block) * size(other), counts[other]);
            shared = warp_sum(shared) - ln.placements((i64)size(block) * size(block), counts[block]);
            own = ln.placements(pairs_within(size(block)), counts[block] / 2) - ln.factorials[size(block)];
        }
        return shared + weight_of_own_terms * own;
    }
};

DEVICE bool has_edges(const Level& level, i64 node) { return level.mass[2 * node] > 0; }

// Fill in the counts and masses of the blocks in run.community.
STAGE void count_blocks(const Run& run, const Level level, const BlockModel& model) {
    const Clusters blocks = communities_of(run);
    fill(run.team, model.space.counts, (i64)model.n_blocks * model.row_length(), 0u);
    fill(run.team, blocks.masses, 2 * model.n_blocks, (Weight)0);
    run.sync();
    for (i64 node : run.team.share_by_warp(level.n_nodes)) {
        const int own = run.community[node];
        u32* const row = model.row(own);
        for (i64 arc : level.arcs((int)node)) atomic_add(row + run.community[level.target[arc]], level.weight_of(arc));
        if (lane_index() != 0 || !has_edges(level, node)) continue;
        if (model.is_lowest()) atomic_add(row + model.n_blocks + model.space.degree_class[node], 1u);
        else atomic_add(row + own, run.outer[node]);
        blocks.add(model, own, level.mass + 2 * node, 1);
        run.queue[node] = own;
    }
    run.sync();
}

// Return the length of the level itself, from its counts.
STAGE Length own_length(const Run& run, const BlockModel& model) {
    Length twice = 0;
    for (i64 block : run.team.share_by_warp(model.n_blocks)) twice += model.share((int)block, 2);
    return run.sum(lane_index() == 0 ? twice : 0) / 2 + model.ln.partitions(model.n_linked, model.n_blocks);
}
