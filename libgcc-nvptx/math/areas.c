// provides: asinh acosh atanh
/* Each is a logarithm of 1 plus a sum of positive terms, so nothing cancels. */
#include "log.h"

/* From here on, asinh(x) and acosh(x) are log(2x). */
#define LARGE BY_TYPE(0x1p28, 0x1p13)

real NAME(asinh)(real x)
{
    real size = ABS(x), square = x * x;
    pair sum = exact_sum(size, size > LARGE ? -1 : square / (1 + SQRT(1 + square)));
    return COPYSIGN(log_of_one_plus(sum, size > LARGE ? R(1) : 0), x);
}

real NAME(acosh)(real x)
{
    real t = x < 1 ? NAN : x - 1;
    pair sum = exact_sum(x > LARGE ? 0 : SQRT(t * t + 2 * t), t);
    return log_of_one_plus(sum, x > LARGE ? R(1) : 0);
}

real NAME(atanh)(real x)
{
    real size = ABS(x), twice = 2 * size;
    real quotient = (size < R(0.5) ? twice * size : twice) / (1 - size);
    return COPYSIGN(R(0.5) * log_of_one_plus(exact_sum(size < R(0.5) ? twice : 0, quotient), 0), x);
}
