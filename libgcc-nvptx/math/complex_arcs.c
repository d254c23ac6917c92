// provides: casin cacos catan casinh cacosh catanh
// provides: casinf cacosf catanf casinhf cacoshf catanhf
/* The formulas are Kahan's ("Branch cuts for complex elementary functions", 1987), in which no terms cancel. */
#include "complex.h"

/* From here on 1 is nothing beside z. */
INLINE int is_large(double x, double y) { return ABS(x) > 0x1p30 || ABS(y) > 0x1p30; }

/* For x, y >= 0: asin(x + iy) has the real part atan2(x, across), and the imaginary part `height`. */
typedef struct {
    double across, height;
} arc;

static arc arc_of(double x, double y)
{
    if (is_large(x, y))
        return (arc){y, __real__ clog(from_parts(x, y)) + LN2};
    complex a = csqrt(from_parts(1 - x, y)), b = csqrt(from_parts(1 + x, y));
    double across = __real__ a * __real__ b + __imag__ a * __imag__ b;
    return (arc){across, asinh(__real__ a * __imag__ b + __imag__ a * __real__ b)};
}

complex casin(complex z)
{
    double x = __real__ z, y = __imag__ z;
    arc found = arc_of(ABS(x), ABS(y));
    return from_parts(x == 0 ? x : atan2(x, found.across), COPYSIGN(found.height, y));
}

complex cacos(complex z)
{
    double x = __real__ z, y = __imag__ z;
    arc found = arc_of(ABS(x), ABS(y));
    return from_parts(x == 0 ? HALF_PI : atan2(found.across, x), COPYSIGN(found.height, -y));
}

complex catanh(complex z)
{
    double x = ABS(__real__ z), y = __imag__ z, along, angle;
    if (is_large(x, y)) {
        double size = hypot(0.5 * x, 0.5 * y);
        along = size == INFINITY ? 0 : 0.25 * (x / size) / size;
        double shortfall = size == INFINITY ? 0 : 0.25 * (ABS(y) / size) / size;
        angle = y != y ? y : HALF_PI - shortfall;
    } else {
        double gap = (1 - x) * (1 - x) + y * y;
        along = x == 0 ? 0 : gap < 0x1p-900 ? 0.5 * (LN2 - log(ABS(y))) : 0.25 * log1p(4 * x / gap);
        angle = x != x ? x : 0.5 * atan2(2 * y, one_minus_squares(x, y));
    }
    return from_parts(COPYSIGN(along, __real__ z), COPYSIGN(angle, y));
}

complex cacosh(complex z)
{
    complex angle = cacos(z);
    return from_parts(ABS(__imag__ angle), COPYSIGN(__real__ angle, __imag__ z));
}

complex casinh(complex z) { return over_i(casin(times_i(z))); }
complex catan(complex z) { return over_i(catanh(times_i(z))); }

FLOAT_FORM(casin)
FLOAT_FORM(cacos)
FLOAT_FORM(catan)
FLOAT_FORM(casinh)
FLOAT_FORM(cacosh)
FLOAT_FORM(catanh)
