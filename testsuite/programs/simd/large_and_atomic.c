// Stores that bypass the cache and atomic additions that are summed first give the plain results.
// flags: -fopenmp
// levels: 2
// devices: host
// env: OMP_NUM_THREADS=2
#include <stdlib.h>
#include "check.h"

static void fill_huge(void)
{
    enum { N = 9000001 };
    float *a = calloc(N + 2, sizeof *a);
    double *b = calloc(N, sizeof *b);
#pragma omp parallel for simd
    for (int i = 0; i < N; i++) // remark: SIMD lanes
        a[i + 1] = i % 1000, b[i] = i;
    long wrong = a[0] != 0 || a[N + 1] != 0;
    for (int i = 0; i < N; i++)
        wrong += a[i + 1] != i % 1000 || b[i] != i;
    CHECK(wrong, 0);
    free(a);
    free(b);
}

static void count(int n, int bins)
{
    int *key = malloc(n * sizeof *key), *found = calloc(bins, sizeof *found), *expected = calloc(bins, sizeof *expected);
    for (int i = 0; i < n; i++) {
        key[i] = i * 7919L % 100003 % bins;
        expected[key[i]] += i % 3 ? i : -2;
    }
#pragma omp parallel for
    for (int i = 0; i < n; i++) // remark: sums by address first
        if (i % 3) {
#pragma omp atomic
            found[key[i]] += i;
        } else {
#pragma omp atomic
            found[key[i]] -= 2;
        }
    for (int bin = 0; bin < bins; bin++)
        CHECK(found[bin], expected[bin]);
    free(key);
    free(found);
    free(expected);
}

__attribute__((noinline)) static void add_then_look(int n, int *own, int *seen)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
#pragma omp atomic
        own[i] += 5;
        seen[i] = own[i];
    }
}

int main(void)
{
    fill_huge();
    count(10, 3);
    count(50000, 1);
    count(50000, 700);
    count(50000, 20000);
    static int own[1000], seen[1000];
    add_then_look(1000, own, seen);
    for (int i = 0; i < 1000; i++)
        CHECK(seen[i], 5);
    return failures != 0;
}
