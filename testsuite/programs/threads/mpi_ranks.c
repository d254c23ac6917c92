// Ranks that share a node divide its cores, and keep their own binding.
// flags: -fopenmp
// devices: host
// env: OMPI_COMM_WORLD_LOCAL_SIZE=100000
#define _GNU_SOURCE
#include "check.h"
#include <omp.h>
#include <sched.h>

int main(void)
{
    cpu_set_t before, after;
    sched_getaffinity(0, sizeof before, &before);
    CHECK(omp_get_max_threads(), 1);
    sched_getaffinity(0, sizeof after, &after);
    CHECK(CPU_EQUAL(&before, &after), 1);
    return failures != 0;
}
