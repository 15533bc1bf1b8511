// Moving single nodes between communities while the objective rises.
#pragma once
#include "objective.cuh"
#include "tally.cuh"

// Set the masses and totals of the communities numbered below `limit`. If the objective needs boundaries, also set each
// community's boundary, and each node's in run.outer.
template <class Goal> STAGE void weigh_communities(const Run& run, const Level& level, const Goal& goal, i64 limit) {
    const Clusters communities = communities_of(run);
    fill(run.team, communities.masses, limit * goal.width, (Weight)0);
    if (Goal::needs_boundaries) fill(run.team, communities.boundaries, limit, (Weight)0);
    if (run.team.rank == 0) *communities.totals = {};
    goal.start_level(run, level);
    run.sync();
    Totals totals = {};
    for (i64 node : run.team.share(level.n_nodes)) {
        totals.pairs += communities.add(goal, run.community[node], level.mass + node * goal.width, 1);
    }
    for (i64 node : run.team.share_by_warp(Goal::needs_boundaries ? level.n_nodes : 0)) {
        Weight outer = 0;
        Weight cut = 0;
        for (i64 arc : level.arcs((int)node)) {
            outer += level.weight_of(arc);
            cut += (run.community[level.target[arc]] != run.community[node]) * level.weight_of(arc);
        }
        outer = warp_sum(outer);
        cut = warp_sum(cut);
        if (lane_index() != 0) continue;
        run.outer[node] = outer;
        run.queue[node] = run.community[node];
        atomic_add(communities.boundaries + run.community[node], cut);
        totals.cut += cut;
        goal.add_cut((int)node, cut);
    }
    communities.add_totals(goal, totals);
    run.sync();
}

// If the node at this index of the slices moves, call move(node) for it and for any partner that it takes along.
// run.subcommunity holds that partner, or NONE.
template <class Goal, class Move> DEVICE void for_movers(const Run& run, const Slices& slices, i64 index, Move move) {
    if (run.choice[index] == NONE) return;
    move(slices.nodes[index]);
    if (Goal::keeps_pairs && run.subcommunity[index] != NONE) move(run.subcommunity[index]);
}

// Count what the moves of a slice do to the boundaries. run.queue holds the community that each node is about to have.
template <class Goal>
DEVICE i64 move_boundaries(const Run& run, const Level& level, const Goal& goal, const Slices& slices, int slice) {
    const int* now = run.community;
    const int* next = run.queue;
    i64 cut = 0;
    const auto move = [&](int node) {
        const int from = now[node];
        const int to = next[node];
        Weight lost = 0;
        Weight gained = 0;
        for (i64 arc : level.arcs(node)) {
            const int other = level.target[arc];
            // A neighbour that moves too counts its own arc of the edge.
            const Weight weight = (now[other] == next[other] ? 2 : 1) * level.weight_of(arc);
            lost += (now[other] == from) * weight;
            gained += (next[other] == to) * weight;
        }
        lost = warp_sum(lost);
        gained = warp_sum(gained);
        if (lane_index() != 0) return;
        atomic_add(run.community_boundary + from, (Weight)(lost - run.outer[node]));
        atomic_add(run.community_boundary + to, (Weight)(run.outer[node] - gained));
        cut += (i64)lost - gained;
        goal.add_cut(node, (i64)lost - gained);
    };
    for (i64 index : slices.by_warp(run.team, slice)) for_movers<Goal>(run, slices, index, move);
    run.sync();
    return cut;
}

// Move the nodes of a slice to their run.choice, unless that is NONE. The barrier after this is left to the caller.
template <class Goal>
DEVICE void apply_moves(const Run& run, const Level& level, const Goal& goal, const Slices& slices, int slice) {
    run.sync();
    const Clusters communities = communities_of(run);
    Totals change = {Goal::needs_boundaries ? move_boundaries(run, level, goal, slices, slice) : 0, 0};
    for (i64 index : slices.by_thread(run.team, slice)) {
        for_movers<Goal>(run, slices, index, [&](int node) {
            const Weight* masses = level.mass + (i64)node * goal.width;
            change.pairs += communities.add(goal, run.community[node], masses, -1);
            change.pairs += communities.add(goal, run.community[node] = run.choice[index], masses, 1);
        });
    }
    communities.add_totals(goal, change);
}

