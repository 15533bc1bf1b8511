// Scans and sorts by one team.
#pragma once
#include "job.cuh"

// For one warp. Return the sum of the values before `first`, and leave that of all `count` in `total`.
DEVICE u32 sum_before(const u32* values, int first, int count, u32& total) {
    u32 before = total = 0;
    for (i64 index : lanes(0, count)) {
        total += values[index];
        before += index < first ? values[index] : 0;
    }
    total = warp_sum(total);
    return warp_sum(before);
}

// Replace each value with the sum of those before it, and return the sum of all.
STAGE u32 scan(const Run& run, u32* values, i64 count) {
    allow_stop(count);
    const i64 length = (count + run.team.size - 1) / run.team.size;
    const i64 first = run.team.rank * length;
    const i64 stop = lesser(first + length, count);
    u32 sum = 0;
    u32 total;
    for (i64 index = first; index < stop; ++index) sum += values[index];
    u32 before = 0;
    for (int lane = 0; lane < WARP; ++lane) before += from_lane(sum, lane) * (lane < lane_index());
    if (lane_index() == WARP - 1) run.block.warp_sums[thread_index() / WARP] = before + sum;
    sync_block();
    before += sum_before(run.block.warp_sums, thread_index() / WARP, n_warps(), total);
    if (IS_TOGETHER) {
        const int block = block_index() % run.blocks_each;
        if (thread_index() == 0) run.block_sums[block] = total;
        run.sync();
        before += sum_before(run.block_sums, block, (int)run.blocks_each, total);
    }
    for (i64 index = first; index < stop; ++index) {
        const u32 value = values[index];
        values[index] = before;
        before += value;
    }
    run.sync();
    return total;
}

// Renumber labels below `limit` as 0..k-1, keeping their order, and return k.
STAGE int renumber(const Run& run, int* labels, int count, i64 limit) {
    fill(run.team, run.number, limit, 0u);
    run.sync();
    for (i64 index : run.team.share(count)) atomic_or(run.number + labels[index], 1u);
    run.sync();
    const u32 n_labels = scan(run, run.number, limit);
    for (i64 index : run.team.share(count)) labels[index] = run.number[labels[index]];
    run.sync();
    return n_labels;
}

DEVICE void number_in_order(const Run& run, int* labels, int count) {
    for (i64 index : run.team.share(count)) labels[index] = (int)index;
    run.sync();
}

// Nodes sorted into slices. The order within a slice varies from run to run, so it must not matter.
struct Slices {
    const int* nodes;
    const u32* ends;
    int count;

    DEVICE i64 first(i64 slice) const { return slice == 0 ? 0 : ends[slice - 1]; }
    DEVICE Range by_thread(Team team, int slice) const { return team.share(first(slice), ends[slice]); }
    DEVICE Range by_warp(Team team, int slice) const {
        allow_stop(ends[slice] - first(slice));
        return team.share_by_warp(first(slice), ends[slice]);
    }
};

// Sort the nodes below n_nodes into slices.
// The result shares its arrays with that of `deal`, so each overwrites the other.
template <class SliceOf> DEVICE Slices sort_into_slices(const Run& run, int n_nodes, int n_slices, SliceOf slice_of) {
    fill(run.team, run.slice_end, n_slices, 0u);
    run.sync();
    for (i64 node : run.team.share(n_nodes)) atomic_add(run.slice_end + slice_of((int)node), 1u);
    run.sync();
    scan(run, run.slice_end, n_slices);
    for (i64 node : run.team.share(n_nodes)) run.order[atomic_add(run.slice_end + slice_of((int)node), 1u)] = (int)node;
    run.sync();
    return {run.order, run.slice_end, n_slices};
}

// The published methods visit nodes one at a time in a random order. Here the nodes are dealt into random slices. The
// nodes of a slice decide together, from the state that the previous slice left, so threads can share the work and
// still agree with the host.
constexpr int N_SLICES = 64;

struct Shuffle {
    u32 salt;
    int n_slices;

    DEVICE int operator()(int node) const { return scale_hash(hash_of(salt, node), n_slices); }
};

DEVICE Shuffle new_shuffle(Run& run, int n_nodes, int n_slices = N_SLICES) {
    return {run.new_salt(), 2 * lesser(n_nodes, n_slices / 2)};
}

// Deal nodes into random slices. for_each(visit) calls visit(node) for this thread's share of the nodes. The slices are
// so few that all threads would contend for their counters, so each block first counts on its own.
template <class ForEach> DEVICE Slices deal_each(const Run& run, Shuffle slice_of, ForEach for_each) {
    u32* place = run.block.slice_places;
    u32* start = run.slice_end;
    const Range slices = block_team().share(slice_of.n_slices);
    for (i64 slice : slices) place[slice] = 0;
    fill(run.team, start, slice_of.n_slices + 1, 0u);
    run.sync();
    for_each([&](int node) { block_add(place + slice_of(node), 1u); });
    sync_block();
    for (i64 slice : slices) place[slice] = atomic_add(start + slice, place[slice]);
    run.sync();
    scan(run, start, slice_of.n_slices + 1);
    for (i64 slice : slices) place[slice] += start[slice];
    sync_block();
    for_each([&](int node) { run.order[block_add(place + slice_of(node), 1u)] = node; });
    run.sync();
    return {run.order, start + 1, slice_of.n_slices};
}

// Deal the listed nodes, or all those below n_listed if the list is null.
DEVICE Slices deal(const Run& run, const int* list, int n_listed, Shuffle slice_of) {
    return deal_each(run, slice_of, [&](auto visit) {
        for (i64 index : run.team.share(n_listed)) visit(list ? list[index] : (int)index);
    });
}
