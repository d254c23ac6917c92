// flags: -fopenmp
// What a GPU cannot do costs only the launch of the region that does it.
// stdout: 1
// fails(offload): it uses 'long double'
#include <stdio.h>

__attribute__((noinline)) static double precise(double x)
{
    return (x + 1.0L) / 3; // warning: 'precise' cannot run on a GPU: it uses 'long double'
}

int main(void)
{
    double value = 0;
#pragma omp target map(value)
    value++;
    printf("%g\n", value);
    fflush(stdout);
#pragma omp target map(value)
    value = precise(value + 1); // note: the region uses 'precise' here
    return value != 1;
}
