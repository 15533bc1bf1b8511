// How evenly a community mixes the protected groups (Panayiotou, Simon, Magnani and Calikus).
#pragma once
#include "platform.cuh"

// A community's balance, from 0 to 1. It has `size` nodes, of which `least` are of the group that is rarest in it.
DEVICE double balance_of(int n_groups, double least, double size) {
    return least > 0 ? (n_groups - 1) * least / (size - least) : 0;
}

// The balance that a community would have if it mirrored the graph as nearly as whole nodes allow. `spare` is the
// number of its nodes left over when each group's share is rounded down, and `overall` is the graph's balance.
DEVICE double expected_balance(double n_groups, double overall, double size, double spare) {
    return (n_groups * overall * size + (overall + n_groups - 1 - overall * n_groups) * spare) /
           (n_groups * size + (overall - 1) * spare);
}
