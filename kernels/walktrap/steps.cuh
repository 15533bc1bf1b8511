// A random walk's step, in the symmetric form that Walktrap's distances need.
//
// With weights A, loops included, and strengths D, the matrix is S = D^-1/2 A D^-1/2. A node's profile is where a walk
// of t steps from it ends, with each end's chance divided by the root of its strength. That is the node's column of
// S^t, times its scale. A community's profile is the mean of its nodes'.
#pragma once
#include "../common/platform.cuh"

struct Steps {
    int n_nodes;
    int n_steps;
    const u32* first_entry;  // [n_nodes + 1]
    const int* column;       // [n_entries]
    const double* value;     // [n_entries]
    const double* scale;     // [n_nodes]: 1 over the root of the strength
};

// A GPU would flush a float that is much smaller to 0, and the host would not.
constexpr double LEAST_FLOAT = 1e-36;
