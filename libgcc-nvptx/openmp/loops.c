// provides: ferry_loop_start ferry_loop_next ferry_ordered_enter
/* Scheduled loops. Chunks always go round the threads in turn, which every schedule kind allows. */
#include "../device.h"

enum { RUNTIME = 0, STATIC = 1, DISTRIBUTE = 5, KIND = 0xff, ORDERED = 1 << 9 };

/* Asking in this way tells the compiler that the kernel has work for many teams. */
enum { TEAMS = 1 };
u64 __ferry_member_index(u32 levels) __attribute__((const));
u64 __ferry_member_count(u32 levels) __attribute__((const));

struct loop {
    u64 begin, end;
    u64 next, limit, chunk, stride, is_ordered;
};

INLINE void wait_for_turn(void)
{
    u32 turn;
    while ((turn = __atomic_load_n(&__ferry_team_settings.ordered_turn, __ATOMIC_ACQUIRE)) && turn != thread_num() + 1)
        relax();
}

__attribute__((always_inline)) void ferry_loop_start(struct loop *loop, u64 begin, u64 end, u32 schedule, u64 chunk)
{
    u32 kind = schedule & KIND;
    u64 index = kind == DISTRIBUTE ? __ferry_member_index(TEAMS) : thread_num();
    u64 count = kind == DISTRIBUTE ? __ferry_member_count(TEAMS) : num_threads();
    u64 total = begin < end ? end - begin : 0;
    if (kind == RUNTIME) {
        kind = __ferry_team_settings.schedule & KIND;
        chunk = __ferry_team_settings.chunk;
    }
    if (chunk == 0 && (kind == STATIC || kind == DISTRIBUTE)) {
        u64 least = total / count, longer = total - least * count;
        loop->next = begin + index * least + (index < longer ? index : longer);
        loop->chunk = least + (index < longer);
        loop->stride = total;
    } else {
        loop->chunk = chunk <= 1 ? 1 : chunk < total ? chunk : total;
        loop->next = begin + index * loop->chunk;
        loop->stride = count * loop->chunk;
    }
    loop->limit = begin + total;
    loop->begin = loop->end = begin;
    loop->is_ordered = schedule & ORDERED && count > 1;
    if (schedule & ORDERED && count > 1) {
        block_vote(1);
        if (index == 0)
            __ferry_team_settings.ordered_turn = total > 0;
        block_vote(1);
    }
}

__attribute__((always_inline)) int ferry_loop_next(struct loop *loop)
{
    if (loop->is_ordered && loop->begin != loop->end) {
        wait_for_turn();
        u32 turn = loop->end == loop->limit ? 0 : (thread_num() + 1) % num_threads() + 1;
        __atomic_store_n(&__ferry_team_settings.ordered_turn, turn, __ATOMIC_RELEASE);
    }
    if (loop->next >= loop->limit)
        return 0;
    loop->begin = loop->next;
    u64 left = loop->limit - loop->next;
    loop->end = loop->next + (loop->chunk == 1 || loop->chunk < left ? loop->chunk : left);
    loop->next += loop->stride;
    return 1;
}

void ferry_ordered_enter(void)
{
    if (num_threads() > 1)
        wait_for_turn();
}
