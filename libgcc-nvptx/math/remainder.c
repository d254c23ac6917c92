// provides: fmod remainder remquo
/* Remainders are exact. A fused multiply-add gives one whenever the quotient is an exact integer. */
#include "real.h"

typedef struct {
    real quotient, rest;
} division;

/* For a, b >= 0 and a quotient below INTEGRAL. Rounding can make the first guess one too large. */
INLINE division divide(real a, real b)
{
    real quotient = TRUNC(a / b), rest = a < b ? a : FMA(-quotient, b, a);
    return rest < 0 ? (division){quotient - 1, rest + b} : (division){quotient, rest};
}

/* Takes multiples of 8b from a until `divide` can do the rest. */
INLINE real shorten(real a, real b)
{
    if (RARELY(a >= b * INTEGRAL)) {
        a = (b == 0) | (a == INFINITY) ? NAN : a;
        real least = factorise(b, 1).exponent;
        while (a >= b * INTEGRAL)
            a = divide(a, scale(b, factorise(a, 1).exponent - least - (FRACTION_BITS - 3))).rest;
    }
    return a;
}

real NAME(fmod)(real x, real y) { return COPYSIGN(divide(shorten(ABS(x), ABS(y)), ABS(y)).rest, x); }

INLINE division divide_to_nearest(real x, real y)
{
    real b = ABS(y);
    division result = divide(shorten(ABS(x), b), b);
    int is_odd = bits_of(result.quotient + INTEGRAL) & 1;
    if ((result.rest > b - result.rest) | ((result.rest == b - result.rest) & is_odd))
        result = (division){result.quotient + 1, result.rest - b};
    return (division){result.quotient, times_sign_of(result.rest, x)};
}

real NAME(remainder)(real x, real y) { return divide_to_nearest(x, y).rest; }

real NAME(remquo)(real x, real y, int *quotient)
{
    division result = divide_to_nearest(x, y);
    int low_bits = bits_of(result.quotient + INTEGRAL) & 7;
    *quotient = is_negative(x) != is_negative(y) ? -low_bits : low_bits;
    return result.rest;
}
