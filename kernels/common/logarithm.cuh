// Logarithms that use only basic arithmetic, which every device rounds alike. Library versions differ in the last bit.
#pragma once
#include "platform.cuh"

// The natural logarithm of a positive x, accurate to 2e-14.
DEVICE double ln(double x) {
    constexpr i64 ROOT_OF_HALF = 0x3FE6A09E667F3BCD;
    constexpr i64 EXPONENT_UNIT = (i64)1 << 52;
    const i64 exponent = (bits_of(x) - ROOT_OF_HALF) >> 52;
    const double near_one = double_of(bits_of(x) - exponent * EXPONENT_UNIT);
    const double z = (near_one - 1) / (near_one + 1);
    const double s = z * z;
    const double s2 = s * s;
    // The series of atanh, in an order that lets a processor overlap its steps.
    const double low = (2 + s * (2.0 / 3)) + s2 * (2.0 / 5 + s * (2.0 / 7));
    const double high = (2.0 / 9 + s * (2.0 / 11)) + s2 * (2.0 / 13 + s * (2.0 / 15));
    return exponent * 0.6931471805599453 + z * (low + s2 * s2 * high);
}

// x ln x, or 0 if x is 0 or rounding has made it negative.
DEVICE double x_ln_x(double x) { return greater(x, 0.0) * ln(greater(x, 1e-300)); }

// Return x_ln_x(x + step) - x_ln_x(x), given ln x. For a small step it uses a series, which avoids cancellation.
DEVICE double growth(double x, double ln_x, double step) {
    if (64 * fabs(step) >= x) return x_ln_x(x + step) - greater(x, 0.0) * ln_x;
    const double r = step / x;
    return step * (ln_x + 1 + r * (1.0 / 2 - r * (1.0 / 6 - r * (1.0 / 12 - r * (1.0 / 20)))));
}

DEVICE double growth(double x, double step) { return growth(x, ln(greater(x, 1e-300)), step); }
