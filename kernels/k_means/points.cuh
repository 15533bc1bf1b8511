// The points to cluster, and their squared distances to centres.
#pragma once
#include "../common/wide.cuh"

// Every coordinate is from -1 to 1. A tile is 32 points, which are measured together. The last is padded with zeros.
struct Points {
    int count;
    int n_dimensions;
    int n_tiles;
    const float* rows;     // [count, n_dimensions]
    const float* tiles;    // [n_tiles, n_dimensions, 32]: the same coordinates
    const float* squares;  // [n_tiles, 32]: each point's squared length

    DEVICE const float* row(i64 point) const { return rows + point * n_dimensions; }

    // More than any squared distance.
    DEVICE float far() const { return 8.0f * n_dimensions; }

    // Return the values of a tile's points, with 0 for its padding.
    DEVICE Wide<float> without_padding(i64 tile, Wide<float> values) const {
        return if_less(place_numbers(), everywhere((int)(count - tile * N_PLACES)), values, everywhere(0.0f));
    }
};

// Return a row's squared length. It adds in the same order as `measure`,
// so a centre on a point is at a distance of exactly 0.
DEVICE float square_of(const float* row, int n_dimensions) {
    float square = 0;
    for (int dimension = 0; dimension < n_dimensions; ++dimension) square += row[dimension] * row[dimension];
    return square;
}

// The centres to measure against, given as some of the rows of a matrix.
struct Centres {
    const float* rows;
    const float* squares;  // of all the rows
    const int* listed;     // [count]
    int count;
};

// For one warp. Call take(index, squared distances from the tile's points) for each index in the centres' list.
template <class Take> DEVICE void measure(const Points& points, i64 tile, const Centres& centres, Take take) {
    const float* coordinates = points.tiles + tile * points.n_dimensions * N_PLACES;
    const Wide<float> squares = load_wide(points.squares + tile * N_PLACES);
    allow_stop(centres.count);
    for (int first = 0; first < centres.count; first += N_WIDE_REGISTERS) {
        const float* rows[N_WIDE_REGISTERS];
        Wide<float> products[N_WIDE_REGISTERS];
        for (int own = 0; own < N_WIDE_REGISTERS; ++own) {
            rows[own] = centres.rows + (i64)centres.listed[lesser(first + own, centres.count - 1)] * points.n_dimensions;
            products[own] = everywhere(0.0f);
        }
        for (i64 dimension = 0; dimension < points.n_dimensions; ++dimension) {
            const Wide<float> coordinate = load_wide(coordinates + dimension * N_PLACES);
            for (int own = 0; own < N_WIDE_REGISTERS; ++own) products[own] += coordinate * rows[own][dimension];
        }
        for (int own = 0; own < N_WIDE_REGISTERS; ++own) {
            if (first + own >= centres.count) continue;
            const Wide<float> distances = squares + centres.squares[centres.listed[first + own]] - 2.0f * products[own];
            take(first + own, greater(distances, everywhere(0.0f)));
        }
    }
}
