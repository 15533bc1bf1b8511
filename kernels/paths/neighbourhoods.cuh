// The cost of moving the mass around one node to that around another, along shortest paths.
#pragma once
#include "distances.cuh"
#include "transport.cuh"

struct TransportArgs {
    Neighbourhoods around;
    const i64* mass;        // [n_nodes + n_arcs]: each neighbourhood's add up to 2^MASS_BITS
    const float* distance;  // [n_nodes, n_nodes]
    int n_pairs;
    const int* pairs;       // [n_pairs, 2], the node of fewer neighbours first
    const i64* first_hint;  // [n_pairs]
    float* hints;           // One for each entry of each pair's first node: its last price, less the last source's cost.
    double* cost;           // [n_pairs], written
    int* next_task;         // zeroed by the caller
    i64 n_rows;
    Problem workspace;
};

constexpr int MASS_BITS = 40;

// List the places where `node` has more mass than `other`, from `count` on, and return the new count. Mass that both
// have can be ignored, since some cheapest plan leaves it where it is. The node's own place comes last, to take
// whatever the others leave.
DEVICE int list_surplus(const TransportArgs& args, Place* places, int count, int node, int other) {
    const Neighbourhoods& around = args.around;
    Place own = {};
    u32 match = around.first[other];
    for (u32 entry = around.first[node]; entry < around.first[node + 1]; ++entry) {
        const int member = around.node[entry];
        while (match + 1 < around.first[other + 1] && around.node[match] < member) ++match;
        const i64 surplus = args.mass[entry] - (around.node[match] == member ? args.mass[match] : 0);
        if (surplus <= 0) continue;
        Place& place = member == node ? own : places[count++];
        place = {surplus << SPARE_BITS, NONE, NONE, NONE, NONE, 0, member, (int)(entry - around.first[node])};
    }
    if (own.flow) places[count++] = own;
    return count;
}

// Write the distances as whole numbers, and return the factor by which they were scaled.
DEVICE float fill_costs(const TransportArgs& args, const Transport& plan, int centre) {
    const i64 n_nodes = args.around.n_nodes;
    float radius = 0;
    for (i64 place : lanes(0, plan.n_places)) {
        radius = greater(radius, args.distance[centre * n_nodes + plan.places[place].node]);
    }
    const float scale = PRICE_LIMIT / 8 / warp_max(radius);
    i64* row_of = plan.potential;
    for (i64 sink : lanes(0, plan.width)) row_of[sink] = plan.places[sink < plan.n_sinks ? sink : 0].node * n_nodes;
    for (int source = plan.n_sinks; source < plan.n_places; ++source) {
        const float* column = args.distance + plan.places[source].node;
        int* __restrict__ costs = plan.costs_from(source);
        for (int sink = lane_index(); sink < plan.width; sink += WARP) costs[sink] = (int)(column[row_of[sink]] * scale);
    }
    return scale;
}

// Lengths change little in a round of Ricci flow,
// so starting from the previous round's prices saves half of the pivots.
DEVICE void solve_from_hints(Transport& plan, float* hints, float scale) {
    const int last = plan.n_places - 1;
    for (i64 sink : lanes(plan.n_sinks, plan.width)) plan.price[sink] = -PRICE_LIMIT;
    for (i64 sink : lanes(0, plan.n_sinks)) {
        const float hint = hints[plan.places[sink].entry] * scale;
        const float most = PRICE_LIMIT / 4;
        plan.price[sink] = plan.costs_from(last)[sink] + (int)greater(lesser(hint, most), -most);
    }
    sync_warp();
    solve(plan);
    for (i64 sink : lanes(0, plan.n_sinks)) {
        const i64 excess = plan.potential[sink] + plan.source_potential(last) - plan.costs_from(last)[sink];
        hints[plan.places[sink].entry] = excess / scale;
    }
}

DEVICE double cost_of_flows(const TransportArgs& args, const Transport& plan) {
    double total = 0;
    for (int index = 0; index < plan.n_places; ++index) {
        const Place& place = plan.places[index];
        if (place.parent == NONE) continue;
        const i64 sink = plan.places[lesser(index, place.parent)].node;
        const i64 source = plan.places[greater(index, place.parent)].node;
        const i64 mass = (place.flow + (1 << (SPARE_BITS - 1))) >> SPARE_BITS;
        total += (double)mass * args.distance[sink * args.around.n_nodes + source];
    }
    return total / ((i64)1 << MASS_BITS);
}

DEVICE void move_mass(const TransportArgs& args, const Problem problem, int pair) {
    const int small = args.pairs[2 * (i64)pair];
    const int large = args.pairs[2 * (i64)pair + 1];
    Transport plan = {problem, 0, 0, 0, 0};
    if (lane_index() == 0) {
        plan.n_sinks = list_surplus(args, plan.places, 0, small, large);
        plan.n_places = list_surplus(args, plan.places, plan.n_sinks, large, small);
        for (int source = plan.n_sinks; source < plan.n_places; ++source) plan.places[source].flow += 1;
        if (plan.n_sinks > 0) plan.places[0].flow += plan.n_places - plan.n_sinks;
    }
    sync_warp();
    plan.n_sinks = from_lane(plan.n_sinks, 0);
    plan.n_places = from_lane(plan.n_places, 0);
    plan.width = (plan.n_sinks + ROW_STEP - 1) & -ROW_STEP;
    if (plan.n_sinks > 0) {
        const float scale = fill_costs(args, plan, large);
        sync_warp();
        solve_from_hints(plan, args.hints + args.first_hint[pair], scale);
    }
    sync_warp();
    if (lane_index() == 0) args.cost[pair] = cost_of_flows(args, plan);
}
