// Inactive lanes do not set off floating-point traps.
// flags: -fopenmp-simd -lm
// levels: 2
#define _GNU_SOURCE
#include <fenv.h>
#include "check.h"

__attribute__((noinline)) static void invert(int n, double *a)
{
    for (int i = 0; i < n; i++) // remark: SIMD lanes
        a[i] = 1 / a[i];
#pragma omp simd
    for (int i = 0; i < n; i++) // remark: SIMD lanes
        a[i] = 4 / a[i];
}

int main(int argc, char **argv)
{
    double a[61];
    for (int i = 0; i < 61; i++)
        a[i] = 2;
    feenableexcept(FE_DIVBYZERO | FE_INVALID);
    invert(60 + argc, a);
    for (int i = 0; i < 61; i++)
        CHECK(a[i], 8);
    return failures != 0;
}
