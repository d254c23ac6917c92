// flags: -lm
#include "check.h"
#include <complex.h>
#include <math.h>
#include <stdarg.h>

static double complex folded = (1 + 2 * I) * (3 - I) / 2;

static long double complex sum(int count, ...)
{
    va_list list;
    va_start(list, count);
    long double complex total = va_arg(list, float complex);
    while (--count)
        total += va_arg(list, double complex);
    va_end(list);
    return total;
}

int main(void)
{
    volatile double two = 2;
    double complex z = 1 + two * I;
    float complex w = CMPLXF(3, -1);
    CHECK(z * w / 2 == folded, 1);
    CHECK(cabs(z * w / w - z) < 1e-15, 1);
    CHECK(creal(5 / z), 1);
    CHECK(cimag(1 - z), -2);
    CHECK(cimag(conj(z)) + __imag__ ~z + creal(-z), -5);
    CHECK(cabs(3 + 4 * I), 5);
    CHECK(cimagl(sum(3, w, z, z)), 3);

    __real__ z = 0;
    CHECK(!z + (z ? 2 : 4) + (_Bool)z + (int)z, 3);
    z++;
    w *= z;
    CHECK(w == 5 + 5 * I, 1);
    double real = 3;
    real *= z;
    CHECK(real, 3);

    double complex infinite = CMPLX(INFINITY, NAN) * z;
    CHECK(isinf(creal(infinite)) || isinf(cimag(infinite)), 1);
    CHECK(cimag(two * CMPLX(INFINITY, 1)), 2);
    return failures != 0;
}
