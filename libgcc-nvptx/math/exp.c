// provides: exp exp2 exp10 expm1
#include "exp.h"

real NAME(exp)(real x)
{
    real shifted = x * LOG2_E + ROUNDER, k = shifted - ROUNDER;
    real r = (x - k * LN2_HIGH) - k * LN2_LOW;
    return scale_near_one(1 + r * (1 + r * EXP_TAIL(r)), shifted);
}

real NAME(exp2)(real x)
{
    real shifted = x + ROUNDER, r = x - (shifted - ROUNDER);
    return scale_near_one(1 + r * EXP2_TAIL(r), shifted);
}

real NAME(exp10)(real x)
{
    x = at_most(at_least(x, -BIAS), BIAS);
    real high = leading_half(x);
    return exp_of_sum(high * LN10_HIGH, (x - high) * LN10_HIGH + x * LN10_LOW);
}

real NAME(expm1)(real x)
{
    reduced parts = reduce_by_ln2(at_least(x, -FRACTION_BITS));
    real r = parts.r.high;
    if (RARELY(parts.k >= BIAS))
        return scale_far(1 + (r + r * r * EXPM1_TAIL(r)), parts.k);
    pair result = exp_minus_one(parts);
    return COPYSIGN(result.high + result.low, x);
}
