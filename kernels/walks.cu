// Random walks, and the word2vec embedding that is learnt from them. A seed gives the same on any device.
#include "common/wide.cuh"
#include "walks/walking.cuh"
#include "walks/word2vec.cuh"

KERNEL(random_walks, WalkArgs) {
    for (i64 turn : blocks_team(n_blocks()).share((args.n_walks + WALKS_AT_ONCE - 1) / WALKS_AT_ONCE)) {
        take_walks(args, turn * WALKS_AT_ONCE, lesser((turn + 1) * WALKS_AT_ONCE, args.n_walks));
    }
}

struct TrainArgs {
    int n_jobs;
    const Training* jobs;
    int* next_job;  // zeroed by the caller
};

// Each step of gradient descent needs the one before, so a job runs on one warp. Only the first warp of each block
// takes jobs, which spreads them over the multiprocessors and their caches.
KERNEL(word2vec, TrainArgs) {
    if (thread_index() >= WARP) return;
    for (int job; (job = from_lane(lane_index() == 0 ? take_ticket(args.next_job) : 0, 0)) < args.n_jobs;) train(args.jobs[job]);
}
