// The inoutset and omp_all_memory dependences.
// flags: -fopenmp
// devices: host
#include "check.h"
#include <omp.h>
#include <unistd.h>

int main(void)
{
    int set = 0, other = 0, total = 0;
#pragma omp parallel num_threads(4)
#pragma omp single
    {
        // The two run together, as each waits for the other.
        for (int i = 0; i < 2; i++) {
#pragma omp task depend(inoutset: set)
            for (__atomic_add_fetch(&set, 1, __ATOMIC_RELAXED); __atomic_load_n(&set, __ATOMIC_RELAXED) < 2;)
                usleep(100);
        }
#pragma omp task depend(in: set) depend(out: other)
        usleep(5000), other = set;
#pragma omp task depend(inout: omp_all_memory)
        usleep(5000), total = set + other;
#pragma omp task depend(inout: total)
        total *= 10 + omp_is_free_agent() + omp_ancestor_is_free_agent(1);
    }
    CHECK(total, 40);
    return failures != 0;
}
