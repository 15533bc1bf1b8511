// The nats needed to encode the truth, given the partition, for reduced mutual information.
//
// With R true communities and g(k, z) = ln(1 + 0/z) + ... + ln(1 + (k - 1)/z), this is the least over alpha of
//     n ln R + (sum over B of g(|B|, R alpha)) - (sum over cells of g(t, alpha)).
// g is a difference of log-gammas, which would cancel at large z, so it comes from Stirling's series instead.
#pragma once
#include "partition.cuh"

// The first terms of g are computed one by one. Only after this many is the series accurate to rounding.
constexpr int DIRECT_TERMS = 8;
constexpr double LOG_ALPHA_LIMIT = 9.210340371976184;  // ln 10000
constexpr int SEARCH_INTERVALS = 16;

// ln Gamma(x) less its leading terms.
DEVICE double log_gamma_tail(double x) {
    const double r = 1 / x;
    const double s = r * r;
    return r * (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s * (1.0 / 1188 - s * 691 / 360360)))));
}

// ln x - digamma(x).
DEVICE double digamma_tail(double x) {
    const double r = 1 / x;
    const double s = r * r;
    return r / 2 + s * (1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252)));
}

DEVICE double sum_g(const Sizes& sizes, double z) {
    const double shifted = z + DIRECT_TERMS;
    const double shift_log = log1p(DIRECT_TERMS / z);
    const double shifted_tail = log_gamma_tail(shifted);
    return sizes.sum([&](int k) {
        double product = 1;
        for (int j = 1; j < lesser(k, DIRECT_TERMS); ++j) product *= 1 + j / z;
        if (k <= DIRECT_TERMS) return log(product);
        const double rest = k - DIRECT_TERMS;
        return log(product) + rest * shift_log + ((z + k - 0.5) * log1p(rest / shifted) - rest) +
               (log_gamma_tail(z + k) - shifted_tail);
    });
}

// The derivative of sum_g by ln z.
DEVICE double sum_g_slope(const Sizes& sizes, double z) {
    const auto direct = [&](int k) {
        double slope = 0;
        for (int j = 1; j < k; ++j) slope -= j / (z + j);
        return slope;
    };
    const double shifted = z + DIRECT_TERMS;
    const double all_direct = direct(DIRECT_TERMS);
    const double shifted_tail = digamma_tail(shifted);
    return sizes.sum([&](int k) {
        if (k <= DIRECT_TERMS) return direct(k);
        const double rest = k - DIRECT_TERMS;
        return all_direct + z * (log1p(rest / shifted) + (shifted_tail - digamma_tail(z + k))) - rest;
    });
}

// Return where `slope` crosses zero between two points, by the Illinois rule.
template <class Slope> DEVICE double find_root(Slope slope, double low, double at_low, double high, double at_high) {
    double root = high;
    int side = 0;
    for (int round = 0; round < 50 && at_high != 0; ++round) {
        const double previous = root;
        root = (low * at_high - high * at_low) / (at_high - at_low);
        if (fabs(root - previous) < 1e-8) break;
        const double at_root = slope(root);
        if (at_root < 0) {
            low = root;
            at_low = at_root;
            if (side < 0) at_high /= 2;
            side = -1;
        } else {
            high = root;
            at_high = at_root;
            if (side > 0) at_low /= 2;
            side = 1;
        }
    }
    return root;
}

// Every lane of one warp must call this.
DEVICE double code_length(const Partition& partition) {
    const Sizes communities = partition.community_sizes();
    const Sizes cells = partition.cell_sizes();
    const double n_true = partition.truth.n_true;
    const auto slope = [&](double log_alpha) {
        const double alpha = exp(log_alpha);
        return sum_g_slope(communities, n_true * alpha) - sum_g_slope(cells, alpha);
    };

    // There can be several local minima. Treating the function as falling before the range and rising after it makes a
    // minimum at either end look like any other.
    double least = 1e300;
    double low = -LOG_ALPHA_LIMIT;
    double at_low = -1;
    for (int point = 0; point <= SEARCH_INTERVALS + 1; ++point) {
        const double high = LOG_ALPHA_LIMIT * (2.0 * lesser(point, SEARCH_INTERVALS) / SEARCH_INTERVALS - 1);
        const double at_high = point <= SEARCH_INTERVALS ? slope(high) : 1;
        if (at_low < 0 && at_high >= 0) {
            const double alpha = exp(low == high ? high : find_root(slope, low, at_low, high, at_high));
            least = lesser(least, sum_g(communities, n_true * alpha) - sum_g(cells, alpha));
        }
        low = high;
        at_low = at_high;
    }
    return partition.truth.n_nodes * log(n_true) + least;
}
