// flags: -lm
// stdout: 0.333333333333333333 18446744073709551615 2.5 7
/* x87 values cross calls in both directions, and unused results do not fill the x87 stack. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include "check.h"

static __attribute__((noinline)) long double third(long double x) { return x / 3; }
static __attribute__((noinline)) long double complex turn(long double complex z) { return z * I; }

int main(void)
{
    volatile long double one = 1;
    volatile unsigned long largest = -1;
    int (*volatile print)(const char *, ...) = printf;
    for (int i = 0; i < 20; i++) {
        strtold("1", 0);
        csqrtl(one);
    }
    CHECK(one + 0x1p-63L > one, 1);
    CHECK(creall(turn(one + 2 * I)), -2);
    CHECK(cimagl(csqrtl(-4 * one)), 2);
    CHECK((long)(-2.9L * one), -2);
    print("%.18Lf %.0Lf %g %d\n", third(one), (long double)largest, 2.5, 7);
    return failures != 0;
}
