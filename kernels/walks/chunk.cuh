// Vectors in chunks of floats that are added and multiplied place by place, so that sums round alike on any device.
// The host holds a chunk in a register. A warp holds several, with one float in each lane.
#pragma once
#include "../common/team.cuh"

constexpr int CHUNK = 8;

#ifdef __CUDACC__

typedef float Chunk;
constexpr int LANES_PER_CHUNK = CHUNK;

DEVICE float sum_of(float value) {
    for (int mask = CHUNK / 2; mask > 0; mask /= 2) value += from_partner(value, mask);
    return value;
}

#else

// Compilers do not find these vectors in plain loops.
typedef float Chunk __attribute__((vector_size(CHUNK * sizeof(float)), may_alias));
constexpr int LANES_PER_CHUNK = 1;

DEVICE float sum_of(const Chunk& chunk) {
    return ((chunk[0] + chunk[4]) + (chunk[2] + chunk[6])) + ((chunk[1] + chunk[5]) + (chunk[3] + chunk[7]));
}

#endif

// A group is the lanes that hold one chunk.
constexpr int N_GROUPS = WARP / LANES_PER_CHUNK;

DEVICE int group_index() { return lane_index() / LANES_PER_CHUNK; }

// This group's share of a vector's chunks.
DEVICE Range own_parts(int n_chunks) { return {group_index(), n_chunks, N_GROUPS}; }

struct Vector {
    Chunk* first;

    DEVICE Chunk& operator[](i64 part) const { return first[part * LANES_PER_CHUNK + lane_index() % LANES_PER_CHUNK]; }
};
