// Leiden's refinement (Traag, Waltman and van Eck): splitting each community into connected parts.
#pragma once
#include "moving.cuh"

// The paper's theta: how far the refinement strays from the greedy choice.
constexpr double RANDOMNESS = 0.01;
// What a host thread refines at a time.
constexpr int NODES_PER_BATCH = 2048;

// A part is known by its first node. With a pairwise objective, its boundary counts only arcs within its community.
DEVICE Clusters parts_of(const Run& run) { return {run.part_mass, run.part_boundary, &run.shared.of_parts}; }

// Whether a part has at least the expected weight of edges to the rest of its community.
template <class Goal> DEVICE bool is_well_connected(const Run& run, const Goal& goal, int part, Cluster community) {
    if (!Goal::is_pairwise) return true;
    const Cluster own = parts_of(run).at(goal, part);
    return goal.judge(own, {})(Remainder{community.masses, own.masses, 0}, run.part_boundary[part]) >= 0;
}

// For one warp, and a level with no arcs between communities. Return the part that a node joins, or the node itself.
// Leave the weight between them in run.outer.
template <class Goal> DEVICE int choose_part(const Run& run, const Level& level, const Goal& goal, int node, u32 salt) {
    const Clusters parts = parts_of(run);
    const int own = run.community[node];
    const Cluster self = parts.at(goal, node);
    const Cluster community = communities_of(run).at(goal, own);
    const bool is_alone = self.mass() == level.mass[(i64)node * goal.width];
    if (!is_alone || !is_well_connected(run, goal, node, community)) return node;
    const auto gain = goal.judge(self, Goal::needs_boundaries ? *parts.totals : Totals{});
    // Gains are measured in mean edges, or for a light node in its own.
    const double per_unit = run.job.weight ? 1 / lesser<double>(run.job.mean_weight, run.part_boundary[node] + 1) : 1;
    const Tally tally = survey(run, level, node, [&](int other) { return run.part[other]; });
    i64 key = 0;
    Weight link = 0;
    tally.drain([&](int part, Weight weight) {
        const double gained = gain(parts.at(goal, part), weight);
        const bool allowed = (gained > 0) & is_well_connected(run, goal, part, community);
        // Adding 1 makes every allowed score positive.
        const float score = (float)(1 + gained * per_unit + RANDOMNESS * run.gumbel((part ^ salt) * 0x85EBCA6Bu));
        const i64 own_key = Option::of(part, score, salt).key * allowed;
        link += (weight - link) * (own_key > key);
        key = greater(key, own_key);
    });
    const Option best = {warp_max(key)};
    if (key == best.key && key != 0) run.outer[node] = link;
    return best.beats(0) ? best.label(salt) : node;
}

// Make each node a part. The boundaries count the arcs of `level`.
template <class Goal> DEVICE void start_parts(const Run& run, const Level& level, const Goal& goal) {
    const Clusters parts = parts_of(run);
    if (run.team.rank == 0) *parts.totals = {};
    run.sync();
    Totals totals = {};
    for (i64 node : run.team.share(level.n_nodes)) {
        for (i64 index = node * goal.width; index < (node + 1) * goal.width; ++index) parts.masses[index] = level.mass[index];
        run.part[node] = (int)node;
        parts.boundaries[node] = level.strength((int)node);
        const i64 size = Goal::needs_pairs ? level.mass[node * goal.width] : 0;
        totals.cut += parts.boundaries[node];
        totals.pairs += size * (size - 1) / 2;
    }
    parts.add_totals(goal, totals);
}

// The nodes take turns by slice. Under a pairwise objective no community's parts depend on another's, so a host thread
// takes a few communities at a time through all the slices, and what it reads stays in its cache.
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

