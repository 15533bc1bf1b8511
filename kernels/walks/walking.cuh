// Random walks. A node's arcs lie in bundles: one in all, or one for each protected group among its neighbours. A step
// picks a bundle uniformly, and then an arc in it by weight.
#pragma once
#include "../common/hashing.cuh"
#include "../common/team.cuh"

struct WalkArgs {
    i64 seed;
    i64 n_walks;
    int length;
    double keep_back;         // the chance of accepting a step back to the previous node
    double keep_near;         // the chance of accepting a step to a neighbour of the previous node
    double keep_far;          // the chance for any other step. If it is not keep_near, each node has one bundle.
    const u32* first_bundle;  // [n_nodes + 1]
    const u32* first_arc;     // [n_bundles + 1]
    const int* target;        // [n_arcs], rising within a bundle
    const double* reach;      // [n_arcs]: the share of its bundle's weight up to this arc's end. Null with no weights.
    const int* start;         // [n_walks]: nodes that have arcs
    int* walks;               // [n_walks, length], written
};

DEVICE u32 pick_from(const u32* first, u32 item, u32 hash) {
    return first[item] + scale_hash(hash, first[item + 1] - first[item]);
}

DEVICE u32 pick_arc(const WalkArgs& args, u32 bundle, u32 hash) {
    if (!args.reach) return pick_from(args.first_arc, bundle, hash);
    const double point = (hash + 0.5) * 0x1p-32;
    u32 low = args.first_arc[bundle];
    u32 high = args.first_arc[bundle + 1] - 1;
    while (low < high) {
        const u32 middle = low + (high - low) / 2;
        if (args.reach[middle] <= point) low = middle + 1;
        else high = middle;
    }
    return low;
}

DEVICE bool has_arc(const WalkArgs& args, int node, int other) {
    u32 low = args.first_arc[node];
    u32 high = args.first_arc[node + 1];
    while (high - low > 1) {
        const u32 middle = low + (high - low) / 2;
        if (args.target[middle] <= other) low = middle;
        else high = middle;
    }
    return args.target[low] == other;
}

// Rejection sampling gives node2vec's second-order walk without a table for each arc.
DEVICE int next_node(const WalkArgs& args, int last, int node, u32 salt) {
    for (u32 draw = 0;; draw += 3) {
        const u32 bundle = pick_from(args.first_bundle, node, hash_of(salt, draw));
        const int next = args.target[pick_arc(args, bundle, hash_of(salt, draw + 1))];
        if (last == NONE) return next;
        const bool near = args.keep_near != args.keep_far && has_arc(args, last, next);
        const double chance = next == last ? args.keep_back : near ? args.keep_near : args.keep_far;
        if (chance == 1 || (hash_of(salt, draw + 2) & INT_LIMIT) * 0x1p-31 < chance) return next;
    }
}

// Each step of a walk waits for memory. A host's thread takes several walks in turn, so that their waits overlap.
constexpr int WALKS_AT_ONCE = WARP == 1 ? 32 : 1;

DEVICE void take_walks(const WalkArgs& args, i64 first, i64 stop) {
    allow_stop((stop - first) * args.length);
    u32 salts[WALKS_AT_ONCE];
    for (i64 walk = first; walk < stop; ++walk) {
        salts[walk - first] = hash_of(salt_of(args.seed), (u32)walk);
        args.walks[walk * args.length] = args.start[walk];
    }
    for (int step = 1; step < args.length; ++step) {
        for (i64 walk = first; walk < stop; ++walk) {
            int* nodes = args.walks + walk * args.length;
            const int last = step > 1 ? nodes[step - 2] : NONE;
            nodes[step] = next_node(args, last, nodes[step - 1], hash_of(salts[walk - first], step));
        }
    }
}
