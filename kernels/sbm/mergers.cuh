// Merging the blocks that cost least to merge.
#pragma once
#include "model.cuh"

// The number of partners that a block tries merging with. Each seat holds a random priority in its high half and a
// partner in its low half.
constexpr int N_SEATS = 16;
constexpr int N_PAIRING_ROUNDS = 4;
constexpr Length NO_GAIN = -((Length)1 << 62);

// For one warp. Return what merging two blocks of the lowest level takes off its terms for edges and degrees.
DEVICE Length gain_at_lowest(const BlockModel& model, int one, int other) {
    const Lengths& ln = model.ln;
    const u32* const a = model.row(one);
    const u32* const b = model.row(other);
    Length pooled = 0;
    for (i64 column : lanes(0, model.row_length())) pooled += ln.factorials[a[column] + b[column]];
    pooled = warp_sum(pooled) - ln.factorials[a[one] + b[one]] - ln.factorials[a[other] + b[other]];
    const Length after = ln.ends(model.n_ends(one) + model.n_ends(other), model.size(one) + model.size(other)) - pooled -
                         ln.matchings(a[one] + b[other] + 2 * a[other], true);
    return model.space.shares[one] + model.space.shares[other] + ln.factorials[a[other]] - after;
}

// For one warp. As gain_at_lowest, for two blocks of a higher level.
DEVICE Length gain_at_higher(const BlockModel& model, int one, int other) {
    const Lengths& ln = model.ln;
    const u32* const a = model.row(one);
    const u32* const b = model.row(other);
    const i64 size = model.size(one) + model.size(other);
    const auto with = [&](int block) { return ln.placements(size * model.size(block), a[block] + b[block]); };
    Length after = 0;
    for (i64 block : lanes(0, model.n_blocks)) after += with((int)block);
    after = warp_sum(after) - with(one) - with(other);
    after += ln.placements(pairs_within(size), (a[one] + b[other]) / 2 + a[other]) - ln.factorials[size];
    const Length between = ln.placements((i64)model.size(one) * model.size(other), a[other]);
    return model.space.shares[one] + model.space.shares[other] - between - after;
}

// For one warp. Estimate how much the length of the levels above grows if a block's edges pass to its partner.
DEVICE Length merger_toll(const BlockModel& model, int block, int partner) {
    const int* const parent = model.space.parent;
    if (parent[block] == parent[partner]) return 0;
    const u32* const counts = model.row(block);
    const int* const before = model.prices(block);
    const int* const after = model.prices(partner);
    const auto for_arcs_to = [&](i64 other) { return (Length)counts[other] * (after[parent[other]] - before[parent[other]]); };
    Length sum = 0;
    for (i64 other : lanes(0, model.n_blocks)) sum += for_arcs_to(other);
    return warp_sum(sum) - for_arcs_to(block) + (Length)(counts[block] / 2) * (after[parent[partner]] - before[parent[block]]);
}

// What having one block fewer saves, at this level and in the levels above.
DEVICE Length saving_on_number(const BlockModel& model, int block) {
    const Length on_sizes = model.ln.partitions(model.n_linked, model.n_blocks) - model.ln.partitions(model.n_linked, model.n_blocks - 1);
    const Length saving = on_sizes + model.space.higher_savings[model.space.parent[block]];
    // Refitting the higher levels to fewer blocks will save a little more.
    // Without this guess at it, descents are very slow.
    return model.n_parents > 1 ? saving + saving / 24 : saving;
}

// Give each block some partners to try: blocks that are one or two random steps away, or else any.
DEVICE void fill_seats(Run& run, const Level& level, const BlockModel& model) {
    const u32 salt = run.new_salt();
    u64* const seats = model.space.seats;
    for (i64 seat : run.team.share(model.n_blocks * N_SEATS)) {
        seats[seat] = (seat / N_SEATS + 1 + scale_hash(hash_of(salt, (u32)seat), model.n_blocks - 1)) % model.n_blocks;
    }
    run.sync();
    for (i64 node : run.team.share_by_warp(level.n_nodes)) {
        const int own = run.community[node];
        const u32 own_salt = hash_of(~salt, (u32)node);
        for (i64 arc : level.arcs((int)node)) {
            const int other = level.target[arc];
            const u32 luck = (other ^ own_salt) * 0x9E3779B1u;
            const u32 seat = (luck >> 12) % N_SEATS;
            const int block = run.community[seat % 2 ? other : model.space.contact[other]];
            atomic_max(seats + own * N_SEATS + seat, block == own || seat == 0 ? 0 : (u64)luck << 32 | block);
        }
    }
    run.sync();
}