// For one warp. If a node's community is just itself and one neighbour, return that neighbour, and else NONE.
template <class Goal> DEVICE int only_partner(const Run& run, const Level& level, const Goal& goal, int node) {
    const int own = run.community[node];
    const Weight rest = communities_of(run).at(goal, own).mass() - level.mass[(i64)node * goal.width];
    int partner = NONE;
    for (i64 arc : rest > 0 ? level.arcs(node) : Range{}) {
        const int other = level.target[arc];
        if (run.community[other] == own && level.mass[(i64)other * goal.width] == rest) partner = other;
    }
    return warp_max(partner);
}

// For one warp. Return the community in which a node gains most, which is its own unless another is better.
template <class Goal>
DEVICE int best_community(const Run& run, const Level& level, const Goal& goal, int node, u32 salt) {
    const Clusters communities = communities_of(run);
    const int own = run.community[node];
    const Cluster self = {level.mass + (i64)node * goal.width, Goal::needs_boundaries ? run.outer[node] : 0};
    const Cluster home = communities.at(goal, own);
    if (goal.is_binding(level) && home.mass() != self.mass()) return own;
    const Tally tally = survey(run, level, node, [&](int other) { return run.community[other]; }, Goal::is_pairwise);
    const Weight link = tally.weight_of(own);
    const Remainder rest = {home.masses, self.masses, home.boundary - self.boundary + 2 * link};
    Totals alone = {};
    if (Goal::needs_boundaries) alone.cut = goal.cut_around(node, *communities.totals) + 2 * (i64)link;
    if (Goal::needs_pairs) alone.pairs = communities.totals->pairs - (i64)self.mass() * rest.mass();
    const auto gain = goal.judge(self, alone);
    const Option best = tally.best([&](int other, Weight weight) {
        // Under a pairwise objective the node's own community is merely undervalued here, so no branch need exclude it.
        if (!Goal::is_pairwise && other == own) return Option{};
        return Option::of(other, (float)gain(communities.at(goal, other), weight), salt);
    });
    const float staying = Goal::is_pairwise || rest.mass() > 0 ? (float)gain(rest, link) : 0;
    if (best.beats(staying)) return best.label(salt);
    // Each node has a community number in reserve, for when it is better off alone.
    const int spare = level.n_nodes + node;
    return staying < 0 && communities.at(goal, spare).mass() == 0 ? spare : own;
}

// For one warp. Queue the neighbours that a move may unsettle. A bit of run.flags marks each node that is queued.
DEVICE void queue_neighbours(const Run& run, const Level& level, int node, int destination, Shuffle slice_of, int slice) {
    for (i64 arc : level.arcs(node)) {
        const int other = level.target[arc];
        // A neighbour in the same slice may be leaving the destination right now, so it is queued too.
        const u32 unsettled = (run.community[other] != destination) | (slice_of(other) == slice);
        if (WARP == 1 || unsettled) atomic_or(run.flags + (other >> 5), unsettled << (other & 31));
    }
}

// Limit how many nodes of a slice enter or leave each community. A community has a few doors, and each node that would
// move bids for one out of its community and one into the next. A node that is outbid waits for the next sweep. A door
// is an entry of run.number, in which a later slice's bids beat an earlier slice's.
template <class Goal> DEVICE void ration_moves(const Run& run, const Level& level, const Goal& goal, const Slices& slices, int slice, u32 salt) {
    for (int is_bidding = 1; is_bidding >= 0; --is_bidding) {
        run.sync();
        for (i64 index : slices.by_thread(run.team, slice)) {
            if (run.choice[index] == NONE) continue;
            const int node = slices.nodes[index];
            const u32 luck = hash_of(~salt, node);
            const u32 bid = (u32)slice << 24 | luck >> 8;
            const auto wins_door = [&](int community) {
                const u32 door = hash_of(salt + community, luck % goal.n_doors(communities_of(run).at(goal, community)));
                u32* const place = run.number + scale_hash(door, 2 * level.n_nodes);
                return (is_bidding ? atomic_max(place, bid) : *place) == bid;
            };
            if ((wins_door(run.community[node]) & wins_door(run.choice[index])) || is_bidding) continue;
            run.choice[index] = NONE;
            atomic_or(run.flags + (node >> 5), 1u << (node & 31));
        }
    }
}

