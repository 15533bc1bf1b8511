// Reichardt and Bornholdt's Potts model with the configuration null model, annealed by heat-bath updates.
// Variants: WEIGHTED
// A warp has all 32 lanes here, since it scores 32 spins at once.
#define LANES 32
#include "common/wide.cuh"
#include "detection/moving.cuh"

constexpr double COOLING = 0.99;
constexpr double HEATING = 1.1;
constexpr double FINAL_TEMPERATURE = 0.01;
// The most offsets at which a node can start reading the noise. With so few, the noise stays in the cache.
constexpr int MAX_OFFSETS = 2048;
// Nodes of this degree or more are not sorted by it.
constexpr int MAX_SORTED_DEGREE = 255;

// What the nodes of a slice decide from. Both arrays have room for whole Wides.
struct Bath {
    const Level& level;
    const Potts& goal;
    int n_spins;
    int n_offsets;
    float* masses;  // [n_spins]: the total mass of each spin's nodes
    // Gumbel noise times the temperature, drawn anew for each sweep. A node reads a number for each spin, from a random
    // offset on. The spin of the best score plus noise is then drawn with probability proportional to exp(score / T).
    float* noise;  // [n_offsets + n_spins]

    DEVICE int n_padded() const { return (n_spins + N_PLACES - 1) / N_PLACES * N_PLACES; }
};

DEVICE Bath new_bath(const Run& run, const Level& level, const Potts& goal) {
    // Borrow two arrays that annealing does not use. Each has two entries for each node or spin, and at least 512.
    float* masses = (float*)run.community_boundary;
    float* noise = (float*)run.number;
    const int n_offsets = greater(lesser(level.n_nodes, MAX_OFFSETS) - N_PLACES, N_PLACES);
    return {level, goal, run.job.n_spins, n_offsets, masses, noise};
}

// For one warp. Return the weight of a node's arcs to each of these spins.
DEVICE Wide<float> links_to(const Run& run, const Level& level, int node, Wide<int> spins) {
    // Sum whole numbers, so that the order of the arcs does not matter.
    // Weights are shifted down until the sum fits an int.
    const int shift = level.weight ? greater((int)(bits_of((double)level.mass[node]) >> 52) - 1023 - 29, 0) : 0;
    Wide<int> links = everywhere(0);
    for (u32 arc = level.first_arc[node]; arc < level.stop_arc[node]; ++arc) {
        const int weight = sizeof(Weight) > 4 ? (int)(level.weight[arc] >> shift) : 1;
        links = if_equal(spins, everywhere(run.community[level.target[arc]]), links + weight, links);
    }
    return converted<float>(links) * (float)((i64)1 << shift);
}

// For one warp.
DEVICE int draw_spin(const Run& run, const Bath& bath, int node, u32 hash) {
    const float mass = (float)bath.level.mass[node];
    const float penalty = (float)(bath.goal.scale * bath.level.mass[node]);
    const float* noise = bath.noise + scale_hash(hash, bath.n_offsets);
    int best_rank = 0;
    int best = NONE;
    for (int first = 0; first < bath.n_spins; first += N_PLACES) {
        const Wide<int> spins = place_numbers() + first;
        const Wide<float> masses = load_wide(bath.masses + first);
        const Wide<float> others = if_equal(spins, everywhere(run.community[node]), masses - mass, masses);
        const Wide<float> scores = links_to(run, bath.level, node, spins) + (load_wide(noise + first) - penalty * others);
        const int rank = max_of(if_less(spins, everywhere(bath.n_spins), ranks_of(scores), everywhere(-INT_LIMIT)));
        if (best != NONE && rank <= best_rank) continue;
        best = first + place_of_rank(rank);
        best_rank = rank;
    }
    return best;
}

