// Searching one level, as in Peixoto (2014): merge the blocks that cost least, move single nodes, and repeat, keeping
// the best on the way. The best blocks can then be cut up and merged again.
#pragma once
#include "hierarchy.cuh"
#include "mergers.cuh"
#include "moves.cuh"
#include "sides.cuh"

constexpr int MAX_SWEEPS = 3;
constexpr Length NO_LENGTH = (Length)1 << 62;

// A length here is that of the level being searched and those above it.
struct Search : BlockModel {
    Hierarchy best;
    int start_room;            // the most blocks that a start or a cut into sides aims for
    Length least_step;         // a smaller gain is not worth another round
    Length length = 0;         // of run.community
    Length least = NO_LENGTH;  // of the best blocks
};

// Number the blocks that have edges from 0, and count them afresh. Their numbers were below `limit`.
STAGE void recount(const Run& run, const Level level, Search& search, i64 limit) {
    int* const parent = search.space.parent;
    for (i64 node : run.team.share(level.n_nodes)) {
        // A node without edges is kept in the block of a node that has some, so that it forms no block of its own.
        if (!has_edges(level, node)) run.community[node] = run.community[search.space.contact[node]];
        run.choice[node] = parent[run.community[node]];
    }
    search.n_blocks = renumber(run, run.community, level.n_nodes, limit);
    for (i64 node : run.team.share(level.n_nodes)) publish(parent + run.community[node], run.choice[node]);
    count_blocks(run, level, search);
    search.length = own_length(run, search) + length_above(run, search, search.best);
}

STAGE void keep_if_best(const Run& run, const Level level, Search& search) {
    const int depth = search.depth;
    if (search.length >= search.least || search.n_blocks > greater(search.space.block_room >> depth, (i64)1)) return;
    search.least = search.length;
    search.best.n_blocks[depth] = search.n_blocks;
    for (i64 node : run.team.share(level.n_nodes)) search.best.blocks(depth)[node] = run.community[node];
    for (i64 block : run.team.share(search.n_blocks)) search.best.blocks(depth + 1)[block] = search.space.parent[block];
    run.sync();
}

DEVICE void go_back_to_best(const Run& run, const Level& level, Search& search) {
    const int depth = search.depth;
    for (i64 node : run.team.share(level.n_nodes)) run.community[node] = search.best.blocks(depth)[node];
    for (i64 block : run.team.share(search.best.n_blocks[depth])) search.space.parent[block] = search.best.blocks(depth + 1)[block];
    run.sync();
    recount(run, level, search, search.best.n_blocks[depth]);
}

// Give each node that has edges a random neighbour as its contact.
DEVICE void draw_contacts(Run& run, const Level& level, const Search& search) {
    const u32 salt = run.new_salt();
    for (i64 node : run.team.share_by_warp(level.n_nodes)) {
        if (!has_edges(level, node)) continue;
        const int contact = random_neighbour(level, (int)node, hash_of(salt, (u32)node));
        if (lane_index() == 0) search.space.contact[node] = contact;
    }
    run.sync();
}

// Move nodes until few do. Keep the blocks if they are the best yet.
STAGE void settle(Run& run, const Level level, Search& search, int n_sweeps = MAX_SWEEPS) {
    int n_queued = queue_all(run, level);
    draw_contacts(run, level, search);
    recount(run, level, search, 2 * (i64)level.n_nodes);
    keep_if_best(run, level, search);
    for (int sweep = 0; n_queued > 0 && sweep < n_sweeps; ++sweep) n_queued = sweep_nodes<BlockModel>(run, level, search, n_queued);
    recount(run, level, search, search.n_blocks);
    keep_if_best(run, level, search);
}

// Move nodes for as long as that helps much.
// A pattern that has only begun to show must grow before mergers can judge it.
STAGE void settle_all(Run& run, const Level level, Search& search) {
    for (Length before = NO_LENGTH;; before = search.length) {
        settle(run, level, search);
        if (before - search.length <= search.least_step) return;
    }
}

// Merge blocks step by step, until at most `floor` are left and a step has brought no improvement.
STAGE void descend(Run& run, const Level level, Search& search, int floor) {
    // Mergers that lengthen the description are forced once a descent stops improving,
    // or throughout if its start is rough.
    const bool is_rough = search.keeps_apart || (floor == 1 && !search.is_lowest());
    int n_failures = 0;
    int n_crawls = 0;  // steps that removed under a tenth of the blocks. Each makes later steps merge 1/200 more.
    while (search.n_blocks > (n_failures > 0 ? floor : 1)) {
        const Length length = search.length;
        const int n_blocks = search.n_blocks;
        const int tenths = lesser(n_failures + is_rough, 5);
        merge_blocks(run, level, search, greater(n_blocks * tenths / 10, 1 + n_blocks * n_crawls / 200));
        settle(run, level, search, search.keeps_apart || n_failures < 2 ? MAX_SWEEPS : 1);
        n_failures = search.length < length ? 0 : n_failures + 1;
        if (10 * (n_blocks - search.n_blocks) < n_blocks) ++n_crawls;
    }
}

enum Cut { BY_DEGREE, ACROSS_EDGES, ALONG_EDGES, N_CUTS };

// Return the piece of its block that a node goes to. ALONG_EDGES gives only a rough cut, which moves then improve.
DEVICE int piece_of(const Run& run, const Level& level, const Search& search, int cut, int node, u32 salt) {
    const int own = run.community[node];
    if (cut == BY_DEGREE) return (u64)level.mass[2 * (i64)node] * search.size(own) > search.n_ends(own);
    if (cut == ACROSS_EDGES) return run.subcommunity[node];
    const u32 luck = hash_of(salt, (u32)node);
    return (luck & 2 ? luck : hash_of(salt, search.space.contact[node])) & 1;
}

// Cut each of the best blocks into pieces, which keep its parent, and let them settle.
STAGE void cut_blocks(Run& run, const Level level, Search& search, int cut) {
    draw_contacts(run, level, search);
    go_back_to_best(run, level, search);
    const int n_blocks = search.n_blocks;
    const int room = lesser((int)search.space.block_room, level.n_nodes);
    if (cut == ACROSS_EDGES) find_sides(run, level, search, lesser(greater(search.start_room / n_blocks, 2), MAX_COLOURS));
    const u32 salt = run.new_salt();
    for (i64 node : run.team.share(level.n_nodes)) {
        const int block = run.community[node] + n_blocks * piece_of(run, level, search, cut, (int)node, salt);
        if (block < room) run.community[node] = block;
    }
    for (i64 block : run.team.share(n_blocks, room)) search.space.parent[block] = search.space.parent[block % n_blocks];
    run.sync();
    settle_all(run, level, search);
}
