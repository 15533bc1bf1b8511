// The terms that description lengths are made of (Peixoto 2017).
#pragma once
#include "../common/logarithm.cuh"

// Lengths are whole numbers of 2^-20 nats, so that sums are the same in any order.
typedef i64 Length;
constexpr double UNITS_PER_NAT = 0x1p20;
constexpr Length LN_2 = 726817;

// Szekeres's table has two columns at equal steps of (n^2 / e)^(1/4), from 0 to 4. Beyond that they are constant.
constexpr int N_TABLE_STEPS = 1024;

// Return ln n! by Stirling's series.
STAGE Length stirling(i64 number) {
    if (number < 2) return 0;
    const double n = (double)number;
    const double correction = (1.0 / 12 - (1.0 / 360 - 1 / (1260 * n * n)) / (n * n)) / n;
    return (Length)(UNITS_PER_NAT * ((n + 0.5) * ln(n) - n + 0.9189385332046727 + correction) + 0.5);
}

// The number of pairs of nodes that an edge can join among this many nodes, with loops allowed.
DEVICE i64 pairs_within(i64 n_nodes) { return n_nodes * (n_nodes + 1) / 2; }

// Each function here counts something, and returns the logarithm of the count.
struct Lengths {
    const Length* factorials;  // [n_factorials], which is more than the number of arcs
    i64 n_factorials;
    const double* szekeres;

    DEVICE Length factorial(i64 n) const { return n < n_factorials ? factorials[n] : stirling(n); }
    DEVICE Length number(i64 n) const { return factorial(n) - factorial(n - 1); }
    DEVICE Length binomial(i64 n, i64 k) const { return factorial(n) - factorial(k) - factorial(n - k); }

    // The ways to put edges in so many places, any number in each.
    DEVICE Length placements(i64 n_places, u32 n_edges) const {
        const i64 n_walls = greater(n_places - 1, (i64)0);
        return factorial(n_walls + n_edges) - factorials[n_edges] - factorial(n_walls);
    }

    // The ways to place the arcs from a block of one size to a block of another.
    // Inside a block, each edge has two arcs.
    DEVICE Length placements(i64 size, i64 other_size, u32 n_arcs, bool is_inside) const {
        return placements(is_inside ? pairs_within(size) : size * other_size, n_arcs >> is_inside);
    }

    // The ways to match up the ends of the edges between two blocks, or inside one, that give the same graph.
    DEVICE Length matchings(u32 n_arcs, bool is_inside) const {
        return factorials[n_arcs >> is_inside] + is_inside * (n_arcs / 2 * LN_2);
    }

    // The orders of a block's edge ends, times the ways to write their number as a sum of n_nodes degrees.
    DEVICE Length ends(u32 n_ends, u32 n_nodes) const {
        if (n_ends == 0) return 0;
        const double root = sqrt((double)n_ends);
        const double place = lesser(sqrt(n_nodes / root) * (N_TABLE_STEPS / 4), N_TABLE_STEPS - 0.5);
        const double* const at = szekeres + 2 * (int)place;
        const double past = place - (int)place;
        const double sums = (1 - past) * (root * at[0] + at[1]) + past * (root * at[2] + at[3]);
        return factorials[n_ends - 1] + (Length)(UNITS_PER_NAT * sums);
    }

    // The ways to choose the blocks' sizes and to order the nodes.
    // Each block's own terms subtract the orders of its nodes.
    DEVICE Length partitions(i64 n_nodes, i64 n_blocks) const { return binomial(n_nodes - 1, n_blocks - 1) + factorial(n_nodes); }
};
