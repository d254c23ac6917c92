// flags: -fopenacc -lm
// A data region, a gang-vector loop and a reduction.
#include <math.h>
#include <stdlib.h>
#include "check.h"

int main(void)
{
    int n = 10007;
    float *x = malloc(n * sizeof *x), *y = malloc(n * sizeof *y);
    double sum = 0;
    for (int i = 0; i < n; i++)
        x[i] = i, y[i] = -3.0f * i;
#pragma acc data copyin(x[0:n]) copy(y[0:n])
    {
#pragma acc parallel loop
        for (int i = 0; i < n; i++)
            y[i] += 2 * x[i];
#pragma acc parallel loop reduction(+: sum)
        for (int i = 0; i < n; i++)
            sum += fabsf(y[i]);
    }
    CHECK(y[n - 1], 1 - n);
    CHECK(sum, n * (n - 1) / 2);
    return failures != 0;
}
