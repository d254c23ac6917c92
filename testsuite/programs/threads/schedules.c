// Every schedule runs each iteration once, also when threads drift apart over nowait loops.
// flags: -fopenmp
// devices: host
#include "check.h"
#include <omp.h>
#include <string.h>

enum { N = 5000, LOOPS = 20 };
static char runs[LOOPS][N];

static void every_iteration_runs_once(int threads, int n)
{
    int last = -1;
    memset(runs, 0, sizeof runs);
#pragma omp parallel num_threads(threads)
    {
        for (int loop = 1; loop < LOOPS; loop++) {
#pragma omp for schedule(runtime) nowait
            for (int i = n - 1; i >= 0; i--)
                runs[loop][i]++;
        }
#pragma omp for schedule(runtime) lastprivate(last)
        for (unsigned long long i = 0; i < 3ull * n; i += 3)
            runs[0][last = i / 3]++;
    }
    for (int i = 0; i < LOOPS * N; i++)
        CHECK(runs[i / N][i % N], i % N < n);
    if (n > 0)
        CHECK(last, n - 1);
}

static void regions_run_in_order(int threads)
{
    int next = 0;
#pragma omp parallel for ordered schedule(runtime) num_threads(threads)
    for (int i = 0; i < 60; i++) {
        if (i % 3 != 1) {
#pragma omp ordered
            {
                CHECK(next + (next % 3 == 1), i);
                next = i + 1;
            }
        }
    }
}

int main(void)
{
    int sizes[] = {0, 3, N}, chunks[] = {0, 7, 2147483647};
    for (int threads = 1; threads <= 5; threads += 2)
        for (int kind = omp_sched_static; kind <= omp_sched_auto; kind++)
            for (int c = 0; c < 3; c++) {
                omp_set_schedule(kind, chunks[c]);
                regions_run_in_order(threads);
                for (int s = 0; s < 3; s++)
                    every_iteration_runs_once(threads, sizes[s]);
            }

    int finished = 0;
#pragma omp parallel num_threads(3)
    {
        int previous = -1;
#pragma omp for schedule(static, 2)
        for (int i = 0; i < 20; i++)
            CHECK(omp_get_thread_num(), i / 2 % 3);
#pragma omp for schedule(monotonic: dynamic)
        for (int i = 0; i < N; i++) {
            CHECK(i > previous, 1);
            previous = i;
        }
        // While one thread is held up, the others take over its range.
#pragma omp for schedule(dynamic)
        for (int i = 0; i < N; i++) {
            while (i == 0 && __atomic_load_n(&finished, __ATOMIC_RELAXED) < N * 9 / 10) {
#pragma omp taskyield
            }
            __atomic_add_fetch(&finished, 1, __ATOMIC_RELAXED);
        }
    }
    return failures != 0;
}
