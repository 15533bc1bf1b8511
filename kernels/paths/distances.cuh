// The distances between all nodes, by Bellman and Ford's relaxation from a strip of sources at once.
// The sources are taken in waves, and by symmetry each wave already knows its distances to the earlier ones. In
// whatever order nodes are relaxed, each distance ends as the least rounded sum along a path, so results do not vary.
#pragma once
#include "../common/wide.cuh"

// The sources of a strip: one in each place of a Wide.
constexpr int STRIP = 32;

// Each node and its neighbours, in rising order. Nodes are numbered by falling degree, because most paths run through
// the hubs, and because a processor predicts consecutive loops of the same length.
struct Neighbourhoods {
    int n_nodes;
    const u32* first;  // [n_nodes + 1]
    const int* node;   // [n_nodes + n_arcs]
};

struct Strip {
    const Strip* all;
    i64 row;
    SIZE(room);  // STRIP for each node, and for one more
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

// For one warp. Shorten a node's distances through its neighbours, and return by how much.
DEVICE Wide<float> relax(const DistanceArgs& args, float* distances, i64 node) {
    const Wide<float> before = load_wide(distances + node * STRIP);
    Wide<float> best = before;
    for (u32 arc = args.around.first[node], stop = args.around.first[node + 1]; arc < stop; ++arc) {
        best = lesser(best, load_wide(distances + (i64)args.around.node[arc] * STRIP) + args.length[arc]);
    }
    store_wide(distances + node * STRIP, best);
    return before - best;
}

// For one warp.
DEVICE void fill_strip(const DistanceArgs& args, const Strip& strip, int first_source) {
    const i64 n_nodes = args.around.n_nodes;
    const int n_sources = lesser(STRIP, args.stop_source - first_source);
    float* distances = on_cache_line(strip.distance);
    for (i64 node = 0; node < n_nodes; ++node) {
        for (i64 place : lanes(0, STRIP)) {
            const i64 source = first_source + place;
            const bool is_known = node < args.first_source && place < n_sources;
            const float guess = node == source ? 0 : args.limit;
            distances[node * STRIP + place] = is_known ? args.distance[source * n_nodes + node] : guess;
        }
    }
    for (bool has_changed = true; has_changed;) {
        allow_stop(n_nodes);
        Wide<float> greatest_change = everywhere(0.0f);
        for (i64 node = args.first_source; node < n_nodes; ++node) greatest_change = greater(greatest_change, relax(args, distances, node));
        has_changed = max_of(greatest_change) > 0;
    }
    for (i64 node = 0; node < n_nodes; ++node) {
        for (i64 place : lanes(0, n_sources)) args.distance[node * n_nodes + first_source + place] = distances[node * STRIP + place];
    }
}
