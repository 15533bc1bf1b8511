// The state of a transfer. Each member of one community, the origin, is either still on the origin's side or has gone
// to the side of a destination. This file keeps what shifting each member to the other side would gain.
//
// A member is known by its place among the members. Every function here is for one warp.
#pragma once
#include "../common/wide.cuh"
#include "../detection/level.cuh"

// A weight with a sign.
#ifdef WEIGHTED
typedef i64 Links;
#else
typedef int Links;
#endif

struct Member {
    u32 first_arc;  // This range holds its arcs within the origin, whose targets are places.
    u32 stop_arc;
    Weight mass;
    Weight inside;      // the weight of those arcs
    Weight attraction;  // the weight of its arcs to the destination, as that was before the transfer
};

// Where a member is during a pass.
struct Standing {
    int way;  // 1 if it is on the origin's side and so can go, and -1 if it has gone
    int slot;
};

// Totals over the members that have gone.
struct Handover {
    i64 links;  // edges that become internal, less those that no longer are
    i64 mass;
};

// A small origin with many edges and no weights is held as a matrix of bits,
// so that a shift updates 32 members at once.
constexpr int MAX_DENSE_SIZE = 512;
constexpr int MAX_BITS_PER_ARC = 48;

// The `base` of a member that has left the pass. It is so low that its neighbours' shifts do not change it.
constexpr float RETIRED = -3e38f;

struct Sides {
    int size;
    int n_words;  // of 32 bits, for a bit for each member
    bool is_dense;
    const int* target;
    const Weight* weight;
    double scale;  // of the penalty for the product of two masses
    i64 mass_gap;  // the destination's mass less the origin's

    // By place
    Member* members;
    Standing* standing;
    u32* neighbours;  // [size, n_words], if dense
    u32* gone;        // [n_words], if dense

    // By slot. `tenant` lists the members that the pass has yet to shift, and then the shifted ones, latest first.
    int* tenant;
    // A shift scores base - slope x tilt, and only the tilt depends on the two sides' masses. So a shift need update
    // only its neighbours, and no modularity matrix is needed.
    // If dense, `base` and `slope` are indexed by place instead.
    float* base;
    float* slope;

    DEVICE Links weight_of(i64 arc) const { return sizeof(Weight) > 4 ? weight[arc] : 1; }
    DEVICE double gain(const Handover& totals) const { return totals.links - scale * totals.mass * (mass_gap + totals.mass); }
};

// Choose between arcs and bits, once the members are filled in.
DEVICE void choose_layout(Sides& sides) {
    i64 n_arcs = 0;
    for (i64 place : lanes(0, sides.size)) n_arcs += sides.members[place].stop_arc - sides.members[place].first_arc;
    sides.n_words = (sides.size + N_PLACES - 1) / N_PLACES;
    sides.is_dense = sizeof(Weight) == 4 && sides.size <= MAX_DENSE_SIZE && sides.size * sides.size <= MAX_BITS_PER_ARC * warp_sum(n_arcs);
    for (i64 place : lanes(0, sides.is_dense ? sides.size : 0)) {
        u32* row = sides.neighbours + place * sides.n_words;
        for (int word = 0; word < sides.n_words; ++word) row[word] = 0;
        const Member member = sides.members[place];
        for (u32 arc = member.first_arc; arc < member.stop_arc; ++arc) row[sides.target[arc] >> 5] |= 1u << (sides.target[arc] & 31);
    }
}

// For one lane. Return the weight of a member's arcs to those that have gone.
DEVICE Links links_to_gone(const Sides& sides, i64 place) {
    Links links = 0;
    if (sides.is_dense) {
        const u32* row = sides.neighbours + place * sides.n_words;
        for (int word = 0; word < sides.n_words; ++word) links += count_bits(row[word] & sides.gone[word]);
    } else {
        const Member member = sides.members[place];
        for (u32 arc = member.first_arc; arc < member.stop_arc; ++arc) {
            links += (sides.standing[sides.target[arc]].way < 0) * sides.weight_of(arc);
        }
    }
    return links;
}

// A member's links to the destination's side, less those to the origin's.
DEVICE i64 pull_on(const Member& member, i64 to_gone) { return (i64)member.attraction + 2 * to_gone - (i64)member.inside; }

