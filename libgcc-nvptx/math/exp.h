/* exp(x) = 2^k exp(r), where k is the integer nearest to x / log(2), and r = x - k log(2) is small. */
#pragma once
#include "real.h"

typedef struct {
    /* k + ROUNDER, and k. */
    real shifted, k;
    pair r;
} reduced;

INLINE reduced reduce_by_ln2(real x)
{
    real shifted = x * LOG2_E + ROUNDER, k = shifted - ROUNDER;
    return (reduced){shifted, k, exact_sum(x - k * LN2_HIGH, k * -LN2_LOW)};
}

/* y 2^k, for y within a factor of two of 1. */
INLINE real scale_near_one(real y, real shifted)
{
    real k = shifted - ROUNDER;
    if (RARELY(!(ABS(k) < BIAS - 2)))
        return scale_far(y, k);
    return from_bits(bits_of(y) + (bits_of(shifted) << FRACTION_BITS));
}

/* exp(high + low). The error before the last rounding is so small that a result which can be exact is. */
INLINE real exp_of_sum(real high, real low)
{
    real shifted = (high + low) * LOG2_E + ROUNDER, k = shifted - ROUNDER;
    pair r = exact_sum(high - k * LN2_HIGH, low - k * LN2_LOW), head = exact_sum(1, r.high);
    real tail = r.high * r.high * EXPM1_TAIL(r.high) + (r.low * head.high + head.low);
    return scale_near_one(head.high + tail, shifted);
}

/* exp(x) - 1, where 2^k is a normal number. */
INLINE pair exp_minus_one(reduced x)
{
    real power = power_of_two(x.k), r = x.r.high;
    pair head = exact_sum(power - 1, power * r);
    return (pair){head.high, head.low + power * (r * r * EXPM1_TAIL(r) + x.r.low)};
}
