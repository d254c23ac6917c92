// provides: fabs sqrt fma fmin fmax fdim copysign floor ceil trunc roundeven rint nearbyint round
// provides: lrint llrint lround llround modf
/* What takes an instruction or two. The rounding mode is always to nearest. */
#include "real.h"

real NAME(fabs)(real x) { return ABS(x); }
real NAME(sqrt)(real x) { return SQRT(x); }
real NAME(fma)(real x, real y, real z) { return FMA(x, y, z); }
real NAME(fmin)(real x, real y) { return NAME(__builtin_fmin)(x, y); }
real NAME(fmax)(real x, real y) { return NAME(__builtin_fmax)(x, y); }
real NAME(fdim)(real x, real y) { return x <= y ? 0 : x - y; }
real NAME(copysign)(real x, real y) { return COPYSIGN(x, y); }

real NAME(floor)(real x) { return NAME(__builtin_floor)(x); }
real NAME(ceil)(real x) { return NAME(__builtin_ceil)(x); }
real NAME(trunc)(real x) { return TRUNC(x); }
real NAME(roundeven)(real x) { return ROUND_EVEN(x); }
real NAME(rint)(real x) { return ROUND_EVEN(x); }
real NAME(nearbyint)(real x) { return ROUND_EVEN(x); }
long NAME(lrint)(real x) { return ROUND_EVEN(x); }
long long NAME(llrint)(real x) { return ROUND_EVEN(x); }

/* Adding 1/2 itself would carry the number just below it up to 1. */
INLINE real pushed_outwards(real x) { return x + COPYSIGN(from_bits(bits_of(0.5) - 1), x); }

real NAME(round)(real x) { return TRUNC(pushed_outwards(x)); }
long NAME(lround)(real x) { return pushed_outwards(x); }
long long NAME(llround)(real x) { return pushed_outwards(x); }

real NAME(modf)(real x, real *whole)
{
    *whole = TRUNC(x);
    return COPYSIGN(ABS(x) == INFINITY ? 0 : x - TRUNC(x), x);
}
