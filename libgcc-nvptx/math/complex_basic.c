// provides: creal cimag conj cproj cabs carg csqrt clog cpow
// provides: crealf cimagf conjf cprojf cabsf cargf csqrtf clogf cpowf
#include "complex.h"

double creal(complex z) { return __real__ z; }
double cimag(complex z) { return __imag__ z; }
double cabs(complex z) { return hypot(__real__ z, __imag__ z); }
double carg(complex z) { return atan2(__imag__ z, __real__ z); }
complex conj(complex z) { return from_parts(__real__ z, -__imag__ z); }

complex cproj(complex z)
{
    int is_infinite = ABS(__real__ z) == INFINITY || ABS(__imag__ z) == INFINITY;
    return is_infinite ? from_parts(INFINITY, COPYSIGN(0, __imag__ z)) : z;
}

/* An even power of two that brings both parts well inside the range of normal numbers. */
INLINE double moderating_exponent(double x, double y)
{
    double sum = ABS(x) + ABS(y);
    return sum > 0x1p1000 ? -4 : sum < 0x1p-900 ? 200 : 0;
}

complex csqrt(complex z)
{
    double x = __real__ z, y = __imag__ z;
    if (ABS(y) == INFINITY)
        return from_parts(INFINITY, y);
    if (x == 0 && y == 0)
        return from_parts(0, y);
    double exponent = moderating_exponent(x, y), factor = power_of_two(exponent);
    double larger = SQRT(0.5 * (ABS(x) * factor + hypot(x * factor, y * factor))) * power_of_two(-0.5 * exponent);
    double smaller = ABS(y) / (2 * larger);
    larger = ABS(x) == INFINITY ? INFINITY : larger;
    return x < 0 ? from_parts(smaller, COPYSIGN(larger, y)) : from_parts(larger, COPYSIGN(smaller, y));
}

complex clog(complex z)
{
    double x = __real__ z, y = __imag__ z, square = x * x + y * y, angle = atan2(y, x);
    if (square > 0.5 && square < 2)
        return from_parts(0.5 * log1p(0 - one_minus_squares(x, y)), angle);
    double exponent = moderating_exponent(x, y), factor = power_of_two(exponent);
    return from_parts(log(hypot(x * factor, y * factor)) - exponent * LN2, angle);
}

complex cpow(complex base, complex exponent) { return exponent == 0 ? 1 : cexp(exponent * clog(base)); }

float crealf(float _Complex z) { return __real__ z; }
float cimagf(float _Complex z) { return __imag__ z; }
float cabsf(float _Complex z) { return cabs(z); }
float cargf(float _Complex z) { return carg(z); }
float _Complex cpowf(float _Complex base, float _Complex exponent) { return cpow(base, exponent); }
FLOAT_FORM(conj)
FLOAT_FORM(cproj)
FLOAT_FORM(csqrt)
FLOAT_FORM(clog)
