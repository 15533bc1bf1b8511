// Moving single nodes between blocks. A gain depends on every pair of blocks, so two steps of the shared sweep have
// versions of their own here: best_community and move_boundaries.
#pragma once
#include "../detection/moving.cuh"
#include "model.cuh"

// For one warp. Return a random neighbour, or the node itself if it has none. The two multipliers are inverses.
DEVICE int random_neighbour(const Level& level, int node, u32 salt) {
    u32 key = 0;
    for (i64 arc : level.arcs(node)) key = greater(key, (level.target[arc] ^ salt) * 0x9E3779B1u);
    key = warp_max(key);
    return level.degree(node) == 0 ? node : (int)(key * 0x0E8B2F51u ^ salt);
}

// A node that has left its block, to see where it fits best. Every function here is for one warp.
struct Mover {
    const BlockModel& model;
    const Tally& links;  // its arcs to each block
    int own;
    u32 n_ends;
    u32 n_inner_arcs;
    int degree_class;

    // The arcs between two blocks, without the node's.
    // `link` is the node's arcs to the first, and `other_link` to the second.
    DEVICE u32 arcs_without(int block, u32 link, int other, u32 other_link) const {
        return model.row(block)[other] - (block == own) * other_link - (other == own) * link;
    }

    // Return what joining a block of the lowest level takes off that level's length.
    DEVICE Length gain_at_lowest(int block) const {
        const Lengths& ln = model.ln;
        const u32 is_own = block == own;
        const u32 link = links.weight_of(block);
        const u32* const row = model.row(block);
        // The node's own block already counts its arcs, so there they are subtracted. The terms for arcs that end in
        // this block or in the node's own are corrected after the loop.
        const u32 sign = is_own ? -1 : 1;
        const auto change = [&](int other, u32 n_arcs) { return ln.factorials[row[other] + sign * n_arcs] - ln.factorials[row[other]]; };
        Length sum = 0;
        links.each([&](int other, Weight n_arcs) { sum += change(other, n_arcs); });
        sum = warp_sum(sum) - change(block, link);
        if (is_own) {
            sum = -sum;
        } else {
            const u32 link_home = links.weight_of(own);
            const u32 before = row[own] - link;
            sum += ln.factorials[before + link_home] - ln.factorials[before] - change(own, link_home);
        }
        const u32 inside = arcs_without(block, link, block, link);
        sum += ln.matchings(inside + 2 * link, true) - ln.matchings(inside, true);
        const u32 n_alike = row[model.n_blocks + degree_class] - is_own;
        const u32 ends_before = model.n_ends(block) - is_own * n_ends;
        const u32 size = model.size(block) - is_own;
        return sum + ln.number(n_alike + 1) + ln.ends(ends_before, size) - ln.ends(ends_before + n_ends, size + 1);
    }

    // As gain_at_lowest, at a higher level, where a block's size enters its term with every other block.
    DEVICE Length gain_at_higher(int block) const {
        const Lengths& ln = model.ln;
        const u32 link = links.weight_of(block);
        const i64 size = model.size(block) - (block == own);
        Length sum = 0;
        for (i64 other : lanes(0, model.n_blocks)) {
            if (other == block) continue;
            const u32 n_arcs = links.weight_of((int)other);
            const u32 before = arcs_without(block, link, (int)other, n_arcs);
            const i64 other_size = model.size((int)other) - (other == own);
            sum += ln.placements(size * other_size, before) - ln.placements((size + 1) * other_size, before + n_arcs);
        }
        const u32 n_inside = (arcs_without(block, link, block, link) - (block == own) * n_inner_arcs) / 2;
        const Length inside = ln.placements(pairs_within(size), n_inside) -
                              ln.placements(pairs_within(size + 1), n_inside + link + n_inner_arcs / 2);
        return warp_sum(sum) + inside + ln.number(size + 1);
    }

