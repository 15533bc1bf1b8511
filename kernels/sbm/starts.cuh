// Two ways to begin. Each leaves in run.community at most `room` blocks.
#pragma once
#include "../detection/climbing.cuh"

constexpr int MAX_STEPS = 10;

// Louvain's communities, at ever lower resolutions until they are few enough.
STAGE void start_from_communities(Run& run, const Level graph, int room) {
    const double n_arcs = graph.first_arc[graph.n_nodes];
    const int n_shared = graph.n_nodes <= room ? 0 : room / 4;
    number_in_order(run, run.job.labels, graph.n_nodes);
    Level level = start_climb(run, graph, Potts{});
    const auto n_open = [&] {
        i64 count = 0;
        for (i64 node : run.team.share(level.n_nodes)) count += level.degree((int)node) > 0;
        return run.sum(count);
    };
    for (double resolution = room; n_open() > room - n_shared; resolution *= 0.7) {
        level = climb_from(run, level, Potts{{}, resolution / n_arcs, false}, false);
    }
    // Communities that are whole components can never merge. If that leaves too many, they share `n_shared` blocks.
    const bool must_share = level.n_nodes > room;
    for (i64 node : run.team.share(graph.n_nodes)) {
        const int community = run.job.labels[node];
        run.community[node] = must_share && level.degree(community) == 0 ? level.n_nodes + community % n_shared : community;
    }
    run.sync();
}

// Group the nodes that a walk of some fixed number of steps joins to one and the same node. Such nodes link alike,
// whether or not they link to each other.
STAGE void start_from_walks(Run& run, const Level graph, int room) {
    const u32 salt = run.new_salt();
    for (i64 node : run.team.share(graph.n_nodes)) run.community[node] = shuffled(salt, (u32)node, graph.n_nodes);
    run.sync();
    for (int step = 0, count = graph.n_nodes; step < MAX_STEPS && count > room; ++step) {
        for (i64 node : run.team.share_by_warp(graph.n_nodes)) {
            int highest = 0;
            for (i64 arc : graph.arcs((int)node)) highest = greater(highest, run.community[graph.target[arc]]);
            highest = warp_max(highest);
            if (lane_index() == 0) run.choice[node] = highest;
        }
        run.sync();
        for (i64 node : run.team.share(graph.n_nodes)) run.community[node] = run.choice[node];
        count = renumber(run, run.community, graph.n_nodes, count);
    }
    for (i64 node : run.team.share(graph.n_nodes)) run.community[node] %= room;
    run.sync();
}
