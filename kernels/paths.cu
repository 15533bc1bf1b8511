// Edge betweenness and the steps of Ricci flow, which both build on shortest paths. Results are the same on any device.
#include "common/wide.cuh"
#include "paths/betweenness.cuh"
#include "paths/distances.cuh"
#include "paths/neighbourhoods.cuh"

// A thread takes a source at a time.
KERNEL(edge_betweenness, BetweennessArgs) {
    const i64 row = blocks_team(n_blocks()).rank;
    if (row >= args.n_rows) return;
    const Search search = {&args.workspace, row};
    for (int source; (source = take_ticket(args.next_source)) < args.n_nodes;) add_flows_from(args, search, source);
}

// Give each warp that has a row of a workspace one task after another.
template <class Task> DEVICE void by_warp(i64 n_rows, int* next_task, int n_tasks, Task task) {
    const i64 row = blocks_team(n_blocks()).rank / WARP;
    if (row >= n_rows) return;
    for (int index; (index = from_lane(lane_index() == 0 ? take_ticket(next_task) : 0, 0)) < n_tasks;) task(row, index);
}

KERNEL(all_distances, DistanceArgs) {
    by_warp(args.n_rows, args.next_task, (args.stop_source - args.first_source + STRIP - 1) / STRIP, [&](i64 row, int strip) {
        fill_strip(args, {&args.workspace, row}, args.first_source + strip * STRIP);
    });
}

KERNEL(transport_costs, TransportArgs) {
    by_warp(args.n_rows, args.next_task, args.n_pairs, [&](i64 row, int pair) {
        move_mass(args, {&args.workspace, row}, pair);
    });
}
