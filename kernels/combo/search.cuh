// Kernighan and Lin's search for the members that one community should hand to another.
//
// A pass shifts every member once, the most gainful or least harmful first, and then goes back to the best state that
// it came through. Passes repeat until one gains nothing, and the whole search is done from several starts. Every
// function here is for one warp.
#pragma once
#include "sides.cuh"

// The destination of a split.
constexpr int NEW_COMMUNITY = NONE;

// The best set of nodes for one community to hand to another.
struct Transfer {
    int origin;
    int destination;
    u32 salt;
    int start;  // Start 0 hands over no node, start 1 all of them, and the others a random half.
    double gain;
};

constexpr int N_REMEMBERED = 16;

// The search for one transfer. It advances one shift at a time, so that a host thread can take turns between several.
struct Search {
    Sides sides;
    double least_gain;  // Anything less could be rounding error.
    Transfer transfer;  // with the best start so far
    int start;
    u64 passed[N_REMEMBERED];  // the fingerprints of the states that its latest passes began from
    int n_passes;

    // The pass in progress
    Handover now;
    double best_gain;
    int n_left;
    int n_after_best;  // the shifts that came, or are to come, after the best state

    // A hash of which members have gone.
    DEVICE u64 fingerprint() const {
        u64 sum = 0;
        for (i64 place : lanes(0, sides.size)) {
            sum += sides.standing[place].way < 0 ? (1ull << 32) + scramble((u32)place + 1) : 0;
        }
        return warp_sum(sum) + (u64)now.links * 0x9E3779B97F4A7C15ull;
    }

    // Begin a pass, and tell whether its state is new.
    // If not, an earlier start has already found all that follows from it.
    DEVICE bool begin_pass() {
        allow_stop(sides.size);
        now = survey(sides);
        best_gain = sides.gain(now);
        n_left = sides.size;
        n_after_best = sides.size;
        const u64 state = fingerprint();
        for (int pass = 0; pass < lesser(n_passes, N_REMEMBERED); ++pass) {
            if (passed[pass] == state) return false;
        }
        passed[n_passes++ % N_REMEMBERED] = state;
        return true;
    }

    DEVICE void begin_start(int which) {
        start = which;
        const u32 salt = hash_of(transfer.salt, start);
        for (i64 place : lanes(0, sides.size)) {
            const bool goes = start < 2 ? start == 1 : hash_of(salt, (u32)place) >> 31;
            sides.standing[place].way = goes ? -1 : 1;
        }
        sync_warp();
        begin_pass();
    }

    DEVICE int choose() const { return best_shift(sides, n_left, now); }

    DEVICE void take_step(int place) {
        shift(sides, place, --n_left, now);
        if (sides.gain(now) <= best_gain + least_gain) return;
        best_gain = sides.gain(now);
        n_after_best = n_left;
    }

    // At the end of a pass, go back to its best state. Begin another pass from there, and tell whether that may gain.
    DEVICE bool next_pass() {
        for (i64 slot : lanes(0, n_after_best)) sides.standing[sides.tenant[slot]].way *= -1;
        sync_warp();
        return n_after_best < sides.size && begin_pass();
    }

    // At the end of a start, keep its result if that is the best so far. Begin the next, if there is one.
    DEVICE bool next_start(int n_starts) {
        if (transfer.start == NONE || best_gain > transfer.gain + least_gain) {
            transfer.start = start;
            transfer.gain = best_gain;
        }
        // Handing everything to a new community is the same as handing nothing.
        const int next = start == 0 && transfer.destination == NEW_COMMUNITY ? 2 : start + 1;
        if (next < n_starts) begin_start(next);
        return next < n_starts;
    }
};

// Each shift waits for the one before. A host's thread takes turns between searches, so that their waits overlap.
constexpr int HOST_SEARCHES_AT_ONCE = 3;
constexpr int SEARCHES_AT_ONCE = WARP == 1 ? HOST_SEARCHES_AT_ONCE : 1;

// Take steps in all of these searches until one of them reaches the end of a pass.
DEVICE void advance(Search* searches, int count) {
    int n_steps = INT_LIMIT;
    for (int which = 0; which < count; ++which) n_steps = lesser(n_steps, searches[which].n_left);
    for (; n_steps > 0; --n_steps) {
        if (n_steps % 1024 == 0) allow_stop(n_steps);
        int places[SEARCHES_AT_ONCE];
        for (int which = 0; which < count; ++which) places[which] = searches[which].choose();
        for (int which = 0; which < count; ++which) searches[which].take_step(places[which]);
    }
}
