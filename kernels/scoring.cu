// Reducing partitions to the few numbers that every score follows from.
// Variants: TOGETHER
#include "scoring/bias.cuh"
#include "scoring/cells.cuh"
#include "scoring/chance.cuh"
#include "scoring/code_length.cuh"
#include "scoring/communities.cuh"
#include "scoring/edges.cuh"
#include "scoring/groups.cuh"
#include "scoring/matching.cuh"
#include "scoring/pairing.cuh"
#include "scoring/pairs.cuh"

// The fields of gpufair.backend.Reductions.
struct Summary {
    i64 n_cells;
    i64 n_communities;
    i64 n_unassigned;
    i64 inside;
    i64 n_paired;
    i64 n_lost;
    i64 cell_pairs;
    i64 community_pairs;
    double expected_inside;
    double chance_cell_entropy;
    double similarity;
    double cell_entropy;
    double community_entropy;
    double code_length;
    double bias_mean;
    double bias_spread;
    double split_mean;
    double merge_mean;
    double community_squared_bias;
    double paired_f1;
    double true_best_f1;
    double predicted_best_f1;
    double best_information;
    double membership_entropy;
    double weighted_scores[9];
};

// The fields of gpufair.backend.Matches.
struct Match {
    i64 overlap;
    i64 partner_size;
    double fcce;
};

// Of the four outputs, those that are null are not made.
struct ScoreArgs {
    Truth truth;
    Groups groups;  // for the group totals
    Scratch scratch;
    int n_partitions;
    const int* labels;      // [n_partitions, n_nodes]
    const i64* tie_seeds;   // [n_partitions]
    const double* weights;  // [n_true, 3], for the summaries
    Summary* summaries;     // [n_partitions], written
    Match* matches;         // [n_partitions, n_true], written
    double* node_bias;      // [n_partitions, n_nodes], written
    GroupTotals* group_totals;  // [n_partitions, n_groups], written
};

// Every lane of one warp must call this.
DEVICE void write_summary(const Partition& partition, Summary* summary) {
    const Totals& totals = *partition.totals;
    const Sizes cells = partition.cell_sizes();
    const Sizes communities = partition.community_sizes();
    const double n_nodes = partition.truth.n_nodes;
    const auto entropy = [&](int size) { return size * log1p((n_nodes - size) / size); };
    const i64 cell_pairs = cells.count_pairs(), community_pairs = communities.count_pairs();
    const double cell_entropy = cells.sum(entropy), community_entropy = communities.sum(entropy);
    const double length = code_length(partition);
    const double memberships = communities.sum([&](int size) { return membership_entropy(partition.truth, size); });
    if (lane_index() != 0) return;
    summary->n_cells = totals.n_cells;
    summary->n_communities = totals.n_communities;
    summary->n_unassigned = totals.n_unassigned;
    summary->inside = totals.inside;
    summary->n_paired = totals.n_paired;
    summary->n_lost = totals.n_lost;
    summary->cell_pairs = cell_pairs;
    summary->community_pairs = community_pairs;
    summary->expected_inside = totals.expected_inside.value() / SHARE_SCALE;
    summary->chance_cell_entropy = n_nodes * log(n_nodes) - totals.chance_x_log_x.value();
    summary->similarity = totals.similarity.value() / n_nodes;
    summary->cell_entropy = cell_entropy;
    summary->community_entropy = community_entropy;
    summary->code_length = length;
    summary->bias_mean = bias_mean(partition);
    summary->bias_spread = bias_spread(partition);
    summary->split_mean = totals.agreement.split.value() / n_nodes;
    summary->merge_mean = totals.agreement.merged.value() / n_nodes;
    summary->community_squared_bias = totals.agreement.squared_bias.value();
    summary->paired_f1 = totals.paired_f1.value();
    summary->true_best_f1 = totals.agreement.true_f1.value();
    summary->predicted_best_f1 = totals.agreement.predicted_f1.value();
    summary->best_information = totals.agreement.information.value();
    summary->membership_entropy = memberships;
    for (int index = 0; index < 9; ++index) summary->weighted_scores[index] = totals.weighted_scores[index].value();
}

