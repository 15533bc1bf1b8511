// The objective: the function that moving, refining and merging try to raise.
//
// Each node has `width` masses, such as its strength or its size, and a community has the sums of its nodes' masses.
// The first mass is 0 only for a node or a community with no edges. An objective provides:
//     weigh(node, strength, masses)  sets the masses of a node of the job's graph
//     judge(node, totals)            returns gain(other, link): what is gained if the node, now alone in a partition
//                                    with these totals, joins `other`, to which its arcs weigh `link`
// Sums are integers and gains are doubles, so nothing overflows and every device rounds alike.
#pragma once
#include "level.cuh"

// A node, or a set of them. The boundary is the weight of the arcs that leave it.
struct Cluster {
    const Weight* masses;
    Weight boundary;

    DEVICE Weight mass(int index = 0) const { return masses[index]; }
};

// A cluster after some of its nodes have been removed.
struct Remainder {
    const Weight* whole;
    const Weight* removed;
    Weight boundary;

    DEVICE Weight mass(int index = 0) const { return whole[index] - removed[index]; }
};

// The defaults, which an objective overrides as it needs.
struct Objective {
    static constexpr int width = 1;
    // Whether the objective is a sum over pairs of nodes. Its gains are then cheap, and Leiden's guarantees hold.
    static constexpr bool is_pairwise = false;
    static constexpr bool needs_boundaries = false;  // whether it uses clusters' boundaries and Totals::cut
    static constexpr bool needs_pairs = false;       // whether it uses Totals::pairs, with the first mass as size
    static constexpr bool keeps_pairs = false;       // a node that leaves just one neighbour behind takes it along
    static constexpr bool rations_moves = false;     // only n_doors(community) nodes of a slice may enter or leave each
    static constexpr int n_slices = N_SLICES;

    // Nodes that decide together can undo each other's moves, so the sweeps are not certain to end by themselves.
    DEVICE int max_sweeps(const Level&) const { return 1000; }
    // Whether a node must stay in its community once that has other members.
    DEVICE bool is_binding(const Level&) const { return false; }
    // These let an objective keep a cut for each region of the graph, in place of the total.
    DEVICE void start_level(const Run&, const Level&) const {}
    DEVICE void add_cut(int, i64) const {}
    DEVICE i64 cut_around(int, const Totals& totals) const { return totals.cut; }
};

// The communities of a level, or their subcommunities.
struct Clusters {
    Weight* masses;
    Weight* boundaries;
    Totals* totals;

    template <class Goal> DEVICE Cluster at(const Goal& goal, i64 index) const {
        return {masses + index * goal.width, Goal::needs_boundaries ? boundaries[index] : 0};
    }

    // Add a node's masses to a cluster, or with a sign of -1 take them away. Return the change in the number of pairs.
    // The threads' changes add up to the same total in whatever order they run.
    template <class Goal> DEVICE i64 add(const Goal& goal, i64 index, const Weight* node_masses, int sign) const {
        Weight* const own = masses + index * goal.width;
        const i64 size = sign * (i64)node_masses[0];
        const i64 before = atomic_add(own, (Weight)size);
        for (int other = 1; other < goal.width; ++other) atomic_add(own + other, (Weight)(sign * node_masses[other]));
        return Goal::needs_pairs ? size * before + size * (size - 1) / 2 : 0;
    }

    // Every lane of the warp must call this.
    template <class Goal> DEVICE void add_totals(const Goal&, Totals change) const {
        if (Goal::needs_boundaries) add_from_warp(&totals->cut, change.cut);
        if (Goal::needs_pairs) add_from_warp(&totals->pairs, change.pairs);
    }
};

DEVICE Clusters communities_of(const Run& run) {
    return {run.community_mass, run.community_boundary, &run.shared.of_communities};
}

// Set the masses of the job's graph.
template <class Goal> STAGE void weigh_nodes(const Run& run, const Level& level, const Goal& goal) {
    for (i64 node : run.team.share(level.n_nodes)) goal.weigh((int)node, level.strength((int)node), run.mass + node * goal.width);
    run.sync();
}

// Return the weight of all the arcs, or 1 if there are none.
STAGE double total_weight(const Run& run, const Level& level) {
    const u32 n_arcs = level.first_arc[level.n_nodes];
    if (!level.weight) return greater(n_arcs, 1u);
    i64 sum = 0;
    for (i64 arc : run.team.share(n_arcs)) sum += level.weight[arc];
    return greater<i64>(run.sum(sum), 1);
}

// For a directed graph, with WEIGHTED.
// The masses are the sum of what leaves a node and what enters it, and their difference.
struct TwoWay : Objective {
    static constexpr int width = 2;
    const i64* volumes;

    DEVICE void weigh(int node, Weight, Weight* masses) const {
        const i64 out = volumes[2 * (i64)node];
        const i64 in = volumes[2 * (i64)node + 1];
        masses[0] = out + in;
        masses[1] = out - in;
    }
};

// The weight inside communities, minus scale x mass^2 / 2 for each community. With degrees as the mass and resolution /
// 2m as the scale, that is modularity. With sizes and the resolution, it is the constant Potts model.
struct Potts : Objective {
    static constexpr bool is_pairwise = true;
    double scale;
    bool by_size;

    DEVICE void weigh(int, Weight strength, Weight* masses) const { masses[0] = by_size ? 1 : strength; }
    DEVICE auto judge(Cluster node, Totals) const {
        return [penalty = scale * node.mass()](auto other, Weight link) { return link - penalty * other.mass(); };
    }
};

DEVICE Potts potts(const Run& run, const Level& level) {
    const Job& job = run.job;
    return {{}, job.by_size ? job.resolution * job.mean_weight : job.resolution / total_weight(run, level), job.by_size != 0};
}
