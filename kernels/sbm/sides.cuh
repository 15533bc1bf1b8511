// Finding sides: sets of nodes inside a block that avoid linking among themselves.
//
// If a block has many sides, cutting it in two does not shorten the description, so the sides must be found all at
// once. This colours each block's nodes at random, again and again,
// with a cost for each edge whose ends have one colour.
#pragma once
#include "model.cuh"

constexpr int MAX_COLOURS = 16;
constexpr int N_COLOURING_SWEEPS = 100;
// In nats. With a lower cost the sides do not show, and with a higher one the colours freeze into a random pattern.
constexpr float CLASH_COST = 1.25f;

// The number of colours to try. A block's edges could not reveal more sides than this (Kesten and Stigum's bound).
DEVICE int n_colours(const BlockModel& model, int block, int most) {
    const double inner_degree = (double)model.row(block)[block] / model.size(block);
    return lesser(greater(1 + (int)sqrt(inner_degree), 2), most);
}

// For one thread. Draw a colour with odds of exp(-CLASH_COST) for each neighbour in the node's block that has it.
DEVICE int draw_colour(const Run& run, const Level& level, int node, int count, u32 salt) {
    int n_having[MAX_COLOURS] = {};
    for (u32 arc = level.first_arc[node]; arc < level.stop_arc[node]; ++arc) {
        const int other = level.target[arc];
        n_having[run.subcommunity[other]] += run.community[other] == run.community[node];
    }
    int best = 0;
    float highest = 0;
    for (int colour = 0; colour < count; ++colour) {
        const float score = run.gumbel(hash_of(salt, colour)) - CLASH_COST * n_having[colour];
        const bool is_best = (colour == 0) | (score > highest);
        best = is_best ? colour : best;
        highest = is_best ? score : highest;
    }
    return best;
}

// Leave in run.subcommunity a colour below `most` for each node.
STAGE void find_sides(Run& run, const Level level, const BlockModel& model, int most) {
    const u32 first_salt = run.new_salt();
    for (i64 node : run.team.share(level.n_nodes)) {
        const int count = n_colours(model, run.community[node], most);
        run.subcommunity[node] = scale_hash(hash_of(first_salt, (u32)node), count);
    }
    // Barriers take most of a small level's time, so it gets fewer slices.
    const Slices slices = deal(run, nullptr, level.n_nodes, new_shuffle(run, 1 + level.n_nodes / 32));
    for (int sweep = 0; sweep < N_COLOURING_SWEEPS; ++sweep) {
        allow_stop(level.n_nodes);
        const u32 salt = run.new_salt();
        for (int slice = 0; slice < slices.count; ++slice) {
            if (slices.first(slice) == slices.ends[slice]) continue;
            for (i64 index : slices.by_thread(run.team, slice)) {
                const int node = slices.nodes[index];
                run.choice[node] = draw_colour(run, level, node, n_colours(model, run.community[node], most), hash_of(salt, node));
            }
            run.sync();
            for (i64 index : slices.by_thread(run.team, slice)) {
                run.subcommunity[slices.nodes[index]] = run.choice[slices.nodes[index]];
            }
            run.sync();
        }
    }
}
