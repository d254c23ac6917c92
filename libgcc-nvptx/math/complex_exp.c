// provides: cexp csinh ccosh ctanh csin ccos ctan
// provides: cexpf csinhf ccoshf ctanhf csinf ccosf ctanf
#include "complex.h"

/* From here on exp(x) is near overflow, though its product with a sine need not be. */
#define LARGE 700

/* share size exp(x), for x > LARGE. */
INLINE double times_large_exp(double share, double size, double x)
{
    double half = exp(0.5 * at_most(x, 2 * LARGE)), beyond = exp(at_most(at_least(x - 2 * LARGE, 0), LARGE));
    return size * (share * half) * half * beyond;
}

/* A zero stays one beside a NaN. */
INLINE double product(double size, double direction)
{
    if (direction == 0 || size == 0)
        return times_sign_of(COPYSIGN(0, size), direction);
    return size * direction;
}

complex cexp(complex z)
{
    double x = __real__ z, y = __imag__ z, sin, cos;
    sincos(y, &sin, &cos);
    if (RARELY(sin != sin))
        return x == -INFINITY ? from_parts(0, COPYSIGN(0, y)) : from_parts(x == INFINITY ? x : NAN, NAN);
    if (RARELY(x > LARGE))
        return from_parts(times_large_exp(1, cos, x), times_large_exp(1, sin, x));
    double size = exp(x);
    return from_parts(size * cos, y == 0 ? y : size * sin);
}

/* sinh(x + iy) = sinh(x) cos(y) + i cosh(x) sin(y), and cosh has the two functions of x swapped. */
INLINE complex hyperbolic(complex z, int is_sine)
{
    double x = __real__ z, y = __imag__ z, sin, cos;
    sincos(y, &sin, &cos);
    if (RARELY(ABS(x) > LARGE)) {
        if (sin != sin)
            return from_parts(ABS(x) == INFINITY ? INFINITY : NAN, NAN);
        double first = times_large_exp(0.5, cos, ABS(x)), second = times_large_exp(0.5, sin, ABS(x));
        return is_sine ? from_parts(times_sign_of(first, x), second) : from_parts(first, times_sign_of(second, x));
    }
    double odd = sinh(x), even = cosh(x);
    return from_parts(product(is_sine ? odd : even, cos), product(is_sine ? even : odd, sin));
}

complex csinh(complex z) { return hyperbolic(z, 1); }
complex ccosh(complex z) { return hyperbolic(z, 0); }

/* (sinh(x) cosh(x) + i sin(y) cos(y)) / (sinh(x)^2 + cos(y)^2) */
complex ctanh(complex z)
{
    double x = __real__ z, y = __imag__ z, sin, cos;
    sincos(y, &sin, &cos);
    if (ABS(x) > 20) {
        if (sin != sin)
            return ABS(x) == INFINITY ? from_parts(COPYSIGN(1, x), COPYSIGN(0, y)) : from_parts(NAN, NAN);
        return from_parts(COPYSIGN(1, x), 4 * sin * cos * exp(-2 * ABS(x)));
    }
    double odd = sinh(x), divisor = odd * odd + cos * cos;
    return from_parts(x == 0 ? x : odd * cosh(x) / divisor, y == 0 ? y : sin * cos / divisor);
}

complex csin(complex z) { return over_i(csinh(times_i(z))); }
complex ccos(complex z) { return ccosh(times_i(z)); }
complex ctan(complex z) { return over_i(ctanh(times_i(z))); }

FLOAT_FORM(cexp)
FLOAT_FORM(csinh)
FLOAT_FORM(ccosh)
FLOAT_FORM(ctanh)
FLOAT_FORM(csin)
FLOAT_FORM(ccos)
FLOAT_FORM(ctan)
