// Cancellation ends its own construct, and no other.
// flags: -fopenmp
// devices: host
// env: OMP_CANCELLATION=true OMP_NUM_THREADS=4
#include "check.h"
#include <omp.h>
#include <unistd.h>

static int add(int *count) { return __atomic_add_fetch(count, 1, __ATOMIC_RELAXED); }

int main(void)
{
    for (int round = 0; round < 5; round++) {
        int before = 0, cancelled = 0, after = 0, passed = 0, tasks = 0;
#pragma omp parallel
        {
#pragma omp for schedule(static, 1) nowait
            for (int i = 0; i < 20; i++)
                usleep(i % 4 ? 0 : 1000), add(&before);
#pragma omp for schedule(dynamic)
            for (int i = 0; i < 2000000000; i++) {
#pragma omp cancel for if (add(&cancelled) == 10)
                usleep(10);
            }
#pragma omp for schedule(dynamic)
            for (int i = 0; i < 1000; i++)
                add(&after);
        }
        CHECK(before, 20);
        CHECK(after, 1000);

#pragma omp parallel
        {
            if (omp_get_thread_num() == round % 4) {
                usleep(3000);
#pragma omp cancel parallel
            }
#pragma omp single nowait
            add(&before);
#pragma omp barrier
            add(&passed);
        }
        CHECK(passed, 0);

#pragma omp parallel
#pragma omp single
#pragma omp taskgroup
        {
#pragma omp task if (0)
            {
#pragma omp cancel taskgroup
            }
            for (int i = 0; i < 100; i++) {
#pragma omp task
                add(&tasks);
            }
        }
        CHECK(tasks, 0);
    }
    return failures != 0;
}
