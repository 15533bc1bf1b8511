// Sharing a loop among threads, and combining what the lanes of a warp found.
#pragma once
#include "platform.cuh"

// A workspace is a struct of arrays that have a row for each job in progress. It begins with `all` and `row`, so that
// Struct{&all, row} points at one row. Python reads each ARRAY's length from the source in order to allocate it, so a
// length must be a product of SIZEs, numbers and n_warps().
#define SIZE(name) i64 name = all->name
#define ARRAY(Type, name, length) Type* name = all->name + row * length

// first, first + step, ... below stop. It counts in 64 bits, since the last step can pass 2^31.
struct Range {
    i64 first;
    i64 stop;
    i64 step;

    DEVICE Range begin() const { return *this; }
    DEVICE Range end() const { return *this; }
    DEVICE bool operator!=(const Range&) const { return first < stop; }
    DEVICE i64 operator*() const { return first; }
    DEVICE void operator++() { first += step; }
};

DEVICE int lane_index() { return thread_index() % WARP; }
DEVICE int n_warps() { return block_size() / WARP; }

// This lane's share of a loop that its whole warp runs.
DEVICE Range lanes(i64 first, i64 stop) { return {first + lane_index(), stop, WARP}; }

// The threads that work on one job: a whole number of warps.
struct Team {
    i64 rank;
    i64 size;

    DEVICE Range share(i64 first, i64 stop) const {
        // Host threads are quickest when each has a consecutive stretch of the items.
        if (WARP == 1 && IS_TOGETHER) return {first + (stop - first) * rank / size, first + (stop - first) * (rank + 1) / size, 1};
        return {first + rank, stop, size};
    }
    DEVICE Range share(i64 count) const { return share(0, count); }
    // Every lane of a warp gets the same items.
    DEVICE Range share_by_warp(i64 first, i64 stop) const { return Team{rank / WARP, size / WARP}.share(first, stop); }
    DEVICE Range share_by_warp(i64 count) const { return share_by_warp(0, count); }
};

DEVICE Team block_team() { return {thread_index(), block_size()}; }

// This block's team, when every `count` consecutive blocks form one team.
DEVICE Team blocks_team(int count) {
    return {(i64)(block_index() % count) * block_size() + thread_index(), (i64)count * block_size()};
}

// A barrier for `count` blocks, which must all be running. `n_arrivals` starts at 0, and nothing else may change it.
DEVICE void sync_blocks(u64* n_arrivals, int count) {
    sync_block();
    if (thread_index() == 0) {
        fence();
        const u64 goal = (atomic_add(n_arrivals, 1ull) / count + 1) * count;
        for (int n_tries = 0; peek(n_arrivals) < goal; n_tries += n_tries < INT_LIMIT) wait_a_little(n_tries);
        fence();
    }
    sync_block();
}

// Combine one value from each lane, and give every lane the result. The order must not matter to `combine`.
template <class T, class Combine> DEVICE T warp_reduce(T value, Combine combine) {
    for (int mask = WARP / 2; mask > 0; mask /= 2) value = combine(value, from_partner(value, mask));
    return value;
}

template <class T> DEVICE T warp_sum(T value) {
    return warp_reduce(value, [](T a, T b) { return a + b; });
}

template <class T> DEVICE T warp_max(T value) {
    return warp_reduce(value, [](T a, T b) { return greater(a, b); });
}

// Add each lane's count to a total. Every lane of the warp must call this.
template <class T> DEVICE void add_from_warp(T* total, T count) {
    count = warp_sum(count);
    if (lane_index() == 0 && count != 0) atomic_add(total, count);
}

template <class T> DEVICE void fill(Team team, T* array, i64 count, T value) {
    for (i64 index : team.share(count)) array[index] = value;
}

// Put `item` in `place` if that is empty or holds one that it outranks.
// Return the loser: NONE, the item that was there, or `item` itself.
template <class Outranks> DEVICE int offer(int* place, int item, Outranks outranks) {
    int holder = peek(place);
    while (holder == NONE || outranks(item, holder)) {
        const int seen = atomic_replace(place, holder, item);
        if (seen == holder) return holder;
        holder = seen;
    }
    return item;
}
