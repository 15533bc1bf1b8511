// One run of a method on a graph, and the memory of the team that does it: one block, or with TOGETHER several.
// A seed gives the same labels for any team and on any device.
//
// Every function in this folder that takes a Run is called by the whole team and ends with a barrier, unless its
// comment says that it is for one warp.
#pragma once
// Most nodes have few neighbours, so half a hardware warp is enough to visit one.
#ifndef LANES
#define LANES 16
#endif
#include "../common/hashing.cuh"
#include "../common/team.cuh"

// The weights of all the arcs add up to no more than this can hold.
#ifdef WEIGHTED
typedef i64 Weight;
#else
typedef u32 Weight;
#endif

constexpr int N_NOISE_VALUES = 4096;
constexpr int MAX_SLICES = 256;

// An arc is an edge seen from one of its ends. No result depends on the order of a node's arcs.
struct Job {
    int n_nodes;
    const u32* first_arc;  // [n_nodes + 1]
    const int* target;     // [2 n_edges]
    const Weight* weight;  // [2 n_edges], or null if all are 1
    const i64* volumes;    // [n_nodes, 2]: the weight out of and into each node, for kernels that use direction
    const int* group;      // [n_nodes], for kernels that use protected groups. -1 means no group.
    const int* group_size;  // [n_spins]
    const double* table;   // values of a function, for a kernel that needs them
    int* labels;           // [n_nodes], written: 0..k-1
    i64 seed;
    double mean_weight;
    double resolution;
    double alpha;
    int by_size;   // weigh a community by its nodes, as CPM does, and not by its degrees
    int n_rounds;  // iterations, ensemble, rounds, sweeps, starts or levels: whichever the method has
    int n_spins;   // the number of spins, fluids, protected groups or blocks
};

// A label among a node's neighbours, with the weight of its arcs to them.
struct Slot {
    int label;
    int earlier;  // the slot that the same lane filled before this one
    Weight weight;
};

// The working arrays, with a row for every team. A room is 0 for a method that does not use its arrays. The arrays are
// named for their use in Leiden. Other methods borrow them, and say what they keep there.
struct Workspace {
    const Workspace* all;
    i64 row;
    SIZE(node_room);
    SIZE(width);  // the number of masses that a node has
    SIZE(arc_room);
    SIZE(spill_room);
    SIZE(table_room);
    SIZE(extra_room);
    SIZE(blocks_each);
    ARRAY(int, community, node_room);
    ARRAY(int, choice, node_room);
    ARRAY(int, queue, node_room);
    ARRAY(int, order, node_room);
    ARRAY(int, subcommunity, node_room);
    ARRAY(u32, flags, node_room);
    ARRAY(u32, slice_end, node_room);
    ARRAY(Weight, outer, node_room);
    ARRAY(Weight, subcommunity_mass, node_room * width);
    ARRAY(Weight, subcommunity_boundary, node_room);
    ARRAY(Weight, community_mass, node_room * width * 2);  // by community, as are the next two
    ARRAY(Weight, community_boundary, node_room * 2);
    ARRAY(u32, number, node_room * 2);
    ARRAY(Weight, mass, node_room * width * 2);  // this and the next four have a half for each of two levels
    ARRAY(u32, first_arc, node_room * 2);
    ARRAY(u32, stop_arc, node_room * 2);
    ARRAY(int, target, arc_room * 2);
    ARRAY(Weight, weight, arc_room * 2);
    ARRAY(Slot, spill, spill_room * 2);  // for tallies that outgrow a warp's own slots
    ARRAY(Weight, tables, table_room * 2 * blocks_each);  // each host thread's tally, if it is a plain table
    ARRAY(int, table_labels, table_room * blocks_each);
    ARRAY(i64, extra, extra_room);  // for the method's own use
    ARRAY(u32, block_sums, blocks_each);
};

// Sums over all of a partition's communities.
struct Totals {
    i64 cut;    // the weight of the arcs that leave communities
    i64 pairs;  // the pairs of nodes inside communities
};

struct TeamMemory {
    int job;
    u32 counter;
    i64 sum;
    Totals of_communities;
    Totals of_subcommunities;
    u64 n_arrivals[16];  // one counter for sync_blocks, padded to have a cache line to itself
};

struct DetectArgs {
    Workspace workspace;
    int n_jobs;
    const Job* jobs;     // [n_jobs]
    const float* noise;  // [N_NOISE_VALUES]: quantiles of the Gumbel distribution
    int* next_job;       // [1], zeroed by the caller
    TeamMemory* teams;   // [n_teams], zeroed by the caller
};

constexpr int N_SLOTS = WARP > 1 ? 24576 / sizeof(Slot) : 4096;

struct BlockMemory {
    TeamMemory team;  // if the block is a team by itself
    u32 warp_sums[WARP > 1 ? 1024 / WARP : 1];
    u32 slice_places[MAX_SLICES];
    Slot slots[N_SLOTS];  // shared out among the warps, and empty between uses
};

struct Run : Workspace {
    const Job& job;
    const Team team;
    const float* noise;
    BlockMemory& block;
    TeamMemory& shared;
    Weight* table;  // this block's tally table on the host, or null
    int* listed;
    u32 n_salts;

    DEVICE void sync() const { IS_TOGETHER ? sync_blocks(shared.n_arrivals + 8, (int)blocks_each) : sync_block(); }

    // Every thread of the team draws the same series of salts.
    DEVICE u32 new_salt() { return hash_of(salt_of(job.seed), n_salts++); }

    // Adding this to each option's score and taking the best picks one with probability proportional to exp(score).
    // It comes from a table because exp and log round differently on a GPU.
    DEVICE float gumbel(u32 hash) const { return noise[scale_hash(hash, N_NOISE_VALUES)]; }

    // Return a shared number and set it back to zero.
    template <class T> DEVICE T take(T& place) const {
        sync();
        const T value = place;
        sync();
        if (team.rank == 0) place = 0;
        sync();
        return value;
    }
    DEVICE u32 take_counter() const { return take(shared.counter); }

    // Add up a number from each thread.
    DEVICE i64 sum(i64 own) const { return add_from_warp(&shared.sum, own), take(shared.sum); }
};

// Teams take jobs as they come free, since jobs differ in length.
template <class Method> DEVICE void run_jobs(const DetectArgs& args, Method method) {
    SHARED(BlockMemory, block);
    const int blocks_each = IS_TOGETHER ? (int)args.workspace.blocks_each : 1;
    const int row = block_index() / blocks_each;
    const Workspace workspace = {&args.workspace, row};
    const Team team = IS_TOGETHER ? blocks_team(blocks_each) : block_team();
    TeamMemory& shared = IS_TOGETHER ? args.teams[row] : block.team;
    const i64 first = workspace.table_room * (block_index() % blocks_each);
    Weight* const table = WARP == 1 && workspace.table_room > 0 ? workspace.tables + 2 * first : nullptr;
    if (table) fill(block_team(), table, 2 * workspace.table_room, (Weight)0);
    else fill(block_team(), block.slots, N_SLOTS, Slot{NONE, NONE, 0});
    while (true) {
        if (team.rank == 0) {
            shared.job = take_ticket(args.next_job);
            shared.counter = 0;
            shared.sum = 0;
        }
        IS_TOGETHER ? sync_blocks(shared.n_arrivals + 8, blocks_each) : sync_block();
        if (shared.job >= args.n_jobs) return;
        const Job job = args.jobs[shared.job];
        Run run = {workspace, job, team, args.noise, block, shared, table, workspace.table_labels + first, 0};
        method(run);
        run.sync();
    }
}
