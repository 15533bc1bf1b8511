// Passing from level to level of the nested model.
#pragma once
#include "../detection/merging.cuh"
#include "search.cuh"

// Turn to the lowest level.
STAGE void enter_graph(const Run& run, const Level graph, Search& search) {
    weigh_nodes(run, graph, (const BlockModel&)search);
    int n_linked = 0;
    for (i64 node : run.team.share(graph.n_nodes)) {
        if (!has_edges(graph, node)) continue;
        ++n_linked;
        atomic_max(&run.shared.counter, (u32)node);
    }
    fill(run.team, search.space.contact, graph.n_nodes, (int)run.take_counter());
    search.depth = 0;
    search.n_linked = (int)run.sum(n_linked);
    search.n_parents = search.best.n_blocks[1];
}

// Turn to the level whose nodes are the best blocks of this one, and return it.
STAGE Level enter_next_level(const Run& run, const Level level, Search& search) {
    const Level next = merge(run, level, search.width, search.best.blocks(search.depth), search.best.n_blocks[search.depth]);
    Weight* const masses = run.mass + next.depth % 2 * run.node_room * run.width;
    for (i64 node : run.team.share(next.n_nodes)) {
        masses[2 * node + 1] = 1;
        run.outer[node] = masses[2 * node] - next.strength((int)node);
    }
    run.sync();
    search.depth = next.depth;
    search.n_linked = next.n_nodes;
    search.n_parents = search.best.n_blocks[next.depth + 1];
    return next;
}

// Measure the best blocks of a level that has just been entered, and drop any that have become empty.
STAGE void measure_best(const Run& run, const Level level, Search& search) {
    go_back_to_best(run, level, search);
    search.least = NO_LENGTH;
    keep_if_best(run, level, search);
}

// Make each node a block, with the parent that its best block has.
DEVICE void start_from_nodes(const Run& run, const Level& level, const Search& search) {
    const Hierarchy& best = search.best;
    for (i64 node : run.team.share(level.n_nodes)) search.space.parent[node] = best.blocks(search.depth + 1)[best.blocks(search.depth)[node]];
    number_in_order(run, run.community, level.n_nodes);
}

// Search each higher level in turn, and come back to the lowest. The first higher level is the slowest to search, so it
// starts again from single nodes only with `restarts_first`.
STAGE void search_higher_levels(Run& run, const Level graph, Search& search, bool restarts_first) {
    // Merging follows the job's labels from level to level, so they must name nodes.
    number_in_order(run, run.job.labels, graph.n_nodes);
    const int* const n_best = search.best.n_blocks;
    Level level = graph;
    while (search.depth + 2 < MAX_LEVELS && (n_best[search.depth] > 1 || n_best[search.depth + 1] > 1)) {
        level = enter_next_level(run, level, search);
        measure_best(run, level, search);
        if (level.n_nodes == 1) continue;
        if (restarts_first || search.depth > 1 || search.n_blocks == 1) {
            start_from_nodes(run, level, search);
            settle(run, level, search, 0);
            descend(run, level, search, 1);
        }
        cut_blocks(run, level, search, ALONG_EDGES);
        descend(run, level, search, n_best[search.depth]);
    }
    enter_graph(run, graph, search);
    measure_best(run, graph, search);
}

// Many small blocks shorten the description only under higher levels that were made for them. So fit the higher levels
// to the blocks in run.community, however long the description is at first, and then descend. Undo it all unless the
// result is at least as short as before.
STAGE void descend_under_new_levels(Run& run, const Level graph, Search& search, int floor) {
    const int n_higher_levels = (int)search.space.level_room;
    Hierarchy spare = {search.space.spare_lowest, search.space.spare_higher, search.best.block_room, {}};
    copy_hierarchy(run, n_higher_levels, search.best, spare);
    const Length before = search.least;
    search.least = NO_LENGTH;
    keep_if_best(run, graph, search);
    search_higher_levels(run, graph, search, true);
    descend(run, graph, search, floor);
    search_higher_levels(run, graph, search, false);
    if (search.least <= before) return;
    copy_hierarchy(run, n_higher_levels, spare, search.best);
    search.least = before;
    search.n_parents = spare.n_blocks[1];
}
