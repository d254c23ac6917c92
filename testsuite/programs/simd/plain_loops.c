// Loops with no directive go on lanes, and still give their serial results however their arrays overlap.
// levels: 2
#include <string.h>
#include "check.h"

enum { SIZE = 1024, MIDDLE = 400 };

/* Defines a loop, and a twin that a volatile access keeps in order. Both give `r`. */
#define LOOP(name, T, header, body)                                   \
    __attribute__((noinline)) static long name(T *a, T *b, int n)     \
    {                                                                 \
        long r = 1;                                                   \
        for header { body; }                                          \
        return r;                                                     \
    }                                                                 \
    static long name##_in_order(T *a, T *b, int n)                    \
    {                                                                 \
        long r = 1;                                                   \
        volatile int turns = 0;                                       \
        for header { body; turns++; }                                 \
        return r;                                                     \
    }

#define UP (int i = 0; i < n; i++)
LOOP(shift, int, UP, a[i] = b[i] + 1) // remark: SIMD lanes
LOOP(stencil, double, UP, a[i] = 0.3 * b[i - 1] + 0.7 * b[i + 1]) // remark: SIMD lanes
LOOP(bytes, unsigned char, (unsigned i = 0; i < n; i++), a[i] ^= b[i] >> 1) // remark: SIMD lanes
LOOP(down, float, (int i = n - 1; i >= 0; i--), a[i] = b[i] - a[i]) // remark: SIMD lanes
LOOP(pointers, short, (short *end = a + n; a != end; a++, b++), *a = *b / 2) // remark: SIMD lanes
LOOP(pairs, int, (int i = 0; i <= n; i += 2), a[i] = b[i + 1] ^ i; a[i + 1] = b[i] + 3) // remark: SIMD lanes
LOOP(thin, int, UP, a[i] = b[2 * i] ^ b[0]) // remark: SIMD lanes
LOOP(either, int, UP, if (i % 3) a[i] = i; else b[i] = -i) // remark: SIMD lanes
LOOP(near, int, UP, a[i + 9] = a[i] + 1) // remark: 8 SIMD lanes
LOOP(recurrence, int, UP, a[i + 1] = a[i] + 1)
LOOP(total, int, UP, r += a[i] * (long)b[i]) // remark: SIMD lanes
LOOP(some, long, UP, if (a[i] & 1) r ^= b[i]) // remark: SIMD lanes
LOOP(greatest, long, UP, if (a[i] > r) r = a[i]) // remark: SIMD lanes
LOOP(running, long, UP, r += b[i]; a[i] = r)
LOOP(last, int, UP, a[i] = b[i] * 3 % 101; r = a[i] + i)

#define COMPARE(name, T)                                                           \
    for (int n = 0; n < 150; n += 1 + n / 3)                                       \
        for (int gap = -160; gap <= 160; gap += gap > -70 && gap < 70 ? 1 : 9) {   \
            static T found[SIZE], expected[SIZE];                                  \
            for (int i = 0; i < SIZE; i++)                                         \
                found[i] = expected[i] = i * 37 % 101;                             \
            long r = name(found + MIDDLE, found + MIDDLE + gap, n);                \
            CHECK(r, name##_in_order(expected + MIDDLE, expected + MIDDLE + gap, n)); \
            CHECK(memcmp(found, expected, sizeof found), 0);                       \
        }

int main(void)
{
    COMPARE(shift, int)
    COMPARE(stencil, double)
    COMPARE(bytes, unsigned char)
    COMPARE(down, float)
    COMPARE(pointers, short)
    COMPARE(pairs, int)
    COMPARE(thin, int)
    COMPARE(either, int)
    COMPARE(near, int)
    COMPARE(recurrence, int)
    COMPARE(total, int)
    COMPARE(some, long)
    COMPARE(greatest, long)
    COMPARE(running, long)
    COMPARE(last, int)
    return failures != 0;
}