DEVICE void write_matches(Team team, const Partition& partition, Match* matches) {
    for (i64 index : team.share(partition.truth.n_true)) {
        const TrueCommunity& community = partition.communities[index];
        matches[index] = {community.overlap, community.partner_size, fcce_of(partition, index)};
    }
}

constexpr int N_STEPS = 9;

// The whole team must finish a step before any of it starts the next.
DEVICE void run_step(int step, Team team, const ScoreArgs& args, i64 index, i64 scratch_row) {
    const Truth& truth = args.truth;
    const Partition partition = {{&args.scratch, scratch_row}, truth, args.labels + index * truth.n_nodes,
                                 salt_of(args.tie_seeds[index])};
    GroupTotals* groups = args.group_totals ? args.group_totals + index * args.groups.n_groups : nullptr;
    switch (step) {
        case 0:
            if (groups) fill(team, groups, args.groups.n_groups, {});
            return clear(team, partition);
        case 1: return find_cells(team, partition);
        case 2: return find_predicted(team, partition);
        case 3:
            measure_predicted(team, partition);
            sum_bias(team, partition);
            find_largest_cells(team, partition);
            return list_candidates(team, partition);
        case 4:
            if (args.node_bias) write_node_bias(team, partition, args.node_bias + index * truth.n_nodes);
            sum_bias_deviations(team, partition);
            sum_pairs(team, partition);
            if (args.summaries) sum_true_communities(team, partition);
            return propose(team, partition);
        case 5:
            if (groups) sum_groups(team, partition, args.groups, groups);
            if (args.summaries) sum_predicted_communities(team, partition);
            return record_matches(team, partition);
        case 6:
            if (groups) return count_shares(team, partition, args.groups, groups);
            if (args.summaries || args.matches) sum_edges(team, partition);
            return;
        case 7:
            if (groups) tally_mixes(team, partition, args.groups);
            if (args.matches) write_matches(team, partition, args.matches + index * truth.n_true);
            if (!args.summaries) return;
            sum_enclosed(team, partition);
            sum_chance(team, partition);
            return weigh_scores(team, partition, args.weights);
        case 8:
            if (groups) finish_groups(team, partition, args.groups, groups);
            if (args.summaries && team.rank < WARP) write_summary(partition, args.summaries + index);
    }
}

// Many partitions: each block scores whole ones, in its own row of the scratch memory.
KERNEL(score_by_block, ScoreArgs) {
    for (i64 index = block_index(); index < args.n_partitions; index += n_blocks()) {
        allow_stop(args.truth.n_nodes);
        for (int step = 0; step < N_STEPS; ++step) {
            run_step(step, block_team(), args, index, block_index());
            sync_block();
        }
    }
}

struct ScoreGraphsArgs {
    const ScoreArgs* graphs;  // they share one scratch memory, with room for the largest
    int n_partitions;
    const int* graph;  // [n_partitions]
    const int* index;  // [n_partitions]: the partition's position among those of its graph
};

// A few partitions each of many graphs: as in score_by_block, each block scores whole partitions.
KERNEL(score_graphs, ScoreGraphsArgs) {
    for (i64 job = block_index(); job < args.n_partitions; job += n_blocks()) {
        const ScoreArgs& graph = args.graphs[args.graph[job]];
        allow_stop(graph.truth.n_nodes);
        for (int step = 0; step < N_STEPS; ++step) {
            run_step(step, block_team(), graph, args.index[job], block_index());
            sync_block();
        }
    }
}

struct ScoreStepArgs {
    ScoreArgs score;
    int step;
};

// A few partitions of a huge graph: the grid is divided evenly among them, and each step is a launch.
KERNEL(score_step, ScoreStepArgs) {
    const int blocks_each = n_blocks() / args.score.n_partitions;
    const int index = block_index() / blocks_each;
    run_step(args.step, blocks_team(blocks_each), args.score, index, index);
}
