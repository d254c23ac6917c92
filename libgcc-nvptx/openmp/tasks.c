// provides: ferry_task_new ferry_task_depend ferry_task_start ferry_taskwait ferry_taskyield ferry_taskgroup_begin
// provides: ferry_taskgroup_end ferry_task_reduction_add ferry_task_reduction_find ferry_omp_get_max_task_priority
/* A task runs at once on the thread that makes it. So its dependences hold already, there is nothing to wait for, and
   it can add to a reduction's original. */
#include "../device.h"

void *ferry_task_new(size_t size, size_t align) { return __ferry_allocate(size, align); }

__attribute__((always_inline)) void ferry_task_start(void *data, void (*body)(void *), int flags, int priority)
{
    if (body)
        body(data);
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
