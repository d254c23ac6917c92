// flags: -pthread
#include "check.h"
#include <pthread.h>
#include <stdatomic.h>

struct pair { int a, b; };

static _Atomic long counter;
static _Atomic double total;
static _Atomic(struct pair) both;
static int legacy;
static _Thread_local int own = 5;

static void *work(void *unused)
{
    for (int i = 0; i < 10000; i++) {
        counter++;
        total += 0.5;
        __sync_fetch_and_add(&legacy, 2);
        own++;
        struct pair seen = both, next;
        do
            next = (struct pair){seen.a + 1, seen.b - 1};
        while (!atomic_compare_exchange_weak(&both, &seen, next));
    }
    return own == 10005 ? unused : &counter;
}

int main(void)
{
    pthread_t other;
    void *result;
    pthread_create(&other, 0, work, 0);
    work(0);
    pthread_join(other, &result);
    struct pair last = both;
    CHECK(counter + total + legacy + last.a - last.b + (result != 0), 20000 + 10000 + 40000 + 40000);

    int cells[4];
    int *_Atomic cursor = cells;
    cursor += 2;
    CHECK(cursor-- - cells, 2);
    int *plain = cells;
    CHECK(__atomic_add_fetch(&plain, sizeof(int), __ATOMIC_RELAXED) - cells, 1);

    _Atomic unsigned char small = 200;
    CHECK(small += 100, 44);
    CHECK(small *= 1.5, 66);
    _Atomic _Bool truth = 1;
    CHECK(truth += 1, 1);

    short word = 6, expected = 5;
    CHECK(__atomic_compare_exchange_n(&word, &expected, 9, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED), 0);
    CHECK(expected, 6);
    CHECK(__sync_val_compare_and_swap(&word, 6, 12), 6);
    CHECK(__atomic_nand_fetch(&word, 4, __ATOMIC_ACQ_REL), ~4);

    atomic_flag flag = ATOMIC_FLAG_INIT;
    CHECK(atomic_flag_test_and_set(&flag), 0);
    CHECK(atomic_flag_test_and_set(&flag), 1);
    atomic_flag_clear(&flag);
    atomic_thread_fence(memory_order_seq_cst);
    CHECK(atomic_flag_test_and_set(&flag), 0);
    return failures != 0;
}
