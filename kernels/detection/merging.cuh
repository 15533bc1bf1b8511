// Making the next level, in which each group of nodes is one node.
#pragma once
#include "tally.cuh"

// group: [level.n_nodes], numbered 0..n_groups-1, read. The job's labels name nodes of this level on entry, and nodes
// of the next on return. Edges inside a group are dropped, since no later move can cut them.
STAGE Level merge(const Run& run, const Level level, int width, const int* group, int n_groups) {
    // Levels take turns at the two halves of the arrays.
    const int half = (level.depth + 1) % 2;
    Weight* mass = run.mass + half * run.node_room * run.width;
    Weight* weight = run.weight + half * run.arc_room;
    u32* first_arc = run.first_arc + half * run.node_room;
    u32* stop_arc = run.stop_arc + half * run.node_room;
    int* target = run.target + half * run.arc_room;

    for (i64 node : run.team.share(run.job.n_nodes)) run.job.labels[node] = group[run.job.labels[node]];
    const Slices members = sort_into_slices(run, level.n_nodes, n_groups, [&](int node) { return group[node]; });

    // A warp takes more room for its tally only when what it has is too small.
    Slot* spill = nullptr;
    u32 spill_labels = 0;
    for (i64 own : run.team.share_by_warp(n_groups)) {
        const i64 first = members.first(own);
        const i64 stop = members.ends[own];
        allow_stop(stop - first);
        u32 most = 0;
        for (i64 index : lanes(first, stop)) most += level.degree(members.nodes[index]);
        most = lesser<u32>(warp_sum(most), n_groups);
        for (int kind = 0; kind < width; ++kind) {
            Weight sum = 0;
            for (i64 index : lanes(first, stop)) sum += level.mass[(i64)members.nodes[index] * width + kind];
            sum = warp_sum(sum);
            if (lane_index() == 0) mass[own * width + kind] = sum;
        }
        Tally tally = open_tally(run, most, [&] {
            if (most <= spill_labels) return spill;
            spill_labels = most;
            return spill = run.spill + from_lane(lane_index() == 0 ? atomic_add(&run.shared.sum, 2 * (i64)most) : 0, 0);
        });
        for (i64 index = first; index < stop; ++index) {
            look_ahead(
                level, members.nodes, index, level.n_nodes,
                [&](int node) { prefetch_once(level.mass + (i64)node * width); },
                [&](int other) { prefetch(group + other); }, [](int) {});
            for (i64 arc : level.arcs(members.nodes[index])) tally.add(group[level.target[arc]], level.weight_of(arc));
        }
        sync_warp();
        const u32 degree = warp_sum(tally.n_labels) - (tally.weight_of((int)own) != 0);
        if (lane_index() == 0) first_arc[own] = stop_arc[own] = atomic_add(&run.shared.counter, degree);
        tally.drain([&](int other, Weight sum) {
            if (other == own) return;
            const u32 arc = block_add(stop_arc + own, 1u);
            target[arc] = other;
            weight[arc] = sum;
        });
    }
    run.take(run.shared.sum);
    run.take_counter();
    return {n_groups, first_arc, stop_arc, target, weight, mass, level.depth + 1};
}
