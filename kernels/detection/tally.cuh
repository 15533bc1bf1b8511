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

// A host's thread is quickest with a table that has a place for every label. Where threads are too many for that, a
// tally is a hash table. A host lists the places that it has used, and a GPU's lanes look through them all.
struct Tally {
    Weight* table;  // or null
    Slot* slots;
    u32 capacity;
    int* used;     // or null
    u32 n_labels;  // that this lane was the first to add

    DEVICE bool is_table() const { return WARP == 1 && (!IS_TOGETHER || table); }
    DEVICE u32 first_slot(int label) const { return scale_hash(label * 0x9E3779B1u, capacity); }
    DEVICE u32 after(u32 slot) const { return slot + 1 == capacity ? 0 : slot + 1; }
    static DEVICE bool is_other(int holder, int label) { return lesser<u32>(holder + 1, holder ^ label) != 0; }

    DEVICE void add(int label, Weight weight) {
        if (is_table()) {
            // Writing regardless is much cheaper than a branch that cannot be predicted.
            used[n_labels] = label;
            n_labels += block_add(table + label, weight) == 0;
            return;
        }
        u32 slot = first_slot(label);
        int holder;
        if (WARP > 1) {
            while (is_other(holder = block_replace(&slots[slot].label, NONE, label), label)) slot = after(slot);
        } else {
            while (__builtin_expect(is_other(holder = slots[slot].label, label), 0)) slot = after(slot);
            slots[slot].label = label;
            if (used) used[n_labels] = slot;
        }
        block_add(&slots[slot].weight, weight);
        n_labels += holder == NONE;
    }

    DEVICE Weight weight_of(int label) const {
        if (is_table()) return table[label];
        u32 slot = first_slot(label);
        while (is_other(slots[slot].label, label)) slot = after(slot);
        return slots[slot].weight;
    }

    // Have some lane call visit(label, weight) for each label, and leave the slots empty.
    template <class Visit> DEVICE void drain(Visit visit) const {
        if (is_table()) {
            for (u32 index = 0; index < n_labels; ++index) {
                const int label = used[index];
                const Weight weight = table[label];
                table[label] = 0;
                visit(label, weight);
            }
            return;
        }
        sync_warp();
        for (i64 index : lanes(0, used ? n_labels : capacity)) {
            Slot* const place = slots + (used ? used[index] : index);
            const Slot slot = *place;
            if (!used && slot.label == NONE) continue;
            *place = {NONE, 0};
            visit(slot.label, slot.weight);
        }
        sync_warp();
    }

    // Drain, and return the best of option(label, weight).
    template <class MakeOption> DEVICE Option best(MakeOption option) const {
        i64 key = 0;
        drain([&](int label, Weight weight) { key = greater(key, option(label, weight).key); });
        return {warp_max(key)};
    }
};

// Return an empty tally for up to `most` labels. If they might not fit in the warp's slots, spill() gives 2 x most.
template <class Spill> DEVICE Tally open_tally(const Run& run, u32 most, Spill spill) {
    if (WARP == 1 && (!IS_TOGETHER || run.table)) return {run.table, nullptr, 0, run.listed, 0};
    const u32 room = N_SLOTS / n_warps();
    if (WARP == 1 && most <= room / 2) return {nullptr, run.block.slots, room, run.block.used_slots, 0};
    if (WARP > 1 && most < room - room / 8) {
        return {nullptr, run.block.slots + room * (thread_index() / WARP), lesser(room, 2 * most + 1), nullptr, 0};
    }
    const Tally tally = {nullptr, spill(), 2 * most, nullptr, 0};
    for (i64 slot : lanes(0, tally.capacity)) tally.slots[slot] = {NONE, 0};
    sync_warp();
    return tally;
}

// Add up the weight from a node to each label among its neighbours.
template <class LabelOf> DEVICE Tally survey(const Run& run, const Level& level, int node, LabelOf label_of) {
    Tally tally = open_tally(run, level.degree(node), [&] { return run.spill + 2 * (i64)level.first_arc[node]; });
    for (i64 arc : level.arcs(node)) tally.add(label_of(level.target[arc]), level.weight_of(arc));
    sync_warp();
    return tally;
}
