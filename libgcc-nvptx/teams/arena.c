// provides: __ferry_share __ferry_unshare __ferry_team_arena
/* A stack in shared memory for those of a leader's locals that its team can reach. It overflows to the heap. */
#include "../device.h"

enum { ARENA_BYTES = 2048, ARENA_ALIGN = 16 };

SHARED _Alignas(ARENA_ALIGN) char __ferry_team_arena[ARENA_BYTES];

void *__ferry_share(void *local, size_t size, size_t align)
{
    if (!__ferry_leads())
        return local;
    u32 used = __ferry_team_settings.arena_used;
    if (align > ARENA_ALIGN || size >= ARENA_BYTES - used)
        return __ferry_allocate(size, align);
    __ferry_team_settings.arena_used = used + round_up(size, ARENA_ALIGN);
    return __ferry_team_arena + used;
}

void __ferry_unshare(void *memory)
{
    if (!__ferry_leads())
        return;
    u64 offset = (u64)memory - (u64)__ferry_team_arena;
    if (offset < ARENA_BYTES)
        __ferry_team_settings.arena_used = offset;
    else
        __ferry_deallocate(memory);
}
