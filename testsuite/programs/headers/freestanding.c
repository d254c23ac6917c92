// flags: -Wall -Werror
// The compiler's own headers agree with the types that they describe.
#include <cpuid.h>
#include <float.h>
#include <iso646.h>
#include <limits.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdckdint.h>
#include <stddef.h>
#include <stdint.h>
#include <stdnoreturn.h>
#include "check.h"

static long sum(int count, ...)
{
    va_list list, copy;
    va_start(list, count);
    va_copy(copy, list);
    long total = 0;
    while (count--)
        total += va_arg(list, int) + va_arg(copy, int);
    va_end(copy);
    va_end(list);
    return total;
}

int main(void)
{
    struct pair { bool flag; alignas(8) char letter; };
    CHECK(offsetof(struct pair, letter), 8);
    CHECK(sizeof(max_align_t) == 32 and alignof(max_align_t) == 16, true);
    CHECK(UINT_MAX == ~0U and LLONG_MIN == INT64_MIN and SIZE_MAX == (size_t)-1 and CHAR_MIN == -128, true);
    CHECK(PATH_MAX, 4096);
    CHECK(sum(3, 1, 2, 3), 12);

    CHECK(FLT_MAX == 0x1.fffffep127f and FLT_MIN == 0x1p-126f and FLT_TRUE_MIN == 0x1p-149f, true);
    CHECK(DBL_MAX == 0x1.fffffffffffffp1023 and DBL_MIN == 0x1p-1022 and DBL_TRUE_MIN == 0x1p-1074, true);
    CHECK(FLT_EPSILON == 0x1p-23f and DBL_EPSILON == 0x1p-52, true);
    volatile long double one = 1;
    CHECK(one + LDBL_EPSILON > 1 and one + LDBL_EPSILON / 2 == 1, true);

    int result;
    CHECK(ckd_add(&result, INT_MAX, 1), true);
    unsigned a, b, c, d;
    CHECK(__get_cpuid(1, &a, &b, &c, &d) and (d & bit_SSE2), true);
    return failures != 0;
}
