// provides: __ferry_far_sine __ferry_far_tangent
/* Payne and Hanek's reduction: of the product x 2/pi, only the two bits before the point and those after it matter, and
   they come from a window of 192 bits of 2/pi that depends on x's exponent. */
#include "angle.h"

typedef unsigned __int128 wide;

static const word two_over_pi[] = {TWO_OVER_PI_BITS};

INLINE word window(word bit)
{
    return two_over_pi[bit / 64] << bit % 64 | two_over_pi[bit / 64 + 1] >> 1 >> (63 - bit % 64);
}

static angle reduce_far(double x)
{
    word mantissa = (bits_of(x) & FRACTION_MASK) | (FRACTION_MASK + 1);
    word first = (bits_of(ABS(x)) >> FRACTION_BITS) - (BIAS + FRACTION_BITS) + 62;
    wide turns = ((wide)(mantissa * window(first)) << 64) + (wide)mantissa * window(first + 64) +
                 ((wide)mantissa * window(first + 128) >> 64);
    word quarters = ((word)(turns >> 64) + (1ul << 61)) >> 62;
    wide fraction = turns << 2;
    int is_below = fraction >> 127;
    fraction = is_below ? -fraction : fraction;

    /* The fraction counts 2^-128 quarter turns. */
    word top = fraction >> 64;
    pair size = exact_sum((long)(top & -2048), (long)(top & 2047) + (long)((word)fraction >> 1) * 0x1p-63);
    double high = leading_half(size.high), low = (size.high - high) + size.low;
    pair rest = exact_sum(high * HALF_PI_1, high * (HALF_PI_2 + HALF_PI_3) + low * (2 * QUARTER_PI));
    double unit = is_below != (x < 0) ? -0x1p-64 : 0x1p-64;
    return (angle){x < 0 ? -quarters : quarters, {rest.high * unit, rest.low * unit}};
}

/* Infinities and NaNs give NaNs. */
INLINE angle reduce(double x) { return (ABS(x) >= NEAR_ANGLES) & (ABS(x) < INFINITY) ? reduce_far(x) : reduce_near(x); }

double __ferry_far_sine(double x, int more_quarters) { return sine(reduce(x), more_quarters); }
double __ferry_far_tangent(double x) { return tangent(reduce(x)); }
