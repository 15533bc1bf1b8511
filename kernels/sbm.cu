// The degree-corrected block model of least description length, sought as in Peixoto (2014): merge the blocks that
// cost least, move single nodes, and repeat, keeping the best on the way. It starts from few enough blocks for a matrix
// to hold their counts: once from small communities, and once from sets of nodes that link alike but not to each other.
// The best blocks are then split and merged again, until that no longer helps.
//
// The job's n_spins is the most blocks that there is room for.
#define LARGE_PROGRAM
#include "sbm/moves.cuh"
#include "sbm/starts.cuh"

constexpr int N_SEATS = 16;  // the mergers that a block tries
constexpr int MAX_SWEEPS = 3;
constexpr Length NO_LENGTH = (Length)1 << 62;

struct Search : BlockModel {
    int* contacts;
    u64* seats;         // [n_blocks, N_SEATS]: a random priority, and then a block
    Length* gains;      // by block, of its best merger
    Length length;      // of run.community
    Length least;       // of the job's labels
    int n_best_blocks;
};

// Number the blocks that have edges from 0, and count them afresh. Nodes without edges wait in the block of one with.
STAGE void recount(const Run& run, const Level& graph, Search& search, i64 limit) {
    for (i64 node : run.team.share(graph.n_nodes)) {
        if (graph.degree((int)node) == 0) run.community[node] = run.community[search.contacts[node]];
    }
    search.n_blocks = renumber(run, run.community, graph.n_nodes, limit);
    search.length = count_blocks(run, graph, search);
}

// Move nodes until few do. Keep the blocks if they are the best yet.
STAGE void settle(Run& run, const Level& graph, Search& search, int n_sweeps = MAX_SWEEPS) {
    const u32 salt = run.new_salt();
    for (i64 node : run.team.share_by_warp(graph.n_nodes)) {
        if (graph.degree((int)node) == 0) continue;
        const int contact = random_neighbour(graph, (int)node, hash_of(salt, (u32)node));
        if (lane_index() == 0) search.contacts[node] = contact;
    }
    int n_queued = queue_all(run, graph);
    recount(run, graph, search, 2 * run.node_room);
    for (int sweep = 0; n_queued > 0 && sweep < n_sweeps; ++sweep) n_queued = sweep_nodes<BlockModel>(run, graph, search, n_queued);
    recount(run, graph, search, search.n_blocks);
    if (search.length >= search.least) return;
    search.least = search.length, search.n_best_blocks = search.n_blocks;
    for (i64 node : run.team.share(graph.n_nodes)) run.job.labels[node] = run.community[node];
    run.sync();
}

// Leave each block's best partner in run.part. It tries blocks that are one or two random steps away, or any.
STAGE void propose_mergers(Run& run, const Level& graph, const Search& search) {
    const u32 salt = run.new_salt();
    for (i64 seat : run.team.share(search.n_blocks * N_SEATS)) {
        search.seats[seat] = (seat / N_SEATS + 1 + scale_hash(hash_of(salt, (u32)seat), search.n_blocks - 1)) % search.n_blocks;
    }
    run.sync();
    for (i64 node : run.team.share_by_warp(graph.n_nodes)) {
        const int own = run.community[node];
        const u32 own_salt = hash_of(~salt, (u32)node);
        for (i64 arc : graph.arcs((int)node)) {
            const int other = graph.target[arc];
            const u32 luck = (other ^ own_salt) * 0x9E3779B1u, seat = (luck >> 12) % N_SEATS;
            const int block = run.community[seat % 2 ? other : search.contacts[other]];
            atomic_max(search.seats + own * N_SEATS + seat, block == own || seat == 0 ? 0 : (u64)luck << 32 | block);
        }
    }
    run.sync();
    for (i64 block : run.team.share_by_warp(search.n_blocks)) {
        const u64* const seats = search.seats + block * N_SEATS;
        Length most = 0;
        int partner = NONE;
        for (int seat = 0; seat < N_SEATS; ++seat) {
            bool is_new = true;
            for (int earlier = 0; earlier < seat; ++earlier) is_new &= (int)seats[earlier] != (int)seats[seat];
            if (!is_new) continue;
            allow_stop(search.n_blocks / 16);
            const Length gain = search.merger_gain(communities_of(run), (int)block, (int)seats[seat]);
            if (partner == NONE || gain > most) most = gain, partner = (int)seats[seat];
        }
        if (lane_index() == 0) run.part[block] = partner, search.gains[block] = most;
    }
    run.sync();
}

// Make the best of the mergers that shorten the description, up to a share of the blocks, and at least `fewest`.
STAGE void merge_blocks(Run& run, const Level& graph, const Search& search, int fewest) {
    propose_mergers(run, graph, search);
    const int n_blocks = search.n_blocks, most = greater(fewest, n_blocks / 5);
    u32 *rank = run.slice_end, *first_suitor = run.number;
    fill(run.team, first_suitor, n_blocks, ~0u);
    run.sync();
    for (i64 block : run.team.share(n_blocks)) {
        const Length gain = search.gains[block];
        int n_better = 0;
        for (int other = 0; other < n_blocks; ++other) n_better += search.gains[other] > gain || (search.gains[other] == gain && other < block);
        // Each merger saves less than the last on the number of blocks.
        const int count = greater(n_blocks - n_better, 2);
        const bool is_wanted = n_better < fewest || (n_better < most && gain + search.number_cost(count) > search.number_cost(count - 1));
        rank[block] = is_wanted ? n_better : ~0u;
        atomic_min(first_suitor + run.part[block], rank[block]);
    }
    run.sync();
    // A block stays if a better merger involves it, and waits if one takes its partner away.
    for (i64 node : run.team.share(graph.n_nodes)) {
        const int own = run.community[node], partner = run.part[own];
        if (rank[own] < first_suitor[own] && rank[own] < rank[partner]) run.community[node] = partner;
    }
    run.sync();
}

