// flags: -fopenmp
// devices: sim
// env: FERRY_CHECK=1
// The mended form runs first, and must be silent.
int main(void)
{
    double a[100] = {1, 2}, sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum)
    for (int i = 0; i < 100; i++)
        sum += a[i];
#pragma omp target teams distribute parallel for map(tofrom: sum)
    for (int i = 0; i < 100; i++)
        sum += a[i];
}

// fails: missing_reduction.c:13: data race: a thread writes `sum`
// stderr: missing_reduction.c:13: block (0, 0, 0), thread (1, 0, 0) read it, and nothing orders the two
// stderr: mend: add a clause such as `reduction(+:sum)`, or make the update `atomic`
// stderr: block (0, 0, 0), thread (0, 0, 0)
