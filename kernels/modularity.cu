// Louvain and Leiden, for modularity and the constant Potts model.
// Variants: WEIGHTED TOGETHER
#include "detection/climbing.cuh"

KERNEL(louvain, DetectArgs) {
    run_jobs(args, [](Run& run) { run_louvain(run, job_graph(run), potts(run, job_graph(run)), run.job.n_rounds); });
}

KERNEL(leiden, DetectArgs) {
    run_jobs(args, [](Run& run) { run_leiden(run, potts(run, job_graph(run))); });
}
