// provides: ferry_task_new ferry_task_depend ferry_task_start ferry_taskwait ferry_taskyield ferry_taskgroup_begin
// provides: ferry_taskgroup_end ferry_task_reduction_add ferry_task_reduction_find ferry_omp_get_max_task_priority
// provides: ferry_omp_in_final
/* A task runs at once on the thread that makes it. So its dependences hold already, there is nothing to wait for, and
   it can add to a reduction's original. */
#include "../device.h"

void *ferry_task_new(size_t size, size_t align) { return __ferry_allocate(size, align); }

enum { FINAL = 2 };

INLINE u32 *own_word(void) { return &__ferry_team_settings.in_final[__ferry_outer_thread() / 32]; }
INLINE u32 own_bit(void) { return 1u << __ferry_outer_thread() % 32; }

int ferry_omp_in_final(void) { return (__atomic_load_n(own_word(), __ATOMIC_RELAXED) & own_bit()) != 0; }

__attribute__((always_inline)) void ferry_task_start(void *data, void (*body)(void *), int flags, int priority)
{
    int turns_final = flags & FINAL && !(__atomic_fetch_or(own_word(), own_bit(), __ATOMIC_RELAXED) & own_bit());
    if (body)
        body(data);
    if (turns_final)
        __atomic_fetch_and(own_word(), ~own_bit(), __ATOMIC_RELAXED);
    __ferry_deallocate(data);
}

void ferry_task_depend(void *data, void *address, int kind) {}
void ferry_taskwait(void) {}
void ferry_taskyield(void) {}
void ferry_taskgroup_begin(void) {}
void ferry_taskgroup_end(void) {}
void ferry_task_reduction_add(void *original, size_t size, size_t count, void *initializer, void *combiner) {}
void *ferry_task_reduction_find(void *address) { return address; }
int ferry_omp_get_max_task_priority(void) { return 0; }
