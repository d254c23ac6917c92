// provides: tgamma tgammaf lgamma lgammaf lgamma_r lgammaf_r
/* Both move x by whole steps, with gamma(x + 1) = x gamma(x), to where a polynomial holds. */
#include "real.h"

double log(double), sin(double);

/* `start` times first (first + 1) ... last, in double precision twice over. */
INLINE pair rising_product(double start, double first, double last)
{
    pair product = {start, 0};
    for (double factor = first; factor <= last; factor++) {
        double high = product.high * factor;
        product = (pair){high, product.low * factor + FMA(product.high, factor, -high)};
    }
    return product;
}

double tgamma(double x)
{
    double n = ROUND_EVEN(x), f = x - n;
    if (RARELY(!((x > -190) & (x < 171.7)) | ((n <= 0) & (f == 0)))) {
        double vanishing = TRUNC(0.5 * n) == 0.5 * n ? 0 * f : 0 * -f;
        return x > 0 ? INFINITY : x == 0 ? 1 / x : f == 0 ? NAN : vanishing;
    }
    /* The product is kept in range, and counted upwards from a factor whose successors are all exact. */
    double shrink = ABS(x) > 100 ? 0x1p-200 : 1, inverse = 1 + f * GAMMA_TAIL(f);
    pair product = rising_product(shrink, n > 0 ? f + 1 : x, n > 0 ? x - 1 : f);
    double sum = product.high + product.low;
    return n > 0 ? sum / inverse / shrink : shrink / inverse / sum;
}

/* For x > -1/2. */
INLINE double log_gamma(double x)
{
    double n = ROUND_EVEN(x), f = x - n, product = n == 0 ? ABS(x + x * x) : n == 1 || n > 8 ? x : 1;
    for (double factor = f + 2; (factor < x) & (n <= 8); factor++)
        product *= factor;
    double logarithm = log(product), inverse = 1 / x;
    if (n > 8)
        return (x - 0.5) * (logarithm - 1) + (inverse * STIRLING_TAIL(inverse * inverse) + STIRLING_CONSTANT);
    return f * LGAMMA_NEAR_2(f) + (n < 2 ? -logarithm : logarithm);
}

double lgamma_r(double x, int *sign)
{
    const double pi = 4 * QUARTER_PI;
    double below = __builtin_floor(x);
    *sign = (x == 0 ? is_negative(x) : (x < 0) & (x != below) & (TRUNC(0.5 * below) != 0.5 * below)) ? -1 : 1;
    if (ABS(x) == INFINITY || (x <= 0 && x == below))
        return INFINITY;
    double direct = log_gamma(x > -0.5 ? x : -x);
    return x > -0.5 ? direct : -log(ABS(x * sin(pi * (x - ROUND_EVEN(x))) / pi)) - direct;
}

double lgamma(double x) { return lgamma_r(x, &(int){0}); }

float tgammaf(float x) { return tgamma(x); }
float lgammaf(float x) { return lgamma(x); }
float lgammaf_r(float x, int *sign) { return lgamma_r(x, sign); }
