// Reichardt and Bornholdt's Potts model with the configuration null model, annealed by heat-bath updates.
// Variants: WEIGHTED
#include "detection/moving.cuh"

constexpr double COOLING = 0.99;
constexpr double HEATING = 1.1;
constexpr double FINAL_TEMPERATURE = 0.01;

// For one warp. Draw a spin with probability proportional to exp(gain / temperature).
DEVICE int draw_spin(const Run& run, const Level& level, const Potts& goal, double temperature, int node, u32 salt) {
    const Tally tally = survey(run, level, node, [&](int other) { return run.community[other]; });
    const int own = run.community[node];
    const double penalty = goal.scale * level.mass[node];
    double best_score = -1e300;
    int best = 0;
    for (i64 spin : lanes(0, run.job.n_spins)) {
        const Weight others = run.community_mass[spin] - (spin == own ? level.mass[node] : 0);
        const double score = tally.weight_of((int)spin) - penalty * others + temperature * run.gumbel(hash_of(salt, (u32)spin));
        best = score > best_score ? (int)spin : best;
        best_score = greater(best_score, score);
    }
    tally.drain([](int, Weight) {});
    const bool has_best = best_score == warp_max(best_score);
    return -warp_max(has_best ? -best : -INT_LIMIT);
}

// Update every node several times. Return how often one changed, against how often one would at random.
DEVICE double heat_bath(Run& run, const Level& level, const Potts& goal, double temperature, int n_linked, int n_sweeps) {
    double n_changes = 0;
    for (int sweep = 0; sweep < n_sweeps; ++sweep) {
        const Slices slices = deal(run, run.queue, n_linked, new_shuffle(run, n_linked));
        const u32 salt = run.new_salt();
        u32 n_changed = 0;
        for (int slice = 0; slice < slices.count; ++slice) {
            for (i64 index : slices.by_warp(run.team, slice)) {
                const int node = slices.nodes[index];
                const int spin = draw_spin(run, level, goal, temperature, node, hash_of(salt, node));
                const bool changes = spin != run.community[node];
                if (lane_index() == 0) run.choice[index] = changes ? spin : NONE, n_changed += changes;
            }
            apply_moves(run, level, goal, slices, slice);
            run.sync();
        }
        add_from_warp(&run.shared.counter, n_changed);
        n_changes += run.take_counter();
    }
    return n_changes / ((double)n_sweeps * greater(n_linked, 1) * (1 - 1.0 / run.job.n_spins));
}

DEVICE void anneal(Run& run) {
    const Level level = job_graph(run);
    const Potts goal = potts(run, level);
    weigh_nodes(run, level, goal);
    const u32 salt = run.new_salt();
    for (i64 node : run.team.share(level.n_nodes)) {
        run.community[node] = scale_hash(hash_of(salt, (u32)node), run.job.n_spins);
        append_if(level.degree((int)node) > 0, run.queue, &run.shared.counter, (int)node);
    }
    const int n_linked = run.take_counter();
    weigh_communities(run, level, goal, run.job.n_spins);

    // Heat until the spins are nearly random, cool until they are nearly frozen, and then let them settle.
    const double unit = run.job.mean_weight;
    double temperature = unit;
    while (temperature < 1e6 * unit && n_linked > 0 && heat_bath(run, level, goal, temperature, n_linked, 4) < 0.95) {
        temperature *= HEATING;
    }
    while (temperature > FINAL_TEMPERATURE * unit && heat_bath(run, level, goal, temperature, n_linked, run.job.n_rounds) > 0.01) {
        temperature *= COOLING;
    }
    heat_bath(run, level, goal, 1e-9, n_linked, 4);

    for (i64 node : run.team.share(level.n_nodes)) {
        run.job.labels[node] = level.degree((int)node) > 0 ? run.community[node] : run.job.n_spins + (int)node;
    }
    renumber(run, run.job.labels, level.n_nodes, (i64)run.job.n_spins + level.n_nodes);
}

KERNEL(spinglass, DetectArgs) {
    run_jobs(args, [](Run& run) { anneal(run); });
}
