// Combo (Sobolevsky, Campari, Belyi and Ratti): from one community, keep making the merge, split or transfer of nodes
// between two communities that raises modularity most.
//
// A community is known by a number below the node count. `order` lists the nodes by community, `choice` holds each
// node's place in its own, `part` each community's size, and `slice_end` where it starts in the list.
// Places break ties, so they follow a random rank for each node, in `queue`, and not the nodes' own numbers.
// Variants: WEIGHTED
// A search scans long rows of scores.
#define LANES 32
#include "detection/moving.cuh"
#include "detection/shifting.cuh"

// The destination of a split.
constexpr int NEW_COMMUNITY = NONE;

// The best set of nodes for one community to hand to another.
struct Transfer {
    int origin;
    int destination;
    u32 salt;
    int start;
    double gain;
};

// A row for every block, beside its Workspace.
struct ComboSpace {
    const ComboSpace* all;
    i64 row;
    SIZE(search_room);
    SIZE(transfer_room);
    ARRAY(Transfer, transfers, transfer_room * 2);
    ARRAY(Weight, search_links, search_room * 2 * n_warps());
    ARRAY(int, search_places, search_room * 3 * n_warps());
    ARRAY(float, search_scores, search_room * 2 * n_warps());
};

struct ComboArgs {
    DetectArgs detect;
    ComboSpace space;
};

struct ComboRun : Run {
    ComboSpace space;
    double least_gain;  // anything less could be rounding error
};

DEVICE Search own_search(const ComboRun& run) {
    const i64 room = run.space.search_room, warp = thread_index() / WARP;
    Links* links = (Links*)run.space.search_links + 2 * room * warp;
    int* places = run.space.search_places + 3 * room * warp;
    float* scores = run.space.search_scores + 2 * room * warp;
    return {links, places, links + room, places + room, places + 2 * room, scores, scores + room};
}

// For one warp. Count the links to the destination, and return the origin.
DEVICE Origin open_search(const ComboRun& run, const Level& inside, double scale, const Transfer& transfer) {
    const int* members = run.order + run.slice_end[transfer.origin];
    const int size = run.slice_end[transfer.origin + 1] - run.slice_end[transfer.origin];
    const bool is_split = transfer.destination == NEW_COMMUNITY;
    Weight degree = 0;
    for (i64 place : lanes(0, size)) {
        const int node = members[place];
        Links count = 0;
        for (u32 arc = inside.first_arc[node]; !is_split && arc < inside.first_arc[node + 1]; ++arc) {
            count += (run.community[run.job.target[arc]] == transfer.destination) * job_graph(run).weight_of(arc);
        }
        own_search(run).attraction[place] = count;
        degree = greater(degree, inside.mass[node]);
    }
    const i64 own = run.community_mass[transfer.origin];
    const i64 other = is_split ? 0 : run.community_mass[transfer.destination];
    return {size, members, inside, scale, other - own, 2.0 * warp_max(degree) * (1 + scale * (own + other)), run.least_gain};
}

// For one warp. Improve a start until a pass gains nothing, or it reaches the state `known`, where none will.
// Start 0 hands over no node, start 1 all of them, and the others a random half. `way` then says which have gone.
DEVICE Handover settle(const Origin& origin, const Search& search, u32 salt, int start, Handover known) {
    for (i64 place : lanes(0, origin.size)) {
        const bool goes = start < 2 ? start == 1 : hash_of(hash_of(salt, start), (u32)place) >> 31;
        search.way[place] = goes ? -1 : 1;
    }
    sync_warp();
    while (true) {
        const Handover before = survey_sides(origin, search), after = shift_all(origin, search, before);
        if (after == before || after == known) return after;
    }
}

