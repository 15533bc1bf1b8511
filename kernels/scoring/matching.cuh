// Matching true with predicted communities, one to one, greedily by Jaccard index.
//
// This is Manne and Halappanavar's Suitor algorithm. Each A proposes its best cell whose B has no better
// offer, and an A that loses its place proposes again. Cells are totally ordered, so the outcome is the
// greedy matching whatever order the threads run in, with no sort and no rounds.
#pragma once
#include "partition.cuh"

DEVICE void list_candidates(Team team, const Partition& partition) {
    for (i64 index : team.share(partition.totals->n_cells)) {
        const int cell = partition.cell_list[index];
        const int community = partition.truth.community[cell];
        const double size = partition.cell_size(cell);
        const double jaccard = size / ((double)partition.true_size(cell) + partition.predicted_size(cell) - size);
        const int place = atomic_add(&partition.communities[community].n_candidates, 1);
        partition.candidates[partition.truth.first_node[community] + place] = {
            jaccard, partition.tie_of(cell), cell, community, partition.cells[cell].predicted};
    }
}

DEVICE bool outranks(const Candidate& a, const Candidate& b) {
    return (a.jaccard > b.jaccard) | ((a.jaccard == b.jaccard) & (a.tie < b.tie));
}

// Return the community's best candidate that would win its B, or NONE. Every lane of a warp must call this.
DEVICE int best_proposal(const Partition& partition, int community) {
    const Candidate* candidates = partition.candidates;
    const int first = partition.truth.first_node[community];
    int best = NONE;
    for (i64 index : lanes(first, first + partition.communities[community].n_candidates)) {
        if (best != NONE && !outranks(candidates[index], candidates[best])) continue;
        const int rival = peek(&partition.predicted[candidates[index].predicted].suitor);
        if (rival == NONE || outranks(candidates[index], candidates[rival])) best = (int)index;
    }
    return warp_reduce(best, [&](int a, int b) {
        return b == NONE || (a != NONE && outranks(candidates[a], candidates[b])) ? a : b;
    });
}

DEVICE void propose(Team team, const Partition& partition) {
    const Candidate* candidates = partition.candidates;
    // Of two equal overlaps, the smaller community's has the higher Jaccard index.
    // Starting with small ones displaces fewest.
    for (i64 turn : team.share_by_warp(partition.truth.n_true)) {
        int proposal = best_proposal(partition, partition.truth.by_size[turn]);
        while (proposal != NONE) {
            int loser = NONE;
            if (lane_index() == 0) {
                loser = offer(&partition.predicted[candidates[proposal].predicted].suitor, proposal,
                              [&](int a, int b) { return outranks(candidates[a], candidates[b]); });
            }
            // The barrier shows the new suitor to the other lanes.
            sync_warp();
            loser = from_lane(loser, 0);
            proposal = loser == NONE ? NONE : best_proposal(partition, candidates[loser].community);
        }
    }
}

DEVICE void record_matches(Team team, const Partition& partition) {
    for (i64 index : team.share(partition.totals->n_communities)) {
        const Predicted& predicted = partition.predicted[partition.predicted_list[index]];
        if (predicted.suitor == NONE) continue;
        const Candidate& match = partition.candidates[predicted.suitor];
        TrueCommunity& community = partition.communities[match.community];
        community.matched_label = partition.labels[match.cell];
        community.overlap = partition.cell_size(match.cell);
        community.partner_size = size_of(predicted.tally);
    }
}
