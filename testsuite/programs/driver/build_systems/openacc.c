#ifndef _OPENACC
#error the build system did not turn OpenACC on
#endif

long sum_with_openacc(int n)
{
    long sum = 0;
#pragma acc parallel loop reduction(+: sum)
    for (int i = 0; i < n; i++)
        sum += i;
    return sum;
}
