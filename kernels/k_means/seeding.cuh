// Greedy k-means++ (Arthur and Vassilvitskii, 2007). Each centre is the best of a few trials. A trial is a point drawn
// with a chance proportional to its squared distance from the nearest earlier centre.
//
// A block takes all of its starts a step at a time, so that it reads the points once for all their trials.
#pragma once
#include "../common/hashing.cuh"
#include "points.cuh"

struct Seeding {
    const Seeding* all;
    i64 row;
    SIZE(starts_each);
    SIZE(n_centres);
    SIZE(n_trials);
    SIZE(point_room);  // whole tiles
    ARRAY(int, chosen, starts_each * n_centres);
    ARRAY(float, nearest, starts_each * point_room);     // each point's squared distance to the nearest chosen centre
    ARRAY(float, column_totals, starts_each * 32);       // the sums of `nearest` over each place of the tiles
    ARRAY(int, trials, starts_each * n_trials);
    ARRAY(float, if_kept, starts_each * n_trials * point_room);  // what `nearest` would become with each trial
};

// For one warp.
DEVICE Wide<float> sum_tiles(const float* values, int n_tiles) {
    Wide<float> totals = everywhere(0.0f);
    for (i64 tile = 0; tile < n_tiles; ++tile) totals += load_wide(values + tile * N_PLACES);
    return totals;
}

// Return the item at which the running sum of the weights passes `goal`. An item of no weight is never returned,
// unless all have none.
DEVICE int item_reaching(const float* weights, int count, i64 stride, double goal) {
    int found = 0;
    for (int item = 0; item < count && goal >= 0; ++item) {
        found = weights[item * stride] > 0 ? item : found;
        goal -= weights[item * stride];
    }
    return found;
}

// For one warp. Draw a column of the tiles and then a point in it, both by weight.
DEVICE void draw_trials(const Points& points, const Seeding& seeding, int start, u32 salt, int n_trials) {
    const float* nearest = seeding.nearest + start * seeding.point_room;
    float* column_totals = seeding.column_totals + start * N_PLACES;
    const Wide<float> totals = sum_tiles(nearest, points.n_tiles);
    const double total = sum_of(totals);
    store_wide(column_totals, totals);
    sync_warp();
    for (i64 trial : lanes(0, n_trials)) {
        const double column_share = hash_of(salt, 2 * (u32)trial) * 0x1p-32;
        const double tile_share = hash_of(salt, 2 * (u32)trial + 1) * 0x1p-32;
        const int column = item_reaching(column_totals, N_PLACES, 1, column_share * total);
        const int tile = item_reaching(nearest + column, points.n_tiles, N_PLACES, tile_share * column_totals[column]);
        seeding.trials[start * n_trials + trial] = tile * N_PLACES + column;
    }
}

DEVICE void measure_trials(const Points& points, const Seeding& seeding, int n_starts, int n_trials) {
    const Centres trials = {points.rows, points.squares, seeding.trials, n_starts * n_trials};
    for (i64 tile : block_team().share_by_warp(points.n_tiles)) {
        measure(points, tile, trials, [&](int trial, Wide<float> distances) {
            const Wide<float> nearest = load_wide(seeding.nearest + trial / n_trials * seeding.point_room + tile * N_PLACES);
            store_wide(seeding.if_kept + trial * seeding.point_room + tile * N_PLACES, lesser(nearest, distances));
        });
    }
}

// For one warp. Keep the trial that leaves the least sum of squared distances.
DEVICE void keep_best_trial(const Points& points, const Seeding& seeding, int start, int centre, int n_trials) {
    int best = NONE;
    float least = 0;
    for (int trial = start * n_trials; trial < (start + 1) * n_trials; ++trial) {
        const float total = sum_of(sum_tiles(seeding.if_kept + trial * seeding.point_room, points.n_tiles));
        if (best != NONE && total >= least) continue;
        best = trial;
        least = total;
    }
    float* nearest = seeding.nearest + start * seeding.point_room;
    for (i64 first = 0; first < seeding.point_room; first += N_PLACES) {
        store_wide(nearest + first, load_wide(seeding.if_kept + best * seeding.point_room + first));
    }
    if (lane_index() == 0) seeding.chosen[start * seeding.n_centres + centre] = seeding.trials[best];
}

// For one block. Fill `chosen` for the starts whose numbers begin at `first_start`.
DEVICE void spread_centres(const Points& points, const Seeding& seeding, u32 salt, int first_start, int n_starts) {
    const Range own_starts = block_team().share_by_warp(n_starts);
    // Start with all points equally far, so that the first centre is drawn uniformly.
    for (i64 start : own_starts) {
        for (i64 tile = 0; tile < points.n_tiles; ++tile) {
            float* nearest = seeding.nearest + start * seeding.point_room + tile * N_PLACES;
            store_wide(nearest, points.without_padding(tile, everywhere(points.far())));
        }
    }
    for (int centre = 0; centre < seeding.n_centres; ++centre) {
        const int n_trials = centre == 0 ? 1 : (int)seeding.n_trials;
        for (i64 start : own_starts) {
            draw_trials(points, seeding, (int)start, hash_of(hash_of(salt, first_start + (u32)start), centre), n_trials);
        }
        sync_block();
        measure_trials(points, seeding, n_starts, n_trials);
        sync_block();
        for (i64 start : own_starts) keep_best_trial(points, seeding, (int)start, centre, n_trials);
        sync_block();
    }
}
