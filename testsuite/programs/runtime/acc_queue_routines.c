// flags: -fopenacc
// A result has arrived after any wait that covers it, and before later work on its queue reads the host's copy.
#include <openacc.h>
#include <stdlib.h>
#include "check.h"

static void pass_along(int length)
{
    size_t size = length * sizeof(int);
    int *from = calloc(1, size), *relay = calloc(1, size), *to = calloc(1, size);
    int *first = acc_malloc(size), *second = acc_malloc(size);
    from[length - 1] = length;
    acc_memcpy_to_device_async(first, from, size, 1);
    acc_memcpy_from_device_async(relay, first, size, 1);
    acc_memcpy_to_device_async(second, relay, size, 1);
    acc_memcpy_from_device_async(to, second, size, 1);
    acc_wait_async(1, 2);
    acc_wait_all_async(3);
    acc_wait(3);
    CHECK(to[length - 1], length);
    CHECK(acc_async_test(1), 1);

    int queues[] = {acc_async_sync, 4};
    to[length - 1] = 0;
    acc_memcpy_from_device_async(to, second, size, 4);
    CHECK(acc_wait_any(2, queues), 1);
    CHECK(to[length - 1], length);
    CHECK(acc_wait_any(1, queues), -1);
    acc_free(first), acc_free(second);
    free(from), free(relay), free(to);
}

int main(void)
{
    pass_along(3);
    pass_along(100000);

    int initial = acc_get_default_async(), value = 4;
    acc_set_default_async(9);
    acc_copyin_async(&value, sizeof value, acc_async_noval);
    acc_copyout_async(&value, sizeof value, 9);
    while (!acc_async_test_all())
        continue;
    CHECK(value, 4);
    acc_set_default_async(acc_async_default);
    CHECK(acc_get_default_async(), initial);
    return failures != 0;
}