// Update each node of a slice. Return how many of them this thread has counted as changed.
DEVICE u32 update_slice(const Run& run, const Bath& bath, const Slices& slices, int slice, u32 salt) {
    for (i64 spin : run.team.share(bath.n_padded())) bath.masses[spin] = spin < bath.n_spins ? (float)run.community_mass[spin] : 0;
    run.sync();
    for (i64 index : slices.by_warp(run.team, slice)) {
        const int node = slices.nodes[index];
        const int spin = draw_spin(run, bath, node, hash_of(salt, node));
        if (lane_index() == 0) run.choice[index] = spin;
    }
    run.sync();
    u32 n_changed = 0;
    for (i64 index : slices.by_thread(run.team, slice)) {
        const int node = slices.nodes[index];
        const int before = run.community[node];
        const int after = run.choice[index];
        if (before == after) continue;
        atomic_add(run.community_mass + before, (Weight)-bath.level.mass[node]);
        atomic_add(run.community_mass + after, bath.level.mass[node]);
        run.community[node] = after;
        ++n_changed;
    }
    run.sync();
    return n_changed;
}

// Update every node several times.
// Return how often nodes changed spin, relative to how often random spins would change.
DEVICE double heat_bath(Run& run, const Bath& bath, double temperature, int n_linked, int n_sweeps) {
    const Slices slices = deal(run, run.queue, n_linked, new_shuffle(run, n_linked));
    i64 n_changes = 0;
    for (int sweep = 0; sweep < n_sweeps; ++sweep) {
        const u32 noise_salt = run.new_salt();
        for (i64 index : run.team.share(bath.n_offsets + bath.n_padded())) {
            bath.noise[index] = (float)temperature * run.gumbel(hash_of(noise_salt, (u32)index));
        }
        const u32 salt = run.new_salt();
        for (int slice = 0; slice < slices.count; ++slice) {
            if (slices.first(slice) < slices.ends[slice]) n_changes += update_slice(run, bath, slices, slice, salt);
        }
    }
    return run.sum(n_changes) / ((double)n_sweeps * greater(n_linked, 1) * (1 - 1.0 / bath.n_spins));
}

// Put the nodes that have edges in run.queue, and return their number. They go by degree, and on the host they keep
// that order within a slice, so that the processor can predict where each loop over arcs ends.
DEVICE int queue_linked_nodes(const Run& run, const Level& level) {
    const Slices by_degree = sort_into_slices(run, level.n_nodes, MAX_SORTED_DEGREE + 1, [&](int node) {
        return lesser<u32>(level.degree(node), MAX_SORTED_DEGREE);
    });
    const int n_isolated = by_degree.ends[0];
    for (i64 index : run.team.share(level.n_nodes - n_isolated)) run.queue[index] = by_degree.nodes[n_isolated + index];
    run.sync();
    return level.n_nodes - n_isolated;
}

DEVICE void anneal(Run& run) {
    const Level level = job_graph(run);
    const Potts goal = potts(run, level);
    weigh_nodes(run, level, goal);
    const u32 salt = run.new_salt();
    for (i64 node : run.team.share(level.n_nodes)) run.community[node] = scale_hash(hash_of(salt, (u32)node), run.job.n_spins);
    const int n_linked = queue_linked_nodes(run, level);
    weigh_communities(run, level, goal, run.job.n_spins);
    const Bath bath = new_bath(run, level, goal);

    // Heat until the spins are nearly random, cool until they are nearly frozen, and then let them settle.
    const double unit = run.job.mean_weight;
    double temperature = unit;
    while (temperature < 1e6 * unit && n_linked > 0 && heat_bath(run, bath, temperature, n_linked, 4) < 0.95) {
        temperature *= HEATING;
    }
    while (temperature > FINAL_TEMPERATURE * unit && heat_bath(run, bath, temperature, n_linked, run.job.n_rounds) > 0.01) {
        temperature *= COOLING;
    }
    // Neighbours in one slice can swap spins for as long as they share it, so each of these sweeps has new slices.
    for (int sweep = 0; sweep < 4; ++sweep) heat_bath(run, bath, 1e-9, n_linked, 1);

    for (i64 node : run.team.share(level.n_nodes)) {
        run.job.labels[node] = level.degree((int)node) > 0 ? run.community[node] : run.job.n_spins + (int)node;
    }
    renumber(run, run.job.labels, level.n_nodes, (i64)run.job.n_spins + level.n_nodes);
}

KERNEL(spinglass, DetectArgs) {
    run_jobs(args, [](Run& run) { anneal(run); });
}
