// Laying a graph out by its true communities, once, so that scoring a partition needs no atomic per edge.
#pragma once
#include "../common/team.cuh"

struct Edge {
    int source;
    int target;
};

struct CountInsideArgs {
    int n_edges;
    const int* source;  // [n_edges]
    const int* target;  // [n_edges]
    const int* truth;   // [n_nodes]
    int* degree;        // [n_nodes], zeroed by the caller
    int* n_inside;      // [n_true], zeroed by the caller
};

KERNEL(count_inside, CountInsideArgs) {
    for (i64 edge : blocks_team(n_blocks()).share(args.n_edges)) {
        const int source = args.source[edge], target = args.target[edge];
        atomic_add(args.degree + source, 1);
        atomic_add(args.degree + target, 1);
        if (args.truth[source] == args.truth[target]) atomic_add(args.n_inside + args.truth[source], 1);
    }
}

struct GroupEdgesArgs {
    int n_nodes;
    int n_edges;
    int n_true;
    const int* source;  // [n_edges]
    const int* target;  // [n_edges]
    const double* weight;  // [n_edges], or null
    const double* totals;  // [n_true + 1]: the weight inside each community, and then that of all edges
    const int* truth;   // [n_nodes]
    const int* degree;  // [n_nodes]
    int* cursor;        // [n_true + 1]: where each community's edges start, then the crossing ones. Overwritten.
    Edge* edges;        // [n_edges], written. A community's edges are only summed, so their order is free.
    i64* edge_weights;  // [n_edges], written if there are weights
    i64* inside;        // [n_true + 1], zeroed by the caller: the sums of edge_weights
    i64* degree_sum;    // [n_true], zeroed by the caller
};

KERNEL(group_edges, GroupEdgesArgs) {
    const Team team = blocks_team(n_blocks());
    for (i64 node : team.share(args.n_nodes)) atomic_add(args.degree_sum + args.truth[node], (i64)args.degree[node]);
    for (i64 index : team.share(args.n_edges)) {
        const Edge edge = {args.source[index], args.target[index]};
        const int community = args.truth[edge.source];
        const int group = community == args.truth[edge.target] ? community : args.n_true;
        const int place = atomic_add(args.cursor + group, 1);
        args.edges[place] = edge;
        if (!args.weight) continue;
        args.edge_weights[place] = greater<i64>((i64)(args.weight[index] / args.totals[group] * TOTAL_UNITS), 1);
        atomic_add(args.inside + group, args.edge_weights[place]);
    }
}
