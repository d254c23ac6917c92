// flags: -fopenmp
// Schedules, ordering, locks, tasks and copyprivate inside a team.
#include <omp.h>
#include "check.h"

enum { N = 150, THREADS = 37 };

int main(void)
{
    int owner[N], order[N], chain[N] = {0}, next = 0, locked = 0, copies = 0, tasks = 0, threads;
#pragma omp target map(from: owner, order, threads) map(next, locked, copies, tasks)
    {
        omp_nest_lock_t lock;
        omp_init_nest_lock(&lock);
#pragma omp parallel num_threads(THREADS)
        {
            int message[100];
#pragma omp single copyprivate(message)
            {
                threads = omp_get_num_threads();
                for (int i = 0; i < 100; i++)
                    message[i] = i;
            }
#pragma omp critical(named)
            copies += message[99] == 99;
#pragma omp for schedule(static, 3)
            for (int i = 0; i < N; i++)
                owner[i] = omp_get_thread_num();
#pragma omp for schedule(dynamic, 2) ordered
            for (int i = 0; i < N; i++) {
#pragma omp ordered
                order[next++] = i;
            }
#pragma omp for ordered(1)
            for (int i = 1; i < N; i++) {
#pragma omp ordered depend(sink: i - 1)
                chain[i] = chain[i - 1] + 2;
#pragma omp ordered depend(source)
            }
#pragma omp for schedule(guided)
            for (int i = 0; i < N; i++) {
                omp_set_nest_lock(&lock);
                locked += omp_test_nest_lock(&lock);
                omp_unset_nest_lock(&lock);
                omp_unset_nest_lock(&lock);
            }
#pragma omp single
#pragma omp taskloop reduction(+: tasks) grainsize(16)
            for (int i = 0; i < N; i++)
                tasks += i;
        }
        omp_destroy_nest_lock(&lock);
    }
    CHECK(threads, THREADS);
    CHECK(copies, THREADS);
    CHECK(locked, 2 * N);
    CHECK(tasks, N * (N - 1) / 2);
    for (int i = 0; i < N; i++) {
        CHECK(owner[i], i / 3 % THREADS);
        CHECK(order[i], i);
        CHECK(chain[i], 2 * i);
    }
    return failures != 0;
}
