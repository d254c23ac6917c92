// provides: __muldc3 __mulsc3 __divdc3 __divsc3
/* Complex products and quotients, in which an infinite operand counts as infinite even beside a NaN (C17 G.5.1). */
#include "../device.h"

#define INFINITY __builtin_inf()

INLINE int is_infinite(double real, double imaginary) { return __builtin_isinf(real) || __builtin_isinf(imaginary); }
INLINE int is_finite(double real, double imaginary) { return __builtin_isfinite(real) && __builtin_isfinite(imaginary); }

/* One part of a number, with only what decides the direction of an infinite result left. */
INLINE double direction(double part, int whole_is_infinite)
{
    if (whole_is_infinite || part != part)
        return __builtin_copysign(__builtin_isinf(part) ? 1 : 0, part);
    return part;
}

INLINE double _Complex pair(double real, double imaginary)
{
    double _Complex result;
    __real__ result = real;
    __imag__ result = imaginary;
    return result;
}

double _Complex __muldc3(double a, double b, double c, double d)
{
    double real = a * c - b * d, imaginary = a * d + b * c;
    if (__builtin_expect(real == real || imaginary == imaginary, 1))
        return pair(real, imaginary);
    int left = is_infinite(a, b), right = is_infinite(c, d);
    if (!left && !right && !is_infinite(a * c, b * d) && !is_infinite(a * d, b * c))
        return pair(real, imaginary);
    a = direction(a, left), b = direction(b, left), c = direction(c, right), d = direction(d, right);
    return pair(INFINITY * (a * c - b * d), INFINITY * (a * d + b * c));
}

/* Smith's method: dividing through by the divisor's larger part keeps the terms in range. */
double _Complex __divdc3(double a, double b, double c, double d)
{
    double real, imaginary;
    if (__builtin_fabs(c) >= __builtin_fabs(d)) {
        double ratio = d / c, scale = c + d * ratio;
        real = (a + b * ratio) / scale, imaginary = (b - a * ratio) / scale;
    } else {
        double ratio = c / d, scale = c * ratio + d;
        real = (a * ratio + b) / scale, imaginary = (b * ratio - a) / scale;
    }
    if (__builtin_expect(real == real || imaginary == imaginary, 1))
        return pair(real, imaginary);
    if (c == 0 && d == 0)
        return pair(a / c, b / c);
    int above = is_infinite(a, b) && is_finite(c, d), below = is_infinite(c, d) && is_finite(a, b);
    if (!above && !below)
        return pair(real, imaginary);
    a = direction(a, above), b = direction(b, above), c = direction(c, below), d = direction(d, below);
    double size = above ? INFINITY : 0;
    return pair(size * (a * c + b * d), size * (b * c - a * d));
}

float _Complex __mulsc3(float a, float b, float c, float d) { return __muldc3(a, b, c, d); }
float _Complex __divsc3(float a, float b, float c, float d) { return __divdc3(a, b, c, d); }
