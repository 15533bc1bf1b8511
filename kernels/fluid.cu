// Fluid communities (Pares and others): each node joins the fluid that has the greatest share of its members among
// that node and its neighbours.
//
// A fluid is numbered by the node where it began. `community_mass` holds its size, and `number` how many of its nodes
// in the present slice chose to leave. The label n_nodes marks a node that no fluid has reached.
#include "detection/components.cuh"
#include "detection/tally.cuh"

// The outcomes for a node that joins no other fluid.
// It wavers if a small change in the fluids' sizes could draw it away.
constexpr int STAYS = -1, WAVERS = -2;
constexpr int MAX_SWEEPS = 1000;

// Start the fluids at random nodes. A fluid cannot leave its component, so each component gets a share of the fluids by
// its size, and at least one. An isolated node thus gets a fluid of its own.
DEVICE void start_fluids(Run& run, const Level& level) {
    find_components(run, level);
    const int* component = run.subcommunity;
    u32 *share = run.subcommunity_mass, *cutoff = run.subcommunity_boundary, *count = run.number;
    int* rank = run.choice;
    fill(run.team, count, level.n_nodes, 0u);
    run.sync();
    const u32 salt = run.new_salt();
    u32 n_linked = 0;
    for (i64 node : run.team.share(level.n_nodes)) {
        rank[node] = shuffled(salt, (u32)node, level.n_nodes);
        atomic_add(count + component[node], 1u);
        n_linked += level.degree((int)node) > 0;
    }
    add_from_warp(&run.shared.counter, n_linked);
    n_linked = greater(run.take_counter(), 1u);
    int* roots = run.queue;
    for (i64 node : run.team.share(level.n_nodes)) {
        append_if(component[node] == node, roots, &run.shared.counter, (int)node);
        share[node] = greater((u32)rint((double)run.job.n_spins * count[node] / n_linked), 1u);
        cutoff[node] = count[node] = 0;
    }
    const u32 n_components = run.take_counter();
    // For each component, find the highest cutoff such that at most its share of its nodes rank below it,
    // one bit at a time.
    u32 bit = 1;
    while (2 * bit <= (u32)level.n_nodes) bit *= 2;
    for (; bit > 0; bit /= 2) {
        allow_stop(level.n_nodes);
        for (i64 node : run.team.share(level.n_nodes)) {
            if ((u32)rank[node] < (cutoff[component[node]] | bit)) atomic_add(count + component[node], 1u);
        }
        run.sync();
        for (i64 index : run.team.share(n_components)) {
            const int root = roots[index];
            if (count[root] <= share[root]) cutoff[root] |= bit;
            count[root] = 0;
        }
        run.sync();
    }
    for (i64 node : run.team.share(level.n_nodes)) {
        run.job.labels[node] = (u32)rank[node] < cutoff[component[node]] ? (int)node : level.n_nodes;
    }
    fill(run.team, run.community_mass, level.n_nodes + 1, 1u);
    run.sync();
}

// The share of a fluid's members that a node sees. Shares are compared by cross-multiplying, which is exact.
struct Pull {
    int fluid;
    u32 count;
    u32 size;
};

// For one warp. Return the fluid that a node joins, STAYS or WAVERS.
DEVICE int choose_fluid(const Run& run, const Level& level, int node, u32 salt) {
    const int own = run.job.labels[node];
    Pull best = {own, 0, 1};
    const auto weigh = [&](int fluid, u32 count, u32 size) {
        const i64 lead = (i64)count * best.size - (i64)best.count * size;
        const bool wins = 2 * lead + ((fluid ^ salt) * 0x9E3779B1u > (best.fluid ^ salt) * 0x9E3779B1u) > 0;
        best = {wins ? fluid : best.fluid, wins ? count : best.count, wins ? size : best.size};
    };
    const Tally tally = survey(run, level, node, [&](int other) { return run.job.labels[other]; });
    const u32 n_alike = tally.weight_of(own);
    tally.drain([&](int fluid, u32 count) {
        weigh(fluid, count * ((fluid != own) & (fluid != level.n_nodes)), run.community_mass[fluid]);
    });
    for (int mask = WARP / 2; mask > 0; mask /= 2) {
        weigh(from_partner(best.fluid, mask), from_partner(best.count, mask), from_partner(best.size, mask));
    }
    if (best.count == 0) return STAYS;
    const u64 leaving = (u64)best.count * run.community_mass[own];
    const u64 staying = (u64)(n_alike + 1) * best.size;
    if (own == level.n_nodes || leaving > staying) return best.fluid;
    return leaving + leaving / 8 >= staying ? WAVERS : STAYS;
}

