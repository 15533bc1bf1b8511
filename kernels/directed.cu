// Louvain, Leiden and Infomap on a directed graph. An edge weighs as much as its two arcs together.
#define WEIGHTED
#include "detection/infomap.cuh"

// Leicht and Newman's modularity. The masses are the sum and the difference of a node's weights out and in, so between
// two clusters, out x in + in x out is half of (sum x sum - difference x difference).
struct DirectedModularity : TwoWay {
    static constexpr bool is_pairwise = true;
    double scale;

    DEVICE auto judge(Cluster node, Totals) const {
        return [sum = scale * node.mass(0), difference = scale * node.mass(1)](auto other, Weight link) {
            return link - (sum * other.mass(0) - difference * other.mass(1));
        };
    }
};

DEVICE DirectedModularity directed_modularity(const Run& run) {
    const double total = 2 * TOTAL_UNITS;
    return {{{}, run.job.volumes}, run.job.resolution * total_weight(run, job_graph(run)) / (total * total)};
}

KERNEL(directed_louvain, DetectArgs) {
    run_jobs(args, [](Run& run) { run_louvain(run, job_graph(run), directed_modularity(run), run.job.n_rounds); });
}

KERNEL(directed_leiden, DetectArgs) {
    run_jobs(args, [](Run& run) { run_leiden(run, directed_modularity(run)); });
}

// The weights are the flow of a random walk along the arcs.
KERNEL(directed_infomap, DetectArgs) {
    run_jobs(args, [](Run& run) { run_infomap(run, TwoWay{{}, run.job.volumes}); });
}
