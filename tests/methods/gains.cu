// What the balance objectives predict for the move of each node into one community, from given labels.
#define WEIGHTED
#include "../../kernels/detection/balance.cuh"
#include "../../kernels/detection/moving.cuh"

struct GainArgs {
    DetectArgs detect;
    int is_proportional;
    int destination;
    double* gains;  // [n_nodes], written
};

KERNEL(balance_gains, GainArgs) {
    run_jobs(args.detect, [&](Run& run) {
        const Level level = job_graph(run);
        const Balance goal = balance_objective(run, args.is_proportional);
        weigh_nodes(run, level, goal);
        for (i64 node : run.team.share(level.n_nodes)) run.community[node] = run.job.labels[node];
        weigh_communities(run, level, goal, level.n_nodes);
        for (i64 node : run.team.share_by_warp(level.n_nodes)) {
            const Cluster self = {level.mass + node * goal.width, 0};
            const Remainder rest = {communities_of(run).at(goal, run.community[node]).masses, self.masses, 0};
            const Tally tally = survey(run, level, (int)node, [&](int other) { return run.community[other]; });
            const auto gain = goal.judge(self, {});
            const double joining = gain(communities_of(run).at(goal, args.destination), tally.weight_of(args.destination));
            const double staying = gain(rest, tally.weight_of(run.community[node]));
            tally.drain([](int, Weight) {});
            if (lane_index() == 0) args.gains[node] = joining - staying;
        }
    });
}
