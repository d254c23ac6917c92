// provides: erf erfc
#include "exp.h"

/* For |x| <= 1. */
INLINE real central(real x) { return x + x * ERF_TAIL(x * x); }

/* erfc(x), for x >= 1/2. */
INLINE real outer(real x)
{
    x = at_most(x, BY_TYPE(27.5, 10.5));
    real t = (x - 4) / (x + 4), high = leading_half(x);
    return (1 + ERFC_TAIL(t)) / (1 + 2 * x) * exp_of_sum(-high * high, (high - x) * (high + x));
}

real NAME(erf)(real x) { return ABS(x) < 1 ? central(x) : COPYSIGN(1 - outer(ABS(x)), x); }

real NAME(erfc)(real x)
{
    if (ABS(x) < R(0.5))
        return 1 - central(x);
    real tail = outer(ABS(x));
    return x < 0 ? 2 - tail : tail;
}
