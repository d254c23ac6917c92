// flags: -fopenmp -lm
// A data region, a combined teams loop and a reduction.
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
#pragma omp target data map(to: x[0:n]) map(y[0:n])
    {
#pragma omp target teams distribute parallel for
        for (int i = 0; i < n; i++)
            y[i] += 2 * x[i];
#pragma omp target teams distribute parallel for reduction(+: sum)
        for (int i = 0; i < n; i++)
            sum += fabsf(y[i]);
    }
    CHECK(y[n - 1], 1 - n);
    CHECK(sum, n * (n - 1) / 2);
    return failures != 0;
}
