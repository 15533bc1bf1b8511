// Infomap on an undirected graph, where the flow along an edge is its weight.
// Variants: WEIGHTED TOGETHER
#define LARGE_PROGRAM
#include "detection/infomap.cuh"

KERNEL(infomap, DetectArgs) {
    run_jobs(args, [](Run& run) { run_infomap(run, OneWay{}); });
}
