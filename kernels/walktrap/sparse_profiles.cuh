// Profiles as lists of the nodes that walks reach. This suits a graph in which those are few.
#pragma once
#include "merging.cuh"
#include "steps.cuh"

struct WalkSpace {
    const WalkSpace* all;
    i64 row;
    SIZE(node_room);
    ARRAY(double, heights, node_room * 2);  // by node, before a step and after it
    ARRAY(int, reached, node_room * 2);     // the nodes at which those are not 0
};

// Follows the walks from one node at a time.
struct Walker {
    Steps steps;
    double* height;
    double* next_height;
    int* reached;
    int* next_reached;

    // Return the number of nodes `reached`. Their `height` is the node's profile, and the caller must set it back to 0.
    DEVICE int walk_from(int start) {
        int n_reached = 1;
        reached[0] = start;
        height[start] = steps.scale[start];
        for (int step = 0; step < steps.n_steps; ++step) {
            int n_next = 0;
            for (int index = 0; index < n_reached; ++index) {
                const int node = reached[index];
                // No height may round to 0, which marks a node that is not yet listed.
                const double own = greater(height[node], 1e-200);
                height[node] = 0;
                for (u32 entry = steps.first_entry[node]; entry < steps.first_entry[node + 1]; ++entry) {
                    const int other = steps.column[entry];
                    // Listing the node whether or not it is new is much cheaper than a branch that cannot be predicted.
                    next_reached[n_next] = other;
                    n_next += next_height[other] == 0;
                    next_height[other] += own * steps.value[entry];
                }
            }
            *this = {steps, next_height, height, next_reached, reached};
            n_reached = n_next;
            allow_stop(n_reached);
        }
        return n_reached;
    }
};

DEVICE Walker open_walker(const Steps& steps, const WalkSpace& space) {
    for (i64 index = 0; index < 2 * space.node_room; ++index) space.heights[index] = 0;
    return {steps, space.heights, space.heights + space.node_room, space.reached, space.reached + space.node_room};
}

struct Height {
    int node;
    float value;
};

// A community's list holds the sum of its nodes' profiles.
struct SparseProfiles {
    const MergeSpace& space;
    int n_nodes;
    Lists<Height> lists;
    float* spread;  // by node: one community's list, and elsewhere 0
    int spread_community = NONE;

    DEVICE void spread_out(int community) {
        if (spread_community == community) return;
        if (spread_community == NONE || lists.length[spread_community] > n_nodes / 16) {
            for (int node = 0; node < n_nodes; ++node) spread[node] = 0;
        } else {
            const Height* const old = lists[spread_community];
            for (int index = 0; index < lists.length[spread_community]; ++index) spread[old[index].node] = 0;
        }
        const Height* const list = lists[community];
        for (int index = 0; index < lists.length[community]; ++index) spread[list[index].node] = list[index].value;
        spread_community = community;
    }

    // Return the product of a community's list with the one that is spread out.
    DEVICE double product_with_spread(int community) const {
        const Height* const list = lists[community];
        const int length = lists.length[community];
        const auto term = [&](int index) { return (double)list[index].value * spread[list[index].node]; };
        // Separate sums let a processor overlap the additions.
        double sums[4] = {};
        int index = 0;
        for (; index + 4 <= length; index += 4) {
            for (int offset = 0; offset < 4; ++offset) sums[offset] += term(index + offset);
        }
        for (; index < length; ++index) sums[0] += term(index);
        allow_stop(length / 16 + 1);
        return (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }

    DEVICE double product(int one, int other) {
        if (spread_community != other) spread_out(one);
        return product_with_spread(one + other - spread_community) / ((double)space.size[one] * space.size[other]);
    }

    // Give the next node its list, and return its square.
    DEVICE double add_node(Walker& walker) {
        const int n_reached = walker.walk_from(lists.count);
        Height* const list = lists.open(n_reached);
        double square = 0;
        for (int index = 0; index < n_reached; ++index) {
            const int node = walker.reached[index];
            list[index] = {node, (float)greater(walker.height[node], LEAST_FLOAT)};
            square += (double)list[index].value * list[index].value;
            walker.height[node] = 0;
        }
        lists.close(n_reached);
        return square;
    }

    DEVICE double join(int one, int other, int merged) {
        if (spread_community != other) spread_out(one);
        const int kept = spread_community;
        const int added = one + other - kept;
        Height* const list = lists.open(lesser<i64>((i64)lists.length[kept] + lists.length[added], n_nodes + 1));
        int length = lists.length[kept];
        const Height* const kept_list = lists[kept];
        const Height* const added_list = lists[added];
        for (int index = 0; index < length; ++index) list[index].node = kept_list[index].node;
        for (int index = 0; index < lists.length[added]; ++index) {
            const Height height = added_list[index];
            list[length].node = height.node;
            length += spread[height.node] == 0;
            spread[height.node] += height.value;
        }
        for (int index = 0; index < length; ++index) list[index].value = spread[list[index].node];
        lists.drop(one);
        lists.drop(other);
        lists.close(length);
        spread_community = merged;
        return product(merged, merged);
    }
};
