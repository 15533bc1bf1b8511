// k-means: Lloyd's rounds from greedy k-means++ centres. A block runs some of the starts, each from beginning to end.
#include "common/wide.cuh"
#include "k_means/lloyd.cuh"
#include "k_means/seeding.cuh"

struct TileArgs {
    int n_points;
    int n_dimensions;
    const float* rows;  // [n_points, n_dimensions]
    float* tiles;       // as in Points, zeroed by the caller, written
    float* squares;     // [n_tiles, 32], written
};

KERNEL(tile_points, TileArgs) {
    for (i64 point : blocks_team(n_blocks()).share(args.n_points)) {
        const float* row = args.rows + point * args.n_dimensions;
        float* column = args.tiles + point / N_PLACES * N_PLACES * args.n_dimensions + point % N_PLACES;
        for (i64 dimension = 0; dimension < args.n_dimensions; ++dimension) column[dimension * N_PLACES] = row[dimension];
        args.squares[point] = square_of(row, args.n_dimensions);
        allow_stop(1);
    }
}

struct KMeansArgs {
    Points points;
    i64 seed;
    int n_starts;
    double least_move;  // Rounds stop when the centres' squared moves add up to no more than this.
    int* labels;        // [n_starts, n_points], written
    float* errors;      // [n_starts], written: the sum of the squared distances to the centres
    Seeding seeding;
    Clustering clustering;
};

KERNEL(k_means, KMeansArgs) {
    const Seeding seeding = {&args.seeding, block_index()};
    const Clustering clustering = {&args.clustering, block_index()};
    for (i64 first = block_index() * seeding.starts_each; first < args.n_starts; first += n_blocks() * seeding.starts_each) {
        const int n_own = (int)lesser(seeding.starts_each, args.n_starts - first);
        spread_centres(args.points, seeding, salt_of(args.seed), (int)first, n_own);
        for (int own = 0; own < n_own; ++own) {
            const i64 start = first + own;
            place_centres(args.points, clustering, seeding.chosen + own * seeding.n_centres);
            run_rounds(args.points, clustering, args.least_move, args.labels + start * args.points.count);
            if (thread_index() < WARP) write_error(args.points, clustering, args.errors + start);
            sync_block();
        }
    }
}
