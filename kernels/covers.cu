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
        int low = first[node], high = first[node + 1] - 1;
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

// The units of a share of some total weight. A weight that is too small for one unit still counts as one.
DEVICE i64 in_units(double weight, double total) { return greater<i64>((i64)(weight / total * TOTAL_UNITS), 1); }

struct EnclosedArgs {
    Edges edges;
    Memberships cover;
    double total_weight;
    i64* enclosed;  // [n_nodes], zeroed by the caller
};

// Sum each node's edges inside communities as Shen's modularity does: an edge counts once for each community that
// holds it, divided by the product of its ends' numbers of communities.
KERNEL(sum_enclosed_edges, EnclosedArgs) {
    const Memberships& cover = args.cover;
    for (i64 edge : blocks_team(n_blocks()).share(args.edges.count)) {
        const int one = args.edges.source[edge], other = args.edges.target[edge];
        double share = cover.only[one] == cover.only[other];
        if ((cover.only[one] == NONE) | (cover.only[other] == NONE)) {
            int n_shared = 0;
            cover.for_shared(one, other, [&](int) { ++n_shared; });
            share = n_shared / ((double)cover.count(one) * cover.count(other));
        }
        const i64 units = (i64)(share * args.edges.weight_of(edge) / args.total_weight * TOTAL_UNITS);
        atomic_add(args.enclosed + one, units);
        atomic_add(args.enclosed + other, units);
    }
}

struct InsideArgs {
    Edges edges;
    Memberships truth;
    const double* volume;  // [n_true]: the strength of each community's nodes. Its sums are shares of this.
    Memberships predicted;
    const int* partner;  // [n_true]: each one's predicted community, or null to count all of its edges
    i64* n_inside;       // [n_true], zeroed by the caller, like the next
    i64* inside;         // [n_true]
};

// Count and weigh the edges inside each true community that are inside its partner too.
KERNEL(sum_inside_edges, InsideArgs) {
    for (i64 edge : blocks_team(n_blocks()).share(args.edges.count)) {
        const int one = args.edges.source[edge], other = args.edges.target[edge];
        args.truth.for_shared(one, other, [&](int community) {
            if (args.partner) {
                const int partner = args.partner[community];
                if (!(args.predicted.has(one, partner) && args.predicted.has(other, partner))) return;
            }
            atomic_add(args.n_inside + community, (i64)1);
            if (!args.edges.weight) return;
            atomic_add(args.inside + community, in_units(args.edges.weight[edge], args.volume[community]));
        });
    }
}
