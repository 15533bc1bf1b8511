// Listing each node's arcs: its edges, as seen from it.
#include "common/team.cuh"

struct ListArcsArgs {
    int n_edges;
    const int* source;  // [n_edges]
    const int* target;  // [n_edges]
    const i64* weight;  // [n_edges], or null
    u32* cursor;        // [n_nodes]: where each node's arcs start. The kernel overwrites it.
    int* arcs;          // [2 n_edges], written
    i64* arc_weights;   // [2 n_edges], written if there are weights
};

KERNEL(list_arcs, ListArcsArgs) {
    for (i64 edge : blocks_team(n_blocks()).share(args.n_edges)) {
        const int source = args.source[edge], target = args.target[edge];
        const u32 there = atomic_add(args.cursor + source, 1u), back = atomic_add(args.cursor + target, 1u);
        args.arcs[there] = target;
        args.arcs[back] = source;
        if (args.weight) args.arc_weights[there] = args.arc_weights[back] = args.weight[edge];
    }
}
