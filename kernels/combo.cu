// Combo (Sobolevsky, Campari, Belyi and Ratti): from one community, keep making the merge, split or transfer of nodes
// between two communities that raises modularity most.
//
// A community has a number below the node count. Combo borrows these arrays of the Workspace:
//     order         the nodes, listed by community
//     slice_end     where each community starts in that list
//     subcommunity  each community's size
//     choice        each node's place in its community
//     queue         a random rank for each node. Places break ties, so they follow this rank and not the node's number.
// Variants: WEIGHTED
// A warp has all 32 lanes here, since it scans 32 scores at once.
#define LANES 32
#include "combo/search.cuh"
#include "common/wide.cuh"
#include "detection/moving.cuh"

// A row for every block, beside its Workspace.
struct ComboSpace {
    const ComboSpace* all;
    i64 row;
    SIZE(transfer_room);
    SIZE(searches_each);  // for each warp
    SIZE(search_room);    // the nodes, and room to pad and align their scores
    SIZE(bit_room);       // words, for the largest origin that is dense
    ARRAY(Transfer, transfers, transfer_room * 2);
    ARRAY(Member, members, search_room * searches_each * n_warps());
    ARRAY(Standing, standings, search_room * searches_each * n_warps());
    ARRAY(int, tenants, search_room * searches_each * n_warps());
    ARRAY(float, bases, search_room * searches_each * n_warps());
    ARRAY(float, slopes, search_room * searches_each * n_warps());
    ARRAY(u32, bits, bit_room * searches_each * n_warps());
};

struct ComboArgs {
    DetectArgs detect;
    ComboSpace space;
};

struct ComboRun : Run {
    ComboSpace space;
    double least_gain;  // anything less could be rounding error
};

// For one warp. Give a search one of the warp's sets of arrays.
DEVICE Search new_search(const ComboRun& run, const Level& inside, double scale, int which) {
    const ComboSpace& space = run.space;
    const i64 index = thread_index() / WARP * space.searches_each + which;
    const i64 first = index * space.search_room;
    Search search = {};
    search.least_gain = run.least_gain;
    search.sides.target = inside.target;
    search.sides.weight = inside.weight;
    search.sides.scale = scale;
    search.sides.members = space.members + first;
    search.sides.standing = space.standings + first;
    search.sides.gone = space.bits + index * space.bit_room;
    search.sides.neighbours = search.sides.gone + MAX_DENSE_SIZE / 32;
    search.sides.tenant = space.tenants + first;
    search.sides.base = on_cache_line(space.bases + first);
    search.sides.slope = on_cache_line(space.slopes + first);
    return search;
}

// For one thread.
DEVICE Member as_member(const Run& run, const Level& inside, int node, int destination) {
    const Level level = job_graph(run);
    Weight attraction = 0;
    for (u32 arc = level.first_arc[node]; destination != NEW_COMMUNITY && arc < level.stop_arc[node]; ++arc) {
        attraction += (run.community[level.target[arc]] == destination) * level.weight_of(arc);
    }
    return {inside.first_arc[node], inside.stop_arc[node], inside.mass[node], inside.strength(node), attraction};
}

DEVICE const int* nodes_of(const Run& run, int community) { return run.order + run.slice_end[community]; }

// For one warp. Set a search to work on a transfer, from one of its starts.
DEVICE void open_search(const ComboRun& run, const Level& inside, const Transfer& transfer, int start, Search& search) {
    Sides& sides = search.sides;
    sides.size = run.subcommunity[transfer.origin];
    const i64 destination_mass = transfer.destination == NEW_COMMUNITY ? 0 : run.community_mass[transfer.destination];
    sides.mass_gap = destination_mass - (i64)run.community_mass[transfer.origin];
    for (i64 place : lanes(0, sides.size)) {
        sides.members[place] = as_member(run, inside, nodes_of(run, transfer.origin)[place], transfer.destination);
    }
    choose_layout(sides);
    search.transfer = transfer;
    search.transfer.start = NONE;
    search.n_passes = 0;
    search.begin_start(start);
}

// For one warp. Find the best start and the gain of each of the transfers that are `waiting`.
DEVICE void search_transfers(const ComboRun& run, const Level& inside, double scale, Transfer* transfers, Range waiting) {
    Search searches[SEARCHES_AT_ONCE];
    Transfer* records[SEARCHES_AT_ONCE];
    const auto take_next = [&](int which) {
        if (!(waiting != waiting.end())) return false;
        records[which] = transfers + *waiting;
        ++waiting;
        open_search(run, inside, *records[which], 0, searches[which]);
        return true;
    };
    for (int which = 0; which < SEARCHES_AT_ONCE; ++which) searches[which] = new_search(run, inside, scale, which);
    int n_busy = 0;
    while (n_busy < SEARCHES_AT_ONCE && take_next(n_busy)) ++n_busy;
    while (n_busy > 0) {
        advance(searches, n_busy);
        for (int which = n_busy - 1; which >= 0; --which) {
            Search& search = searches[which];
            if (search.n_left > 0 || search.next_pass() || search.next_start(2 + run.job.n_rounds)) continue;
            if (lane_index() == 0) *records[which] = search.transfer;
            if (take_next(which)) continue;
            --n_busy;
            search = searches[n_busy];
            records[which] = records[n_busy];
        }
    }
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
        run.choice[node] = run.number[run.queue[node]];
        run.stop_arc[node] = stop;
        atomic_add(&run.shared.sum, (i64)inside.mass[node]);
    }
    const Weight mass = run.take(run.shared.sum);
    if (run.team.rank == 0) {
        run.subcommunity[community] = size;
        run.community_mass[community] = mass;
    }
    run.sync();
}

