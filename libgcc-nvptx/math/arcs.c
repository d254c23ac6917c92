// provides: asin acos atan atan2
#include "real.h"

/* n pi/4 + head + tail, for n up to 4. */
INLINE real from_eighths(real n, real head, real tail)
{
    return n * QUARTER_PI_HIGH + (head + (n * QUARTER_PI_LOW + tail));
}

/* asin(x) up to 1/2, and acos(x) = 2 asin(sqrt((1 - x) / 2)) above. */
INLINE pair small_arc(real x)
{
    real z = x > R(0.5) ? R(0.5) - R(0.5) * x : x * x, root = 2 * SQRT(z);
    real head = x > R(0.5) ? root : x;
    return (pair){head, head * z * ASIN_TAIL(z)};
}

real NAME(asin)(real x)
{
    pair arc = small_arc(ABS(x));
    pair head = exact_sum(2 * QUARTER_PI_HIGH, -arc.high);
    real complement = head.high + ((2 * QUARTER_PI_LOW + head.low) - arc.low);
    return COPYSIGN(ABS(x) > R(0.5) ? complement : arc.high + arc.low, x);
}

real NAME(acos)(real x)
{
    pair arc = small_arc(ABS(x));
    int is_outer = ABS(x) > R(0.5);
    real sign = is_outer ? x : -x, eighths = is_outer ? (x < 0 ? R(4) : 0) : 2;
    return from_eighths(eighths, times_sign_of(arc.high, sign), times_sign_of(arc.low, sign));
}

/* The angle of a point with y >= 0, from the nearest axis or diagonal. The sum of the coordinates must be finite. */
INLINE real angle_of(real y, real x)
{
    real across = ABS(x);
    int is_steep = y > across, is_left = is_negative(x);
    real small = is_steep ? across : y, large = is_steep ? y : across;
    int is_diagonal = small > R(0.55) * large;
    real slope = (is_diagonal ? small - large : small) / (is_diagonal ? small + large : large);
    real eighths = is_diagonal ? 1 : is_steep ? R(2) : 0, z = slope * slope;
    slope = times_sign_of(is_steep ? -slope : slope, x);
    return from_eighths(is_left ? 4 - eighths : eighths, slope, slope * z * ATAN_TAIL(z));
}

real NAME(atan)(real x) { return COPYSIGN(angle_of(ABS(x), 1), x); }

real NAME(atan2)(real y, real x)
{
    real up = ABS(y), sum = up + ABS(x);
    if (RARELY((sum < MIN_NORMAL * 4) | (sum == INFINITY))) {
        real factor = sum < 1 ? INTEGRAL : R(0.5);
        int is_corner = (up == INFINITY) & (ABS(x) == INFINITY);
        up = is_corner ? 1 : up * factor;
        x = is_corner | (sum == 0) ? COPYSIGN(1, x) : x * factor;
    }
    return COPYSIGN(angle_of(up, x), y);
}
