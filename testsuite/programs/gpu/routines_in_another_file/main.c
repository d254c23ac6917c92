#include <stdio.h>

enum { N = 90, ROWS = 5 };

#pragma acc routine vector
int row_sum(const int *row, int n);
#pragma acc routine gang
void number(int *cells, int n);

#pragma omp declare target
void add_up(const int *row, int n, int *totals);
int add_up_with(int threads, const int *row, int n);
#pragma omp end declare target

int main(void)
{
    int cells[N] = {0}, by_gang[ROWS], by_worker[ROWS], orphaned = 0, opened, nested[2];
#pragma acc parallel num_gangs(3)
    number(cells, N);
#pragma acc parallel loop gang
    for (int r = 0; r < ROWS; r++) {
        int own[3] = {r, r, r};
        by_gang[r] = row_sum(cells, N) + row_sum(own, 3);
    }
#pragma acc parallel loop gang worker
    for (int r = 0; r < ROWS; r++)
        by_worker[r] = row_sum(cells, N - r);
#pragma omp target parallel num_threads(45) map(orphaned)
    add_up(cells, N, &orphaned);
#pragma omp target map(from: opened)
    {
        int own[2] = {3, 4};
        opened = add_up_with(35, own, 2);
    }
#pragma omp target parallel for num_threads(2)
    for (int i = 0; i < 2; i++)
        nested[i] = add_up_with(1, cells, N);
    printf("%d %d %d %d %d\n", by_gang[4], by_worker[1], orphaned, opened, nested[1]);
}
