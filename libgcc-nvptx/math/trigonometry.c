// provides: sin cos sincos tan
#include "angle.h"

#define FAR_ANGLES R(0x1p26)

INLINE angle reduce(real x)
{
#ifdef SINGLE
    /* In double, pi/2 needs only a short part and the rest. */
    if (RARELY(ABS(x) >= NEAR_ANGLES)) {
        const double rounder = 0x1.8p52, half_pi_high = 0x1.921fb54p0, half_pi_low = 0x1.10b4611a62633p-30;
        union { double value; unsigned long bits; } shifted = {x * 0.63661977236758134 + rounder};
        double k = shifted.value - rounder, rest = (x - k * half_pi_high) - k * half_pi_low;
        return (angle){shifted.bits, {rest, rest - (float)rest}};
    }
#endif
    return reduce_near(x);
}

/* The two odd functions work on the magnitude, which keeps the sign of a zero. */
real NAME(sin)(real x)
{
    if (RARELY(ABS(x) >= FAR_ANGLES))
        return __ferry_far_sine(x, 0);
    return times_sign_of(sine(reduce(ABS(x)), 0), x);
}

real NAME(tan)(real x)
{
    if (RARELY(ABS(x) >= FAR_ANGLES))
        return __ferry_far_tangent(x);
    return times_sign_of(tangent(reduce(ABS(x))), x);
}

real NAME(cos)(real x)
{
    if (RARELY(ABS(x) >= FAR_ANGLES))
        return __ferry_far_sine(x, 1);
    return sine(reduce(ABS(x)), 1);
}

void NAME(sincos)(real x, real *sin, real *cos)
{
    angle reduced = reduce(ABS(x));
    pair both = {times_sign_of(sine(reduced, 0), x), sine(reduced, 1)};
    if (RARELY(ABS(x) >= FAR_ANGLES))
        both = (pair){__ferry_far_sine(x, 0), __ferry_far_sine(x, 1)};
    *sin = both.high;
    *cos = both.low;
}
