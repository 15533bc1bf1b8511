// Edge betweenness, by Brandes's algorithm.
#pragma once
#include "../common/team.cuh"

// An edge on a shortest path from the present source, and either of its arcs.
struct Step {
    int from;
    int to;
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
    // [n_blocks, n_arcs], zeroed by the caller:
    // an edge's two arcs together count the ordered pairs whose paths take it.
    i64* flow;
    int* overflows;        // [n_blocks], zeroed by the caller: sources with more paths than a double can count
    int* next_source;      // zeroed by the caller
    i64 n_rows;
    Search workspace;
};

// The frontier of a breadth-first search. Whether a node is new cannot be predicted, so `push_on` and `pull_on` write
// each candidate to the lists and count it only if it is new, without a branch.
struct Front {
    int distance;  // of the nodes to find next
    i64 head;      // The nodes found last are queue[head] up to, but not including, queue[tail].
    i64 tail;
    i64 n_steps;
};

DEVICE void push_on(const BetweennessArgs& args, const Search& search, Front& front) {
    for (const i64 stop_head = front.tail; front.head < stop_head; ++front.head) {
        const int node = search.queue[front.head];
        for (u32 arc = args.first_arc[node], stop = args.first_arc[node + 1]; arc < stop; ++arc) {
            const int other = args.target[arc], distance = search.distance[other];
            search.queue[front.tail] = other;
            front.tail += distance > front.distance;
            search.steps[front.n_steps] = {node, other, arc};
            front.n_steps += distance >= front.distance;
            search.distance[other] = lesser(distance, front.distance);
        }
    }
}

// The nodes that are not yet found look for neighbours that are (Beamer, Asanovic and Patterson, 2012).
DEVICE void pull_on(const BetweennessArgs& args, const Search& search, Front& front) {
    front.head = front.tail;
    for (int node = 0; node < args.n_nodes; ++node) {
        if (search.distance[node] != INT_LIMIT) continue;
        const i64 before = front.n_steps;
        for (u32 arc = args.first_arc[node], stop = args.first_arc[node + 1]; arc < stop; ++arc) {
            const int other = args.target[arc];
            search.steps[front.n_steps] = {other, node, arc};
            front.n_steps += search.distance[other] < front.distance;
        }
        search.queue[front.tail] = node;
        front.tail += front.n_steps > before;
        search.distance[node] = front.n_steps > before ? front.distance : INT_LIMIT;
    }
}

// List the steps, nearest first, and return how many there are.
DEVICE i64 list_steps(const BetweennessArgs& args, const Search& search, int source) {
    for (int node = 0; node < args.n_nodes; ++node) search.distance[node] = INT_LIMIT;
    search.distance[source] = 0;
    search.queue[0] = source;
    Front front = {1, 0, 1, 0};
    for (i64 n_arcs_left = args.first_arc[args.n_nodes]; front.head < front.tail; ++front.distance) {
        i64 n_arcs = 0;
        for (i64 place = front.head; place < front.tail; ++place) n_arcs += args.first_arc[search.queue[place] + 1] - args.first_arc[search.queue[place]];
        n_arcs_left -= n_arcs;
        if (n_arcs_left + args.n_nodes < 2 * n_arcs) pull_on(args, search, front);
        else push_on(args, search, front);
    }
    return front.n_steps;
}

DEVICE void add_flows_from(const BetweennessArgs& args, const Search& search, int source) {
    allow_stop(args.n_nodes);
    const i64 n_steps = list_steps(args, search, source);
    for (int node = 0; node < args.n_nodes; ++node) search.n_paths[node] = node == source;
    for (i64 index = 0; index < n_steps; ++index) {
        search.n_paths[search.steps[index].to] += search.n_paths[search.steps[index].from];
    }
    for (int node = 0; node < args.n_nodes; ++node) {
        if (search.n_paths[node] > 0x1p1000) return (void)atomic_add(args.overflows + block_index(), 1);
        search.load[node] = args.scale / greater(search.n_paths[node], 1.0);
    }
    i64* flow = args.flow + (i64)block_index() * args.first_arc[args.n_nodes];
    for (i64 index = n_steps - 1; index >= 0; --index) {
        const Step step = search.steps[index];
        const double load = search.load[step.to];
        atomic_add(flow + step.arc, (i64)(search.n_paths[step.from] * load + 0.5));
        search.load[step.from] += load;
    }
}
