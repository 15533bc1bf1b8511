// The two passes over the arcs that fitting a planted partition repeats. Each node's sums have a fixed order.
#include "common/team.cuh"

// A node's arcs include a loop that is too light to count, which keeps its own community among its options.
struct Links {
    const u32* first_arc;  // [n_nodes + 1]
    const int* target;     // [n_arcs]
    const double* weight;  // [n_arcs]
};

// These kernels run on the host, whose threads are quickest when each has a consecutive stretch of the items.
DEVICE Range stretch_of(Team team, i64 count) { return {count * team.rank / team.size, count * (team.rank + 1) / team.size, 1}; }

struct OwnEdgesArgs {
    Links links;
    int n_nodes;
    const int* labels;    // [n_nodes]
    double* n_own_edges;  // [n_nodes], written
};

KERNEL(count_own_edges, OwnEdgesArgs) {
    const Links links = args.links;
    for (i64 node : stretch_of(blocks_team(n_blocks()), args.n_nodes)) {
        double total = 0;
        for (u32 arc = links.first_arc[node], stop = links.first_arc[node + 1]; arc < stop; ++arc) {
            const double choices[2] = {0, links.weight[arc]};
            const int other = links.target[arc];
            total += choices[(args.labels[other] == args.labels[node]) & (other != node)];
        }
        args.n_own_edges[node] = total;
        allow_stop(1);
    }
}

// A node's log likelihood in a community is scale × (its edges there × per_edge − its strength × per_strength) + prior.
struct Terms {
    double per_edge;
    double per_strength;
    double prior;
};

struct LikeliestArgs {
    Links links;
    int n_chosen;
    int n_communities;
    const int* chosen;         // [n_chosen]: the nodes that decide
    const int* labels;         // [n_nodes]
    const double* strength;    // [n_nodes]
    const double* scale;       // [n_nodes]
    const Terms* joining;      // [n_communities]
    const Terms* staying;      // [n_chosen]: each chosen node's community, as it would be without the node
    // [n_arcs], or null: the log likelihood from attributes, for the arc's target's community.
    const double* attributes;
    double* tallies;           // [threads, n_communities], zeroed by the caller, and zero again on return
    int* likeliest;            // [n_chosen], written
};

// Ties go to the lowest label.
DEVICE int likeliest_for(const LikeliestArgs& args, i64 index, double* tally) {
    const int node = args.chosen[index], own = args.labels[node];
    const u32 first = args.links.first_arc[node];
    const u32 stop = args.links.first_arc[node + 1];
    for (u32 arc = first; arc < stop; ++arc) tally[args.labels[args.links.target[arc]]] += args.links.weight[arc];
    int best = own;
    double top = -1e300;
    // A community's tally is cleared once it is scored. If it comes up again it scores less, so no branch need skip it.
    for (u32 arc = first; arc < stop; ++arc) {
        const int option = args.labels[args.links.target[arc]];
        const Terms* choices[2] = {args.joining + option, args.staying + index};
        const Terms terms = *choices[option == own];
        double fit = args.scale[node] * (tally[option] * terms.per_edge - args.strength[node] * terms.per_strength);
        fit += terms.prior + (args.attributes ? args.attributes[arc] : 0);
        best = (fit > top) | ((fit == top) & (option < best)) ? option : best;
        top = greater(top, fit);
        tally[option] = 0;
    }
    return best;
}

KERNEL(find_likeliest, LikeliestArgs) {
    const Team team = blocks_team(n_blocks());
    for (i64 index : stretch_of(team, args.n_chosen)) {
        args.likeliest[index] = likeliest_for(args, index, args.tallies + team.rank * args.n_communities);
        allow_stop(1);
    }
}
