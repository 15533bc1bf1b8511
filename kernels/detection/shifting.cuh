// Kernighan and Lin's search for the nodes that one community should hand to another.
//
// The search knows a node by its place among the members of its community. Every function here is for one warp.
#pragma once
#include "level.cuh"

// Scores are scanned as rows of a table: a warp wide, or several of the host's vectors.
constexpr int N_COLUMNS = 32;

// A weight with a sign.
#ifdef WEIGHTED
typedef i64 Links;
#else
typedef int Links;
#endif

// The community that gives nodes up.
struct Origin {
    int size;
    const int* members;  // [size]
    Level inside;        // each node's arcs within its community, which lead to places
    double scale;
    i64 mass_gap;        // the destination's mass less the origin's
    double offset;       // keeps scores above 0, where floats compare as their bits do
    double least_gain;
};

// Totals over the nodes that are handed over.
struct Handover {
    i64 links;  // edges that become internal, less those that no longer are
    i64 mass;
    u32 fingerprint;

    // Equal to no real state.
    static DEVICE Handover none() { return {0, NONE, 0}; }
    DEVICE double gain(const Origin& origin) const { return links - origin.scale * mass * (origin.mass_gap + mass); }
    DEVICE bool operator==(const Handover& other) const {
        return links == other.links && mass == other.mass && fingerprint == other.fingerprint;
    }
};

// One warp's arrays.
struct Search {
    // By place
    Links* attraction;  // links to the destination as it stands
    int* way;           // 1 for a node that can go, −1 for one that can come back, 0 for one that this pass has shifted
    Links* pull;        // links to the destination's side, less those to the origin's
    int* slot;
    // By slot. Nodes that this pass has yet to shift fill the first slots, and the others follow, latest first.
    int* tenant;  // twice the place, plus 1 if the node had gone when the pass began
    // A shift scores base − slope × tilt, and only the tilt depends on the masses. So a step updates just the
    // neighbours, and there is no modularity matrix.
    float* base;
    float* slope;

    DEVICE int score(i64 index, float tilt) const { return bits_of(base[index] - slope[index] * tilt); }
};

DEVICE int rows_for(int n_slots) { return (n_slots + N_COLUMNS - 1) / N_COLUMNS; }

// Return the slot whose shift gains most. Single precision only chooses: gains are counted in integers.
DEVICE int best_slot(const Search& search, int n_slots, float tilt) {
    constexpr int PER_LANE = N_COLUMNS / WARP;
    int tops[PER_LANE], top = 0, column = 0, row = 0;
    for (int own = 0; own < PER_LANE; ++own) tops[own] = search.score(lane_index() + own * WARP, tilt);
    for (i64 first = N_COLUMNS + lane_index(); first < rows_for(n_slots) * N_COLUMNS; first += N_COLUMNS) {
        for (int own = 0; own < PER_LANE; ++own) tops[own] = greater(tops[own], search.score(first + own * WARP, tilt));
    }
    for (int own = 0; own < PER_LANE; ++own) top = greater(top, tops[own]);
    top = warp_max(top);
    for (int own = 0; own < PER_LANE; ++own) column = greater(column, (tops[own] == top) * (own * WARP + lane_index()));
    column = warp_max(column);
    for (i64 other : lanes(0, rows_for(n_slots))) {
        row = search.score(other * N_COLUMNS + column, tilt) == top ? (int)other : row;
    }
    return warp_max(row) * N_COLUMNS + column;
}

// For one lane. Take a slot's node out of the pass, and fill the gap from the last slot.
DEVICE void retire(const Search& search, int slot, int last) {
    const int tenant = search.tenant[slot], other = search.tenant[last];
    search.tenant[slot] = other, search.slot[other / 2] = slot;
    search.base[slot] = search.base[last], search.slope[slot] = search.slope[last];
    search.tenant[last] = tenant, search.slot[tenant / 2] = last;
    search.base[last] = search.slope[last] = 0;
    search.way[tenant / 2] = 0;
}

// Fill in the other arrays from `way`, and return the totals.
DEVICE Handover survey_sides(const Origin& origin, const Search& search) {
    i64 twice_links = 0, mass = 0;
    u32 fingerprint = 0;
    for (i64 place : lanes(0, origin.size)) {
        const int node = origin.members[place], way = search.way[place];
        const Weight degree = origin.inside.mass[node];
        Links pull = search.attraction[place];
        for (u32 arc = origin.inside.first_arc[node]; arc < origin.inside.stop_arc[node]; ++arc) {
            pull -= search.way[origin.inside.target[arc]] * (Links)origin.inside.weight_of(arc);
        }
        search.pull[place] = pull;
        const int has_gone = way < 0;
        search.slot[place] = (int)place, search.tenant[place] = 2 * (int)place + has_gone;
        search.base[place] = (float)(origin.offset + way * pull - origin.scale * degree * degree);
        search.slope[place] = (float)way * degree;
        twice_links += has_gone * ((i64)pull + search.attraction[place] - origin.inside.strength(node));
        mass += has_gone * degree;
        fingerprint += has_gone * scramble((u32)place + 1);
    }
    for (i64 slot : lanes(origin.size, rows_for(origin.size) * N_COLUMNS)) search.base[slot] = search.slope[slot] = 0;
    sync_warp();
    return {warp_sum(twice_links) / 2, warp_sum(mass), warp_sum(fingerprint)};
}

// Shift every node once, the most gainful or least harmful first, and then go back to the best state on the way.
// Return its totals, which are those of `now` if nothing was better.
WIDEST_VECTORS Handover shift_all(const Origin origin, const Search search, const Handover start) {
    Handover now = start, best = start;
    double best_gain = start.gain(origin);
    int first_kept = origin.size;
    for (int last = origin.size - 1; last >= 0; --last) {
        if (last % 1024 == 0) allow_stop(origin.size);
        const int slot = best_slot(search, last + 1, (float)(origin.scale * (origin.mass_gap + 2 * now.mass)));
        const int place = search.tenant[slot] / 2, node = origin.members[place], way = search.way[place];
        now.links += way * search.pull[place];
        now.mass += way * (i64)origin.inside.mass[node];
        now.fingerprint += way * scramble((u32)place + 1);
        if (now.gain(origin) > best_gain + origin.least_gain) best = now, best_gain = now.gain(origin), first_kept = last;
        sync_warp();
        if (lane_index() == 0) retire(search, slot, last);
        sync_warp();
        for (i64 arc : origin.inside.arcs(node)) {
            const int other = origin.inside.target[arc];
            const Links change = 2 * way * (Links)origin.inside.weight_of(arc);
            search.pull[other] += change;
            search.base[search.slot[other]] += change * search.way[other];
        }
        sync_warp();
    }
    for (i64 slot : lanes(0, origin.size)) {
        const int tenant = search.tenant[slot];
        search.way[tenant / 2] = (tenant % 2 == 1) == (slot >= first_kept) ? 1 : -1;
    }
    sync_warp();
    return best;
}