// Visit the queued nodes. Return how many are queued afterwards.
template <class Goal> DEVICE int sweep_nodes(Run& run, const Level& level, const Goal& goal, int n_queued) {
    const Range words = run.team.share(level.n_nodes / 32 + 1);
    if (Goal::rations_moves) fill(run.team, run.number, 2 * (i64)level.n_nodes, 0u);
    const Shuffle slice_of = new_shuffle(run, n_queued, goal.n_slices);
    const Slices slices = deal_each(run, slice_of, [&](auto visit) {
        for (i64 word : words) {
            for (u32 bits = run.flags[word]; bits != 0; bits &= bits - 1) visit(32 * (int)word + lowest_bit(bits));
        }
    });
    const u32 salt = run.new_salt();
    for (int slice = 0; slice < slices.count; ++slice) {
        if (slices.first(slice) == slices.ends[slice]) continue;
        for (i64 index : slices.by_thread(run.team, slice)) {
            const int node = slices.nodes[index];
            atomic_and(run.flags + (node >> 5), ~(1u << (node & 31)));
            look_at_arcs(level, node, level.mass + (i64)node * goal.width);
        }
        run.sync();
        for (i64 index : slices.by_warp(run.team, slice)) {
            look_ahead(
                level, slices.nodes, index, n_queued,
                [&](int node) { prefetch(run.community + node), prefetch_once(level.mass + (i64)node * goal.width); },
                [&](int other) { prefetch(run.community + other); },
                [&](int other) {
                    prefetch(run.community_mass + (i64)run.community[other] * goal.width);
                    prefetch(run.table + run.community[other]);
                });
            const int node = slices.nodes[index];
            const int choice = best_community(run, level, goal, node, hash_of(salt, node));
            const bool moves = choice != run.community[node];
            if (lane_index() == 0) run.choice[index] = moves ? choice : NONE;
            if (!moves) continue;
            const auto announce = [&](int mover) {
                if (Goal::needs_boundaries && lane_index() == 0) run.queue[mover] = choice;
                queue_neighbours(run, level, mover, choice, slice_of, slice);
            };
            announce(node);
            if (!Goal::keeps_pairs) continue;
            // A partner in the same slice is deciding for itself right now, so it is not taken along.
            const int partner = only_partner(run, level, goal, node);
            const bool follows = partner != NONE && slice_of(partner) != slice;
            if (lane_index() == 0) run.subcommunity[index] = follows ? partner : NONE;
            if (follows) announce(partner);
        }
        if constexpr (Goal::rations_moves) ration_moves(run, level, goal, slices, slice, salt);
        apply_moves(run, level, goal, slices, slice);
    }
    i64 count = 0;
    for (i64 word : words) count += count_bits(run.flags[word]);
    return (int)run.sum(count);
}

// Queue every node, and return their number. The barrier after this is left to the caller.
DEVICE int queue_all(const Run& run, const Level& level) {
    const int last = level.n_nodes / 32;
    for (i64 word : run.team.share(last + 1)) run.flags[word] = word < last ? ~0u : (1u << level.n_nodes % 32) - 1;
    return level.n_nodes;
}

// Improve run.community, whose labels are below n_nodes. Renumber it, and return the number of communities.
template <class Goal> STAGE int move_nodes(Run& run, const Level level, const Goal goal) {
    int n_queued = queue_all(run, level);
    weigh_communities(run, level, goal, 2 * (i64)level.n_nodes);
    for (int sweep = 0; n_queued > 0 && sweep < goal.max_sweeps(level); ++sweep) n_queued = sweep_nodes(run, level, goal, n_queued);
    return renumber(run, run.community, level.n_nodes, 2 * (i64)level.n_nodes);
}
