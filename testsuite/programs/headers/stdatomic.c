#include <stdatomic.h>
#include "check.h"

int main(void)
{
    atomic_int count = 1;
    int expected = 5;
    CHECK(atomic_fetch_add(&count, 2), 1);
    CHECK(atomic_compare_exchange_strong(&count, &expected, 9), 0);
    CHECK(expected, 3);
    CHECK(atomic_exchange_explicit(&count, 7, memory_order_acq_rel), 3);

    atomic_long other;
    atomic_init(&other, 0);
    atomic_store(&other, atomic_load(&count) + 1);
    CHECK(atomic_load(&other), 8);

    double values[4];
    double *_Atomic cursor = values;
    atomic_fetch_add(&cursor, 3);
    atomic_fetch_sub(&cursor, 1);
    CHECK(atomic_load(&cursor) - values, 2);

    atomic_flag flag = ATOMIC_FLAG_INIT;
    CHECK(atomic_flag_test_and_set(&flag), 0);
    CHECK(atomic_flag_test_and_set(&flag), 1);
    atomic_flag_clear(&flag);
    CHECK(atomic_flag_test_and_set(&flag), 0);
    return failures != 0;
}
