// flags: -fopenmp -lm
// levels: 2
// Programs truncate these results to integers, so an error of one ulp would be an error of one.
#define _GNU_SOURCE
#include "check.h"

#include <math.h>

enum { BASES = 100, POWERS = 23 };

int main(void)
{
    static double power[BASES][POWERS], got[BASES][POWERS], of_ten[POWERS][5];
    static float got_float[BASES][POWERS];
#pragma omp target teams distribute parallel for simd collapse(2)
    for (int base = 0; base < BASES; base++)
        for (int n = 0; n < POWERS; n++)
            got[base][n] = pow(-base, n), got_float[base][n] = powf(base, n);
    for (int base = 0; base < BASES; base++) {
        double exact = 1;
        for (int n = 0; n < POWERS && (exact < 0x1p53 || base == 10); n++, exact *= base) {
            power[base][n] = exact;
            CHECK(got[base][n], n % 2 ? -exact : exact);
            CHECK(exact < 0x1p24 ? got_float[base][n] : exact, exact);
        }
    }

#pragma omp target teams distribute parallel for simd
    for (int n = 0; n < POWERS; n++) {
        of_ten[n][0] = exp10(n);
        of_ten[n][1] = log10(power[10][n]);
        of_ten[n][2] = log2(exp2(n));
        of_ten[n][3] = cbrt(n * n * n);
        of_ten[n][4] = tgamma(n + 1);
    }
    double factorial = 1;
    for (int n = 0; n < POWERS; factorial *= ++n) {
        CHECK(of_ten[n][0], power[10][n]);
        CHECK(of_ten[n][1], n);
        CHECK(of_ten[n][2], n);
        CHECK(of_ten[n][3], n);
        CHECK(of_ten[n][4], factorial);
    }
    return failures != 0;
}
