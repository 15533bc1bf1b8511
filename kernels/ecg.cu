// Ensemble clustering for graphs (Poulin and Theberge): Louvain on edges weighted by the votes of first levels.
// Variants: WEIGHTED
#include "detection/climbing.cuh"

// The greatest weight is this many times the least, which gives the paper's least weight of 0.05.
constexpr int WEIGHT_RATIO = 20;

// Leave in run.subcommunity how many neighbours each node has in the 2-core. That is under 2 for a node outside it.
DEVICE void peel_trees(const Run& run, const Level& level) {
    int *peeled = run.queue, *next = run.order;
    for (i64 node : run.team.share(level.n_nodes)) {
        run.subcommunity[node] = level.degree((int)node);
        append_if(run.subcommunity[node] == 1, peeled, &run.shared.counter, (int)node);
    }
    while (const u32 n_peeled = run.take_counter()) {
        for (i64 index : run.team.share_by_warp(n_peeled)) {
            for (i64 arc : level.arcs(peeled[index])) {
                const int other = level.target[arc];
                append_if(atomic_add(run.subcommunity + other, -1) == 2, next, &run.shared.counter, other);
            }
        }
        int* const done = peeled;
        peeled = next;
        next = done;
    }
}

// Return the job's graph with the ensemble's weights, in place of any that it had.
DEVICE Level vote_on_edges(Run& run) {
    Level level = job_graph(run);
    const u32 n_arcs = level.first_arc[level.n_nodes];
    const Potts goal = potts(run, level);
    Weight* votes = (Weight*)run.extra;
    weigh_nodes(run, level, goal);
    fill(run.team, votes, n_arcs, (Weight)0);
    peel_trees(run, level);
    for (int member = 0; member < run.job.n_rounds; ++member) {
        number_in_order(run, run.community, level.n_nodes);
        move_nodes(run, level, goal);
        for (i64 node : run.team.share_by_warp(level.n_nodes)) {
            if (run.subcommunity[node] < 2) continue;
            for (i64 arc : level.arcs((int)node)) {
                const int other = level.target[arc];
                votes[arc] += (run.community[other] == run.community[node]) & (run.subcommunity[other] >= 2);
            }
        }
        run.sync();
    }
    // Weights are exact unless their sum could pass 32 bits, and are then rounded up to a coarser scale.
    const u64 exact = (u64)WEIGHT_RATIO * run.job.n_rounds;
    const u64 greatest = lesser<u64>(exact, 0xfffffffeu / greater(n_arcs, 1u));
    for (i64 arc : run.team.share(n_arcs)) {
        const u64 weight = run.job.n_rounds + (u64)(WEIGHT_RATIO - 1) * votes[arc];
        votes[arc] = (u32)((weight * greatest + exact - 1) / exact);
    }
    run.sync();
    level.weight = votes;
    return level;
}

KERNEL(ecg, DetectArgs) {
    run_jobs(args, [](Run& run) {
        const Level voted = vote_on_edges(run);
        run_louvain(run, voted, potts(run, voted), 1);
    });
}
