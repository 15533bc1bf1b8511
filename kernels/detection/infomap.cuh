// Infomap's search: merge upwards, and then move single nodes and submodules in turn, until little is gained.
#pragma once
#include "climbing.cuh"
#include "components.cuh"
#include "map_equation.cuh"

// The search ends when a round saves less than this share of the description length with one module.
constexpr double LEAST_SAVING = 1e-5;
// Lengths are in nats for each step of the walk, and are summed as multiples of this.
constexpr double LENGTH_UNIT = 0x1p-54;

// What the search for submodules keeps in run.extra: five arrays. The table of logarithms follows them.
struct Modules {
    i64* of_node;  // by node of the job's graph
    i64* of_merged;  // by node of the present level
    i64* leaving;  // by module, as are `cut` and `saving`
    i64* cut;
    i64* saving;
};

// The map equation inside each module, taken on its own. A module's index codebook also has a word for leaving it.
template <class Masses> struct Submodules : MapEquation<Masses, true> {
    Modules modules;
    Level graph;

    DEVICE void weigh(int node, Weight inside, Weight* masses) const {
        const Weight strength = graph.strength(node);
        Masses::weigh(node, strength, masses);
        masses[Masses::width] = strength - inside;
        atomic_add(modules.leaving + modules.of_node[node], (i64)(strength - inside));
    }
    DEVICE void start_level(const Run& run, const Level&) const {
        for (i64 node : run.team.share(graph.n_nodes)) {
            publish(modules.of_merged + run.job.labels[node], modules.of_node[node]);
            modules.cut[node] = 2 * modules.leaving[node];
        }
    }
    DEVICE void add_cut(int node, i64 change) const { atomic_add(modules.cut + modules.of_merged[node], change); }
    DEVICE i64 cut_around(int node, const Totals&) const { return modules.cut[modules.of_merged[node]]; }
};

// Split the modules that submodules describe better. Return the level of the submodules, each in its module.
template <class Masses> DEVICE Level split_modules(Run& run, const MapEquation<Masses>& goal, const Level& top, double unit) {
    const Level graph = job_graph(run);
    const i64 n_nodes = graph.n_nodes;
    const Modules modules = {run.extra, run.extra + n_nodes, run.extra + 2 * n_nodes, run.extra + 3 * n_nodes,
                             run.extra + 4 * n_nodes};
    for (i64 node : run.team.share(n_nodes)) {
        modules.of_node[node] = run.job.labels[node];
        modules.leaving[node] = 0;
    }
    for (i64 module : run.team.share(top.n_nodes)) {
        const i64 in_use = (i64)top.strength((int)module) + top.mass[module * goal.width];
        modules.saving[module] = (i64)(x_ln_x(in_use * unit) / LENGTH_UNIT);
    }
    const int n_modules = top.n_nodes;
    run.sync();
    const Level inside = inside_communities(run, graph, run.job.labels, 0);
    const Submodules<Masses> within = {{goal, false, goal.table, goal.table_size}, modules, graph};
    number_in_order(run, run.job.labels, graph.n_nodes);
    const Level submodules = climb(run, inside, within, false);

    for (i64 submodule : run.team.share(submodules.n_nodes)) {
        const Cluster own = {submodules.mass + submodule * within.width, submodules.strength((int)submodule)};
        const double length = within.length_of(own, unit);
        atomic_add(modules.saving + modules.of_merged[submodule], -(i64)(length / LENGTH_UNIT));
    }
    run.sync();
    for (i64 node : run.team.share(n_nodes)) {
        const i64 module = modules.of_node[node];
        const bool splits = modules.saving[module] * LENGTH_UNIT > x_ln_x(modules.cut[module] * unit);
        run.subcommunity[node] = splits ? n_modules + run.job.labels[node] : (int)module;
        run.community[node] = (int)module;
    }
    const int n_submodules = renumber(run, run.subcommunity, graph.n_nodes, (i64)n_modules + submodules.n_nodes);
    weigh_nodes(run, graph, goal);
    number_in_order(run, run.job.labels, graph.n_nodes);
    return merge_within(run, graph, goal, run.subcommunity, n_submodules);
}

// Return the description length with a level's nodes as the modules, minus the length with a single module.
template <class Goal> DEVICE double description_length(const Run& run, const Level& top, const Goal& goal, double unit) {
    i64 length = 0;
    i64 cut = 0;
    for (i64 module : run.team.share(top.n_nodes)) {
        const Cluster own = {top.mass + module * goal.width, top.strength((int)module)};
        length += (i64)(goal.length_of(own, unit) / LENGTH_UNIT);
        cut += own.boundary;
    }
    length = run.sum(length);
    return length * LENGTH_UNIT + x_ln_x(run.sum(cut) * unit);
}

template <class Masses> DEVICE void run_infomap(Run& run, Masses masses) {
    const Level graph = job_graph(run);
    double* const table = (double*)run.extra + 5 * (i64)graph.n_nodes;
    const i64 table_size = sizeof(Weight) == 4 ? 4 * (i64)graph.n_nodes + 256 : 0;
    for (i64 x : run.team.share(table_size)) table[x] = x_ln_x(x);
    MapEquation<Masses> goal = {masses, true, table, table_size};
    const double unit = 1 / total_weight(run, graph);
    weigh_nodes(run, graph, goal);
    i64 entropy = 0;
    for (i64 node : run.team.share(graph.n_nodes)) {
        const Cluster own = {graph.mass + node * goal.width, 0};
        entropy -= (i64)(x_ln_x((own.mass() - goal.surplus(own)) * unit) / LENGTH_UNIT);
    }
    const double least_saving = LEAST_SAVING * LENGTH_UNIT * run.sum(entropy);

    number_in_order(run, run.job.labels, graph.n_nodes);
    Level top = graph;
    double length = 1e300;
    for (int round = 0; top.n_nodes > 1; ++round) {
        goal.is_first_round = round == 0;
        const bool splits = round > 0 && round % 2 == 0;
        top = climb_from(run, splits ? split_modules(run, goal, top, unit) : start_climb(run, graph, goal), goal, false);
        const double before = length;
        length = description_length(run, top, goal, unit);
        if (round >= 2 && length >= before - least_saving) break;
    }
    if (length <= 0 || top.n_nodes == graph.n_nodes) return;
    // The modules describe the walk no better than a single one would, so return the connected components.
    find_components(run, graph);
    for (i64 node : run.team.share(graph.n_nodes)) run.job.labels[node] = run.subcommunity[node];
    renumber(run, run.job.labels, graph.n_nodes, graph.n_nodes);
}