// For one warp. Find the transfer's best start and its gain.
DEVICE void search_transfer(const ComboRun& run, const Level& inside, double scale, Transfer& record) {
    Transfer transfer = record;
    const Origin origin = open_search(run, inside, scale, transfer);
    Handover best = Handover::none();
    for (int start = 0; start < 2 + run.job.n_rounds; ++start) {
        // Handing everything to a new community is the same as handing nothing.
        if (start == 1 && transfer.destination == NEW_COMMUNITY) continue;
        const Handover found = settle(origin, own_search(run), transfer.salt, start, best);
        if (start == 0 || found.gain(origin) > transfer.gain + run.least_gain) {
            best = found, transfer.gain = found.gain(origin), transfer.start = start;
        }
    }
    if (lane_index() == 0) record = transfer;
}

// Number the members of a community by rank, and list the arcs among them.
DEVICE void survey_community(const Run& run, const Level& inside, int community) {
    for (i64 node : run.team.share(inside.n_nodes)) run.number[run.queue[node]] = run.community[node] == community;
    run.sync();
    const u32 size = scan(run, run.number, inside.n_nodes);
    for (i64 node : run.team.share(inside.n_nodes)) {
        if (run.community[node] != community) continue;
        u32 stop = inside.first_arc[node];
        for (u32 arc = stop; arc < inside.first_arc[node + 1]; ++arc) {
            const int other = run.job.target[arc];
            if (run.community[other] != community) continue;
            if (inside.weight) run.weight[stop] = run.job.weight[arc];
            run.target[stop++] = run.number[run.queue[other]];
        }
        run.choice[node] = run.number[run.queue[node]], run.stop_arc[node] = stop;
        atomic_add(&run.shared.sum, (i64)inside.mass[node]);
    }
    const Weight mass = run.take(run.shared.sum);
    if (run.team.rank == 0) run.part[community] = size, run.community_mass[community] = mass;
    run.sync();
}

DEVICE void list_members(const Run& run, int n_nodes) {
    for (i64 community : run.team.share(n_nodes + 1)) run.slice_end[community] = run.part[community];
    run.sync();
    scan(run, run.slice_end, n_nodes + 1);
    for (i64 node : run.team.share(n_nodes)) {
        if (run.community[node] != NONE) run.order[run.slice_end[run.community[node]] + run.choice[node]] = (int)node;
    }
    run.sync();
}

// Append a community's split, and its transfers to and from each linked community but `listed`. A community that it
// has no link to is never a better destination than a new one.
DEVICE void list_transfers(const Run& run, int community, int listed, u32 salt, Transfer* transfers) {
    const auto append = [&](int origin, int destination) {
        const u32 own_salt = hash_of(hash_of(salt, origin), destination);
        transfers[atomic_add(&run.shared.counter, 1u)] = {origin, destination, own_salt, 0, 0};
    };
    fill(run.team, run.flags, run.job.n_nodes, 0u);
    run.sync();
    if (run.team.rank == 0 && run.part[community] > 1) append(community, NEW_COMMUNITY);
    for (i64 place : run.team.share(run.part[community])) {
        const int node = run.order[run.slice_end[community] + place];
        for (u32 arc = run.job.first_arc[node]; arc < run.job.first_arc[node + 1]; ++arc) {
            const int other = run.community[run.job.target[arc]];
            if (other == community || other == listed || atomic_exchange(run.flags + other, 1u)) continue;
            append(community, other), append(other, community);
        }
    }
    run.sync();
}

// For one warp. Return the transfer that gains most. The list is in no fixed order, so ties go by community.
DEVICE Transfer best_transfer(const Transfer* transfers, u32 count) {
    double gain = 0;
    for (i64 index : lanes(0, count)) gain = greater(gain, transfers[index].gain);
    gain = warp_max(gain);
    i64 pair = NONE, found = NONE;
    for (i64 index : lanes(0, count)) {
        const i64 own = ((i64)transfers[index].origin << 32) + transfers[index].destination + 1;
        if (transfers[index].gain == gain && own > pair) pair = own, found = index;
    }
    found = warp_max(pair == warp_max(pair) ? found : NONE);
    return found == NONE ? Transfer{} : transfers[found];
}

// For one warp. Return the lowest number that no community has.
DEVICE int unused_community(const Run& run) {
    int lowest = INT_LIMIT;
    for (i64 community : lanes(0, run.job.n_nodes)) {
        if (run.part[community] == 0) lowest = lesser(lowest, (int)community);
    }
    return -warp_max(-lowest);
}