    // Estimate how much the length of the levels above grows if the node's edges pass from its own block to another.
    DEVICE Length toll(int block) const {
        const int* const parent = model.space.parent;
        if (parent[block] == parent[own]) return 0;
        const int* const before = model.prices(own);
        const int* const after = model.prices(block);
        Length sum = 0;
        links.each([&](int other, Weight n_arcs) { sum += (Length)n_arcs * (after[parent[other]] - before[parent[other]]); });
        return warp_sum(sum) + (Length)(n_inner_arcs / 2) * (after[parent[block]] - before[parent[own]]);
    }

    DEVICE Length gain(int block) const { return (model.is_lowest() ? gain_at_lowest(block) : gain_at_higher(block)) - toll(block); }
};

// For one warp. A node tries the block that it has most edges to, the block of a random neighbour, and two blocks that
// lie two random steps away. The last two find blocks whose nodes link alike without linking to each other. In a higher
// level nearly all blocks are linked, so there the last try is a uniformly random block.
STAGE int best_community(const Run& run, const Level& level, const BlockModel& model, int node, u32 salt) {
    const int own = run.community[node];
    if (!has_edges(level, node)) return own;
    const Tally links = survey(run, level, node, [&](int other) { return run.community[other]; });
    i64 heaviest = Option::of(own, 0, salt).key;
    links.each([&](int block, Weight link) { heaviest = greater(heaviest, Option::of(block, (float)(block == own ? 0 : link), salt).key); });
    const int* const contact = model.space.contact;
    const int neighbour = random_neighbour(level, node, salt);
    const int last_try = model.is_lowest() ? run.community[contact[contact[node]]] : (int)scale_hash(scramble(salt), model.n_blocks);
    constexpr int N_TRIED = 5;
    const int tried[N_TRIED] = {own, Option{warp_max(heaviest)}.label(salt), run.community[neighbour], run.community[contact[neighbour]], last_try};
    const u32 n_inner_arcs = model.is_lowest() ? 0 : run.outer[node];
    const Mover mover = {model, links, own, level.mass[2 * (i64)node], n_inner_arcs, model.space.degree_class[node]};
    int best = own;
    Length staying = 0;
    Length most = 0;
    for (int index = 1, n_new = 0; index < N_TRIED; ++index) {
        const int block = tried[index];
        bool is_new = model.size(block) > 0;
        for (int earlier = 0; earlier < index; ++earlier) is_new &= tried[earlier] != block;
        if (!is_new || (model.keeps_apart && links.weight_of(block) > links.weight_of(own))) continue;
        if (n_new++ == 0) staying = mover.gain(own);
        const Length gained = mover.gain(block) - staying;
        if (gained <= most) continue;
        most = gained;
        best = block;
    }
    links.drain([](int, Weight) {});
    return best;
}

// Count what the moves of a slice do to the arcs between blocks. run.queue holds the block that each node is about to
// have.
DEVICE i64 move_boundaries(const Run& run, const Level& level, const BlockModel& model, const Slices& slices, int slice) {
    const int* const now = run.community;
    const int* const next = run.queue;
    const auto shift = [](u32* from, u32* to, u32 count) {
        atomic_add(from, -count);
        atomic_add(to, count);
    };
    for (i64 index : slices.by_warp(run.team, slice)) {
        if (run.choice[index] == NONE) continue;
        const int node = slices.nodes[index];
        u32* const from = model.row(now[node]);
        u32* const to = model.row(next[node]);
        if (lane_index() == 0 && model.is_lowest()) {
            const int column = model.n_blocks + model.space.degree_class[node];
            shift(from + column, to + column, 1);
        } else if (lane_index() == 0) {
            shift(from + now[node], to + next[node], run.outer[node]);
        }
        for (i64 arc : level.arcs(node)) {
            const int other = level.target[arc];
            shift(from + now[other], to + next[other], level.weight_of(arc));
            // A neighbour that moves too counts its own arc of the edge.
            if (now[other] != next[other]) continue;
            u32* const back = model.row(now[other]);
            shift(back + now[node], back + next[node], level.weight_of(arc));
        }
    }
    run.sync();
    return 0;
}
