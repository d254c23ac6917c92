// flags: -pthread
// clif-not: fence
/* Atomics count right under contention, and no store needs a fence instruction. */
#include <pthread.h>
#include "check.h"

enum { ROUNDS = 20000 };
static unsigned char byte;
static long word, guarded;
static unsigned __int128 wide;
static _Atomic double real;
static int lock;
static _Thread_local long mine = 5;

static void *work(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        __atomic_fetch_add(&byte, 1, __ATOMIC_RELAXED);
        __sync_fetch_and_sub(&word, 2);
        __atomic_fetch_add(&wide, (unsigned __int128)1 << 63, __ATOMIC_SEQ_CST);
        real += 0.5;
        while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE))
            while (__atomic_load_n(&lock, __ATOMIC_RELAXED))
                sched_yield();
        guarded++;
        __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
        mine++;
    }
    return (void *)mine;
}

int main(void)
{
    pthread_t other;
    void *theirs;
    pthread_create(&other, 0, work, 0);
    work(0);
    pthread_join(other, &theirs);
    CHECK(byte, 2 * ROUNDS % 256);
    CHECK(word, -4 * ROUNDS);
    CHECK(wide >> 64, ROUNDS);
    CHECK(real, ROUNDS);
    CHECK(guarded, 2 * ROUNDS);
    CHECK(mine + (long)theirs, 2 * (ROUNDS + 5));
    return failures != 0;
}
