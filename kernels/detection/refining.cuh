// Leiden's refinement (Traag, Waltman and van Eck): splitting each community into connected parts.
#pragma once
#include "moving.cuh"

// The paper's theta: how far the refinement strays from the greedy choice.
constexpr double RANDOMNESS = 0.01;

// A part is known by its first node. With a pairwise objective, its boundary counts only arcs within its community.
DEVICE Clusters parts_of(const Run& run) { return {run.part_mass, run.part_boundary, &run.shared.of_parts}; }

// Whether a part has at least the expected weight of edges to the rest of its community.
template <class Goal> DEVICE bool is_well_connected(const Run& run, const Goal& goal, int part, Cluster community) {
    if (!Goal::is_pairwise) return true;
    const Cluster own = parts_of(run).at(goal, part);
    return goal.judge(own, {})(Remainder{community.masses, own.masses, 0}, run.part_boundary[part]) >= 0;
}

// For one warp. Return the part that a node joins, or the node itself. Leave the weight between them in run.outer.
template <class Goal> DEVICE int choose_part(const Run& run, const Level& level, const Goal& goal, int node, u32 salt) {
    const Clusters parts = parts_of(run);
    const int own = run.community[node];
    const Cluster self = parts.at(goal, node), community = communities_of(run).at(goal, own);
    const bool is_alone = self.mass() == level.mass[(i64)node * goal.width];
    if (!is_alone || !is_well_connected(run, goal, node, community)) return node;
    const auto gain = goal.judge(self, Goal::needs_boundaries ? *parts.totals : Totals{});
    // Gains are measured in mean edges, or for a light node in its own.
    const double per_unit = run.job.weight ? 1 / lesser<double>(run.job.mean_weight, run.part_boundary[node] + 1) : 1;
    // Neighbours in other communities count as the node itself.
    const Tally tally = survey(run, level, node, [&](int other) {
        const int part = run.part[other];
        return run.community[other] == own ? part : node;
    });
    i64 key = 0;
    Weight link = 0;
    tally.drain([&](int part, Weight weight) {
        if (!Goal::is_pairwise && part == node) return;
        const double gained = gain(parts.at(goal, part), weight);
        const bool allowed = (part != node) & (gained > 0) & is_well_connected(run, goal, part, community);
        // Adding 1 makes every allowed score positive.
        const float score = (float)(1 + gained * per_unit + RANDOMNESS * run.gumbel((part ^ salt) * 0x85EBCA6Bu));
        const i64 own_key = Option::of(part, score, salt).key * allowed;
        link += (weight - link) * (own_key > key), key = greater(key, own_key);
    });
    const Option best = {warp_max(key)};
    if (key == best.key && key != 0) run.outer[node] = link;
    return best.beats(0) ? best.label(salt) : node;
}

// Make each node a part.
template <class Goal> DEVICE void start_parts(const Run& run, const Level& level, const Goal& goal) {
    const Clusters parts = parts_of(run);
    if (run.team.rank == 0) *parts.totals = {};
    run.sync();
    Totals totals = {};
    for (i64 node : run.team.share_by_warp(level.n_nodes)) {
        const int own = run.community[node];
        Weight boundary = 0;
        for (i64 arc : level.arcs((int)node)) {
            boundary += (!Goal::is_pairwise || run.community[level.target[arc]] == own) * level.weight_of(arc);
        }
        boundary = warp_sum(boundary);
        for (i64 index : lanes(node * goal.width, (node + 1) * goal.width)) parts.masses[index] = level.mass[index];
        if (lane_index() != 0) continue;
        run.part[node] = (int)node, parts.boundaries[node] = boundary;
        const i64 size = Goal::needs_pairs ? level.mass[node * goal.width] : 0;
        totals.cut += boundary, totals.pairs += size * (size - 1) / 2;
    }
    parts.add_totals(goal, totals);
}

// Add the nodes of a slice to the parts that they have joined. For each part, run.number has the last slice in which
// a node joined it, and the last in which several did, counted from 1.
template <class Goal>
DEVICE void grow_parts(const Run& run, const Level& level, const Goal& goal, const Slices& slices, Shuffle slice_of, int slice) {
    const Clusters parts = parts_of(run);
    Totals change = {};
    for (i64 index : slices.by_thread(run.team, slice)) {
        const int node = slices.nodes[index], part = run.part[node];
        if (part == node) continue;
        // An edge that is now inside the part leaves the boundaries of both its ends.
        Weight enclosed = 2 * run.outer[node];
        for (u32 arc = level.first_arc[node]; run.number[2 * (i64)part + 1] == slice + 1u && arc < level.stop_arc[node]; ++arc) {
            const int other = level.target[arc];
            enclosed += ((run.part[other] == part) & (slice_of(other) == slice) & (other != part)) * level.weight_of(arc);
        }
        const Weight* masses = level.mass + (i64)node * goal.width;
        const i64 size = Goal::needs_pairs ? masses[0] : 0;
        change.cut -= enclosed, change.pairs += parts.add(goal, part, masses, 1) - size * (size - 1) / 2;
        atomic_add(parts.boundaries + part, (Weight)(parts.boundaries[node] - enclosed));
    }
    parts.add_totals(goal, change);
    run.sync();
}

// Leave the parts in run.part, and return how many there are.
template <class Goal> STAGE int refine(Run& run, const Level level, const Goal goal, int n_communities) {
    if (Goal::is_pairwise) weigh_communities(run, level, goal, n_communities);
    start_parts(run, level, goal);
    fill(run.team, run.number, 2 * (i64)level.n_nodes, 0u);
    const Shuffle slice_of = new_shuffle(run, level.n_nodes, goal.n_slices);
    const Slices slices = deal(run, nullptr, level.n_nodes, slice_of);
    const u32 salt = run.new_salt();
    for (int slice = 0; slice < slices.count; ++slice) {
        if (slices.first(slice) == slices.ends[slice]) continue;
        for (i64 index : slices.by_warp(run.team, slice)) {
            const auto at_part = [&](int part) {
                prefetch(run.part_boundary + part);
                prefetch(run.part_mass + (i64)part * goal.width), prefetch(run.table + part);
            };
            look_ahead(
                level, slices.nodes, index, level.n_nodes, at_part,
                [&](int other) { prefetch(run.part + other), prefetch(run.community + other); },
                [&](int other) { at_part(run.part[other]); });
            const int node = slices.nodes[index], choice = choose_part(run, level, goal, node, hash_of(salt, node));
            if (lane_index() == 0) run.choice[node] = choice;
        }
        run.sync();
        for (i64 index : slices.by_thread(run.team, slice)) {
            const int node = slices.nodes[index], part = run.choice[node];
            // Joining a node that is leaving would break connectedness. Of two that chose each other, one stays.
            const int its_choice = slice_of(part) == slice ? run.choice[part] : part;
            if (part == node || (its_choice != part && (its_choice != node || node < part))) continue;
            run.part[node] = part;
            u32* const joined = run.number + 2 * (i64)part;
            if (atomic_exchange(joined, slice + 1u) == slice + 1u) publish(joined + 1, slice + 1u);
        }
        run.sync();
        grow_parts(run, level, goal, slices, slice_of, slice);
    }
    return renumber(run, run.part, level.n_nodes, level.n_nodes);
}
