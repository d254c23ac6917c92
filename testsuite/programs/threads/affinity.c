// Threads are bound to their places, and can say where they are.
// flags: -fopenmp
// devices: host
// env: OMP_PLACES=threads OMP_PROC_BIND=close OMP_DISPLAY_AFFINITY=true OMP_AFFINITY_FORMAT=member:%n/%N
// stderr: member:2/3
#define _GNU_SOURCE
#include "check.h"
#include <omp.h>
#include <sched.h>
#include <string.h>

int main(void)
{
    int places = omp_get_num_places();
    CHECK(omp_get_proc_bind(), omp_proc_bind_close);
    CHECK(omp_get_partition_num_places(), places);
#pragma omp parallel num_threads(places)
    {
        int processor;
        cpu_set_t set;
        CHECK(omp_get_place_num(), omp_get_thread_num());
        omp_get_place_proc_ids(omp_get_place_num(), &processor);
        sched_getaffinity(0, sizeof set, &set);
        CHECK(CPU_COUNT(&set) == 1 && CPU_ISSET(processor, &set), 1);
    }
#pragma omp parallel num_threads(places) proc_bind(spread)
    CHECK(omp_get_partition_num_places(), 1);
#pragma omp parallel num_threads(3) proc_bind(primary)
    CHECK(omp_get_place_num(), 0);

    char text[32];
    CHECK(omp_capture_affinity(text, sizeof text, "%0.3a|%.2{thread_num}|%3N|%%"), 12);
    CHECK(strcmp(text, "-01| 0|1  |%"), 0);
    CHECK(omp_get_affinity_format(text, 4), 12);
    CHECK(strcmp(text, "mem"), 0);
    return failures != 0;
}
