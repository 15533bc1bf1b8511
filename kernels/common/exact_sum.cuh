// A sum of doubles that is the same in whatever order its terms arrive.
#pragma once
#include "team.cuh"

// Each term is cut to a multiple of 2^-55 and added as integers. The total may reach 2^39, over 2^31 terms.
struct ExactSum {
    i64 coarse;
    i64 fine;

    DEVICE void add(double term) {
        const double scaled = term * 0x1p24;
        const i64 whole = (i64)scaled;
        coarse += whole;
        fine += (i64)((scaled - (double)whole) * 0x1p31);
    }

    DEVICE double value() const { return ((double)coarse + (double)fine * 0x1p-31) * 0x1p-24; }
};

DEVICE double warp_total(ExactSum own) { return ExactSum{warp_sum(own.coarse), warp_sum(own.fine)}.value(); }

DEVICE void add_from_warp(ExactSum* total, ExactSum own) {
    add_from_warp(&total->coarse, own.coarse);
    add_from_warp(&total->fine, own.fine);
}
