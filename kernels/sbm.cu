// The degree-corrected block model of least description length, plain or nested.
//
// The search starts from few enough blocks for a matrix to hold their counts: once from small communities, and once
// from sets of nodes that link alike but not to each other. The best blocks are then cut up and merged again, until
// that no longer helps. Between those rounds, the nested model searches each higher level in turn.
//
// The job's n_spins is the most blocks that there is room for. Its labels have a row for each of the n_rounds lowest
// levels. In sbm.cu and sbm/, a block is a community of the model, and not a block of threads.
#define LARGE_PROGRAM
#include "sbm/levels.cuh"
#include "sbm/starts.cuh"

// A round that shortens the description by less than this counts as a failure.
constexpr double LEAST_NATS_PER_EDGE = 0.005;

struct BlockArgs {
    DetectArgs detect;
    BlockSpace space;
};

// Set up the tables that never change during a search, and start with one block at every level.
STAGE Search open_search(const Run& run, const Level graph, BlockSpace space, bool is_nested) {
    const i64 n_arcs = graph.first_arc[graph.n_nodes];
    // The space has room for the launch's largest job, and no result may depend on that.
    const i64 stride = space.block_room;
    space.block_room = run.job.n_spins;
    for (i64 number : run.team.share(n_arcs + 1)) space.factorials[number] = stirling(number);
    for (i64 node : run.team.share(graph.n_nodes)) space.degree_class[node] = graph.degree((int)node);
    fill(run.team, space.parent, 2 * (i64)graph.n_nodes, 0);
    fill(run.team, space.best_higher, stride * space.level_room, 0);
    run.sync();
    const int n_degrees = renumber(run, space.degree_class, graph.n_nodes, graph.n_nodes);
    const BlockModel model = {{}, space, {space.factorials, n_arcs + 1, run.job.table}, run.community_mass, n_degrees, is_nested};
    Hierarchy best = {space.best_lowest, space.best_higher, stride, {}};
    for (int& count : best.n_blocks) count = 1;
    // In the plain model, more blocks than this never shorten the description, not even for a ring of cliques.
    const int start_room = lesser(run.job.n_spins, (int)(1.5 * sqrt(n_arcs / 2.0)) + 16);
    const Length least_step = (Length)(LEAST_NATS_PER_EDGE * UNITS_PER_NAT * (n_arcs / 2));
    return {model, best, start_room, least_step};
}

// Give each node its block at each level. A node without edges is alone in all of them.
STAGE void write_levels(const Run& run, const Level graph, const Search& search) {
    number_in_order(run, run.community, graph.n_nodes);
    for (int depth = 0; depth < run.job.n_rounds; ++depth) {
        int* const labels = run.job.labels + (i64)depth * graph.n_nodes;
        for (i64 node : run.team.share(graph.n_nodes)) {
            const bool is_alone = graph.degree((int)node) == 0;
            if (!is_alone) run.community[node] = search.best.blocks(depth)[run.community[node]];
            labels[node] = is_alone ? graph.n_nodes + (int)node : run.community[node];
        }
        renumber(run, labels, graph.n_nodes, 2 * (i64)graph.n_nodes);
    }
}

STAGE void descend_from_walks(Run& run, const Level graph, Search& search) {
    start_from_walks(run, graph, search.start_room);
    enter_graph(run, graph, search);
    search.keeps_apart = true;
    settle_all(run, graph, search);
    descend(run, graph, search, 1);
    search.keeps_apart = false;
}

STAGE void descend_from_communities(Run& run, const Level graph, Search& search) {
    start_from_communities(run, graph, search.start_room);
    fill(run.team, search.space.parent, 2 * (i64)graph.n_nodes, 0);
    enter_graph(run, graph, search);
    settle_all(run, graph, search);
    if (search.is_nested) descend_under_new_levels(run, graph, search, 1);
    else descend(run, graph, search, 1);
}

STAGE void cut_until_no_gain(Run& run, const Level graph, Search& search) {
    for (int cut = 0, n_failures = 0; n_failures < N_CUTS; cut = (cut + 1) % N_CUTS) {
        const Length before = search.least;
        const int floor = search.best.n_blocks[0];
        cut_blocks(run, graph, search, cut);
        if (search.is_nested && cut == BY_DEGREE) {
            descend_under_new_levels(run, graph, search, floor);
        } else {
            descend(run, graph, search, floor);
            if (search.is_nested && search.least < before) search_higher_levels(run, graph, search, false);
        }
        if (search.best.n_blocks[0] > search.start_room) {
            // The graph has more blocks than the start allowed.
            // Cuts would find the others only slowly, so start again with more.
            search.start_room = (int)search.space.block_room;
            descend_from_communities(run, graph, search);
        }
        n_failures = before - search.least > search.least_step ? 0 : n_failures + 1;
    }
}

// A node tries only a few blocks at each visit, so where blocks are blurred moves go on gaining for a long time.
STAGE void polish(Run& run, const Level graph, Search& search) {
    go_back_to_best(run, graph, search);
    search.least_step /= 50;
    settle_all(run, graph, search);
    descend(run, graph, search, search.n_blocks);
    if (search.is_nested) search_higher_levels(run, graph, search, false);
}

DEVICE void run_block_model(const BlockArgs& args, bool is_nested) {
    run_jobs(args.detect, [&](Run& run) {
        const Level graph = job_graph(run);
        Search search = open_search(run, graph, {&args.space, block_index()}, is_nested);
        if (graph.first_arc[graph.n_nodes] > 0) {
            descend_from_walks(run, graph, search);
            descend_from_communities(run, graph, search);
            cut_until_no_gain(run, graph, search);
            polish(run, graph, search);
        }
        write_levels(run, graph, search);
    });
}

KERNEL(sbm, BlockArgs) { run_block_model(args, false); }

KERNEL(sbm_nested, BlockArgs) { run_block_model(args, true); }
