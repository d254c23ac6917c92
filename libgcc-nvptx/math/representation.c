// provides: frexp ldexp scalbn scalbln logb ilogb nextafter nan
// provides: __fpclassify __isnan __isinf __finite __signbit isnan isinf finite
/* Functions of a number's bits, with glibc's values for the constants of <math.h> on x86-64. */
#include "real.h"

#define INT_MAX __INT_MAX__
#define FP_ILOGB0_OR_NAN (-INT_MAX - 1)
enum { FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL };

real NAME(frexp)(real x, int *exponent)
{
    factors parts = factorise(ABS(x), 1);
    int is_ordinary = ABS(parts.exponent) < INFINITY;
    *exponent = is_ordinary ? parts.exponent + 1 : 0;
    return is_ordinary ? COPYSIGN(parts.mantissa * R(0.5), x) : x;
}

real NAME(ldexp)(real x, int exponent) { return scale(x, exponent); }
real NAME(scalbn)(real x, int exponent) { return scale(x, exponent); }
real NAME(scalbln)(real x, long exponent) { return scale(x, exponent); }

real NAME(logb)(real x) { return factorise(ABS(x), 1).exponent; }

int NAME(ilogb)(real x)
{
    real exponent = factorise(ABS(x), 1).exponent;
    return ABS(exponent) < INFINITY ? (int)exponent : exponent > 0 ? INT_MAX : FP_ILOGB0_OR_NAN;
}

real NAME(nextafter)(real x, real y)
{
    real next = x == 0 ? COPYSIGN(from_bits(1), y) : from_bits(bits_of(x) + ((x < y) == (x > 0) ? 1 : (word)-1));
    return (x != x) | (y != y) ? x + y : x == y ? y : next;
}

real NAME(nan)(const char *payload) { return NAN; }

int NAME(__fpclassify)(real x)
{
    int if_finite = x == 0 ? FP_ZERO : ABS(x) < MIN_NORMAL ? FP_SUBNORMAL : FP_NORMAL;
    return x != x ? FP_NAN : ABS(x) == INFINITY ? FP_INFINITE : if_finite;
}

int NAME(__isnan)(real x) { return x != x; }
int NAME(__isinf)(real x) { return (x == INFINITY) - (x == -INFINITY); }
int NAME(__finite)(real x) { return ABS(x) < INFINITY; }
int NAME(__signbit)(real x) { return is_negative(x); }
int NAME(isnan)(real x) { return NAME(__isnan)(x); }
int NAME(isinf)(real x) { return NAME(__isinf)(x); }
int NAME(finite)(real x) { return NAME(__finite)(x); }
