// Community detection, a block for each job. A seed gives the same labels for any block size and on any device.
#include "detection/combo.cuh"
#include "detection/ecg.cuh"
#include "detection/fluid.cuh"
#include "detection/leiden.cuh"
#include "detection/louvain.cuh"
#include "detection/propagation.cuh"
#include "detection/spinglass.cuh"

KERNEL(louvain, DetectArgs) {
    run_jobs(args, [](Run& run) { louvain_from(run, job_graph(run)); });
}

KERNEL(leiden, DetectArgs) {
    run_jobs(args, [](Run& run) {
        number_in_order(run, run.job.labels, run.job.n_nodes);
        for (int iteration = 0; iteration < run.job.n_rounds; ++iteration) leiden_iteration(run);
    });
}

KERNEL(ecg, DetectArgs) {
    run_jobs(args, [](Run& run) { louvain_from(run, vote_on_edges(run)); });
}

KERNEL(combo, DetectArgs) {
    run_jobs(args, [](Run& run) { recombine(run); });
}

KERNEL(label_propagation, DetectArgs) {
    run_jobs(args, [](Run& run) { propagate_labels(run); });
}

KERNEL(chinese_whispers, DetectArgs) {
    run_jobs(args, [](Run& run) { whisper_labels(run); });
}

KERNEL(fluid, DetectArgs) {
    run_jobs(args, [](Run& run) { spread_fluids(run); });
}

KERNEL(spinglass, DetectArgs) {
    run_jobs(args, [](Run& run) { anneal(run); });
}
