// Modularity belief propagation (Zhang and Moore, 2014). Each update needs the one before, so one thread runs them all.
#include "common/team.cuh"

struct BeliefArgs {
    int n_nodes;
    int n_communities;
    int n_sweeps;
    double settled;          // Stop when a sweep changes the marginals by less than this, on average.
    double repulsion;        // β / the sum of the strengths
    const u32* first_arc;    // [n_nodes + 1]
    const u32* reverse;      // [n_arcs]: the arc that runs the other way
    const double* gain;      // [n_arcs]: e^(β × weight) − 1, at most 10^20
    const double* strength;  // [n_nodes]
    double* factor;          // [n_arcs, n_communities]: 1 + gain × the message from the arc's far end
    double* marginal;        // [n_nodes, n_communities]
    double* volume;          // [n_communities]: the strengths, weighted by the marginals
    double* product;         // [n_communities], scratch
    double* logs;            // [n_communities], scratch
    int* has_settled;        // written
};

// Leave in `product` what the node's marginal would be, given its messages and the volumes.
DEVICE void listen(const BeliefArgs& args, int node, int count) {
    double *__restrict__ product = args.product, *logs = args.logs, bound = 1;
    for (int label = 0; label < count; ++label) {
        product[label] = 1;
        logs[label] = -args.repulsion * args.strength[node] * args.volume[label];
    }
    for (u32 arc = args.first_arc[node], stop = args.first_arc[node + 1]; arc < stop; ++arc) {
        for (int label = 0; label < count; ++label) product[label] *= args.factor[(i64)arc * count + label];
        // Logarithms are slow, so one is taken only when a product might overflow.
        if ((bound *= 1 + args.gain[arc]) < 1e250 && arc + 1 < stop) continue;
        for (int label = 0; label < count; ++label) logs[label] += log(product[label]), product[label] = 1;
        bound = 1;
    }
    double top = logs[0];
    double total = 0;
    for (int label = 0; label < count; ++label) top = greater(top, logs[label]);
    // Far below the top, results would be subnormal numbers, on which processors are slow.
    for (int label = 0; label < count; ++label) total += product[label] = exp(greater(logs[label] - top, -300.0));
    for (int label = 0; label < count; ++label) product[label] /= total;
}

// Move the node's marginal, and return by how much.
DEVICE double update(const BeliefArgs& args, int node, int count) {
    double* marginal = args.marginal + (i64)node * count;
    double strength = args.strength[node];
    double moved = 0;
    // A hub would flee the community that its own volume has just made the largest.
    // Shorter steps keep it from overshooting.
    const double step = 1 / (1 + args.repulsion * strength * strength / 2);
    for (int label = 0; label < count; ++label) {
        const double change = step * (args.product[label] - marginal[label]);
        marginal[label] += change;
        args.volume[label] += strength * change;
        moved += fabs(change);
    }
    return moved;
}

// Send each neighbour the marginal without what that neighbour said.
DEVICE void tell(const BeliefArgs& args, int node, int count) {
    const double* marginal = args.marginal + (i64)node * count;
    for (u32 arc = args.first_arc[node], stop = args.first_arc[node + 1]; arc < stop; ++arc) {
        const double* heard = args.factor + (i64)arc * count;
        double *__restrict__ sent = args.factor + (i64)args.reverse[arc] * count, total = 0;
        for (int label = 0; label < count; ++label) total += sent[label] = marginal[label] / heard[label];
        const double scale = args.gain[arc] / total;
        for (int label = 0; label < count; ++label) sent[label] = 1 + sent[label] * scale;
    }
}

KERNEL(propagate_beliefs, BeliefArgs) {
    if (blocks_team(n_blocks()).rank != 0) return;
    const int count = args.n_communities;
    *args.has_settled = false;
    for (int sweep = 0; sweep < args.n_sweeps && !*args.has_settled; ++sweep) {
        double moved = 0;
        for (int node = 0; node < args.n_nodes; ++node) {
            allow_stop(count);
            listen(args, node, count);
            moved += update(args, node, count);
            tell(args, node, count);
        }
        *args.has_settled = moved < args.settled * args.n_nodes * count;
    }
}
