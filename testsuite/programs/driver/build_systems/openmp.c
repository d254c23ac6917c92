#ifndef _OPENMP
#error the build system did not turn OpenMP on
#endif

long sum_with_openmp(int n)
{
    long sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum)
    for (int i = 0; i < n; i++)
        sum += i;
    return sum;
}
