// Louvain (Blondel, Guillaume, Lambiotte and Lefebvre) moves nodes, merges each community into one node, and repeats.
// Leiden first refines the communities into connected subcommunities, and merges those instead. Each round of merging
// makes a new level, so this code calls the whole process climbing.
#pragma once
#include "merging.cuh"
#include "refining.cuh"

// By chance a refinement can join no nodes, when those that decide together block each other. It gets this many tries.
constexpr int MAX_STALLS = 4;

// Merge groups of nodes, each of which lies within a community. Each merged node starts in that same community.
template <class Goal>
DEVICE Level merge_within(const Run& run, const Level& level, const Goal& goal, const int* group, int n_groups) {
    for (i64 node : run.team.share(level.n_nodes)) publish(run.choice + group[node], run.community[node]);
    const Level next = merge(run, level, goal.width, group, n_groups);
    for (i64 node : run.team.share(n_groups)) run.community[node] = run.choice[node];
    run.sync();
    return next;
}

struct DoNothing {
    DEVICE void operator()() const {}
};

// Improve run.community, level by level, and return the last level. On entry the job's labels name nodes of `level`,
// and on return they name nodes of the last level.
template <class Goal, class Action = DoNothing>
DEVICE Level climb_from(Run& run, Level level, const Goal& goal, bool refines, Action after_merging = {}) {
    for (int n_stalls = 0; n_stalls < MAX_STALLS;) {
        const int n_communities = move_nodes(run, level, goal);
        if (n_communities == level.n_nodes) break;
        const int n_subcommunities = refines ? refine(run, level, goal, n_communities) : level.n_nodes;
        const bool is_refined = n_subcommunities < level.n_nodes;
        // Trying again is worthwhile only under a pairwise objective,
        // where some two nodes of a community must gain by joining.
        n_stalls = refines && !is_refined && Goal::is_pairwise ? n_stalls + 1 : 0;
        if (n_stalls > 0) continue;
        const int* const merged_into = is_refined ? run.subcommunity : run.community;
        level = merge_within(run, level, goal, merged_into, is_refined ? n_subcommunities : n_communities);
        after_merging();
    }
    return level;
}

// Start from the job's labels as the communities of its graph, and return the graph.
template <class Goal> DEVICE Level start_climb(const Run& run, const Level& graph, const Goal& goal) {
    weigh_nodes(run, graph, goal);
    for (i64 node : run.team.share(graph.n_nodes)) run.community[node] = run.job.labels[node];
    number_in_order(run, run.job.labels, graph.n_nodes);
    return graph;
}

// Improve the job's labels. Return the last level, whose nodes are the communities.
template <class Goal> DEVICE Level climb(Run& run, const Level& graph, const Goal& goal, bool refines) {
    return climb_from(run, start_climb(run, graph, goal), goal, refines);
}

// The job's labels have n_rows rows. The first gets the result, and each later one the communities after a pass.
template <class Goal> DEVICE void run_louvain(Run& run, const Level& level, const Goal& goal, int n_rows) {
    const i64 n_nodes = level.n_nodes;
    int row = 0;
    const auto keep_pass = [&] {
        if (++row >= n_rows) return;
        for (i64 node : run.team.share(n_nodes)) run.job.labels[row * n_nodes + node] = run.job.labels[node];
        run.sync();
    };
    number_in_order(run, run.job.labels, level.n_nodes);
    climb_from(run, start_climb(run, level, goal), goal, false, keep_pass);
}

// With a pairwise objective, every community that this finds is connected.
template <class Goal> DEVICE void run_leiden(Run& run, const Goal& goal) {
    number_in_order(run, run.job.labels, run.job.n_nodes);
    for (int iteration = 0; iteration < run.job.n_rounds; ++iteration) climb(run, job_graph(run), goal, true);
}
