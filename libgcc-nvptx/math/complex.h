/* What the complex functions share. They compute in double, and their float forms round the result. The special cases
   are those of C17 Annex G. */
#pragma once
#include "real.h"

typedef double _Complex complex;

#define HALF_PI (2 * QUARTER_PI)

double exp(double), log(double), log1p(double), sinh(double), cosh(double), asinh(double);
double atan2(double, double), hypot(double, double);
void sincos(double, double *, double *);
complex cexp(complex), clog(complex), csqrt(complex);

INLINE complex from_parts(double x, double y)
{
    complex z;
    __real__ z = x;
    __imag__ z = y;
    return z;
}

INLINE complex times_i(complex z) { return from_parts(-__imag__ z, __real__ z); }
INLINE complex over_i(complex z) { return from_parts(__imag__ z, -__real__ z); }

/* 1 - x^2 - y^2, which keeps its digits near the unit circle. */
INLINE double one_minus_squares(double x, double y)
{
    double a = __builtin_fmax(ABS(x), ABS(y)), b = __builtin_fmin(ABS(x), ABS(y)), aa = a * a, bb = b * b;
    pair head = exact_sum(1, -aa);
    return (head.high - bb) + ((head.low - FMA(a, a, -aa)) - FMA(b, b, -bb));
}

#define FLOAT_FORM(name) \
    float _Complex name##f(float _Complex z) { return name(z); }