// Leave in run.choice the part that each node of a turn would join.
template <class Goal>
DEVICE void choose_parts(const Run& run, const Level& level, const Goal& goal, const Turns& turns, int turn, u32 salt) {
    const auto at_part = [&](int part) {
        prefetch(run.part_boundary + part);
        prefetch(run.part_mass + (i64)part * goal.width);
        prefetch(run.table + part);
    };
    for (i64 index : turns.by_warp(run.team, turn)) {
        look_ahead(
            level, turns.nodes, index, level.n_nodes, at_part, [&](int other) { prefetch(run.part + other); },
            [&](int other) { at_part(run.part[other]); });
        const int node = turns.nodes[index];
        const int choice = choose_part(run, level, goal, node, hash_of(salt, node));
        if (lane_index() == 0) run.choice[node] = choice;
    }
    run.sync();
}

// Let the nodes of a turn join the parts that they chose. For each part, run.number has the last slice in which a node
// joined it, and the last in which several did, counted from 1.
DEVICE void join_parts(const Run& run, const Turns& turns, int turn) {
    const int slice = turns.slice(turn);
    for (i64 index : turns.by_thread(run.team, turn)) {
        const int node = turns.nodes[index];
        const int part = run.choice[node];
        // Joining a node that is leaving would break connectedness. Of two that chose each other, one stays.
        const int its_choice = turns.slice_of(part) == slice ? run.choice[part] : part;
        if (part == node || (its_choice != part && (its_choice != node || node < part))) continue;
        run.part[node] = part;
        u32* const joined = run.number + 2 * (i64)part;
        if (atomic_exchange(joined, slice + 1u) == slice + 1u) publish(joined + 1, slice + 1u);
    }
    run.sync();
}

// Add the nodes of a turn to the masses and boundaries of the parts that they have joined.
template <class Goal> DEVICE void grow_parts(const Run& run, const Level& level, const Goal& goal, const Turns& turns, int turn) {
    const Clusters parts = parts_of(run);
    const int slice = turns.slice(turn);
    Totals change = {};
    for (i64 index : turns.by_thread(run.team, turn)) {
        const int node = turns.nodes[index];
        const int part = run.part[node];
        if (part == node) continue;
        // An edge that is now inside the part leaves the boundaries of both its ends.
        Weight enclosed = 2 * run.outer[node];
        const bool has_company = run.number[2 * (i64)part + 1] == slice + 1u;
        for (u32 arc = level.first_arc[node]; has_company && arc < level.stop_arc[node]; ++arc) {
            const int other = level.target[arc];
            enclosed += ((run.part[other] == part) & (turns.slice_of(other) == slice) & (other != part)) * level.weight_of(arc);
        }
        const Weight* masses = level.mass + (i64)node * goal.width;
        const i64 size = Goal::needs_pairs ? masses[0] : 0;
        change.cut -= enclosed;
        change.pairs += parts.add(goal, part, masses, 1) - size * (size - 1) / 2;
        atomic_add(parts.boundaries + part, (Weight)(parts.boundaries[node] - enclosed));
    }
    parts.add_totals(goal, change);
    run.sync();
}

// Leave the parts in run.part, and return how many there are.
template <class Goal> STAGE int refine(Run& run, const Level level, const Goal goal, int n_communities) {
    if (Goal::is_pairwise) weigh_communities(run, level, goal, n_communities);
    // This borrows the half of the arrays that the next level will take.
    const Level inside = inside_communities(run, level, run.community, (level.depth + 1) % 2);
    start_parts(run, Goal::is_pairwise ? inside : level, goal);
    fill(run.team, run.number, 2 * (i64)level.n_nodes, 0u);
    const Turns turns = deal_turns(run, level, goal, n_communities);
    const u32 salt = run.new_salt();
    for (int turn = 0; turn < turns.count; ++turn) {
        if (turns.first(turn) == turns.ends[turn]) continue;
        choose_parts(run, inside, goal, turns, turn, salt);
        join_parts(run, turns, turn);
        grow_parts(run, inside, goal, turns, turn);
    }
    return renumber(run, run.part, level.n_nodes, level.n_nodes);
}
