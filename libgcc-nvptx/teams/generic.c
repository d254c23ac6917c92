// provides: __ferry_team_serve __ferry_team_fork __ferry_team_dismiss __ferry_team_job
/* In a generic kernel, thread 0 leads, and the others wait for the forks that it meets. */
#include "../device.h"

typedef void job_function(void *captures, u32 index, u32 count);

SHARED struct {
    job_function *function;
    void *captures;
    u32 count;
} __ferry_team_job;

/* Returns 0 if there are no more. */
INLINE int run_next_job(void)
{
    block_vote(0);
    job_function *function = __ferry_team_job.function;
    if (!function)
        return 0;
    if (thread_x() < __ferry_team_job.count)
        function(__ferry_team_job.captures, thread_x(), __ferry_team_job.count);
    while (block_vote(0))
        ;
    return 1;
}

void __ferry_team_serve(void)
{
    while (run_next_job())
        ;
}

NOINLINE void __ferry_team_fork(job_function *function, void *captures, u32 count)
{
    __ferry_team_job.function = function;
    __ferry_team_job.captures = captures;
    __ferry_team_job.count = count;
    run_next_job();
}

void __ferry_team_dismiss(void)
{
    __ferry_team_job.function = NULL;
    block_vote(0);
}
