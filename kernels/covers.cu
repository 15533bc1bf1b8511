// The passes over the edges that scoring overlapping communities takes. All sums are of whole numbers.
#include "common/team.cuh"

struct Edges {
    int count;
    const int* source;     // [count]
    const int* target;     // [count]
    const double* weight;  // [count], or null if all are 1

    DEVICE double weight_of(i64 edge) const { return weight ? weight[edge] : 1; }
};

// Every node is in a community, and its communities are in rising order.
struct Memberships {
    const int* first;      // [n_nodes + 1]: where each node's communities start
    const int* community;  // [n_memberships]
    const int* only;       // [n_nodes]: the node's one community, or NONE if it has several

    DEVICE int count(int node) const { return first[node + 1] - first[node]; }

    DEVICE bool has(int node, int wanted) const {
        if (only[node] != NONE) return only[node] == wanted;
        int low = first[node];
        int high = first[node + 1] - 1;
        while (low < high) {
            const int middle = low + (high - low) / 2;
            if (community[middle] < wanted) low = middle + 1;
            else high = middle;
        }
        return community[low] == wanted;
    }

    // Call visit(community) for each community that holds both nodes.
    template <class Visit> DEVICE void for_shared(int one, int other, Visit visit) const {
        if (only[one] != NONE && only[other] != NONE) {
            if (only[one] == only[other]) visit(only[one]);
            return;
        }
        const bool has_fewer = count(one) <= count(other);
        const int fewer = has_fewer ? one : other, more = has_fewer ? other : one;
        for (int index = first[fewer]; index < first[fewer + 1]; ++index) {
            if (has(more, community[index])) visit(community[index]);
        }
    }
};

// Return a weight as a share of `total`, in whole units. A weight that is too small for one unit still counts as one.
DEVICE i64 in_units(double weight, double total) { return greater<i64>((i64)(weight / total * TOTAL_UNITS), 1); }

struct EnclosedArgs {
    Edges edges;
    Memberships cover;
    double total_weight;
    i64* total;     // [1], zeroed by the caller
    i64* enclosed;  // [n_nodes], zeroed by the caller, or null if only the total is wanted
};

// Sum each node's edges inside communities as Shen's modularity does: an edge counts once for each community that
// holds it, divided by the product of its ends' numbers of communities.
KERNEL(sum_enclosed_edges, EnclosedArgs) {
    const Memberships cover = args.cover;
    const Edges edges = args.edges;
    const i64 units_of_one = (i64)(TOTAL_UNITS / args.total_weight);
    i64 total = 0;
    for (i64 edge : blocks_team(n_blocks()).share(edges.count)) {
        const int one = edges.source[edge], other = edges.target[edge];
        const int own = cover.only[one], theirs = cover.only[other];
        i64 units = edges.weight ? (i64)(edges.weight[edge] / args.total_weight * TOTAL_UNITS) : units_of_one;
        if ((own == NONE) | (theirs == NONE)) {
            int n_shared = 0;
            cover.for_shared(one, other, [&](int) { ++n_shared; });
            units = (i64)(units * (n_shared / ((double)cover.count(one) * cover.count(other))));
        } else {
            units &= -(i64)(own == theirs);
        }
        total += units;
        if (!args.enclosed) continue;
        atomic_add(args.enclosed + one, units);
        atomic_add(args.enclosed + other, units);
    }
    add_from_warp(args.total, total);
}

struct InsideArgs {
    Edges edges;
    Memberships truth;
    const double* volume;  // [n_true], with weights: each community's total strength, of which `inside` is a share
    Memberships predicted;
    const int* partner;  // [n_true]: each one's predicted community, or null to count all of its edges
    i64* n_inside;       // [n_true], zeroed by the caller
    i64* inside;         // [n_true], zeroed by the caller
};

// Count and weigh the edges inside each true community that are inside its partner too.
KERNEL(sum_inside_edges, InsideArgs) {
    const Memberships truth = args.truth, predicted = args.predicted;
    const Edges edges = args.edges;
    const int* partners = args.partner;
    for (i64 edge : blocks_team(n_blocks()).share(edges.count)) {
        const int one = edges.source[edge], other = edges.target[edge];
        const auto add = [&](int community, bool is_inside) {
            atomic_add(args.n_inside + community, (i64)is_inside);
            if (!edges.weight) return;
            atomic_add(args.inside + community, is_inside * in_units(edges.weight[edge], args.volume[community]));
        };
        const int own = truth.only[one], theirs = truth.only[other];
        const int label = predicted.only[one], their_label = predicted.only[other];
        // Most nodes are in one community on each side, and then nothing needs a branch. NONE is negative.
        if ((own | theirs | label | their_label) >= 0) {
            add(own, (own == theirs) & (!partners || ((label == partners[own]) & (their_label == label))));
            continue;
        }
        truth.for_shared(one, other, [&](int community) {
            add(community, !partners || (predicted.has(one, partners[community]) && predicted.has(other, partners[community])));
        });
    }
}
