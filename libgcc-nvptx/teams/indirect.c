// provides: __ferry_device_function
#include "../device.h"

extern const struct {
    u64 count;
    struct {
        void *host, *device;
    } entries[];
} __ferry_indirect_table;

/* The device's version of an `indirect` function, given the host's. Any other pointer is a device address already. */
NOINLINE __attribute__((pure)) void *__ferry_device_function(void *function)
{
    u64 low = 0, high = __ferry_indirect_table.count;
    while (low < high) {
        u64 middle = (low + high) / 2, host = (u64)__ferry_indirect_table.entries[middle].host;
        if (host == (u64)function)
            return __ferry_indirect_table.entries[middle].device;
        if (host < (u64)function)
            low = middle + 1;
        else
            high = middle;
    }
    return function;
}