DEVICE bool is_progress(const Search& search, Length before, Length after) { return before - after > search.n_edges * UNITS_PER_NAT / 200; }

// Merge until `floor` blocks are left, or fewer, and a step has brought no improvement.
DEVICE void descend(Run& run, const Level& graph, Search& search, int floor) {
    settle(run, graph, search);
    // A pattern that has only begun to show must grow before a merger can judge it.
    for (Length before = NO_LENGTH; is_progress(search, before, search.length); settle(run, graph, search)) before = search.length;
    for (int n_failures = 0; search.n_blocks > (n_failures > 0 ? floor : 1);) {
        const Length before = search.length;
        // The first descent hurries, and any descent does once it is past the best.
        const int tenths = lesser(n_failures + (floor == 1), 5);
        merge_blocks(run, graph, search, 1 + search.n_blocks * tenths / 10);
        settle(run, graph, search, search.keeps_apart || n_failures < 2 ? MAX_SWEEPS : 1);
        n_failures = search.length < before ? 0 : n_failures + 1;
    }
}

enum Split { BY_DEGREE, ACROSS_EDGES, ALONG_EDGES, N_SPLITS };

// The last way only leans towards its kind of cut, and moves do the rest.
DEVICE bool is_cut_off(const Run& run, const Level& graph, const Search& search, int way, int node, u32 salt) {
    const Weight* block = run.community_mass + 2 * run.community[node];
    if (way == BY_DEGREE) return (u64)graph.degree(node) * block[1] > block[0];
    if (way == ACROSS_EDGES) return run.choice[node] > 0;
    const u32 luck = hash_of(salt, (u32)node);
    return (luck & 2 ? luck : hash_of(salt, search.contacts[node])) & 1;
}

// Cut each of the best blocks in two.
STAGE void split_blocks(Run& run, const Level& graph, Search& search, int way) {
    for (i64 node : run.team.share(graph.n_nodes)) run.community[node] = run.job.labels[node];
    run.sync();
    recount(run, graph, search, search.n_best_blocks);
    if (way == ACROSS_EDGES) find_sides(run, graph);
    const u32 salt = run.new_salt();
    for (i64 node : run.team.share(graph.n_nodes)) {
        const bool has_room = search.n_blocks + run.community[node] < run.job.n_spins;
        if (has_room && is_cut_off(run, graph, search, way, (int)node, salt)) run.community[node] += search.n_blocks;
    }
    run.sync();
}

// Lay out run.extra, and fill in what never changes.
STAGE Search open_search(const Run& run, const Level& graph) {
    const i64 n_nodes = graph.n_nodes, n_arcs = graph.first_arc[n_nodes], room = run.job.n_spins;
    Length *factorials = run.extra, *gains = factorials + n_arcs + 1;
    u64* const seats = (u64*)gains + room;
    int *classes = (int*)(seats + room * N_SEATS), *contacts = classes + n_nodes;
    for (i64 number : run.team.share(n_arcs + 1)) factorials[number] = (Length)(UNITS_PER_NAT * ln_factorial((double)number) + 0.5);
    i64 n_linked = 0;
    for (i64 node : run.team.share(n_nodes)) {
        classes[node] = graph.degree((int)node), n_linked += classes[node] > 0;
        if (classes[node] > 0) atomic_max(&run.shared.counter, (u32)node);
    }
    fill(run.team, contacts, n_nodes, (int)run.take_counter());
    const int n_classes = renumber(run, classes, graph.n_nodes, n_nodes);
    const BlockModel model = {{}, factorials, run.job.table, classes, contacts, (u32*)(contacts + n_nodes), n_classes, 0,
                              (double)run.sum(n_linked), n_arcs / 2.0};
    return {model, contacts, seats, gains, 0, NO_LENGTH, 0};
}

KERNEL(sbm, DetectArgs) {
    run_jobs(args, [](Run& run) {
        const Level graph = job_graph(run);
        if (graph.first_arc[graph.n_nodes] == 0) return number_in_order(run, run.job.labels, graph.n_nodes);
        Search search = open_search(run, graph);
        start_from_communities(run, graph, 2 * search.n_edges);
        weigh_nodes(run, graph, search);
        descend(run, graph, search, 1);
        start_from_walks(run, graph);
        search.keeps_apart = true;
        descend(run, graph, search, 1);
        search.keeps_apart = false;
        for (int way = 0, n_failures = 0; n_failures < N_SPLITS; way = (way + 1) % N_SPLITS) {
            const Length before = search.least;
            split_blocks(run, graph, search, way);
            descend(run, graph, search, search.n_best_blocks);
            n_failures = is_progress(search, before, search.least) ? 0 : n_failures + 1;
        }
        for (i64 node : run.team.share(graph.n_nodes)) {
            if (graph.degree((int)node) == 0) run.job.labels[node] = graph.n_nodes + (int)node;
        }
        renumber(run, run.job.labels, graph.n_nodes, 2 * (i64)graph.n_nodes);
    });
}
