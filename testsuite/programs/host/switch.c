/* Tables, searches and ranges, at each width and on both sides of zero. */
#include <limits.h>
#include "check.h"

#define CASES(X)                                                                                          \
    X(-128, -128) X(-3, -3) X(-2, -2) X(-1, -1) X(0, 0) X(1, 1) X(2, 4) X(6, 6) X(7, 7) X(9, 9) X(20, 90) \
    X(100, 100) X(101, 101) X(103, 103) X(104, 104) X(107, 107) X(127, 127)
#define WIDE(X) CASES(X) X(INT_MIN, INT_MIN) X(1000, 1000) X(5000, 700000) X(INT_MAX, INT_MAX)
#define WIDER(X) WIDE(X) X(LONG_MIN, LONG_MIN) X(1L << 32, 1L << 32) X(LONG_MAX - 5, LONG_MAX)

#define AS_CASE(low, high) case low ... high: result = note(low % 1000); break;
#define AS_IF(low, high) if (x >= low && x <= high) return low % 1000;
#define TEST(name, type, LIST)                                        \
    static __attribute__((noinline)) int name(type x)                 \
    {                                                                 \
        int result = 999;                                             \
        switch (x) { LIST(AS_CASE) }                                  \
        return result;                                                \
    }                                                                 \
    static int name##_expected(type x) { LIST(AS_IF) return 999; }

static volatile int noted;
static int note(int value) { return noted = value; }

TEST(of_char, signed char, CASES)
TEST(of_int, int, WIDE)
TEST(of_long, long, WIDER)
TEST(of_int128, __int128, WIDER)

int main(void)
{
    const __int128 centres[] = {0, 1000, 5000, 700000, INT_MIN, INT_MAX, 1L << 32, LONG_MIN, LONG_MAX, (__int128)1 << 64};
    for (int i = 0; i < sizeof centres / sizeof *centres; i++)
        for (__int128 x = centres[i] - 140; x < centres[i] + 140; x++) {
            CHECK(of_char(x), of_char_expected(x));
            CHECK(of_int(x), of_int_expected(x));
            CHECK(of_long(x), of_long_expected(x));
            CHECK(of_int128(x), of_int128_expected(x));
        }
    return failures != 0;
}