// Put every member into the pass, on the side that its way says. Return the totals.
DEVICE Handover survey(const Sides& sides) {
    for (i64 word : lanes(0, sides.is_dense ? sides.n_words : 0)) {
        u32 bits = 0;
        for (int bit = 0; bit < lesser<i64>(32, sides.size - 32 * word); ++bit) bits |= (u32)(sides.standing[32 * word + bit].way < 0) << bit;
        sides.gone[word] = bits;
    }
    sync_warp();
    Handover totals = {0, 0};
    for (i64 place : lanes(0, sides.size)) {
        const Member member = sides.members[place];
        const int way = sides.standing[place].way;
        const i64 to_gone = links_to_gone(sides, place);
        sides.standing[place].slot = (int)place;
        sides.tenant[place] = (int)place;
        sides.base[place] = (float)(way * pull_on(member, to_gone) - sides.scale * member.mass * member.mass);
        sides.slope[place] = (float)way * member.mass;
        totals.links += (way < 0) * (pull_on(member, to_gone) - to_gone);
        totals.mass += (way < 0) * member.mass;
    }
    for (i64 slot : lanes(sides.size, (i64)sides.n_words * N_PLACES)) {
        sides.base[slot] = RETIRED;
        sides.slope[slot] = 0;
    }
    sync_warp();
    return {warp_sum(totals.links), warp_sum(totals.mass)};
}

// Return the place of the member whose shift gains most. Only this choice uses single precision: the gains themselves
// are counted in integers.
DEVICE int best_shift(const Sides& sides, int n_left, const Handover& totals) {
    const float tilt = (float)(sides.scale * (sides.mass_gap + 2 * totals.mass));
    const int n_slots = sides.is_dense ? sides.size : n_left;
    Wide<float> tops = load_wide(sides.base) - load_wide(sides.slope) * tilt;
    Wide<int> firsts = everywhere(0);
    for (int first = N_PLACES; first < n_slots; first += N_PLACES) {
        const Wide<float> scores = load_wide(sides.base + first) - load_wide(sides.slope + first) * tilt;
        firsts = if_less(tops, scores, everywhere(first), firsts);
        tops = greater(scores, tops);
    }
    const int column = place_of_rank(max_of(ranks_of(tops)));
    const int slot = value_at(firsts, column) + column;
    return sides.is_dense ? slot : sides.tenant[slot];
}

// These two take a member out of the pass and update its neighbours. They return its links to those that have gone.
DEVICE Links retire_by_bits(const Sides& sides, int place, int way, int last) {
    const u32* row = sides.neighbours + place * sides.n_words;
    const Wide<float> change = everywhere(2.0f * way);
    Links to_gone = 0;
    for (int word = 0; word < sides.n_words; ++word) {
        const Wide<float> bases = load_wide(sides.base + word * N_PLACES);
        const Wide<float> changed = if_bit(sides.gone[word], bases - change, bases + change);
        to_gone += count_bits(row[word] & sides.gone[word]);
        store_wide(sides.base + word * N_PLACES, if_bit(row[word], changed, bases));
    }
    sync_warp();
    if (lane_index() == 0) {
        sides.base[place] = RETIRED;
        sides.tenant[last] = place;
        sides.gone[place >> 5] ^= 1u << (place & 31);
    }
    return to_gone;
}

DEVICE Links retire_by_arcs(const Sides& sides, int place, int way, int last) {
    if (lane_index() == 0) {
        // The member in the last slot fills the gap.
        const int slot = sides.standing[place].slot;
        const int filling = sides.tenant[last];
        sides.tenant[slot] = filling;
        sides.standing[filling].slot = slot;
        sides.base[slot] = sides.base[last];
        sides.slope[slot] = sides.slope[last];
        sides.tenant[last] = place;
        sides.standing[place].slot = last;
        sides.base[last] = RETIRED;
    }
    sync_warp();
    Links to_origin_less_gone = 0;
    const Member member = sides.members[place];
    for (i64 arc : lanes(member.first_arc, member.stop_arc)) {
        const Standing other = sides.standing[sides.target[arc]];
        const Links link = other.way * sides.weight_of(arc);
        sides.base[other.slot] += (float)link * (2.0f * way);
        to_origin_less_gone += link;
    }
    return (Links)(((i64)member.inside - warp_sum(to_origin_less_gone)) / 2);
}

// Shift a member to the other side, and take it out of the pass, in which `n_left` then remain.
DEVICE void shift(const Sides& sides, int place, int n_left, Handover& totals) {
    const int way = sides.standing[place].way;
    sync_warp();
    const Links to_gone = sides.is_dense ? retire_by_bits(sides, place, way, n_left) : retire_by_arcs(sides, place, way, n_left);
    if (lane_index() == 0) sides.standing[place].way = -way;
    sync_warp();
    totals.links += way * pull_on(sides.members[place], to_gone);
    totals.mass += way * (i64)sides.members[place].mass;
}
