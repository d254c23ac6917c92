/* What the files of the device library share. They use no system headers. */
#pragma once

typedef unsigned char u8;
typedef unsigned u32;
typedef unsigned long u64;
typedef unsigned long size_t;

#define NULL ((void *)0)
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define NORETURN __attribute__((noreturn))
/* One copy for each block, which starts with no particular value. */
#define SHARED __attribute__((section(".shared")))

#define SPECIAL_REGISTER(function, name)        \
    INLINE u32 function(void)                   \
    {                                           \
        u32 value;                              \
        __asm__("mov.u32 %0, %%" name ";" : "=r"(value)); \
        return value;                           \
    }

SPECIAL_REGISTER(thread_x, "tid.x")
SPECIAL_REGISTER(thread_y, "tid.y")
SPECIAL_REGISTER(block_width, "ntid.x")
SPECIAL_REGISTER(block_height, "ntid.y")
SPECIAL_REGISTER(team_num, "ctaid.x")
SPECIAL_REGISTER(num_teams, "nctaid.x")

/* The compiler answers these from the caller's context (runtime/abi/src/device.rs). */
u32 __ferry_level(void) __attribute__((const));
u32 __ferry_outer_thread(void) __attribute__((const));
u32 __ferry_outer_threads(void) __attribute__((const));
u32 __ferry_leads(void) __attribute__((const));
u32 __ferry_rows(void) __attribute__((const));

/* Only the outermost parallel region has more than one thread. */
INLINE u32 thread_num(void) { return __ferry_level() > 1 ? 0 : __ferry_outer_thread(); }
INLINE u32 num_threads(void) { return __ferry_level() > 1 ? 1 : __ferry_outer_threads(); }

/* Waits for the whole block, and tells whether any thread votes yes. The members of a parallel region vote yes at its
   barriers; the block's other threads, and members that are done, go on voting no until all do. */
INLINE u32 block_vote(u32 vote)
{
    u32 any;
    __asm__ volatile("{ .reg .pred mine, all; setp.ne.u32 mine, %1, 0; barrier.red.or.pred all, 0, mine; "
                     "selp.u32 %0, 1, 0, all; }"
                     : "=r"(any) : "r"(vote) : "memory");
    return any;
}

INLINE void team_barrier(void)
{
    if (num_threads() > 1)
        block_vote(1);
}

/* Lets other threads run while this one waits. */
INLINE void relax(void) { __asm__ volatile("nanosleep.u32 32;" ::: "memory"); }

INLINE int try_lock(u32 *lock)
{
    return __atomic_load_n(lock, __ATOMIC_RELAXED) == 0 && __atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE) == 0;
}

INLINE void acquire(u32 *lock)
{
    while (!try_lock(lock))
        relax();
}

INLINE void release(u32 *lock) { __atomic_store_n(lock, 0, __ATOMIC_RELEASE); }

/* A team's state. Only a kernel that might refer to it has one; 0 is each field's default. */
struct team_settings {
    u32 thread_limit;
    u32 threads;
    u32 schedule;
    u32 chunk;
    /* In an ordered loop, one more than the thread that has the oldest unfinished chunk. */
    u32 ordered_turn;
    /* How much of the leader's arena is in use. */
    u32 arena_used;
    u64 allocator;
    /* A bit for each thread that is running a final task. */
    u32 in_final[32];
};

extern SHARED struct team_settings __ferry_team_settings;

int fprintf(void *stream, const char *format, ...);
NORETURN void abort(void);

#define STANDARD_OUTPUT ((void *)1)
#define STANDARD_ERROR ((void *)2)

/* Heap memory with any alignment, which knows its size. The first gives null, and the second stops the program, if
   there is none. */
void *__ferry_try_allocate(size_t size, size_t align);
void *__ferry_allocate(size_t size, size_t align);
void __ferry_deallocate(void *memory);

INLINE u64 round_up(u64 value, u64 power_of_two) { return (value + power_of_two - 1) & -power_of_two; }
