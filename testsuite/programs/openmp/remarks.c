// flags: -fopenmp
// levels: 2
// run: no
// What -fopt-info says of OpenMP's loops.
int kinds(int *a, int n)
{
    int sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum) map(a[0:n])
    for (int i = 0; i < n; i++) // remark: loop is parallel: teams, threads, lanes; it reduces 'sum'
        sum += a[i];
#pragma omp parallel for schedule(dynamic) collapse(2)
    for (int i = 0; i < n; i++) // remark: loop is parallel: threads, as the runtime deals
        for (int j = 0; j < i; j++) // remark: loop is sequential: its bounds depend on the loops outside it
            a[i * n + j] = 0;
#pragma omp parallel for reduction(inscan, +: sum)
    for (int i = 0; i < n; i++) { // remark: loop is sequential: the value of 'sum' depends on all earlier iterations
        sum += a[i];
#pragma omp scan inclusive(sum)
        a[i] = sum;
    }
    return sum;
}