// Work out what each seat's merger gains. A seat that repeats another gets NO_GAIN.
STAGE void weigh_mergers(Run& run, const Level level, const BlockModel& model) {
    for (i64 block : run.team.share_by_warp(model.n_blocks)) {
        const Length share = model.share((int)block);
        if (lane_index() == 0) model.space.shares[block] = share;
    }
    fill_seats(run, level, model);
    for (i64 block : run.team.share_by_warp(model.n_blocks)) {
        allow_stop(model.n_blocks);
        const u64* const seats = model.space.seats + block * N_SEATS;
        const Length saving = saving_on_number(model, (int)block);
        for (int seat = 0; seat < N_SEATS; ++seat) {
            const int partner = (int)seats[seat];
            bool is_new = true;
            for (int earlier = 0; earlier < seat; ++earlier) is_new &= (int)seats[earlier] != partner;
            Length gain = NO_GAIN;
            if (is_new) {
                gain = model.is_lowest() ? gain_at_lowest(model, (int)block, partner) : gain_at_higher(model, (int)block, partner);
                gain += saving - merger_toll(model, (int)block, partner);
            }
            if (lane_index() == 0) model.space.seat_gains[block * N_SEATS + seat] = gain;
        }
    }
    run.sync();
}

// Return how many blocks have a better merger than this one has.
DEVICE int rank_of(const BlockModel& model, int block) {
    const Length* const gains = model.space.gains;
    int n_better = 0;
    for (int other = 0; other < model.n_blocks; ++other) n_better += gains[other] + (other < block) > gains[block];
    return n_better;
}

// Pair the blocks up, the best mergers first. One block of each pair gets its partner in run.subcommunity, and the
// merger's gain in the model's `gains`. Every other block gets NO_GAIN there.
STAGE void pair_blocks(const Run& run, const BlockModel& model) {
    const Range blocks = run.team.share(model.n_blocks);
    const BlockSpace& space = model.space;
    int* const is_paired = run.choice;
    u32* const rank = run.slice_end;
    u32* const best_rank = run.number;  // the best rank of any proposed merger that involves the block
    for (i64 block : blocks) {
        is_paired[block] = false;
        space.gains[block] = NO_GAIN;
    }
    for (int round = 0; round < N_PAIRING_ROUNDS; ++round) {
        run.sync();
        for (i64 block : blocks) {
            best_rank[block] = ~0u;
            if (is_paired[block]) continue;
            for (i64 seat = block * N_SEATS; seat < (block + 1) * N_SEATS; ++seat) {
                const int partner = (int)space.seats[seat];
                if (is_paired[partner] || space.seat_gains[seat] <= space.gains[block]) continue;
                space.gains[block] = space.seat_gains[seat];
                run.subcommunity[block] = partner;
            }
        }
        run.sync();
        for (i64 block : blocks) {
            rank[block] = is_paired[block] || space.gains[block] == NO_GAIN ? ~0u : rank_of(model, (int)block);
            if (rank[block] == ~0u) continue;
            atomic_min(best_rank + block, rank[block]);
            atomic_min(best_rank + run.subcommunity[block], rank[block]);
        }
        run.sync();
        for (i64 block : blocks) {
            if (rank[block] == ~0u) continue;
            const int partner = run.subcommunity[block];
            if (rank[block] == best_rank[block] && rank[block] == best_rank[partner]) is_paired[block] = is_paired[partner] = true;
            else space.gains[block] = NO_GAIN;
        }
    }
    run.sync();
}

// Make the best of the mergers that shorten the description, up to a fifth of the blocks, and at least `fewest`.
STAGE void merge_blocks(Run& run, const Level level, const BlockModel& model, int fewest) {
    weigh_mergers(run, level, model);
    pair_blocks(run, model);
    for (i64 block : run.team.share(model.n_blocks)) {
        const Length gain = model.space.gains[block];
        const int most = gain == NO_GAIN ? 0 : gain > 0 ? greater(fewest, model.n_blocks / 5) : fewest;
        if (rank_of(model, (int)block) >= most) run.subcommunity[block] = (int)block;
    }
    run.sync();
    for (i64 node : run.team.share(level.n_nodes)) run.community[node] = run.subcommunity[run.community[node]];
    run.sync();
}
