// flags: -fopenmp
// A launch has only as many threads as the heap has room for copies.
// levels: 2
#include <stdlib.h>
#include "check.h"

int main(int argc, char **argv)
{
    int bins = 20000 * argc, n = 50 * bins;
    double *counts = calloc(bins, sizeof *counts);
#pragma omp target teams distribute parallel for reduction(+: counts[:bins])
    for (int i = 0; i < n; i++)
        counts[i % bins]++;
    for (int i = 0; i < bins; i++)
        CHECK(counts[i], 50);
    return failures != 0;
}
