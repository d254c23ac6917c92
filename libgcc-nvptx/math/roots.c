// provides: cbrt hypot
#include "log.h"

/* An estimate that is short enough for its cube to be exact, times the series of cbrt(1 + t). */
real NAME(cbrt)(real x)
{
    factors parts = factorise_near_one(ABS(x));
    real third = (parts.exponent * R(1.0 / 3) + ROUNDER) - ROUNDER, left = parts.exponent - 3 * third;
    real f = parts.mantissa - 1, root_of_left = 1 + left * (R(0.23311026) + left * R(0.02681079));
    real root = leading_third(CBRT_ESTIMATE(f) * root_of_left), cube = root * root * root;
    real t = (parts.mantissa * power_of_two(left) - cube) / cube;
    root += root * t * POLYNOMIAL_4(t, R(1.0 / 3), R(-1.0 / 9), R(5.0 / 81), R(-10.0 / 243));
    return ABS(parts.exponent) < INFINITY ? COPYSIGN(root * power_of_two(third), x) : x;
}

real NAME(hypot)(real x, real y)
{
    real sum = x * x + y * y;
    if (RARELY(!((sum >= MIN_NORMAL * INTEGRAL) & (sum < INFINITY)))) {
        const real large = BY_TYPE(0x1p600, 0x1p90);
        real inward = sum < 1 ? large : 1 / large, outward = sum < 1 ? 1 / large : large;
        real a = x * inward, b = y * inward;
        return (ABS(x) == INFINITY) | (ABS(y) == INFINITY) ? INFINITY : SQRT(a * a + b * b) * outward;
    }
    return SQRT(sum);
}
