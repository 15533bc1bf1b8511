// Leiden for modularity and the balance of protected groups together.
// Variants: WEIGHTED
#define LARGE_PROGRAM
#include "detection/balance.cuh"
#include "detection/climbing.cuh"

// Balance means little in a community of one or two nodes,
// so the search starts from the communities of plain modularity.
DEVICE void balance_communities(Run& run, bool is_proportional) {
    const Level graph = job_graph(run);
    number_in_order(run, run.job.labels, graph.n_nodes);
    climb(run, graph, potts(run, graph), true);
    const Balance goal = balance_objective(run, is_proportional);
    // The last round has no refinement, so that the final moves are those of single nodes and whole communities.
    for (int round = 0; round <= run.job.n_rounds; ++round) climb(run, graph, goal, round < run.job.n_rounds);
}

KERNEL(balance_leiden, DetectArgs) {
    run_jobs(args, [](Run& run) { balance_communities(run, false); });
}

KERNEL(proportional_leiden, DetectArgs) {
    run_jobs(args, [](Run& run) { balance_communities(run, true); });
}
