// provides: ferry_omp_init_lock ferry_omp_init_lock_with_hint ferry_omp_destroy_lock ferry_omp_set_lock
// provides: ferry_omp_unset_lock ferry_omp_test_lock ferry_omp_init_nest_lock ferry_omp_init_nest_lock_with_hint
// provides: ferry_omp_destroy_nest_lock ferry_omp_set_nest_lock ferry_omp_unset_nest_lock ferry_omp_test_nest_lock
#include "../device.h"

void ferry_omp_init_lock(u32 *lock) { *lock = 0; }
void ferry_omp_init_lock_with_hint(u32 *lock, int hint) { *lock = 0; }
void ferry_omp_destroy_lock(u32 *lock) {}
void ferry_omp_set_lock(u32 *lock) { acquire(lock); }
void ferry_omp_unset_lock(u32 *lock) { release(lock); }
int ferry_omp_test_lock(u32 *lock) { return try_lock(lock); }

struct nest_lock {
    u32 lock, depth;
    /* 0 while it is free. */
    u64 owner;
};

INLINE u64 myself(void) { return ((u64)team_num() << 32 | __ferry_outer_thread()) + 1; }
INLINE int is_mine(struct nest_lock *nest) { return __atomic_load_n(&nest->owner, __ATOMIC_RELAXED) == myself(); }

void ferry_omp_init_nest_lock(struct nest_lock *nest) { *nest = (struct nest_lock){0}; }
void ferry_omp_init_nest_lock_with_hint(struct nest_lock *nest, int hint) { *nest = (struct nest_lock){0}; }
void ferry_omp_destroy_nest_lock(struct nest_lock *nest) {}

int ferry_omp_test_nest_lock(struct nest_lock *nest)
{
    if (!is_mine(nest) && !try_lock(&nest->lock))
        return 0;
    __atomic_store_n(&nest->owner, myself(), __ATOMIC_RELAXED);
    return ++nest->depth;
}

void ferry_omp_set_nest_lock(struct nest_lock *nest)
{
    while (!ferry_omp_test_nest_lock(nest))
        relax();
}

void ferry_omp_unset_nest_lock(struct nest_lock *nest)
{
    if (--nest->depth == 0) {
        __atomic_store_n(&nest->owner, 0, __ATOMIC_RELAXED);
        release(&nest->lock);
    }
}
