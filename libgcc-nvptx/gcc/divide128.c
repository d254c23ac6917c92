// provides: __udivti3 __umodti3 __divti3 __modti3
#include "../device.h"

typedef unsigned __int128 u128;
typedef __int128 i128;

static u32 width(u128 value)
{
    u64 high = value >> 64;
    return high ? 128 - __builtin_clzl(high) : value ? 64 - __builtin_clzl(value) : 0;
}

/* Long division, one bit at a time. */
NOINLINE u128 __udivti3(u128 dividend, u128 divisor)
{
    if ((dividend | divisor) >> 64 == 0)
        return (u64)dividend / (u64)divisor;
    u128 quotient = 0;
    for (int bit = (int)width(dividend) - (int)width(divisor); bit >= 0 && divisor; bit--) {
        quotient <<= 1;
        if (dividend >= divisor << bit) {
            dividend -= divisor << bit;
            quotient |= 1;
        }
    }
    return quotient;
}

static u128 magnitude(i128 value) { return value < 0 ? -(u128)value : (u128)value; }

i128 __divti3(i128 dividend, i128 divisor)
{
    u128 quotient = __udivti3(magnitude(dividend), magnitude(divisor));
    return (dividend < 0) == (divisor < 0) ? quotient : -quotient;
}

u128 __umodti3(u128 dividend, u128 divisor) { return dividend - __udivti3(dividend, divisor) * divisor; }
i128 __modti3(i128 dividend, i128 divisor) { return dividend - (u128)__divti3(dividend, divisor) * divisor; }