// Only a transfer's gain is kept, so one warp repeats its search to learn which nodes go.
DEVICE void make_transfer(const ComboRun& run, const Level& inside, double scale, Transfer transfer, int destination) {
    if (run.team.rank < WARP) {
        const Origin origin = open_search(run, inside, scale, transfer);
        const Search search = own_search(run);
        settle(origin, search, transfer.salt, transfer.start, Handover::none());
        for (i64 place : lanes(0, origin.size)) {
            if (search.way[place] < 0) run.community[origin.members[place]] = destination;
        }
    }
    run.sync();
}

DEVICE void recombine(ComboRun& run) {
    const Level level = job_graph(run);
    const Level inside = {level.n_nodes, level.first_arc, run.stop_arc, run.target, level.weight ? run.weight : nullptr, level.mass, 0};
    const Potts goal = potts(run, level);
    const double scale = goal.scale;
    weigh_nodes(run, level, goal);
    const u32 rank_salt = run.new_salt();
    for (i64 node : run.team.share(level.n_nodes)) {
        run.community[node] = level.degree((int)node) > 0 ? 0 : NONE;
        run.queue[node] = shuffled(rank_salt, (u32)node, level.n_nodes);
    }
    fill(run.team, run.part, level.n_nodes + 1, 0);
    run.sync();

    Transfer *transfers = run.space.transfers, *earlier = transfers + run.space.transfer_room;
    u32 n_transfers = 0;
    // The two communities that changed last.
    int origin = 0, destination = 1;
    while (true) {
        survey_community(run, inside, origin);
        survey_community(run, inside, destination);
        list_members(run, level.n_nodes);
        // Transfers between other communities gain what they did.
        for (i64 index : run.team.share(n_transfers)) {
            const Transfer& transfer = earlier[index];
            const bool is_stale = transfer.origin == origin || transfer.origin == destination ||
                                  transfer.destination == origin || transfer.destination == destination;
            if (!is_stale && transfer.gain > run.least_gain) transfers[atomic_add(&run.shared.counter, 1u)] = transfer;
        }
        const u32 n_kept = run.take_counter(), salt = run.new_salt();
        list_transfers(run, origin, NONE, salt, transfers + n_kept);
        list_transfers(run, destination, origin, salt, transfers + n_kept);
        n_transfers = n_kept + run.take_counter();
        for (i64 index : run.team.share_by_warp(n_transfers - n_kept)) {
            search_transfer(run, inside, scale, transfers[n_kept + index]);
        }
        run.sync();

        const Transfer best = best_transfer(transfers, n_transfers);
        if (best.gain <= run.least_gain) break;
        origin = best.origin;
        destination = best.destination == NEW_COMMUNITY ? unused_community(run) : best.destination;
        make_transfer(run, inside, scale, best, destination);
        Transfer* const spare = earlier;
        earlier = transfers, transfers = spare;
    }

    for (i64 node : run.team.share(level.n_nodes)) {
        run.job.labels[node] = run.community[node] != NONE ? run.community[node] : level.n_nodes + (int)node;
    }
    renumber(run, run.job.labels, level.n_nodes, 2 * (i64)level.n_nodes);
}

// A node can be too light for the search to see. Single moves judge each by its own edges.
DEVICE void settle_light_nodes(Run& run) {
    const Level level = job_graph(run);
    for (i64 node : run.team.share(level.n_nodes)) run.community[node] = run.job.labels[node];
    move_nodes(run, level, potts(run, level));
    for (i64 node : run.team.share(level.n_nodes)) run.job.labels[node] = run.community[node];
}

KERNEL(combo, ComboArgs) {
    run_jobs(args.detect, [&](Run& start) {
        ComboRun run = {start, {&args.space, block_index()}, 1e-6 * start.job.mean_weight};
        recombine(run);
        if (sizeof(Weight) > 4) settle_light_nodes(run);
    });
}
