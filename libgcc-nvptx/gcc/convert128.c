// provides: __floatuntidf __floatuntisf __floattidf __floattisf __fixunsdfti __fixunssfti __fixdfti __fixsfti
#include "../device.h"

typedef unsigned __int128 u128;
typedef __int128 i128;

/* The top 64 bits, the lowest of them set if any below is, so that rounding them rounds the whole. `scale` becomes
   half the weight of that bit, which fits. */
static u64 top_bits(u128 value, u64 *scale)
{
    int dropped = 64 - __builtin_clzl(value >> 64);
    *scale = 1ul << (dropped - 1);
    return (u64)(value >> dropped) | ((u64)value << (64 - dropped) != 0);
}

#define TO_FLOAT(type, from_unsigned, from_signed)                                        \
    type from_unsigned(u128 value)                                                        \
    {                                                                                     \
        if (value >> 64 == 0)                                                             \
            return (u64)value;                                                            \
        u64 scale, top = top_bits(value, &scale);                                         \
        return (type)top * (type)scale * 2;                                               \
    }                                                                                     \
                                                                                          \
    type from_signed(i128 value) { return value < 0 ? -from_unsigned(-(u128)value) : from_unsigned(value); }

TO_FLOAT(double, __floatuntidf, __floattidf)
TO_FLOAT(float, __floatuntisf, __floattisf)

u128 __fixunsdfti(double value)
{
    u64 high = value * 0x1p-64;
    return (u128)high << 64 | (u64)(value - high * 0x1p64);
}

i128 __fixdfti(double value) { return value < 0 ? -__fixunsdfti(-value) : __fixunsdfti(value); }
u128 __fixunssfti(float value) { return __fixunsdfti(value); }
i128 __fixsfti(float value) { return __fixdfti(value); }
