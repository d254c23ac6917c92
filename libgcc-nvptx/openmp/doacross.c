// provides: ferry_doacross_start ferry_doacross_post ferry_doacross_wait ferry_doacross_end
/* A nest is one bit for each iteration, set when it has posted. */
#include "../device.h"

void ferry_broadcast(char *data, size_t size, int is_source);

u32 *ferry_doacross_start(u64 count)
{
    u32 *posted = NULL;
    if (thread_num() == 0) {
        size_t bytes = (count / 32 + 1) * sizeof *posted;
        posted = __ferry_allocate(bytes, sizeof *posted);
        __builtin_memset(posted, 0, bytes);
    }
    ferry_broadcast((char *)&posted, sizeof posted, thread_num() == 0);
    return posted;
}

void ferry_doacross_post(u32 *posted, u64 iteration)
{
    __atomic_fetch_or(&posted[iteration / 32], 1u << iteration % 32, __ATOMIC_RELEASE);
}

void ferry_doacross_wait(u32 *posted, u64 iteration)
{
    while (!(__atomic_load_n(&posted[iteration / 32], __ATOMIC_ACQUIRE) >> iteration % 32 & 1))
        relax();
}

void ferry_doacross_end(u32 *posted)
{
    team_barrier();
    if (thread_num() == 0)
        __ferry_deallocate(posted);
}
