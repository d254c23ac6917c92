/* What was computed before setjmp is still there after longjmp, however busy the first path was. */
#include <setjmp.h>
#include "check.h"

static jmp_buf back;
static volatile long source = 3;

static __attribute__((noinline)) void jump(long value)
{
    source = value - value + 100;
    longjmp(back, 7);
}

static __attribute__((noinline)) long second_return(long n)
{
    long a = source * n, b = source + n, c = source - n, d = source << n, e = source ^ n, f = source | 8;
    double x = source * 0.5;
    volatile int changed = 1;
    if (setjmp(back) == 0) {
        long p = source, q = source, r = source, s = source, t = source, u = source, v = source;
        changed = 2;
        fflush(stdout);
        jump(p + q * r + s * t + u * v);
    }
    return a + b + c + d + e + f + (long)(x * 2) + changed;
}

int main(void)
{
    CHECK(second_return(2), 6 + 5 + 1 + 12 + 1 + 11 + 3 + 2);
    return failures != 0;
}
