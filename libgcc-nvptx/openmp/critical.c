// provides: ferry_critical_enter ferry_critical_exit ferry_atomic_enter ferry_atomic_exit
// provides: __ferry_wide_atomic_enter __ferry_wide_atomic_exit __ferry_locks
#include "../device.h"

struct {
    u32 critical, atomic, wide_atomic;
} __ferry_locks;

void ferry_critical_enter(u32 *lock) { acquire(lock ? lock : &__ferry_locks.critical); }
void ferry_critical_exit(u32 *lock) { release(lock ? lock : &__ferry_locks.critical); }

void ferry_atomic_enter(void) { acquire(&__ferry_locks.atomic); }
void ferry_atomic_exit(void) { release(&__ferry_locks.atomic); }

/* Around each 128-bit atomic operation. */
NOINLINE void __ferry_wide_atomic_enter(void) { acquire(&__ferry_locks.wide_atomic); }
NOINLINE void __ferry_wide_atomic_exit(void) { release(&__ferry_locks.wide_atomic); }
