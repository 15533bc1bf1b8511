// Profiles that are known only by their products, from the matrix of profile_products.cu. This suits a graph in which
// a walk reaches many of the nodes.
#pragma once
#include "merging.cuh"

struct MatrixProfiles {
    const MergeSpace& space;
    int n_nodes;
    i64 row_length;
    float* shortfalls;  // A community's row is that of its first node, and holds the mean of its nodes' rows.
    int* first_node;    // by community, as is last_node
    int* last_node;
    int* next_node;  // by node: the next in its community, or NONE

    DEVICE float* row(int community) const { return shortfalls + first_node[community] * row_length; }

    DEVICE double product(int one, int other) const {
        const int smaller = space.size[one] < space.size[other] ? one : other;
        const float* const larger = row(one + other - smaller);
        double sum = 0;
        for (int node = first_node[smaller]; node != NONE; node = next_node[node]) sum += space.square[node] - larger[node];
        allow_stop(space.size[smaller]);
        return sum / space.size[smaller];
    }

    DEVICE double join(int one, int other, int merged) const {
        const double share = (double)space.size[one] / space.size[merged];
        const double rest = (double)space.size[other] / space.size[merged];
        const double square = share * share * space.square[one] + rest * rest * space.square[other] + 2 * share * rest * product(one, other);
        float* __restrict__ const kept = row(one);
        const float* __restrict__ const added = row(other);
        for (int node = 0; node < n_nodes; ++node) kept[node] += (added[node] - kept[node]) * (float)rest;
        allow_stop(n_nodes / 16);
        next_node[last_node[one]] = first_node[other];
        first_node[merged] = first_node[one];
        last_node[merged] = last_node[other];
        return square;
    }
};
