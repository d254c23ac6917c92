/* The reference half of operations.rs, which writes cases.h. */
#define _GNU_SOURCE
#include <math.h>
#include <stdio.h>

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;
typedef unsigned __int128 u128;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef long s64;
typedef __int128 s128;
typedef float f32;
typedef double f64;
typedef long double f80;
typedef __float128 f128;

#define BIT(n) ((u128)1 << (n))
#define COUNT 28

static const u128 integers[COUNT] = {
    0, 1, 2, 3, 7, 31, 33, 63, 64, 65, 127, 128, 255, 0x7fff, 0x8000, BIT(31) - 1, BIT(31), BIT(32) - 1, BIT(53) + 1,
    BIT(63) - 1, BIT(63), BIT(64) - 1, BIT(64), BIT(127) - 1, BIT(127), -1, -7,
    (u128)0x0123456789abcdef << 64 | 0xfedcba9876543217,
};

static const f128 floats[COUNT] = {
    0, -0.0, 1, -1, 0.5, -0.5, 0.3L, -0.3L, 1.5, 2.5, -2.5, 127.9L, -128.5, 65535.5, 8388607.5, 0x1p31L, -0x1p31L,
    0x1p52L - 0.5, -0x1p52L - 1, 0x1p63L, -0x1p63L, 0x1p64L - 1, 0x1.8p127L, 1e-40L, 1e-320L, INFINITY, -INFINITY, NAN,
};

static int leading(u128 a, int width) { return a ? leading(a >> 1, width - 1) : width; }
static int trailing(u128 a, int width) { return a & 1 || !width ? 0 : 1 + trailing(a >> 1, width - 1); }
static int ones(u128 a) { return a ? (a & 1) + ones(a >> 1) : 0; }
static u128 swapped(u128 a, int width) { return width ? (a & 255) << (width - 8) | swapped(a >> 8, width - 8) : 0; }

/* Shift and add, into 256 bits. */
static u128 mul_high(u128 a, u128 b, int width, int is_signed)
{
    if (width < 128)
        return a * b >> width;
    u128 low = 0, high = 0;
    for (int bit = 255; bit >= 0; bit--) {
        high = high << 1 | low >> 127;
        low <<= 1;
        if (bit < 128 ? b >> bit & 1 : is_signed && b >> 127) {
            low += a;
            high += (low < a) - (is_signed && a >> 127);
        }
    }
    return high;
}

static int same_float(f128 a, f128 b) { return a != a ? b != b : a == b && !signbit(a) == !signbit(b); }

#define IS_FLOAT(T) ((T)0.5 != 0)
#define SAMPLE(T, i) (IS_FLOAT(T) ? (T)floats[i] : (T)integers[i])
#define W (8 * sizeof a)

#define CASE(function, code, T, S, R, guard, expected)                       \
    for (int i = 0; i < COUNT * COUNT; i++) {                                \
        void function(R *, T *, T *, T *);                                   \
        T a = SAMPLE(T, i / COUNT), b = SAMPLE(T, i % COUNT);                \
        T c = SAMPLE(T, (i + i / COUNT) % COUNT);                            \
        S sa = a, sb = b;                                                    \
        if (!(guard))                                                        \
            continue;                                                        \
        R got, want;                                                         \
        function(&got, &a, &b, &c);                                          \
        want = (expected);                                                   \
        if (IS_FLOAT(R) ? !same_float(got, want) : got != want) {            \
            printf("%s\n  is wrong for " #T " samples %d and %d\n", code, i / COUNT, i % COUNT); \
            failed = 1;                                                      \
            break;                                                           \
        }                                                                    \
    }

int main(int argc, char **argv)
{
    int failed = 0, FUSES = argc > 1;
#include "cases.h"
    return failed;
}
