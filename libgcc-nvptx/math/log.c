// provides: log log2 log10 log1p
#include "log.h"

real NAME(log)(real x)
{
    factors parts = factorise_near_one(x);
    real f = parts.mantissa - 1, e = parts.exponent;
    return e * LN2_HIGH + (f + log_tail(f, e * LN2_LOW));
}

real NAME(log2)(real x)
{
    factors parts = factorise_near_one(x);
    real f = parts.mantissa - 1, high = leading_half(f);
    return parts.exponent + (high * LOG2_E_HIGH + (high * LOG2_E_LOW + log_tail(f, f - high) * LOG2_E));
}

/* The large terms are summed exactly, so that powers of ten give integers. */
real NAME(log10)(real x)
{
    factors parts = factorise_near_one(x);
    real f = parts.mantissa - 1, high = leading_half(f), e = parts.exponent;
    pair head = exact_sum(e * LOG10_2_HIGH, high * LOG10_E_HIGH);
    real tail = log_tail(f, f - high) * LOG10_E + (high * LOG10_E_LOW + (e * LOG10_2_LOW + head.low));
    return ABS(e) == INFINITY ? e : head.high + tail;
}

real NAME(log1p)(real x) { return COPYSIGN(log_of_one_plus((pair){x, 0}, 0), x); }
