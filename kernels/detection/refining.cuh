// Leiden's refinement (Traag, Waltman and van Eck): splitting each community into connected subcommunities.
#pragma once
#include "moving.cuh"

// The paper's theta: how far the refinement strays from the greedy choice.
constexpr double RANDOMNESS = 0.01;
// A host thread refines about this many nodes at a time.
constexpr int NODES_PER_BATCH = 2048;

// A subcommunity is numbered by its first node.
// With a pairwise objective, its boundary counts only arcs within its community.
DEVICE Clusters subcommunities_of(const Run& run) {
    return {run.subcommunity_mass, run.subcommunity_boundary, &run.shared.of_subcommunities};
}

// Whether a subcommunity has at least the expected weight of edges to the rest of its community.
template <class Goal>
DEVICE bool is_well_connected(const Run& run, const Goal& goal, int subcommunity, Cluster community) {
    if (!Goal::is_pairwise) return true;
    const Cluster own = subcommunities_of(run).at(goal, subcommunity);
    const Remainder rest = {community.masses, own.masses, 0};
    return goal.judge(own, {})(rest, run.subcommunity_boundary[subcommunity]) >= 0;
}

// For one warp, and a level with no arcs between communities. Return the subcommunity that a node joins, or the node
// itself. Leave the weight between the node and that subcommunity in run.outer.
template <class Goal>
DEVICE int choose_subcommunity(const Run& run, const Level& level, const Goal& goal, int node, u32 salt) {
    const Clusters subcommunities = subcommunities_of(run);
    const int own = run.community[node];
    const Cluster self = subcommunities.at(goal, node);
    const Cluster community = communities_of(run).at(goal, own);
    const bool is_alone = self.mass() == level.mass[(i64)node * goal.width];
    if (!is_alone || !is_well_connected(run, goal, node, community)) return node;
    const auto gain = goal.judge(self, Goal::needs_boundaries ? *subcommunities.totals : Totals{});
    // Gains are measured in units of the mean edge weight, or of the node's own weight if that is less.
    const double per_unit =
        run.job.weight ? 1 / lesser<double>(run.job.mean_weight, run.subcommunity_boundary[node] + 1) : 1;
    const Tally tally = survey(run, level, node, [&](int other) { return run.subcommunity[other]; });
    i64 key = 0;
    Weight link = 0;
    tally.drain([&](int subcommunity, Weight weight) {
        const double gained = gain(subcommunities.at(goal, subcommunity), weight);
        const bool allowed = (gained > 0) & is_well_connected(run, goal, subcommunity, community);
        // Adding 1 makes every allowed score positive.
        const float score =
            (float)(1 + gained * per_unit + RANDOMNESS * run.gumbel((subcommunity ^ salt) * 0x85EBCA6Bu));
        const i64 own_key = Option::of(subcommunity, score, salt).key * allowed;
        link += (weight - link) * (own_key > key);
        key = greater(key, own_key);
    });
    const Option best = {warp_max(key)};
    if (key == best.key && key != 0) run.outer[node] = link;
    return best.beats(0) ? best.label(salt) : node;
}

// Make each node a subcommunity. The boundaries count the arcs of `level`.
template <class Goal> DEVICE void start_subcommunities(const Run& run, const Level& level, const Goal& goal) {
    const Clusters subcommunities = subcommunities_of(run);
    if (run.team.rank == 0) *subcommunities.totals = {};
    run.sync();
    Totals totals = {};
    for (i64 node : run.team.share(level.n_nodes)) {
        for (i64 index = node * goal.width; index < (node + 1) * goal.width; ++index) {
            subcommunities.masses[index] = level.mass[index];
        }
        run.subcommunity[node] = (int)node;
        subcommunities.boundaries[node] = level.strength((int)node);
        const i64 size = Goal::needs_pairs ? level.mass[node * goal.width] : 0;
        totals.cut += subcommunities.boundaries[node];
        totals.pairs += size * (size - 1) / 2;
    }
    subcommunities.add_totals(goal, totals);
}

// The nodes take turns by slice. Under a pairwise objective each community is refined independently of the others, so a
// host thread takes a few communities at a time through all the slices, and what it reads stays in its cache.
struct Turns : Slices {
    Shuffle slice_of;

    DEVICE int slice(int turn) const { return turn % slice_of.n_slices; }
};

template <class Goal> DEVICE Turns deal_turns(Run& run, const Level& level, const Goal& goal, int n_communities) {
    const Shuffle slice_of = new_shuffle(run, level.n_nodes, goal.n_slices);
    const int n_batches = lesser(level.n_nodes / NODES_PER_BATCH, n_communities);
    if (WARP > 1 || IS_TOGETHER || !Goal::is_pairwise || n_batches < 2) return {deal(run, nullptr, level.n_nodes, slice_of), slice_of};
    const u32 share = (u32)(((u64)n_batches << 32) / (n_communities + 1));
    const auto turn_of = [&](int node) { return scale_hash(share, run.community[node]) * slice_of.n_slices + slice_of(node); };
    return {sort_into_slices(run, level.n_nodes, n_batches * slice_of.n_slices, turn_of), slice_of};
}

