/* The type that a file of the math library computes in. Most files are written once, for `real`: by themselves they
   give the `double` functions, and their namesakes in float/ define SINGLE and include them.

   The same code runs on GPUs and in the host's SIMD lanes, so it has no tables, no 64-bit conversions and no assembly,
   and branches only RARELY. A product and a sum may or may not be fused; every bound holds either way. */
#pragma once
#pragma STDC FP_CONTRACT ON

#include "polynomial.h"

#ifdef SINGLE
#include "float/coefficients.h"
typedef float real;
typedef unsigned word;
#define NAME(stem) stem##f
#define BY_TYPE(for_double, for_float) ((real)(for_float))
#define FRACTION_BITS 23
#define BIAS 127
#else
#include "coefficients.h"
typedef double real;
typedef unsigned long word;
#define NAME(stem) stem
#define BY_TYPE(for_double, for_float) ((real)(for_double))
#define FRACTION_BITS 52
#define BIAS 1023
#endif

#define INLINE static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(condition, 0)

#define R(constant) ((real)(constant))
#define INFINITY R(__builtin_inf())
#define NAN R(__builtin_nan(""))
#define MIN_NORMAL BY_TYPE(0x1p-1022, 0x1p-126)
#define FRACTION_MASK (((word)1 << FRACTION_BITS) - 1)
#define SIGN_SHIFT (8 * sizeof(word) - 1)
/* Numbers from here on are integers. */
#define INTEGRAL BY_TYPE(0x1p52, 0x1p23)
/* Adding this rounds a small number to an integer, which is then in the sum's low bits. */
#define ROUNDER (R(1.5) * INTEGRAL)

#define ABS NAME(__builtin_fabs)
#define SQRT NAME(__builtin_sqrt)
#define TRUNC NAME(__builtin_trunc)
#define ROUND_EVEN NAME(__builtin_roundeven)
#define COPYSIGN NAME(__builtin_copysign)
#define FMA NAME(__builtin_fma)

/* A number with more precision than `real` has: the sum of the two. */
typedef struct {
    real high, low;
} pair;

INLINE word bits_of(real x) { return (union { real value; word bits; }){.value = x}.bits; }
INLINE real from_bits(word bits) { return (union { word bits; real value; }){.bits = bits}.value; }

INLINE int is_negative(real x) { return bits_of(x) >> SIGN_SHIFT; }
INLINE real times_sign_of(real x, real sign) { return from_bits(bits_of(x) ^ (bits_of(sign) & (word)1 << SIGN_SHIFT)); }

/* These two keep a NaN. */
INLINE real at_most(real x, real limit) { return limit < x ? limit : x; }
INLINE real at_least(real x, real limit) { return x < limit ? limit : x; }

/* The product of two leading halves is exact, and so is that of three leading thirds. */
INLINE real leading_bits(real x, int count) { return from_bits(bits_of(x) & (word)-1 << (FRACTION_BITS + 1 - count)); }
INLINE real leading_half(real x) { return leading_bits(x, (FRACTION_BITS + 1) / 2); }
INLINE real leading_third(real x) { return leading_bits(x, (FRACTION_BITS + 1) / 3); }

/* Exact if `larger` is zero or has the larger exponent. */
INLINE pair exact_sum(real larger, real smaller)
{
    real sum = larger + smaller;
    return (pair){sum, (larger - sum) + smaller};
}

/* For an integer that is a normal number's exponent. */
INLINE real power_of_two(real exponent) { return from_bits(bits_of(exponent + (ROUNDER + BIAS)) << FRACTION_BITS); }

/* x 2^exponent, rounded once, for x near 1 and any integer or infinite exponent. Where the exponent is so large that it
   decides the result alone, x may be anything. */
INLINE real scale_far(real x, real exponent)
{
    const real limit = BIAS + FRACTION_BITS + 16;
    x = ABS(exponent) > limit ? 1 : x;
    exponent = at_most(at_least(exponent, -limit), limit);
    real half = (exponent * R(0.5) + ROUNDER) - ROUNDER;
    return x * power_of_two(half) * power_of_two(exponent - half);
}

typedef struct {
    real mantissa, exponent;
} factors;

/* Writes x as mantissa 2^exponent, with the mantissa from `least` up to twice that, where 1/2 < least <= 1.
   The exponent of 0 is minus infinity, that of infinity is infinity, and that of a negative number is a NaN. */
INLINE factors factorise(real x, real least)
{
    real offset = INTEGRAL + BIAS;
    if (RARELY(!((x >= MIN_NORMAL) & (x < INFINITY)))) {
        offset = x == 0 ? INFINITY : x == INFINITY ? -INFINITY : x > 0 ? offset + FRACTION_BITS : NAN;
        x *= INTEGRAL;
    }
    word bits = bits_of(x) + (bits_of(1) - bits_of(least));
    real exponent = from_bits(bits >> FRACTION_BITS | bits_of(INTEGRAL)) - offset;
    return (factors){from_bits((bits & FRACTION_MASK) + bits_of(least)), exponent};
}

/* x 2^exponent, rounded once, for any x and any integer exponent. */
INLINE real scale(real x, real exponent)
{
    if (RARELY(ABS(exponent) >= BIAS)) {
        factors parts = factorise(ABS(x), 1);
        return x != x ? x : COPYSIGN(scale_far(parts.mantissa, parts.exponent + exponent), x);
    }
    return x * power_of_two(exponent);
}
