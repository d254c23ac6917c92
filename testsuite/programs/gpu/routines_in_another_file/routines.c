#include <omp.h>

#pragma acc routine vector
int row_sum(const int *row, int n)
{
    int sum = 0;
#pragma acc loop vector reduction(+: sum)
    for (int i = 0; i < n; i++)
        sum += row[i];
    return sum;
}

#pragma acc routine gang
void number(int *cells, int n)
{
#pragma acc loop gang vector
    for (int i = 0; i < n; i++)
        cells[i] += i;
}

#pragma omp declare target
/* `totals` is shared by the caller's team. */
void add_up(const int *row, int n, int *totals)
{
#pragma omp for reduction(+: totals[:1])
    for (int i = 0; i < n; i++)
        totals[0] += row[i];
}

int add_up_with(int threads, const int *row, int n)
{
    int total = 0, size = 0;
#pragma omp parallel num_threads(threads)
    {
        add_up(row, n, &total);
#pragma omp single
        size = omp_get_num_threads();
    }
    return 100 * total + size;
}
#pragma omp end declare target
