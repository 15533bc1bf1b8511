// The best blocks so far at every level, and what the levels above the one being searched add to the length.
//
// While a level is searched, each of its blocks keeps a parent, and the levels above stay as they are, though their
// blocks can become empty. The length of those levels is counted exactly. Moves and mergers are judged by `prices`,
// which only estimate how that length would change.
#pragma once
#include "model.cuh"

struct Hierarchy {
    int* lowest;
    int* higher;
    i64 block_room;
    int n_blocks[MAX_LEVELS];  // by level, counting empty blocks too

    // By node of a level: its block.
    DEVICE int* blocks(int depth) const { return depth == 0 ? lowest : higher + (depth - 1) * block_room; }
};

DEVICE void copy_hierarchy(const Run& run, int n_higher_levels, const Hierarchy& from, Hierarchy& to) {
    int n_nodes = run.job.n_nodes;
    for (int depth = 0; depth <= n_higher_levels; ++depth) {
        for (i64 node : run.team.share(n_nodes)) to.blocks(depth)[node] = from.blocks(depth)[node];
        to.n_blocks[depth] = from.n_blocks[depth];
        n_nodes = from.n_blocks[depth];
    }
    run.sync();
}

// A level above the one being searched.
struct HigherLevel {
    int n_blocks;
    u32* sizes;       // by block
    Length* savings;  // by block: what this level and those above it save if the block loses a node
    u32* counts;      // by pair of blocks: the arcs from one to the other
    int* prices;      // by pair of blocks: what one more edge between them costs, at this level and above
};

DEVICE HigherLevel higher_level(const BlockModel& model, const Hierarchy& tree, int depth) {
    i64 first_pair = 0;
    for (int lower = model.depth + 1; lower < depth; ++lower) first_pair += (i64)tree.n_blocks[lower] * tree.n_blocks[lower];
    const BlockSpace& space = model.space;
    const i64 first = (depth - model.depth - 1) * space.block_room;
    return {tree.n_blocks[depth], space.higher_sizes + first, space.higher_savings + first, space.higher_counts + first_pair,
            space.higher_prices + first_pair};
}

// The blocks of some level, as the nodes of the next.
struct Children {
    int count;
    const int* parent;
    const u32* sizes;  // null if none is empty
    const u32* counts;
    i64 row_length;
};

// Fill in the sizes and counts of a level. Return the number of its nodes.
DEVICE int gather(const Run& run, const HigherLevel& level, const Children& children) {
    fill(run.team, level.sizes, level.n_blocks, 0u);
    fill(run.team, level.counts, (i64)level.n_blocks * level.n_blocks, 0u);
    run.sync();
    int n_nodes = 0;
    for (i64 child : run.team.share_by_warp(children.count)) {
        if (children.sizes && children.sizes[child] == 0) continue;
        const int own = children.parent[child];
        const u32* const counts = children.counts + child * children.row_length;
        u32* const row = level.counts + (i64)own * level.n_blocks;
        if (level.n_blocks == 1) {
            u32 n_arcs = 0;
            for (i64 other : lanes(0, children.count)) n_arcs += counts[other];
            add_from_warp(row, n_arcs);
        } else {
            for (i64 other : lanes(0, children.count)) atomic_add(row + children.parent[other], counts[other]);
        }
        if (lane_index() != 0) continue;
        atomic_add(level.sizes + own, 1u);
        ++n_nodes;
    }
    return (int)run.sum(n_nodes);
}

// Return the length of a level, and fill in the savings and prices that come from this level alone.
DEVICE Length weigh_level(const Run& run, const BlockModel& model, const HigherLevel& level, int n_nodes) {
    const Lengths& ln = model.ln;
    int n_used = 0;
    for (i64 block : run.team.share(level.n_blocks)) n_used += level.sizes[block] > 0;
    n_used = (int)run.sum(n_used);
    // Only the nested model pays for saying how many blocks a level has.
    const auto for_sizes = [&](int count) { return ln.partitions(count, lesser(n_used, count)) + (model.is_nested ? ln.number(count) : 0); };
    const Length saving_on_sizes = for_sizes(n_nodes) - for_sizes(greater(n_nodes - 1, 1));
    Length twice = 0;
    for (i64 block : run.team.share_by_warp(level.n_blocks)) {
        const u32 size = level.sizes[block];
        if (size == 0) continue;
        Length saving = 0;
        for (i64 other : lanes(0, level.n_blocks)) {
            const bool is_inside = other == block;
            const u32 other_size = level.sizes[other];
            const u32 n_arcs = level.counts[block * level.n_blocks + other];
            const Length length = ln.placements(size, other_size, n_arcs, is_inside);
            twice += is_inside ? 2 * (length - ln.factorials[size]) : length;
            saving += length - ln.placements(greater(size - 1, 1u), other_size, n_arcs, is_inside);
            const i64 n_places = is_inside ? pairs_within(size) : (i64)size * greater(other_size, 1u);
            const u32 n_edges = greater(n_arcs >> is_inside, 1u);
            level.prices[block * level.n_blocks + other] = (int)(ln.number(n_places + n_edges - 1) - ln.number(n_edges));
        }
        saving = warp_sum(saving);
        if (lane_index() == 0) level.savings[block] = saving + saving_on_sizes - ln.number(size);
    }
    return run.sum(twice) / 2 + for_sizes(n_nodes);
}

// Add to a level's savings and prices those of the next, in which its blocks have these parents.
DEVICE void hand_down(const Run& run, const HigherLevel& level, const HigherLevel& next, const int* parent) {
    for (i64 block : run.team.share_by_warp(level.n_blocks)) {
        if (level.sizes[block] == 0) continue;
        const int* const prices = next.prices + (i64)parent[block] * next.n_blocks;
        for (i64 other : lanes(0, level.n_blocks)) level.prices[block * level.n_blocks + other] += prices[parent[other]];
        if (lane_index() == 0 && level.sizes[block] == 1) level.savings[block] += next.savings[parent[block]];
    }
    run.sync();
}

// Return the length of the levels above the model's, from its counts. Leave their savings and prices.
STAGE Length length_above(const Run& run, const BlockModel& model, const Hierarchy& tree) {
    Children children = {model.n_blocks, model.space.parent, nullptr, model.space.counts, model.row_length()};
    Length length = 0;
    int depth = model.depth + 1;
    for (;; ++depth) {
        const HigherLevel level = higher_level(model, tree, depth);
        length += weigh_level(run, model, level, gather(run, level, children));
        if (level.n_blocks == 1) break;
        children = {level.n_blocks, tree.blocks(depth + 1), level.sizes, level.counts, level.n_blocks};
    }
    for (; depth > model.depth + 1; --depth) {
        hand_down(run, higher_level(model, tree, depth - 1), higher_level(model, tree, depth), tree.blocks(depth));
    }
    return length;
}
