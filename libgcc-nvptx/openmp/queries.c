// provides: ferry_omp_get_thread_num ferry_omp_get_num_threads ferry_omp_get_team_num ferry_omp_get_num_teams
// provides: ferry_omp_in_parallel ferry_omp_get_level ferry_omp_get_active_level ferry_omp_get_ancestor_thread_num
// provides: ferry_omp_get_team_size ferry_omp_is_initial_device ferry_omp_get_wtime ferry_omp_get_wtick
// provides: ferry_omp_get_max_teams
#include "../device.h"

int ferry_omp_get_thread_num(void) { return thread_num(); }
int ferry_omp_get_num_threads(void) { return num_threads(); }
int ferry_omp_get_team_num(void) { return team_num(); }
int ferry_omp_get_num_teams(void) { return num_teams(); }
int ferry_omp_get_max_teams(void) { return num_teams(); }
int ferry_omp_in_parallel(void) { return __ferry_outer_threads() > 1; }
int ferry_omp_get_level(void) { return __ferry_level(); }
int ferry_omp_get_active_level(void) { return __ferry_outer_threads() > 1; }
int ferry_omp_is_initial_device(void) { return 0; }

int ferry_omp_get_ancestor_thread_num(int level)
{
    return (u32)level > __ferry_level() ? -1 : level == 1 ? (int)__ferry_outer_thread() : 0;
}

int ferry_omp_get_team_size(int level)
{
    return (u32)level > __ferry_level() ? -1 : level == 1 ? (int)__ferry_outer_threads() : 1;
}

double ferry_omp_get_wtime(void)
{
    u64 nanoseconds;
    __asm__ volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds * 1e-9;
}

/* The timer counts nanoseconds, but most GPUs advance it once a microsecond. */
double ferry_omp_get_wtick(void) { return 1e-6; }
