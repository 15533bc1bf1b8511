// Edge betweenness, by Brandes's algorithm.
#pragma once
#include "../common/team.cuh"

// An arc on a shortest path from the present source.
struct Step {
    int from;
    u32 arc;
};

struct Search {
    const Search* all;
    i64 row;
    SIZE(node_room);                    // n_nodes + 1
    SIZE(step_room);                    // n_edges + 1
    ARRAY(int, distance, node_room);
    ARRAY(int, queue, node_room);
    ARRAY(double, n_paths, node_room);
    ARRAY(double, load, node_room);     // What each path to a node carries, for that node and those beyond it.
    ARRAY(Step, steps, step_room);
};

struct BetweennessArgs {
    int n_nodes;
    double scale;          // Flows are whole multiples of 1 / scale, so that the order of the sources does not matter.
    const u32* first_arc;  // [n_nodes + 1]
    const int* target;     // [n_arcs]
    i64* flow;             // [n_blocks, n_arcs], zeroed by the caller: the ordered pairs whose paths take the arc
    int* overflows;        // [n_blocks], zeroed by the caller: sources with more paths than a double can count
    int* next_source;      // zeroed by the caller
    i64 n_rows;
    Search workspace;
};

// List the steps, nearest first, and return how many there are. Whether a node is new cannot be predicted, so this
// writes regardless and never branches on it.
DEVICE i64 list_steps(const BetweennessArgs& args, const Search& search, int source) {
    for (int node = 0; node < args.n_nodes; ++node) search.distance[node] = INT_LIMIT;
    search.distance[source] = 0, search.queue[0] = source;
    i64 n_steps = 0;
    for (i64 head = 0, tail = 1; head < tail; ++head) {
        const int node = search.queue[head], next = search.distance[node] + 1;
        for (u32 arc = args.first_arc[node], stop = args.first_arc[node + 1]; arc < stop; ++arc) {
            const int other = args.target[arc], distance = search.distance[other];
            search.queue[tail] = other, tail += distance > next;
            search.steps[n_steps] = {node, arc}, n_steps += distance >= next;
            search.distance[other] = lesser(distance, next);
        }
    }
    return n_steps;
}

DEVICE void add_flows_from(const BetweennessArgs& args, const Search& search, int source) {
    allow_stop(args.n_nodes);
    const i64 n_steps = list_steps(args, search, source);
    for (int node = 0; node < args.n_nodes; ++node) search.n_paths[node] = node == source;
    for (i64 index = 0; index < n_steps; ++index) {
        search.n_paths[args.target[search.steps[index].arc]] += search.n_paths[search.steps[index].from];
    }
    for (int node = 0; node < args.n_nodes; ++node) {
        if (search.n_paths[node] > 0x1p1000) return (void)atomic_add(args.overflows + block_index(), 1);
        search.load[node] = args.scale / greater(search.n_paths[node], 1.0);
    }
    i64* flow = args.flow + (i64)block_index() * args.first_arc[args.n_nodes];
    for (i64 index = n_steps - 1; index >= 0; --index) {
        const Step step = search.steps[index];
        const double load = search.load[args.target[step.arc]];
        atomic_add(flow + step.arc, (i64)(search.n_paths[step.from] * load + 0.5));
        search.load[step.from] += load;
    }
}
