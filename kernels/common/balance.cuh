// How evenly a community mixes the protected groups (Panayiotou, Simon, Magnani and Calikus).
#pragma once
#include "platform.cuh"

// From 0 to 1, for `size` nodes of which the rarest of all the groups has `least`.
DEVICE double balance_of(int n_groups, double least, double size) {
    return least > 0 ? (n_groups - 1) * least / (size - least) : 0;
}

// The balance that a community would have if it mirrored the graph, as nearly as whole nodes allow. `spare` of its
// nodes are left once each group has the whole part of its share, and `overall` is the graph's balance.
DEVICE double expected_balance(double n_groups, double overall, double size, double spare) {
    return (n_groups * overall * size + (overall + n_groups - 1 - overall * n_groups) * spare) /
           (n_groups * size + (overall - 1) * spare);
}
