// provides: ferry_omp_set_num_threads ferry_omp_get_max_threads ferry_omp_get_thread_limit ferry_omp_get_num_procs
// provides: ferry_omp_get_teams_thread_limit ferry_omp_set_schedule ferry_omp_get_schedule ferry_omp_set_dynamic
// provides: ferry_omp_get_dynamic ferry_omp_set_nested ferry_omp_get_nested ferry_omp_set_max_active_levels
// provides: ferry_omp_get_max_active_levels ferry_omp_get_supported_active_levels ferry_omp_get_cancellation
// provides: ferry_omp_get_proc_bind ferry_omp_get_num_places ferry_omp_get_place_num
// provides: ferry_omp_get_partition_num_places
/* A region inside a parallel one has one thread whatever is set, so only the team's own code changes settings. */
#include "../device.h"

enum { AUTO = 4 };

u32 __ferry_team_default_size(void);

void ferry_omp_set_num_threads(int threads)
{
    if (__ferry_level() == 0 && threads > 0)
        __ferry_team_settings.threads = threads;
}

int ferry_omp_get_max_threads(void) { return __ferry_team_default_size(); }
int ferry_omp_get_thread_limit(void) { return __ferry_team_settings.thread_limit; }
int ferry_omp_get_teams_thread_limit(void) { return __ferry_team_settings.thread_limit; }
int ferry_omp_get_num_procs(void) { return __ferry_team_settings.thread_limit; }

void ferry_omp_set_schedule(u32 kind, int chunk)
{
    if (__ferry_level() == 0) {
        __ferry_team_settings.schedule = kind;
        __ferry_team_settings.chunk = chunk > 0 ? chunk : 0;
    }
}

void ferry_omp_get_schedule(u32 *kind, int *chunk)
{
    *kind = __ferry_team_settings.schedule ? __ferry_team_settings.schedule : AUTO;
    *chunk = __ferry_team_settings.chunk;
}

/* Dynamic adjustment, nesting, cancellation and affinity are not supported, so these have fixed values. */
void ferry_omp_set_dynamic(int on) {}
int ferry_omp_get_dynamic(void) { return 0; }
void ferry_omp_set_nested(int on) {}
int ferry_omp_get_nested(void) { return 0; }
void ferry_omp_set_max_active_levels(int levels) {}
int ferry_omp_get_max_active_levels(void) { return 1; }
int ferry_omp_get_supported_active_levels(void) { return 1; }
int ferry_omp_get_cancellation(void) { return 0; }
int ferry_omp_get_proc_bind(void) { return 0; }
int ferry_omp_get_num_places(void) { return 0; }
int ferry_omp_get_place_num(void) { return -1; }
int ferry_omp_get_partition_num_places(void) { return 0; }
