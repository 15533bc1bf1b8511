// Two ways to begin, which leave in run.community no more blocks than the job's n_spins, and a way to cut a block.
#pragma once
#include "../detection/climbing.cuh"

constexpr int MAX_STEPS = 10;
constexpr int N_FILTER_STEPS = 12;  // an even number

// Louvain's communities, at ever lower resolutions until they are few enough.
STAGE void start_from_communities(Run& run, const Level& graph, double n_arcs) {
    const int room = run.job.n_spins, n_shared = graph.n_nodes <= room ? 0 : room / 4;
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
    // Whole components may be any number, so they share some blocks if they must.
    const bool must_share = level.n_nodes > room;
    for (i64 node : run.team.share(graph.n_nodes)) {
        const int community = run.job.labels[node];
        run.community[node] = must_share && level.degree(community) == 0 ? level.n_nodes + community % n_shared : community;
    }
    run.sync();
}

// Sets of nodes that the same number of steps joins to one node. These link alike in any pattern.
STAGE void start_from_walks(Run& run, const Level& graph) {
    const u32 salt = run.new_salt();
    for (i64 node : run.team.share(graph.n_nodes)) run.community[node] = shuffled(salt, (u32)node, graph.n_nodes);
    run.sync();
    for (int step = 0, count = graph.n_nodes; step < MAX_STEPS && count > run.job.n_spins; ++step) {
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
    for (i64 node : run.team.share(graph.n_nodes)) run.community[node] %= run.job.n_spins;
    run.sync();
}

// Leave in run.choice numbers whose signs tend to differ across the edges inside each block of run.community.
// Chebyshev's recurrence makes those eigenvectors of a walk grow whose eigenvalues lie below a random graph's.
STAGE void find_sides(Run& run, const Level& graph) {
    const u32 salt = run.new_salt();
    int *now = run.choice, *next = run.part;
    for (i64 node : run.team.share(graph.n_nodes)) now[node] = next[node] = (int)(hash_of(salt, (u32)node) >> 22) - 512;
    run.sync();
    for (int step = 0; step < N_FILTER_STEPS; ++step) {
        for (i64 node : run.team.share_by_warp(graph.n_nodes)) {
            i64 sum = 0, count = 0;
            for (i64 arc : graph.arcs((int)node)) {
                const int other = graph.target[arc], is_inside = run.community[other] == run.community[node];
                sum += is_inside * now[other], count += is_inside;
            }
            sum = warp_sum(sum), count = greater(warp_sum(count), (i64)1);
            const double noise = lesser(2 / sqrt((double)count), 0.8);
            const double value = 2 * ((1 - noise) * now[node] - 2.0 * sum / count) / (1 + noise);
            if (lane_index() == 0) next[node] = (int)greater(lesser(value - next[node], 1e9), -1e9);
        }
        run.sync();
        int* const written = next;
        next = now, now = written;
    }
}
