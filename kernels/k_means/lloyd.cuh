// Lloyd's rounds: each point joins its nearest centre, and each centre moves to the mean of its points.
//
// After the first rounds few centres move. A point is then measured against only the moved centres, unless one of the
// others might still be nearer. The labels are those that measuring against all the centres would give.
#pragma once
#include "points.cuh"

constexpr int MAX_ROUNDS = 300;

struct Clustering {
    const Clustering* all;
    i64 row;
    SIZE(n_centres);
    SIZE(n_dimensions);
    SIZE(point_room);  // whole tiles
    ARRAY(float, centres, n_centres * n_dimensions);
    ARRAY(float, centre_squares, n_centres);
    ARRAY(i64, sums, n_centres * n_dimensions);  // of each centre's points, in whole numbers so that order cannot matter
    ARRAY(int, sizes, n_centres);
    ARRAY(u32, has_changed, n_centres);  // whether a centre has gained or lost a point in this round
    ARRAY(double, moves, n_centres);     // how far each has moved in this round, squared
    ARRAY(int, moved_first, n_centres);  // the centres that moved in the last round, and then the others
    ARRAY(int, closest, point_room);     // each point's nearest centre
    ARRAY(float, nearest, point_room);   // each point's squared distance to that centre
    ARRAY(float, next, point_room);      // a lower bound on its squared distance to any other centre
};

// The best and second best of the centres that a tile's points have been offered. Ties go to the lower centre.
struct Ranking {
    Wide<int> closest;
    Wide<float> nearest;
    Wide<float> next;

    DEVICE void offer(Wide<int> centre, Wide<float> distances) {
        closest = if_equal(distances, nearest, lesser(closest, centre), if_less(distances, nearest, centre, closest));
        next = lesser(next, greater(nearest, distances));
        nearest = lesser(nearest, distances);
    }
};

// For one warp. Find the closest centre of each point of a tile.
DEVICE void assign_tile(const Points& points, const Clustering& clustering, int n_moved, i64 tile) {
    const i64 first = tile * N_PLACES;
    const Wide<float> far = everywhere(points.far());
    const Wide<int> own = load_wide(clustering.closest + first);
    Wide<float> to_own_if_unmoved = load_wide(clustering.nearest + first);
    Ranking ranking = {everywhere(NONE), far, far};
    const Centres moved = {clustering.centres, clustering.centre_squares, clustering.moved_first, n_moved};
    measure(points, tile, moved, [&](int index, Wide<float> distances) {
        ranking.offer(everywhere(moved.listed[index]), distances);
        to_own_if_unmoved = if_equal(own, everywhere(moved.listed[index]), far, to_own_if_unmoved);
    });

    // The bound still holds for the centres that stayed.
    const Wide<float> bound = load_wide(clustering.next + first);
    if (max_of(lesser(ranking.nearest, to_own_if_unmoved) - bound) < 0) {
        ranking.offer(own, to_own_if_unmoved);
        ranking.next = lesser(ranking.next, bound);
    } else {
        const Centres unmoved = {moved.rows, moved.squares, moved.listed + n_moved, (int)clustering.n_centres - n_moved};
        measure(points, tile, unmoved, [&](int index, Wide<float> distances) {
            ranking.offer(everywhere(unmoved.listed[index]), distances);
        });
    }
    store_wide(clustering.closest + first, ranking.closest);
    store_wide(clustering.nearest + first, ranking.nearest);
    store_wide(clustering.next + first, ranking.next);
}

// The whole number that stands for a coordinate of 1 in the sums. It is a power of two.
DEVICE float sum_unit(const Points& points) {
    float unit = 0x1p62f;
    for (int count = points.count; count > 0; count /= 2) unit /= 2;
    return unit;
}

// For one warp. Add a point to a centre's sums, or with a sign of -1 take it away.
DEVICE void count_point(const Points& points, const Clustering& clustering, i64 point, int centre, int sign) {
    const float* row = points.row(point);
    const float unit = sign * sum_unit(points);
    i64* sums = clustering.sums + centre * clustering.n_dimensions;
    for (i64 dimension : lanes(0, points.n_dimensions)) block_add(sums + dimension, (i64)(row[dimension] * unit));
    if (lane_index() != 0) return;
    block_add(clustering.sizes + centre, sign);
    atomic_or(clustering.has_changed + centre, 1u);
}

