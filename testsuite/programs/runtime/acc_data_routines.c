// flags: -fopenacc
// The data routines share counts with each other, and lead both ways between host and device addresses.
#include <openacc.h>
#include "check.h"

struct holder { int count; int *values; };

static int remote;

static int on_device(int *host)
{
    int value;
    acc_memcpy_from_device(&value, acc_deviceptr(host), sizeof value);
    return value;
}

static void counts(void)
{
    int a[4] = {1, 2, 3, 4};
    int *device = acc_copyin(a, sizeof a);
    CHECK(acc_create(a + 1, sizeof *a) == device + 1, 1);
    CHECK(acc_hostptr(device + 3) == a + 3, 1);
    a[0] = 10, a[1] = 20;
    acc_update_device(a + 1, sizeof *a);
    acc_copyout(a, sizeof a);
    CHECK(a[0], 10);
    acc_copyout(a, sizeof a);
    CHECK(a[0], remote ? 1 : 10);
    CHECK(a[1], 20);
    CHECK(acc_is_present(a, sizeof a), !remote);
    CHECK(acc_hostptr(device) == 0, remote);

    acc_copyin(a, sizeof a);
    acc_copyin(a, sizeof a);
    CHECK(acc_is_present(a, sizeof a + 1), !remote);
    acc_delete_finalize(a, sizeof a);
    CHECK(acc_is_present(a, 0), !remote);
}

static void attachment(void)
{
    int values[2] = {5, 6}, *seen;
    struct holder holder = {2, values}, *device = acc_copyin(&holder, sizeof holder);
    acc_copyin(values, sizeof values);
    acc_attach((void **)&holder.values);
    acc_attach((void **)&holder.values);
    acc_detach((void **)&holder.values);
    acc_update_device(&holder, sizeof holder);
    acc_update_self(&holder, sizeof holder);
    acc_memcpy_from_device(&seen, &device->values, sizeof seen);
    CHECK(seen == acc_deviceptr(values), 1);
    CHECK(holder.values == values, 1);
    acc_detach((void **)&holder.values);
    acc_memcpy_from_device(&seen, &device->values, sizeof seen);
    CHECK(seen == values, 1);
    acc_delete(values, sizeof values);
    acc_delete(&holder, sizeof holder);
}

static void own_memory(void)
{
    int a[2] = {7, 8}, *block = acc_malloc(2 * sizeof a);
    acc_memcpy_to_device(block, a, sizeof a);
    acc_memcpy_device(block + 2, block, sizeof a);
    acc_map_data(a, block + 2, sizeof a);
    acc_copyin(a, sizeof a);
    acc_delete(a, sizeof a);
    CHECK(on_device(a + 1), 8);
    acc_unmap_data(a);
    CHECK(acc_is_present(a, sizeof a), !remote);
    acc_free(block);
    CHECK(acc_malloc(0) == 0, 1);
    CHECK(acc_malloc((size_t)1 << 60) == 0, 1);
}

int main(void)
{
    remote = acc_get_device_type() != acc_device_host;
    counts();
    attachment();
    own_memory();
    return failures != 0;
}
