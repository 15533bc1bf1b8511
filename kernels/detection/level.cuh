// A weighted graph.
#pragma once
#include "arrays.cuh"

// The job's graph, or one whose nodes are groups of the level below.
struct Level {
    int n_nodes;
    const u32* first_arc;
    const u32* stop_arc;
    const int* target;
    const Weight* weight;  // null if all are 1
    const Weight* mass;    // [n_nodes, width]: what a node adds to its community, such as its degrees or its size
    int depth;

    DEVICE u32 degree(int node) const { return stop_arc[node] - first_arc[node]; }
    DEVICE Range arcs(int node) const { return lanes(first_arc[node], stop_arc[node]); }
    DEVICE Weight weight_of(i64 arc) const { return weight ? weight[arc] : 1; }
    // For one thread.
    DEVICE Weight strength(int node) const {
        Weight sum = weight ? 0 : degree(node);
        for (u32 arc = first_arc[node]; weight && arc < stop_arc[node]; ++arc) sum += weight[arc];
        return sum;
    }
};

DEVICE Level job_graph(const Run& run) {
    return {run.job.n_nodes, run.job.first_arc, run.job.first_arc + 1, run.job.target, run.job.weight, run.mass, 0};
}

// Return a level without the arcs between its communities.
// Its arcs are written to one `half` of the arrays that hold merged levels.
DEVICE Level inside_communities(const Run& run, const Level& level, const int* community, int half) {
    int* const target = run.target + half * run.arc_room;
    Weight* const weight = level.weight ? run.weight + half * run.arc_room : nullptr;
    u32* const stop_arc = run.stop_arc + half * run.node_room;
    for (i64 node : run.team.share(level.n_nodes)) {
        const int own = community[node];
        const u32 stop = level.stop_arc[node];
        u32 kept = level.first_arc[node];
        for (u32 arc = kept; arc < stop; ++arc) {
            // Writing every arc, kept or not, is much cheaper than a branch that cannot be predicted.
            const int other = level.target[arc];
            target[kept] = other;
            if (weight) weight[kept] = level.weight[arc];
            kept += community[other] == own;
        }
        stop_arc[node] = kept;
    }
    run.sync();
    return {level.n_nodes, level.first_arc, stop_arc, target, weight, level.mass, level.depth};
}

// The host prefetches a level's arcs from the first of these sizes on, where they outgrow its nearest caches. It also
// prefetches labels from the second size on, where those outgrow all its caches.
[[maybe_unused]] constexpr int PREFETCH_ARCS_NODES = 1 << 11;
[[maybe_unused]] constexpr int PREFETCH_LABELS_NODES = 1 << 17;

// A visit follows a chain of scattered reads: the node, its arcs, its neighbours, their labels. On a large level the
// host would wait for each read, so it prefetches each link of the chain some visits ahead of the visit at `index`.
template <class AtNode, class AtNeighbour, class AtLabel>
DEVICE void look_ahead(const Level& level, const int* nodes, i64 index, i64 stop, AtNode at_node,
                       AtNeighbour at_neighbour, AtLabel at_label) {
    if (WARP > 1 || level.n_nodes < PREFETCH_ARCS_NODES || index + 16 >= stop) return;
    prefetch_once(level.first_arc + nodes[index + 16]);
    prefetch_once(level.stop_arc + nodes[index + 16]);
    at_node(nodes[index + 16]);
    const u32 first = level.first_arc[nodes[index + 8]];
    const u32 stop_arc = level.stop_arc[nodes[index + 8]];
    prefetch_once(level.target + first);
    prefetch_once(level.target + stop_arc);
    if (level.weight) {
        prefetch_once(level.weight + first);
        prefetch_once(level.weight + stop_arc);
    }
    if (level.n_nodes < PREFETCH_LABELS_NODES) return;
    for (i64 arc : level.arcs(nodes[index + 4])) at_neighbour(level.target[arc]);
    for (i64 arc : level.arcs(nodes[index + 2])) at_label(level.target[arc]);
}

// For one thread. A GPU prefetches the arcs of all of a slice's nodes at once, before its warps visit them in turn.
DEVICE void look_at_arcs(const Level& level, int node, const Weight* masses) {
    if (WARP == 1) return;
    const u32 first = level.first_arc[node];
    prefetch(level.stop_arc + node);
    prefetch(masses);
    prefetch(level.target + first);
    if (level.weight) prefetch(level.weight + first);
}
