// provides: sinh cosh tanh
#include "exp.h"

/* exp(x)/2 + sign exp(-x)/2, for x >= 0. Both exponentials come from one sinh(r) and cosh(r). */
INLINE real half_sum(real x, real sign)
{
    reduced parts = reduce_by_ln2(x);
    real r = parts.r.high, z = r * r, odd = r * z * SINH_TAIL(z) + parts.r.low, even = z * COSH_TAIL(z);
    if (RARELY(parts.k >= BIAS - 2))
        return scale_far(1 + (r + (odd + even)), parts.k - 1);
    real up = power_of_two(parts.k - 1), down = sign * power_of_two(-1 - parts.k);
    pair same = exact_sum(up, down);
    real other = up - down;
    return same.high + (other * r + (other * odd + (same.high * even + same.low)));
}

real NAME(sinh)(real x) { return COPYSIGN(half_sum(ABS(x), -1), x); }
real NAME(cosh)(real x) { return half_sum(ABS(x), 1); }

/* t / (t + 2) = 1 - 2 / (t + 2), where t = exp(2x) - 1. */
real NAME(tanh)(real x)
{
    pair rough = exp_minus_one(reduce_by_ln2(2 * at_most(ABS(x), BY_TYPE(20, 10))));
    pair t = exact_sum(rough.high, rough.low);
    real sum = t.high + 2, sum_low = (t.high - (sum - 2)) + t.low, quotient = (sum > 16 ? 2 : t.high) / sum;
    real mended = quotient + (t.low - quotient * sum_low) * (R(0.5) - R(0.5) * quotient);
    return COPYSIGN(sum > 16 ? 1 - quotient : mended, x);
}
