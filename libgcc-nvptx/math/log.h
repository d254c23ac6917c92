/* log(x) = e log(2) + log(1 + f), where x = 2^e (1 + f) and f is small. Zero, infinity and negative numbers need no
   further care, as their e is already the result. */
#pragma once
#include "real.h"

INLINE factors factorise_near_one(real x) { return factorise(x, R(0.70710678118654752)); }

/* log(1 + f) - f + extra */
INLINE real log_tail(real f, real extra) { return (f * f) * (f * LOG_TAIL(f) - R(0.5)) + extra; }

/* log(2^doublings (1 + x)) */
INLINE real log_of_one_plus(pair x, real doublings)
{
    real sum = 1 + x.high, lost = (x.high - (sum - 1)) + x.low;
    factors parts = factorise_near_one(sum);
    real f = parts.mantissa - 1, e = parts.exponent + doublings;
    /* About lost / sum. */
    real correction = ABS(e) < 2 * FRACTION_BITS ? lost * power_of_two(-parts.exponent) * (1 + f * (f - 1)) : 0;
    return e * LN2_HIGH + (f + log_tail(f, e * LN2_LOW + correction));
}