// For one warp. Give a point the label of its closest centre.
DEVICE void relabel(const Points& points, const Clustering& clustering, i64 point, int* labels) {
    const int before = labels[point];
    const int after = clustering.closest[point];
    if (before == after) return;
    if (before != NONE) count_point(points, clustering, point, before, -1);
    count_point(points, clustering, point, after, 1);
    sync_warp();
    if (lane_index() == 0) labels[point] = after;
}

// For one thread. Move a centre to the mean of its points, if it has any. Return the square of the move.
DEVICE double move_centre(const Points& points, const Clustering& clustering, i64 centre) {
    if (!clustering.has_changed[centre] || clustering.sizes[centre] == 0) return 0;
    float* row = clustering.centres + centre * clustering.n_dimensions;
    const double divisor = (double)sum_unit(points) * clustering.sizes[centre];
    double move = 0;
    for (int dimension = 0; dimension < points.n_dimensions; ++dimension) {
        const float mean = (float)(clustering.sums[centre * clustering.n_dimensions + dimension] / divisor);
        const double step = (double)mean - row[dimension];
        move += step * step;
        row[dimension] = mean;
    }
    clustering.centre_squares[centre] = square_of(row, points.n_dimensions);
    return move;
}

// For one block. Put the centres on these points, and forget the last start.
DEVICE void place_centres(const Points& points, const Clustering& clustering, const int* chosen) {
    const Team team = block_team();
    for (i64 centre : team.share_by_warp(clustering.n_centres)) {
        for (i64 dimension : lanes(0, points.n_dimensions)) {
            clustering.centres[centre * points.n_dimensions + dimension] = points.row(chosen[centre])[dimension];
        }
    }
    for (i64 centre : team.share(clustering.n_centres)) {
        clustering.centre_squares[centre] = points.squares[chosen[centre]];
        clustering.moved_first[centre] = (int)centre;
    }
    fill(team, clustering.sums, clustering.n_centres * points.n_dimensions, (i64)0);
    fill(team, clustering.sizes, clustering.n_centres, 0);
    fill(team, clustering.closest, clustering.point_room, 0);
    fill(team, clustering.nearest, clustering.point_room, 0.0f);
    fill(team, clustering.next, clustering.point_room, 0.0f);
    sync_block();
}

struct RoundResult {
    int n_moved;
    double total_move;
};

// For one thread.
DEVICE RoundResult list_moved_first(const Clustering& clustering) {
    RoundResult result = {0, 0};
    i64 first_unmoved = clustering.n_centres;
    for (int centre = 0; centre < clustering.n_centres; ++centre) {
        result.total_move += clustering.moves[centre];
        clustering.moved_first[clustering.moves[centre] > 0 ? result.n_moved++ : --first_unmoved] = centre;
    }
    return result;
}

// For one block.
DEVICE void run_rounds(const Points& points, const Clustering& clustering, double least_move, int* labels) {
    SHARED(RoundResult, result);
    const Team team = block_team();
    fill(team, labels, points.count, NONE);
    int n_moved = (int)clustering.n_centres;
    for (int round = 0; round < MAX_ROUNDS; ++round) {
        fill(team, clustering.has_changed, clustering.n_centres, 0u);
        for (i64 tile : team.share_by_warp(points.n_tiles)) assign_tile(points, clustering, n_moved, tile);
        sync_block();
        for (i64 point : team.share_by_warp(points.count)) relabel(points, clustering, point, labels);
        sync_block();
        for (i64 centre : team.share(clustering.n_centres)) clustering.moves[centre] = move_centre(points, clustering, centre);
        sync_block();
        if (team.rank == 0) result = list_moved_first(clustering);
        sync_block();
        if (result.total_move <= least_move) return;
        n_moved = result.n_moved;
    }
}

// For one warp.
DEVICE void write_error(const Points& points, const Clustering& clustering, float* error) {
    Wide<float> totals = everywhere(0.0f);
    for (i64 tile = 0; tile < points.n_tiles; ++tile) {
        totals += points.without_padding(tile, load_wide(clustering.nearest + tile * N_PLACES));
    }
    const float total = sum_of(totals);
    if (lane_index() == 0) *error = total;
}
