/* An angle is reduced to whole quarter turns and a rest of at most pi/4, for which there are polynomials. */
#pragma once
#include "real.h"

typedef struct {
    /* Only the two lowest bits count. */
    word quarters;
    pair rest;
} angle;

/* Up to here the number of quarter turns times each of pi/2's short parts is exact. */
#define NEAR_ANGLES BY_TYPE(0x1p26, 0x1p11)

INLINE angle reduce_near(real x)
{
    real shifted = x * TWO_OVER_PI + ROUNDER, k = shifted - ROUNDER;
    real exact = (x - k * HALF_PI_1) - k * HALF_PI_2, high = exact - k * HALF_PI_3;
    return (angle){bits_of(shifted), {high, ((exact - high) - k * HALF_PI_3) - k * HALF_PI_4}};
}

/* The sine of the angle after some more quarter turns. */
INLINE real sine(angle x, word more_quarters)
{
    word quarters = x.quarters + more_quarters;
    real r = x.rest.high, z = r * r;
    real of_rest = r + (r * z * SIN_TAIL(z) + x.rest.low);
    real of_complement = 1 + (z * (z * COS_TAIL(z) - R(0.5)) - r * x.rest.low);
    return times_sign_of(quarters & 1 ? of_complement : of_rest, from_bits(quarters << (SIGN_SHIFT - 1)));
}

INLINE real tangent(angle x)
{
    real r = x.rest.high, z = r * r;
    pair of_rest = exact_sum(r, r * z * TAN_TAIL(z) + (x.rest.low * z + x.rest.low));
    real inverse = -1 / of_rest.high;
    return x.quarters & 1 ? inverse + inverse * (inverse * of_rest.low) : of_rest.high;
}

/* For any angle, however large. They are not inlined: lanes call them one at a time. */
__attribute__((const, noinline)) double __ferry_far_sine(double x, int more_quarters);
__attribute__((const, noinline)) double __ferry_far_tangent(double x);
