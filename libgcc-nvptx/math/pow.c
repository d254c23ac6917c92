// provides: pow powf
/* pow(x, y) = exp(y log(x)), which magnifies the logarithm's error up to 745 times. So pow takes it to 64 bits, and
   powf works in double. */
#include "exp.h"
#include "log.h"

/* log(1 + f) = 2 atanh(s) = 2 (s + s^3/3 + ...), where s = f / (2 + f). The high part is a leading half. */
INLINE pair precise_log(double x)
{
    factors parts = factorise_near_one(x);
    double f = parts.mantissa - 1, f_high = leading_half(f), e = parts.exponent, inverse = 1 / (2 + f);
    double high = leading_third(f * inverse);
    double low = (((f - 2 * high) - high * f_high) - high * (f - f_high)) * inverse;
    double s = high + low, z = s * s, cube = high * high * high, third = leading_half(cube * (1.0 / 3));
    double small = (cube - 3 * third + low * low * low) * (1.0 / 3) + low * (high * s) + low;
    pair series = exact_sum(high, third), head = exact_sum(e * LN2_HIGH, 2 * series.high);
    double tail = 2 * (s * (z * z) * ATANH_TAIL(z) + (small + series.low)) + (e * LN2_LOW + head.low);
    double leading = leading_half(head.high + tail);
    return (pair){leading, (head.high - leading) + tail};
}

/* Mends `result`, which is |x|^y if both are finite and moderate (C17 F.10.4.4). */
INLINE double with_special_cases(double result, double x, double y)
{
    const double huge = 0x1p64;
    if (!RARELY(!((x > 0) & (x < INFINITY) & (ABS(y) < huge))))
        return result;
    double size = ABS(x);
    int is_extreme = (size == 0) | (size == INFINITY), is_integer = TRUNC(y) == y;
    double limit = size == 1 ? 1 : (size > 1) == (y > 0) ? INFINITY : 0;
    result = is_extreme | (ABS(y) >= huge) ? limit : result;
    result = is_integer & (TRUNC(y * 0.5) != y * 0.5) ? COPYSIGN(result, x) : result;
    result = (x != x) | (y != y) | ((x < 0) & !is_extreme & !is_integer) ? NAN : result;
    return (x == 1) | (y == 0) ? 1 : result;
}

double pow(double x, double y)
{
    pair log = precise_log(ABS(x));
    double high = leading_half(y);
    return with_special_cases(exp_of_sum(high * log.high, (y - high) * log.high + y * log.low), x, y);
}

float powf(float x, float y)
{
    factors parts = factorise_near_one(ABS(x));
    double f = parts.mantissa - 1;
    double exponent = at_most(at_least(y * (parts.exponent + f * SHORT_LOG2(f)), -200), 200);
    double shifted = exponent + ROUNDER, r = exponent - (shifted - ROUNDER);
    double result = from_bits(bits_of(1 + r * SHORT_EXP2(r)) + (bits_of(shifted) << FRACTION_BITS));
    return with_special_cases(result, x, y);
}
