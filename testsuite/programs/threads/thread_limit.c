// Nested teams together stay within the thread limit.
// flags: -fopenmp
// devices: host
// env: OMP_THREAD_LIMIT=5 OMP_MAX_ACTIVE_LEVELS=2
#include "check.h"
#include <omp.h>

int main(void)
{
    for (int round = 0; round < 20; round++) {
        int threads = 0, started = 0;
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(3)
#pragma omp masked
        {
#pragma omp atomic
            threads += omp_get_num_threads();
#pragma omp atomic
            started++;
            while (__atomic_load_n(&started, __ATOMIC_RELAXED) < 2) {
#pragma omp taskyield
            }
        }
        CHECK(threads, 5);
    }
    return failures != 0;
}