// Move the nodes of a slice to the fluids that they chose. Return how many of this thread's had none before.
DEVICE u32 flow(const Run& run, const Level& level, const Slices& slices, int slice) {
    int* labels = run.job.labels;
    u32* size = run.community_mass;
    u32* n_leaving = run.number;
    u32 n_reached = 0;
    run.sync();
    // A fluid's last node never leaves it, but its last few could leave together. In that case they all wait.
    for (i64 index : slices.by_thread(run.team, slice)) {
        const int own = labels[slices.nodes[index]];
        if (run.choice[index] >= 0 && n_leaving[own] == size[own]) run.choice[index] = WAVERS;
    }
    run.sync();
    for (i64 index : slices.by_thread(run.team, slice)) {
        const int node = slices.nodes[index];
        const int own = labels[node];
        const int choice = run.choice[index];
        if (choice != STAYS) atomic_exchange(n_leaving + own, 0u);
        if (choice < 0) continue;
        if (own == level.n_nodes) ++n_reached;
        else atomic_add(size + own, ~0u);
        atomic_add(size + choice, 1u);
        labels[node] = choice;
    }
    run.sync();
    return n_reached;
}

// Queue the visited nodes that wavered or moved, and the neighbours of those that moved. Return how many there are.
DEVICE int queue_unsettled(const Run& run, const Level& level, const int* visited, int n_visited) {
    const auto queue = [&](int node) {
        append_if(atomic_exchange(run.flags + node, 1u) == 0, run.queue, &run.shared.counter, node);
    };
    for (i64 index : run.team.share_by_warp(n_visited)) {
        if (run.choice[index] != STAYS && lane_index() == 0) queue(visited[index]);
        if (run.choice[index] < 0) continue;
        for (i64 arc : level.arcs(visited[index])) queue(level.target[arc]);
    }
    const int n_queued = run.take_counter();
    for (i64 index : run.team.share(n_queued)) run.flags[run.queue[index]] = 0;
    return n_queued;
}

DEVICE void spread_fluids(Run& run) {
    const Level level = job_graph(run);
    start_fluids(run, level);
    fill(run.team, run.flags, level.n_nodes, 0u);
    fill(run.team, run.number, level.n_nodes + 1, 0u);
    int n_listed = level.n_nodes;
    // Sweeps that reach new nodes are not limited, since they always end. The other sweeps have a budget of visits.
    for (i64 n_spare = (i64)MAX_SWEEPS * (level.n_nodes + N_SLICES); n_spare > 0;) {
        const bool is_full = n_listed == level.n_nodes;
        const Slices slices = deal(run, is_full ? nullptr : run.queue, n_listed, new_shuffle(run, n_listed));
        const u32 salt = run.new_salt();
        u32 n_moved = 0, n_reached = 0;
        for (int slice = 0; slice < slices.count; ++slice) {
            if (slices.first(slice) == slices.ends[slice]) continue;
            for (i64 index : slices.by_warp(run.team, slice)) {
                look_ahead(
                    level, slices.nodes, index, n_listed, [&](int node) { prefetch(run.job.labels + node); },
                    [&](int other) { prefetch(run.job.labels + other); }, [](int) {});
                const int node = slices.nodes[index];
                const int choice = choose_fluid(run, level, node, hash_of(salt, node));
                if (lane_index() != 0) continue;
                run.choice[index] = choice;
                n_moved += choice >= 0;
                const int own = run.job.labels[node];
                if (choice >= 0 && own != level.n_nodes) atomic_add(run.number + own, 1u);
            }
            n_reached += flow(run, level, slices, slice);
        }
        add_from_warp(&run.shared.counter, n_reached);
        if (run.take_counter() == 0) n_spare -= n_listed + N_SLICES;
        add_from_warp(&run.shared.counter, n_moved);
        n_moved = run.take_counter();
        if (n_moved == 0 && is_full) break;
        // When few nodes have moved, visit only those that may be affected.
        // Only a full sweep can show that no node will move.
        const bool are_few = n_moved > 0 && n_moved < level.n_nodes / 32u;
        n_listed = are_few ? queue_unsettled(run, level, slices.nodes, n_listed) : level.n_nodes;
    }
    renumber(run, run.job.labels, level.n_nodes, level.n_nodes);
}

KERNEL(fluid, DetectArgs) {
    run_jobs(args, [](Run& run) { spread_fluids(run); });
}