DEVICE void list_members(const Run& run, int n_nodes) {
    for (i64 community : run.team.share(n_nodes + 1)) run.slice_end[community] = run.subcommunity[community];
    run.sync();
    scan(run, run.slice_end, n_nodes + 1);
    for (i64 node : run.team.share(n_nodes)) {
        if (run.community[node] != NONE) run.order[run.slice_end[run.community[node]] + run.choice[node]] = (int)node;
    }
    run.sync();
}

// Append a community's split, and its transfers to and from each community that it is linked to, except `listed`. An
// unlinked community is never a better destination than a new one.
DEVICE void list_transfers(const Run& run, int community, int listed, u32 salt, Transfer* transfers) {
    const auto append = [&](int origin, int destination) {
        const u32 own_salt = hash_of(hash_of(salt, origin), destination);
        transfers[atomic_add(&run.shared.counter, 1u)] = {origin, destination, own_salt, 0, 0};
    };
    fill(run.team, run.flags, run.job.n_nodes, 0u);
    run.sync();
    if (run.team.rank == 0 && run.subcommunity[community] > 1) append(community, NEW_COMMUNITY);
    for (i64 place : run.team.share(run.subcommunity[community])) {
        const int node = nodes_of(run, community)[place];
        for (u32 arc = run.job.first_arc[node]; arc < run.job.first_arc[node + 1]; ++arc) {
            const int other = run.community[run.job.target[arc]];
            if (other == community || other == listed || atomic_exchange(run.flags + other, 1u)) continue;
            append(community, other);
            append(other, community);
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
        if (transfers[index].gain == gain && own > pair) {
            pair = own;
            found = index;
        }
    }
    found = warp_max(pair == warp_max(pair) ? found : NONE);
    return found == NONE ? Transfer{} : transfers[found];
}

// For one warp. Return the lowest number that no community has.
DEVICE int unused_community(const Run& run) {
    int lowest = INT_LIMIT;
    for (i64 community : lanes(0, run.job.n_nodes)) {
        if (run.subcommunity[community] == 0) lowest = lesser(lowest, (int)community);
    }
    return -warp_max(-lowest);
}

// Only a transfer's gain is kept, so one warp repeats its search to learn which nodes go.
DEVICE void make_transfer(const ComboRun& run, const Level& inside, double scale, Transfer transfer, int destination) {
    if (run.team.rank < WARP) {
        Search search = new_search(run, inside, scale, 0);
        open_search(run, inside, transfer, transfer.start, search);
        do advance(&search, 1);
        while (search.next_pass());
        for (i64 place : lanes(0, search.sides.size)) {
            if (search.sides.standing[place].way < 0) run.community[nodes_of(run, transfer.origin)[place]] = destination;
        }
    }
    run.sync();
}

DEVICE void recombine(ComboRun& run) {
    const Level level = job_graph(run);
    const Level inside = {level.n_nodes, level.first_arc, run.stop_arc, run.target, level.weight ? run.weight : nullptr, level.mass, 0};
    const Potts goal = potts(run, level);
    // In single precision, a GPU would take a smaller penalty for 0 and the host would not.
    const double scale = goal.scale < 1e-30 ? 0 : goal.scale;
    weigh_nodes(run, level, goal);
    const u32 rank_salt = run.new_salt();
    for (i64 node : run.team.share(level.n_nodes)) {
        run.community[node] = level.degree((int)node) > 0 ? 0 : NONE;
        run.queue[node] = shuffled(rank_salt, (u32)node, level.n_nodes);
    }
    fill(run.team, run.subcommunity, level.n_nodes + 1, 0);
    run.sync();

    Transfer* transfers = run.space.transfers;
    Transfer* earlier = transfers + run.space.transfer_room;
    u32 n_transfers = 0;
    // The two communities that changed last.
    int origin = 0, destination = 1;
    while (true) {
        survey_community(run, inside, origin);
        survey_community(run, inside, destination);
        list_members(run, level.n_nodes);
        // Transfers that involve neither of those communities still gain the same, so keep them.
        for (i64 index : run.team.share(n_transfers)) {
            const Transfer& transfer = earlier[index];
            const bool is_stale = transfer.origin == origin || transfer.origin == destination ||
                                  transfer.destination == origin || transfer.destination == destination;
            if (!is_stale && transfer.gain > run.least_gain) transfers[atomic_add(&run.shared.counter, 1u)] = transfer;
        }
        const u32 n_kept = run.take_counter();
        const u32 salt = run.new_salt();
        list_transfers(run, origin, NONE, salt, transfers + n_kept);
        list_transfers(run, destination, origin, salt, transfers + n_kept);
        n_transfers = n_kept + run.take_counter();
        search_transfers(run, inside, scale, transfers, run.team.share_by_warp(n_kept, n_transfers));
        run.sync();

        const Transfer best = best_transfer(transfers, n_transfers);
        if (best.gain <= run.least_gain) break;
        origin = best.origin;
        destination = best.destination == NEW_COMMUNITY ? unused_community(run) : best.destination;
        make_transfer(run, inside, scale, best, destination);
        Transfer* const spare = earlier;
        earlier = transfers;
        transfers = spare;
    }

    for (i64 node : run.team.share(level.n_nodes)) {
        run.job.labels[node] = run.community[node] != NONE ? run.community[node] : level.n_nodes + (int)node;
    }
    renumber(run, run.job.labels, level.n_nodes, 2 * (i64)level.n_nodes);
}

// In a weighted graph a node can be too light for the search to notice. Single moves judge each node by its own edges.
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
