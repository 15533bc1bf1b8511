// The distances between all nodes, by Bellman and Ford's relaxation from a strip of sources at once.
// Sources come in waves, and by symmetry each wave knows its distances to the earlier ones. In whatever order nodes are
// relaxed, each distance ends as the least sum along a path, rounded as it was added up.
#pragma once
#include "../common/team.cuh"

// A lane of a warp has one source. The host's one lane has a cache line of them.
#ifdef __CUDACC__
typedef float Pack;
constexpr int N_PACKS = 1;
#else
typedef float Pack __attribute__((vector_size(32), may_alias));
constexpr int N_PACKS = 2;
#endif
constexpr int PER_LANE = N_PACKS * sizeof(Pack) / sizeof(float);
constexpr int STRIP = WARP * PER_LANE;
constexpr int MAX_STRIP = 32;
static_assert(STRIP <= MAX_STRIP);

// Each node and its neighbours, in rising order. Nodes of higher degree come first: most paths run through them, and
// loops of one length are predicted.
struct Neighbourhoods {
    int n_nodes;
    const u32* first;  // [n_nodes + 1]
    const int* node;   // [n_nodes + n_arcs]
};

struct Strip {
    const Strip* all;
    i64 row;
    SIZE(room);  // MAX_STRIP for each node, and for one more
    ARRAY(float, distance, room);
};

struct DistanceArgs {
    Neighbourhoods around;
    const float* length;  // [n_nodes + n_arcs], 0 from a node to itself
    float limit;          // Greater distances are given as this.
    int first_source;     // of this wave
    int stop_source;
    float* distance;      // [n_nodes, n_nodes]: the wave's columns are written
    int* next_task;       // zeroed by the caller
    i64 n_rows;
    Strip workspace;
};

// Shorten a node's distances through its neighbours, and tell whether any changed.
DEVICE bool relax(const DistanceArgs& args, float* distances, int node) {
    float* own = distances + (i64)node * STRIP;
    Pack best[N_PACKS];
    for (int pack = 0; pack < N_PACKS; ++pack) best[pack] = ((const Pack*)own)[pack];
    for (u32 arc = args.around.first[node], stop = args.around.first[node + 1]; arc < stop; ++arc) {
        const Pack* other = (const Pack*)(distances + (i64)args.around.node[arc] * STRIP);
        for (int pack = 0; pack < N_PACKS; ++pack) {
            const Pack through = other[pack] + args.length[arc];
            best[pack] = through < best[pack] ? through : best[pack];
        }
    }
    int is_shorter = 0;
    for (int source = 0; source < PER_LANE; ++source) {
        is_shorter |= bits_of(((const float*)best)[source]) ^ bits_of(own[source]);
    }
    for (int pack = 0; pack < N_PACKS; ++pack) ((Pack*)own)[pack] = best[pack];
    return is_shorter != 0;
}

WIDEST_VECTORS void fill_strip(const DistanceArgs& args, const Strip strip, int first_source) {
    const int n_nodes = args.around.n_nodes, own_source = first_source + lane_index() * PER_LANE;
    // The spare node's room lets rows start on a cache line.
    float* distances = strip.distance + -(u64)strip.distance % 64 / sizeof(float) + lane_index() * PER_LANE;
    const int n_own = lesser(PER_LANE, args.stop_source - own_source);
    for (i64 node = 0; node < n_nodes; ++node) {
        for (int source = 0; source < PER_LANE; ++source) {
            const bool is_known = node < args.first_source && source < n_own;
            const float guess = node == own_source + source ? 0 : args.limit;
            distances[node * STRIP + source] = is_known ? args.distance[(i64)(own_source + source) * n_nodes + node] : guess;
        }
    }
    for (bool has_changed = true; has_changed;) {
        allow_stop(n_nodes);
        has_changed = false;
        for (int node = args.first_source; node < n_nodes; ++node) has_changed |= relax(args, distances, node);
    }
    for (i64 node = 0; node < n_nodes; ++node) {
        for (int source = 0; source < n_own; ++source) {
            args.distance[node * n_nodes + own_source + source] = distances[node * STRIP + source];
        }
    }
}
