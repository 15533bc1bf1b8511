// Moving single nodes between blocks. A gain depends on every pair of blocks, so these two steps of the shared sweep
// have versions of their own.
#pragma once
#include "../detection/moving.cuh"
#include "model.cuh"

// For one warp, and a node that has one. The multipliers undo each other.
DEVICE int random_neighbour(const Level& graph, int node, u32 salt) {
    u32 key = 0;
    for (i64 arc : graph.arcs(node)) key = greater(key, (graph.target[arc] ^ salt) * 0x9E3779B1u);
    return (int)(warp_max(key) * 0x0E8B2F51u ^ salt);
}

// For one warp. A node tries the block that it has most edges to, one of a random neighbour, and those of two random
// neighbours' contacts. The last find blocks whose nodes have like neighbours without being neighbours themselves.
DEVICE int best_community(const Run& run, const Level& graph, const BlockModel& model, int node, u32 salt) {
    const int own = run.community[node];
    const u32 degree = graph.degree(node);
    if (degree == 0) return own;
    const Tally tally = survey(run, graph, node, [&](int other) { return run.community[other]; });
    i64 heaviest = 0;
    tally.each([&](int block, Weight link) { heaviest = greater(heaviest, Option::of(block, (float)(block == own ? 0 : link), salt).key); });
    const int near = run.community[random_neighbour(graph, node, salt)];
    const int far = run.community[model.contact[random_neighbour(graph, node, scramble(salt))]];
    const int farther = run.community[model.contact[random_neighbour(graph, node, scramble(~salt))]];
    const int tried[] = {own, Option{warp_max(heaviest)}.label(salt), near, far, farther};

    // What joining a block gains, once the node has left its own.
    const auto gain = [&](int block) {
        const u32 *row = model.row(block), is_own = block == own, link = tally.weight_of(block);
        Length sum = 0;
        tally.each([&](int other, Weight n_arcs) {
            const u32 before = row[other] - is_own * n_arcs - (other == own) * link;
            const bool is_inside = other == block;
            sum += model.saving(before + (n_arcs << is_inside), is_inside) - model.saving(before, is_inside);
        });
        const u32 n_alike = row[model.n_blocks + model.degree_class[node]] - is_own;
        const u32 n_ends = run.community_mass[2 * block] - is_own * degree, n_nodes = run.community_mass[2 * block + 1] - is_own;
        return warp_sum(sum) + model.factorials[n_alike + 1] - model.factorials[n_alike] + model.block_cost(n_ends, n_nodes) -
               model.block_cost(n_ends + degree, n_nodes + 1);
    };
    int best = own;
    Length staying = 0, most = 0;
    for (int index = 1, n_new = 0; index < 5; ++index) {
        bool is_new = true;
        for (int earlier = 0; earlier < index; ++earlier) is_new &= tried[earlier] != tried[index];
        if (!is_new || (model.keeps_apart && tally.weight_of(tried[index]) > tally.weight_of(own))) continue;
        if (n_new++ == 0) staying = gain(own);
        if (const Length gained = gain(tried[index]) - staying; gained > most) most = gained, best = tried[index];
    }
    tally.drain([](int, Weight) {});
    return best;
}

DEVICE i64 move_boundaries(const Run& run, const Level& graph, const BlockModel& model, const Slices& slices, int slice) {
    const int *now = run.community, *next = run.queue;
    const auto shift = [](u32* from, u32* to) { atomic_add(from, ~0u), atomic_add(to, 1u); };
    for (i64 index : slices.by_warp(run.team, slice)) {
        if (run.choice[index] == NONE) continue;
        const int node = slices.nodes[index], column = model.n_blocks + model.degree_class[node];
        u32 *from = model.row(now[node]), *to = model.row(next[node]);
        if (lane_index() == 0) shift(from + column, to + column);
        for (i64 arc : graph.arcs(node)) {
            const int other = graph.target[arc];
            shift(from + now[other], to + next[other]);
            // A neighbour that moves too counts its own arc of the edge.
            if (now[other] == next[other]) shift(model.row(now[other]) + now[node], model.row(now[other]) + next[node]);
        }
    }
    run.sync();
    return 0;
}
