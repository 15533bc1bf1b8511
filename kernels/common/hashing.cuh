// Hashes, which stand in for random numbers, and a hash table that many threads can fill at once.
#pragma once
#include "platform.cuh"

// MurmurHash3's finaliser. It is one-to-one, so distinct inputs never tie.
DEVICE u32 scramble(u32 x) {
    x = (x ^ (x >> 16)) * 0x85EBCA6Bu;
    x = (x ^ (x >> 13)) * 0xC2B2AE35u;
    return x ^ (x >> 16);
}

DEVICE u32 salt_of(i64 seed) { return scramble((u32)seed + scramble((u32)(seed >> 32) + 0x9E3779B9u)); }

// A random number for each item, given a salt: a number that selects one random series. The result can be a salt too.
DEVICE u32 hash_of(u32 salt, u32 item) { return scramble(salt + item * 0x9E3779B1u); }

// Map a hash evenly onto 0..count-1.
DEVICE u32 scale_hash(u32 hash, u32 count) { return (u32)(((u64)hash * count) >> 32); }

// Return where an item goes in a shuffle of 0..count-1. Each round permutes the numbers of n_bits bits, and rounds
// repeat until the result is below `count`.
DEVICE u32 shuffled(u32 salt, u32 item, u32 count) {
    int n_bits = 2;
    while ((count - 1) >> n_bits) ++n_bits;
    do {
        for (u32 step = 0; step < 3; ++step) {
            item = (item * 0x9E3779B1u + hash_of(salt, step)) & ((1u << n_bits) - 1);
            item ^= item >> n_bits / 2;
        }
    } while (item >= count);
    return item;
}

// Return the first item that was claimed with the same key as `item`, which may be `item` itself.
// table: [capacity], filled with NONE by the caller, with more slots than there are keys.
template <class SameKey> DEVICE int claim(int* table, u32 capacity, u32 hash, int item, SameKey same_key) {
    for (u32 slot = scale_hash(hash, capacity);; slot = slot + 1 == capacity ? 0 : slot + 1) {
        int owner = peek(table + slot);
        if (owner == NONE) owner = atomic_replace(table + slot, NONE, item);
        if (owner == NONE) return item;
        if (same_key(owner)) return owner;
    }
}
