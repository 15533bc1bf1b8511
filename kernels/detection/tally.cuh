// Adding up weights by label, and choosing the best of those labels. Every function here is for one warp.
#pragma once
#include "level.cuh"

// A label and its score in one number, so that the best is simply the greatest. Equal scores are ordered at
// random, by a salt. Only positive scores compare properly, which is all that the methods need.
struct Option {
    i64 key;

    static DEVICE Option of(int label, float score, u32 salt) {
        return {(i64)((u64)(u32)bits_of(score) << 32 | (u32)((label ^ salt) * 0x9E3779B1u))};
    }
    // The multiplier here is the inverse of the one above.
    DEVICE int label(u32 salt) const { return (int)(((u32)key * 0x0E8B2F51u) ^ salt); }
    DEVICE bool beats(float score) const { return (int)(key >> 32) > greater(bits_of(score), 0); }
};

// The total weight for each label. A host thread is quickest with a table that has an entry for every label. Where
// there are too many threads to give each such a table, a tally is a hash table. Either way, each lane remembers the
// entries that it was the first to use.
struct Tally {
    Weight* table;  // or null
    int* listed;
    Slot* slots;
    u32 capacity;
    int latest = NONE;
    u32 n_labels = 0;  // the labels that this lane was the first to add

    DEVICE bool is_table() const { return WARP == 1 && (!IS_TOGETHER || table); }
    DEVICE u32 first_slot(int label) const { return scale_hash(label * 0x9E3779B1u, capacity); }
    DEVICE u32 after(u32 slot) const { return slot + 1 == capacity ? 0 : slot + 1; }
    static DEVICE bool is_other(int holder, int label) { return lesser<u32>(holder + 1, holder ^ label) != 0; }

    DEVICE void add(int label, Weight weight) {
        if (is_table()) {
            // Listing the label whether or not it is new is much cheaper than a branch that cannot be predicted.
            listed[n_labels] = label;
            n_labels += block_add(table + label, weight) == 0;
            return;
        }
        u32 slot = first_slot(label);
        int holder;
        while (is_other(holder = block_replace(&slots[slot].label, NONE, label), label)) slot = after(slot);
        block_add(&slots[slot].weight, weight);
        if (holder == NONE) {
            slots[slot].earlier = latest;
            latest = slot;
            ++n_labels;
        }
    }

    DEVICE Weight weight_of(int label) const {
        if (is_table()) return table[label];
        u32 slot = first_slot(label);
        while (is_other(slots[slot].label, label)) slot = after(slot);
        return slots[slot].weight;
    }

    // Have some lane call visit(label, weight) for each label.
    template <class Visit> DEVICE void each(Visit visit, bool empties = false) const {
        for (u32 index = 0, at = latest; index < n_labels; ++index) {
            const Slot slot = is_table() ? Slot{listed[index], NONE, table[listed[index]]} : slots[at];
            if (empties && is_table()) table[slot.label] = 0;
            else if (empties) slots[at] = {NONE, NONE, 0};
            at = slot.earlier;
            visit(slot.label, slot.weight);
        }
    }

    // As `each`, but leave the tally empty.
    template <class Visit> DEVICE void drain(Visit visit) const { sync_warp(), each(visit, true), sync_warp(); }

    // Drain, and return the best of option(label, weight).
    template <class MakeOption> DEVICE Option best(MakeOption option) const {
        i64 key = 0;
        drain([&](int label, Weight weight) { key = greater(key, option(label, weight).key); });
        return {warp_max(key)};
    }
};

// Return an empty tally for up to `most` labels. If those might not fit in the warp's own slots, spill() must return
// room for 2 x most slots.
template <class Spill> DEVICE Tally open_tally(const Run& run, u32 most, Spill spill) {
    if (WARP == 1 && (!IS_TOGETHER || run.table)) return {run.table, run.listed, nullptr, 0};
    const u32 room = N_SLOTS / n_warps();
    if (most < room - room / 8) return {nullptr, nullptr, run.block.slots + room * (thread_index() / WARP), room};
    const Tally tally = {nullptr, nullptr, spill(), 2 * most};
    for (i64 slot : lanes(0, tally.capacity)) tally.slots[slot] = {NONE, NONE, 0};
    sync_warp();
    return tally;
}

// Add up the weight from a node to each label among its neighbours. With `may_repeat`, draining the tally may visit a
// label again, with a weight of 0. That is quicker on the host for a node of few arcs, because the processor then knows
// early where each loop ends.
template <class LabelOf>
DEVICE Tally survey(const Run& run, const Level& level, int node, LabelOf label_of, bool may_repeat = false) {
    const u32 first = level.first_arc[node];
    const u32 stop = level.stop_arc[node];
    Tally tally = open_tally(run, stop - first, [&] { return run.spill + 2 * (i64)first; });
    if (tally.is_table() && may_repeat && stop - first <= 32) {
        for (i64 arc : lanes(first, stop)) tally.table[tally.listed[arc - first] = label_of(level.target[arc])] += level.weight_of(arc);
        tally.n_labels = stop - first;
        return tally;
    }
    for (i64 arc : lanes(first, stop)) tally.add(label_of(level.target[arc]), level.weight_of(arc));
    sync_warp();
    return tally;
}
