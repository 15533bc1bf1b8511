// Walktrap's mergers, for the host. Each merger depends on the one before, so one thread makes them all.
#include "walktrap/matrix_profiles.cuh"
#include "walktrap/sparse_profiles.cuh"

struct ReachArgs {
    Steps steps;
    WalkSpace space;
    int n_starts;
    const int* starts;  // [n_starts]
    int* n_reached;     // [n_starts], written: the nodes at which a walk from each can end
};

KERNEL(count_reached, ReachArgs) {
    Walker walker = open_walker(args.steps, args.space);
    for (int start = 0; start < args.n_starts; ++start) {
        args.n_reached[start] = walker.walk_from(args.starts[start]);
        for (int index = 0; index < args.n_reached[start]; ++index) walker.height[walker.reached[index]] = 0;
    }
}

struct MatrixArgs {
    MergeJob job;
    i64 row_length;
    const double* squares;  // [n_nodes]
    float* shortfalls;      // [n_nodes, row_length], overwritten
    int* first_node;        // [2 n_nodes], working memory, as are last_node and next_node
    int* last_node;
    int* next_node;
};

KERNEL(merge_by_matrix, MatrixArgs) {
    const MergeJob& job = args.job;
    for (int node = 0; node < job.n_nodes; ++node) {
        job.space.size[node] = 1;
        job.space.square[node] = args.squares[node];
        args.first_node[node] = node;
        args.last_node[node] = node;
        args.next_node[node] = NONE;
    }
    MatrixProfiles profiles = {job.space, job.n_nodes, args.row_length, args.shortfalls, args.first_node, args.last_node, args.next_node};
    merge_all(job, profiles);
}

struct SparseArgs {
    MergeJob job;
    Steps steps;
    WalkSpace walk_space;
    i64 height_room;    // more than the nodes' lists and one more of all nodes take
    Height* heights;    // [height_room], working memory, as are the next three
    i64* first_height;  // [2 n_nodes]
    int* n_heights;     // [2 n_nodes]
    float* spread;      // [n_nodes]
};

KERNEL(merge_by_lists, SparseArgs) {
    const MergeJob& job = args.job;
    SparseProfiles profiles = {job.space, job.n_nodes, {args.heights, args.height_room, args.first_height, args.n_heights}, args.spread};
    Walker walker = open_walker(args.steps, args.walk_space);
    for (int node = 0; node < job.n_nodes; ++node) {
        job.space.size[node] = 1;
        job.space.square[node] = profiles.add_node(walker);
    }
    merge_all(job, profiles);
}
