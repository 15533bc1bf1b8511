// What Significance and Surprise are made of.
#pragma once
#include "../common/logarithm.cuh"

// The Kullback-Leibler divergence of a share from the expected one, made negative if the share is the lower.
DEVICE double divergence(double share, double expected) {
    const double of_share = share > 0 && expected > 0 ? share * ln(share / expected) : 0;
    const double of_rest = share < 1 && expected < 1 ? (1 - share) * ln((1 - share) / (1 - expected)) : 0;
    return share < expected ? -(of_share + of_rest) : of_share + of_rest;
}

DEVICE double pairs_among(double size) { return size * (size - 1) / 2; }
