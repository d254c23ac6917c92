// Each built-in function gives the same answer when folded and at run time.
// flags: -lm
#include "check.h"
#include <cpuid.h>
#include <errno.h>
#include <float.h>
#include <limits.h>
#include <math.h>

#define HIDDEN(value) ({ volatile __typeof__(value) hidden_ = (value); hidden_; })
#define BOTH(function, value, expected)       \
    do {                                      \
        static int folded = function(value);  \
        CHECK(folded, expected);              \
        CHECK(function(HIDDEN(value)), expected); \
    } while (0)

static __attribute__((noinline)) int sees_caller(void *frame, void *return_address)
{
    return __builtin_frame_address(1) == frame && __builtin_return_address(1) == return_address;
}

int main(void)
{
    CHECK(sees_caller(__builtin_frame_address(0), __builtin_return_address(0)), 1);
    BOTH(__builtin_clz, 1u, 31);
    BOTH(__builtin_clzll, 0x100ull, 55);
    BOTH(__builtin_ctzl, 1ul << 40, 40);
    BOTH(__builtin_popcount, -1, 32);
    BOTH(__builtin_parityl, 7ul << 33, 1);
    BOTH(__builtin_ffs, 0, 0);
    BOTH(__builtin_ffsll, 1ll << 35, 36);
    BOTH(__builtin_clrsb, -3, 29);
    BOTH(__builtin_bswap16, 0x1280, 0x8012);
    BOTH(__builtin_isinf_sign, -HUGE_VAL, -1);
    BOTH(__builtin_isnan, NAN, 1);
    BOTH(__builtin_isnormal, LDBL_MIN / 2, 0);
    BOTH(!!__builtin_signbit, -0.0f, 1);
    CHECK(fpclassify(HIDDEN(DBL_MIN / 2)), FP_SUBNORMAL);
    CHECK(fpclassify(HIDDEN(-0.0L)), FP_ZERO);
    CHECK(islessgreater(HIDDEN(NAN), 1.0) + 2 * isunordered(1.0, HIDDEN(NAN)), 2);

    int i;
    unsigned u;
    unsigned long ul;
    signed char c;
    __int128 wide;
    CHECK(__builtin_add_overflow(HIDDEN(INT_MAX), 1, &i) && i == INT_MIN, 1);
    CHECK(__builtin_add_overflow(HIDDEN(INT_MAX), 1, &u), 0);
    CHECK(__builtin_sub_overflow(HIDDEN(1u), 2u, &i) || i != -1, 0);
    CHECK(__builtin_sub_overflow(HIDDEN(1), 2, &ul) && ul == ULONG_MAX, 1);
    CHECK(__builtin_mul_overflow(HIDDEN(UINT_MAX), UINT_MAX, &c) && c == 1, 1);
    CHECK(__builtin_mul_overflow(HIDDEN(ULONG_MAX), ULONG_MAX, &wide), 1);
    CHECK(__builtin_mul_overflow(HIDDEN(-1l), ULONG_MAX, &wide) || wide != -(__int128)ULONG_MAX, 0);
    CHECK(__builtin_umull_overflow(HIDDEN(1ul << 32), 1ul << 32, &ul), 1);
    _Static_assert(__builtin_add_overflow_p(100, 100, (signed char)0), "folded");

    CHECK(__builtin_constant_p(3 * 4) + __builtin_constant_p(i), 1);
    CHECK(__builtin_object_size(&i, 0), sizeof i);
    CHECK(sizeof __builtin_choose_expr(0, i, c), 1);
    CHECK(__builtin_types_compatible_p(const int[], int[3]) + __builtin_types_compatible_p(long, long long), 1);
    CHECK(__builtin_expect(HIDDEN(5), 0), 5);
    CHECK(__builtin_strlen("four") + __builtin_abs(HIDDEN(-3)) + __builtin_powi(HIDDEN(2.0), 3), 15);

    unsigned eax, ebx, ecx, edx;
    __cpuid(1, eax, ebx, ecx, edx);
    __builtin_cpu_init();
    CHECK(__builtin_cpu_supports("sse2") && !__builtin_cpu_supports("popcnt") == !(ecx & bit_POPCNT), 1);

    errno = 0;
    CHECK(isnan(sqrt(HIDDEN(-1.0))) && errno == EDOM, 1);
    CHECK(fmin(HIDDEN(NAN), 2) + ceilf(HIDDEN(0.5f)) + fabsl(HIDDEN(-4.0L)) + pow(HIDDEN(3.0), 2), 16);
    return failures != 0;
}