// Leave in run.choice the subcommunity that each node of a turn would join.
template <class Goal>
DEVICE void choose_subcommunities(const Run& run, const Level& level, const Goal& goal, const Turns& turns, int turn,
                                  u32 salt) {
    const auto at_subcommunity = [&](int subcommunity) {
        prefetch(run.subcommunity_boundary + subcommunity);
        prefetch(run.subcommunity_mass + (i64)subcommunity * goal.width);
        prefetch(run.table + subcommunity);
    };
    for (i64 index : turns.by_warp(run.team, turn)) {
        look_ahead(
            level, turns.nodes, index, level.n_nodes, at_subcommunity,
            [&](int other) { prefetch(run.subcommunity + other); },
            [&](int other) { at_subcommunity(run.subcommunity[other]); });
        const int node = turns.nodes[index];
        const int choice = choose_subcommunity(run, level, goal, node, hash_of(salt, node));
        if (lane_index() == 0) run.choice[node] = choice;
    }
    run.sync();
}

// Let the nodes of a turn join the subcommunities that they chose. For each subcommunity, run.number has the last slice
// in which a node joined it, and the last in which several did, counted from 1.
DEVICE void join_subcommunities(const Run& run, const Turns& turns, int turn) {
    const int slice = turns.slice(turn);
    for (i64 index : turns.by_thread(run.team, turn)) {
        const int node = turns.nodes[index];
        const int subcommunity = run.choice[node];
        // Joining a node that is itself leaving would break connectedness.
        // If two nodes chose each other, one of them stays.
        const int its_choice = turns.slice_of(subcommunity) == slice ? run.choice[subcommunity] : subcommunity;
        const bool is_leaving = its_choice != subcommunity && (its_choice != node || node < subcommunity);
        if (subcommunity == node || is_leaving) continue;
        run.subcommunity[node] = subcommunity;
        u32* const joined = run.number + 2 * (i64)subcommunity;
        if (atomic_exchange(joined, slice + 1u) == slice + 1u) publish(joined + 1, slice + 1u);
    }
    run.sync();
}

// Add the nodes of a turn to the masses and boundaries of the subcommunities that they have joined.
template <class Goal>
DEVICE void grow_subcommunities(const Run& run, const Level& level, const Goal& goal, const Turns& turns, int turn) {
    const Clusters subcommunities = subcommunities_of(run);
    const int slice = turns.slice(turn);
    Totals change = {};
    for (i64 index : turns.by_thread(run.team, turn)) {
        const int node = turns.nodes[index];
        const int subcommunity = run.subcommunity[node];
        if (subcommunity == node) continue;
        // An edge that is now inside the subcommunity leaves the boundaries of both its ends.
        Weight enclosed = 2 * run.outer[node];
        const bool has_company = run.number[2 * (i64)subcommunity + 1] == slice + 1u;
        for (u32 arc = level.first_arc[node]; has_company && arc < level.stop_arc[node]; ++arc) {
            const int other = level.target[arc];
            const bool joined_too = (run.subcommunity[other] == subcommunity) & (turns.slice_of(other) == slice);
            enclosed += (joined_too & (other != subcommunity)) * level.weight_of(arc);
        }
        const Weight* masses = level.mass + (i64)node * goal.width;
        const i64 size = Goal::needs_pairs ? masses[0] : 0;
        change.cut -= enclosed;
        change.pairs += subcommunities.add(goal, subcommunity, masses, 1) - size * (size - 1) / 2;
        atomic_add(subcommunities.boundaries + subcommunity, (Weight)(subcommunities.boundaries[node] - enclosed));
    }
    subcommunities.add_totals(goal, change);
    run.sync();
}

// Leave the subcommunities in run.subcommunity, and return how many there are.
template <class Goal> STAGE int refine(Run& run, const Level level, const Goal goal, int n_communities) {
    if (Goal::is_pairwise) weigh_communities(run, level, goal, n_communities);
    // This borrows the half of the arrays that the next level will overwrite.
    const Level inside = inside_communities(run, level, run.community, (level.depth + 1) % 2);
    start_subcommunities(run, Goal::is_pairwise ? inside : level, goal);
    fill(run.team, run.number, 2 * (i64)level.n_nodes, 0u);
    const Turns turns = deal_turns(run, level, goal, n_communities);
    const u32 salt = run.new_salt();
    for (int turn = 0; turn < turns.count; ++turn) {
        if (turns.first(turn) == turns.ends[turn]) continue;
        choose_subcommunities(run, inside, goal, turns, turn, salt);
        join_subcommunities(run, turns, turn);
        grow_subcommunities(run, inside, goal, turns, turn);
    }
    return renumber(run, run.subcommunity, level.n_nodes, level.n_nodes);
}
